"""The ways to cut a line of text into cells, and which of them a file uses."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from eigenliquid.model.data import cells
from eigenliquid.model.data.read.heading import Row, usual_width

_SCORED_ROWS = 60
_TITLE_ROWS = 12
_QUOTED = r'(?<!\S)"(?:[^"]|"")*+"(?!\S)'


@dataclass(frozen=True)
class Separator:
    """Runs of white space are first rewritten as single tabs."""

    character: str
    to_tabs: Callable[[str], str] | None = None

    @property
    def is_white_space(self) -> bool:
        return self in _WHITE_SPACE

    def rewrite(self, text: str) -> str:
        return self.to_tabs(io.StringIO(text, None).read()) if self.to_tabs else text

    def records(self, text: str, *, single_lines: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each record that holds anything, with the number of its last line."""
        lines: Iterator[str] = io.StringIO(text, newline="")
        if single_lines and text.count('"') % 2:  # a cut line's quote must not swallow others
            lines = (line.replace('"', "") if line.count('"') % 2 else line for line in lines)
        reader = csv.reader(lines, delimiter=self.character, skipinitialspace=self.character != " ")
        return ((reader.line_num, row) for row in reader if len(row) > 1 or "".join(row).strip())


def _gaps_to_tabs(text: str, gap: str) -> str:
    pattern = rf"(?m)({_QUOTED})|^[ \t]+|[ \t]+$|({gap})"
    return re.sub(pattern, lambda found: found[1] or "\t" * bool(found[2]), text)


def _spaces_to_tabs(text: str) -> str:
    if '"' in text:
        return _gaps_to_tabs(text, r"[ \t]+")
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(text.split("\n"))))
    return "\n".join(pc.binary_join(words, "\t").to_pylist())


def _wide_gaps_to_tabs(text: str) -> str:
    return _gaps_to_tabs(text, r"[ \t]{2,}|\t")


def _alignment_to_tabs(text: str) -> str:
    """Cut where no line has ink, which keeps names with spaces and cells left blank."""
    lines = text.expandtabs().split("\n")
    top, spans = _aligned_part(lines)
    wide = (at for at in range(top, len(lines)) if 2 * _inked(lines[at], spans) > len(spans))
    first = next(wide, top)
    # A name of several words can stick out beyond its values, on either side.
    body = lines[first + 1 :]
    filled = [span for span in spans if any(line[slice(*span)].strip() for line in body)]
    ends = [end for _, end in filled[:-1]]
    cuts = list(zip([0, *ends], [*ends, None], strict=True))
    rows = ("\t".join(line[slice(*cut)].strip() for cut in cuts) for line in lines[top:])
    return "\n".join([*lines[:top], *(row if row.strip() else "" for row in rows)])


def _aligned_part(lines: Sequence[str]) -> tuple[int, list[tuple[int, int]]]:
    """The first line below any title that runs across columns, and the spans that have ink."""
    top = min(_TITLE_ROWS, len(lines) // 2)
    ink = _ink(lines[top:])
    while top:
        line, spans = lines[top - 1], _spans(ink)
        wider = _ink([ink, line])
        joined = len(spans) - _inked(ink, _spans(wider))
        # A header may join the two words of one column's values.
        if 3 * joined > len(spans) or (joined and 2 * _inked(line, spans) <= len(spans)):
            break
        top, ink = top - 1, wider
    return top, _spans(ink)


def _ink(lines: Sequence[str]) -> str:
    return "".join(" " if set(at) == {" "} else "x" for at in zip_longest(*lines, fillvalue=" "))


def _inked(line: str, spans: Sequence[tuple[int, int]]) -> int:
    return sum(bool(line[slice(*span)].strip()) for span in spans)


def _spans(ink: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer("x+", ink)]


WHOLE_LINES = Separator("\x1f")
_TAB = Separator("\t")
_PUNCTUATION = (_TAB, Separator(";"), Separator(","), Separator("|"))
_WHITE_SPACE = (
    Separator(" "),
    Separator("\t", _spaces_to_tabs),
    Separator("\t", _wide_gaps_to_tabs),
    Separator("\t", _alignment_to_tabs),
)


def likely_separators(head: str) -> list[Separator]:
    """The separator that gives the most regular rows of the cleanest cells.

    After it come any other readings of white space that give as many columns, since the rows that
    tell these apart may lie anywhere in the file.
    """
    lines = "".join(islice(io.StringIO(head, None), _SCORED_ROWS))
    scores = {separator: _score(separator, lines) for separator in _PUNCTUATION}
    best = max(scores, key=lambda separator: scores[separator][0])
    if best is _TAB or scores[best][0] <= 0.9:
        scores |= {separator: _score(separator, lines) for separator in _WHITE_SPACE}
        best = max(scores, key=lambda separator: scores[separator][0])
    if not scores[best][0]:
        return [WHOLE_LINES]
    others = [each for each in _WHITE_SPACE if each is not best and best in (_TAB, *_WHITE_SPACE)]
    return [best, *(each for each in others if scores[each][1] == scores[best][1])]


def _score(separator: Separator, lines: str) -> tuple[float, int]:
    """A merit from 0 to 1, and the number of columns."""
    try:
        rows = [row for _, row in separator.records(separator.rewrite(lines))]
    except csv.Error:
        return 0, 0
    if not rows or (width := usual_width(rows)) < 2:
        return 0, 0
    cut = [row for row in rows if len(row) > 1]
    if 4 * len(cut) < len(rows):
        return 0, 0
    regularity = sum(len(row) == width for row in rows) / len(rows)
    if separator.is_white_space:
        return _cleanliness(cut, gaps_count=True) * 0.95 * regularity, width
    # A comma that is there was put there, so uneven rows count against it less.
    return _cleanliness(cut, gaps_count=False) * (0.8 + 0.2 * regularity), width


def _cleanliness(rows: Sequence[Row], *, gaps_count: bool) -> float:
    sample = [cell.strip() for row in rows[-8:] for cell in row[:40]]
    unclean = sum(_looks_uncut(cell) + 0.1 * (gaps_count and not cell) for cell in sample)
    return 1 - unclean / len(sample)


def _looks_uncut(cell: str) -> bool:
    if cells.is_number(cell):
        return False
    several_numbers = sum(map(cells.is_number, cell.split())) > 1
    return several_numbers or bool(re.search(r'[;\t|]|,(?! \D)|\S  +\S|\s"\S*$', cell))
