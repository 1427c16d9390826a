"""The takes of a folder or a list as tables, with the columns that their paths give."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.read import instruments, small_files
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.files import MAYBE_READINGS, Take, suffix_of
from eigenliquid.model.data.read.layout import CLASS, Layout
from eigenliquid.model.data.signals.clock import Clock, clocks_of, is_clock, resampled
from eigenliquid.model.data.sounds import edge_impulse, sound
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column, Table, origins
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress

_BYTES_AT_ONCE, _LEAST_BYTES = 2**23, 2**14  # of sound files in a piece, and for each of them
SHORTEST_SERIES = 8
_MANY_CHANNELS = 32
_SLOWEST_SENSOR = 0.1  # of the fastest one's rate; slower ones, such as a location, are left out

Reader = Callable[[Path, Expected], Iterator[Table]]


def read_takes(root: Path, layout: Layout, expected: Expected, read: Reader) -> Iterator[Table]:
    """The wanted side's takes, in the order of their paths."""
    takes, held = _wanted(root, layout, expected)
    passed = list(layout.passed)
    if layout.is_sound:
        tables = _sounds(layout, takes, expected)
    else:
        tables = _logs(layout, takes, expected, read, passed)
    files, table = [str(take.path) for take in takes], None
    for table in tables:
        yield replace(table, source=str(root), files=files, has_test_part=held)
    if table is None:
        raise InputError(f"{root} is a folder with no recordings that hold any readings.")
    if passed:
        names = listed([str(path.relative_to(root)) for path in sorted(passed)], 5)
        log.info(
            f"Passed over {len(passed):,} other file{'s' * (len(passed) > 1)} in {root}: {names}."
        )


def _wanted(root: Path, layout: Layout, expected: Expected) -> tuple[list[Take], bool]:
    """Those of the training side or of the test side, and whether there is a test side."""
    train, test = layout.sides()
    meaning = "each row is a series, of its file's class" if expected.series else layout.meaning
    classes, tested = (_classes_of(side, layout.label or CLASS) for side in (train, test))
    if train and test and classes.isdisjoint(tested):
        log.warning(f"Passed over {test[0].path.parent}: it is no class, and holds none.")
        test = []
    elif train and test:
        meaning += f"; its own split has {len(train):,} takes to train on and {len(test):,} to test"
        meaning += ", which are the ones read" * expected.test_part
    if layout.meaning:
        log.info(f"In {root}, {meaning}.")
    takes = (test or train) if expected.test_part else (train or test)
    if expected.without:
        takes = [take for take in takes if take.path.resolve() not in expected.without] or takes
    return takes, bool(train and test)


def _classes_of(takes: Sequence[Take], label: str) -> set[str | None]:
    return {name for t in takes for name in (t.timed.names if t.timed else [t.columns.get(label)])}


def _sounds(layout: Layout, takes: Sequence[Take], expected: Expected) -> Iterator[Table]:
    numbers = [at for at, take in enumerate(takes) if not sound.is_empty(take.path)]
    sound.check_clipping([takes[at].path for at in numbers])
    sizes = np.cumsum([_LEAST_BYTES + takes[at].path.stat().st_size for at in numbers])
    ends = np.flatnonzero(np.diff(sizes // _BYTES_AT_ONCE) * expected.in_pieces) + 1
    for some in (each.tolist() for each in np.split(np.array(numbers), ends) if len(each)):
        table, timed = instruments.sound_list("", [takes[at].path for at in some]), {}
        table.origin["file"] = some
        for at in some:
            if labels := takes[at].timed:
                readings, rate = sound.size_of(takes[at].path)
                timed[at] = labels.in_seconds(str(takes[at].path), readings / rate, rate)
        yield with_names(replace(table, timed=timed), layout, [takes[at] for at in some])


def _logs(
    layout: Layout, takes: Sequence[Take], expected: Expected, read: Reader, passed: list[Path]
) -> Iterator[Table]:
    expected = replace(expected, signal=not expected.series)
    for numbers, texts in small_files.batches(progress(takes, "Reading recordings")):
        first = takes[numbers[0]].path
        if table := small_files.read_together(texts, str(first), expected):
            _check_rows(first, table, expected, len(takes), layout)
            named = with_names(table, layout, [takes[at] for at in numbers], table.origin["file"])
            table.origin["file"] += numbers[0]
            rates = dict.fromkeys(numbers, table.rates[0]) if table.rates else {}
            yield replace(named, of_takes=True, rates=rates)
            continue
        for number in numbers:
            take = takes[number]
            wanted = replace(expected, in_pieces=False) if take.sensors or take.timed else expected
            pieces = _aligned(take, wanted, read) if take.sensors else read(take.path, wanted)
            if (head := recording_in(take.path, pieces)) is None:
                passed.append(take.path)
                continue
            _check_rows(take.path, head, expected, len(takes), layout)
            for table in chain([head], pieces):
                table.origin["file"] = number
                yield replace(
                    with_names(table, layout, [take]),
                    of_takes=not expected.series,
                    rates={number: table.rates[0]} if table.rates else {},
                    timed={number: take.timed} if take.timed else {},
                )


def _check_rows(path: Path, table: Table, expected: Expected, files: int, layout: Layout) -> None:
    """A row is one reading of every channel or, with --series, a whole series."""
    width = len(table.columns)
    if expected.series and width < SHORTEST_SERIES:
        raise InputError(
            f"With --series each row is a series, but those of {path} have only {width} values. "
            "If each file is one series, leave --series out."
        )
    if expected.rows_known or table.header or width < _MANY_CHANNELS or len(table) < 2:
        return
    values = np.array([column.values[:200] for column in table.columns])
    down = np.nanmean(abs(np.diff(values)))
    along = min(np.nanmean(abs(values[axes:] - values[:-axes])) for axes in (1, 2, 3, 6))
    if 2 * along < down or files == len(_classes_of(layout.takes, layout.label or CLASS)):
        raise InputError(
            f"Each row of {path} could be a series of {width} readings, or one reading of {width} "
            "channels. Give --series for the first. For the second, give --window, or name the "
            "columns in a first line."
        )


def recording_in(path: Path, pieces: Iterator[Table]) -> Table | None:
    """A file's first piece, or None if it is a note or holds no readings."""
    try:
        table = next(pieces)
    except InputError as error:
        empty = str(error).endswith(("is empty.", "has no rows of data."))
        if not (empty or _may_be_note(path)):
            raise
        log.warning(f"Passed over a file: {error}")
        return None
    if table.series is not None:  # each is a take, with a line's gap after it
        sizes = [case.shape[1] for case in table.series]
        channels = np.concatenate(table.series, axis=1)
        columns = tuple(Column("", at, pa.array(each)) for at, each in enumerate(channels))
        lines = np.arange(sum(sizes)) + np.repeat(np.arange(len(sizes)), sizes)
        return Table(table.source, columns, header=False, origin=origins(lines))
    head = (column.take(slice(200)) for column in table.columns)
    if any(np.isfinite(column.values).any() and not column.mostly_words for column in head):
        return table
    if not _may_be_note(path):
        if any(re.fullmatch(r"[-+\d.,; \t]{3,}", c.cell(len(table) - 1)) for c in table.columns):
            raise InputError(f"{path} has no column of numbers. Look at its quotes and separators.")
        log.warning(f"Passed over {path}, which has no column of numbers.")
    return None


def _may_be_note(path: Path) -> bool:
    return path.is_file() and suffix_of(path) in MAYBE_READINGS and not edge_impulse.is_begun(path)


def _aligned(take: Take, expected: Expected, read: Reader) -> Iterator[Table]:
    """The files of a take's sensors as one table, at the fastest one's times while all run."""
    given = {name: recording_in(path, read(path, expected)) for name, path in take.sensors.items()}
    tables = {name: table.without_blank_rows() for name, table in given.items() if table}
    clocks = {name: found for name, table in tables.items() if (found := _common_clock(table))}
    if clocks:
        fastest = max(clock.rate for clock in clocks.values())
        kept = [name for name in clocks if clocks[name].rate >= _SLOWEST_SENSOR * fastest]
        times = {name: clocks[name].stamps(tables[name]) * clocks[name].tick for name in kept}
        grid = next(times[name] for name in kept if clocks[name].rate > 0.98 * fastest)
        first, last = max(map(np.nanmin, times.values())), min(map(np.nanmax, times.values()))
        grid = grid[(first <= grid) & (grid <= last)]
    else:
        times = {name: np.arange(len(table), dtype=float) for name, table in tables.items()}
        grid = (
            next(iter(times.values())) if len(set(map(len, times.values()))) == 1 else np.empty(0)
        )
    if not len(grid):
        raise InputError(
            f"The files of {take.path} are taken for the sensors of one take, but share no time. "
            "Give them one clock or, if they are separate takes, number them."
        )
    for name in tables.keys() - times.keys():
        log.info(f"Left out {take.sensors[name]}, which has few readings or no clock.")
    columns = [Column("time_s", 0, pa.array(grid))] * bool(clocks)
    for name, stamps in times.items():
        own = [c for c in tables[name].columns if not (c.mostly_words or is_clock(c, tables[name]))]
        axes = [at for at, column in enumerate(own) if column.name.lower() in ("z", "y", "x")]
        for at, column in zip(
            axes, sorted((own[at] for at in axes), key=lambda c: c.name), strict=True
        ):
            own[at] = column  # Sensor Logger writes them backwards
        rows = np.flatnonzero(np.isfinite(stamps))
        places = np.interp(grid, stamps[rows], rows)
        lost = np.zeros(len(grid), bool)
        if clock := clocks.get(name):  # what a sensor missed while it paused is not made up
            lost = np.append(clock.steps(stamps / clock.tick)[1], False)[places.astype(int)]
        for column in own:
            content = pa.array(np.where(lost, np.nan, resampled(column.values, places)))
            columns.append(
                Column(f"{name} {column.title}", len(columns), content, unit=column.unit)
            )
    yield Table(str(take.path), tuple(columns), header=True)


def _common_clock(table: Table) -> Clock | None:
    """Of a file's clocks, the one that counts from longest ago is likeliest to be shared."""
    columns = [each for each in table.columns if is_clock(each, table)]
    columns.sort(key=lambda each: np.inf if each.mostly_words else np.nanmedian(each.values))
    found = clocks_of(table, used=columns[:-1]).get(0)
    return found if found and found.tick else None


def with_names(table: Table, layout: Layout, takes: Sequence[Take], rows: Any = None) -> Table:
    """Add the columns that come from the paths. The rows' takes come in turn, or as `rows` says."""
    own = [cells.loosely(column.name) for column in table.columns]
    has_label = table.labels or not (cells.LABEL_NAMES - {"y"}).isdisjoint(own)
    columns, labels = list(table.columns), table.labels
    rows = np.arange(len(table)) % len(takes) if rows is None else rows
    for name in takes[0].columns:
        if name == layout.label and not (layout.weak and has_label):
            labels = (len(columns),)
        content = pa.array([take.columns.get(name) for take in takes], pa.string()).take(rows)
        title = "folder" if name in own else name
        column = Column(title, len(columns), content, nominal=True, in_name=True)
        columns.append(replace(column, verbatim=layout.verbatim))
    return replace(table, columns=tuple(columns), labels=labels)


def check_alike(tables: Sequence[Table]) -> None:
    """Refuse recordings that cannot be joined."""
    first = tables[0]
    for table in tables if first.of_takes and not all(table.header for table in tables) else ():
        if len(table.columns) != len(first.columns):
            raise InputError(
                f"{table.file_of(0)} has {len(table.own_columns)} columns, and "
                f"{first.file_of(0)} has {len(first.own_columns)}."
            )
