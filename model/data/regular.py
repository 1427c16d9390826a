"""The quick parse, for text whose rows all have one length."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenliquid.model.data import cells
from eigenliquid.model.data.heading import Row

_VARIED = 20
_PIECE = 2**20  # bytes
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?(?:[eE][-+][0-9]+)?(?:\n|$))+")
_CLEARLY_DECIMAL = re.compile(r"[.,](\d{1,2}|\d{4,})\b|\b0[.,]")


def plain_columns(
    rows: Sequence[Row], width: int, given: str | None
) -> tuple[set[int], str | None]:
    """The columns that can be parsed as numbers at once, and the decimal mark that they prove.

    They are too varied for their spelling to matter, and their marks leave no doubt.
    """
    plain: dict[int, set[str]] = {}
    for at, column in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
        spellings = set(column) - cells.GAPS
        joined = "\n".join(spellings)
        if len(spellings) > _VARIED and _PLAIN_NUMBERS.fullmatch(joined):
            marks = {mark for mark in ".," if mark in joined}
            if given or not marks or _CLEARLY_DECIMAL.search(joined):
                plain[at] = marks
    if len(plain) == width:
        del plain[0]  # one column of text tells a row of "NA" from a row of bare separators
    marks = set().union(*plain.values(), given or "")
    return (set(plain), next(iter(marks), None)) if len(marks) < 2 else (set(), None)


def parse_regular(
    text: bytes,
    start: int,
    most_rows: int,
    separator: str,
    width: int,
    numeric: set[int],
    mark: str,
) -> list[Any] | None:
    """Arrow columns, of floats where `numeric` proves right and else of text; None if uneven."""
    for typed in [numeric, set()] if numeric else [numeric]:
        types = {str(at): pa.float64() if at in typed else pa.string() for at in range(width)}
        reader = partial(
            arrow_csv.open_csv,
            read_options=arrow_csv.ReadOptions(
                column_names=list(types), block_size=2 * _PIECE, use_threads=False
            ),
            parse_options=arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            convert_options=arrow_csv.ConvertOptions(
                column_types=types,
                null_values=list(cells.GAPS),
                decimal_point=mark,
                check_utf8=False,
            ),
        )
        with suppress(pa.ArrowInvalid):
            return _gathered(_batches(reader, text, start), most_rows, width, typed)
    return None


def _batches(reader: Callable[[Any], Any], text: bytes, start: int) -> Iterator[Any]:
    """Arrow's stream uses one core, so pieces of the text are parsed side by side."""
    whole = pa.py_buffer(text)
    if b'"' in text:  # then a line's end need not be a row's
        yield from reader(pa.BufferReader(whole[start:]))
        return
    ends = [start]
    while ends[-1] < len(text) or len(ends) == 1:
        ends.append(text.find(b"\n", ends[-1] + _PIECE) + 1 or len(text))
    pieces = (pa.BufferReader(whole[first:last]) for first, last in pairwise(ends))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for batches in pool.map(lambda piece: list(reader(piece)), pieces):
            yield from batches


def _gathered(batches: Any, most_rows: int, width: int, typed: set[int]) -> list[Any]:
    """Numbers go straight into one array, so that Arrow can use the same memory for each batch."""
    numbers = dict(zip(typed, np.empty((len(typed), most_rows)), strict=True))
    texts: dict[int, list[Any]] = {at: [] for at in range(width) if at not in typed}
    rows = 0
    for batch in batches:
        for at, column in enumerate(batch.columns):
            if at in typed:
                numbers[at][rows : rows + len(batch)] = column.to_numpy(zero_copy_only=False)
            else:
                texts[at].append(column)
        rows += len(batch)
    return [
        pa.array(numbers[at][:rows]) if at in typed else pa.chunked_array(texts[at], pa.string())
        for at in range(width)
    ]
