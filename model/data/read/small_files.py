"""Many small logs as one text, since working out a layout costs more than parsing such a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from eigenliquid.model.data.notices import few_of_each
from eigenliquid.model.data.read.delimited import read_delimited
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.files import Take
from eigenliquid.model.data.tables.table import Table
from eigenliquid.model.support.errors import InputError

_MOST_BYTES, _BYTES_AT_ONCE = 2**17, 2**22
_FEWEST_FILES = 4
_NAMES = re.compile(rb'(\xef\xbb\xbf)?["A-Za-z][ -~\t]*\r?\n')
_NUMERALS = b"0123456789+-.eE,;\t \r\n"


class Text(NamedTuple):
    """A file that has nothing but lines of numerals, below any one line of names."""

    names: bytes
    body: bytes


def batches(takes: Iterable[Take]) -> Iterator[tuple[range, list[Text]]]:
    """All takes' numbers in order, with the texts of those that may be read together."""
    first, texts, size = 0, list[Text](), 0
    for names, alike in groupby(map(_plain_text, takes), lambda text: text and text.names):
        for text in alike:
            if text:
                texts.append(text)
                size += len(text.body)
            if names is None or size > _BYTES_AT_ONCE:
                yield range(first, first := first + max(len(texts), 1)), texts
                texts, size = [], 0
        if texts:
            yield range(first, first := first + len(texts)), texts
            texts, size = [], 0


def read_together(texts: Sequence[Text], source: str, expected: Expected) -> Table | None:
    """With files numbered from 0. None if a line is in any way odd: its file then says why."""
    if len(texts) < _FEWEST_FILES or not expected.signal or expected.dialect.encoding:
        return None
    whole = b"".join([texts[0].names, *(text.body for text in texts)]).decode("utf-8-sig")
    try:
        with few_of_each(0):
            (table,) = read_delimited(source, [whole], replace(expected, in_pieces=False))
            full = all(np.isfinite(column.values).all() for column in table.columns)
    except InputError:
        return None
    lines = np.array([text.body.count(b"\n") for text in texts])
    if not full or len(table) != lines.sum() or table.header != bool(texts[0].names):
        return None
    table.origin["file"] = np.arange(len(texts)).repeat(lines)
    table.origin["row"] = np.arange(len(table)) - (lines.cumsum() - lines).repeat(lines)
    table.origin["line"] = table.origin["row"] + 1 + table.header
    return table


def _plain_text(take: Take) -> Text | None:
    if take.sensors or take.timed or take.path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return None
    with take.path.open("rb") as file:
        content = file.read(_MOST_BYTES)
    names = found[0] if (found := _NAMES.match(content)) else b""
    body = content[len(names) :].rstrip(b"\r\n")
    if len(content) == _MOST_BYTES or not body or body.translate(None, _NUMERALS):
        return None
    return Text(names, body + (b"\r\n" if b"\r" in content else b"\n"))
