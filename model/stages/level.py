"""The level control: a filter bank's frames, as they would be at one loudness.

A frame's words are logarithms, so a gain adds the same number to them all. The control takes away
a peak that rises at once to the loudest word of a frame, and falls slowly. It starts afresh
whenever the filter bank does.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.stages.base import Context, Stage

Word = TypeVar("Word", bound=np.integer[Any])

PEAK_SHIFT = 4  # the fraction bits that the peak has beyond a word's
SETTING_BITS = 4  # unsigned, of `release` and of `depth`


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelControl(Stage):
    """Gives words from 0, for `depth` octaves or more below the peak, to `top`, at the peak."""

    release: int = 4  # how far the peak falls in a frame, in 256ths of an octave
    depth: int = 8

    title = "level control"

    def __post_init__(self) -> None:
        check_range("The level control's release", self.release, 1, 2**SETTING_BITS - 1)
        check_range("The level control's depth", self.depth, 1, 2**SETTING_BITS - 1)

    @property
    def top(self) -> int:
        return self.depth << formats.LOG_FRACTION_BITS

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"levelled": True}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        return {"release": self.release, "depth": self.depth}

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        return dict.fromkeys(("release", "depth"), SETTING_BITS * geometry.capacity.levelled)


def peaks(level: LevelControl, frames: Integers, before: Integers | int = 0) -> Integers:
    """After each of (..., frames, words): peak = max(the loudest word, peak - release).

    `before` is the peak that earlier frames left, one for each run of frames.
    """
    fallen = level.release * np.arange(1, frames.shape[-2] + 1)
    loudest = frames.max(axis=-1).astype(np.int64) << PEAK_SHIFT
    highest = np.maximum.accumulate(loudest + fallen, axis=-1)
    return np.maximum(highest, np.expand_dims(before, -1)) - fallen


def levelled(
    level: LevelControl, frames: NDArray[Word], before: Integers | int = 0
) -> NDArray[Word]:
    """A filter bank's frames of shape (..., frames, words), each less its peak."""
    lowest = (peaks(level, frames, before) >> PEAK_SHIFT) - level.top
    return np.maximum(frames - lowest.astype(frames.dtype)[..., None], 0).astype(
        frames.dtype, copy=False
    )
