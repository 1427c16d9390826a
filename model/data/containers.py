"""Tables in files that state their own structure: workbooks, ARFF, Parquet and NumPy."""

import logging
import re
import zipfile
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import arff
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from eigenliquid.model.data import cells
from eigenliquid.model.data.grid import report_heading, table_of_grid
from eigenliquid.model.data.heading import HEAD_ROWS, LABEL_NAMES, find_heading
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import MAX_FILE_BYTES, Column, Table, check_size, listed
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)


def read_workbook(path: Path, dialect: Dialect, known: Collection[str], *, series: bool) -> Table:
    """Read the first sheet that is at least half as full as the fullest."""
    _check_unpacked_size(path)
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {sheet.title: _filled_part(sheet) for sheet in book.worksheets}
    sizes = {name: sum(map(len, rows)) for name, rows in sheets.items()}
    chosen = next(name for name in sheets if 2 * sizes[name] >= max(sizes.values()))
    if others := [repr(name) for name in sheets if name != chosen and sizes[name]]:
        _log.warning(f"Reading the sheet {chosen!r} of {path}, and not {listed(others)}.")
    if not sizes[chosen]:
        raise InputError(f"{path} has no rows of data.")

    stored = sheets[chosen]
    left = min(next(i for i, cell in enumerate(row) if cell is not None) for row in stored if row)
    width = max(map(len, stored))
    check_size(str(path), len(stored), width - left, series=series)
    stored = [[*row, *[None] * (width - len(row))][left:] for row in stored]
    grid = [["" if cell is None else cells.clean(str(cell)) for cell in row] for row in stored]
    filled = [index for index, row in enumerate(grid) if any(row)][:HEAD_ROWS]
    head = [grid[index] for index in filled]
    heading = find_heading(head, known, dialect.header)
    report_heading(str(path), head, heading)
    if heading.start == len(head):
        raise InputError(f"{path} has no rows of data.")
    start = filled[heading.start]
    body = [pa.array(column, pa.string()) for column in zip(*grid[start:], strict=True)]
    names = None if heading.header is None else head[heading.header]
    table = table_of_grid(str(path), names, body, dialect)
    # Cells stored as numbers were spelled just above, with a point, whatever the others use.
    typed = {at for row in stored[start:] for at, cell in enumerate(row) if isinstance(cell, float)}
    columns = [replace(c, decimal=".") if c.position in typed else c for c in table.columns]
    return replace(table, columns=tuple(columns))


def _filled_part(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()  # writers often state a wrong size
    rows = [list(row) for row in sheet.iter_rows(values_only=True)]
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    return rows


def read_arff(source: str, text: str, dialect: Dialect, *, series: bool) -> Table:
    """Read dense or sparse ARFF. By Weka's custom the label is last, if that is nominal."""
    if re.search(r"(?im)^\s*@attribute\s.*\srelational\s*$", text):
        raise InputError(f"{source} has relational attributes. Use the set's .ts file instead.")
    # The library knows no dates, and would cut the fractions off an "integer".
    declaration = r"""(?im)^([ \t]*@attribute)\s+('.*'|".*"|\S+)\s+"""
    text = re.sub(declaration + r"date\b.*", r"\1 \2 string", text)
    text = re.sub(declaration + r"(integer|real|numeric)\b.*", r"\1 \2 numeric", text)
    text = re.sub(r"(?im)^([ \t]*@(attribute|relation))\t", r"\1 ", text)
    content = arff.loads(text)
    attributes, rows = content["attributes"], content["data"]
    check_size(source, len(rows), len(attributes), series=series)
    columns = [
        _column(name, index, pa.array(values), dialect, nominal=isinstance(kind, list))
        for index, ((name, kind), values) in enumerate(
            zip(attributes, zip(*rows, strict=True), strict=False)
        )
    ]
    named = [each for each in columns if cells.loosely(each.name) in LABEL_NAMES and each.nominal]
    labels = tuple(column.position for column in (named or columns)[-1:] if column.nominal)
    return Table(source, tuple(columns), header=True, labels=labels)


def read_parquet(path: Path, dialect: Dialect, *, series: bool) -> Table:
    with parquet.ParquetFile(path) as file:
        check_size(str(path), file.metadata.num_rows, file.metadata.num_columns, series=series)
        content = file.read()
    columns = (
        _column(name, index, content[index], dialect)
        for index, name in enumerate(content.column_names)
    )
    return Table(str(path), tuple(columns), header=True)


def read_arrays(path: Path, dialect: Dialect, *, series: bool) -> Table:
    """Read the arrays of an .npz file that are as long as its largest, or one .npy array."""
    if zipfile.is_zipfile(path):
        _check_unpacked_size(path)
        with np.load(path) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive}
    elif path.suffix.lower() == ".npy":
        arrays = {"x": np.load(path)}
    else:
        raise InputError(f"{path} is not an .npz file, or is cut short.")
    main = max(arrays, key=lambda name: arrays[name].size)
    features = arrays[main]
    if not 1 <= features.ndim <= 3:
        raise InputError(
            f"The array {main!r} of {path} has shape {features.shape}. It must be "
            "(rows, features) or (cases, channels, time)."
        )
    beside = {
        name: array
        for name, array in arrays.items()
        if name != main
        and array.shape[:1] == features.shape[:1]
        and array.ndim < 3
        and ("test" in name.lower()) == ("test" in main.lower())
    }
    if others := [f"{n!r} {a.shape}" for n, a in arrays.items() if n != main and n not in beside]:
        _log.warning(
            f"Left out of {path}, whose data has {len(features):,} rows: {listed(others)}."
        )
    check_size(
        str(path),
        len(features),
        features.shape[-1] if features.ndim > 1 else 1,
        series=series or features.ndim == 3,
    )
    if features.ndim == 1:  # one array per column
        parts = [(name, array) for name, array in arrays.items() if name == main or name in beside]
    else:
        parts = [("", features)] * (features.ndim == 2) + list(beside.items())
    named = [pair for name, array in parts for pair in _named_columns(name, array)]
    columns = tuple(
        _column(name, index, pa.array(values), dialect)
        for index, (name, values) in enumerate(named)
    )
    sole = features.ndim > 1 and len(beside) == 1
    return Table(
        str(path),
        columns,
        header=features.ndim == 1,
        labels=tuple(column.position for column in columns if sole and column.name),
        series=list(features.astype(np.float64)) if features.ndim == 3 else None,
    )


def _named_columns(name: str, array: Any) -> Iterable[tuple[str, Any]]:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names:
        return [(field, array[field]) for field in array.dtype.names]
    if array.ndim == 1 or array.shape[1] == 1:
        return [(name, array.ravel())]
    return [(name and f"{name}{index + 1}", column) for index, column in enumerate(array.T)]


def _column(name: str, index: int, content: Any, dialect: Dialect, nominal: bool = False) -> Column:
    """A column of numbers stays so. Booleans, dates and categories become text."""
    if pa.types.is_dictionary(content.type):
        content = content.cast(content.type.value_type)
    if pa.types.is_boolean(content.type):
        content = pc.if_else(content, "True", "False")
    elif pa.types.is_float16(content.type):
        content = content.cast(pa.float64())
    elif pa.types.is_nested(content.type):
        raise InputError(f"Column {name!r} holds lists or records. Give each value a column.")
    elif not (pa.types.is_integer(content.type) or pa.types.is_floating(content.type)):
        content = content.cast(pa.string())
    decimal = dialect.decimal or "."
    return Column(cells.clean(name), index, content, decimal, dialect.missing, nominal)


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes.")
