"""`Table`: named columns of numbers or text, whatever file they came from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from eigenliquid.model.contract import limits
from eigenliquid.model.data import cells
from eigenliquid.model.data.treatment import Titled
from eigenliquid.model.support.errors import InputError

MAX_FILE_BYTES = 2**32
MAX_CELLS = 500_000_000
MAX_COLUMNS = 2 * limits.MAX_INPUTS  # leaves room for labels, ids and constant columns
MAX_SERIES_COLUMNS = limits.MAX_FRAMES + limits.MAX_TASKS

_log = logging.getLogger(__name__)


def check_size(source: str, rows: int, columns: int, *, series: bool = False) -> None:
    """Refuse a table that is too large, before it is parsed."""
    if rows > limits.MAX_ROWS:
        raise InputError(f"{source} has {rows:,} rows; the limit is {limits.MAX_ROWS:,}.")
    if columns > (MAX_SERIES_COLUMNS if series else MAX_COLUMNS):
        limit = (
            f"{limits.MAX_FRAMES:,} frames in a series"
            if series
            else f"{limits.MAX_INPUTS:,} features. If each row is a time series, give --series"
        )
        raise InputError(f"{source} has {columns:,} columns; the limit is {limit}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")


def listed(items: Sequence[object], most: int = 8) -> str:
    """Items for a message, with the middle of a long list cut out."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 2 : -1] = [f"... {len(words) - most + 1:,} more ..."]
    return ", ".join(words)


@dataclass(frozen=True, eq=False)
class Column(Titled):
    """One column. Text is kept as it was written until its role is known."""

    name: str  # empty when the file gives none
    position: int  # from 0
    content: Any  # an Arrow array of strings or numbers
    decimal: str = "."
    missing: tuple[str, ...] = ()
    nominal: bool = False  # the file declares categories, even if they are spelled as numbers

    @cached_property
    def _parsed(self) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        content = self.content
        if not cells.is_text(content):
            values = pc.cast(content, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif (values := cells.plain_numbers(content, self.decimal)) is None:
            content = cells.without_gaps(content, self.missing)
            if (values := cells.plain_numbers(content, self.decimal)) is None:
                # Each distinct spelling is read once. The entry at -1 stands for a gap.
                codes, spellings = _encode(content)
                values, words = cells.spelled_numbers(spellings, self.decimal)
                return np.append(values, np.nan)[codes], np.append(words, False)[codes]
        return values, None

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """Each cell as a number, and NaN where it is a gap, infinite or a word."""
        values = self._parsed[0]
        sentinels = [float(text) for text in self.missing if cells.is_plain_number(text)]
        unusable = np.isinf(values)
        if unusable.any():
            _log.warning(f"Infinite values of {self.quoted} count as missing ({unusable.sum():,}).")
        if sentinels:
            unusable |= np.isin(values, sentinels)
        return np.where(unusable, np.nan, values) if unusable.any() else values

    @cached_property
    def word_rows(self) -> NDArray[np.intp]:
        """The rows whose cell is neither a number nor a gap."""
        words = self._parsed[1]
        return np.flatnonzero([] if words is None else words)

    @property
    def numeric(self) -> bool:
        return not len(self.word_rows)

    @cached_property
    def spellings(self) -> tuple[NDArray[np.integer[Any]], list[str]]:
        """Each row's index among the distinct cells, or -1 for a null, and those cells."""
        codes, distinct = _encode(self.content)
        return codes, [cells.clean(text) for text in pc.cast(distinct, pa.string()).to_pylist()]

    def head(self, rows: int) -> Self:
        return replace(self, content=self.content[:rows])

    def cell(self, row: int) -> str:
        return cells.printed(self.content[int(row)].as_py())


def _encode(content: Any) -> tuple[NDArray[np.integer[Any]], Any]:
    distinct = pc.unique(content).drop_null()
    return pc.fill_null(pc.index_in(content, distinct), -1).to_numpy(), distinct


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a file, in its order."""

    source: str
    columns: tuple[Column, ...]
    header: bool  # the user wrote the names, so a name that does not match is an error
    labels: tuple[int, ...] = ()  # the positions of the labels, where the format states them
    classes: tuple[str, ...] = ()  # their order, where a built-in set states it
    blank_rows: tuple[int, ...] = ()  # rows of bare separators, between others
    series: Sequence[NDArray[np.float64]] | None = None  # per row: (channels, time)

    def __len__(self) -> int:
        return len(self.columns[0].content if self.series is None else self.series)

    def without_blank_rows(self) -> Self:
        if not self.blank_rows:
            return self
        filled = np.ones(len(self), bool)
        filled[list(self.blank_rows)] = False
        columns = tuple(replace(each, content=each.content.filter(filled)) for each in self.columns)
        return replace(self, columns=columns, blank_rows=())

    def named(self, name: str) -> Column | None:
        """The column of this name. Case, spacing and punctuation matter only to tell two apart."""
        for spell in (cells.clean, str.casefold, cells.loosely):
            found = self._spellings[spell].get(spell(name), [])
            if len(found) > 1:
                numbers = listed([column.position + 1 for column in found])
                raise InputError(
                    f"Columns {numbers} of {self.source} are all named {name!r}. Rename them."
                )
            if found:
                return found[0]
        return None

    @cached_property
    def _spellings(self) -> dict[Any, dict[str, list[Column]]]:
        index: dict[Any, dict[str, list[Column]]] = {}
        for spell in (cells.clean, str.casefold, cells.loosely):
            index[spell] = {}
            for column in self.columns:
                if column.name:
                    index[spell].setdefault(spell(column.name), []).append(column)
        return index

    def find(self, wanted: str) -> Column:
        """The column that the user means by a number counted from 1, or by a name."""
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        if column := self.named(wanted):
            return column
        names = [column.quoted for column in self.columns if column.name]
        choice = f"one of {listed(names, 40)}, or " if names else ""
        raise InputError(
            f"{self.source} has no column {wanted!r}. "
            f"Give {choice}a number from 1 to {len(self.columns)}."
        )

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """The values of a column that must hold numbers."""
        for row in column.word_rows:
            raise InputError(
                f"Data row {row + 1:,} of {self.source} has {column.cell(row)!r} in "
                f"{column.quoted}, where a number should be. Mend it, or name it with --missing."
            )
        return column.values
