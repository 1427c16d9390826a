"""From the body of a text file or a sheet to a `Table`: stray rows, and the decimal mark."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from eigenliquid.model.data import cells
from eigenliquid.model.data.heading import HEAD_ROWS, Heading, Row
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import Column, Table, listed
from eigenliquid.model.support.errors import InputError

_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean|count):?")

_log = logging.getLogger(__name__)


def report_heading(source: str, rows: Sequence[Row], heading: Heading) -> None:
    names = [] if heading.header is None else list(filter(None, rows[heading.header]))
    if 2 * sum(map(cells.is_number, names)) > len(names):
        _log.warning(
            f"The first row of {source} is read as names. If it is data, give --no-header."
        )
    skipped = [row for index, row in enumerate(rows[: heading.start]) if index != heading.header]
    if skipped:
        _log.info(
            f"Skipped above the data of {source}: {listed([_glimpse(r) for r in skipped], 4)}."
        )


def _glimpse(row: Row) -> str:
    return repr(" ".join(filter(None, row))[:40])


def table_of_grid(
    source: str,
    names: Row | None,
    body: Sequence[Any],
    dialect: Dialect,
    words: Collection[str],
    separator: str = "",
    mark: str | None = None,
) -> Table:
    """Make a table from Arrow columns of text, and any that were parsed with a decimal `mark`."""
    blank = _rows_reading([""] * len(body), body)
    stray = np.zeros(len(blank), bool)
    if names and not all(map(cells.is_number, filter(None, names))):
        stray = _rows_reading(names, body)
        if stray.any():
            _log.info(f"Skipped {stray.sum():,} repeats of the header in {source}.")
    stray[_end_of_data(source, body, blank, words) :] = True
    if stray.all():
        raise InputError(f"{source} has no rows of data.")
    if stray.any():
        body = [column.filter(~stray) for column in body]

    titles = [*(names or ()), *[""] * len(body)]
    columns = [
        Column(titles[index], index, content, missing=dialect.missing)
        for index, content in enumerate(body)
    ]
    while len(columns) > 1 and not columns[-1].name and _is_empty(columns[-1].content):
        columns.pop()
    return Table(
        source,
        _with_decimal_marks(source, columns, dialect.decimal, separator, mark),
        header=names is not None,
        blank_rows=tuple(np.flatnonzero(blank[~stray]).tolist()),
    )


def _is_empty(content: Any) -> bool:
    return bool(_rows_reading([""], [content]).all())


def _rows_reading(row: Row, body: Sequence[Any]) -> NDArray[np.bool_]:
    """Which rows are this one. Most fail at the first column, so the rest are seldom touched."""
    matches = np.ones(len(body[0]), bool)
    for cell, column in zip(row, body, strict=False):
        if matches.any():
            rest = column if matches.all() else column.filter(matches)
            if cells.is_text(column):
                same = pc.equal(cells.trimmed(rest), cell)
            else:
                same = pc.and_(pc.is_nan(rest), not cell)
            matches[matches] = same.to_numpy(zero_copy_only=False)
    return matches


def _end_of_data(
    source: str, body: Sequence[Any], blank: NDArray[np.bool_], words: Collection[str]
) -> int:
    """The number of rows above any totals, notes and blank rows."""
    for index in np.flatnonzero(~blank)[::-1]:
        row = [cells.printed(column[int(index)].as_py()) for column in body]
        at, word = next((at, cell) for at, cell in enumerate(row) if cell)
        note = len(body) > 2 and not any(row[at + 1 :]) and at == 0 and not cells.is_gap(word)
        if word in words or cells.is_quantity(word) or not (note or _SUMMARY.fullmatch(word)):
            return int(index) + 1
        if not index or _rows_reading([word], [body[at]]).sum() > 1:
            return int(index) + 1
        _log.warning(f"Skipped a total or note below the data of {source}: {_glimpse(row)}.")
    return 0


def _with_decimal_marks(
    source: str, columns: Sequence[Column], given: str | None, separator: str, parsed: str | None
) -> tuple[Column, ...]:
    """Give each column the mark that its cells allow. 1,234 follows the other columns."""
    if given:
        return tuple(replace(column, decimal=given) for column in columns)
    evidence = [_marked_cells(column.content) for column in columns]
    allowed = [{".", ","}.intersection(*map(cells.marks_of, found)) for found in evidence]
    proven = {mark for marks in allowed if len(marks) == 1 for mark in marks}
    proven |= {parsed} if parsed else set()
    marked = []
    for column, found, marks in zip(columns, evidence, allowed, strict=True):
        commas = [cell for cell in found if "," in cell]
        if len(marks) == 1:
            (mark,) = marks
        elif not marks:
            mark = "," if 2 * len(commas) > len(found) else "."
        elif len(proven) == 1:
            (mark,) = proven
        elif commas and (proven or separator != ";"):
            raise InputError(
                f"{commas[0]!r} in {column.quoted} of {source} can be read in two ways. Give "
                "--decimal , if the comma marks decimals, or --decimal . if it marks thousands."
            )
        else:
            mark = "," if commas else "."
        marked.append(replace(column, decimal=mark))
    return tuple(marked)


def _spread(content: Any) -> Any:
    return content.take(np.linspace(0, len(content) - 1, min(len(content), HEAD_ROWS)).astype(int))


def _marked_cells(content: Any) -> list[str]:
    """Numbers with a point or comma, from rows all over a column, without their units."""
    if not cells.is_text(content):
        return []
    sample = _spread(content)
    if not pc.any(pc.match_substring_regex(sample, "[.,]")).as_py():
        sample = _spread(content.filter(pc.match_substring(content, ",")))
    sample = pc.extract_regex(sample, r"^\W?\s*(?P<number>[-+0-9][-+\pZ0-9.,'eE]*[0-9])")
    found = pc.unique(pc.struct_field(sample, "number").drop_null())
    found = found.filter(pc.match_substring_regex(found, "[.,]"))
    # One cell of each shape is enough: 12.5 and 47.1 prove the same.
    shapes = pc.replace_substring_regex(found, "[1-9]", "1").to_pylist()
    return [
        cell
        for cell in dict(zip(shapes, found.to_pylist(), strict=True)).values()
        if cells.is_number(cell)
    ]
