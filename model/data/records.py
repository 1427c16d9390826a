"""`Records`: a table whose columns are matched to a schema, and whose samples are marked out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data import audio, rates
from eigenliquid.model.data.columns.categories import MISSING, Categories, categories_of
from eigenliquid.model.data.columns.features import holds_categories, inputs_of, warn_of_new
from eigenliquid.model.data.columns.identifiers import CLOCKS, why_identifier
from eigenliquid.model.data.columns.matching import Match, match_columns
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.read import read_table
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.data.table import Column, Table
from eigenliquid.model.data.windows import Spans, held
from eigenliquid.model.support.errors import InputError

_MOST_DAMAGED = (10, 0.05)  # lines, or their share, whichever is more
_SHORTEST_TAKE = 4  # rows; blank lines that come more often than this are only spacing


@dataclass(frozen=True, eq=False, kw_only=True)
class Records:
    table: Table
    columns: Match
    spans: Spans  # each sample's readings
    runs: Spans  # the unbroken stretches that the samples were cut from
    rows: Integers  # per sample: the table's row, or the last of its rows
    recordings: Integers  # per sample
    readings: np.ndarray | None = None  # (readings, channels), unless they are the table's rows
    before: Floats | None = None  # what each input held before the first row

    def __len__(self) -> int:
        return len(self.spans)

    def samples(self, schema: Schema, which: Any = slice(None)) -> Samples:
        """Real values with the gaps filled, or the integers of sound."""
        spans, values = self.spans.take(which), self.readings
        if values is None:
            # A few windows of a long log need not keep all of it in memory.
            sparse = schema.rows_are_readings and 2 * spans.lengths.sum() < len(self.table)
            rows = spans.readings() if sparse else None
            values = self.values(schema, rows)
            if rows is not None:
                return Samples(values, rows.searchsorted(spans.starts), spans.lengths)
        samples = Samples(values, spans.starts, spans.lengths)
        if schema.front_end and schema.window:
            return audio.log_mel_windows(samples, schema.front_end)
        return samples

    def values(self, schema: Schema, rows: Integers | None = None) -> Floats:
        """The inputs in the table's rows, of shape (rows, inputs)."""
        features = schema.with_role("feature")
        fills = [fill for field in features for fill in field.fill]
        values = np.empty((len(fills), len(self.table if rows is None else rows)))
        inputs = (x for f in features for x in inputs_of(f, self.columns[f.position], self.table))
        for at, column in enumerate(inputs):
            if schema.rows_are_readings:
                before = np.nan if self.before is None else self.before[at]
                column = held(column, self.runs.starts, before)
            values[at] = column if rows is None else column[rows]
            values[at, np.isnan(values[at])] = fills[at]
        return values.T

    def encoded(self, schema: Schema, design: Design) -> Samples:
        """The raw words that the core takes."""
        try:
            raw = self.samples(schema).encoded(design)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from None
        if design.bank is None and len(raw) and not (self.table.files and len(raw) < 10):
            _warn_of_strange_values(raw, design, schema.with_role("feature"), self.source)
        return raw

    @property
    def source(self) -> str:
        """The file, if all rows are from one, or else the folder."""
        first, last = self.table.file_of(0), self.table.file_of(-1)
        return first if first == last else self.table.source

    def labels(self, field: Field) -> Categories:
        """Each sample's class, numbered as the field numbers them."""
        found = categories_of(self.columns[field.position], field.levels)
        voted = self.readings is None and not np.array_equal(self.spans.starts, self.rows)
        return replace(
            found, codes=self.spans.vote(found.codes) if voted else found.codes[self.rows]
        )

    def groups_are_series(self, schema: Schema) -> bool:
        """Whether this is a long table, in which a group is the rows of one series."""
        return schema.rows_are_readings and not (schema.window or self.table.files)

    def groups(self, column: Column) -> Categories:
        """Each sample's group. A recording whose name gives none is a group by itself."""
        found = _groups_of(column, self.table)
        codes, names = found.codes[self.rows], found.names
        if column.in_name and (lacking := codes == MISSING).any():
            alone, codes[lacking] = np.unique(self.rows[lacking], return_inverse=True)
            files = [self.table.file_of(row) for row in alone]
            fresh, places = np.unique(files, return_inverse=True)
            codes[lacking], names = len(names) + places[codes[lacking]], (*names, *map(str, fresh))
        return Categories((*names, ""), np.where(codes == MISSING, len(names), codes))


def expected_by(schema: Schema, dialect: Dialect | None, *, in_pieces: bool = False) -> Expected:
    dialect = dialect or Dialect()
    return Expected(
        dialect=replace(dialect, missing=schema.missing + dialect.missing),
        names=[field.name for field in schema.fields if not field.in_name],
        words={word for field in schema.fields for word in field.categories},
        series=schema.kind == "series" and not schema.rows_are_readings,
        signal=schema.rows_are_readings,
        named=any(field.in_name for field in schema.fields),
        name_pattern=schema.name_pattern,
        in_pieces=in_pieces,
    )


def read_records(data: str | Path, schema: Schema, dialect: Dialect | None = None) -> Records:
    """Read other data as the training data was read."""
    table = read_table(data, expected_by(schema, dialect))
    records = records_of(schema, *matched(schema, table, dialect))
    check_windows(records, schema)
    return records


def matched(schema: Schema, table: Table, dialect: Dialect | None) -> tuple[Table, Match]:
    """The table's records and the schema's columns among them, if it has the schema's rate."""
    table = without_spacing(schema, table)
    columns = match_columns(schema, table)
    warn_of_new(schema.with_role("feature"), columns)
    check_rate(schema, table, columns, dialect)
    return table, columns


def check_rate(schema: Schema, table: Table, columns: Match, dialect: Dialect | None) -> None:
    """Sound is resampled. Other data must come at the rate that the model was trained on."""
    if schema.rate and not schema.is_sound:
        given = dialect and dialect.rate
        shown = {table.source: given} if given else shown_rates(schema, table, columns, schema.rate)
        rates.check_rates(shown, schema.rate, "the model")


def without_spacing(schema: Schema, table: Table) -> Table:
    """A row of bare separators is a record only where nothing but features would have filled it."""
    bare = schema.kind == "table" and len(table.columns) <= len(schema.with_role("feature"))
    return table if bare else table.without_blank_rows()


def shown_rates(
    schema: Schema, table: Table, columns: Match, near: float | None
) -> dict[str, float]:
    if not (schema.rows_are_readings or table.files) or table.series is not None:
        return {}
    used = [columns.get(field.position) for field in schema.fields if field.role != "id"]
    spare = (column for column in table.own_columns if column not in used)
    clock = next((c for c in spare if why_identifier(c, table, signal=True) in CLOCKS), None)
    return rates.shown_rates(table, clock, group_of(schema, columns), near)


def group_of(schema: Schema, columns: Match) -> Column | None:
    return next((columns.get(field.position) for field in schema.with_role("group")), None)


def records_of(schema: Schema, table: Table, columns: Match, most: int | None = None) -> Records:
    """Mark out the samples. Of more than `most` windows, an even share is taken."""
    readings: np.ndarray | None
    if schema.is_sound:
        paths = audio.recording_paths(table, columns[schema.with_role("audio")[0].position])
        readings, runs = audio.read_all(paths, schema)
    elif table.series is not None or not (table.files or schema.rows_are_readings):
        readings, runs = _whole_rows(schema, table, columns)
    else:
        return cut_rows(schema, *in_group_order(schema, table, columns), most=most)
    spans = _windows(schema, runs, most) if schema.window else runs
    rows = runs.starts.searchsorted(spans.starts, "right") - 1
    return Records(
        table=table,
        columns=columns,
        spans=spans,
        runs=runs,
        rows=rows,
        recordings=rows,
        readings=readings,
    )


def _windows(schema: Schema, runs: Spans, most: int | None) -> Spans:
    count = int(runs.counts(schema.window, schema.hop).sum())
    return runs.windows(schema.window, schema.hop * (-(-count // most) if most and count else 1))


def check_windows(records: Records, schema: Schema) -> None:
    source, lengths = records.table.source, records.runs.lengths
    if not len(records):
        where = source if len(lengths) == 1 else f"The longest unbroken stretch of {source}"
        raise InputError(
            f"{where} has {lengths.max(initial=0):,} {'readings' if schema.is_sound else 'rows'}, "
            f"fewer than a window of {schema.window:,}."
        )
    if short := int((lengths < schema.window).sum()):
        log.warning(f"{short:,} stretches of {source} are too short for one window.")


def _whole_rows(schema: Schema, table: Table, columns: Match) -> tuple[Floats | None, Spans]:
    """One sample from each row: its features, its cells as a series, or the series that it has."""
    if schema.kind == "table":
        return None, Spans.of_lengths(np.ones(len(table), np.int64))
    cases = table.series
    if cases is None:
        beside = set(columns.values())
        cells = [column for column in table.own_columns if column not in beside]
        if not cells:
            raise InputError(f"{table.source} has no columns left to be the readings of a series.")
        cases = list(np.stack([table.numbers(column) for column in cells], axis=1)[:, None])
    return _joined_series(cases, table.source)


def _joined_series(cases: Sequence[Floats], source: str) -> tuple[Floats, Spans]:
    """Gaps at the end of a series are padding. Others are bridged by a straight line."""
    whole, bridged = [], 0
    for number, case in enumerate(cases, 1):
        where, present = f"Series {number:,} of {source}", np.isfinite(case)
        if len(case) != len(cases[0]):
            raise InputError(f"{where} has {len(case)} channels; the first has {len(cases[0])}.")
        if not present.any():
            raise InputError(f"{where} is empty.")
        for channel in np.flatnonzero(~present.any(axis=1)):
            raise InputError(f"{where} has no values in channel {channel + 1}.")
        time = np.arange(np.flatnonzero(present.any(axis=0))[-1] + 1)
        audio.check_length(where, len(time))
        case, present = case[:, : len(time)], present[:, : len(time)]
        if not present.all():
            pairs, bridged = zip(case, present, strict=True), bridged + 1
            case = np.stack([np.interp(time, time[at], row[at]) for row, at in pairs])
        whole.append(case.T)
    if bridged:
        log.info(f"Missing values were interpolated in {bridged:,} series of {source}.")
    return np.concatenate(whole), Spans.of_lengths([len(case) for case in whole])


def take_turns(schema: Schema, table: Table, columns: Match) -> bool:
    """Whether the rows of the groups are mixed, so that they must be sorted before they are cut."""
    if not (column := group_of(schema, columns)) or table.files:
        return False
    groups = _groups_of(column, table).codes
    runs = Spans.between(_changes(groups))
    if schema.window:
        return len(runs) > 1 and bool(np.median(runs.lengths) < schema.window)
    return len(runs) > len(np.unique(groups))


def in_group_order(schema: Schema, table: Table, columns: Match) -> tuple[Table, Match]:
    if (column := group_of(schema, columns)) and take_turns(schema, table, columns):
        table = table.take(np.argsort(_groups_of(column, table).codes, kind="stable"))
    return table, columns_in(table, columns)


def columns_in(table: Table, columns: Match) -> Match:
    """The same match, in other rows of the same file."""
    return {at: table.columns[column.position] for at, column in columns.items()}


def cut_rows(
    schema: Schema,
    table: Table,
    columns: Match,
    *,
    most: int | None = None,
    also_by: Column | None = None,
    seen: int = 0,
    skip: int = 0,
) -> Records:
    """Samples of many rows. An earlier piece has `seen` some, and used the first `skip` up."""
    channels = [
        columns[field.position] for field in schema.with_role("feature") if not field.levels
    ]
    damaged = _mark_damage(table, [each for each in channels if not holds_categories(each)], seen)
    starts = _changes(table.origin["file"])
    _check_channels(table, channels, Spans.between(starts))
    if any(column.in_name for column in table.columns):
        starts |= _takes(table, starts, whole=not schema.window)
    recordings: Integers = np.flatnonzero(starts)
    for column in filter(None, (group_of(schema, columns), also_by)):
        starts |= _changes(_groups_of(column, table).codes)
    readings = None
    if schema.window:
        runs = Spans.between(starts | damaged | np.roll(damaged, 1))
        runs = runs.take(~damaged[runs.starts])
        spans = _windows(
            schema, replace(runs, starts=np.maximum(runs.starts, skip * (runs.starts == 0))), most
        )
    else:
        if damaged.any():
            table, starts = (
                table.take(np.flatnonzero(~damaged)),
                _changes(starts.cumsum()[~damaged]),
            )
            columns = columns_in(table, columns)
        runs = spans = Spans.between(starts)
        recordings = spans.starts
        audio.check_length(table.file_of(spans.starts[spans.lengths.argmax()]), spans.lengths.max())
    if not schema.rows_are_readings:  # the model's channels have no names, so all columns are taken
        spare = [each for each in table.own_columns if each not in columns.values()]
        spare = [c for c in spare if not (c.mostly_words or why_identifier(c, table, signal=True))]
        values = np.reshape([table.numbers(column) for column in spare], (-1, len(table)))
        readings, spans = _joined_series(np.split(values, spans.starts[1:], axis=1), table.source)
    rows = (runs if readings is not None else spans).ends - 1
    return Records(
        table=table,
        columns=columns,
        spans=spans,
        runs=runs,
        rows=rows,
        recordings=recordings.searchsorted(rows, "right") - 1,
        readings=readings,
    )


def _changes(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])


def _groups_of(column: Column, table: Table) -> Categories:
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
            # A stray blank line leaves a scrap at the top, or two parts that make one take.
            stray = (places < _SHORTEST_TAKE) | (sizes[:-1] + sizes[1:] <= usual)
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
        if present.any() and not present.all() and not holds_categories(column):
            raise InputError(
                f"{table.file_of(files.starts[present.argmin()])} has no values of "
                f"{column.quoted}, which {table.file_of(files.starts[present.argmax()])} has. "
                "Give every recording the same columns, or leave this one out with --ignore."
            )


def _warn_of_strange_values(raw: Samples, design: Design, fields: list[Field], source: str) -> None:
    """Other units or swapped columns put most of a feature far outside the training range."""
    scaler, some = design.scaler, raw.values[:: len(raw.values) // 1000 + 1]
    offsets = np.median(some, axis=0)[scaler.channel] - scaler.centre
    far = np.abs(offsets * scaler.scale) > (3 * formats.CODE_MIDDLE << formats.SCALE_SHIFT)
    names = [field.quoted * (not field.levels) for field in fields for _ in field.fill]
    names = names or [f"channel {at + 1}" for at in range(design.channels)]
    if strange := [names[at] for at in scaler.channel[far & (scaler.lag == 0)] if names[at]]:
        log.warning(
            f"Most values of {listed(strange)} in {source} lie far outside the training range. "
            "Check their units, and the order of the columns."
        )
