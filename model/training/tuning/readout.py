"""`TunedReadout`: the tasks' weights on the time bins of the twin's last signal."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.training.tuning import signals
from eigenliquid.model.training.tuning.adam import Parameters
from eigenliquid.model.training.tuning.twin import Singles

_FLOAT_LEVELS = 100
_SIZE = 7.0  # of a score, for states of one deviation at the largest weights, as a random sum
_DRAWN_SPREAD = 0.5  # in levels, so that some weights are not 0 and a gradient gets through


class Linear(NamedTuple):
    """Every task's scores side by side: values a frame, by state, @ weights + bias."""

    weights: Floats  # (states, outputs)
    bias: Floats

    @classmethod
    def joined(cls, readouts: "Sequence[Linear]") -> Self:
        return cls(*(np.hstack(parts) for parts in zip(*readouts, strict=True)))


class Pooling(NamedTuple):
    """Pairs of a frame and a time bin, with the frame's share in each sample's mean for the bin."""

    frames: Integers
    bins: Integers
    shares: Singles

    @classmethod
    def of_hops(cls, frames: int, hop: int) -> Self:
        each = np.arange(frames // hop * hop)
        return cls(each, each // hop, np.full((len(each), WIDTH), 1 / hop, np.float32))

    @classmethod
    def of_parts(cls, frames: int, lengths: Integers, bins: int, *, whole: bool) -> Self:
        """With `whole`, a frame counts only in the bin in which it ends."""
        edges = np.arange(bins + 1)[:, None] * lengths
        edges, each = edges // bins if whole else edges / bins, np.arange(frames)[:, None, None]
        overlap = (np.minimum(each + 1, edges[1:]) - np.maximum(each, edges[:-1])).clip(0)
        used = np.nonzero(overlap.any(axis=2))
        shares = (overlap[used] * bins / lengths).astype(np.float32)
        return cls(used[0].copy(), used[1].copy(), shares)


class TunedReadout:
    """It slides along the bins. Weights are whole up to `largest` or, if that is 0, not rounded."""

    def __init__(
        self,
        width: int,
        bins: int,
        outputs: Sequence[int],
        largest: int,
        rng: np.random.Generator,
        smoothed: bool = False,
    ) -> None:
        # A `smoothed` score is the mean over two successive windows, each a bin shorter.
        pairs = (np.eye(bins) + np.eye(bins, k=1)) / 2 * (np.arange(bins) > 0)
        self._mixing = (pairs if smoothed else np.eye(bins)).astype(np.float32)
        self._bins, self._largest, self._buffer = bins, largest, signals.Buffers()
        self._task = np.repeat(np.arange(len(outputs)), outputs)
        weights = rng.normal(
            0, _DRAWN_SPREAD / (largest or _FLOAT_LEVELS), (bins * width, sum(outputs))
        )
        self.parameters: Parameters = {
            "weights": weights.astype(np.float32),
            "size": np.zeros(len(outputs), np.float32),
            "bias": np.zeros(sum(outputs), np.float32),
        }
        self._centre, self._spread = np.zeros(width, np.float32), 0.0

    @property
    def steps(self) -> Floats:
        """What one level of each output's weights is worth in `linear`."""
        return self._unit.astype(float) * self._bins

    @property
    def linear(self) -> Linear:
        """As of the latest batch."""
        usual = np.tile(self._centre, self._bins) @ self._levels * self._unit
        return Linear(self._levels * self.steps, (self._bias - usual).astype(float))

    def forward(self, signal: Singles, pooling: Pooling, pace: float) -> Singles:
        """Scores of (samples, windows, outputs)."""
        given, bins = self.parameters, max(pooling.bins.max() + 1, self._bins)
        self._pooling, self._frames = pooling, signal.shape[1]
        pooled = self._buffer("pooled", len(signal), bins)
        signals.pool(signal, *pooling, pooled)
        mean, variance = signals.moments(pooled)
        self._centre += np.float32(pace) * (mean - self._centre)
        self._spread = self._spread or float(variance.mean()) ** 0.5 or 1.0

        windows = sliding_window_view(pooled.T - self._centre, self._bins, axis=1).swapaxes(2, 3)
        self._states = windows.reshape(-1, len(given["weights"]))
        levels = _mixed(self._mixing, given["weights"]) * (self._largest or 1)
        self._levels = np.rint(levels) if self._largest else levels
        size = _SIZE / len(levels) ** 0.5 / self._spread / (self._largest or 1)
        self._unit = size * np.exp(given["size"][self._task])
        self._products = self._states @ self._levels * self._unit
        self._bias = given["bias"].copy()
        return (self._products + self._bias).reshape(WIDTH, -1, len(self._task))

    def backward(self, of_scores: Floats) -> tuple[Parameters, Singles]:
        """The gradients of its parameters, and of the signal."""
        of_products = of_scores.reshape(self._products.shape).astype(np.float32)
        of_sums = of_products * self._unit
        found = {
            "weights": _mixed(self._mixing.T, self._states.T @ of_sums) * (self._largest or 1),
            "size": np.bincount(self._task, (of_products * self._products).sum(axis=0)),
            "bias": of_products.sum(axis=0),
        }
        windows, width = of_scores.shape[1], len(self._centre)
        of_states = (of_sums @ self._levels.T).reshape(WIDTH, windows, self._bins, width)
        of_pooled = np.zeros((WIDTH, windows + self._bins - 1, width), np.float32)
        for place in range(self._bins):
            of_pooled[:, place : place + windows] += of_states[:, :, place]
        of_pooled -= of_pooled.mean(axis=(0, 1))  # since the centre follows the signal
        of_signal, (frames, bins, shares) = self._buffer("of", width, self._frames), self._pooling
        signals.pool(np.ascontiguousarray(of_pooled.T), bins, frames, shares, of_signal)
        return found, of_signal

    def keep_within_bounds(self) -> None:
        if self._largest:
            self.parameters["weights"].clip(-1, 1, out=self.parameters["weights"])


def _mixed(mixing: Singles, weights: Singles) -> Singles:
    return (mixing @ weights.reshape(len(mixing), -1)).reshape(weights.shape)
