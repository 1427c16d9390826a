"""Refuses data in other units than the training data's, such as g where that had raw counts.

Size alone proves little: a fault can be huge, and a resting sensor reads almost nothing. So each
rule here wants a sign that only a change of units gives.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.data.signals.windows import Spans
from eigenliquid.model.stages.scaler import DEVIATIONS_IN_RANGE
from eigenliquid.model.support.errors import InputError

_READINGS = (8, 1000)  # fewer may just be odd, and more tell nothing new
_LEAST_FACTOR = 8  # between two units; g and m/s² are 9.8 apart
_ABSURD_FACTOR = 100
_SPREAD_LATITUDE = 4
_SURELY_FRACTIONAL = 1000  # whole numbers this small would have passed the encoder unchanged


class _Channels(NamedTuple):
    """What training saw of each channel, in the user's units, beside the new values."""

    names: np.ndarray
    centre: Floats
    spread: Floats
    took_counts: np.ndarray
    values: Floats  # (readings, files, channels)
    median: Floats  # (files, channels)

    @property
    def size(self) -> Floats:
        return np.hypot(self.centre, self.spread)

    def outside(self, factor: Any = 1, deviations: float = DEVIATIONS_IN_RANGE) -> np.ndarray:
        """Where most values, over the factor, lie further than this from the centre."""
        return abs(self.median / factor - self.centre) > deviations * self.spread


def check_scale(design: Design, schema: Schema, values: Floats, source: str) -> None:
    """`values` are (readings, channels), before the encoder."""
    check_scales(design, schema, values, Spans.of_lengths([len(values)]), [source])


def check_scales(
    design: Design, schema: Schema, values: Floats, files: Spans, names: Sequence[str]
) -> None:
    """Of several files end to end, each of which is judged by itself."""
    if schema.is_sound or not len(values) or values.shape[1] != design.channels:
        return  # sound has no units to mistake
    count = min(files.lengths.max(), _READINGS[1])
    rows = files.starts + np.arange(count)[:, None] * files.lengths // count
    seen = _channels(design, schema, values[rows].astype(float))
    if not len(seen.names):
        return
    finds_anomalies = design.prototypes is not None
    wrong = _by_one_factor(seen, finds_anomalies)
    if schema.kind != "table":
        wrong |= _counts_and_units(seen)
    if not finds_anomalies:
        wrong |= _absurd(seen, is_table=schema.kind == "table")
    for file in np.flatnonzero(wrong.any(axis=1) & (files.lengths >= _READINGS[0])):
        raise InputError(_refusal(seen, file, wrong[file], names[file]))
    far = seen.outside(deviations=3 * DEVIATIONS_IN_RANGE) & (not finds_anomalies)
    for file in np.flatnonzero(far.any(axis=1)):
        log.warning(
            f"Most values of {listed(seen.names[far[file]].tolist())} in {names[file]} lie far "
            "outside the training range. Check their units, and the order of the columns."
        )


def _counts_and_units(seen: _Channels) -> np.ndarray:
    """Small fractions where training had whole numbers, or large whole numbers for fractions."""
    sizes, whole = abs(seen.values), (seen.values == seen.values.round()).all(axis=0)
    varies = (np.diff(np.sort(seen.values, axis=0), axis=0) > 0).sum(axis=0) >= _READINGS[0] - 1
    small = np.quantile(sizes, 0.9, axis=0) < seen.size / _LEAST_FACTOR
    large = np.median(sizes, axis=0) > seen.size * _LEAST_FACTOR
    took_fractions = ~seen.took_counts & (seen.size < _SURELY_FRACTIONAL)
    wrong = (seen.took_counts & ~whole & small) | (took_fractions & whole & varies & large)
    return wrong & (2 * wrong.mean(axis=1, keepdims=True) >= 1)


def _by_one_factor(seen: _Channels, finds_anomalies: bool) -> np.ndarray:
    """Steady levels, such as gravity, that are out of range until all data is divided by it."""
    wrong = seen.outside() & (abs(seen.centre) > seen.spread)
    steadiest = (wrong * abs(seen.centre) / seen.spread).argmax(axis=1)[:, None]
    level = np.take_along_axis(seen.median, steadiest, axis=1)
    factor = np.ones_like(level)
    np.divide(level, seen.centre[steadiest], out=factor, where=wrong.any(axis=1, keepdims=True))
    wrong &= (factor > 0) & ((factor <= 1 / _LEAST_FACTOR) | (factor >= _LEAST_FACTOR))
    factor[factor <= 0] = 1
    spread = seen.values.std(axis=0) / factor / seen.spread
    least = 1 / _SPREAD_LATITUDE if finds_anomalies or len(seen.names) == 1 else 0
    fits = ~seen.outside(factor) & (spread >= least) & (spread < _SPREAD_LATITUDE)
    return wrong & fits.all(axis=1, keepdims=True)


def _absurd(seen: _Channels, *, is_table: bool) -> np.ndarray:
    """Sizes of which no class or number can be told. Only an anomaly score has a use for them."""
    sizes = abs(seen.values) / seen.size
    typical, most = np.quantile(sizes, [0.5, 0.9], axis=0)
    fractional = (seen.values != seen.values.round()).any(axis=0)
    tiny = fractional & (most < 1 / _ABSURD_FACTOR)
    # A sensor that is turned loses gravity from one axis, so only a table's level must stay.
    lost_level = tiny & seen.outside() & is_table
    all_tiny = (tiny & (most < 0.1 / _ABSURD_FACTOR)).all(axis=1, keepdims=True)
    return (typical > _ABSURD_FACTOR) | lost_level | all_tiny


def _refusal(seen: _Channels, file: int, wrong: np.ndarray, source: str) -> str:
    sizes = np.sqrt(np.mean(seen.values[:, file] ** 2, axis=0))
    worst = np.flatnonzero(wrong)[abs(np.log(sizes[wrong] / seen.size[wrong])).argmax()]
    counts = ", which were raw counts" * bool(seen.took_counts[worst])
    return (
        f"{source} is not at the scale of the training data: its values of {seen.names[worst]} "
        f"are about {sizes[worst]:,.3g} in size, and those of training{counts + ',' * bool(counts)}"
        f" about {seen.size[worst]:,.3g}. Convert {listed(seen.names[wrong].tolist())} to the "
        "units that the model was trained on, or train it again on data in these units."
    )


def _channels(design: Design, schema: Schema, values: Floats) -> _Channels:
    """But for categories, and channels that were constant in training."""
    encoder = design.encoder
    centre, spread = design.scaler.training_levels(design.frame_words)
    took_counts = (encoder.origin == 0) & (encoder.step == 1)
    if design.bank is not None:  # the scaler saw log energies, and nothing of a steady level
        octaves = (centre + spread) / 2**formats.LOG_FRACTION_BITS
        sizes = 2 ** (octaves + formats.ENERGY_SHIFT - formats.READING_SHIFT) / design.stride
        spread = np.linalg.norm((sizes * (spread > 0)).reshape(design.channels, -1), axis=1)
        centre = np.where(took_counts, np.median(values, axis=(0, 1)), 0)
    fields = schema.with_role("feature")
    names = [field.quoted * (not field.levels) for field in fields for _ in field.fill]
    titles = np.array(names or [f"channel {at + 1}" for at in range(design.channels)])
    kept = (titles != "") & (spread > 0)
    return _Channels(
        titles[kept],
        (encoder.origin + centre * encoder.step)[kept],
        (spread * encoder.step)[kept],
        took_counts[kept],
        values[..., kept],
        np.median(values[..., kept], axis=0),
    )
