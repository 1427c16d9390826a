"""The part that each column of a training file plays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.contract import limits
from eigenliquid.model.data.identifiers import BY_NAME, why_identifier
from eigenliquid.model.data.labels import choose_labels, classes_of
from eigenliquid.model.data.matching import Match, match_columns
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.table import Column, Table
from eigenliquid.model.data.treatment import Field, Kind, Role, Treatment
from eigenliquid.model.support.errors import InputError

_SERIES_EDGE = 3  # a row that is a series has its label and ids within this many of either end


def assign_roles(table: Table, options: DataOptions) -> Treatment:
    """A treatment that has learned nothing from the values yet, but for the classes."""
    kind = _kind(table, options)
    chosen = _chosen_roles(table, options)
    kept = {table.find(wanted).position for wanted in options.keep}
    free = [column for column in table.columns if column.position not in chosen]
    reasons = {at: "--ignore" for at, role in chosen.items() if role == "ignored"}
    reasons |= {at: "--group" for at, role in chosen.items() if role == "group"}

    rows_are_series = kind == "series" and table.series is None
    if rows_are_series:
        free = _edges(free)
    ids = {
        column: reason
        for column in free
        if column.position not in kept and (column.position not in table.labels or options.labels)
        if not rows_are_series or column.position == 0 or column.name or _is_text(column)
        if (reason := why_identifier(column, table, log=kind == "log"))
    }
    if not table.columns:
        raise InputError(f"{table.source} has no labels.")
    labels = list(dict.fromkeys(map(table.find, options.labels)))
    if not labels:
        possible = [column for column in free if ids.get(column, BY_NAME) == BY_NAME]
        labels = choose_labels(table, possible, list(ids))
    for column, reason in ids.items():
        chosen[column.position], reasons[column.position] = "id", reason
    for column in labels:
        chosen[column.position], reasons[column.position] = "label", ""

    def field(column: Column) -> Field | None:
        role, reason = chosen.get(column.position), reasons.get(column.position, "")
        if role is None and kind in ("table", "log"):
            role = "feature"
        elif role is None and rows_are_series and not _is_text(column):
            return None
        elif role is None:
            role, reason = "ignored", f"only the {kind} is read"
        levels = classes_of(column, table).names if role == "label" else ()
        return Field(
            name=column.name, position=column.position, role=role, reason=reason, levels=levels
        )

    # The labels go first, since their order is that of the tasks.
    ordered = [*labels, *(column for column in table.columns if column not in labels)]
    treatment = Treatment(
        kind=kind,
        fields=tuple(filter(None, map(field, ordered))),
        width=len(table.columns),
        header=table.header,
        missing=options.dialect.missing,
        window=options.window or 0,
        hop=options.hop or -(-(options.window or 0) // 2),
    )
    _check_sizes(treatment, table)
    return treatment


def add_labels(
    treatment: Treatment, table: Table, wanted: Sequence[str]
) -> tuple[Treatment, Match]:
    """A trained model's treatment with more labels, and its columns in this table."""
    if not wanted:
        raise InputError("Name the new task's column with --label.")
    labels = list(dict.fromkeys(map(table.find, wanted)))
    others = tuple(column for column in table.columns if column not in labels)
    whole = table.header or table.series is not None or len(table.columns) == treatment.width
    columns = match_columns(treatment, table if whole else replace(table, columns=others))
    fields, width = {field.position: field for field in treatment.fields}, treatment.width
    for column in labels:
        position = next((at for at, each in columns.items() if each is column), width)
        earlier = fields.pop(position, None)
        if earlier and earlier.role in ("feature", "audio"):
            raise InputError(
                f"{column.quoted} is an input of the model, so it cannot be a label too. "
                "Train afresh with both labels."
            )
        if earlier and earlier.role == "label":
            raise InputError(f"The model already has the task {earlier.quoted}.")
        levels = classes_of(column, table).names
        fields[position] = Field(name=column.name, position=position, role="label", levels=levels)
        columns[position], width = column, max(width, position + 1)
    extended = replace(treatment, fields=tuple(fields.values()), width=width)
    _check_sizes(extended, table)
    return extended, columns


def check_same_reading(
    treatment: Treatment, table: Table, columns: Match, options: DataOptions
) -> None:
    """The options that a model was trained with may be repeated, but not changed."""
    roles = {columns[f.position]: f.role for f in treatment.fields if f.position in columns}

    def role(wanted: str) -> Role | None:
        return roles.get(table.find(wanted))

    differs = {
        "--series": options.series and treatment.kind != "series",
        "--window": options.window not in (None, treatment.window),
        "--hop": options.hop not in (None, treatment.hop),
        "--audio": options.audio is not None and role(options.audio) != "audio",
        "--group": options.group is not None and role(options.group) != "group",
        "--ignore": any(role(wanted) in ("feature", "audio") for wanted in options.ignore),
    }
    for flag in (flag for flag, changed in differs.items() if changed):
        raise InputError(f"{flag} differs from how the model was trained. Leave it out.")


def _kind(table: Table, options: DataOptions) -> Kind:
    if table.series is not None and (options.audio is not None or options.window):
        raise InputError(
            f"{table.source} holds whole series, so --audio and --window do not apply."
        )
    if options.series or table.series is not None:
        return "series"
    return "audio" if options.audio is not None else "log" if options.window else "table"


def _chosen_roles(table: Table, options: DataOptions) -> dict[int, Role]:
    """The roles that the user gave, by position."""
    flags: list[tuple[str, Role, Sequence[str | None]]] = [
        ("--label", "label", options.labels),
        ("--audio", "audio", [options.audio]),
        ("--keep", "feature", options.keep),
        ("--group", "group", [options.group]),
        ("--ignore", "ignored", options.ignore),
    ]
    taken: dict[int, tuple[str, Role]] = {}
    for flag, role, wanted in flags:
        for column in (table.find(each) for each in wanted if each is not None):
            earlier, _ = taken.setdefault(column.position, (flag, role))
            harmless = flag == "--ignore" and earlier in ("--ignore", "--group")
            if earlier != flag and not harmless:
                raise InputError(f"{column.quoted} is given to both {earlier} and {flag}.")
    return {position: role for position, (_, role) in taken.items() if role != "feature"}


def _edges(columns: Sequence[Column]) -> list[Column]:
    """The columns at the ends that are whole numbers or text, which frames seldom are."""
    ends = dict.fromkeys([*columns[:_SERIES_EDGE], *columns[-_SERIES_EDGE:]])
    return [
        column
        for column in ends
        if _is_text(column) or np.array_equal(column.values, column.values.round())
    ]


def _is_text(column: Column) -> bool:
    return len(column.word_rows) > np.isfinite(column.values).sum()


def _check_sizes(treatment: Treatment, table: Table) -> None:
    titles = [field.title for field in treatment.with_role("label")]
    for title in {title for title in titles if titles.count(title) > 1}:
        raise InputError(f"Two labels of {table.source} are named {title!r}. Rename one.")
    features = len(treatment.with_role("feature"))
    if features > limits.MAX_INPUTS:
        raise InputError(
            f"{table.source} has {features:,} features; the limit is {limits.MAX_INPUTS:,}. "
            "If each row is a time series, give --series."
        )
