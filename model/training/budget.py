"""What a board has room and time for, judged from a model's sizes before anything is trained."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import zeros
from eigenliquid.model.contract.design import Design
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.learning import Learning
from eigenliquid.model.stages.readout import Readouts
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.scaling import inputs_of
from eigenliquid.model.training.states import Objective
from eigenliquid.model.training.target import Target, is_small

FOLDED = 0  # the dimension that stands for no basis
SIDES = (16, 12, 8, 6, 4)  # of the lattices that training chooses among

_DIMENSIONS_PER_OUTPUT = 1.25  # of a shared basis; with fewer, the classes cannot all be told apart
_LEAST_DIMENSION = 4
_LEAST_STEPS = 8  # of a sample; in fewer, a spike hardly crosses one link


@dataclass(frozen=True, kw_only=True)
class Shape:
    """All that the cost of a liquid depends on."""

    lattice: tuple[int, int]
    words: int  # of a frame
    lags: tuple[int, ...]  # at which each word is an input
    timing: Timing
    graded: bool
    stream: int = 0  # the dimension of a basis that is tuned with the liquid
    deeper: tuple[tuple[int, ...], ...] = ()  # the lags of each further liquid of a stack

    @classmethod
    def of(cls, reservoir: Reservoir) -> Self:
        liquid, lags = reservoir.liquid, tuple(np.unique(reservoir.scaler.lag).tolist())
        return cls(
            lattice=(liquid.rows, liquid.columns),
            words=len(reservoir.scaler.lag) // len(lags),
            lags=lags,
            timing=reservoir.timing,
            graded=liquid.graded is not None,
        )

    @property
    def neurons(self) -> int:
        return self.lattice[0] * self.lattice[1]

    def timed(self, **changes: Any) -> Self:
        return replace(self, timing=replace(self.timing, **changes))


class Budget:
    """For liquids behind one front end. With no `board`, everything fits."""

    def __init__(
        self,
        front_end: FrontEnd,
        targets: Sequence[Objective],
        plan: Plan,
        board: Target | None,
    ) -> None:
        self._front_end, self._targets = front_end, targets
        self._plan, self._board = plan, board
        self._deadline = board.deadline_us if board else None
        self.outputs = sum(target.outputs for target in targets)
        self.ample_dimension = max(
            math.ceil(_DIMENSIONS_PER_OUTPUT * self.outputs), _LEAST_DIMENSION
        )
        self._fits, self._time = cache(self._outline_fits), cache(self._outline_time)

    def shapes(self, wanted: Shape, frames: float) -> Iterator[Shape]:
        """On each lattice that fits, from the largest, with the steps that there is time for."""
        for shape in self._on_lattices(wanted):
            if (deadline := self._deadline) is None:
                if self._largest_dimension(shape) is not None:
                    yield shape
            elif steps := self._most_steps(shape, frames, deadline):
                yield shape.timed(steps_per_frame=steps)

    def least_latency_us(self, wanted: Shape, frames: float) -> float:
        briefest = wanted.timed(steps_per_frame=self._step_choices(wanted, frames)[0])
        return min(map(self._latency_us, self._on_lattices(briefest)), default=math.inf)

    def dimension(self, shape: Shape) -> int | None:
        """FOLDED if the whole readout fits, else the largest shared basis that does, else None.

        What fits but would miss the deadline is no good either.
        """
        most = self._largest_dimension(shape)
        if not most:
            return most if most is None or self.in_time(shape, FOLDED) else None
        return largest(
            range(min(_LEAST_DIMENSION, most), most + 1), lambda size: self.in_time(shape, size)
        )

    def holds(self, shape: Shape) -> bool:
        """Whether a shape that has its own bases fits, and keeps within the deadline."""
        fits = self._board is None or self._fits(shape, shape.stream)
        return fits and self.in_time(shape, shape.stream)

    def in_time(self, shape: Shape, dimension: int) -> bool:
        return self._deadline is None or self._time(shape, dimension) <= self._deadline

    def is_modest(self, shape: Shape, dimension: int) -> bool:
        """Whether training may choose this size unasked. A board decides for itself."""
        return bool(self._board) or not shape.graded or is_small(self._outline(shape, dimension))

    def _on_lattices(self, wanted: Shape) -> list[Shape]:
        if self._plan.lattice is not None:
            return [wanted]
        shapes = (replace(wanted, lattice=(n, n)) for n in SIDES if n <= wanted.lattice[0])
        return [each for each in shapes if each.neurons * each.timing.bins <= limits.MAX_STATES]

    def _step_choices(self, shape: Shape, frames: float) -> range:
        """Steps a frame, up to the shape's own, for samples of about so many frames."""
        most, parts = shape.timing.steps_per_frame, shape.timing.parts
        least = most if self._plan.steps else math.ceil(_LEAST_STEPS / frames / parts) * parts
        return range(min(least, most), most + 1, parts)

    def _most_steps(self, shape: Shape, frames: float, deadline: float) -> int | None:
        return largest(
            self._step_choices(shape, frames),
            lambda steps: self._latency_us(shape.timed(steps_per_frame=steps)) <= deadline,
        )

    def _latency_us(self, shape: Shape) -> float:
        """With the smallest readout that is worth having. It is infinite if none fits."""
        if (most := self._largest_dimension(shape)) is None:
            return math.inf
        return self._time(shape, min(most, self.ample_dimension))

    def _largest_dimension(self, shape: Shape) -> int | None:
        """As `dimension`, whatever time it takes. A dimension that the user gave must fit."""
        layout, given = self._plan.layout, self._plan.dimension
        if self._board is None:
            return FOLDED
        if isinstance(given, int) and (layout == "shared" or (layout == "auto" and shape.graded)):
            return given if given <= shape.neurons and self._fits(shape, given) else None
        if layout != "shared" and self._fits(shape, FOLDED):
            return FOLDED
        if layout not in ("auto", "shared"):
            return None
        least = given if isinstance(given, int) else _LEAST_DIMENSION
        return largest(range(least, shape.neurons + 1), lambda size: self._fits(shape, size))

    def _outline_fits(self, shape: Shape, dimension: int) -> bool:
        assert self._board is not None
        return self._board.fits(self._outline(shape, dimension))

    def _outline_time(self, shape: Shape, dimension: int) -> float:
        assert self._board is not None
        return self._board.latency_us(self._outline(shape, dimension))

    def _outline(self, shape: Shape, dimension: int) -> Design:
        """A design of these sizes, with every weight zero."""
        timing, inputs = shape.timing, [inputs_of(shape.words, shape.lags)]
        inputs += [inputs_of(dimension, lags) for lags in shape.deeper]
        width = timing.bins * (dimension or shape.neurons)
        tasks = tuple(target.outline(width, timing.looks, shape.words) for target in self._targets)
        learning = Learning(centres=zeros(width), threshold=1) if self._plan.learn else None
        return Design(
            front_end=self._front_end,
            liquids=tuple(
                Layer.blank(shape.lattice, *each, shape.graded, dimension) for each in inputs
            ),
            readout=Readouts(bits=self._plan.bits, tasks=tasks, learning=learning),
            timing=timing,
        )


def largest(sizes: range, allowed: Callable[[int], bool]) -> int | None:
    """By bisection. What it returns has been tried, even if a smaller size is not allowed."""
    count = bisect_left(sizes, True, key=lambda size: not allowed(size))
    return sizes[count - 1] if count else None
