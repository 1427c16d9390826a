"""How features reach the input neurons: the host's encoder and the chip's scaler."""

from collections.abc import Sequence

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.scaler import CODES_PER_DEVIATION, Scaler

_WORDS_PER_DEVIATION = 2048  # raw words span sixteen
_ANOMALY_WORDS_PER_DEVIATION = 512  # or sixty-four, which leaves room to adapt to a new normal
_CONSTANT_STEP = 2.0**-16  # of a feature that never varied, so that an anomaly score hears it
_FENCE = 3  # values further than this many 5%-to-95% ranges outside that range are outliers
_CHANGE_CONTRAST = 2  # most changes are small, so the few large ones are left to saturate
_MOST_VALUES = 2**21  # statistics are taken from at most this many


def centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, with outliers pulled in."""
    low, high = np.quantile(values, [0.05, 0.95], axis=0, method="nearest")
    fence = np.where(high > low, _FENCE * (high - low), np.inf)
    tame = values.clip(low - fence, high + fence)
    size = np.maximum(np.abs(tame).max(axis=0), np.finfo(float).tiny)  # keeps squares in range
    tame = tame / size
    # A mostly constant feature has a tiny deviation, which would saturate its every other value.
    return tame.mean(axis=0) * size, np.maximum(tame.std(axis=0), np.ptp(tame, axis=0) / 8) * size


def some_frames(samples: Samples, width: int) -> tuple[Integers, Integers]:
    """Evenly spread frames of the samples: each one's row in `values`, and its age in frames."""
    ends = samples.lengths.cumsum()
    count = min(ends[-1], _MOST_VALUES // width)
    position = np.linspace(0, ends[-1] - 1, count).round().astype(np.int64)
    sample = np.searchsorted(ends, position, side="right")
    age = position - (ends - samples.lengths)[sample]
    return samples.starts[sample] + age, age


def fit_encoder(samples: Samples, *, for_anomalies: bool = False) -> Encoder:
    """Signals of 16-bit integers pass as they are, so that a sensor can feed the core directly."""
    values = samples.values[some_frames(samples, samples.values.shape[1])[0]].astype(float)
    centre, spread = centre_and_spread(values)
    low, high = signed_range(formats.RAW_BITS)
    as_is = ((values == values.round()) & (values >= low) & (values <= high)).all(axis=0)
    as_is &= samples.lengths.max() > 1
    step = spread / (_ANOMALY_WORDS_PER_DEVIATION if for_anomalies else _WORDS_PER_DEVIATION)
    step = np.where(spread > 0, step, _CONSTANT_STEP * np.where(centre, abs(centre), 1))
    return Encoder(origin=np.where(as_is, 0, centre), step=np.where(as_is | (step == 0), 1, step))


def inputs_of(channels: int, lags: Sequence[int]) -> tuple[Integers, Integers]:
    """The channel and the lag of each input."""
    return np.tile(np.arange(channels), len(lags)), np.repeat(lags, channels)


def fit_scaler(
    raw: Samples, lags: Sequence[int], *, unclipped: bool = False
) -> tuple[Scaler, Floats]:
    """One input per channel and lag. Also returns some frames' codes, in deviations.

    Changes are left `unclipped` for neurons that weigh several against each other, as a filter.
    """
    channel, lag = inputs_of(raw.values.shape[1], lags)
    rows, age = (column[:, None] for column in some_frames(raw, len(channel)))
    earlier = raw.values[rows - np.minimum(age, lag), channel] * (lag > 0)
    values = raw.values[rows, channel].astype(float) - earlier

    centre, spread = centre_and_spread(values)
    unit = CODES_PER_DEVIATION * 2**formats.SCALE_SHIFT
    scale = np.divide(unit, spread, out=np.zeros(len(lag)), where=spread > 0)
    scale[lag > 0] *= 1 if unclipped else _CHANGE_CONTRAST
    word = signed_range(formats.RAW_BITS)
    centres, scales = (np.rint(array).clip(*word).astype(np.int16) for array in (centre, scale))
    codes = ((values - centres) * scales / unit).clip(-3, 3)
    return Scaler(channel=channel, lag=lag, centre=centres, scale=scales), codes
