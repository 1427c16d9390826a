"""The text that firmware and serial monitors put around numbers: stamps, names and line ends."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow.compute as pc

from eigenliquid.model.data import cells

_TIME = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(?:[.:,]\d+)?"
_ARROW = r" ?(?:-+>|=>|>|\u2192|:(?= ))"
_BEFORE_COMMAS = r"(?= [^\s,;]+[,;] ?[^\s,;]+[,;])"
STAMP = re.compile(
    r'(?<![^\r\n"])(?<![^\r\n]")'  # at the start of a line, or of its first quoted cell
    rf"(?:\[(?P<bracketed>{_TIME}| *\d+\.?\d*)\](?:{_ARROW})?"
    rf"|(?P<bare>{_TIME})(?:{_ARROW}|{_BEFORE_COMMAS})) *"
)
_TERMINATOR = re.compile(r"[ \t,]*;[ \t]*(?![^\r\n])")
_SPACED_KEY = re.compile(r"(?<=[^\W\d]|[)\]]) *([:=])[ \t]+(?=[-+.\d])|(?<=\w) +(=)(?=[-+.\d])")
_AROUND = re.compile(r"([^\d]*?)[-+\u2212]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?(\D.*|)")
_KEY = re.compile(r"(\W*[^\W\d][^:=]*[:=]\s*)(?!//).+")

Edit = tuple[re.Pattern[str], str]


def line_edits(lines: Sequence[str], *, signal: bool) -> list[Edit]:
    """What must come off each line before it is cut, if most of these lines have it."""

    def mostly(test: Any) -> bool:
        return 2 * sum(bool(test(line)) for line in lines) > len(lines)

    def is_terminated(line: str) -> bool:
        lone_number = re.fullmatch(r"-?\d+,\d+;", line)  # with a decimal comma
        return line.count(";") == 1 and bool(_TERMINATOR.search(line)) and not lone_number

    edits = [(STAMP, "")] * mostly(STAMP.search) + [(_TERMINATOR, "")] * mostly(is_terminated)
    return edits + [(_SPACED_KEY, r"\1\2")] * (signal and mostly(_SPACED_KEY.search))


@dataclass(frozen=True)
class Affix:
    """The same text before and after each value of a column, as in "ax:0.5" or "0.5 m/s^2]"."""

    before: str
    after: str = ""

    @property
    def name(self) -> str:
        return re.sub(r"^\W+|[\s:=]+$", "", self.before)

    def off_cell(self, cell: str) -> str:
        named = cell.lower().startswith(self.before.lower())
        return cell[len(self.before) * named :].removesuffix(self.after)

    def off_column(self, content: Any) -> Any:
        pattern = rf"^(?i:\Q{self.before}\E)\s*" + rf"|\Q{self.after}\E$" * bool(self.after)
        return pc.replace_substring_regex(cells.trimmed(content), pattern, "")


def affixes_of(rows: Sequence[Sequence[str]], *, signal: bool) -> dict[int, Affix]:
    """Each decorated column's affix. Codes such as c0 or grade:1 are names, and keep theirs."""
    keyed: dict[int, tuple[Affix, bool, bool]] = {}
    others: dict[int, Affix] = {}
    for at, column in enumerate(zip(*rows, strict=True)):
        texts = [cell for cell in column if not cells.is_gap(cell)]
        if 2 * sum(map(cells.is_number, texts[-10:])) >= len(texts[-10:]):
            continue
        key = _usual([found and found[1].rstrip() for found in map(_KEY.fullmatch, texts)]) or ""
        values = [text.removeprefix(key).lstrip() for text in texts]
        around = _usual([found and found.groups() for found in map(_AROUND.fullmatch, values)])
        restless = 2 * sum(a != b for a, b in pairwise(values)) >= len(values) - 1
        fractions = any(re.search(r"\d[.,]\d", value) for value in values)
        bracket = around and not re.search(r"\w", "".join(around))
        if key and not (around and around[0]):
            keyed[at] = (
                Affix(key, around[1] if around else ""),
                bool(around),
                restless and fractions,
            )
        elif signal and around and not key and "".join(around) not in ("()", "-", "<", ">"):
            # In a log, any text that comes with changing numbers is decoration.
            measured = fractions or bracket or (restless and not around[0])
            others |= {at: Affix(*around)} if measured else {}
    numbers = sum(numeric for _, numeric, _ in keyed.values())
    plotted = numbers > 1 or (signal and numbers)
    return others | {at: affix for at, (affix, _, lively) in keyed.items() if plotted or lively}


def _usual(items: Sequence[Any]) -> Any:
    item, count = Counter(items).most_common(1)[0]
    return item if count > 0.8 * len(items) else None
