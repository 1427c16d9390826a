"""What learns from batches: any `Learner`, and one that leaves the liquids as they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.states import States, rates_of
from eigenliquid.model.training.tuning.adam import Adam
from eigenliquid.model.training.tuning.readout import Linear, Pooling, TunedReadout
from eigenliquid.model.training.tuning.twin import Singles

Slope = Callable[[Singles], Floats]  # the gradient of a loss, from scores of its own shape

READOUT_RATE = 0.01  # of learning at the peak, behind liquids that have been taught before
_PACES = 0.02, 0.3  # at which statistics follow the batches, at the least and most learning rate


class Learner(ABC):
    """It trains the tasks' readouts, in the liquids' bases."""

    timing: Timing
    lead_in: int
    _outputs: Sequence[int]  # of each task
    _readout: TunedReadout
    _solver: Adam

    @abstractmethod
    def learn(self, frames: NDArray[np.number], slope: Slope) -> None:
        """One update, from the front end's frames (BATCH, time, words), each sample from rest.

        `slope` gets scores of (BATCH, windows, outputs). A continuous liquid has a window at each
        hop, and any other has one.
        """

    @property
    @abstractmethod
    def reservoir(self) -> Reservoir:
        """As the latest batch ran it."""

    @property
    def readout(self) -> Linear:
        """Of the reservoir's states, which for a lone liquid come before its basis."""
        weights, bias = self._readout.linear
        return Linear(self._basis() @ weights, bias)

    @property
    def taught(self) -> list[Readout] | None:
        """Each task's readout, if it has been trained at the chip's width."""
        (weights, bias), basis = self._readout.linear, self._basis()
        tasks = np.split(np.arange(len(bias)), np.cumsum(self._outputs)[:-1])
        return [
            Readout(
                basis=basis,
                weights=weights[:, own].T,
                bias=bias[own],
                strength=0.0,
                step=float(self._readout.steps[own[0]]),
            )
            for own in tasks
        ]

    def states(self, like: States) -> States:
        """Of the same samples and tasks."""
        unseen = np.zeros(len(like.raw), bool) if like.unseen is None else like.unseen
        return replace(like, reservoir=self.reservoir, taught=self.taught, unseen=unseen)

    def scores(self, frames: NDArray[np.number]) -> Floats:
        """The integer model's, laid out as in `learn`, for any number of samples and frames."""
        timing, (weights, bias), totals = self.timing, self.readout, self._totals(frames)
        if not timing.continuous:
            lengths = np.full(len(frames), frames.shape[1])
            return (rates_of(totals, lengths, timing) @ weights + bias)[:, None]
        sums = np.diff(totals, axis=1, prepend=0).astype(np.float32)
        by_bin = weights.reshape(timing.bins, -1, len(bias)).astype(np.float32) / timing.frames
        places = sliding_window_view(sums, sums.shape[1] - timing.bins + 1, axis=1).swapaxes(2, 3)
        return sum((places[:, at] @ each for at, each in enumerate(by_bin)), bias)

    @property
    def _pace(self) -> float:
        return max(float(np.interp(self._solver.pace, [0, 1], _PACES)), 1 / (self._solver.done + 1))

    def _totals(self, frames: NDArray[np.number]) -> Integers:
        count, length, words = frames.shape
        values = np.ascontiguousarray(frames, np.int16).reshape(-1, words)
        raw = Samples(values, np.arange(count) * length, np.full(count, length))
        return self.reservoir.simulator().totals(raw)

    def _basis(self) -> Floats:
        """What takes the reservoir's states to the readout's."""
        return np.kron(np.eye(self.timing.bins), self.reservoir.basis)


class ReadoutTuner(Learner):
    """For more tasks on continuous liquids with a shared basis. A score is a mean of two hops."""

    def __init__(
        self,
        reservoir: Reservoir,
        outputs: Sequence[int],
        bits: int,
        updates: int,
        rng: np.random.Generator,
    ) -> None:
        self._reservoir, self._outputs = reservoir, outputs
        self.timing, self.lead_in = reservoir.timing, reservoir.lead_in
        width, largest = reservoir.basis.shape[1], signed_range(bits)[1]
        self._readout = TunedReadout(width, self.timing.bins, outputs, largest, rng, smoothed=True)
        self._solver = Adam([self._readout.parameters], updates, [READOUT_RATE])

    def learn(self, frames: NDArray[np.number], slope: Slope) -> None:
        sums = np.diff(self._totals(frames), axis=1, prepend=0) @ self._reservoir.basis
        by_hop = np.ascontiguousarray(sums.T / self.timing.hop, np.float32)
        scores = self._readout.forward(by_hop, Pooling.of_hops(sums.shape[1], 1), self._pace)
        self._solver.step([self._readout.backward(slope(scores))[0]])
        self._readout.keep_within_bounds()

    @property
    def reservoir(self) -> Reservoir:
        return self._reservoir
