"""Batch renormalisation (Ioffe, 2017), which folds into the chip's gains, biases and scalers.

Running statistics serve going forward, so a batch runs as the finished model will. Going back, the
gradient allows for the way in which they follow the signal.
"""

import numpy as np

from eigenliquid.model.training.tuning import signals
from eigenliquid.model.training.tuning.twin import Singles


class Statistics:
    """Of each row of a signal. A variance is never below `least`."""

    def __init__(self, least: float) -> None:
        self._least = np.array([[0], [least]], np.float32)
        self._running = self._latest = self._least

    @property
    def mean(self) -> Singles:
        return self._running[0]

    @property
    def spread(self) -> Singles:
        return np.sqrt(self._running[1])

    def follow(self, signal: Singles, pace: float) -> None:
        """A pace of 1 forgets all earlier batches."""
        self._latest = signals.moments(signal) + self._least
        self._running = self._running + np.float32(pace) * (self._latest - self._running)

    def back(
        self, of_scaled: Singles, signal: Singles, gain: Singles, of_gain: Singles, of_bias: Singles
    ) -> None:
        """The gradient of gain * signal + bias becomes the signal's.

        The gain is inverse to the spread, and the bias cancels the mean.
        """
        (mean, variance), count = self._latest, signal[0].size
        slope = -gain * (of_gain - mean * of_bias) / (variance * count)
        constant = -gain * of_bias / count - slope * mean
        signals.mix(of_scaled, signal, np.array([gain, slope, constant], np.float32))
