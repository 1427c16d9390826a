"""How high a task's decision scores rise in ambient data, and the thresholds for a rate."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.stages.events import EventRule

ENOUGH_EVENTS = 10  # that a rate must give in the time heard, for their count to show it

_MOST_PEAKS = 100_000  # of each class; lower ones are forgotten
# The highest peaks, to which an exponential is fitted. Scores have a lighter tail than that, so a
# fit to many more would overshoot, and cost misses.
_TAIL_PEAKS = 15


class Peaks:
    """The highest peaks of each class's score. Each is a false event under any lower threshold."""

    def __init__(self, rule: EventRule, classes: int) -> None:
        self.rule = rule
        self.heights = {
            k: np.empty(0, np.int64) for k in range(classes) if k not in rule.background
        }

    def add(self, scores: Integers) -> None:
        """Take in a long run of decision scores, (results, classes)."""
        from scipy.signal import find_peaks  # slow to import

        held = held_for(self.rule.votes, scores)
        for k, heights in self.heights.items():
            places, _ = find_peaks(
                np.r_[-np.inf, held[:, k], -np.inf], distance=self.rule.hold_off + 1
            )
            self.heights[k] = -np.sort(-np.r_[heights, held[places - 1, k]])[:_MOST_PEAKS]

    def thresholds(self, allowed: float) -> dict[int, int]:
        """For each class that raises events, the least for so many in as much data again."""
        return {k: threshold_for(heights, allowed) for k, heights in self.heights.items()}


def held_for(votes: int, scores: Integers) -> Integers:
    """A score counts only as far as it holds for all of the votes: (results, classes)."""
    padded = np.pad(scores, ((votes - 1, 0), (0, 0)), "edge")
    return sliding_window_view(padded, votes, axis=0).min(axis=2)


def threshold_for(peaks: Sequence[int] | Integers, allowed: float) -> int:
    """The least that `allowed` peaks are expected to reach, given some in falling order.

    A few events show no rate. So for a few, an exponential is fitted to the highest peaks and
    followed upwards: the method of peaks over a threshold, from extreme value statistics.
    """
    if allowed >= ENOUGH_EVENTS or len(peaks) < 2:
        return int(peaks[int(min(allowed, len(peaks) - 1))]) + 1
    *tail, foot = peaks[: _TAIL_PEAKS + 1]
    spare = 1 + 1 / (0.5 + allowed)  # the less was heard, the lower the aim
    fitted = foot + (np.mean(tail) - foot) * (math.log(spare * len(tail)) - math.log(allowed))
    return max(math.ceil(fitted), int(peaks[min(int(allowed), len(peaks) - 1)]) + 1)
