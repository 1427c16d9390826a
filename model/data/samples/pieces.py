"""Data of any length as a run of `Records`, so that memory does not grow with it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from eigenliquid.model.data.notices import few_of_each, log
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.read import read_tables
from eigenliquid.model.data.samples.records import (
    Records,
    check_windows,
    cut_rows,
    expected_by,
    matched,
    records_of,
    without_spacing,
)
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.data.signals.runs import LogMarker, clocks_for, in_group_order, take_turns
from eigenliquid.model.data.signals.units import in_words
from eigenliquid.model.data.signals.windows import Spans
from eigenliquid.model.data.sounds import audio, sound
from eigenliquid.model.data.tables.table import Table, joined
from eigenliquid.model.support.errors import InputError

ENDLESS = 2**30  # a hop for those who want only the readings


def read_pieces(
    data: str | Path,
    schema: Schema,
    dialect: Dialect | None = None,
    *,
    group: str | None = None,
    name_pattern: str | None = None,
    whole_files: bool = False,
) -> Iterator[Records]:
    """Every sample of DATA once, in order. No window spans two values of the column `group`."""
    schema = replace(schema, name_pattern=name_pattern or schema.name_pattern)
    expected = expected_by(schema, dialect, in_pieces=schema.kind != "series", test_part=True)
    count, last = 0, None
    with few_of_each():
        for _, tables in groupby(read_tables(data, expected), lambda table: table.file_of(0)):
            heard, used = set[int](), set[int]()
            for last in _pieces_of_file(schema, tables, dialect or Dialect(), group, whole_files):
                count += len(last)
                heard.update(np.unique(last.table.origin["file"]).tolist())
                used.update(last.table.origin["file"][last.rows].tolist())
                yield last
            if last is not None and last.table.files and schema.hop < ENDLESS:
                for file in sorted(heard - used):
                    log.warning(f"{last.table.name_of(file)} is too short for one window.")
    if last is None:
        raise InputError(f"{data} has no rows of data.")
    if not count and schema.hop < ENDLESS:
        check_windows(last, schema)


def _pieces_of_file(
    schema: Schema, tables: Iterator[Table], dialect: Dialect, group: str | None, whole: bool
) -> Iterator[Records]:
    first = matched(schema, next(tables), dialect)
    rest = (without_spacing(schema, table).with_match(first.matched) for table in tables)
    parts: Iterable[Table] = chain([first], (in_words(schema, t, dialect.units) for t in rest))
    if (schema.kind == "log" and whole) or take_turns(schema, first):
        parts = [first := in_group_order(schema, joined(list(parts)))]
    clocks = clocks_for(schema, first, dialect.rate)
    if schema.kind == "log":
        yield from _log_pieces(schema, parts, LogMarker(schema, clocks, group))
        return
    for table in parts:
        if schema.window:
            yield from _sound_pieces(schema, table, whole)
        else:
            yield records_of(schema, table, clocks)


def _log_pieces(schema: Schema, tables: Iterable[Table], marker: LogMarker) -> Iterator[Records]:
    tail: list[Table] = []
    skip, before = 0, None
    for fresh in filter(len, map(marker.marked, filter(len, tables))):
        table = joined([*tail, fresh])
        records = replace(cut_rows(schema, table, skip=skip), before=before)
        if len(records.runs):
            yield replace(records, seen=len(table) - len(fresh))
        keep, skip = _carried(schema, records.runs, len(table), skip)
        tail = [table.take(np.arange(keep, len(table)))]
        before = records.values(schema, np.array([keep]))[0]


def _sound_pieces(schema: Schema, table: Table, whole: bool) -> Iterator[Records]:
    for row, path in enumerate(audio.recording_paths(schema, table)):
        one, tail, skip, offset = _one_file(table, row), np.empty((0, 1), np.int16), 0, 0
        blocks = sound.words(path, int(schema.rate or 0))
        for block in [np.concatenate([tail, *blocks])] if whole else blocks:
            readings = np.concatenate([tail, block])
            runs = Spans.of_lengths([len(readings)])
            spans = replace(runs, starts=runs.starts + skip).windows(schema.window, schema.hop)
            rows = np.zeros(len(spans), np.int64)
            records = Records(one, spans, runs, rows, runs.starts, readings, offset=offset)
            yield replace(records.with_timed_labels(schema), seen=len(tail))
            keep, skip = _carried(schema, runs, len(readings), skip)
            tail, offset = readings[keep:], offset + keep


def _one_file(table: Table, row: int) -> Table:
    file = table.origin["file"][row]
    return replace(table.take([row]), timed={at: t for at, t in table.timed.items() if at == file})


def _carried(schema: Schema, runs: Spans, size: int, skip: int) -> tuple[int, int]:
    """The first reading that the next piece needs, and how far after it the next window starts."""
    if runs.ends.max(initial=0) < size:  # the last line is damaged
        return size - 1, 0
    start = int(runs.starts[-1]) or skip
    following = start + schema.hop * max(0, (size - start - schema.window) // schema.hop + 1)
    return min(following, size - 1), max(0, following - size + 1)
