"""`Design`: everything that was learned, as the integers that the chip holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.formats import BYPASS_WEIGHT_BITS, RAW_BITS
from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.stages.base import Context, Stage, kinds_within
from eigenliquid.model.stages.bypass import Bypass
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.learning import Learning
from eigenliquid.model.stages.network import Network
from eigenliquid.model.stages.prototypes import Prototypes
from eigenliquid.model.stages.readout import Readouts
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.stack import check_stack, stream_fits
from eigenliquid.model.stages.task import Task
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.records import digest_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A trained model in integers, checked as it is made: a front end, liquids and a readout."""

    front_end: FrontEnd
    liquids: tuple[Layer, ...]
    readout: Readouts
    timing: Timing

    def __post_init__(self) -> None:
        check_range("The number of liquids", len(self.liquids), 1, limits.MAX_LIQUIDS)
        if self.stacked:
            check_stack(self.liquids, self.timing)
            if self.bypass:
                raise InputError("An anomaly score on a stack of liquids can have no bypass.")
        if self.front_end.sleep and (self.bypass or self.learning):
            raise InputError("Liquids that sleep can have no bypass, and cannot learn on the chip.")
        for stage, context in self.stages_in_context():
            stage.check(context)

    def stages(self) -> Iterator[Stage]:
        """All that it has, in the order in which a signal meets them."""
        return (stage for stage, _ in self.stages_in_context())

    def stages_in_context(self) -> Iterator[tuple[Stage, Context]]:
        parts: tuple[Stage, ...] = (self.front_end, *self.liquids, self.readout)
        for part, context in zip(parts, (self.context, *self.contexts, self.context), strict=True):
            yield from ((stage, context) for stage in part.stages())

    @property
    def stacked(self) -> bool:
        """Whether it has more than one liquid."""
        return len(self.liquids) > 1

    @property
    def optional_stages(self) -> set[str]:
        """The titles of those that it has."""
        titles = {stage.title for stage in self.stages() if stage.title}
        switches = {"continuous": self.timing.continuous, "stack": self.stacked}
        return titles | {title for title, has in switches.items() if has}

    @cached_property
    def contexts(self) -> tuple[Context, ...]:
        """The sizes that each liquid's stages share."""
        basis = self.liquids[-1].basis
        return tuple(
            Context(
                timing=self.timing,
                layers=len(self.liquids),
                layer=index,
                channels=self.channels,
                front_words=self.frame_words,
                words=basis.dimension if index else self.frame_words,
                inputs=layer.scaler.channel.size,
                unlagged=layer.scaler.unlagged,
                neurons=self.network.neurons,
                dimension=basis.dimension,
                width=basis.width(self.states),
                bits=self.bits,
            )
            for index, layer in enumerate(self.liquids)
        )

    @property
    def context(self) -> Context:
        """That of the front end, the first liquid and the readout."""
        return self.contexts[0]

    def replace(self, **changes: Any) -> Self:
        """With other values for its fields, or for those of its front end, last liquid or readout.

        For example, `design.replace(tasks=design.tasks[:1])`. The `scaler` is the first liquid's.
        """

        def changed(part: Any) -> Any:
            return replace(
                part, **{name: changes.pop(name) for name in vars(part).keys() & changes}
            )

        first = replace(self.liquids[0], scaler=changes.pop("scaler", self.scaler))
        liquids = (first, *self.liquids[1:])
        parts = {
            "front_end": changed(self.front_end),
            "liquids": (*liquids[:-1], changed(liquids[-1])),
            "readout": changed(self.readout),
        }
        return replace(self, **parts | changes)

    def digest(self) -> bytes:
        """SHA-256 of all of its fields, the same on every machine."""
        return digest_of(self)

    def sizes(self, **spare: int) -> dict[str, Any]:
        """The fields of the least `Capacity` that holds it, raised to the `spare` ones."""
        sizes: dict[str, Any] = {}
        for stage, context in self.stages_in_context():
            for name, size in stage.sizes(context).items():
                sizes[name] = max(size, sizes.get(name, size))
        if self.learning and spare.get("bits", self.bits) != self.bits:
            raise InputError("A core that learns fills its weights, so it can have no spare bits.")
        if spare.get("bands") and self.bank is None:
            raise InputError("The model has no filter bank, so it can have no room for bands.")
        for name, size in spare.items():
            if size < (least := sizes.get(name, 0)):
                raise InputError(f"The model needs a capacity of {least} {name}, not {size}.")
        frames, words = spare.get("frames", self.timing.max_frames), self.frame_words
        if self.bank:
            banded = min(self.channels * spare.get("bands", self.bank.bands), limits.MAX_INPUTS)
            sizes["filtered"] = max(spare.get("inputs", 0), banded)
            if "bands" in spare:
                words = sizes["inputs"] = max(sizes["inputs"], banded)
        if streams := spare.get("layers", len(self.liquids)) - 1:
            self.check_runs_as_stack()
            steps = max(self.timing.steps_per_frame, spare.get("steps", 0) // frames)
            sizes["frame_steps"] = 2 ** steps.bit_length() - 1  # as many as their counts can hold
            sizes |= {"shared": True, "frames": max(sizes["frames"], 2)}
        elif spare.get("prototypes") and not self.prototypes:  # a new anomaly score has a bypass
            sizes["bypassed"] = spare.get("inputs", words)
        kept_frames = frames if self.timing.replays else sizes["history"] // self.context.ring_words
        words = spare.get("inputs", words) + streams * spare.get("dimension", self.basis_rows)
        sizes["steps"] = min(frames * self.timing.steps_per_frame, limits.MAX_STEPS)
        sizes["history"] = min(kept_frames * words, limits.MAX_HISTORY)
        return sizes | spare

    def check_runs_as_stack(self, most_steps: int = limits.MAX_STEPS) -> None:
        """Refuse one liquid whose results a core that is built for stacks would change."""
        timing, basis = self.timing, self.basis
        if self.stacked:
            return
        if basis is None or basis.shape[1] != self.network.neurons or not self.network.graded:
            needs = "graded inputs and a shared basis"
        elif timing.looks > 1 or self.bypass:
            needs = "no early decision and no bypass"
        elif timing.bins > 1 and (not timing.frames or timing.frames % timing.bins):
            needs = "time bins of whole frames"
        elif timing.steps_per_frame > most_steps:
            needs = f"at most {most_steps} steps a frame"
        elif not stream_fits([basis], timing.steps_per_frame):
            needs = f"a frame's projection within {RAW_BITS} bits"
        else:
            return
        raise InputError(
            f"A core with room for several layers runs one liquid only if it has {needs}. "
            "Build for this model alone, with no --max-layers."
        )

    def stacked_result_bits(self) -> int:
        """The width that its own weights need in a stack's core, whichever neurons fire."""
        timing, frames = self.timing, max(self.timing.max_frames, 2)
        bases = np.hstack([np.asarray(each.basis.weights, np.int64) for each in self.liquids])
        reach = np.maximum(bases.clip(min=0).sum(axis=1), -bases.clip(max=0).sum(axis=1))
        steps = timing.steps_per_frame * ceil_div(timing.max_frames, timing.bins)  # in a bin
        states, least = np.tile(reach * steps, timing.bins), 2**RAW_BITS - 1  # the stream's width
        for task in self.tasks:
            scores = abs(task.weights.astype(np.int64)) @ states
            scores += abs(task.bias[0].astype(np.int64)) * frames
            least = max(least, 2 * int(scores.max()), task.reject_margin)
        return int(least).bit_length() + 1

    @property
    def encoder(self) -> Encoder:
        return self.front_end.encoder

    @property
    def bank(self) -> FilterBank | None:
        return self.front_end.bank

    @property
    def channels(self) -> int:
        return self.front_end.channels

    @property
    def stride(self) -> int:
        """Readings in a frame."""
        return self.front_end.stride

    @property
    def frame_words(self) -> int:
        """Words in a frame, which the scaler's `channel` counts."""
        return self.front_end.words

    @property
    def scaler(self) -> Scaler:
        """Of the liquid that hears the front end."""
        return self.liquids[0].scaler

    @property
    def inputs(self) -> int:
        return self.scaler.channel.size

    @property
    def input_neurons(self) -> int:
        return self.liquids[0].input_neurons

    @property
    def history(self) -> int:
        """Words of the front end's frames that the first liquid looks back over."""
        return self.frame_words * self.scaler.kept_frames(self.context)

    @property
    def network(self) -> Network:
        """Of the liquid that the tasks read, as are the basis and the states."""
        return self.liquids[-1].network

    @property
    def states(self) -> int:
        """Spike counts, bin by bin: index = bin * neurons + neuron."""
        return self.network.neurons * self.timing.bins

    @property
    def basis(self) -> Integers | None:
        """Its weights: (dimension, states), or (dimension, neurons) if the time bins share it."""
        return self.liquids[-1].basis.weights

    @property
    def basis_rows(self) -> int:
        return self.context.dimension

    @property
    def layout(self) -> str:
        return "shared" if self.stacked else self.liquids[-1].basis.layout(self.states)

    @property
    def shares_basis(self) -> bool:
        """Whether a basis serves several time bins, or every frame of a stack."""
        return self.layout == "shared"

    @property
    def readout_width(self) -> int:
        """The values that a task weighs."""
        return self.context.width

    @property
    def bits(self) -> int:
        return self.readout.bits

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.readout.tasks

    @property
    def learning(self) -> Learning | None:
        return self.readout.learning

    @property
    def prototypes(self) -> Prototypes | None:
        """Of the anomaly task. There is at most one."""
        return next((task.prototypes for task in self.tasks if task.prototypes), None)

    @property
    def bypass(self) -> Bypass | None:
        return self.prototypes.bypass if self.prototypes else None

    @property
    def bias_bound(self) -> int:
        """A bias as large as the weights' whole range already decides every sample."""
        return self.context.bias_bound

    @property
    def rom_bits(self) -> int:
        """Bits of all readout weights, with each basis counted."""
        shared = 0 if self.basis is None else self.basis.size * len(self.liquids)
        whitening = self.prototypes.weights.size if self.prototypes else 0
        weights = shared + whitening + sum(task.weights.size for task in self.tasks)
        bypass = self.bypass.weights.size if self.bypass else 0
        return self.bits * weights + BYPASS_WEIGHT_BITS * bypass

    def neuron_updates(self, frames: int) -> int:
        """Updates of lattice and input neurons in a whole sample of this many frames."""
        neurons = sum(each.network.neurons + each.input_neurons for each in self.liquids)
        return neurons * frames * self.timing.steps_per_frame


STAGES = tuple(kinds_within(Design))  # every kind that a design can have
