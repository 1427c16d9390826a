"""Text tables: CSV and its kin."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eigenliquid.model.data import cells
from eigenliquid.model.data.grid import report_heading, table_of_grid
from eigenliquid.model.data.heading import HEAD_ROWS, Known, Row, find_heading, usual_width
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.regular import parse_regular, plain_columns
from eigenliquid.model.data.separators import WHOLE_LINES, Separator, likely_separators
from eigenliquid.model.data.table import Table, check_size
from eigenliquid.model.support.errors import InputError

_HEAD_BYTES = 2**18
# A mark that begins a cell, as in "#id,a" or "#FF0000,1", makes no comment.
_OPENING = re.compile(rb'(?:(?:[#%](?![^\s,;]*[,;\t]\S).*|```.*|"?sep=."?|[ \t]*)\n)*')

_log = logging.getLogger(__name__)


class _UnevenRows(InputError):
    """Another reading of the white space may mend this."""


class _NamesDoNotFit(_UnevenRows):
    """Where words are split at spaces, the line may be a title instead."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def read_delimited(
    source: str, text: bytes, dialect: Dialect, known: Known, *, series: bool
) -> Table:
    """With `series`, rows may differ in length."""
    text = _without_comments(text)
    head, lines = _head_of(text), text.count(b"\n")
    check_size(source, lines - 1, 1)
    separators = likely_separators(head)
    if head.partition(b"\n")[0].decode() in known.names and separators[0].character in " \t":
        separators = [WHOLE_LINES]  # one column, of paths with spaces in them, say
    failures = []
    for separator in separators:
        try:
            rewritten = separator.rewrite(text)
            return _read_with(separator, source, rewritten, lines, dialect, known, series)
        except _UnevenRows as error:
            failures.append(error)
        except csv.Error as error:
            raise InputError(f"{source} is no table, or has a quote left open: {error}.") from None
    failure, separator = failures[0], separators[0]
    if isinstance(failure, _NamesDoNotFit) and separator.is_white_space and not dialect.header:
        *above, below = separator.rewrite(text).split(b"\n", failure.line)
        words = above[-1].decode().split()
        if set(map(cells.loosely, words)).isdisjoint(map(cells.loosely, known.names)):
            _log.warning(
                f"Line {failure.line:,} of {source} does not have one name for each column, so it "
                f"is skipped as a title: {' '.join(words)[:40]!r}."
            )
            text, dialect = b"\n" * failure.line + below, replace(dialect, header=False)
            return _read_with(separator, source, text, lines, dialect, known, series)
    raise failure


def _read_with(
    separator: Separator,
    source: str,
    text: bytes,
    lines: int,
    dialect: Dialect,
    known: Known,
    series: bool,
) -> Table:
    opening = _head_of(text)
    filled = (record for record in separator.records(opening) if "".join(record[1]).strip())
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{source} has no rows of data.")
    check_size(source, lines - 1, usual_width([row for _, row in head]), series=series)
    rows = [[cells.clean(cell) for cell in row] for _, row in head]
    heading = find_heading(rows, known.names, dialect.header, ragged=series)
    width = usual_width(rows[heading.start :] or rows)
    above = head[heading.start - 1][0] if heading.start else 0
    skipped = sum(map(len, islice(io.BytesIO(opening), above)))
    numeric, mark = plain_columns(rows[heading.start :], width, dialect.decimal)
    body, character = None, separator.character
    # Arrow would take a quote after a space for text.
    if b'"' not in text or not (text.count(b'"') % 2 or f'{character} "'.encode() in text):
        body = parse_regular(text, skipped, lines + 1, character, width, numeric, mark or ".")
    if body is None:
        records = separator.records(text[skipped:])
        body = _parse_ragged(source, records, above, None if series else width)
    if not body:
        raise InputError(f"{source} has no rows of data.")
    if b'"' in text:
        _check_quotes(source, body, character)
    names = None
    if heading.header is not None:
        names = _fit_names(source, rows[heading.header], head[heading.header][0], body, series)
    report_heading(source, rows, heading)
    return table_of_grid(source, names, body, dialect, known.words, character, mark)


def _head_of(text: bytes) -> bytes:
    """Whole lines from the start: enough of them, even when they are long."""
    fourth = re.match(rb"(?:.*\n?){4}", text)
    end = text.find(b"\n", max(_HEAD_BYTES, fourth.end() if fourth else 0))
    return text if end < 0 else text[: end + 1]


def _without_comments(text: bytes) -> bytes:
    """Blank the opening comments, but keep the names that `numpy.savetxt` writes as one."""
    opening = _OPENING.match(text)
    if not opening or not opening[0].strip():
        return text
    *comments, last = opening[0].decode().rstrip().split("\n")
    if not re.match(r"#\s*\w[^:]*$|%.*\w[,;\t]\w", last):
        last = ""
    gap = "\n" * (opening[0].count(b"\n") - len(comments))
    kept = "\n" * len(comments) + re.sub(r"^#\s+", "", last) + gap
    return b"".join([kept.encode(), memoryview(text)[opening.end() :]])


def _check_quotes(source: str, body: Sequence[Any], separator: str) -> None:
    """A quote left open swallows the rows below it."""
    row_inside = rf"\n([^\n]*\x{{{ord(separator):x}}}\S){{{min(len(body) - 1, 20)}}}"
    for column in body if len(body) > 2 else ():
        if cells.is_text(column) and pc.any(pc.match_substring(column, "\n")).as_py():
            row = pc.index(pc.match_substring_regex(column, row_inside), True).as_py()
            if row >= 0:
                raise InputError(
                    f"A quote is left open in data row {row + 1:,} of {source}, at "
                    f"{column[row].as_py()[:30]!r}."
                )


def _parse_ragged(
    source: str, records: Iterator[tuple[int, list[str]]], above: int, width: int | None
) -> list[Any]:
    """Rows may differ by trailing separators, and notes may follow them. No width allows any."""
    rows, odd = [], []
    for line, row in records:
        filled = len(row)
        while filled and not row[filled - 1].strip():
            filled -= 1
        if width is None or filled <= width <= len(row) or not filled:
            rows.append((line, row[:filled]))
        elif not row[0].startswith(("#", "```")):
            odd.append((line, row))
    if width is not None:
        used = max((len(row) for _, row in rows), default=0)
        rows += [(line, row) for line, row in odd if used <= len(row) < width]
        last = max((line for line, _ in rows), default=0)
        for line, row in odd:
            if used <= len(row) < width:
                continue
            if line < last or len(row) > width or any(map(cells.is_quantity, row)):
                raise _UnevenRows(
                    f"Line {above + line:,} of {source} has {len(row)} fields, where the others "
                    f"have {width}. Look there for a lost or extra separator or quote."
                )
            _log.warning(f"Skipped a note below the data of {source}: {' '.join(row)[:40]!r}.")
    columns = zip_longest(*(row for _, row in sorted(rows)), fillvalue="")
    body = [pa.array(column, pa.string()) for column in columns]
    return body + [pa.array([""] * len(rows))] * ((width or 0) - len(body)) if body else []


def _fit_names(source: str, names: Row, line: int, body: Sequence[Any], series: bool) -> Row:
    """Check that each name stands over its own column."""
    used = len(body)
    while used > 1 and not any(map(cells.printed, body[used - 1][:HEAD_ROWS].to_pylist())):
        used -= 1
    given = max(index + 1 for index, name in enumerate(names) if name)
    if series or (used <= len(names) and given <= len(body)):
        return names
    first = body[0][:HEAD_ROWS].to_pylist()
    if len(names) == used - 1 and len(set(first)) == len(first):
        return ["", *names]  # R and pandas print no name over the row names
    raise _NamesDoNotFit(
        f"The header of {source} has {given} names, but its rows have {used} fields. "
        "Look for a separator inside a name or a value, such as a decimal comma.",
        line,
    )
