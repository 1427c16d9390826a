"""What a reader is told before it opens a file."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from eigenliquid.model.data.options import Dialect


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What the options or a model say that the data holds."""

    dialect: Dialect
    names: Collection[str] = ()  # of columns, which help to spot a header
    labels: Collection[str] = ()  # those of them that are labels
    words: Collection[str] = ()  # classes and categories, whose rows are never notes or totals
    series: bool = False  # each row is a series, of any length
    signal: bool = False  # each row is one reading, and some may be damaged
    rows_known: bool = True  # an option or a model says whether a row is a reading or a series
    named: bool = False  # even a single file's name gives columns
    name_pattern: str | None = None
    in_pieces: bool = False  # a long text may come as several tables
    table: bool = False  # a model of a table reads it, so it names no recordings
    one_class: bool = False  # the takes may all be of one
    no_label: bool = False  # none is needed, so the files' names give none
    test_part: bool = False  # of a folder that has its own split, that side is wanted
    without: Collection[Path] = ()  # takes that are tested on, and so left out
