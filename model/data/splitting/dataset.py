"""`load_dataset`: labelled data, ready to be split and trained on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.data.columns import roles
from eigenliquid.model.data.columns.categories import MISSING, Categories
from eigenliquid.model.data.columns.features import check_filled, learn_feature
from eigenliquid.model.data.columns.groups import implied_group
from eigenliquid.model.data.columns.matching import group_of
from eigenliquid.model.data.notices import few_of_each, listed, log
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.read import read_table
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.layout import layout_of
from eigenliquid.model.data.samples.records import (
    Records,
    check_windows,
    expected_by,
    read_records,
    records_of,
)
from eigenliquid.model.data.schema import Field, LogMel, Schema
from eigenliquid.model.data.signals import units
from eigenliquid.model.data.signals.clock import Clock, check_rates
from eigenliquid.model.data.signals.runs import clocks_for, in_group_order
from eigenliquid.model.data.sounds import audio, sound
from eigenliquid.model.data.splitting import splits
from eigenliquid.model.data.splitting.parts import Split, codes_of, part_of, with_recordings
from eigenliquid.model.data.tables.table import Column, Table
from eigenliquid.model.support.errors import InputError

# Windows of a long log, or at a short hop, mostly repeat each other. These bound how many are cut,
# and how many of those training takes.
_MOST_CUT = 1_000_000
_TRAINING_WINDOWS = (4_000, 20_000)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training data, read once and split as often as needed."""

    options: DataOptions
    layout: Schema  # the columns' roles, before anything is learned of the features
    records: Records
    trained: int = 0  # how many of the labels a model has already
    implied_group: Field | None = None  # a column of repeating ids, where no --group is given

    def split(self, seed: int) -> Split:
        """Hold out the test data or some of the samples, and learn from the rest."""
        if self.options.test is not None:
            return self._fixed_split
        usable, share, records = self._usable, self.options.holdout, self.records
        codes, spans = self._codes[usable], records.spans.take(usable)
        if not share:
            return self._split(usable, usable[:0], "nothing")
        if self.groups is not None:
            how = "whole groups"
            train, test = splits.by_group(codes, self.groups.codes[usable], share, seed)
        elif self._cut_from_recordings:
            takes = records.recordings[usable]
            how, (train, test) = splits.by_recording(codes, takes, spans, share, seed)
        else:
            how, (train, test) = "stratified", splits.stratified(codes, share, seed)
        return self._split(usable[train], usable[test], how)

    def folds(self, seed: int) -> list[Callable[[], Split]]:
        """Each makes a split. They hold out each sample once, and part no group or recording."""
        if (count := self.options.folds) is None:
            return []
        usable, spans = self._usable, self.records.spans.take(self._usable)
        numbers = splits.folds(
            self._codes[usable], self._together(usable, count, count), count, seed
        )

        def split(held: np.ndarray) -> Split:
            train = ~spans.overlap(spans.take(held))
            return self._split(usable[train], usable[held], "a fold")

        return [partial(split, numbers == fold) for fold in range(count)]

    @cached_property
    def groups(self) -> Categories | None:
        """Each sample's group, unless that only tells the series of a long table apart."""
        if (column := self._group_column) is None or self.records.groups_are_series(self.layout):
            return None
        found = self.records.groups(column)
        usable = self._usable
        if not self.implied_group or splits.keeps_classes(self._codes[usable], found.codes[usable]):
            return found
        if self.options.test is None:
            log.warning(
                f"No {column.quoted} can be held out whole and leave every class to train on, so "
                "the accuracy says nothing of a new one."
            )
        return None

    @property
    def _group_column(self) -> Column | None:
        columns, implied = self.records.columns, self.implied_group
        return columns.get(implied.position) if implied else group_of(self.layout, columns)

    @property
    def _cut_from_recordings(self) -> bool:
        return bool(self.layout.window) or len(self.records.takes) < len(self.records)

    def tasks(self, schema: Schema) -> list[Field]:
        return schema.with_role("label")[self.trained :]

    @cached_property
    def _codes(self) -> Integers:
        return codes_of(self.records, self.tasks(self.layout))

    @cached_property
    def _usable(self) -> Integers:
        """The samples that have a label and features."""
        records, features = self.records, self.layout.with_role("feature")
        filled = np.full(len(records), self.layout.kind != "table" or not features)
        for column in (records.columns[field.position] for field in features):
            if not filled.all():
                filled |= ~np.isnan(column.values)
                filled[column.word_rows] = True
        if len(usable := np.flatnonzero((self._codes != MISSING).any(axis=1) & filled)):
            return usable
        if self.layout.window:
            raise InputError(
                f"No window of {records.table.source} has one class in most of its rows. "
                "Give a shorter --window."
            )
        raise InputError(f"No sample of {records.table.source} has both a label and features.")

    def _together(self, which: Integers, least: int = 2, blocks: int = 10) -> Integers:
        if self.groups is not None and len(set(self.groups.codes[which])) > 1:
            return self.groups.codes[which]
        recordings = self.records.recordings[which]
        if self._cut_from_recordings and len(which):
            return splits.stretches(self._codes[which], recordings, least, blocks)
        return recordings

    @cached_property
    def _fixed_split(self) -> Split:
        path, split = str(self.options.test), self._split(self._usable, self._usable[:0], "")
        tasks = self.tasks(split.schema)
        records, samples = self._companion(path, split.schema, split.train.samples)
        for field in (field for field in tasks if field.position not in records.columns):
            raise InputError(f"The test file {path} lacks the label {field.quoted}.")
        which = np.flatnonzero((codes_of(records, tasks) != MISSING).any(axis=1))
        test = part_of(records, samples.take(which), tasks, which, records.recordings[which])
        if split.train.recordings:
            (test,) = with_recordings([test], [which], records, split.schema, None)
        for field, least, names in zip(tasks, test.labels.min(), test.classes, strict=True):
            if least >= (known := len(field.levels)) and not field.quantity:
                theirs, ours = (
                    listed([*map(repr, each)], 4) for each in (names[known:], field.levels)
                )
                raise InputError(
                    f"{path} has no class of {field.quoted} in common with training: it has "
                    f"{theirs}, and training has {ours}."
                )
        return replace(split, test=test, how=f"from {path}")

    def _split(self, train: Integers, held: Integers, how: str) -> Split:
        used, groups, sides = np.concatenate([train, held]), self.groups, [train, held]
        names = [groups.names[at] for at in np.unique(groups.codes[held])] if groups else []
        if window := self.layout.window:
            readings = self.records.spans.take(train).without_overlap().lengths.sum()
            most = int(np.clip(2.5 * readings / window, *_TRAINING_WINDOWS))
            train = train[splits.thinned(self._codes[train], most)]
            held = held[splits.evenly(len(held), most)]
        schema = self._learn(train)
        samples = self.records.samples(schema, np.concatenate([train, held]))
        parts = [
            part_of(
                self.records, samples.take(side), self.tasks(schema), which, self._together(which)
            )
            for which, side in ((train, slice(len(train))), (held, slice(len(train), None)))
        ]
        if schema.kind != "table" and not schema.front_end:
            parts = with_recordings(parts, sides, self.records, schema, self._group_column)
        path = self.options.unlabelled
        unlabelled = None if path is None else self._companion(path, schema, samples)[1]
        return Split(
            schema, parts[0], parts[1], unlabelled, how, used, tuple(names), self.options.anomaly
        )

    def _learn(self, train: Integers) -> Schema:
        records, features = self.records, [] if self.trained else self.layout.with_role("feature")
        fields = {field.position: field for field in self.layout.fields}
        for field, codes in zip(self.tasks(self.layout), self._codes[train].T, strict=False):
            least = 1 if self.options.listens else 2
            fields[field.position] = (
                field if field.quantity else _with_classes_in(field, codes, least)
            )
        rows = records.spans.take(train).readings() if features else train
        for field in features:
            column = records.columns[field.position]
            fields[field.position] = learn_feature(
                field, column, records.table, rows, for_anomalies=self.options.anomaly
            )
        schema = replace(self.layout, fields=tuple(fields.values()))
        if records.readings is None:
            _check_inputs(schema, records.table.source)
        return schema

    def _companion(self, path: str, schema: Schema, like: Samples) -> tuple[Records, Samples]:
        records = read_records(path, schema, self.options.dialect, test_part=True)
        samples = records.samples(schema)
        if (channels := samples.values.shape[1]) != like.values.shape[1]:
            source = self.records.table.source
            raise InputError(
                f"{path} has {channels} channels, and {source} has {like.values.shape[1]}."
            )
        return records, samples


def load_dataset(data: str | Path, options: DataOptions) -> Dataset:
    """Read DATA, a file, a folder or a built-in name, and work out what its columns are."""
    named = [
        *options.labels,
        *options.targets,
        *options.ignore,
        *options.keep,
        options.audio,
        options.group,
    ]
    expected = Expected(
        dialect=options.dialect,
        names=[name for name in named if name],
        labels=options.labels,
        series=options.series,
        signal=options.window is not None and options.audio is None,
        rows_known=options.series or options.window is not None,
        name_pattern=options.name_pattern,
        one_class=options.listens,
        no_label=options.anomaly and not options.labels,
    )
    table, options = _training_part(data, expected, options)
    several = len(table) > 1 or table.timed or (table.sound and options.anomaly and options.window)
    if table.sound and not several:
        raise InputError(
            f"{table.source} is one recording. Give a folder of them, a list, or timed labels."
        )
    if not several:
        raise InputError(f"{table.source} has only one row, so there is nothing to train on.")
    if (long := roles.is_long(table, options)) and Path(data).is_file():
        table = read_table(data, replace(expected, series=False, signal=True)).without_blank_rows()
    layout = roles.assign_roles(table, options, long=long)
    table = replace(table, places={field.position: field.position for field in layout.fields})
    if layout.is_sound and not table.files:
        empty = [*map(sound.is_empty, audio.recording_paths(layout, table))]
        table = table.take(np.flatnonzero(np.logical_not(empty)))
    layout = units.with_units(layout, table, options.sensor, options.dialect.units)
    table = in_group_order(
        layout, units.in_words(layout, table, options.dialect.units, learning=True)
    )
    clocks = clocks_for(layout, table, options.dialect.rate)
    layout, options = _timed(layout, table, clocks, options)
    return _dataset(options, layout, table, clocks)


def load_for_new_tasks(data: str | Path, options: DataOptions, schema: Schema) -> Dataset:
    """Read DATA as a trained model does, with more labels."""
    schema = replace(schema, name_pattern=options.name_pattern or schema.name_pattern)
    expected = replace(expected_by(schema, options.dialect), labels=options.labels)
    table, options = _training_part(data, expected, options)
    layout, columns = roles.add_labels(schema, table, options)
    table = units.in_words(layout, table.with_match(columns), options.dialect.units)
    check_filled(layout, table)
    roles.check_same_reading(layout, table, options)
    table = in_group_order(layout, table)
    clocks = clocks_for(layout, table, options.dialect.rate)
    return _dataset(options, layout, table, clocks, len(schema.with_role("label")))


def _training_part(
    data: str | Path, expected: Expected, options: DataOptions
) -> tuple[Table, DataOptions]:
    """DATA less the takes that are tested on, and options that name its own test part."""
    if options.test and Path(data).is_dir() and Path(options.test).exists():
        with few_of_each(0):
            tested = layout_of(test := Path(options.test), expected)
        takes = tested.sides()[1] or tested.takes if tested else []
        expected = replace(expected, without={test.resolve(), *(t.path.resolve() for t in takes)})
    table = read_table(data, expected).without_blank_rows()
    own = table.has_test_part and options.test is None
    return table, replace(options, test=str(data)) if own else options


def _dataset(
    options: DataOptions, layout: Schema, table: Table, clocks: dict[int, Clock], trained: int = 0
) -> Dataset:
    implied = None if options.group else implied_group(layout, table)
    group = str(table.matched[implied.position].position + 1) if implied else None
    with few_of_each():
        records = records_of(layout, table, clocks, _MOST_CUT, group if layout.window else None)
    check_windows(records, layout)
    pa.default_memory_pool().release_unused()  # training needs what parsing has finished with
    return Dataset(options, layout, records, trained, implied)


def _timed(
    layout: Schema, table: Table, clocks: dict[int, Clock], options: DataOptions
) -> tuple[Schema, DataOptions]:
    """The layout with its rate and windows, and the options for the files that go with this one."""
    rate, front_end = options.dialect.rate, None
    if layout.is_sound:
        paths = audio.recording_paths(layout, table)
        rate = audio.rate_for(paths, rate, whole=options.window is None)
        usual = LogMel.bands if options.log_mel and not options.window else None
        bands = usual if options.bands is None else options.bands
        front_end = None if bands is None else LogMel(rate=rate, bands=bands)
    elif clocks and not rate:
        middle = sorted(clocks, key=lambda file: clocks[file].rate)[len(clocks) // 2]
        check_rates(table, clocks, rate := clocks[middle].rate, table.name_of(middle))
    elif clocks and all(each.tick for each in clocks.values()):
        # The clocks can be trusted, so --rate must not hide another rate in the test data.
        options = replace(options, dialect=replace(options.dialect, rate=None))
    sensor = find_sensor(options.sensor) if options.sensor and clocks else None
    if rate and sensor and (own := sensor.nearest_rate(rate)) != rate:
        log.info(f"The {sensor.title} cannot give {rate:g} Hz, so the model takes {own:g} Hz.")
        layout, rate = replace(layout, recorded_rate=rate), own
    window, hop = options.window_and_hop(rate)
    return replace(layout, rate=rate, front_end=front_end, window=window, hop=hop), options


def _with_classes_in(field: Field, codes: Integers, least: int) -> Field:
    levels = tuple(field.levels[at] for at in np.unique(codes[codes != MISSING]))
    if len(levels) < least:
        found = f"only one class, {levels[0]!r}," if levels else "no labels"
        raise InputError(
            f"{field.quoted} has {found} among the training samples. "
            "A classifier needs at least two classes."
        )
    return replace(field, levels=levels)


def _check_inputs(schema: Schema, source: str) -> None:
    inputs = sum(len(field.fill) for field in schema.with_role("feature"))
    if not inputs:
        left = [f"{field.quoted} ({field.reason})" for field in schema.fields if field.reason]
        why = f" Left out: {listed(left)}." if left else ""
        raise InputError(f"{source} has no features to train on.{why}")
    check_range("--window times the channels", schema.window * inputs, 0, limits.MAX_HISTORY)
    if inputs > limits.MAX_INPUTS:
        raise InputError(
            f"The features of {source} need {inputs:,} inputs, with one for each category; the "
            f"limit is {limits.MAX_INPUTS:,}. Leave some out with --ignore."
        )
