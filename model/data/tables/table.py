"""`Table`: named columns of numbers or text, whatever file or folder they came from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.schema import Titled
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.timed_labels import TimedLabels
from eigenliquid.model.support.errors import InputError

MAX_CELLS = 500_000_000
MAX_COLUMNS = 2 * limits.MAX_INPUTS  # leaves room for labels, ids and constant columns
MAX_SERIES_COLUMNS = limits.MAX_FRAMES + limits.MAX_TASKS

# Where a row came from. A damaged line stays as a row of gaps, and a blank one is bare separators.
# `runs.LogMarker` sets the time, and where takes and runs start.
_MARKS = [(mark, "?") for mark in ("damaged", "blank", "take", "run")]
ORIGIN = np.dtype([("time", "f8"), ("file", "u4"), ("line", "u4"), ("row", "u4"), *_MARKS])


def check_size(source: str, rows: int, columns: int, *, series: bool = False) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(f"{source} has {rows:,} rows; the limit is {limits.MAX_ROWS:,}.")
    if columns > (MAX_SERIES_COLUMNS if series else MAX_COLUMNS):
        limit = f"{limits.MAX_INPUTS:,} features. If each row is a time series, give --series"
        limit = f"{limits.MAX_FRAMES:,} readings in a series" if series else limit
        raise InputError(f"{source} has {columns:,} columns; the limit is {limit}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")


def origins(lines: Any) -> NDArray[Any]:
    origin = np.zeros(len(lines), ORIGIN)
    origin["line"], origin["row"], origin["time"] = lines, np.arange(len(lines)), np.nan
    return origin


@dataclass(frozen=True, eq=False)
class Column(Titled):
    """One column. Text is kept as it was written until its role is known."""

    name: str  # empty when the file gives none
    position: int  # from 0
    content: Any  # an Arrow array of strings or numbers
    decimal: str = "."
    missing: tuple[str, ...] = ()
    nominal: bool = False  # the file declares categories, even if they are spelled as numbers
    in_name: bool = False  # it comes from the recording's folder or file name
    unit: str = ""  # where the file states one apart from the name
    verbatim: bool = False  # paths spell its cells, so that "null" is a name and no gap

    @cached_property
    def _parsed(self) -> tuple[Floats, Integers]:
        chunks = getattr(self.content, "chunks", None) or [self.content]
        values, words = zip(
            *(cells.numbers(c, self.decimal, self.missing) for c in chunks), strict=True
        )
        rows = np.flatnonzero(np.concatenate(words)).astype(np.int32)
        if all(np.isnan(chunk).all() for chunk in values):  # a label's column takes no memory
            return np.broadcast_to(np.nan, len(self.content)), rows
        return np.concatenate(values) if len(values) > 1 else values[0], rows

    @cached_property
    def values(self) -> Floats:
        """Each cell as a number, and NaN where it is a gap, infinite or a word."""
        values = self._parsed[0]
        if (unusable := np.isinf(values)).any():
            log.warning(f"Infinite values of {self.quoted} count as missing ({unusable.sum():,}).")
        unusable |= np.isin(values, [float(t) for t in self.missing if cells.is_plain_number(t)])
        return np.where(unusable, np.nan, values) if unusable.any() else values

    @property
    def word_rows(self) -> Integers:
        """The rows whose cell is neither a number nor a gap."""
        return self._parsed[1]

    @property
    def numeric(self) -> bool:
        return not len(self.word_rows)

    @cached_property
    def mostly_words(self) -> bool:
        return len(self.word_rows) > np.isfinite(self.values).sum()

    @cached_property
    def spellings(self) -> tuple[Integers, list[str]]:
        """Each row's index among the distinct cells, or -1 for a null, and those cells."""
        codes, distinct = cells.encoded(self.content)
        return codes, [cells.clean(text) for text in pc.cast(distinct, pa.string()).to_pylist()]

    def take(self, rows: Any) -> Self:
        content = self.content[rows] if isinstance(rows, slice) else self.content.take(rows)
        return replace(self, content=content)

    def cell(self, row: int) -> str:
        value = self.content[int(row)].as_py()
        return "" if value is None or value != value else cells.clean(str(value))


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a file in its order, and then any that come from its name."""

    source: str
    columns: tuple[Column, ...]
    header: bool  # the user wrote the names, so a name that does not match is an error
    labels: tuple[int, ...] = ()  # the positions of the labels, where the format states them
    classes: tuple[str, ...] = ()  # their order, where a built-in set states it
    series: Sequence[Floats] | None = None  # per row: (channels, time)
    sound: bool = False  # the first column holds the paths of sound files
    rates: dict[int, float] = field(default_factory=dict)  # of each file that states its own
    files: Sequence[str] = ()  # those of a folder, as `origin` numbers them
    of_takes: bool = False  # each of those is a take or several, with a row for each reading
    timed: dict[int, TimedLabels] = field(default_factory=dict)  # of each file that has some
    has_test_part: bool = False  # its folder has its own split
    origin: NDArray[Any] = field(default_factory=lambda: origins([]))
    places: dict[int, int] = field(default_factory=dict)  # of a schema's fields, once matched

    def __post_init__(self) -> None:
        if len(self.origin) != len(self):
            object.__setattr__(self, "origin", origins(np.arange(len(self)) + 1))

    def __len__(self) -> int:
        if self.series is not None:
            return len(self.series)
        return len(self.columns[0].content) if self.columns else 0

    @property
    def own_columns(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if not column.in_name)

    @cached_property
    def matched(self) -> dict[int, Column]:
        """The column of each of a schema's fields, by the field's position."""
        return {at: self.columns[place] for at, place in self.places.items()}

    def with_match(self, columns: dict[int, Column]) -> Self:
        return replace(self, places={at: column.position for at, column in columns.items()})

    def file_of(self, row: int) -> str:
        return self.name_of(self.origin["file"][row])

    def name_of(self, file: int) -> str:
        return self.files[file] if self.files else self.source

    def spans_in(self, column: Column) -> list[str]:
        """The class of every timed label, if this is their column."""
        timed = self.timed.values() if column.in_name and column.position in self.labels else ()
        return [name for labels in timed for name in labels.names]

    def with_spans(self, column: Column) -> Column:
        """A label's column, with a further cell for each of its timed labels."""
        if not (names := self.spans_in(column)):
            return column
        chunks = getattr(column.content, "chunks", [column.content])
        return replace(column, content=pa.chunked_array([*chunks, pa.array(names, pa.string())]))

    def take(self, rows: Any) -> Self:
        """The rows picked by a slice or by indices."""
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, origin=self.origin[rows])

    def without_blank_rows(self) -> Self:
        blank = self.origin["blank"]
        return self.take(np.flatnonzero(~blank)) if blank.any() else self

    def find(self, wanted: str) -> Column:
        """The column that the user means, by a number counted from 1 or by a name.

        Case, spacing and punctuation matter only to tell two names apart.
        """
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        named = [column for column in self.columns if column.name]
        for spell in (cells.clean, str.casefold, cells.loosely):
            found = [column for column in named if spell(column.name) == spell(wanted)]
            if len(found) > 1:
                numbers = listed([column.position + 1 for column in found])
                raise InputError(
                    f"Columns {numbers} of {self.source} are all named {wanted!r}. Rename them."
                )
            if found:
                return found[0]
        choice = f"one of {listed([column.quoted for column in named], 40)}, or " if named else ""
        raise InputError(
            f"{self.source} has no column {wanted!r}. "
            f"Give {choice}a number from 1 to {len(self.columns)}."
        )

    def numbers(self, column: Column) -> Floats:
        """The values of a column that must hold numbers, but for those in damaged rows."""
        for row in column.word_rows[~self.origin["damaged"][column.word_rows]]:
            raise InputError(
                f"Data row {self.origin['row'][row] + 1:,} of {self.file_of(row)} has "
                f"{column.cell(row)!r} in {column.quoted}, where a number should be. "
                "Mend it, or name it with --missing."
            )
        return column.values


def joined(tables: Sequence[Table]) -> Table:
    """Tables one below the other. Columns meet by name if all have names, and else by place."""
    if len(tables) == 1:
        return tables[0]
    by_name = all(t.header or all(column.name for column in t.columns) for t in tables)
    parts: dict[tuple[bool, str, int], dict[int, Column]] = defaultdict(dict)
    for at, table in enumerate(tables):
        seen: Counter[tuple[bool, str]] = Counter()
        for column in table.columns:
            key = column.in_name, cells.loosely(column.name) * (by_name or column.in_name)
            seen[key] += 1
            parts[(*key, seen[key])][at] = column
    keys, sizes = sorted(parts, key=lambda key: key[0]), [len(table) for table in tables]
    columns = [replace(_stacked(parts[key], sizes), position=at) for at, key in enumerate(keys)]
    stated = [tables[0].columns[at] for at in tables[0].labels]
    return replace(
        tables[0],
        columns=tuple(columns),
        labels=tuple(at for at, key in enumerate(keys) if parts[key].get(0) in stated),
        rates={file: rate for table in tables for file, rate in table.rates.items()},
        timed={file: labels for table in tables for file, labels in table.timed.items()},
        origin=np.concatenate([table.origin for table in tables]),
    )


def _stacked(parts: dict[int, Column], sizes: Sequence[int]) -> Column:
    """Numbers if all parts are, and else text with one decimal mark. An absent part is gaps."""
    texts = [part for part in parts.values() if cells.is_text(part.content)]
    name = next((part.name for part in parts.values() if part.name), "")
    like = replace((texts or list(parts.values()))[0], name=name)
    chunks: list[Any] = []
    for at, size in enumerate(sizes):
        part = parts.get(at) or replace(like, content=pa.nulls(size, pa.float64()))
        content = part.content
        if not texts:
            chunks.append(cells.plain_numbers(content, "."))
            continue
        if not cells.is_text(content) or (part.decimal != like.decimal and part.numeric):
            spelled = pa.array(part.values, from_pandas=True).cast(pa.string())
            content = pc.replace_substring(spelled, ".", like.decimal)
        chunks += getattr(content, "chunks", [content])
    whole = pa.chunked_array(chunks, pa.string()) if texts else pa.array(np.concatenate(chunks))
    return replace(like, content=whole)
