"""`Stage`: what each part of a design says of itself.

A stage is a frozen dataclass of integers and arrays. The model file and the digest take its fields
as they are, and the capacity, the memory plan and the memory map are gathered from its methods.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, get_args

from eigenliquid.model.chip.formats import dot_bound
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.memories import Bits, MemoryShape
from eigenliquid.model.stages.timing import Timing


@dataclass(frozen=True, kw_only=True)
class Context:
    """The sizes that a stage must share with its neighbours. Each liquid has its own."""

    timing: Timing
    layers: int  # liquids in the stack
    layer: int  # this one's place, from 0. The front end and the readout take the first's context.
    channels: int  # of a reading
    front_words: int  # of the front end's frame
    words: int  # of a frame that the liquid hears: the front end's, or the stream's
    inputs: int  # of the liquid
    unlagged: int  # how many of those, from the first, have no lag
    neurons: int  # of each liquid
    dimension: int  # rows of the basis, or 0 where it is folded in
    width: int  # the values that a task weighs
    bits: int  # of a weight in the basis or a task

    @property
    def states(self) -> int:
        return self.neurons * self.timing.bins

    @property
    def ring_words(self) -> int:
        """What the core keeps of a frame: the front end's words, then each stream that is heard."""
        return self.front_words + (self.layers - 1) * self.dimension

    @property
    def first_word(self) -> int:
        """The first of those that this liquid hears."""
        return self.front_words + (self.layer - 1) * self.dimension if self.layer else 0

    @property
    def bias_bound(self) -> int:
        """A bias as large as the weights' whole range already decides every sample."""
        neurons = self.layers * self.neurons
        return dot_bound(neurons, self.timing.steps_per_frame, self.bits, self.dimension)

    @property
    def widest_margin(self) -> int:
        return 4 * self.bias_bound * self.timing.max_frames


class Stage:
    """Each method's default is that of a stage which has nothing of the kind."""

    title: ClassVar[str] = ""  # of an optional stage

    def stages(self) -> Iterator["Stage"]:
        """Those among its fields, in their order, and then itself."""
        for value in vars(self).values():
            for each in value if isinstance(value, tuple) else (value,):
                if isinstance(each, Stage):
                    yield from each.stages()
        yield self

    def check(self, context: Context) -> None:
        """Raise InputError if the chip's number formats cannot hold it."""

    def sizes(self, context: Context) -> dict[str, Any]:
        """The least that it needs of a `Capacity`'s fields."""
        return {}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        """Its rows of learned memories. Stages that share a memory follow one another in it."""
        return {}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        """Its values in the `settings` register. Those of an absent stage are 0."""
        return {}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        """What it adds to a core of these sizes, by name in the Verilog."""
        return {}

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        """Its fields of the `settings` register. A width of 0 leaves one out."""
        return {}


def kinds_within(kind: Any) -> Iterator[type[Stage]]:
    """Those that a type's fields can hold, in their order, and then itself if it is one."""
    parts = [each.type for each in fields(kind)] if is_dataclass(kind) else get_args(kind)
    for part in parts:
        yield from kinds_within(part)
    if isinstance(kind, type) and issubclass(kind, Stage):
        yield kind
