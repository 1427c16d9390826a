"""Sleep: continuous liquids are spared the hops in which a sound only stays as it was.

A frame's loudness is the sum of the filter bank's words, before any level control. They are
logarithms, so a faint word in a faint room changes it as much as a loud word in a loud one. A frame
stirs if its loudness is not near the usual, which is a running mean of about 16 frames. A faint
tone moves too few bands to stir, so sleep suits models of words, and not of beeps.

When `patience` hops have gone by with no stir, a further such hop is left out. The liquids never
hear it, and its window repeats the last result. A hop with a stir anywhere in it is heard whole. So
the liquids hear nothing new, only shorter silences, and every window still has its result.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import MemoryShape
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.filter_bank import LOG_BITS
from eigenliquid.model.support.errors import InputError

PATIENCE_BITS = 6
HOP_BITS = 4
MEAN_SHIFT = 4  # the usual loudness moves by a frame's change, so shifted
LEAST_SHIFT, MOST_SHIFT = MEAN_SHIFT, 11


@dataclass(frozen=True, eq=False, kw_only=True)
class Sleep(Stage):
    """A loudness is near another if it is less than 2**shift above it, and no more below."""

    patience: int  # hops
    shift: int

    title = "sleep"

    def __post_init__(self) -> None:
        check_range("The shift of what wakes the liquids", self.shift, LEAST_SHIFT, MOST_SHIFT)

    def check(self, context: Context) -> None:
        timing = context.timing
        if not timing.continuous:
            raise InputError("Only continuous liquids can sleep.")
        check_range("The hops before sleep", self.patience, timing.bins, 2**PATIENCE_BITS - 1)
        check_range("The hop of liquids that sleep", timing.hop, 1, 2**HOP_BITS)
        check_range("The words of a hop", timing.hop * context.words, 1, limits.MAX_HISTORY)

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"held": context.timing.hop * context.words}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        return {
            "patience": self.patience,
            "last_of_hop": context.timing.hop - 1,
            "stirring": 2**MOST_SHIFT - 2**self.shift >> LEAST_SHIFT,
        }

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        if not (held := geometry.capacity.held):
            return {}
        return {"held": MemoryShape(LOG_BITS, 2 << index_bits(held))}

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        if not geometry.capacity.held:
            return {}
        return {
            "patience": PATIENCE_BITS,
            "last_of_hop": HOP_BITS,
            "stirring": MOST_SHIFT - LEAST_SHIFT,  # a mask of the bits of a change that count
        }


class Stillness(NamedTuple):
    """What earlier hops have left."""

    usual: int = 0  # loudness
    hops: int = -1  # since the last that stirred. The first hop counts as stirred.


def hops_heard(
    sleep: Sleep, loudness: Integers, before: Stillness
) -> tuple[NDArray[np.bool_], Stillness]:
    """Which hops the liquids hear, by the loudness of their frames: (hops, frames)."""
    (usual, still), heard = before, []
    for frames in loudness.tolist():
        still += 1
        for each in frames:
            change = each - usual
            usual += change >> MEAN_SHIFT
            if change >> sleep.shift not in (-1, 0):
                still = 0
        heard.append(still <= sleep.patience)
    return np.array(heard, bool), Stillness(usual, still)
