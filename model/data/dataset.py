"""`load_dataset`: a labelled file, ready to be split and trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Integers
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data import splits
from eigenliquid.model.data.categories import MISSING
from eigenliquid.model.data.features import learn_feature
from eigenliquid.model.data.heading import Known
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.records import Records, read_records, read_table_for, records_of
from eigenliquid.model.data.roles import add_labels, assign_roles, check_same_reading
from eigenliquid.model.data.sources import read_table
from eigenliquid.model.data.table import listed
from eigenliquid.model.data.treatment import Field, Treatment
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Part:
    """Real-valued samples and their labels, as `LiquidClassifier` takes them.

    `labels` has a column per task, with each class's number or NaN. A class that training lacks
    has a number past the others, so it is never predicted.
    """

    samples: Samples
    labels: pd.DataFrame
    classes: tuple[tuple[str, ...], ...]  # per task, the name of each number
    which: Integers  # these samples' places among those of their file


@dataclass(frozen=True, eq=False)
class Split:
    treatment: Treatment  # learned on `train` alone
    train: Part
    test: Part
    unlabelled: Samples | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training file, read once and split as often as needed."""

    options: DataOptions
    layout: Treatment  # the columns' roles, before anything is learned of the features
    records: Records
    trained: int = 0  # how many of the labels a model has already

    def split(self, seed: int) -> Split:
        """Hold out the test file or some of the samples, and learn from the rest."""
        return self._fixed_split if self.options.test is not None else self._split(seed)

    def rows_of(self, samples: Integers) -> Integers:
        """The file's rows that some of its samples are made of."""
        windows = self.records.windows
        return samples if windows is None else windows.rows[windows.covered(samples) > 0]

    def tasks(self, treatment: Treatment) -> list[Field]:
        return treatment.with_role("label")[self.trained :]

    @cached_property
    def _fixed_split(self) -> Split:
        return self._split(0)

    def _split(self, seed: int) -> Split:
        codes = _codes(self.records, self.tasks(self.layout))
        train, held = self._parts(codes, seed)
        treatment = self._learn(train, codes[train])
        tasks, samples = self.tasks(treatment), self.records.samples(treatment)
        channels, unlabelled = samples.values.shape[1], None
        if self.options.unlabelled is not None:
            _, unlabelled = self._companion(self.options.unlabelled, treatment, channels)
        if self.options.test is None:
            test = _part(self.records, samples, tasks, held)
        else:
            records, others = self._companion(self.options.test, treatment, channels)
            for field in (field for field in tasks if field.position not in records.columns):
                raise InputError(
                    f"The test file {self.options.test} lacks the label {field.quoted}."
                )
            labelled = np.flatnonzero((_codes(records, tasks) != MISSING).any(axis=1))
            test = _part(records, others, tasks, labelled)
            _check_classes_in_common(self.options.test, tasks, test)
        return Split(treatment, _part(self.records, samples, tasks, train), test, unlabelled)

    def _parts(self, codes: Integers, seed: int) -> splits.Parts:
        records, share = self.records, self.options.holdout
        usable = np.flatnonzero((codes != MISSING).any(axis=1) & self._has_features())
        if not len(usable) and records.windows is not None:
            raise InputError(
                f"No window of {records.table.source} has one class in most of its rows. "
                "Give a shorter --window."
            )
        if not len(usable):
            raise InputError(f"No sample of {records.table.source} has both a label and features.")
        if self.options.test is not None or not share:
            return usable, usable[:0]
        if records.groups is not None:
            parts = splits.by_group(codes[usable], records.groups[usable], share, seed)
        elif records.windows is not None:
            windows = replace(records.windows, starts=records.windows.starts[usable])
            parts = splits.by_time(codes[usable], windows, share)
        else:
            parts = splits.stratified(codes[usable], share, seed)
        return usable[parts[0]], usable[parts[1]]

    def _has_features(self) -> np.ndarray:
        features = self.layout.with_role("feature")
        filled = np.full(len(self.records), self.layout.kind != "table" or not features)
        for column in (self.records.columns[field.position] for field in features):
            if not filled.all():
                filled |= ~np.isnan(column.values)
                filled[column.word_rows] = True
        return filled

    def _learn(self, train: Integers, codes: Integers) -> Treatment:
        records, rows = self.records, np.sort(self.rows_of(train))
        fields = {field.position: field for field in self.layout.fields}
        for field, column in zip(self.tasks(self.layout), codes.T, strict=True):
            fields[field.position] = _with_classes_in(field, column)
        for field in [] if self.trained else self.layout.with_role("feature"):
            column = records.columns[field.position]
            fields[field.position] = learn_feature(field, column, records.table, rows)
        treatment = replace(self.layout, fields=tuple(fields.values()))
        if records.series is None:
            _check_inputs(treatment, records.table.source)
        return treatment

    def _companion(self, path: str, treatment: Treatment, channels: int) -> tuple[Records, Samples]:
        records = read_records(path, treatment, self.options.dialect)
        samples = records.samples(treatment)
        if samples.values.shape[1] != channels:
            raise InputError(
                f"{path} has {samples.values.shape[1]} channels, and "
                f"{self.records.table.source} has {channels}."
            )
        return records, samples


def load_dataset(data: str | Path, options: DataOptions) -> Dataset:
    """Read DATA, a path or a built-in name, and work out what its columns are."""
    named = [*options.labels, *options.ignore, *options.keep, options.audio, options.group]
    known = Known([name for name in named if name])
    table = read_table(data, options.dialect, known, series=options.series)
    table = table.without_blank_rows()
    if len(table) < 2:
        raise InputError(f"{table.source} has only one row, so there is nothing to train on.")
    layout = assign_roles(table, options)
    columns = {field.position: table.columns[field.position] for field in layout.fields}
    for field in layout.with_role("audio"):
        from eigenliquid.model.data import audio  # loads a system library

        paths = audio.recording_paths(table, columns[field.position])
        layout = replace(layout, front_end=audio.front_end_for(paths, options.bands))
    return Dataset(options, layout, records_of(table, layout, columns))


def load_for_new_tasks(data: str | Path, options: DataOptions, treatment: Treatment) -> Dataset:
    """Read DATA as a trained model does, with more labels."""
    table = read_table_for(data, treatment, options.dialect).without_blank_rows()
    layout, columns = add_labels(treatment, table, options.labels)
    check_same_reading(layout, table, columns, options)
    trained = len(treatment.with_role("label"))
    return Dataset(options, layout, records_of(table, layout, columns), trained)


def _codes(records: Records, tasks: Sequence[Field]) -> Integers:
    return np.stack([records.labels(field).codes for field in tasks], axis=1)


def _with_classes_in(field: Field, codes: Integers) -> Field:
    levels = tuple(field.levels[at] for at in np.unique(codes[codes != MISSING]))
    if len(levels) < 2:
        found = f"only one class, {levels[0]!r}," if levels else "no labels"
        raise InputError(
            f"{field.quoted} has {found} among the training samples. "
            "A classifier needs at least two classes."
        )
    return replace(field, levels=levels)


def _check_classes_in_common(source: str, tasks: Sequence[Field], test: Part) -> None:
    for field, least, names in zip(tasks, test.labels.min(), test.classes, strict=True):
        if least >= (known := len(field.levels)):
            theirs, ours = (listed([*map(repr, each)], 4) for each in (names[known:], field.levels))
            raise InputError(
                f"{source} has no class of {field.quoted} in common with training: it has "
                f"{theirs}, and training has {ours}."
            )


def _check_inputs(treatment: Treatment, source: str) -> None:
    inputs = sum(len(field.fill) for field in treatment.with_role("feature"))
    if not inputs:
        left = [f"{field.quoted} ({field.reason})" for field in treatment.fields if field.reason]
        why = f" Left out: {listed(left)}." if left else ""
        raise InputError(f"{source} has no features to train on.{why}")
    check_range("--window times the channels", treatment.window * inputs, 0, limits.MAX_HISTORY)
    if inputs > limits.MAX_INPUTS:
        raise InputError(
            f"The features of {source} need {inputs:,} inputs, with one for each category; the "
            f"limit is {limits.MAX_INPUTS:,}. Leave some out with --ignore."
        )


def _part(records: Records, samples: Samples, tasks: Sequence[Field], which: Integers) -> Part:
    found = [records.labels(field) for field in tasks]
    codes = np.stack([each.codes[which] for each in found], axis=1)
    titles = [field.title for field in tasks]
    labels = pd.DataFrame(np.where(codes == MISSING, np.nan, codes), columns=titles)
    return Part(samples.take(which), labels, tuple(each.names for each in found), which)
