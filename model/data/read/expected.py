"""What a reader is told before it opens a file."""

from collections.abc import Collection
from dataclasses import dataclass

from eigenliquid.model.data.options import Dialect


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What the options or a model say that the data holds."""

    dialect: Dialect
    names: Collection[str] = ()  # of columns, which help to spot a header
    words: Collection[str] = ()  # classes and categories, whose rows are never notes or totals
    series: bool = False  # each row is a series, of any length
    signal: bool = False  # each row is one reading, and some may be damaged
    named: bool = False  # even a single file's name gives columns
    name_pattern: str | None = None
    in_pieces: bool = False  # a long text may come as several tables
