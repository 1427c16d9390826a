"""The part that each column of the training data plays."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.data.columns.identifiers import WITH_TEXT, why_identifier
from eigenliquid.model.data.columns.labels import (
    check_quantity,
    choose_labels,
    classes_of,
    optional_labels,
)
from eigenliquid.model.data.columns.matching import Match, match_columns
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.schema import Field, Kind, Role, Schema
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column, Table
from eigenliquid.model.support.errors import InputError

_SERIES_EDGE = 3  # a row that is a series has its label and ids within this many of either end
_FEW_CHANNELS = 16


def assign_roles(table: Table, options: DataOptions, *, long: bool = False) -> Schema:
    """A schema that has learned only the classes. If `long`, a series is many rows."""
    if not (table.columns or options.anomaly):
        raise InputError(f"{table.source} has no labels.")
    kind = _kind(table, options)
    signal = kind == "log" or (kind == "series" and (long or table.of_takes))
    rows_are_series = kind == "series" and table.series is None and not signal
    chosen, kept = _chosen_roles(table, options)
    free = [column for column in table.columns if column not in chosen]
    free = _edges(free) if rows_are_series else free
    ids = {
        column: reason
        for column in free
        if column not in kept and not column.in_name
        if column.position not in table.labels or options.labels
        if not rows_are_series or column.position == 0 or column.name or column.mostly_words
        if (reason := why_identifier(column, table, signal=signal) or _tells_class(column, table))
    }
    labels = _named_labels(table, options)
    if not labels and options.anomaly:
        found = optional_labels(table, [column for column in free if column not in kept], ids)
        labels = {column: False for column, objection in found.items() if not objection}
        chosen |= {
            column: ("ignored", objection) for column, objection in found.items() if objection
        }
    elif not labels:
        labels = dict.fromkeys(choose_labels(table, free, ids), False)

    def field(column: Column) -> Field | None:
        role, reason = chosen.get(column, ("id", ids[column]) if column in ids else (None, ""))
        if column in labels:
            return _label_field(column, column.position, table, labels[column], options.listens)
        if signal and reason == WITH_TEXT:
            raise InputError(
                f"{column.quoted} of {table.source} holds numbers with text attached, such as "
                f"{column.cell(len(table) // 2)!r}. Take the text off, or give --ignore."
            )
        if role is None and column.in_name:
            role = "ignored"
        elif role is None and (signal or kind == "table"):
            role = "feature"
        elif role is None and rows_are_series and not column.mostly_words:
            return None
        elif role is None:
            role, reason = "ignored", f"only the {kind} is read"
        place = {"name": column.name, "position": column.position, "in_name": column.in_name}
        return Field(**place, role=role, reason=reason)  # type: ignore[arg-type]

    # The labels go first, since their order is that of the tasks.
    ordered = [*labels, *(column for column in table.columns if column not in labels)]
    schema = Schema(
        kind=kind,
        fields=tuple(filter(None, map(field, ordered))),
        width=len(table.own_columns),
        header=table.header,
        missing=options.dialect.missing,
        name_pattern=options.name_pattern,
    )
    _check_sizes(schema, table)
    return schema


def is_long(table: Table, options: DataOptions) -> bool:
    """Whether, with --series and --group, the rows of one id are a series and not each row."""
    if not (options.series and options.group) or table.series is not None or table.files:
        return False
    chosen, _ = _chosen_roles(table, options)
    ids, names = table.find(options.group).spellings
    rest = [each for each in table.columns if each not in chosen and not each.mostly_words]
    labels = list(_named_labels(table, options))
    labels = labels or [each for each in table.columns if each not in chosen and each not in rest]

    def follows_ids(label: Column) -> bool:
        pairs = ids.astype(np.int64) * (len(table) + 1) + label.spellings[0]
        return len(np.unique(pairs)) <= 1.1 * len(names) + 2

    # The readings of a series in one row are numbered, or have no names.
    numbered = 2 * len({re.sub(r"[\d.-]+", "", each.name) for each in rest[1:]}) < len(rest)
    few = len(rest) < min(_FEW_CHANNELS, len(table) / len(names))
    many_rows = len(table) >= 2 * len(names)
    return many_rows and (few or not numbered) and (not labels or any(map(follows_ids, labels)))


def add_labels(schema: Schema, table: Table, options: DataOptions) -> tuple[Schema, Match]:
    """A trained model's schema with more labels, and its columns in this table."""
    labels = _named_labels(table, options)
    if not (labels or options.anomaly):
        return _with_new_events(schema, table, options)
    others = tuple(column for column in table.columns if column not in labels)
    whole = table.header or table.series is not None or len(table.own_columns) == schema.width
    columns = match_columns(schema, table if whole else replace(table, columns=others))
    fields, width = {field.position: field for field in schema.fields}, schema.width
    for column in labels:
        free = max(width, max(fields) + 1)
        position = next((at for at, each in columns.items() if each is column), free)
        earlier = fields.pop(position, None)
        if earlier and earlier.role in ("feature", "audio"):
            raise InputError(
                f"{column.quoted} is an input of the model, so it cannot be a label too. "
                "Train afresh with both labels."
            )
        if earlier and earlier.role == "label":
            raise InputError(f"The model already has the task {earlier.quoted}.")
        fields[position] = _label_field(column, position, table, labels[column])
        columns[position] = column
        width = width if column.in_name else max(width, position + 1)
    extended = replace(schema, fields=tuple(fields.values()), width=width)
    _check_sizes(extended, table)
    return extended, columns


def _with_new_events(schema: Schema, table: Table, options: DataOptions) -> tuple[Schema, Match]:
    """Takes of classes that a model lacks, such as another word, are a task named after them."""
    labels = schema.with_role("label")
    columns = match_columns(schema, table) if options.listens else {}
    old = next((field for field in labels if field.position in columns), None)
    if old is None or old.quantity:
        raise InputError(
            "Name the new task's column with --label or --target, or give --anomaly. "
            "For more classes of a model that listens, give --ambient or --background."
        )
    column, position = (
        columns[old.position],
        max(schema.width, *(f.position for f in schema.fields)),
    )
    field = _label_field(column, position + 1, table, quantity=False, listens=True)
    if not (new := [name for name in field.levels if all(name not in f.levels for f in labels)]):
        raise InputError(f"The model already has every class of {table.source}.")
    field = replace(field, name="+".join(new), extends=old.position)
    extended = replace(schema, fields=(*schema.fields, field))
    _check_sizes(extended, table)
    return extended, columns | {field.position: column}


def check_same_reading(schema: Schema, table: Table, options: DataOptions) -> None:
    """The options that a model was trained with may be repeated, but not changed."""
    columns = table.matched
    roles = {columns[f.position]: f.role for f in schema.fields if f.position in columns}

    def role(wanted: str) -> Role | None:
        return roles.get(table.find(wanted))

    window, hop = options.window_and_hop(schema.rate)
    differs = {
        "--series": options.series and schema.kind != "series",
        "--window": options.window is not None and window != schema.window,
        "--hop": options.hop is not None and hop != schema.hop,
        "--audio": options.audio is not None and role(options.audio) != "audio",
        "--group": options.group is not None and role(options.group) != "group",
        "--ignore": any(role(wanted) in ("feature", "audio") for wanted in options.ignore),
    }
    for flag in (flag for flag, changed in differs.items() if changed):
        raise InputError(f"{flag} differs from how the model was trained. Leave it out.")


def _named_labels(table: Table, options: DataOptions) -> dict[Column, bool]:
    """The columns of --label and then of --target, each with whether it is a quantity."""
    classes = dict.fromkeys(map(table.find, options.labels), False)
    return classes | dict.fromkeys(map(table.find, options.targets), True)


def _label_field(
    column: Column, position: int, table: Table, quantity: bool, listens: bool = False
) -> Field:
    field = Field(name=column.name, position=position, role="label", in_name=column.in_name)
    if quantity:
        check_quantity(column, table)
        return replace(field, quantity=True)
    return replace(field, levels=classes_of(column, table, 1 if listens else 2).names)


def _kind(table: Table, options: DataOptions) -> Kind:
    if table.series is not None and (options.audio is not None or options.window):
        raise InputError(
            f"{table.source} holds whole series, so --audio and --window do not apply."
        )
    if table.sound or options.audio is not None:
        return "audio"
    if options.window:
        return "log"
    return "series" if options.series or table.series is not None or table.files else "table"


def _chosen_roles(
    table: Table, options: DataOptions
) -> tuple[dict[Column, tuple[Role | None, str]], list[Column]]:
    """The roles that the user gave, with the reasons to report, and the columns to keep."""
    flags: list[tuple[str, Role, Sequence[str | None]]] = [
        ("--label", "label", options.labels),
        ("--target", "label", options.targets),
        ("--audio", "audio", ["1" if table.sound else options.audio]),
        ("--keep", "feature", options.keep),
        ("--group", "group", [options.group]),
        ("--ignore", "ignored", options.ignore),
    ]
    taken: dict[Column, tuple[Role, str]] = {}
    for flag, role, wanted in flags:
        for column in (table.find(each) for each in wanted if each is not None):
            _, earlier = taken.setdefault(column, (role, flag))
            if earlier != flag and (earlier, flag) != ("--group", "--ignore"):
                raise InputError(f"{column.quoted} is given to both {earlier} and {flag}.")
    kept = [column for column, (role, _) in taken.items() if role == "feature"]
    return {
        column: (role, flag * (role != "audio"))
        for column, (role, flag) in taken.items()
        if column not in kept
    }, kept


def _tells_class(column: Column, table: Table) -> str | None:
    """In a folder's recordings, a column that repeats the class or a note must not be a channel."""
    if not table.of_takes:
        return None
    if cells.loosely(column.name) in cells.LABEL_NAMES - {"y"}:
        return "it is named as a label"
    if column.mostly_words:
        changes = np.diff(column.spellings[0]).astype(bool) & ~table.origin["damaged"][1:]
        if changes.sum() < len(table.files) + table.origin["damaged"].sum():
            return "it is the same throughout a recording"
    return None


def _edges(columns: Sequence[Column]) -> list[Column]:
    """The columns at the ends that are whole numbers or text, which readings seldom are."""
    ends = dict.fromkeys([*columns[:_SERIES_EDGE], *columns[-_SERIES_EDGE:]])
    return [c for c in ends if c.mostly_words or np.array_equal(c.values, c.values.round())]


def _check_sizes(schema: Schema, table: Table) -> None:
    titles = [field.title for field in schema.with_role("label")]
    for title in {title for title in titles if titles.count(title) > 1}:
        raise InputError(f"Two labels of {table.source} are named {title!r}. Rename one.")
    if (features := len(schema.with_role("feature"))) > limits.MAX_INPUTS:
        raise InputError(
            f"{table.source} has {features:,} features; the limit is {limits.MAX_INPUTS:,}. "
            "If each row is a time series, give --series."
        )
