"""The golden model's front end: from raw words to frames, through each stage that a design has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.batches import run_blocks
from eigenliquid.model.kernel.filter_bank import RunningBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import LevelControl, levelled, peaks

_BLOCK = 256


class RunningLevel:
    """A level control that keeps its peak between calls."""

    def __init__(self, level: LevelControl) -> None:
        self._level, self._peak = level, 0

    def feed(self, frames: NDArray[Any]) -> NDArray[Any]:
        before = self._peak
        if len(frames):
            self._peak = peaks(self._level, frames, before)[-1]
        return levelled(self._level, frames, before)


class RunningFrontEnd:
    """The stages that make frames, which keep their state between calls."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._bank = front_end.bank and RunningBank(front_end.bank, front_end.channels)
        self._level = front_end.level and RunningLevel(front_end.level)

    def feed(self, words: NDArray[np.int16]) -> NDArray[np.int16]:
        """The frames that raw words of shape (readings, channels) complete."""
        self.unlevelled = self._bank.feed(words) if self._bank else words
        return self._level.feed(self.unlevelled) if self._level else self.unlevelled


def frames_of(front_end: FrontEnd, hop: int, raw: Samples) -> Samples:
    """Encoded samples as frames. With a `hop`, in frames, each run of windows is filtered once."""
    if not front_end.bank:
        return raw
    stride = front_end.stride
    lengths = raw.lengths // stride
    follows = (np.diff(raw.starts, prepend=raw.starts[:1]) == hop * stride) & (hop > 0)
    firsts, run = np.flatnonzero(~follows), np.cumsum(~follows) - 1
    within = (raw.starts - raw.starts[firsts][run]) // stride
    sizes = np.maximum.reduceat(within + lengths, firsts)
    runs, offsets = Samples(raw.values, raw.starts[firsts], sizes * stride), sizes.cumsum() - sizes
    frames = np.empty((sizes.sum(), front_end.words), np.int16)

    def work(block: Integers) -> None:
        for index in block:
            filtered = RunningFrontEnd(front_end).feed(runs.frames(index))
            frames[offsets[index] : offsets[index] + sizes[index]] = filtered

    run_blocks(work, runs, _BLOCK)
    return Samples(frames, offsets[run] + within, lengths, is_encoded=True)
