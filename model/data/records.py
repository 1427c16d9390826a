"""`Records`: a file whose columns have been matched to a treatment."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.categories import Categories, categories_of
from eigenliquid.model.data.features import feature_values, warn_of_new_categories
from eigenliquid.model.data.heading import Known
from eigenliquid.model.data.matching import Match, match_columns
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.series import series_of
from eigenliquid.model.data.sources import read_table
from eigenliquid.model.data.table import Table, listed
from eigenliquid.model.data.treatment import Field, Treatment
from eigenliquid.model.data.windows import Windows, cut_windows
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Records:
    """One sample for each row, or in a log for each window."""

    table: Table
    columns: Match
    series: Samples | None = None
    windows: Windows | None = None
    groups: Integers | None = None  # per sample

    def __len__(self) -> int:
        return len(self.table if self.windows is None else self.windows.starts)

    def samples(self, treatment: Treatment) -> Samples:
        """Real values, with the gaps filled."""
        if self.series is not None:
            return self.series
        features = treatment.with_role("feature")
        values = feature_values(features, self.columns, self.table)
        if self.windows is not None:
            values = self.windows.frames(values)
        np.copyto(
            values, [each for field in features for each in field.fill], where=np.isnan(values)
        )
        if self.windows is None:
            return Samples.of_rows(values)
        return Samples(values, self.windows.starts, np.full(len(self), self.windows.length))

    def encoded(self, treatment: Treatment, design: Design) -> Samples:
        """The raw words that the core takes."""
        samples = self.samples(treatment)
        try:
            raw = samples.encoded(design)
        except InputError as error:
            raise InputError(f"{self.table.source}: {error}") from None
        _warn_of_strange_values(raw, design, treatment.with_role("feature"), self.table.source)
        return raw

    def labels(self, field: Field) -> Categories:
        """Each sample's class, numbered as the field numbers them."""
        found = categories_of(self.columns[field.position], field.levels)
        return (
            found
            if self.windows is None
            else replace(found, codes=self.windows.labels(found.codes))
        )


def _warn_of_strange_values(raw: Samples, design: Design, fields: list[Field], source: str) -> None:
    """Other units or swapped columns put most of a feature far outside the training range."""
    scaler, some = design.scaler, raw.values[:: len(raw.values) // 1000 + 1]
    offsets = np.median(some, axis=0)[scaler.channel] - scaler.centre
    far = np.abs(offsets * scaler.scale) > (3 * formats.CODE_MIDDLE << formats.SCALE_SHIFT)
    names = [field.quoted * (not field.levels) for field in fields for _ in field.fill]
    names = names or [f"channel {at + 1}" for at in range(design.channels)]
    if strange := [names[at] for at in scaler.channel[far & (scaler.lag == 0)] if names[at]]:
        _log.warning(
            f"Most values of {listed(strange)} in {source} lie far outside the training range. "
            "Check their units, and the order of the columns."
        )


def records_of(table: Table, treatment: Treatment, columns: Match) -> Records:
    groups = None
    for field in treatment.with_role("group"):
        if field.position in columns:
            groups = categories_of(columns[field.position]).codes
    if treatment.kind == "log":
        windows = cut_windows(table, groups, treatment.window, treatment.hop)
        groups = None if groups is None else groups[windows.last_rows]
        return Records(table, columns, windows=windows, groups=groups)
    series = None
    if treatment.kind == "series":
        beside = set(columns.values())
        series = series_of(table, [column for column in table.columns if column not in beside])
    elif treatment.front_end:
        from eigenliquid.model.data import audio  # loads a system library

        paths = audio.recording_paths(table, columns[treatment.with_role("audio")[0].position])
        series = Samples.of_series(audio.read_recordings(paths, treatment.front_end))
    return Records(table, columns, series, groups=groups)


def read_table_for(data: str | Path, treatment: Treatment, dialect: Dialect) -> Table:
    dialect = replace(dialect, missing=treatment.missing + dialect.missing)
    known = Known(
        names=[field.name for field in treatment.fields],
        words={word for field in treatment.fields for word in field.categories},
    )
    return read_table(data, dialect, known, series=treatment.kind == "series")


def read_records(data: str | Path, treatment: Treatment, dialect: Dialect | None = None) -> Records:
    """Read another file as the training file was read."""
    table = read_table_for(data, treatment, dialect or Dialect())
    # A row of bare separators is a record only where nothing but features would have filled it.
    if treatment.kind != "table" or len(table.columns) > len(treatment.with_role("feature")):
        table = table.without_blank_rows()
    columns = match_columns(treatment, table)
    warn_of_new_categories(treatment.with_role("feature"), columns)
    return records_of(table, treatment, columns)
