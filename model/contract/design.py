"""`Design`: everything that was learned, as the integers that the chip holds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import formats, limits, v1
from eigenliquid.model.contract.digests import digest_of
from eigenliquid.model.contract.formats import signed_range
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.support.errors import InputError

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

_VALUES_AT_ONCE = 2**15  # so that encoding needs no second copy of the data


def _check_array(what: str, array: Integers, shape: tuple[int, ...], low: int, high: int) -> None:
    if array.dtype.kind != "i" or array.shape != shape:
        raise InputError(
            f"{what} must be integers of shape {shape}, not {array.dtype} of shape {array.shape}."
        )
    for extreme in (array.min(), array.max()):
        check_range(what, int(extreme), low, high)


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoder:
    """The host's step from a real value to a raw word: round((value - origin) / step)."""

    origin: Floats
    step: Floats

    def __post_init__(self) -> None:
        check_range("The number of features", self.origin.size, 1, limits.MAX_INPUTS)
        matched = self.origin.shape == self.step.shape == (self.origin.size,)
        if not (matched and np.isfinite([self.origin, self.step]).all() and self.step.min() > 0):
            raise InputError("Each feature needs a finite origin and a positive step.")

    def encode(self, values: NDArray[Any]) -> NDArray[np.int16]:
        """Raw words for values whose last axis is the channels. Outliers saturate."""
        shape, channels = np.shape(values), self.origin.size
        if shape[-1:] != (channels,):
            raise InputError(f"Values of shape {shape} do not end in the {channels} channels.")
        frames, rows = np.reshape(values, (-1, channels)), _VALUES_AT_ONCE // channels
        words = np.empty(frames.shape, np.int16)
        for part in (slice(start, start + rows) for start in range(0, len(frames), rows)):
            if not np.isfinite(frames[part]).all():
                raise InputError("The data contains NaN or infinity.")
            with np.errstate(over="ignore"):
                exact = (frames[part] - self.origin) / self.step
            words[part] = np.rint(exact).clip(*signed_range(formats.RAW_BITS))
        return words.reshape(shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class FilterBank:
    """Turns every `stride` readings into one frame: each channel's log energy in each band.

    A frame's words go channel by channel, and within a channel band by band. The coefficients have
    formats.COEFFICIENT_SHIFT fraction bits, and a band's pole is cosine + i * sine.
    """

    stride: int
    cosine: Integers
    sine: Integers
    gain: Integers

    def __post_init__(self) -> None:
        check_range("The filter bank's stride", self.stride, 1, limits.MAX_STRIDE)
        check_range("The number of bands", self.bands, 1, limits.MAX_BANDS)
        one = 1 << formats.COEFFICIENT_SHIFT
        for coefficients in (self.cosine, self.sine, self.gain):
            _check_array("Filter coefficients", coefficients, (self.bands,), 1 - one, one - 1)
        if (self.cosine.astype(np.int64) ** 2 + self.sine.astype(np.int64) ** 2 >= one**2).any():
            raise InputError("A filter's pole must lie inside the unit circle.")

    @property
    def bands(self) -> int:
        return self.cosine.size


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaler:
    """The word of a frame that each input reads. A lag above 0 takes its change over that time."""

    channel: Integers
    lag: Integers
    centre: Integers
    scale: Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class GradedInputs:
    """The low-pass filter through which weighted codes drive each neuron directly."""

    gain: Integers
    retention: Integers  # the share of the drive that outlasts a frame, in 256ths


class NeuronConstants(NamedTuple):
    """Eq. 7's a, b, c and d in the units of `formats`. The defaults are the chip's."""

    a: int = formats.A_NUMERATOR << formats.NEURON_SHIFT - formats.A_SHIFT
    b: int = -formats.B_NUMERATOR << formats.NEURON_SHIFT - formats.B_SHIFT
    reset: int = formats.RESET
    jump: int = formats.JUMP


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """The lattice, one row of each array per neuron, in row-major order."""

    rows: int
    columns: int
    input_weights: Integers  # (neurons, inputs)
    lattice_weights: Integers  # (neurons, 12), in the order of formats.NEIGHBOURS
    gain: Integers
    bias: Integers
    decay: Integers  # one of formats.DECAY_SHIFTS
    graded: GradedInputs | None = None
    neuron: NeuronConstants | None = None  # of the lattice, if it is not the chip's

    @property
    def neurons(self) -> int:
        return self.rows * self.columns


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How frames become steps, and steps become decisions.

    A sample is cut into `bins` or `looks` equal parts; at most one of the two exceeds 1. Each bin
    has spike counts of its own. Each look reads the counts so far, and may end the sample early.

    With a hop, each window is a sample that starts from rest, unless the liquid is `continuous`.
    It then runs each frame once and never rests: a bin is one hop, and a window is the last `bins`
    of them. Its lags reach back to the restart, and the first result comes after a whole window.
    """

    steps_per_frame: int  # a multiple of the number of parts
    frames: int = 1  # per sample, or 0 when each sample states its own length
    max_frames: int = 1
    hop: int = 0  # above 0, the input is endless and a window of `frames` starts at each hop
    bins: int = 1
    looks: int = 1
    continuous: bool = False

    def __post_init__(self) -> None:
        check_range("The longest series, in frames,", self.max_frames, 1, limits.MAX_FRAMES)
        check_range("The number of steps", self.steps_per_frame, 1, limits.MAX_STEPS)
        check_range("The number of steps in a sample", self.max_steps, 1, limits.MAX_STEPS)
        check_range("The hop", self.hop, 0, limits.MAX_FRAMES if self.frames else 0)
        check_range("The number of time bins", self.bins, 1, limits.MAX_PARTS)
        check_range("The number of looks", self.looks, 1, limits.MAX_PARTS)
        if self.frames not in (0, self.max_frames):
            raise InputError(f"Samples of {self.frames} frames need the same max_frames.")
        if self.looks > 1 and (self.bins > 1 or self.frames != 1 or self.hop):
            raise InputError("An early decision needs table rows and a single time bin.")
        if self.continuous and not 0 < self.frames == self.bins * self.hop:
            raise InputError("A continuous liquid needs a window of one hop for each time bin.")
        if self.steps_per_frame % self.parts:
            raise InputError(
                f"{self.steps_per_frame} steps cannot be cut into {self.parts} equal parts."
            )

    @property
    def parts(self) -> int:
        return self.bins * self.looks

    @property
    def max_steps(self) -> int:
        return self.max_frames * self.steps_per_frame


@dataclass(frozen=True, kw_only=True)
class EventRule:
    """How a task's results, one for each hop, become events. `liquid.events` is the rule itself."""

    votes: int = 3  # results that must agree
    threshold: int = 0  # the least margin of a vote, unless it is for a background class
    hold_off: int = 0  # results after an event in which the outputs keep still
    background: tuple[int, ...] = ()  # classes that raise no event

    def __post_init__(self) -> None:
        check_range("The number of votes", self.votes, 1, limits.MAX_VOTES)
        check_range("The hold-off, in hops,", self.hold_off, 0, limits.MAX_HOLD_OFF)


@dataclass(frozen=True, kw_only=True)
class NumberScale:
    """From a number task's first score to the user's units."""

    origin: float
    step: float

    def __post_init__(self) -> None:
        if not (np.isfinite([self.origin, self.step]).all() and self.step > 0):
            raise InputError("A number's scale needs a finite origin and a positive step.")

    def value(self, word: Integers, frames: Integers) -> Floats:
        return self.origin + self.step * (word / frames)


@dataclass(frozen=True, eq=False, kw_only=True)
class Prototypes:
    """Places where normal samples lie, along a few whitened directions.

    residuals = weights @ states + bias[prototype] * frames
    distance  = the least, over the prototypes, of sum(abs(residuals)) >> DISTANCE_SHIFT
    """

    weights: Integers  # (residuals, Design.readout_width)
    bias: Integers  # (prototypes, residuals)


@dataclass(frozen=True, eq=False, kw_only=True)
class Learning:
    """What the chip needs to learn by itself. `liquid.learning` is the rule."""

    centres: Integers  # (Design.readout_width,), with formats.CENTRE_SHIFT fraction bits
    threshold: int  # how far a state must lie from its centre to change a weight, in those units
    step: int = 0  # by which a lesson moves a prototype in each direction


NUMBER_CLASSES = ("high", "low")
ANOMALY_CLASSES = ("normal", "anomaly")


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """One readout: scores = weights @ states + bias[look] * frames.

    The highest score wins, and a tie goes to the lowest index. The margin is its lead over the
    next. A sample ends at the first look where every task's margin reaches its `early_margin`.

    The other kinds of task have two classes, so every result has one form. With a `scale`, the
    first score is a number, and the second what it is compared with. With `prototypes`, the first
    is a threshold, and their distance takes the place of the second.
    """

    label: str
    classes: tuple[str, ...]
    weights: Integers  # (classes, Design.readout_width)
    bias: Integers  # (looks, classes)
    early_margin: int = 0
    reject_margin: int = 0  # a smaller margin gives the class formats.REJECTED
    lesson_margin: int = 0  # a lesson that is won by this much changes nothing
    events: EventRule | None = None
    scale: NumberScale | None = None
    prototypes: Prototypes | None = None

    @property
    def kind(self) -> str:
        return "number" if self.scale else "anomaly" if self.prototypes else "class"

    @property
    def teachable(self) -> int:
        """How many of its classes, from the first, a lesson can name."""
        return {"class": len(self.classes), "number": 0, "anomaly": 1}[self.kind]

    @property
    def event_rule(self) -> EventRule:
        """Its own, or else the default, by which a number and a normal sample raise none."""
        quiet = {"class": (), "number": (0, 1), "anomaly": (0,)}[self.kind]
        return self.events or EventRule(background=quiet)


def dot_bound(neurons: int, steps: int, bits: int, dimension: int) -> int:
    """The largest size of `weights @ states`, with a dimension of 0 when there is no basis."""
    weight = 1 << (bits - 1)
    return neurons * steps * weight * (dimension * weight if dimension else 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A trained model in integers, checked as it is made.

    The states are the lattice's spike counts, bin by bin: index = bin * neurons + neuron. With a
    `basis` over all states (the factored layout) the tasks read `basis @ states` in their place.
    With one over the neurons (the shared layout) they read `basis @ counts` of each bin in turn:
    index = bin * dimension + row.
    """

    encoder: Encoder
    scaler: Scaler
    network: Network
    timing: Timing
    bits: int
    tasks: tuple[Task, ...]
    basis: Integers | None = None  # (dimension, states) or (dimension, neurons)
    bank: FilterBank | None = None
    learning: Learning | None = None

    def __post_init__(self) -> None:
        self._check_sizes()
        self._check_liquid()
        self._check_readouts()
        self._check_kinds()
        self._check_learning()

    @property
    def channels(self) -> int:
        return self.encoder.origin.size

    @property
    def stride(self) -> int:
        """Readings in a frame."""
        return 1 if self.bank is None else self.bank.stride

    @property
    def frame_words(self) -> int:
        """Words in a frame, which the scaler's `channel` counts."""
        return self.channels * (1 if self.bank is None else self.bank.bands)

    @property
    def inputs(self) -> int:
        return self.scaler.channel.size

    @property
    def input_neurons(self) -> int:
        return self.inputs if self.network.graded is None else 0

    @property
    def states(self) -> int:
        return self.network.neurons * self.timing.bins

    @property
    def basis_rows(self) -> int:
        return 0 if self.basis is None else len(self.basis)

    @property
    def shares_basis(self) -> bool:
        """Whether one basis serves several time bins."""
        return self.basis is not None and self.basis.shape[1:] != (self.states,)

    @property
    def readout_width(self) -> int:
        """The values that a task weighs."""
        return self.basis_rows * (self.timing.bins if self.shares_basis else 1) or self.states

    @property
    def prototypes(self) -> Prototypes | None:
        """Of the anomaly task. There is at most one."""
        return next((task.prototypes for task in self.tasks if task.prototypes), None)

    @property
    def bias_bound(self) -> int:
        """A bias as large as the weights' whole range already decides every sample."""
        steps = self.timing.steps_per_frame
        return dot_bound(self.network.neurons, steps, self.bits, self.basis_rows)

    @property
    def layout(self) -> str:
        return "folded" if self.basis is None else "shared" if self.shares_basis else "factored"

    @property
    def history(self) -> int:
        """Words of frames that the core must be able to look back over."""
        replays = self.timing.hop and not self.timing.continuous
        frames = self.timing.frames if replays else int(self.scaler.lag.max()) + 1
        return frames * self.frame_words

    @property
    def rom_bits(self) -> int:
        """Bits of all readout weights, with the shared basis counted."""
        shared = 0 if self.basis is None else self.basis.size
        whitening = self.prototypes.weights.size if self.prototypes else 0
        return self.bits * (shared + whitening + sum(task.weights.size for task in self.tasks))

    def neuron_updates(self, frames: int) -> int:
        """Updates of lattice and input neurons in a whole sample of this many frames."""
        return (self.network.neurons + self.input_neurons) * frames * self.timing.steps_per_frame

    def later_stages(self) -> dict[str, tuple[object, ...]]:
        """The stages that version 1 lacked and this design has, each with what it adds to a digest.

        A stage that is absent adds nothing, so a new one changes no digest of an older design.
        """
        stages: dict[str, tuple[object, ...]] = {}
        if (bank := self.bank) is not None:
            stages["filter bank"] = (bank.stride, bank.cosine, bank.sine, bank.gain)
        if (graded := self.network.graded) is not None:
            stages["graded inputs"] = (graded.gain, graded.retention)
        if self.shares_basis:
            stages["shared basis"] = ()
        if self.timing.continuous:
            stages["continuous"] = ()
        if any(task.events for task in self.tasks):
            rules = (task.event_rule for task in self.tasks)
            stages["events"] = tuple(
                (r.votes, r.threshold, r.hold_off, r.background) for r in rules
            )
        if any(task.scale for task in self.tasks):
            scales = (task.scale for task in self.tasks)
            stages["number"] = tuple(s and np.array([s.origin, s.step], float) for s in scales)
        if (prototypes := self.prototypes) is not None:
            kinds = tuple(task.kind for task in self.tasks)
            stages["anomaly"] = (kinds, prototypes.weights, prototypes.bias)
        if (rule := self.learning) is not None:
            margins = tuple(task.lesson_margin for task in self.tasks)
            stages["learning"] = (rule.centres, rule.threshold, rule.step, margins)
        if self.network.neuron is not None:
            stages["neuron"] = tuple(self.network.neuron)
        return stages

    def digest(self) -> bytes:
        """SHA-256 of all that decides a result, the same on every machine."""
        return digest_of((*v1.digest_parts(self), *self.later_stages().items()))

    def _check_sizes(self) -> None:
        for side in (self.network.rows, self.network.columns):
            check_range("Each side of the lattice", side, limits.MIN_SIDE, limits.MAX_SIDE)
        check_range("The bit width", self.bits, limits.MIN_BITS, limits.MAX_BITS)
        check_range("The number of input neurons", self.inputs, 1, limits.MAX_INPUTS)
        check_range("Channels times bands", self.frame_words, 1, limits.MAX_INPUTS)
        check_range("The number of tasks", len(self.tasks), 1, limits.MAX_TASKS)
        check_range("Neurons times time bins", self.states, 1, limits.MAX_STATES)

    def _check_liquid(self) -> None:
        scaler, network, inputs = self.scaler, self.network, (self.inputs,)
        neurons = (network.neurons,)
        word = signed_range(formats.RAW_BITS)
        links = len(formats.NEIGHBOURS)
        _check_array("Input channels", scaler.channel, inputs, 0, self.frame_words - 1)
        _check_array("Input lags", scaler.lag, inputs, 0, limits.MAX_LAG)
        _check_array("Input centres", scaler.centre, inputs, *word)
        _check_array("Input scales", scaler.scale, inputs, *word)
        check_range("Window or lag times channels", self.history, 1, limits.MAX_HISTORY)
        weight_bits, bias_bits = formats.INPUT_WEIGHT_BITS, formats.BIAS_BITS
        if (graded := network.graded) is not None:
            weight_bits, bias_bits = formats.GRADED_WEIGHT_BITS, formats.GRADED_BIAS_BITS
            _check_array("Input gains", graded.gain, neurons, 0, 2**formats.GRADED_GAIN_BITS - 1)
            _check_array("Retentions", graded.retention, neurons, 0, 2**formats.DRIVE_SHIFT - 1)
        for what, array, shape, bits in (
            ("Input weights", network.input_weights, neurons + inputs, weight_bits),
            ("Links", network.lattice_weights, (*neurons, links), formats.LATTICE_WEIGHT_BITS),
            ("Neuron biases", network.bias, neurons, bias_bits),
        ):
            _check_array(what, array, shape, *signed_range(bits))
        _check_array("Gains", network.gain, neurons, 0, 2**formats.GAIN_BITS - 1)
        if (neuron := network.neuron) is not None:
            half = 1 << formats.NEURON_SHIFT - 1
            check_range("The neuron's a", neuron.a, 1, half)
            check_range("The neuron's b", neuron.b, -half, half)
            check_range("The neuron's reset", neuron.reset, 0, formats.THRESHOLD - 1)
            check_range("The neuron's jump", neuron.jump, 0, formats.THRESHOLD)
        decays = formats.DECAY_SHIFTS
        _check_array("Decay shifts", network.decay, neurons, decays[0], decays[-1])

    def _check_readouts(self) -> None:
        weight = signed_range(self.bits)
        if self.basis is not None:
            columns = self.network.neurons if self.shares_basis else self.states
            check_range("The dimension", self.basis_rows, 1, columns)
            _check_array("The basis", self.basis, (self.basis_rows, columns), *weight)
        timing, width, bias = self.timing, self.readout_width, self.bias_bound
        widest_margin = 4 * bias * timing.max_frames
        for task in self.tasks:
            classes = len(task.classes)
            check_range(f"The number of classes of {task.label!r}", classes, 2, limits.MAX_CLASSES)
            _check_array("Readout weights", task.weights, (classes, width), *weight)
            _check_array("Readout biases", task.bias, (timing.looks, classes), -bias, bias)
            check_range("The early margin", task.early_margin, 0, widest_margin)
            check_range("The reject margin", task.reject_margin, 0, widest_margin)
            check_range("The lesson margin", task.lesson_margin, 0, widest_margin)
            check_range("The event threshold", task.event_rule.threshold, 0, widest_margin)
            for background in task.event_rule.background:
                check_range("A background class's number", background, 0, classes - 1)

    def _check_kinds(self) -> None:
        for task in (task for task in self.tasks if task.kind != "class"):
            if len(task.classes) != 2 or (task.scale and task.prototypes):
                raise InputError(f"{task.label!r} must be of one kind, and have two scores.")
            if self.timing.looks > 1:
                raise InputError(f"{task.label!r} needs whole samples, so it cannot decide early.")
        if sum(task.kind == "anomaly" for task in self.tasks) > 1:
            raise InputError("A model can have only one anomaly score.")
        if (prototypes := self.prototypes) is not None:
            count, rows, bias = len(prototypes.bias), len(prototypes.weights), self.bias_bound
            check_range("The number of prototypes", count, 1, limits.MAX_PROTOTYPES)
            check_range("The number of residuals", rows, 1, limits.MAX_RESIDUALS)
            shape = (rows, self.readout_width)
            _check_array("Whitening weights", prototypes.weights, shape, *signed_range(self.bits))
            _check_array("Prototypes", prototypes.bias, (count, rows), -bias, bias)

    def _check_learning(self) -> None:
        if (rule := self.learning) is None:
            return
        if self.timing.looks > 1:
            raise InputError("A chip that learns needs whole samples, so it cannot decide early.")
        low, high = signed_range(formats.CENTRE_BITS)
        _check_array("The centres", rule.centres, (self.readout_width,), low, high)
        check_range("The learning threshold", rule.threshold, 1, high)
        check_range("A prototype's step", rule.step, 0, 2**formats.PROTOTYPE_STEP_BITS - 1)
