"""The golden model's sleep: which frames the liquids hear, and which results they repeat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.stages.sleep import Sleep, Stillness, hops_heard


class RunningSleep:
    """Keeps its state, and any frames short of a hop, between calls."""

    def __init__(self, sleep: Sleep, hop: int, words: int) -> None:
        self._sleep, self._hop, self._stillness = sleep, hop, Stillness()
        self._waiting = np.empty((0, 2, words), np.int16)
        self._last: list[Integers] = []  # the result
        self.heard = np.empty(0, bool)  # for each hop that the last call completed

    def feed(self, frames: NDArray[Any], unlevelled: NDArray[Any]) -> NDArray[np.int16]:
        """Of the hops that these frames complete, the frames that the liquids hear."""
        both = np.concatenate([self._waiting, np.stack([frames, unlevelled], axis=1)])
        end = len(both) - len(both) % self._hop
        loudness, self._waiting = both[:end, 1].sum(axis=1), both[end:].copy()
        self.heard, self._stillness = hops_heard(
            self._sleep, loudness.reshape(-1, self._hop), self._stillness
        )
        return both[:end, 0][self.heard.repeat(self._hop)]

    def repeated(self, results: Integers) -> Integers:
        """Rows of results of the frames that were last heard, with a row for each hop left out."""
        unanswered = self.heard.sum() - len(results)  # the hops before the first whole window
        rows = self.heard[unanswered:].cumsum() - 1 + len(self._last)
        results = np.vstack([*self._last, results])[rows]
        self._last = [results[-1:].copy()] if len(results) else self._last
        return results

    def spaced(self, by_frame: NDArray[Any]) -> NDArray[Any]:
        """What the frames that were last heard caused, with zeros for each frame left out."""
        heard = self.heard.repeat(self._hop)
        whole = np.zeros((len(heard), *by_frame.shape[1:]), by_frame.dtype)
        whole[heard] = by_frame
        return whole
