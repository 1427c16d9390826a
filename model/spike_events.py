"""Spike events as input: structured arrays with the fields t and x, and perhaps y and p."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.support.errors import InputError

_USUAL_FRAMES = 48  # of a recording of median length
_MOST_CHANNELS = 32


def holds_events(X: Any) -> bool:
    listed = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object)
    return listed and len(X) > 0 and {"t", "x"} <= set(_names(X[0]))


@dataclass(frozen=True, kw_only=True)
class SpikeBinning:
    """A channel counts the events of one polarity from neighbouring addresses, in each frame."""

    duration: float  # of a frame, in the unit of t
    width: int  # addresses in x
    height: int
    polarities: int  # 2, or 1 where p is ignored

    def __post_init__(self) -> None:
        check_range("The events' width", self.width, 1, 2**31)
        check_range("The events' height", self.height, 1, 2**31)
        check_range("The number of polarities", self.polarities, 1, 2)
        if not 0 < self.duration < math.inf:
            raise InputError("A frame of events must last a positive time.")

    @classmethod
    def of(cls, X: Any) -> Self:
        """To suit these recordings."""
        spans, width, height, signs = [], 1, 1, set()
        for t, x, y, on in (_fields(events, number) for number, events in enumerate(X, 1)):
            spans.append(t.max(initial=0))
            width, height = max(width, x.max(initial=0) + 1), max(height, y.max(initial=0) + 1)
            signs |= set(np.unique(on).tolist())
        duration = float(np.median(spans) or max(spans) or 1) / _USUAL_FRAMES
        return cls(
            duration=duration, width=int(width), height=int(height), polarities=len(signs) or 1
        )

    def samples(self, X: Any) -> Samples:
        """Series of the square roots of counts, whose noise is then alike at every rate."""
        places = _MOST_CHANNELS // self.polarities
        rows = min(self.height, math.isqrt(places))
        columns = min(self.width, places // rows)
        channels, series = rows * columns * self.polarities, []
        for number, events in enumerate(X, 1):
            t, x, y, on = _fields(events, number)
            frames = int(t.max(initial=0) / self.duration) + 1
            check_range(f"The frames of recording {number}", frames, 1, limits.MAX_FRAMES)
            row = (y * rows // self.height).clip(max=rows - 1)
            place = row * columns + (x * columns // self.width).clip(max=columns - 1)
            channel = place * self.polarities + on * (self.polarities - 1)
            cells = channel * frames + (t / self.duration).astype(np.int64)
            series.append(
                np.sqrt(np.bincount(cells, minlength=channels * frames)).reshape(channels, frames)
            )
        return Samples.of_series(series)


def binned(X: Any, binning: SpikeBinning | None) -> Any:
    """Events as samples, and anything else as it is."""
    if not holds_events(X):
        return X
    if binning is None:
        raise InputError("X holds spike events, and the model was not trained on such.")
    return binning.samples(X)


def _names(events: Any) -> tuple[str, ...]:
    return getattr(getattr(events, "dtype", None), "names", None) or ()


def _fields(events: Any, number: int) -> tuple[NDArray[Any], ...]:
    """The time since the first event, x, y, and whether the polarity is positive."""
    names = _names(events)
    if not {"t", "x"} <= set(names):
        raise InputError(f"Recording {number} is no array of events with the fields t and x.")
    t = events["t"].astype(float)
    x, y, p = (
        events[n].astype(np.int64) if n in names else np.zeros(len(t), np.int64) for n in "xyp"
    )
    if not np.isfinite(t).all() or min(x.min(initial=0), y.min(initial=0)) < 0:
        raise InputError(f"Recording {number} has a negative address, or a time that is no number.")
    return t - (t.min() if len(t) else 0), x, y, p > 0
