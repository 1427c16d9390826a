"""Text tables: the encoding, the separator, and the parse."""

import csv
import io
import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenliquid.model.data import cells
from eigenliquid.model.data.grid import report_heading, table_of_grid
from eigenliquid.model.data.heading import HEAD_ROWS, Row, find_heading, usual_width
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import Table, check_size
from eigenliquid.model.support.errors import InputError

_HEAD_CHARACTERS = 2**18
_SCORED_ROWS = 60

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Separator:
    """A way to cut lines. White space is first rewritten as single tabs."""

    character: str
    rewrite: Callable[[str], str] = str

    def records(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each record that holds anything, with the number of its last line."""
        reader = csv.reader(io.StringIO(text), delimiter=self.character, skipinitialspace=True)
        return ((reader.line_num, row) for row in reader if len(row) > 1 or "".join(row).strip())


def _runs_to_tabs(gap: str) -> Callable[[str], str]:
    field = re.compile(rf'"[^"]*"(?!\S)|\S+(?:{gap}\S+)*')
    return lambda text: "\n".join("\t".join(field.findall(line)) for line in text.split("\n"))


def _spaces_to_tabs(text: str) -> str:
    if '"' in text:
        return _runs_to_tabs("(?!)")(text)
    return "\n".join("\t".join(line.split()) for line in text.split("\n"))


def _alignment_to_tabs(text: str) -> str:
    """Cut where no line has ink, which keeps names with spaces and cells left blank."""
    lines = text.expandtabs().split("\n")
    ink = "".join(" " if set(at) == {" "} else "x" for at in zip_longest(*lines, fillvalue=" "))
    spans = [match.span() for match in re.finditer("x+", ink)]
    # A name of several words can stick out beyond its values, on either side.
    body = [line for line in lines if line.strip()][1:]
    filled = [span for span in spans if any(line[slice(*span)].strip() for line in body)]
    ends = [end for _, end in filled[:-1]]
    cuts = list(zip([0, *ends], [*ends, None], strict=True))
    return "\n".join(
        "\t".join(line[start:end].strip() for start, end in cuts) for line in lines if line.strip()
    )


_PUNCTUATION = (_Separator("\t"), _Separator(";"), _Separator(","), _Separator("|"))
_WHITE_SPACE = (
    _Separator("\t", _spaces_to_tabs),
    _Separator("\t", _runs_to_tabs(" ")),
    _Separator("\t", _alignment_to_tabs),
)


def read_delimited(
    source: str, text: str, dialect: Dialect, known: Collection[str], *, series: bool
) -> Table:
    """Read CSV and its kin. With `series`, rows may differ in length."""
    text = _without_comments(text)
    try:
        separator = _choose_separator(_head_of(text))
        text = separator.rewrite(text)
        head = [
            (line, [cells.clean(cell) for cell in row])
            for line, row in islice(separator.records(_head_of(text)), HEAD_ROWS)
            if "".join(row).strip()
        ]
        if not head:
            raise InputError(f"{source} has no rows of data.")
        rows = [row for _, row in head]
        check_size(source, text.count("\n") - 1, usual_width(rows), series=series)
        heading = find_heading(rows, known, dialect.header)
        report_heading(source, rows, heading)
        names = None if heading.header is None else rows[heading.header]
        width = usual_width(rows[heading.start :] or rows)
        above = head[heading.start - 1][0] if heading.start else 0
        text = text[sum(map(len, islice(io.StringIO(_head_of(text)), above))) :]
        body = _parse_regular(text, separator, width) or _parse_ragged(
            source, separator.records(text), above, None if series else width
        )
    except csv.Error as error:
        raise InputError(f"{source} is not a table, or has a quote left open: {error}.") from None
    if not body:
        raise InputError(f"{source} has no rows of data.")
    if names is not None:
        names = _fit_names(source, names, body, series)
    return table_of_grid(source, names, body, dialect, separator.character)


def _head_of(text: str) -> str:
    """Whole lines from the start: enough of them, even when they are long."""
    fourth = re.match(r"(?:.*\n?){4}", text)
    end = text.find("\n", max(_HEAD_CHARACTERS, fourth.end() if fourth else 0))
    return text if end < 0 else text[: end + 1]


def _without_comments(text: str) -> str:
    """Blank the opening comments, but keep the names that `numpy.savetxt` writes as one."""
    opening = re.match(r"(?:(?:[#%].*|```.*|\"?sep=.\"?|[ \t]*)\n)*", text)
    if not opening or not opening[0].strip():
        return text
    *comments, last = opening[0].rstrip().split("\n")
    rest = text[opening.end() :]
    gap = "\n" * (opening[0].count("\n") - len(comments))
    if not re.match(r"#\s*\w[^:]*$|#[,;\t]", last):
        last = ""
    return "\n" * len(comments) + re.sub(r"^#\s+", "", last) + gap + rest


def _choose_separator(head: str) -> _Separator:
    """The separator that gives the most regular rows of the cleanest cells."""
    lines = "\n".join(head.split("\n", _SCORED_ROWS)[:_SCORED_ROWS])
    best, best_merit = _Separator("\x1f"), 0.0  # if none cuts the lines, there is one column
    for separator in (*_PUNCTUATION, *_WHITE_SPACE):
        if separator in _WHITE_SPACE and best_merit > 0.9:
            break
        try:
            rows = [row for _, row in separator.records(separator.rewrite(lines))]
        except csv.Error:
            continue
        if (merit := _merit(rows, strict=separator in _WHITE_SPACE)) > best_merit:
            best, best_merit = separator, merit
    return best


def _merit(rows: Sequence[Row], *, strict: bool) -> float:
    if not rows or (width := usual_width(rows)) < 2:
        return 0
    cut = [row for row in rows if len(row) > 1]
    if 2 * len(cut) < len(rows) and len(rows) > 8:
        return 0
    sample = [cell.strip() for row in cut[-8:] for cell in row[:40]]
    cleanliness = 1 - sum(map(_looks_uncut, sample)) / len(sample)
    regularity = sum(len(row) == width for row in rows) / len(rows)
    # A comma that is there was put there, so uneven rows count against it less.
    return cleanliness * (0.95 * regularity if strict else 0.8 + 0.2 * regularity)


def _looks_uncut(cell: str) -> bool:
    if cells.is_number(cell):
        return False
    return (
        bool(re.search(r"[;\t|]|,(?! \D)|\S  +\S", cell))
        or sum(map(cells.is_number, cell.split())) > 1
    )


def _parse_regular(text: str, separator: _Separator, width: int) -> list[Any] | None:
    """The quick way, for rows of one length. Every cell stays text."""
    quoted = '"' in text
    if quoted and (text.count('"') % 2 or f'{separator.character} "' in text):
        return None
    names = [str(index) for index in range(width)]
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator.character, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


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
                raise InputError(
                    f"Line {above + line:,} of {source} has {len(row)} fields, where the others "
                    f"have {width}. Look there for a lost or extra separator or quote."
                )
            _log.warning(f"Skipped a note below the data of {source}: {' '.join(row)[:40]!r}.")
    columns = zip_longest(*(row for _, row in sorted(rows)), fillvalue="")
    body = [pa.array(column, pa.string()) for column in columns]
    return body + [pa.array([""] * len(rows))] * ((width or 0) - len(body)) if body else []


def _fit_names(source: str, names: Row, body: Sequence[Any], series: bool) -> Row:
    """Check that each name stands over its own column."""
    used = len(body)
    while used > 1 and not any(cell.strip() for cell in body[used - 1][:HEAD_ROWS].to_pylist()):
        used -= 1
    given = max(index + 1 for index, name in enumerate(names) if name)
    if series or (used <= len(names) and given <= len(body)):
        return names
    first = body[0][:HEAD_ROWS].to_pylist()
    if len(names) == used - 1 and len(set(first)) == len(first):
        return ["", *names]  # R and pandas print no name over the row names
    raise InputError(
        f"The header of {source} has {given} names, but its rows have {used} fields. "
        "If commas are both the separator and the decimal mark, save it with semicolons."
    )
