"""Text tables: CSV and its kin. The first block shows the layout, and Arrow parses every block."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from eigenliquid.model.data.notices import log
from eigenliquid.model.data.read import decorations, tidy
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.files import PADDING
from eigenliquid.model.data.read.heading import HEAD_ROWS, Row, find_heading, usual_width
from eigenliquid.model.data.read.separators import WHOLE_LINES, Separator, likely_separator
from eigenliquid.model.data.signals.clock import rate_stated_in
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column, Table, check_size, joined, origins
from eigenliquid.model.support.errors import InputError

_HEAD_CHARACTERS = 2**18
_VARIED = 20
# A mark that begins a cell, as in "#id,a" or "#FF0000,1", makes no comment.
_OPENING = re.compile(
    r'(?:(?:[#%](?![^\s,;]*[,;\t]\S)[^\r\n]*|```[^\r\n]*|"?sep=."?|[ \t]*)(?:\r\n?|\n))*'
)
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?(?:[eE][-+][0-9]+)?(?:\n|$))+")
_CLEARLY_DECIMAL = re.compile(r"[.,](\d{1,2}|\d{4,})\b|\b0[.,]")


@dataclass(frozen=True, kw_only=True)
class _Layout:
    source: str
    expected: Expected
    separator: Separator
    width: int
    affixes: dict[int, decorations.Affix]
    numeric: set[int]  # the columns that can be parsed as numbers at once
    mark: str | None  # the decimal mark that they prove
    names: Row | None = None
    units: Row = ()

    def parse_all(
        self, blocks: Iterable[str], edited: Callable[[str], str], above: int
    ) -> Iterator[Table]:
        rows = 0
        for block in blocks:
            if len(table := self.parse(self.separator.rewrite(edited(block)), above)):
                rows = len(table) + (0 if self.expected.in_pieces else rows)
                check_size(self.source, rows, self.width, series=self.expected.series)
                yield _stamped(table, block, above)
            above += _lines_in(block)

    def tidied(self, table: Table, width: int | None) -> Table:
        """With names, and without stray rows. `width` is that of any earlier piece."""
        table = tidy.without_stray_rows(table, self.names, self.expected.words)
        titles = dict(enumerate(self.names or ()))
        named = [replace(each, name=titles.get(each.position, "")) for each in table.columns]
        named = named[:width] if width else tidy.without_empty_end(named)
        for at, unit in enumerate(self.units[: len(named)]):
            named[at] = replace(named[at], unit=unit)
        for at, affix in ((at, affix) for at, affix in self.affixes.items() if at < len(named)):
            named[at] = replace(named[at], name=named[at].name or affix.name, unit=affix.after)
        if not self.expected.dialect.decimal:
            named = tidy.with_decimal_marks(self.source, named, self.separator.character, self.mark)
        return replace(table, columns=tuple(named), header=self.names is not None)

    def parse(self, text: str, above: int) -> Table:
        """The rows of a block that has `above` lines before it."""
        contents, origin = self._parse_even(text, above) or self._parse_uneven(text, above)
        columns, dialect = [], self.expected.dialect
        for at, content in enumerate(contents):
            content = self.affixes[at].off_column(content) if at in self.affixes else content
            if at in self.numeric and cells.is_text(content):
                gapless = pc.if_else(pc.equal(content, ""), None, content)
                values = cells.plain_numbers(gapless, self.mark or ".")
                content = content if values is None else pa.array(values)
            mark = dialect.decimal or self.mark or "."
            columns.append(Column("", at, content, mark, dialect.missing))
        if '"' in text and not self.expected.signal:
            _check_quotes(self.source, contents, self.separator.character)
        return Table(self.source, tuple(columns), header=False, origin=origin)

    def _parse_even(self, text: str, above: int) -> tuple[list[Any], Any] | None:
        character = self.separator.character
        # Arrow would take a quote after a space for text.
        if '"' in text and (text.count('"') % 2 or f'{character} "' in text):
            return None
        for typed in (self.numeric - set(self.affixes), set()):
            types = {
                str(at): pa.float64() if at in typed else pa.string() for at in range(self.width)
            }
            with suppress(pa.ArrowInvalid):
                parsed = arrow_csv.read_csv(
                    pa.BufferReader(text.encode()),
                    arrow_csv.ReadOptions(column_names=list(types), block_size=2**21),
                    arrow_csv.ParseOptions(delimiter=character, newlines_in_values='"' in text),
                    arrow_csv.ConvertOptions(
                        column_types=types, null_values=cells.GAPS, decimal_point=self.mark or "."
                    ),
                )
                if self.expected.signal and len(parsed) != _lines_in(text.rstrip("\r\n")) + 1:
                    return None  # blank lines may part takes, and Arrow does not say where they are
                return parsed.columns, origins(np.arange(len(parsed)) + above + 1)
        return None

    def _parse_uneven(self, text: str, above: int) -> tuple[list[Any], Any]:
        """Rows may differ by trailing separators, and notes may follow them."""
        expected, width = self.expected, self.width
        rows, odd = {}, {}
        for line, row in self.separator.records(text, single_lines=expected.signal):
            filled = len(row)
            while filled and not row[filled - 1].strip():
                filled -= 1
            if expected.series or filled <= width <= len(row) or not filled:
                rows[line] = row[:filled]
            elif not row[0].startswith(("#", "```")):
                odd[line] = row
        used = max(map(len, rows.values()), default=0)
        rows |= {line: odd.pop(line) for line in list(odd) if 0 < used <= len(odd[line]) < width}
        last = max(rows, default=0)
        for line, row in () if expected.signal else odd.items():
            if line < last or len(row) > width or any(map(cells.is_quantity, row)):
                raise InputError(
                    f"Line {above + line:,} of {self.source} has {len(row)} fields, where the "
                    f"others have {width}. Look there for a lost or extra separator or quote."
                )
            log.warning(f"Skipped a note below the data of {self.source}: {tidy.glimpse(row)}.")
        lines = sorted([*rows, *odd] if expected.signal else rows)
        origin = origins(np.array(lines, np.int64) + above)
        origin["damaged"] = np.isin(lines, list(odd))
        body = list(zip_longest(*(rows.get(line, ()) for line in lines), fillvalue=""))
        body += [("",) * len(lines)] * (width * (not expected.series) - len(body))
        return [pa.array(column, pa.string()) for column in body], origin


def read_delimited(
    source: str, text: Iterable[str], expected: Expected, separator: str | None = None
) -> Iterator[Table]:
    """One table, or one for each block if pieces are expected."""
    blocks = _whole_lines(text, quotes_span_lines=not expected.signal)
    first = _without_comments(opening := next(blocks))
    lines = [line for line in _head_of(first).splitlines() if line.strip()][:HEAD_ROWS]
    edited = decorations.line_editor(lines[-50:], signal=expected.signal)
    layout, table = _first_block(source, edited(first), expected, separator)
    rate = rate_stated_in("\n".join(_head_of(opening).splitlines()[: table.origin["line"][0] - 1]))
    later = layout.parse_all(blocks, edited, _lines_in(first))
    tables = chain([_stamped(table, first, 0)], later)
    rows, width = 0, None
    for part in tables if expected.in_pieces else [joined(list(tables))]:
        piece = layout.tidied(part, width)
        piece.origin["row"] = rows + np.arange(len(piece))
        if len(piece):
            rows, width = rows + len(piece), len(piece.columns)
            yield replace(piece, rates={0: rate} if rate else {})
    if not rows:
        raise InputError(f"{source} has no rows of data.")


def _stamped(table: Table, block: str, above: int) -> Table:
    """With the times that a serial monitor put before the lines."""
    if (stamps := decorations.stamps_in(block, _head_of(block))) is not None:
        table.origin["time"] = stamps.take(table.origin["line"] - above - 1, mode="clip")
    return table


def _whole_lines(text: Iterable[str], *, quotes_span_lines: bool) -> Iterator[str]:
    """Blocks that end where a row does."""
    held: list[str] = []
    quotes = 0
    for block in text:
        end = (block.rfind("\n") + 1) or (block.rfind("\r", 0, -1) + 1)
        if held and end and not (quotes_span_lines and (quotes + block.count('"', 0, end)) % 2):
            yield "".join([*held, block[:end]])
            held, quotes, block = [], 0, block[end:]
        held.append(block)
        quotes += block.count('"')
    yield "".join(held).rstrip(PADDING)


def _lines_in(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _head_of(text: str) -> str:
    """Whole lines from the start: enough of them, even when they are long."""
    four = re.match(r"(?:[^\r\n]*[\r\n]*){4}", text)
    end = re.compile(r"\r\n?|\n|\Z").search(text, max(_HEAD_CHARACTERS, four.end() if four else 0))
    return text[: end.end()] if end else text


def _without_comments(text: str) -> str:
    """Blank the opening comments, but keep the names that `numpy.savetxt` writes as one."""
    opening = _OPENING.match(text)
    if not opening or not opening[0].strip():
        return text
    *comments, last = re.split(r"\r\n?|\n", opening[0].rstrip())
    names = re.sub(r"^#\s+", "", last) if re.match(r"#\s*\w[^:]*$|%.*\w[,;\t]\w", last) else ""
    end = "\n" if "\n" in opening[0] else "\r"
    gap = end * (_lines_in(opening[0]) - len(comments))
    return end * len(comments) + names + gap + text[opening.end() :]


def _first_block(
    source: str, text: str, expected: Expected, given: str | None
) -> tuple[_Layout, Table]:
    """The layout that the text shows, and its rows."""
    separator = Separator(given) if given else likely_separator(_head_of(text))
    if separator.character == "\t" and re.split(r"[\r\n]", text, maxsplit=1)[0] in expected.names:
        separator = WHOLE_LINES  # one column, of paths with spaces in them, say
    text = separator.rewrite(text)
    records = separator.records(_head_of(text), single_lines=expected.signal)
    head = list(islice((record for record in records if "".join(record[1]).strip()), HEAD_ROWS))
    if not head:
        raise InputError(f"{source} has no rows of data.")
    rows = [[cells.clean(cell) for cell in row] for _, row in head]
    width = usual_width(rows)
    check_size(source, 0, width, series=expected.series)
    lower = [row for row in rows[len(rows) > 1 :] if len(row) == width][-60:]
    affixes = decorations.affixes_of(lower, signal=expected.signal)
    for row in rows if affixes else ():
        row[:] = [
            affixes[at].off_cell(c).strip() if at in affixes else c for at, c in enumerate(row)
        ]
    header, start = find_heading(rows, expected)
    if expected.signal and start == len(rows):
        raise InputError(f"{source} has no rows of data.")
    width = usual_width(rows[start:] or rows)
    numeric, mark = _plain_columns(rows[start:], width, expected.dialect.decimal)
    layout = _Layout(
        source=source,
        expected=expected,
        separator=separator,
        width=width,
        affixes=affixes,
        numeric=numeric,
        mark=mark,
    )
    above = head[start - 1][0] if start else 0
    skipped = sum(map(len, islice(io.StringIO(_head_of(text), newline=""), above)))
    if not len(table := layout.parse(text[skipped:], above)):
        raise InputError(f"{source} has no rows of data.")
    names: Row | None = None if header is None else rows[header]
    if header is not None and names and not expected.series:
        spelled = set(map(cells.loosely, names))
        meant = expected.dialect.header or not spelled.isdisjoint(
            map(cells.loosely, expected.names)
        )
        may_be_title = not meant and (separator.is_white_space or expected.signal)
        if not (names := _fitted(source, names, table.columns, may_be_title)):
            log.warning(
                f"Line {head[header][0]:,} of {source} does not have one name for each column, so "
                f"it is skipped as a title: {tidy.glimpse(rows[header])}."
            )
            return layout, table
    tidy.report_heading(source, rows[:start], header)
    units = rows[header + 1] if header is not None and header + 1 < start else ()
    return replace(layout, names=names, units=units), table


def _plain_columns(
    rows: Sequence[Row], width: int, given: str | None
) -> tuple[set[int], str | None]:
    """The columns too varied for their spelling to matter, and the decimal mark that they prove."""
    plain: dict[int, set[str]] = {}
    for at, column in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
        spellings = set(column) - cells.GAPS
        if len(spellings) > _VARIED and _PLAIN_NUMBERS.fullmatch(text := "\n".join(spellings)):
            marks = {mark for mark in ".," if mark in text}
            if given or not marks or _CLEARLY_DECIMAL.search(text):
                plain[at] = marks
    if len(plain) == width:
        del plain[0]  # one column of text tells a row of "NA" from a row of bare separators
    marks = set().union(*plain.values(), given or "")
    return (set(plain), next(iter(marks), None)) if len(marks) < 2 else (set(), None)


def _check_quotes(source: str, body: Sequence[Any], separator: str) -> None:
    """A quote left open swallows the rows below it."""
    row_inside = rf"[\r\n]([^\r\n]*\x{{{ord(separator):x}}}\S){{{min(len(body) - 1, 20)}}}"
    for column in filter(cells.is_text, body if len(body) > 2 else ()):
        if (row := pc.index(pc.match_substring_regex(column, row_inside), True).as_py()) >= 0:
            raise InputError(
                f"A quote is left open in data row {row + 1:,} of {source}, at "
                f"{column[row].as_py()[:30]!r}."
            )


def _fitted(source: str, names: Row, columns: Sequence[Column], may_be_title: bool) -> Row | None:
    """Check that each name stands over its own column."""
    rows, used = range(min(HEAD_ROWS, len(columns[0].content))), len(columns)
    while used > 1 and not any(map(columns[used - 1].cell, rows)):
        used -= 1
    given = max(index + 1 for index, name in enumerate(names) if name)
    if used <= len(names) and given <= len(columns):
        return names
    unique = len(set(map(columns[0].cell, rows))) == len(rows)
    if len(names) == used - 1 and unique:
        return ["", *names]  # R and pandas print no name over the row names
    if may_be_title:
        return None
    raise InputError(
        f"The header of {source} has {given} names, but its rows have {used} fields. "
        "Look for a separator inside a name or a value, such as a decimal comma."
    )
