"""The scaler: from a frame's words to the liquid's input codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Floats, Integers, check_array, saturate
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import Bits, MemoryShape, bits_of, learned
from eigenliquid.model.stages.base import Context, Stage

SCALER_WORDS = 4  # per input: channel, lag in words, centre, scale
DEVIATIONS_IN_RANGE = 3  # training sets each scale so that codes saturate this far from the centre
CODES_PER_DEVIATION = formats.CODE_MIDDLE / DEVIATIONS_IN_RANGE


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

    def training_levels(self, words: int) -> tuple[Floats, Floats]:
        """The mean and the deviation that training saw in each of a frame's words.

        The deviation is 0 for a word that was constant, or whose level no input reads.
        """
        mean, scale = np.zeros((2, words))
        level = self.lag == 0
        mean[self.channel[level]] = self.centre[level]
        scale[self.channel[level]] = self.scale[level]
        unit = CODES_PER_DEVIATION * 2**formats.SCALE_SHIFT
        return mean, np.divide(unit, abs(scale), out=np.zeros(words), where=scale != 0)

    def kept_frames(self, context: Context) -> int:
        """Those that the core must be able to look back over."""
        return context.timing.frames if context.timing.replays else int(self.lag.max()) + 1

    def check(self, context: Context) -> None:
        inputs, word = (context.inputs,), signed_range(formats.RAW_BITS)
        check_range("The number of input neurons", context.inputs, 1, limits.MAX_INPUTS)
        check_array("Input channels", self.channel, inputs, 0, context.words - 1)
        check_array("Input lags", self.lag, inputs, 0, limits.MAX_LAG)
        check_array("Input centres", self.centre, inputs, *word)
        check_array("Input scales", self.scale, inputs, *word)
        history = self.kept_frames(context) * context.ring_words
        check_range("Window or lag times channels", history, 1, limits.MAX_HISTORY)

    def sizes(self, context: Context) -> dict[str, Any]:
        frames = 2 if self.lag.any() else 1  # a core for table rows has no lags
        history = self.kept_frames(context) * context.ring_words
        return {"inputs": context.inputs, "history": history, "frames": frames}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        # No lag reaches past a sample's first frame, but one that is cut short must stay above 0.
        reach = self.lag.astype(np.int64)
        if not context.timing.continuous:
            reach = np.minimum(reach, context.timing.max_frames - 1)
        back = np.maximum(reach * context.ring_words, self.lag > 0)
        table = np.stack(
            [self.channel + np.int64(context.first_word), back, self.centre, self.scale], 1
        )
        return {"scaler": bits_of(table.ravel(), formats.RAW_BITS)}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        words = context.ring_words
        return {"ring_words": words, "hop_words": context.timing.hop * words}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        """Graded inputs' codes follow the table, unless that is a stack's: it may need an SPRAM."""
        capacity, bits = geometry.capacity, formats.CODE_BITS
        rows = SCALER_WORDS * capacity.inputs + geometry.drive_clocks * (not capacity.stacked)
        codes = MemoryShape(geometry.inputs_a_clock * bits, geometry.drive_clocks, slice_bits=bits)
        return {
            "scaler": learned(formats.RAW_BITS, rows).for_each_layer(geometry),
            "history": MemoryShape(formats.RAW_BITS, 1 << geometry.history_bits),
        } | ({"codes": codes} if capacity.stacked else {})

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        bits = geometry.cuts_samples * geometry.history_bits
        return {"ring_words": geometry.capacity.stacked * (bits and bits + 1), "hop_words": bits}


def input_codes(scaler: Scaler, frames: Integers) -> Integers:
    """Each input's level or change as a byte: (frames, inputs)."""
    words, now = frames.astype(np.int64), np.arange(len(frames))[:, None]
    earlier = words[np.maximum(now - scaler.lag, 0), scaler.channel] * (scaler.lag > 0)
    value = saturate(words[now, scaler.channel] - earlier - scaler.centre, formats.RAW_BITS)
    return np.clip(
        (value * scaler.scale >> formats.SCALE_SHIFT) + formats.CODE_MIDDLE, 0, formats.CODE_MAX
    )
