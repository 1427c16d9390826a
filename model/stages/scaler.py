"""The scaler: from a frame's words to the liquid's input codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers, check_array, saturate
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import Bits, MemoryShape, bits_of, learned
from eigenliquid.model.stages.base import Context, Stage

SCALER_WORDS = 4  # per input: channel, lag in words, centre, scale


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaler(Stage):
    """The word of a frame that each input reads. A lag above 0 takes its change over that time."""

    channel: Integers
    lag: Integers
    centre: Integers
    scale: Integers

    @property
    def unlagged(self) -> int:
        """How many inputs, from the first, are levels."""
        return int(np.append(self.lag, 1).astype(bool).argmax())

    def history(self, context: Context) -> int:
        """Words of frames that the core must be able to look back over."""
        if context.timing.replays and context.layer == 0:
            return context.words * context.timing.frames
        return context.words * (int(self.lag.max()) + 1)

    def check(self, context: Context) -> None:
        inputs, word = (context.inputs,), signed_range(formats.RAW_BITS)
        check_range("The number of input neurons", context.inputs, 1, limits.MAX_INPUTS)
        check_array("Input channels", self.channel, inputs, 0, context.words - 1)
        check_array("Input lags", self.lag, inputs, 0, limits.MAX_LAG)
        check_array("Input centres", self.centre, inputs, *word)
        check_array("Input scales", self.scale, inputs, *word)
        check_range("Window or lag times channels", self.history(context), 1, limits.MAX_HISTORY)

    def sizes(self, context: Context) -> dict[str, Any]:
        frames = 2 if self.lag.any() else 1  # a core for table rows has no lags
        return {"inputs": context.inputs, "history": self.history(context), "frames": frames}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        # No lag reaches past a sample's first frame, but one that is cut short must stay above 0.
        reach = self.lag.astype(np.int64)
        if not context.timing.continuous:
            reach = np.minimum(reach, context.timing.max_frames - 1)
        back = np.maximum(reach * context.words, self.lag > 0)
        table = np.stack([self.channel, back, self.centre, self.scale], 1)
        return {"scaler": bits_of(table.ravel(), formats.RAW_BITS)}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        rows = SCALER_WORDS * geometry.capacity.inputs + geometry.drive_clocks
        return {
            "scaler": learned(formats.RAW_BITS, rows),
            "history": MemoryShape(formats.RAW_BITS, 1 << geometry.history_bits),
        }


def input_codes(scaler: Scaler, frames: Integers) -> Integers:
    """Each input's level or change as a byte: (frames, inputs)."""
    words, now = frames.astype(np.int64), np.arange(len(frames))[:, None]
    earlier = words[np.maximum(now - scaler.lag, 0), scaler.channel] * (scaler.lag > 0)
    value = saturate(words[now, scaler.channel] - earlier - scaler.centre, formats.RAW_BITS)
    return np.clip(
        (value * scaler.scale >> formats.SCALE_SHIFT) + formats.CODE_MIDDLE, 0, formats.CODE_MAX
    )
