"""When each row of a log was read: the rate that a file states, and what its time column shows."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.data.columns.identifiers import CLOCKS, why_identifier
from eigenliquid.model.data.notices import log
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column, Table
from eigenliquid.model.support.errors import InputError

LONGEST_GAP = 10  # readings that are bridged; a longer gap is a break

_TOLERANCE = 0.1  # sensors' own oscillators are out by some percent; more is another setting
_SAME_RATE = 0.01  # a difference that is not worth resampling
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
_MOMENT = r"(?:(?P<date>\d{4}-\d\d-\d\d)[ T])?(?P<h>\d\d?):(?P<m>\d\d?):(?P<s>\d\d(?:[.:,]\d+)?)"
_STATED = re.compile(
    r"(?i)(?:\b(?:sampl\w*[ _]?(?:rate|freq\w*)|sampled at|fs|odr|(?:rate|frequency)(?=.*hz))"
    r"|\b(?P<period>sampl\w*[ _]?(?:interval|period|time)|dt))"
    r"(?P<before>[ _]?[(\[]?[a-zµ]{1,3}[)\]]?)?"
    r"[\s:=,;\"]+(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s,;\"]*(?P<after>[a-zµ]*)"
)
# A frequency with no name before it: in a field of its own, or after "at".
_BARE = re.compile(
    r"(?i)(?:^\W*|[,;|]\s+|@\s*|\b(?:recorded|logged|taken|data) at )(?P<period>)(?P<before>)"
    r"(?P<number>\d+(?:[.,]\d+)?) ?(?P<after>k?hz|k?sps|k?s(amples)?/s)(?=\s*(?:[,;|]|\W*$))"
)


@dataclass(frozen=True)
class Clock:
    """That of one file."""

    rate: float
    tick: float = 0.0  # the seconds in a unit of its stamps, or 0 if it has none
    column: int | None = None  # of the stamps, unless they stood before the lines
    jitter: float = 0.0  # by how many seconds a step may be out
    late: bool = False  # the stamps are coarse or a host's, so the readings are more even than they
    error: float = 0.0  # by what share the rate may be out

    def stamps(self, table: Table, rows: Any = slice(None)) -> Floats:
        if self.column is None:
            return table.origin["time"][rows].copy()
        column = table.columns[self.column]
        return seconds_of(column.take(rows).content) if column.mostly_words else column.values[rows]

    def steps(self, stamps: Floats) -> tuple[Floats, np.ndarray]:
        """The seconds from each row to the next, and which of those are pauses.

        A clock that falls back has wrapped or restarted, so it is taken to have moved by one step.
        """
        rows, longest = np.arange(len(stamps)), (LONGEST_GAP + 1.5) / self.rate
        known, steps = np.isfinite(stamps), np.diff(stamps) * self.tick
        # A garbled stamp leaps away and straight back.
        known[1:-1] &= ~((abs(steps[1:]) > longest) & (abs(steps[1:] + steps[:-1]) < longest))
        if not known.all():
            stamps = np.interp(rows, rows[known], stamps[known]) if known.any() else rows * 0.0
            steps = np.diff(stamps) * self.tick
        steps[steps < -self.jitter] = 1 / self.rate
        return steps, steps > max(longest, 3 * self.jitter)

    def grid(self, times: Floats, rate: float, ahead: float) -> tuple[Floats, float]:
        """The places among these rows of readings at `rate`, and how far the next lies beyond."""
        own = rows = np.arange(len(times), dtype=float)
        even = times[0] + rows * ((times[-1] - times[0]) / max(rows[-1], 1))
        if np.abs(times - even).max() * self.rate > 1:
            steps = np.diff(times) * self.rate
            skips = steps.min() > 0.5 and np.abs(steps - steps.round()).max() < 0.35
            own = np.append(0, np.cumsum(steps.round() if skips else steps))
        step = self.rate / rate
        step = 1.0 if abs(step - 1) <= max(_SAME_RATE, self.error) else step
        places = ahead + step * np.arange(max(0, math.floor((own[-1] - ahead) / step + 1e-6) + 1))
        return np.interp(places, own, rows), ahead + step * len(places) - own[-1]


def resampled(values: Floats, places: Floats) -> Floats:
    """By a cubic spline, which dulls a vibration less than straight lines. Words stay whole."""
    from scipy.ndimage import map_coordinates  # slow to import, and seldom needed

    if not len(rows := np.flatnonzero(np.isfinite(values))):
        return places * np.nan
    known = values[rows]
    filled = np.interp(np.arange(len(values)), rows, known)
    found = map_coordinates(np.pad(filled, 8, "reflect", reflect_type="odd"), [places + 8])
    if not np.array_equal(known, known.round()):
        return np.asarray(found)
    return np.asarray(found.round().clip(min(known.min(), -(2**15)), max(known.max(), 2**15 - 1)))


def is_clock(column: Column, table: Table) -> bool:
    return why_identifier(column, table, signal=True) in CLOCKS


def clocks_of(
    table: Table, used: Collection[Column] = (), near: float | None = None
) -> dict[int, Clock]:
    """For each file that shows a rate. `near` settles the unit of a clock that names none."""
    columns = [each for each in table.own_columns if each not in used and is_clock(each, table)]
    columns.sort(key=lambda c: bool(re.search(r"(?i)frame|sample|step|packet|seq|count", c.name)))
    files, clocks = table.origin["file"], {}
    starts = np.flatnonzero(np.append(True, files[1:] != files[:-1]))
    for start, end in zip(starts, [*starts[1:], len(table)], strict=True):
        rows, stated = slice(start, min(end, start + _ROWS)), table.rates.get(files[start])
        shown = (_shown(table, rows, column, stated or near) for column in (*columns, None))
        clock = next(filter(None, shown), None)
        if stated:
            trusted = clock and agree(clock.rate, stated)
            clock = replace(clock, rate=stated, error=0) if clock and trusted else Clock(stated)
        if clock:
            clocks[int(files[start])] = clock
    return clocks


def _shown(table: Table, rows: slice, column: Column | None, near: float | None) -> Clock | None:
    """The clock may pause, restart, run unevenly, or stamp several rows alike."""
    clock = Clock(0, column=column.position if column else None)
    stamps = clock.stamps(table, rows)
    steps = np.diff(stamps := stamps[np.isfinite(stamps)])
    if len(ticks := np.flatnonzero(steps > 0)) < _FEWEST_STEPS:
        return None
    usual, steps = _quantile(steps[ticks], 0.5), steps[ticks[0] : ticks[-1]]
    steps = steps[steps >= 0]
    if np.mean(np.abs(steps / usual - 1) < 0.35) > 0.8:
        steps = steps[steps < 1.75 * usual]  # the longer ones have lost readings
    else:
        bursts = steps[steps > LONGEST_GAP * usual]
        usual = _quantile(bursts, 0.5) if len(bursts) > max(2, len(steps) / 50) else usual
        steps = steps[steps <= LONGEST_GAP * usual]
    step, jitter = steps.mean(), _quantile(np.abs(steps - steps.mean()), 0.995)
    tick = column and (1.0 if column.mostly_words else unit_in(column.name))
    if not (tick := tick or _likely_unit(stamps[0], step, near, counts=column is not None)):
        return None
    return replace(
        clock,
        rate=float(f"{1 / (step * tick):.5g}"),
        tick=tick,
        jitter=jitter * tick,
        late=column is None or bool(np.mean(steps < step / 4) > 0.1),
        error=2 * jitter / steps.sum(),
    )


def _quantile(values: Floats, share: float) -> float:
    """NumPy's own takes ten times as long on a short take."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def _likely_unit(first: float, step: float, near: float | None, *, counts: bool) -> float | None:
    """A date counts from 1970. Otherwise a step of 1 counts rows, and larger ones small units."""
    units = (1, 1e-3, 1e-6, 1e-9)
    dated = [unit for unit in units if 1e9 < first * unit < 3e9 and step * unit > 1e-5]
    if step == 1 and counts and not dated:
        return None
    if near:
        return min(units, key=lambda unit: abs(math.log(unit * step * near)))
    return [*dated, units[min(3, math.floor(math.log(step, 1000) + 1e-9) + 1) * bool(step > 1)]][0]


def seconds_of(texts: Any) -> Floats:
    """Times of day, with or without dates. Anything else is NaN."""
    parts = pc.extract_regex(texts, _MOMENT)
    date, hours, minutes, seconds = (pc.struct_field(parts, at) for at in range(4))
    days = pc.strptime(date, "%Y-%m-%d", "s", error_is_null=True).cast(pa.int64()).fill_null(0)
    seconds = pc.replace_substring_regex(seconds, "[:,]", ".")
    numbers = (
        each.cast(pa.float64()).to_numpy(zero_copy_only=False)
        for each in (days, hours, minutes, seconds)
    )
    return np.asarray(np.dot([1, 3600, 60, 1], list(numbers)))


@cache
def unit_in(name: str) -> float | None:
    words = cells.words_of(name)
    found = (s for unit, s in _UNITS.items() for word in words if re.fullmatch(unit, word))
    return next(found, None)


def rate_stated_in(heading: str) -> float | None:
    """As in "Sample Rate = 250 Hz", "fs (kHz): 12", "sampling interval: 4 ms" or "# 250 Hz"."""
    lines = heading.splitlines()
    for found in filter(None, chain(map(_STATED.search, lines), map(_BARE.search, lines))):
        number = float(re.sub(r"(?<!^0),(?=\d{3}$)", "", found["number"]).replace(",", "."))
        unit = f"{found['before'] or ''} {found['after']}".lower()
        if found["period"]:
            number = (number and (seconds := unit_in(unit)) and 1 / (number * seconds)) or 0
        if 0 < (rate := number * (1000 if re.search("khz|ks", unit) else 1)) <= 1e9:
            return float(f"{rate:.6g}")
    return None


def agree(rate: float, other: float) -> bool:
    return abs(math.log(rate / other)) <= _TOLERANCE


def settled(table: Table, clocks: dict[int, Clock], given: float | None) -> dict[int, Clock]:
    """The rate that is given stands for any clock that is lacking, or that misleads."""
    if not given:
        return clocks
    kept = {file: clock for file, clock in clocks.items() if agree(clock.rate, given)}
    for file in sorted(clocks.keys() - kept.keys())[:1]:
        log.warning(
            f"{table.name_of(file)} shows a rate of {clocks[file].rate:g} Hz, but is taken at "
            f"--rate {given:g}."
        )
    return dict.fromkeys(np.unique(table.origin["file"]).tolist(), Clock(given)) | kept


def check_rates(table: Table, clocks: dict[int, Clock], wanted: float, whose: str) -> None:
    for file, clock in clocks.items():
        if not agree(clock.rate, wanted):
            raise InputError(
                f"{table.name_of(file)} has a sample rate of {clock.rate:g} Hz, and {whose} has "
                f"{wanted:g} Hz. Resample it. If its time column misleads, give the true --rate."
            )
