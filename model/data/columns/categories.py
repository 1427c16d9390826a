"""Columns read as names: the classes of a label, and the categories of a text feature."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.table import Column

MISSING = -1


@dataclass(frozen=True, eq=False)
class Categories:
    names: tuple[str, ...]
    codes: Integers  # per row: an index into the names, or MISSING

    def sizes(self) -> Integers:
        return np.bincount(self.codes[self.codes != MISSING], minlength=len(self.names))


def categories_of(column: Column, known: Sequence[str] = ()) -> Categories:
    """A column's names: those that are `known`, in their order, and then the others, sorted."""
    codes, spellings = column.spellings
    texts = [_as_printed(text, column.decimal) for text in spellings]
    gaps = _gaps(column, texts) - set(known)
    names = sorted(set(texts) - gaps - set(known), key=lambda text: (len(text), text))
    by_value = {_value(name): name for name in (*reversed(names), *reversed(known))}
    by_case = defaultdict(list)
    for name in known:
        by_case[name.casefold()].append(name)

    def identity(text: str) -> str:
        # A spreadsheet writes True as TRUE, and pandas writes 1 as 1.0 in a column with gaps.
        if text.casefold() in ("true", "false") and len(by_case[text.casefold()]) == 1:
            return by_case[text.casefold()][0]
        return by_value[_value(text)]

    renamed = {text: identity(text) for text in names}
    fresh = set(renamed.values()) - set(known)
    numeric = all(map(cells.is_plain_number, fresh))
    ordered = (*known, *sorted(fresh, key=lambda text: (float(text) if numeric else 0, text)))
    index = {name: at for at, name in enumerate(ordered)}
    numbers = [index.get(renamed.get(text, text), MISSING) for text in texts]
    return Categories(ordered, np.array([*numbers, MISSING], np.int32)[codes])


def twins_among(names: Sequence[str]) -> list[list[str]]:
    """The groups of names that differ only in case, spacing, width or a final full stop."""
    groups = defaultdict(list)
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        groups["".join(plain.split())].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _as_printed(text: str, decimal: str) -> str:
    """Numbers with a point whatever the file's mark, and 1.0000000e+00 as 1."""
    if decimal == "," and re.fullmatch(r"[-+]?[0-9]+,[0-9]+([eE][-+][0-9]+)?", text):
        text = text.replace(",", ".")
    if re.fullmatch(r"-?[0-9]\.[0-9]+[eE][-+][0-9]{2}", text):
        return format(Decimal(text).normalize(), "f")
    return text


def _value(text: str) -> str:
    """One spelling for a whole number. 007 is a code and 1.10 a version, so they keep theirs."""
    whole = re.fullmatch(r"\+?(-?(0|[1-9][0-9]*))(\.0+)?", text.replace("\u2212", "-"))
    return whole[1] if whole else text


def _gaps(column: Column, texts: Sequence[str]) -> set[str]:
    if column.verbatim:
        return {""}
    declared = set(map(_value, column.missing))
    gaps = {text for text in texts if text in cells.GAPS or _value(text) in declared}
    others = set(texts) - gaps
    if sum(map(cells.is_plain_number, others)) > 1:
        gaps |= {text for text in others if cells.is_gap(text) and text.casefold() != "none"}
    codes = all(re.fullmatch("[A-Z]{2}", text) for text in others)
    if codes and len(others - {"NO", "OK"}) > 1 and "NA" not in declared:
        gaps.discard("NA")  # North America or Namibia, among its like
    return gaps
