"""`Records`: a table whose columns are matched to a schema, and whose samples are marked out."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.columns.categories import MISSING, Categories, categories_of
from eigenliquid.model.data.columns.features import check_filled, inputs_of, warn_of_new
from eigenliquid.model.data.columns.identifiers import why_identifier
from eigenliquid.model.data.columns.matching import Match, match_columns
from eigenliquid.model.data.notices import few_of_each, log
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.read import read_table
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.samples.input_scale import check_scales
from eigenliquid.model.data.samples.recording import Recording
from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.data.signals import units
from eigenliquid.model.data.signals.clock import Clock
from eigenliquid.model.data.signals.runs import (
    LogMarker,
    changes,
    clocks_for,
    groups_in,
    in_group_order,
)
from eigenliquid.model.data.signals.windows import Spans, check_length, held, joined_series
from eigenliquid.model.data.sounds import audio
from eigenliquid.model.data.tables.table import Column, Table
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Records:
    table: Table
    spans: Spans  # each sample's readings
    runs: Spans  # the unbroken stretches that the samples were cut from
    rows: Integers  # per sample: the table's row, or the last of its rows
    takes: Integers  # the first reading of each
    readings: np.ndarray | None = None  # (readings, channels), unless they are the table's rows
    before: Floats | None = None  # what each input held before the first row
    marks: Integers | None = None  # per sample: its timed label among all the table's, or -1
    offset: int = 0  # in a piece of sound, the place of the first reading in its file
    seen: int = 0  # in a piece, how many readings the one before had; its last run goes on in them

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def columns(self) -> Match:
        return self.table.matched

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
        if schema.front_end and self.cut_by_host(schema):
            return audio.log_mel_windows(samples, schema.front_end)
        return samples

    def lengths(self, schema: Schema) -> Integers:
        """Of the samples, in the readings that the core gets."""
        return (self.samples(schema) if self.cut_by_host(schema) else self.spans).lengths

    @property
    def last_readings(self) -> Integers:
        """Where each window ends in its file, counted from 0."""
        if self.readings is None:
            return self.table.origin["row"][self.rows].astype(np.int64)
        return self.offset + self.spans.ends - 1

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
        samples = self.samples(schema)
        files, names = Spans.of_lengths([len(samples.values)]), [self.source]
        if self.table.of_takes and len(samples.values) == len(self.table):
            files = Spans.between(changes(self.table.origin["file"]))
            names = [*map(self.table.file_of, files.starts)]
        check_scales(design, schema, samples.values, files, names)
        try:
            return samples.encoded(design)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from None

    def cut_by_host(self, schema: Schema) -> bool:
        """Whether log-mel bands are taken of each sample's words, and not of whole files."""
        return bool(schema.front_end and (schema.window or self.table.timed))

    @property
    def source(self) -> str:
        """The file, if all rows are from one, or else the folder."""
        first, last = self.table.file_of(0), self.table.file_of(-1)
        return first if first == last else self.table.source

    def labels(self, field: Field) -> Categories:
        """Each sample's class, numbered as the field numbers them. A quantity has just one."""
        if field.quantity:
            return Categories((), np.where(np.isnan(self.quantities(field)), MISSING, 0))
        column = self.columns[field.position]
        found = categories_of(self.table.with_spans(column), field.levels)
        own, timed = np.split(found.codes, [len(self.table)])
        by_row = self.readings is None and not column.in_name
        voted = by_row and not np.array_equal(self.spans.starts, self.rows)
        codes = self.spans.vote(own) if voted else own[self.rows]
        if len(timed) and self.marks is not None:
            codes = np.where(self.marks < 0, codes, timed[self.marks])
        return replace(found, codes=codes)

    def quantities(self, field: Field) -> Floats:
        """Each sample's number, which is that of its last row, or NaN."""
        values = self.table.numbers(self.columns[field.position])[self.rows]
        return np.where(np.isfinite(values), values, np.nan)

    def rows_of_runs(self) -> Integers:
        """The table's first row for each run."""
        if self.readings is None:
            return self.runs.starts
        return np.arange(len(self.runs)) if len(self.runs) == len(self.table) else self.rows

    def heard(self, schema: Schema, run: int, row: int) -> Recording:
        """A run's clock, without its readings. `row` is its first."""
        origin, size = self.table.origin, int(self.runs.ends[run] - self.runs.starts[run])
        rate = schema.rate or self.table.rates.get(origin["file"][row], 1)
        start, clock = self.offset / rate, None
        if self.readings is None:
            start, clock = float(origin["time"][row]), origin["time"][row : row + size]
            clock = clock.copy() if abs((clock[-1] - start) * rate - size + 1) > 0.25 else None
        file, readings = self.table.file_of(row), np.empty((size, 0))
        return Recording(file=file, readings=readings, rate=rate, start=start, clock=clock)

    def with_timed_labels(self, schema: Schema) -> Self:
        """Windows take the classes of timed labels. With no window, each label is a sample."""
        if not (timed := self.table.timed):
            return self
        counts = np.cumsum([0, *(len(labels.names) for labels in timed.values())])
        firsts, parts = dict(zip(timed, counts, strict=False)), []
        bounds = self.spans.starts.searchsorted([self.runs.starts, self.runs.ends]).T
        for run, row in enumerate(self.rows_of_runs()):
            own, file = slice(*bounds[run]), self.table.origin["file"][row]
            starts, ends, rows = self.spans.starts[own], self.spans.ends[own], self.rows[own]
            marks, begin = np.full(len(starts), -1), self.runs.starts[run]
            if file in timed and schema.window:
                heard = self.heard(schema, run, row)
                until = heard.time_after(ends - begin - 1)
                marks = timed[file].span_of(until - schema.window / heard.rate, until)
            elif file in timed:
                place_of = np.vectorize(self.heard(schema, run, row).place_of, [int])
                starts, ends = begin + place_of(timed[file].stretches()).T
                order = np.argsort(starts, kind="stable")
                marks = order[(ends > starts)[order]]
                starts, ends = starts[marks], ends[marks]
                rows = ends - 1 if self.readings is None else np.full(len(marks), row)
            parts.append((starts, ends, rows, np.where(marks < 0, -1, firsts.get(file, 0) + marks)))
        if not parts:
            return self
        starts, ends, rows, marks = map(np.concatenate, zip(*parts, strict=True))
        return replace(self, spans=Spans(starts, ends), rows=rows, marks=marks)

    @cached_property
    def recordings(self) -> Integers:
        """The take of each sample."""
        return self.takes.searchsorted(self.spans.starts, "right") - 1

    def groups_are_series(self, schema: Schema) -> bool:
        """Whether this is a long table, in which a group is the rows of one series."""
        return schema.rows_are_readings and not (schema.window or self.table.of_takes)

    def groups(self, column: Column) -> Categories:
        """Each sample's group. A recording whose name gives none is a group by itself."""
        found = groups_in(column, self.table)
        codes, names = found.codes[self.rows], found.names
        if column.in_name and (lacking := codes == MISSING).any():
            alone, codes[lacking] = np.unique(self.rows[lacking], return_inverse=True)
            files = [self.table.file_of(row) for row in alone]
            fresh, places = np.unique(files, return_inverse=True)
            codes[lacking], names = len(names) + places[codes[lacking]], (*names, *map(str, fresh))
        return Categories((*names, ""), np.where(codes == MISSING, len(names), codes))


def expected_by(schema: Schema, dialect: Dialect | None, **more: Any) -> Expected:
    dialect, named = dialect or Dialect(), any(field.in_name for field in schema.fields)
    return Expected(
        dialect=replace(dialect, missing=schema.missing + dialect.missing),
        names=[field.name for field in schema.fields if not field.in_name],
        labels=[field.name for field in schema.with_role("label")],
        words={word for field in schema.fields for word in field.categories},
        series=schema.kind == "series" and not schema.rows_are_readings,
        signal=schema.rows_are_readings,
        named=named,
        table=schema.kind == "table",
        name_pattern=schema.name_pattern,
        **more,
    )


def read_records(
    data: str | Path | Table,
    schema: Schema,
    dialect: Dialect | None = None,
    *,
    test_part: bool = False,
) -> Records:
    """Read other data as the training data was read."""
    dialect = dialect or Dialect()
    if not isinstance(data, Table):
        data = read_table(data, expected_by(schema, dialect, test_part=test_part))
    table = in_group_order(schema, matched(schema, data, dialect))
    with few_of_each():
        records = records_of(schema, table, clocks_for(schema, table, dialect.rate))
    check_windows(records, schema)
    return records


def matched(schema: Schema, table: Table, dialect: Dialect) -> Table:
    """The table's records, matched to the schema's fields and in its units."""
    table = without_spacing(schema, table)
    table = table.with_match(match_columns(schema, table))
    warn_of_new(schema.with_role("feature"), table.matched)
    check_filled(schema, table)
    return units.in_words(schema, table, dialect.units)


def without_spacing(schema: Schema, table: Table) -> Table:
    """A row of bare separators is a record only where nothing but features would have filled it."""
    bare = schema.kind == "table" and len(table.columns) <= len(schema.with_role("feature"))
    return table if bare else table.without_blank_rows()


def records_of(
    schema: Schema,
    table: Table,
    clocks: dict[int, Clock],
    most: int | None = None,
    group: str | None = None,
) -> Records:
    """Mark out the samples. Of more than `most` windows, an even share is taken."""
    readings: np.ndarray | None
    is_log = table.of_takes or schema.rows_are_readings or schema.window
    paths = audio.recording_paths(schema, table) if schema.is_sound else []
    if schema.front_end and not (schema.window or table.timed):
        bands = audio.read_recordings(paths, schema.front_end)
        readings, runs = np.hstack(bands).T, Spans.of_lengths([each.shape[1] for each in bands])
    elif schema.is_sound:
        readings, runs = audio.read_words(paths, int(schema.rate or 0))
    elif table.series is not None or not is_log:
        readings, runs = _whole_rows(schema, table)
    else:
        return cut_rows(schema, LogMarker(schema, clocks, group).marked(table), most)
    spans = _windows(schema, runs, most) if schema.window else runs
    rows = runs.starts.searchsorted(spans.starts, "right") - 1
    takes = runs.starts[changes(table.origin["file"])] if table.files else runs.starts
    return Records(table, spans, runs, rows, takes, readings).with_timed_labels(schema)


def _windows(schema: Schema, runs: Spans, most: int | None) -> Spans:
    count = int(runs.counts(schema.window, schema.hop).sum())
    return runs.windows(schema.window, schema.hop * (-(-count // most) if most and count else 1))


def check_windows(records: Records, schema: Schema) -> None:
    source, lengths = records.table.source, records.runs.lengths
    if not len(records) and not schema.window:
        raise InputError(f"{source} has no labelled span.")
    if not len(records):
        where = source if len(lengths) == 1 else f"The longest unbroken stretch of {source}"
        raise InputError(
            f"{where} has {lengths.max(initial=0):,} {'readings' if schema.is_sound else 'rows'}, "
            f"fewer than a window of {schema.window:,}."
        )
    if short := int((lengths < schema.window).sum()):
        log.warning(f"{short:,} stretches of {source} are too short for one window.")


def _whole_rows(schema: Schema, table: Table) -> tuple[Floats | None, Spans]:
    """One sample from each row: its features, its cells as a series, or the series that it has."""
    if schema.kind == "table":
        return None, Spans.of_lengths(np.ones(len(table), np.int64))
    cases = table.series
    if cases is None:
        beside = set(table.matched.values())
        cells = [column for column in table.own_columns if column not in beside]
        if not cells:
            raise InputError(f"{table.source} has no columns left to be the readings of a series.")
        cases = list(np.stack([table.numbers(column) for column in cells], axis=1)[:, None])
    return joined_series(cases, table.source)


def cut_rows(schema: Schema, table: Table, most: int | None = None, skip: int = 0) -> Records:
    """Samples of a marked log. An earlier piece may have used its first `skip` rows up.

    A damaged line ends a run of windows. From a whole series it is only dropped.
    """
    starts, damaged = np.append(True, table.origin["run"][1:]), table.origin["damaged"]
    if schema.window:
        runs = Spans.between(starts)
        runs = runs.take(~damaged[runs.starts])
        unused = replace(runs, starts=np.where(runs.starts, runs.starts, skip))
        spans, takes = _windows(schema, unused, most), np.flatnonzero(table.origin["take"])
        return Records(table, spans, runs, spans.ends - 1, np.union1d(0, takes)).with_timed_labels(
            schema
        )
    if damaged.any():
        table, starts = table.take(np.flatnonzero(~damaged)), changes(starts.cumsum()[~damaged])
    spans = runs = Spans.between(starts)
    rows, readings = runs.ends - 1, None
    if not schema.rows_are_readings:  # the model names no channels
        spare = [each for each in table.own_columns if each not in table.matched.values()]
        spare = [c for c in spare if not (c.mostly_words or why_identifier(c, table, signal=True))]
        values = np.reshape([table.numbers(column) for column in spare], (-1, len(table)))
        readings, spans = joined_series(np.split(values, runs.starts[1:], axis=1), table.source)
    records = Records(table, spans, spans, rows, spans.starts, readings).with_timed_labels(schema)
    if len(lengths := records.spans.lengths):
        check_length(table.file_of(records.rows[lengths.argmax()]), lengths.max())
    return records
