"""Where a table of readings breaks: at a file, a take, a group or a damaged line."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.data.columns.categories import Categories, categories_of
from eigenliquid.model.data.columns.features import holds_categories
from eigenliquid.model.data.columns.matching import group_of
from eigenliquid.model.data.notices import log
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.data.table import Column, Table
from eigenliquid.model.data.windows import Spans, check_length
from eigenliquid.model.support.errors import InputError

_MOST_DAMAGED = (10, 0.05)  # lines, or their share, whichever is more
_SHORTEST_TAKE = 4  # rows; blank lines that come more often than this are only spacing


def unbroken_runs(
    schema: Schema, table: Table, also_by: Column | None, seen: int
) -> tuple[Table, Spans, Integers]:
    """The table, its runs, and the first row of each recording.

    A damaged line ends a run of windows. From a whole series it is only dropped.
    """
    features = schema.with_role("feature")
    channels = [table.matched[field.position] for field in features if not field.levels]
    channels = [column for column in channels if not holds_categories(column)]
    damaged = _mark_damage(table, channels, seen)
    starts = _changes(table.origin["file"])
    _check_channels(table, channels, Spans.between(starts))
    if any(column.in_name for column in table.columns):
        starts |= _takes(table, starts, whole=not schema.window)
    recordings = np.flatnonzero(starts)
    for column in filter(None, (group_of(schema, table.matched), also_by)):
        starts |= _changes(groups_in(column, table).codes)
    if schema.window:
        runs = Spans.between(starts | damaged | np.roll(damaged, 1))
        return table, runs.take(~damaged[runs.starts]), recordings
    if damaged.any():
        table, starts = table.take(np.flatnonzero(~damaged)), _changes(starts.cumsum()[~damaged])
    runs = Spans.between(starts)
    check_length(table.file_of(runs.starts[runs.lengths.argmax()]), runs.lengths.max())
    return table, runs, runs.starts


def take_turns(schema: Schema, table: Table) -> bool:
    """Whether the rows of the groups are mixed, so that they must be sorted before they are cut."""
    if not (column := group_of(schema, table.matched)) or table.files:
        return False
    groups = groups_in(column, table).codes
    runs = Spans.between(_changes(groups))
    if schema.window:
        return len(runs) > 1 and bool(np.median(runs.lengths) < schema.window)
    return len(runs) > len(np.unique(groups))


def in_group_order(schema: Schema, table: Table) -> Table:
    if (column := group_of(schema, table.matched)) and take_turns(schema, table):
        return table.take(np.argsort(groups_in(column, table).codes, kind="stable"))
    return table


def _changes(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])


def groups_in(column: Column, table: Table) -> Categories:
    """A damaged row belongs to the group before it."""
    found, damaged = categories_of(column), table.origin["damaged"]
    if not damaged.any():
        return found
    sound = np.flatnonzero(~damaged)
    nearest = np.maximum(sound.searchsorted(np.arange(len(table)), "right") - 1, 0)
    return replace(found, codes=found.codes[sound[nearest]])


def _takes(table: Table, files: np.ndarray, *, whole: bool) -> np.ndarray:
    """The rows that follow a blank line, in the files where such lines part takes."""
    gaps = np.append(False, np.diff(table.origin["line"]) > 1) & ~files
    if gaps.any():
        spans = Spans.between(files)
        for start, end in zip(spans.starts, spans.ends, strict=True):
            places = np.flatnonzero(gaps[start:end])
            sizes = np.diff(places, prepend=0, append=end - start)
            usual = np.median(sizes)
            # A stray blank line leaves a scrap at the top, or cuts one of many equal takes in two.
            split = (sizes[:-1] + sizes[1:] == usual) & (np.mean(sizes == usual) > 0.5)
            stray = (places < _SHORTEST_TAKE) | split
            stray |= whole and len(sizes) == 2 and 2 * sizes.min() < sizes.max()
            gaps[start + places] = ~stray & (usual >= _SHORTEST_TAKE)
    return gaps


def _mark_damage(table: Table, channels: Sequence[Column], seen: int) -> np.ndarray:
    """Which rows are cut or joined lines. One with the right fields has a word for a number."""
    damaged = table.origin["damaged"]
    for column in channels:
        damaged[column.word_rows] = True
    rows = np.flatnonzero(damaged[seen:]) + seen
    lines = [f"{table.origin['line'][row]} of {table.file_of(row)}" for row in rows[:8]]
    where = ", line ".join(lines) + " and more" * (len(rows) > 8)
    if len(rows) > max(_MOST_DAMAGED[0], _MOST_DAMAGED[1] * len(table)) or damaged.all():
        words = [f"{c.cell(c.word_rows[0])!r} in {c.quoted}" for c in channels if not c.numeric]
        cause = (
            f"a word for a number, such as {words[0]}" if words else "too many or too few fields"
        )
        raise InputError(f"{len(rows):,} of {len(table):,} lines have {cause}: see line {where}.")
    if len(rows):
        log.warning(f"Skipped {len(rows):,} damaged line{'s' * (len(rows) > 1)}: line {where}.")
    return damaged.copy()


def _check_channels(table: Table, channels: Sequence[Column], files: Spans) -> None:
    """A channel that only some recordings have would tell them apart by its absence."""
    for column in channels if len(files) > 1 else ():
        present = np.logical_or.reduceat(np.isfinite(column.values), files.starts)
        if present.any() and not present.all():
            raise InputError(
                f"{table.file_of(files.starts[present.argmin()])} has no values of "
                f"{column.quoted}, which {table.file_of(files.starts[present.argmax()])} has. "
                "Give every recording the same columns, or leave this one out with --ignore."
            )
