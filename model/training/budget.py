"""What a board has room for, judged from a model's sizes before anything is trained."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract import formats, limits
from eigenliquid.model.contract.design import (
    Design,
    Encoder,
    FilterBank,
    GradedInputs,
    Integers,
    Learning,
    Network,
    Scaler,
    Timing,
)
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.training.objectives.base import Objective
from eigenliquid.model.training.recipe import Recipe

FOLDED = 0  # the dimension that stands for no basis
SIDES = (16, 12, 8, 6, 4)  # of the lattices that training chooses among

_LEAST_DIMENSION = 4
# What a UP5K has left for input and readout weights: block RAMs, and the 4-bit weights in each.
_USUAL_RAMS, _RAM_WEIGHTS = 15, 1024
_BIAS_WEIGHTS = 9  # that a readout's bias takes the room of


class Budget:
    """For liquids behind one front end. With no board, everything fits."""

    def __init__(
        self,
        encoder: Encoder,
        bank: FilterBank | None,
        targets: Sequence[Objective],
        recipe: Recipe,
    ) -> None:
        self._encoder, self._bank, self._targets, self._recipe = encoder, bank, targets, recipe
        self.outputs = sum(target.outputs for target in targets)

    def lattices(self, usual: int) -> list[tuple[int, int]]:
        """The sizes to try, from the most wanted."""
        if self._recipe.lattice is not None:
            return [self._recipe.lattice]
        states = limits.MAX_STATES // (self._recipe.bins or 1)
        return [(side, side) for side in SIDES if side <= usual and side**2 <= states]

    def dimension(
        self, lattice: tuple[int, int], scaler: Scaler, timing: Timing, graded: bool
    ) -> int | None:
        """FOLDED if the whole readout fits, else the largest shared basis that does, else None."""
        recipe, board = self._recipe, self._recipe.board
        if board is None:
            return FOLDED

        def fits(dimension: int) -> bool:
            return board.fits(self._outline(lattice, scaler, timing, graded, dimension))

        if recipe.layout != "shared" and fits(FOLDED):
            return FOLDED
        if recipe.layout not in ("auto", "shared"):
            return None
        sizes = range(_LEAST_DIMENSION, lattice[0] * lattice[1] + 1)
        fitting = bisect_left(sizes, True, key=lambda dimension: not fits(dimension))
        return sizes[fitting - 1] if fitting else None

    def dimension_for(self, reservoir: Reservoir) -> int | None:
        liquid = reservoir.liquid
        lattice, graded = (liquid.rows, liquid.columns), liquid.graded is not None
        return self.dimension(lattice, reservoir.scaler, reservoir.timing, graded)

    def usual_room(self, reservoir: Reservoir) -> float:
        """Readout weights that a UP5K holds beside a graded liquid. A board decides for itself."""
        if self._recipe.board or not reservoir.liquid.graded:
            return math.inf
        rams = _USUAL_RAMS - math.ceil(reservoir.liquid.input_weights.size / _RAM_WEIGHTS)
        return rams * _RAM_WEIGHTS - _BIAS_WEIGHTS * self.outputs

    def _outline(
        self, lattice: tuple[int, int], scaler: Scaler, timing: Timing, graded: bool, dimension: int
    ) -> Design:
        """A design of these sizes, with every weight zero."""
        neurons = lattice[0] * lattice[1]
        network = Network(
            rows=lattice[0],
            columns=lattice[1],
            input_weights=_zeros(neurons, len(scaler.lag)),
            lattice_weights=_zeros(neurons, len(formats.NEIGHBOURS)),
            gain=_zeros(neurons),
            bias=_zeros(neurons),
            decay=_zeros(neurons) + formats.DECAY_SHIFTS[0],
            graded=GradedInputs(gain=_zeros(neurons), retention=_zeros(neurons))
            if graded
            else None,
        )
        width = timing.bins * (dimension or neurons)
        tasks = tuple(target.outline(width, timing.looks) for target in self._targets)
        return Design(
            encoder=self._encoder,
            bank=self._bank,
            scaler=scaler,
            network=network,
            timing=timing,
            bits=self._recipe.bits,
            tasks=tasks,
            basis=_zeros(dimension, neurons) if dimension else None,
            learning=Learning(centres=_zeros(width), threshold=1) if self._recipe.learn else None,
        )


def _zeros(*shape: int) -> Integers:
    return np.zeros(shape, np.int8)
