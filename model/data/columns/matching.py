"""Finding a model's columns in another file: by name where there are names, else by place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from eigenliquid.model.data.columns.categories import MISSING, categories_of
from eigenliquid.model.data.columns.identifiers import why_identifier
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.schema import Field, Role, Schema
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column, Table
from eigenliquid.model.support.errors import InputError

_NEEDED: tuple[Role, ...] = ("feature", "audio")
_OPTIONAL: tuple[Role, ...] = ("label", "id", "ignored", "group", "unused")

_GLANCE = 2000  # rows that are enough to know a column by

Match = dict[int, Column]  # by the field's position


def match_columns(schema: Schema, table: Table) -> Match:
    """The column of every feature, and of each other field that the data has."""
    if added := [field for field in schema.fields if field.extends is not None]:
        first = tuple(field for field in schema.fields if field.extends is None)
        match = match_columns(replace(schema, fields=first), table)
        return match | {f.position: match[f.extends] for f in added if f.extends in match}
    _check_kind(schema, table)
    own = replace(schema, fields=tuple(field for field in schema.fields if not field.in_name))
    file = replace(table, columns=table.own_columns)
    if table.sound:
        match = {schema.with_role("audio")[0].position: table.columns[0]}
    elif table.of_takes and not schema.rows_are_readings:
        match = _by_name(own.fields, file)
    elif schema.kind == "series" and (table.series is not None or not schema.rows_are_readings):
        match = _beside_series(replace(own, fields=tuple(own.with_role(*_OPTIONAL))), file)
    else:
        match = _features_and_rest(own, file)
    # What a file's name gave in training may be a column here, and the other way round.
    spare = tuple(column for column in table.columns if column not in match.values())
    lacking = [f for f in schema.fields if f.position not in match and f.role in _OPTIONAL]
    match |= _by_name(lacking, replace(table, columns=spare))
    labels = schema.with_role("label")
    if len(labels) == 1 and labels[0] in lacking:
        stated = [each for each in spare if each.position in table.labels]
        named = [c for c in spare if cells.loosely(c.name) in cells.LABEL_NAMES - {"y"}]
        found = match.get(labels[0].position)
        for column in [*stated, *named][:1]:
            if (labels[0].in_name or column.in_name) and (not found or found.name == "class"):
                match[labels[0].position] = column
    if len(labels) == 1 and table.timed:
        match[labels[0].position] = table.columns[table.labels[0]]
    return match


def group_of(schema: Schema, columns: Match) -> Column | None:
    return next((columns.get(field.position) for field in schema.with_role("group")), None)


def _check_kind(schema: Schema, table: Table) -> None:
    what = "sound" if table.sound else "recordings" if table.files else "series"
    kinds = {"sound": ["audio"], "recordings": ["series", "log"], "series": ["series"]}[what]
    if (table.sound or table.files or table.series is not None) and schema.kind not in kinds:
        raise InputError(
            f"{table.source} holds {what}, and the model was not trained on such data."
        )


def _features_and_rest(schema: Schema, table: Table) -> Match:
    fields = sorted(schema.fields, key=lambda field: field.position)
    names = [field.name for field in fields]
    if any(names) and names == [column.name for column in table.columns]:
        return dict(zip((field.position for field in fields), table.columns, strict=True))
    named = _by_name(fields, table, any_unit=bool(schema.units))
    needed = schema.with_role(*_NEEDED)
    absent = [field for field in needed if field.position not in named]
    if not absent:
        return named | _unnamed_label(schema, table, named)
    if not (schema.header and table.header):
        placed = _by_place(schema, fields, table)
        if all(placed.get(at, column) is column for at, column in named.items()):
            if table.header and any(field.name for field in needed):
                log.warning(
                    f"The names in {table.source} are not the model's, so its columns are read in "
                    f"the order {listed([field.quoted for field in needed])}."
                )
            elif table.header or schema.header:
                log.info(f"The columns of {table.source} are matched by their order.")
            return placed
    raise InputError(
        f"{table.source} lacks {len(absent):,} of the model's {len(needed):,} features: "
        f"{listed([field.quoted for field in absent])}. "
        f"It has {listed([column.quoted for column in table.columns])}."
    )


def _by_name(fields: Sequence[Field], table: Table, *, any_unit: bool = False) -> Match:
    """A column goes to the field that spells its name most nearly."""
    match: Match = {}
    for spell in (str, str.casefold, cells.loosely, _without_unit):
        taken = {column.position for column in match.values()}
        free: dict[str, list[Column]] = {}
        for column in table.columns:
            if column.name and column.position not in taken:
                strict = spell is _without_unit and not any_unit
                name = cells.loosely(column.name) if strict else spell(column.name)
                free.setdefault(name, []).append(column)
        wanted: dict[str, list[Field]] = {}
        for field in fields:
            if field.name and field.position not in match:
                wanted.setdefault(spell(field.name), []).append(field)
        for name, namesakes in wanted.items():
            found = free.get(name, [])
            if len(found) == len(namesakes):
                match |= zip((field.position for field in namesakes), found, strict=True)
            elif len(found) > len(namesakes) and namesakes[0].role in _NEEDED:
                raise InputError(
                    f"{len(found)} columns of {table.source} are named {namesakes[0].quoted}. "
                    "Rename them."
                )
    return match


def _without_unit(name: str) -> str:
    """A file may leave out the model's unit, as in "mass (g)", but may not give another."""
    return cells.loosely(re.sub(r"[(\[].*[)\]]$", "", name))


def _unnamed_label(schema: Schema, table: Table, named: Match) -> Match:
    """A sole label that goes by another name here, known by its classes."""
    labels = schema.with_role("label")
    if schema.header or len(labels) != 1 or labels[0].position in named:
        return {}
    rest = [column for column in table.columns if column not in named.values()]
    found = [column for column in rest if _holds_classes(column, labels[0])]
    return {labels[0].position: found[0]} if len(found) == 1 else {}


def _by_place(schema: Schema, fields: Sequence[Field], table: Table) -> Match:
    """Try the training file's layout, less its label, ids and so on. The values settle a tie."""
    signal = schema.rows_are_readings
    unnumbered = [
        each
        for each in table.columns
        if each.position or not why_identifier(each, table, signal=signal)
    ]
    for columns in (table.columns, unnumbered):
        layouts = [each for each in _layouts(fields) if len(each) == len(columns)]
        scored = [(_evidence(each, columns, table, signal), each) for each in layouts]
        if scored := [(score, layout) for score, layout in scored if score is not None]:
            best = max(score or 0 for score, _ in scored)
            matches = [
                dict(zip((field.position for field in layout), columns, strict=True))
                for score, layout in scored
                if score == best
            ]
            needed = [field.position for field in schema.with_role(*_NEEDED)]
            if len({tuple(match[at] for at in needed) for match in matches}) > 1:
                raise InputError(
                    f"The {len(columns)} columns of {table.source} fit the model in more than one "
                    "way. Give them names, or give just the features."
                )
            return matches[0]
    features = len(schema.with_role(*_NEEDED))
    raise InputError(
        f"The {len(table.columns):,} columns of {table.source} do not match the model, which reads "
        f"{features:,} features from a file of {schema.width:,} columns."
    )


def _layouts(fields: Sequence[Field]) -> Iterator[Sequence[Field]]:
    roles = [role for role in _OPTIONAL if any(field.role == role for field in fields)]
    for count in range(len(roles) + 1):
        for dropped in combinations(roles, count):
            layout = [field for field in fields if field.role not in dropped]
            yield layout
            labels = [field for field in layout if field.role == "label"]
            rest = [field for field in layout if field.role != "label"]
            if labels:
                yield from ([*rest, *labels], [*labels, *rest])


def _evidence(
    layout: Sequence[Field], columns: Sequence[Column], table: Table, signal: bool
) -> float | None:
    """How well the values bear a layout out, or None if they rule it out."""
    in_order = [field.position for field in layout] == sorted(field.position for field in layout)
    score = 0.5 * in_order
    for field, column in zip(layout, columns, strict=True):
        if field.quantity:
            score -= 4 * column.mostly_words
        elif field.role == "label":
            if _holds_classes(column, field):
                score += 1
            elif column.numeric and not _could_be_labels(column, field):
                return None
        elif field.role == "id":
            score += 1 if why_identifier(column, table, signal=signal) else -1
        elif field.role == "feature" and not field.levels:
            score -= 4 * (2 * len(column.word_rows) > len(table))
    return score


def _holds_classes(column: Column, field: Field) -> bool:
    codes = categories_of(column.take(slice(_GLANCE)), field.levels).codes
    return 2 * np.sum(codes >= len(field.levels)) <= np.sum(codes != MISSING)


def _could_be_labels(column: Column, field: Field) -> bool:
    """Whether numbers may be the classes under other names, or stand in for unknown ones."""
    values = np.unique(column.values[np.isfinite(column.values)])
    return (
        len(values) <= len(field.levels) < len(column.values) and (values == values.round()).all()
    )


def _beside_series(schema: Schema, table: Table) -> Match:
    """The columns that are not readings. They lie at either end of a row, if they are there."""
    match = _by_name(schema.fields, table)
    labels = schema.with_role("label")
    if table.series is not None and len(labels) == len(table.labels) == 1:
        return match | {labels[0].position: table.columns[table.labels[0]]}
    fields, width = sorted(schema.fields, key=lambda field: field.position), len(table.columns)
    if table.header and schema.header:
        fields = [field for field in fields if not field.name]
    for field in fields:
        from_end = width - (schema.width - field.position)
        places = [field.position if 2 * field.position < schema.width else from_end]
        places += [0, width - 1] if field.role == "label" else []
        for column in (table.columns[at] for at in places if 0 <= at < width):
            free = field.position not in match and column not in match.values()
            if free and _plays(column, field, table, schema):
                match[field.position] = column
    return match


def _plays(column: Column, field: Field, table: Table, schema: Schema) -> bool:
    width = len(table.columns)
    same_width = width == schema.width > 1
    if not column.numeric:
        return True
    if field.quantity:
        return same_width
    if field.role != "label":
        return same_width or bool(why_identifier(column, table))
    if not np.isfinite(column.values).any():
        return same_width
    if same_width:
        whole = np.array_equal(column.values, column.values.round(), equal_nan=True)
        return whole or _holds_classes(column, field)
    if not _holds_classes(column, field):
        return False
    if width == schema.width - len(schema.with_role("label")):
        # There is just room for the readings, and padding or small integers can pass for classes.
        beside = table.columns[min(abs(column.position - 1), width - 1)]
        if not column.values.any() or _holds_classes(beside, field):
            return False
    log.info(f"In {table.source}, {column.quoted} is taken for the label, and not for a reading.")
    return True
