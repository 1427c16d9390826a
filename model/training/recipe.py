"""Every option of training, declared once. The flags and the estimators' parameters are these."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, FrozenInstanceError, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.liquid import RULES
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.options import (
    Names,
    Number,
    Numbers,
    OneOf,
    Sides,
    Switch,
    Text,
    Weighting,
    Whole,
    WholeOrRule,
    check_options,
    option,
    options_of,
)
from eigenliquid.model.training.target import Target

if TYPE_CHECKING:
    from eigenliquid.model.contract.design import Design

USUAL_LATTICE = (8, 8)

# What a preset fills in where the user has not chosen.
PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "readout": "logistic",
        "dimension": "cross-validation",
        "quantiser": "error-feedback",
        "layout": "auto",
    },
    "paper": {
        "readout": "least-squares",
        "dimension": "hannan-quinn",
        "quantiser": "paper",
        "layout": "factored",
    },
}


@dataclass(eq=False, repr=False)
class LiquidOptions:
    """For every kind of task. None leaves a choice to the preset, or to the training data."""

    bits: int = option(
        4,
        Whole(limits.MIN_BITS, limits.MAX_BITS),
        "Bits in a readout weight, from 2 to 8.",
        "Common",
        "N",
        of_liquid=True,
    )
    lattice: tuple[int, int] | None = option(
        None,
        Sides(),
        "Rows and columns of neurons. Default: 8x8 for a table, and up to 16x16 for series.",
        "Common",
        "RxC",
        of_liquid=True,
    )
    steps: int | None = option(
        None,
        Whole(1, limits.MAX_STEPS),
        "Steps of 0.5 ms for each frame of a series, or for each table row (256 by default, and "
        "1,024 in the paper's preset).",
        "Common",
        "N",
        of_liquid=True,
    )
    _: KW_ONLY
    preset: str = option(
        "default",
        OneOf(tuple(PRESETS)),
        "The default method, or that of Arena, Patanè and Spinosa's paper.",
        "Common",
    )
    epochs: int | None = option(
        None,
        Whole(0, 10_000),
        "Passes over the data that train the liquid itself by gradient; 0 keeps the random liquid "
        "with input neurons. Default: up to 50, where there is enough data to validate a gain.",
        "Common",
        "N",
        of_liquid=True,
    )
    layers: int | None = option(
        None,
        Whole(1, limits.MAX_LIQUIDS),
        "Liquids in a stack, each of which hears the one before. Default: the deepest stack, up to "
        "3, that fits the board, where it validates better than one liquid.",
        "Common",
        "N",
        of_liquid=True,
    )
    start: str | None = option(
        None,
        Text(),
        "A stack from `pretrain`, for sound to be tuned from. Default: the one in the package, "
        "where it validates no worse than a random one.",
        "Liquid",
        "FILE",
        of_liquid=True,
    )
    bank: int | None = option(
        None,
        Whole(0, limits.MAX_BANDS),
        "Bands of a filter bank on the chip, for each channel; 0 for none. Default: 16 for sound, "
        "and tried on series of 256 readings or more.",
        "Time",
        "N",
        of_liquid=True,
    )
    sensor: str | None = option(
        None,
        Text(),
        "Train a liquid that listens to this sensor without end, and calibrate its events.",
        "Time",
        "NAME",
        of_liquid=True,
    )
    sound_rate: int | None = option(
        None,
        Whole(1_000, 384_000),
        "The series are sound at this rate in Hz, so the bank's bands follow the mel scale.",
        "Time",
        flag=False,  # the data gives it
    )
    links: bool = option(
        True,
        Switch(),
        "Without links between the lattice's neurons, the same training shows what they are worth.",
        "Liquid",
        of_liquid=True,
    )
    inhibitory: float | None = option(
        None,
        Number(0, 1),
        "The share of inhibitory neurons in the random liquid, which is usually 0.25.",
        "Liquid",
        "SHARE",
        of_liquid=True,
    )
    link_density: float | None = option(
        None,
        Number(0, 10),
        "Multiplies the chance of each link in the random liquid (Eq. 8); at 10 all 12 exist.",
        "Liquid",
        "X",
        of_liquid=True,
    )
    neuron: tuple[float, float, float, float] | None = option(
        None,
        Numbers(
            {"a": Number(0.001, 1), "b": Number(-1, 1), "c": Number(-87.5, 0), "d": Number(0, 100)}
        ),
        "Izhikevich's a, b, c and d for the random lattice. No chip can then run the model.",
        "Liquid",
        "A,B,C,D",
        of_liquid=True,
    )
    plasticity: str | None = option(
        None,
        OneOf(RULES),
        "Adapt the liquid with this rule before the readouts are trained.",
        "Liquid",
        of_liquid=True,
    )
    input_gain: float = option(
        1.0,
        Number(1e-3, 1e3),
        "Multiplies every neuron's gain once the liquid is chosen, to study a bad start.",
        "Liquid",
        "X",
        of_liquid=True,
    )
    bins: int | None = option(
        None,
        Whole(1, limits.MAX_PARTS),
        "Time bins, each with its own weights. Default: chosen on training data.",
        "Time",
        "N",
        of_liquid=True,
    )
    hop: int = option(
        0,
        Whole(0, limits.MAX_FRAMES),
        "Above 0, the core cuts an endless stream into windows as long as the training series.",
        "Time",
        flag=False,  # the data's --hop gives it
    )
    max_frames: int | None = option(
        None,
        Whole(1, limits.MAX_FRAMES),
        "The longest series to allow for. Default: 4 times the longest seen.",
        "Time",
        "N",
        of_liquid=True,
    )
    learn: bool = option(
        False,
        Switch(),
        "Let the chip go on learning from a teach pin or from `teach`, at the cost of more logic.",
        "Readout",
        of_liquid=True,
    )
    quantiser: str | None = option(
        None,
        OneOf(("error-feedback", "paper")),
        "How weights are rounded; the paper's is plain rounding (Eq. 14). Default: the preset's.",
        "Readout",
    )
    layout: str | None = option(
        None,
        OneOf(("auto", "folded", "factored", "shared")),
        "The ROM layout; shared has one basis for all time bins. Default: the smallest that keeps "
        "the accuracy.",
        "Readout",
        of_liquid=True,
    )
    dimension: int | str | None = option(
        None,
        WholeOrRule(Whole(1, limits.MAX_STATES), OneOf(("cross-validation", "hannan-quinn"))),
        "Eigenvectors to keep: a number, cross-validation or hannan-quinn. Default: the preset's.",
        "Laplacian basis",
        "D",
    )
    similarity: str = option(
        "euclidean", OneOf(("euclidean", "correlation")), "Between neurons.", "Laplacian basis"
    )
    percentile: float = option(
        35.0,
        Number(1, 100),
        "Of the distances between neurons, which sets the graph's k and sigma.",
        "Laplacian basis",
        "P",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class ClassOptions:
    """For tasks that choose among classes."""

    readout: str | None = option(
        None,
        OneOf(("logistic", "least-squares")),
        "The readout's loss; least squares is on time-resolved states. Default: the preset's.",
        "Readout",
    )
    tikhonov: float = option(
        0.0, Number(0, 1e12), "Regularisation of the least-squares readout.", "Readout", "H"
    )
    class_weight: str | Mapping[Any, float] | None = option(
        "auto",
        Weighting(("auto", "balanced", "none")),
        "How far to lift rare classes; auto is part of the way. Python takes a dict, too.",
        "Readout",
    )
    background: tuple[Any, ...] = option(
        (),
        Names(),
        "A class that raises no event; repeat it for several. The liquid then listens without "
        "end, and its events are calibrated.",
        "Decision",
        "CLASS",
    )
    false_events: float | None = option(
        None,
        Number(1e-3, 1e5),
        "The false events an hour that each class may raise, which sets its threshold. The liquid "
        "then listens without end.",
        "Decision",
        "PER_HOUR",
    )
    looks: int = option(
        1,
        Whole(1, limits.MAX_PARTS),
        "Read a table row out this many times, and stop once its margin is wide.",
        "Decision",
        "N",
        of_liquid=True,
    )
    reject: int = option(
        0,
        Whole(0, 2**62),
        "Give no class when the winning margin is below this.",
        "Decision",
        "MARGIN",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class AnomalyOptions:
    """For an anomaly score."""

    false_alarms: float = option(
        0.01,
        Number(0, 0.5),
        "The share of normal samples that the anomaly score may flag, which sets its threshold.",
        "Decision",
        "SHARE",
    )


@dataclass(unsafe_hash=True)
class Recipe(AnomalyOptions, ClassOptions, LiquidOptions):
    """The user's options, checked as they are given and then frozen. Training follows a `Plan`."""

    _: KW_ONLY
    ambient: tuple[str, ...] = option(
        (),
        Names(),
        "A recording in which nothing happens, or a folder of them; repeat it for several. The "
        "liquid then listens without end, and is trained and calibrated against them.",
        "Decision",
        "PATH",
    )
    board: Target | None = None

    def __post_init__(self) -> None:
        check_options(self)
        for name in OPTIONS:  # a grid search gives NumPy's integers
            if isinstance(value := getattr(self, name), Integral) and not isinstance(value, int):
                vars(self)[name] = int(value)
        if self.lattice is not None:
            vars(self)["lattice"] = int(self.lattice[0]), int(self.lattice[1])
        states = self.neurons * (self.bins or 1)
        check_range("Neurons times time bins", states, 1, limits.MAX_STATES)
        self.check_frames(self.max_frames or 1)
        self._check_together()

    def __setattr__(self, name: str, value: Any) -> None:
        """`frozen=True` is not to be had, since the estimators share the bases and set them."""
        if name in vars(self):
            raise FrozenInstanceError(f"Change {name} with dataclasses.replace.")
        super().__setattr__(name, value)

    def or_preset(self, name: str) -> Any:
        """One of the options that a preset fills in."""
        return getattr(self, name) or PRESETS[self.preset][name]

    @property
    def usual_lattice(self) -> tuple[int, int]:
        """The user's, or the one that all but large liquids get."""
        return self.lattice or USUAL_LATTICE

    @property
    def neurons(self) -> int:
        return self.usual_lattice[0] * self.usual_lattice[1]

    @property
    def studies_random_liquid(self) -> bool:
        """Whether an option is set that belongs to the random liquid of either paper."""
        paper = self.preset == "paper" or self.readout == "least-squares"
        chosen = (self.inhibitory, self.link_density, self.neuron) != (None, None, None)
        return paper or chosen or bool(self.plasticity) or self.input_gain != 1

    @property
    def may_learn(self) -> bool:
        """Whether the liquid may have graded inputs, and be tuned."""
        return self.epochs != 0 and not self.studies_random_liquid

    @property
    def listens(self) -> bool:
        """Whether the model is for an endless stream, with events."""
        return bool(self.background or self.sensor or self.ambient or self.false_events)

    @property
    def deadline_us(self) -> float | None:
        return self.board.deadline_us if self.board else None

    @property
    def banks_sound(self) -> bool:
        """Whether sound goes through the chip's filter bank, and not the host's spectrogram."""
        return bool(self.bank) or (self.bank is None and self.preset != "paper")

    def allows(self, design: "Design") -> bool:
        """Whether it fits the board and keeps within the deadline, where there are any."""
        board, deadline = self.board, self.deadline_us
        if board is None:
            return True
        return board.fits(design) and (deadline is None or board.latency_us(design) <= deadline)

    def check_frames(self, frames: int) -> None:
        """Refuse options that samples of this many frames rule out."""
        if self.looks > 1 and (frames > 1 or (self.bins or 1) > 1):
            raise InputError("An early decision needs table rows and a single time bin.")
        if self.steps:
            what = f"The number of steps in a sample, at {self.steps:,} a frame,"
            check_range(what, self.steps * frames, 1, limits.MAX_STEPS)

    def _check_together(self) -> None:
        solves = self.or_preset("readout") == "least-squares"
        solves |= self.or_preset("dimension") == "hannan-quinn"
        if self.tikhonov and not solves:
            raise InputError("tikhonov applies to the least-squares readout. Choose that too.")
        if self.epochs and self.studies_random_liquid:
            raise InputError(
                "epochs trains a new liquid by gradient, so it cannot go with plasticity, "
                "input_gain, inhibitory, link_density, neuron, the least-squares readout or the "
                "paper's preset."
            )
        if (self.start or (self.layers or 1) > 1) and (
            not self.may_learn or self.layout in ("folded", "factored")
        ):
            raise InputError(
                "A stack of liquids is tuned, with a shared basis in each. So layers and start "
                "cannot go with epochs 0, another layout, the paper's preset or the options of a "
                "random liquid."
            )
        if self.listens and (solves or self.looks > 1):
            raise InputError("Events need the logistic readout and a single look.")
        if self.neuron and (self.plasticity or self.sensor or (self.board and self.board.required)):
            raise InputError("A board, a sensor and plasticity have only the default neuron.")
        if self.deadline_us and self.sensor:
            raise InputError(
                "With a sensor, the hop and --clock set the latency. Leave --latency out."
            )
        sets_basis = self.layout == "factored" or isinstance(self.dimension, int)
        if self.deadline_us and (sets_basis or self.preset == "paper"):
            raise InputError(
                "--latency sizes the liquid and its readout, so it cannot go with --layout "
                "factored, a number for --dimension or the paper's preset."
            )
        if self.learn and self.looks > 1:
            raise InputError("A chip that learns needs whole samples, so leave looks out.")
        if self.layout == "shared" and solves:
            raise InputError("The shared layout needs the logistic readout and its dimension.")
        if (self.steps or 0) % (parts := (self.bins or 1) * self.looks):
            raise InputError(f"{self.steps} steps cannot be cut into {parts} equal parts.")


OPTIONS = options_of(Recipe)
CHOICES = {n: each.domain.words for n, each in OPTIONS.items() if isinstance(each.domain, OneOf)}
