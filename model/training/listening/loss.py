"""The loss that tunes a liquid that listens, over a few successive windows.

An event needs to be raised only once, so only the best of its windows must name it. A false event
needs only one bad window, so of the other windows the worst counts. This is the max-pooling loss of
Sun et al., "Max-pooling loss training of long short-term memory networks for small-footprint
keyword spotting" (2016). It spares training the exact moment at which an event ends.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.metrics.occurrences import NO_LABEL

_LABEL_SMOOTHING = 0.02
_AMONG_BACKGROUNDS = 0.3  # the weight of telling one from another, which changes no event


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """What a task of classes may say of each window."""

    allowed: NDArray[np.bool_]  # (windows, classes). One background is as good as another.
    due: Integers  # the class that this window or a neighbour must name, or NO_LABEL
    marked: Integers  # the background class that the user gave it, or NO_LABEL
    weight: Floats
    background: NDArray[np.bool_]  # (classes,)

    def slope(self, scores: Floats, windows: Integers) -> Floats:
        """The loss's gradient, for scores (samples, hops, classes) of `windows` (samples, hops)."""
        slope = self._slope_of_events(scores, windows)
        if self.background.sum() > 1:
            marked = self.marked[windows][..., None]
            wrong = _softmax_among(scores, self.background) - (marked == np.arange(scores.shape[2]))
            slope += _AMONG_BACKGROUNDS / scores.shape[1] * wrong * (marked != NO_LABEL)
        return slope * self.weight[windows][..., None] / len(scores)

    def _slope_of_events(self, scores: Floats, windows: Integers) -> Floats:
        allowed, due, samples = self.allowed[windows], self.due[windows], np.arange(len(scores))
        one_hot = np.eye(scores.shape[2], dtype=bool)
        # As on the chip, an event is up against the best background, and not their sum.
        rivals = ~self.background | one_hot[np.where(self.background, scores, -np.inf).argmax(2)]
        chances = _softmax_among(scores, rivals)

        best = np.where(due == NO_LABEL, -1, (chances * one_hot[due]).sum(axis=2)).argmax(axis=1)
        counts = np.zeros(windows.shape, bool)
        counts[samples, best] = due[samples, best] != NO_LABEL
        allowed[counts] = one_hot[due[counts]]
        unknown, right = allowed.all(axis=2), (chances * allowed).sum(axis=2)
        counts[samples, np.where(counts | unknown, 2, right).argmin(axis=1)] = True

        wanted = _softmax_among(scores, allowed & rivals)
        wanted += _LABEL_SMOOTHING * (rivals / rivals.sum(axis=2, keepdims=True) - wanted)
        return (chances - wanted) * (counts & ~unknown)[..., None]

    def danger(self, scores: Floats, windows: Integers) -> Floats:
        """How far the best wrong event leads what may be said."""
        allowed = self.allowed[windows]
        best_right, best_wrong = (
            np.where(among, scores, -np.inf).max(axis=-1)
            for among in (allowed, ~allowed & ~self.background)
        )
        return np.where(self.background.any(), best_wrong - best_right, -np.inf)


def _softmax_among(scores: Floats, classes: NDArray[np.bool_]) -> Floats:
    return np.asarray(softmax(np.where(classes, scores, -np.inf), axis=-1))
