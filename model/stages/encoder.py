"""The encoder: the host's step from real values to the raw words that a sensor would give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.support.errors import InputError

_VALUES_AT_ONCE = 2**15  # so that encoding needs no second copy of the data


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoder:
    """The host's step from a real value to a raw word: round((value - origin) / step)."""

    origin: Floats
    step: Floats

    def __post_init__(self) -> None:
        check_range("The number of features", self.origin.size, 1, limits.MAX_INPUTS)
        matched = self.origin.shape == self.step.shape == (self.origin.size,)
        if not (matched and np.isfinite([self.origin, self.step]).all() and self.step.min() > 0):
            raise InputError("Each feature needs a finite origin and a positive step.")

    def encode(self, values: NDArray[Any]) -> NDArray[np.int16]:
        """Raw words for values whose last axis is the channels. Outliers saturate."""
        shape, channels = np.shape(values), self.origin.size
        if shape[-1:] != (channels,):
            raise InputError(f"Values of shape {shape} do not end in the {channels} channels.")
        if (
            np.asarray(values).dtype == np.int16
            and not self.origin.any()
            and (self.step == 1).all()
        ):
            return np.array(values)  # such as sound
        frames, rows = np.reshape(values, (-1, channels)), _VALUES_AT_ONCE // channels
        words = np.empty(frames.shape, np.int16)
        for part in (slice(start, start + rows) for start in range(0, len(frames), rows)):
            if not np.isfinite(frames[part]).all():
                raise InputError("The data contains NaN or infinity.")
            with np.errstate(over="ignore"):
                exact = (frames[part] - self.origin) / self.step
            words[part] = np.rint(exact).clip(*signed_range(formats.RAW_BITS))
        return words.reshape(shape)
