"""AdamW (Loshchilov and Hutter), with a clipped gradient and one cycle of the learning rate."""

import math
from collections.abc import Sequence

import numpy as np

from eigenliquid.model.training.tuning.twin import Singles

Parameters = dict[str, Singles]

_FIRST_RATE, _LAST_RATE = 1 / 25, 1 / 250_000  # of the peak
_WARM_UP = 0.15  # of the updates
_SHORTEST_CYCLE = 20
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8
_WEIGHT_DECAY = 0.02


class Adam:
    """It makes each of the parameters a view of one vector, which it changes in place.

    `peaks` has the highest learning rate of each group.
    """

    def __init__(self, groups: Sequence[Parameters], updates: int, peaks: Sequence[float]) -> None:
        sizes = [sum(each.size for each in group.values()) for group in groups]
        self._groups, self._peaks = groups, np.repeat(peaks, sizes).astype(np.float32)
        self._cycle, self.done = max(updates, _SHORTEST_CYCLE), 0
        self._values = self._joined(groups)
        self._mean, self._square = np.zeros_like(self._values), np.zeros_like(self._values)
        start = 0
        for group in groups:
            for name, each in group.items():
                group[name] = self._values[start : (start := start + each.size)].reshape(each.shape)

    @property
    def pace(self) -> float:
        """The next learning rate as a share of the peak: half a cosine up, and half down."""
        peak = int(_WARM_UP * self._cycle)
        low = _FIRST_RATE if self.done < peak else _LAST_RATE
        phase = np.interp(self.done, [0, peak, self._cycle], [-np.pi, 0, np.pi])
        return low + (1 - low) * (1 + math.cos(phase)) / 2

    def step(self, gradients: Sequence[Parameters]) -> None:
        rate, gradient = self._peaks * self.pace, self._joined(gradients)
        self.done += 1
        gradient /= max(1.0, float(gradient @ gradient) ** 0.5)
        self._mean += (1 - _MEAN_DECAY) * (gradient - self._mean)
        self._square += (1 - _SQUARE_DECAY) * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - _SQUARE_DECAY**self.done)) + _EPSILON
        self._values *= 1 - rate * _WEIGHT_DECAY
        self._values -= rate / (1 - _MEAN_DECAY**self.done) * self._mean / size

    def _joined(self, groups: Sequence[Parameters]) -> Singles:
        pairs = zip(self._groups, groups, strict=True)
        parts = [group[name].ravel() for own, group in pairs for name in own]
        return np.concatenate(parts, dtype=np.float32)
