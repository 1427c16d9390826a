"""What was understood of a data set, and what deserves a second look, as notices."""

import logging
from collections import defaultdict

import numpy as np
import pandas as pd

from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.categories import twins_among
from eigenliquid.model.data.dataset import Dataset, Split
from eigenliquid.model.data.features import MAX_CATEGORIES
from eigenliquid.model.data.identifiers import may_be_identifier
from eigenliquid.model.data.table import listed
from eigenliquid.model.data.treatment import Field

_TINY_CLASS = 5
_FAR = 6  # an outlier lies this many 5%-to-95% ranges outside that range
_SAMPLED_ROWS = 20_000

_log = logging.getLogger(__name__)


def rows_used(dataset: Dataset, split: Split) -> int:
    held = split.test.which if dataset.options.test is None else split.test.which[:0]
    return len(dataset.rows_of(np.concatenate([split.train.which, held])))


def features_used(split: Split) -> int:
    """Columns, or the channels of a series."""
    return len(split.treatment.with_role("feature")) or split.train.samples.values.shape[1]


def describe(dataset: Dataset, split: Split) -> None:
    """Log the rows, features, labels and classes, and what was left out and why."""
    _describe_rows(dataset, split)
    _describe_features(dataset, split)
    _describe_left_out(split)
    _warn_of_unread_recordings(dataset)
    for task in range(len(split.train.classes)):
        _describe_task(split, task)
    _describe_split(dataset, split)


def _describe_rows(dataset: Dataset, split: Split) -> None:
    table, treatment, samples = dataset.records.table, split.treatment, split.train.samples
    shortest, longest = samples.lengths.min(), samples.lengths.max()
    frames = f"{shortest:,}" + f" to {longest:,}" * bool(longest > shortest) + " frames"
    windows = f"{len(dataset.records):,} windows of {frames}"
    what = {
        "table": f"rows and {len(table.columns):,} columns",
        "log": f"rows, cut into {windows} at a hop of {treatment.hop:,}",
        "series": f"series of {frames}",
        "audio": f"recordings of {frames}",
    }[treatment.kind]
    unnamed = table.series is None and not any(column.name for column in table.columns)
    _log.info(f"Read {table.source}: {len(table):,} {what}{', with no header' * unnamed}.")
    if unused := len(table) - rows_used(dataset, split):
        why = "have no label or no features"
        if treatment.kind == "log":
            why = "are in no labelled window, or lie between training and test"
        _log.info(f"Left out {unused:,} rows that {why}.")


def _describe_features(dataset: Dataset, split: Split) -> None:
    fields, front_end = split.treatment.with_role("feature"), split.treatment.front_end
    if front_end:
        _log.info(
            f"Features: {front_end.bands} log-mel bands at {front_end.rate:,} Hz, from the host."
        )
    elif not fields:
        _log.info(f"Channels: {features_used(split):,}.")
    else:
        _log.info(f"Features ({len(fields):,}): {listed([field.quoted for field in fields])}.")
    for field in fields:
        if field.levels:
            _describe_categories(field)
    _describe_numbers(dataset, [field for field in fields if not field.levels])


def _describe_categories(field: Field) -> None:
    names = listed([repr(name) for name in sorted(field.categories)], 5)
    capped = f" Any but the commonest {MAX_CATEGORIES} count as missing."
    capped *= len(field.levels) == MAX_CATEGORIES
    _log.info(f"{field.quoted} is read as categories: {names}.{capped}")
    for twins in twins_among(field.categories):
        _warn_of_twins(field.quoted, "categories", twins)


def _describe_numbers(dataset: Dataset, fields: list[Field]) -> None:
    table, log = dataset.records.table, dataset.layout.kind == "log"
    kept = [table.find(wanted) for wanted in dataset.options.keep]
    gaps, far, doubtful = [], [], []
    for field in fields:
        column = dataset.records.columns[field.position]
        if missing := np.count_nonzero(np.isnan(column.values)):
            gaps.append(f"{field.quoted} ({missing:,})")
        if (outlier := _outlier(column.values, field.fill[0])) is not None:
            far.append(f"{field.quoted} ({outlier:g})")
        if not log and column not in kept and may_be_identifier(column, table):
            doubtful.append(field.quoted)
    if gaps:
        fill = "the last value before them" if log else "the training median"
        _log.info(f"Missing values take {fill}: {listed(gaps)}.")
    if far:
        _log.info(
            f"Outliers saturate at the input: {listed(far)}. If one stands for a missing value, "
            "name it with --missing."
        )
    if doubtful:
        _log.warning(f"Training on {listed(doubtful)}, which may be an id. If so, give --ignore.")


def _outlier(values: Floats, fill: float) -> float | None:
    some = values[:: len(values) // _SAMPLED_ROWS + 1]
    low, high = np.quantile(np.where(np.isnan(some), fill, some), [0.05, 0.95], method="nearest")
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    if high > low and max(low - least, most - high) > _FAR * (high - low):
        return least if low - least > most - high else most
    return None


def _describe_left_out(split: Split) -> None:
    by_reason = defaultdict(list)
    for field in split.treatment.fields:
        if field.reason:
            by_reason[field.reason, field.role].append(field.quoted)
    for (reason, role), names in by_reason.items():
        advice = " Give --keep to train on it." * (role == "id")
        _log.info(f"Left out {listed(names)}: {reason}.{advice}")


def _warn_of_unread_recordings(dataset: Dataset) -> None:
    for field in dataset.layout.with_role("id") if dataset.layout.kind == "table" else ():
        column = dataset.records.columns.get(field.position)
        if column and column.cell(0).lower().endswith(".wav"):
            _log.warning(f"{field.quoted} names recordings. To train on them, give it to --audio.")


def _describe_task(split: Split, task: int) -> None:
    title, names = split.train.labels.columns[task], split.train.classes[task]
    train, test = (
        part.labels.iloc[:, task].dropna().astype(int) for part in (split.train, split.test)
    )
    sizes = np.bincount(train)
    classes = [f"{name!r} ({size:,})" for name, size in zip(names, sizes, strict=False)]
    _log.info(f"Label {title!r}: {len(sizes)} classes, with in training {listed(classes, 12)}.")
    if unlabelled := len(split.train.labels) - len(train):
        _log.info(f"{unlabelled:,} training samples lack {title!r}, and train the other tasks.")
    for twins in twins_among(split.test.classes[task]):
        _warn_of_twins(repr(title), "classes", twins)
    if tiny := [text for text, size in zip(classes, sizes, strict=True) if size < _TINY_CLASS]:
        _log.warning(f"{title!r} has classes too small to learn or test well: {listed(tiny)}.")
    if unseen := [repr(split.test.classes[task][at]) for at in np.unique(test) if at >= len(sizes)]:
        _log.warning(
            f"Held-out samples of {title!r} have classes that training lacks, and count as "
            f"wrong: {listed(unseen)}."
        )


def _warn_of_twins(title: str, what: str, twins: list[str]) -> None:
    names = " and ".join(map(repr, twins))
    how = "case" if len({name.casefold() for name in twins}) == 1 else "spelling"
    _log.warning(f"In {title}, {names} differ only in {how}. They stay separate {what}.")


def _describe_split(dataset: Dataset, split: Split) -> None:
    train, test = split.train.samples, split.test.samples
    if not len(test):
        _log.warning(f"Training on all {len(train):,} samples, so no accuracy can be measured.")
        return
    how = "stratified"
    if dataset.options.test is not None:
        how = f"from {dataset.options.test}"
    elif dataset.records.groups is not None:
        how = "whole groups"
    elif dataset.records.windows is not None:
        how = "the latest of each class, with no frame in common"
    _log.info(f"Training on {len(train):,} samples and holding out {len(test):,} ({how}).")
    if repeats := np.isin(_fingerprints(test), _fingerprints(train)).sum():
        _log.warning(
            f"{repeats:,} of the {len(test):,} held-out samples are duplicates of training "
            "samples, so the accuracy may flatter."
        )


def _fingerprints(samples: Samples) -> Integers:
    """Equal for equal samples."""
    frames = pd.util.hash_pandas_object(pd.DataFrame(samples.values, copy=False), index=False)
    hashes, ends = frames.to_numpy(), samples.starts + samples.lengths
    sums = np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])
    return sums[ends] - sums[samples.starts] + 2 * hashes[samples.starts]
