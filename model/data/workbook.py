"""Excel workbooks."""

import io
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import openpyxl
import pyarrow as pa

from eigenliquid.model.data import cells
from eigenliquid.model.data.grid import report_heading, table_of_grid
from eigenliquid.model.data.heading import HEAD_ROWS, Known, find_heading
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import Table, check_size, listed
from eigenliquid.model.support.errors import InputError

Sheet = list[list[Any]]

_log = logging.getLogger(__name__)


def read_workbook(
    source: str, content: bytes, dialect: Dialect, known: Known, *, series: bool
) -> Table:
    """Read the named sheet, or the first that is at least half as full as the fullest."""
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    titles = [sheet.title for sheet in book.worksheets]
    if dialect.sheet not in (None, *titles):
        raise InputError(f"{source} has no sheet {dialect.sheet!r}, only {listed(titles)}.")
    wanted = titles if dialect.sheet is None else [dialect.sheet]
    sheets = {title: _filled_part(book[title]) for title in wanted}
    title = _main_sheet(source, sheets)
    stored = sheets[title]
    if any(_is_formula(cell) for row in stored for cell in row):
        results = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        _fill_in_results(stored, _filled_part(results[title]))

    left = min(next(at for at, cell in enumerate(row) if cell is not None) for row in stored if row)
    width = max(map(len, stored))
    check_size(source, len(stored), width - left, series=series)
    stored = [[*row, *[None] * (width - len(row))][left:] for row in stored]
    grid = [["" if cell is None else cells.clean(str(cell)) for cell in row] for row in stored]
    filled = [index for index, row in enumerate(grid) if any(row)][:HEAD_ROWS]
    head = [grid[index] for index in filled]
    heading = find_heading(head, known.names, dialect.header, ragged=series) if head else None
    if heading is None or heading.start == len(head):
        raise InputError(f"{source} has no rows of data.")
    report_heading(source, head, heading)
    start = filled[heading.start]
    body = [pa.array(column, pa.string()) for column in zip(*grid[start:], strict=True)]
    names = None if heading.header is None else head[heading.header]
    table = table_of_grid(source, names, body, dialect, known.words)
    # Cells stored as numbers were spelled just above, with a point, whatever the others use.
    typed = {at for row in stored[start:] for at, cell in enumerate(row) if isinstance(cell, float)}
    columns = [replace(c, decimal=".") if c.position in typed else c for c in table.columns]
    return replace(table, columns=tuple(columns))


def _filled_part(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # writers often state a wrong size
    rows = [list(row) for row in sheet.iter_rows(values_only=True)]
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _main_sheet(source: str, sheets: Mapping[str, Sheet]) -> str:
    sizes = {title: sum(map(len, rows)) for title, rows in sheets.items()}
    if not any(sizes.values()):
        raise InputError(f"{source} has no rows of data.")
    chosen = next(title for title in sheets if 2 * sizes[title] >= max(sizes.values()))
    if others := [repr(title) for title in sheets if title != chosen and sizes[title]]:
        _log.warning(
            f"Reading the sheet {chosen!r} of {source}. Give --sheet for {listed(others)}."
        )
    return chosen


def _is_formula(cell: Any) -> bool:
    return hasattr(cell, "ref") or (isinstance(cell, str) and cell.startswith("="))


def _fill_in_results(stored: Sheet, results: Sheet) -> None:
    """A formula that was never worked out stays text: pandas writes the class "=a" as one."""
    for row, worked in zip(stored, results, strict=False):
        for at, result in enumerate(worked):
            if result is not None:
                row[at] = result
