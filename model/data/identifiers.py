"""Columns that count, name or date the rows. They say nothing true of a new row."""

import re
from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.data import cells
from eigenliquid.model.data.table import Column, Table

BY_NAME = "an id, by its name"
_BY_VALUES = "its values look like ids"
_OWN_TEXT = "most rows have a text of their own"
_SAMPLED_ROWS = 5000
_FEWEST = 12  # with fewer rows or values, an order or a lack of repeats may be chance
_LONG_CODE = 10_000

# All of these are matched against a name without its case and punctuation.
_ID = re.compile(r"unnamed\d+|indexlevel\d+|#|.*(uuid|guid|identifier)|ids?|idx|row(num|names?)?")
_SUBJECT = re.compile(r"subject|patient|participant|user|sample|record|customer|specimen")
_RECORDING = re.compile(r"session|trial|run|recording|device|person|take|experiment")
_NUMBERING = re.compile(r"n[orº]?|s[lr]?no|.*(index|number|nummer|num|nr|no|code|key|serial|ref)")
_WORD_IN_ID = re.compile(
    r".*(acid|lipid|fluid|liquid|solid|valid|humid|grid|paid|brid|rigid|rapid|vivid|covid"
    r"|(thy|ste|cent|fib|and)roid|[nt]oid|void|pyramid|chlorid|oxid)|[abklmr]id"
)
_CLOCK = re.compile(
    r"(unix|epoch|elapsed)?(t|ts|time|timestamp|datetime|date|zeit|millis|micros|seconds|ticks?"
    r"|frame|sample|step|packet|seq|counter)(s|ms|us|ns|sec|seconds|elapsed|utc|counter)?"
)
_AMOUNT = re.compile(
    r"income|salary|wage|price|cost|amount|balance|revenue|sales|value|population|area|mileage"
    r"|distance|weight|mass|volume|size|(?<!ac)count(?!r)|total|bytes|duration|pressure|freq|limit"
)
_MOMENT = re.compile(
    r"(?i)(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d|\d{1,2}[- ][a-z]{3,9}[- ,]+\d\d"
    r"|[a-z]{3,9} \d{1,2},? \d{4}).*"
)


def why_identifier(column: Column, table: Table, *, log: bool = False) -> str | None:
    """The reason to take a column for an id, or None. A log's channels drift, and may be large."""
    name = cells.loosely(column.name)
    words = re.findall(r"[^\W_]+", column.name.casefold())
    if _ID.fullmatch(name) or words[-1:] == ["id"] or (log and _RECORDING.fullmatch(name)):
        return BY_NAME
    values = _head(column)
    fractions = column.numeric and (values != values.round()).any()
    glued = name.endswith("id") and not _WORD_IN_ID.fullmatch(words[-1])
    # With two values, a name such as is_id_verified is that of a flag.
    if ("id" in words or (glued and not fractions)) and not _is_flag(column):
        return BY_NAME
    if not fractions and _SUBJECT.fullmatch(name):
        return BY_NAME
    if column.nominal:
        many = len(column.spellings[1]) > max(len(table) / 2, _FEWEST)
        return _OWN_TEXT if many else None
    if not column.numeric and 4 * len(column.word_rows) > np.isfinite(column.values).sum():
        return _text_identifier(column)
    if len(values) < 2:
        return None
    steps = np.diff(values)
    rising = np.mean(steps >= 0) > 0.9 and np.mean(steps > 0) > 0.01
    if _CLOCK.fullmatch(name) and (values.min() > 1e9 or (log and rising)):
        return "dates or times"
    if log and len(values) >= _FEWEST and np.mean(steps > 0) > 0.97:
        return "it rises with every row, like a clock"
    if fractions:
        return None
    if len(values) > 3 and np.mean(steps == 1) > 0.8 and np.ptp(values) >= min(_FEWEST, len(steps)):
        return "a row counter"
    if table.header and not any(each.name for each in table.columns[: column.position + 1]):
        return "an index, with no name"
    if log or len(np.unique(values)) < _FEWEST or _AMOUNT.search(name):
        return None
    if _NUMBERING.fullmatch(name) and len(np.unique(values)) > 0.8 * len(values):
        return BY_NAME
    return _BY_VALUES if _numbers_rows(column, table) or _is_long_code(column, table) else None


def may_be_identifier(column: Column, table: Table) -> bool:
    """Whether a numeric feature looks enough like an id to mention, if not to leave out."""
    values = _head(column)
    distinct = len(np.unique(values))
    if distinct < _FEWEST or (values != values.round()).any() or values.min() < 0:
        return False
    if (np.diff(values) >= 0).all():
        return True
    if _AMOUNT.search(cells.loosely(column.name)):
        return False
    if np.median(values) < _LONG_CODE and (column.position or _has_like(column, table, 0)):
        return False
    return not _follows_any(column, _numeric_others(column, table))


def _is_flag(column: Column) -> bool:
    spellings = column.head(_SAMPLED_ROWS).spellings[1]
    return len(set(spellings) - cells.GAPS) <= 2


def _head(column: Column) -> Floats:
    head = column.values[:_SAMPLED_ROWS]
    return head[np.isfinite(head)]


def _leads(column: Column, table: Table) -> bool:
    """Whether only text, such as a label, stands before a column."""
    return not any(other.numeric for other in table.columns[: min(column.position, 8)])


def _numbers_rows(column: Column, table: Table) -> bool:
    values = _head(column)
    steps, (_, repeats) = np.diff(values), np.unique(values, return_counts=True)
    if max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9:
        return True
    # Measurements this crowded would repeat, so these were handed out and then shuffled.
    if repeats.max() == 1 and len(values) ** 2 > 16 * (np.ptp(values) + 1):
        return True
    if not _leads(column, table):
        return False
    # Several rows for each id: in turn, or the same number of each.
    counted = steps.max() == 1 and values[0] % 1000 <= 1
    coded = not column.name and (values[0] <= 1 or values[0] > 1000)
    in_turn = (steps >= 0).all() and (counted or coded)
    texts = [cells.printed(cell) for cell in column.content[:200].to_pylist()]
    padded = len(set(map(len, texts))) == 1 and any(text.startswith("00") for text in texts)
    return bool(in_turn or padded or 1 < repeats.min() == repeats.max())


def _is_long_code(column: Column, table: Table) -> bool:
    values = _head(column)
    if values.min() < 0 or np.median(values) < _LONG_CODE:
        return False
    if _has_like(column, table, _LONG_CODE):
        middle = float(np.median(values))
        placed = column.position == 0 and middle >= 10 * _LONG_CODE
        placed = placed and not _has_like(column, table, middle / 3)
    else:
        placed = not column.name or _leads(column, table)
    return placed and not _follows_any(column, _numeric_others(column, table))


def _numeric_others(column: Column, table: Table) -> list[Column]:
    return [other for other in table.columns[:64] if other is not column and other.numeric]


def _has_like(column: Column, table: Table, size: float) -> bool:
    """Whether another column holds many whole numbers, typically of at least this size."""
    others = map(_head, _numeric_others(column, table))
    whole = (values for values in others if (values == values.round()).all())
    return any(len(np.unique(each)) >= _FEWEST and np.median(each) >= size for each in whole)


def _follows_any(column: Column, others: Sequence[Column]) -> bool:
    """Whether the ranks of a column go with those of another, as a measurement's tend to."""

    def ranks(of: Column) -> Floats:
        values = np.nan_to_num(of.values[:_SAMPLED_ROWS])
        ordered = np.sort(values)
        middle = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        centred = middle - middle.mean()
        return centred / max(float(np.linalg.norm(centred)), 1)

    own = ranks(column)
    return any(abs(own @ ranks(other)) > 0.75 for other in others)


def _text_identifier(column: Column) -> str | None:
    rows = np.unique(np.linspace(0, len(column.content) - 1, _SAMPLED_ROWS).astype(int))
    texts = [cells.clean(text or "") for text in column.content.take(rows).to_pylist()]
    texts = [text for text in texts if text not in cells.GAPS]
    distinct = set(texts)
    if 2 * sum(bool(_MOMENT.fullmatch(text)) for text in texts) > len(texts):
        return "dates or times"
    if sum(map(cells.is_quantity, distinct)) > 0.9 * len(distinct):
        return None  # numbers in mixed units, which is an error and not a name
    if len(distinct) > max(len(texts) / 2, min(len(texts) - 1, _FEWEST)):
        return _OWN_TEXT
    if len(distinct) >= _FEWEST and len({re.sub(r"\d+", "0", text) for text in distinct}) == 1:
        return None if re.fullmatch(r"\d+ ?- ?\d+", texts[0]) else _BY_VALUES  # 20-29 is a range
    return None
