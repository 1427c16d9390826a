"""The sample rate: what a file states, or what its time column shows."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.data import cells
from eigenliquid.model.data.columns.identifiers import CLOCKS, why_identifier
from eigenliquid.model.data.columns.matching import group_of
from eigenliquid.model.data.notices import log
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.data.table import Table
from eigenliquid.model.support.errors import InputError

_TOLERANCE = 0.1  # sensors' own oscillators, and a host's time stamps, are out by some percent
_ROWS = 2000  # of each recording, that show its rate
_FEWEST_STEPS = 7
_UNITS = {
    r"ms|msecs?|millis(econds?)?": 1e-3,
    r"[uµμ]s|usecs?|micros(econds?)?": 1e-6,
    r"ns|nanos(econds?)?": 1e-9,
    r"s|secs?|seconds?": 1.0,
    r"mins?|minutes?": 60.0,
    r"h|hours?": 3600.0,
}


def shown_rates(schema: Schema, table: Table, near: float | None) -> dict[str, float]:
    """The rate of each file that has one. `near` settles the unit of a clock that names none."""
    if not (schema.rows_are_readings or table.files) or table.series is not None or table.sound:
        return {}
    used = [table.matched.get(field.position) for field in schema.fields if field.role != "id"]
    spare = (column for column in table.own_columns if column not in used)
    clock = next((c for c in spare if why_identifier(c, table, signal=True) in CLOCKS), None)
    files, group = table.origin["file"], group_of(schema, table.matched)
    starts = np.flatnonzero(np.append(True, files[1:] != files[:-1]))
    rates = {}
    for start, end in zip(starts, [*starts[1:], len(table)], strict=True):
        rate, rows = table.rates.get(files[start]), slice(start, min(end, start + _ROWS))
        if clock and not rate:
            times = clock.take(rows)
            if group:  # groups may take turns, at the same moments
                codes = group.take(rows).spellings[0]
                times = times.take(np.flatnonzero(codes == codes[0]))
            if times.mostly_words:
                rate = rate_of_stamps(times.content.drop_null().to_pylist(), near)
            else:
                rate = _rate_of(times.values, _unit_in(clock.name), near)
        if rate:
            rates[table.file_of(start)] = rate
    return rates


def rate_of_stamps(stamps: Sequence[str], near: float | None) -> float | None:
    """From times of day, with or without dates, or from counts of some unit."""
    if all(map(cells.is_plain_number, map(str.strip, stamps))):
        return _rate_of(np.array(stamps, float), None, near)
    parts = pd.Series(stamps, dtype=str).str.extract(r"(\d\d?):(\d\d):(\d\d)(?:[.:,](\d+))?")
    parts[3] = "0." + parts[3].fillna("0")
    return _rate_of(parts.to_numpy(float, na_value=np.nan) @ [3600, 60, 1, 1], 1.0, near)


def _unit_in(name: str) -> float | None:
    words = cells.words_of(name)
    found = (s for unit, s in _UNITS.items() for word in words if re.fullmatch(unit, word))
    return next(found, None)


def _rate_of(times: Floats, unit: float | None, near: float | None) -> float | None:
    """None unless the clock runs evenly. It may pause, restart, or stamp several rows alike."""
    times = times[np.isfinite(times)]
    steps = np.diff(times)
    ticks = np.flatnonzero(steps > 0)
    if len(ticks) < _FEWEST_STEPS:
        return None
    usual, steps = np.median(steps[ticks]), steps[ticks[0] : ticks[-1]]
    if np.mean(np.abs(np.diff(times)[ticks] / usual - 1) <= 0.6) < 0.7:
        return None
    longest = usual * (5 if np.mean(steps == 0) > 0.1 else 1.75)
    step = steps[(steps >= 0) & (steps <= longest)].mean()
    if unit is None:
        # A date counts from 1970. Otherwise a step of 1 counts rows, and larger ones small units.
        dated = [each for each in (1, 1e-3, 1e-6, 1e-9) if 1e9 < times[0] * each < 3e9]
        if step == 1 and not dated:
            return None
        unit = 1e-3 ** min(3, math.floor(math.log(step, 1000) + 1e-9) + 1) if step > 1 else 1.0
        unit = dated[0] if dated and step * dated[0] > 1e-5 else unit
        if near:
            unit = min((1, 1e-3, 1e-6, 1e-9), key=lambda each: abs(math.log(each * step * near)))
    return float(f"{1 / (step * unit):.5g}")


def agree(rate: float, other: float) -> bool:
    return abs(math.log(rate / other)) <= _TOLERANCE


def settle_rate(shown: dict[str, float], given: float | None) -> float | None:
    """The data's one rate: the one that is given, or else the one that all files show."""
    if given or not shown:
        if others := [source for source, rate in shown.items() if not agree(rate, given or rate)]:
            rate = shown[others[0]]
            log.warning(
                f"{others[0]} shows a rate of {rate:g} Hz, but is taken at --rate {given:g}."
            )
        return given
    source, usual = sorted(shown.items(), key=lambda pair: pair[1])[len(shown) // 2]
    _check_all(shown, usual, source)
    return usual


def check_rate(schema: Schema, table: Table, given: float | None) -> None:
    """Sound is resampled. Other data must come at the rate that the model was trained on."""
    if schema.rate and not schema.is_sound:
        shown = shown_rates(schema, table, schema.rate)
        rate = given and settle_rate(shown, given)
        _check_all({table.source: rate} if rate else shown, schema.rate, "the model")


def _check_all(shown: dict[str, float], wanted: float, whose: str) -> None:
    for source, rate in shown.items():
        if not agree(rate, wanted):
            raise InputError(
                f"{source} has a sample rate of {rate:g} Hz, and {whose} has {wanted:g} Hz. "
                "Resample it. If its time column misleads, give the true --rate."
            )
