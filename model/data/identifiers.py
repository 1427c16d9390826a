"""Columns that count, name or date the rows. They say nothing true of a new row."""

import re
from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.data import cells
from eigenliquid.model.data.table import Column, Table

_SAMPLED_ROWS = 5000
_FEWEST_ROWS = 12  # below this, an order or a lack of repeats may be chance
_LONG_CODE = 10_000

_ID = re.compile(r"unnamed\d+|indexlevel\d+|#|.*(uuid|guid|identifier|idx)|.*id|ids|row(num)?")
_ENDS_LIKE_ID = re.compile(
    r".*(acid|lipid|fluid|[lq]iquid|solid|valid|humid|grid|paid|hybrid|rigid|rapid|vivid|covid"
    r"|(thy|ste|cent|fib|and)roid|[nt]oid|void|pyramid|chlorid|oxid)|[abklmr]id"
)
_NUMBERING = re.compile(r"n[or]|s[lr]?no|.*(index|number|nummer|num|code|key|serial|ref|编号|番号)")
_SUBJECT = re.compile(r"subject|patient|participant|user|sample|record|case|customer|specimen")
_CLOCK = re.compile(
    r"(unix|epoch|elapsed)?(t|ts|time|timestamp|datetime|date|zeit|millis|micros|seconds|ticks?"
    r"|frame|sample|step|packet|seq|counter)(s|ms|us|ns|sec|seconds|elapsed|utc|counter)?"
)
_AMOUNT = re.compile(
    r"income|salary|wage|price|cost|amount|balance|revenue|sales|value|population|area|mileage"
    r"|distance|weight|mass|volume|size|count(?!r)|total|bytes|duration|pressure|freq|limit|views"
)
_MOMENT = re.compile(
    r"(?i)(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d|\d{1,2}[- ][a-z]{3,9}[- ,]+\d\d"
    r"|[a-z]{3,9} \d{1,2},? \d{4}).*"
)


def why_identifier(column: Column, table: Table, *, log: bool = False) -> str | None:
    """The reason to take a column for an id, or None. A log's channels drift, and may be large."""
    if column.nominal and not _named_id(column.name):
        return None
    if not column.numeric and 2 * len(column.word_rows) > np.isfinite(column.values).sum():
        return _text_identifier(column)
    values = _head(column.values)
    if len(values) < 2 or (
        column.values.size and np.nanmin(column.values) == np.nanmax(column.values)
    ):
        return None
    name, steps = cells.loosely(column.name), np.diff(values)
    rising = np.mean(steps >= 0) > 0.9 and np.mean(steps > 0) > 0.05
    if _CLOCK.fullmatch(name) and rising and (log or values.min() > 1e9):
        return "a time or count of the rows"
    if log and len(values) >= _FEWEST_ROWS and np.mean(steps > 0) > 0.97:
        return "it rises with every row, like a clock"
    if (values != np.round(values)).any():
        return None
    if _counts_rows(values, steps):
        return "a row counter"
    distinct = len(np.unique(values))
    if _named_id(column.name) or _SUBJECT.fullmatch(name):
        return "an id, by its name"
    if log or len(values) < _FEWEST_ROWS or _AMOUNT.search(name):
        return None
    if _NUMBERING.fullmatch(name) and distinct > 0.8 * len(values):
        return "an id, by its name"
    return "its values look like ids" if _numbers_rows(column, table, values, distinct) else None


def _head(values: Floats) -> Floats:
    head = values[:_SAMPLED_ROWS]
    return head[np.isfinite(head)]


def _named_id(name: str) -> bool:
    words = re.findall(r"[^\W_]+", name.casefold())
    if len(words) > 1 and words[-1].endswith("id"):
        name = words[-1]
    name = cells.loosely(name)
    return "id" in words or bool(_ID.fullmatch(name) and not _ENDS_LIKE_ID.fullmatch(name))


def _counts_rows(values: Floats, steps: Floats) -> bool:
    """1, 2, 3 and so on, perhaps with some rows gone or a few fresh starts."""
    return len(values) > 3 and np.mean(steps == 1) > 0.8 and np.ptp(values) >= min(11, len(steps))


def _numbers_rows(column: Column, table: Table, values: Floats, distinct: int) -> bool:
    steps, span = np.diff(values), np.ptp(values) + 1
    first = column.position == 0 or not any(
        map(_holds_fractions_or_few, table.columns[: column.position])
    )
    if (steps > 0).all() or (steps < 0).all():
        return True
    # Measurements this crowded would repeat, so these were handed out and then shuffled.
    if distinct == len(values) and len(values) ** 2 > 16 * span:
        return True
    # Each id on a few rows in turn: 1, 1, 2, 2, 3, 3.
    runs = np.diff(np.flatnonzero(steps))
    if first and (steps >= 0).all() and distinct >= _FEWEST_ROWS and runs.min() == runs.max():
        return True
    if values.min() < 0 or np.median(values) < _LONG_CODE or distinct < _FEWEST_ROWS:
        return _zero_padded(column) and distinct > len(values) / 2
    others = [other for other in table.columns[:64] if other is not column and other.numeric]
    if any(
        np.median(np.abs(_head(other.values)).tolist() or [0]) >= _LONG_CODE for other in others
    ):
        first = column.position == 0 and np.median(values) >= 10 * _LONG_CODE
    elif not column.name:
        first = True
    return first and not _follows_any(column, others)


def _holds_fractions_or_few(column: Column) -> bool:
    values = _head(column.values)
    return bool((values != np.round(values)).any()) or len(np.unique(values)) < len(values) / 2


def _zero_padded(column: Column) -> bool:
    texts = [column.cell(row) for row in range(min(len(column.content), 200))]
    return len(set(map(len, texts))) == 1 and any(re.match("00", text) for text in texts)


def _follows_any(column: Column, others: Sequence[Column]) -> bool:
    """Whether the ranks of a column go with those of another, as a measurement's tend to."""

    def ranks(of: Column) -> Floats:
        values = np.nan_to_num(of.values[:_SAMPLED_ROWS])
        ordered = np.sort(values)
        middle = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        centred = middle - middle.mean()
        return centred / max(np.linalg.norm(centred), 1)

    own = ranks(column)
    return any(abs(own @ ranks(other)) > 0.75 for other in others)


def _text_identifier(column: Column) -> str | None:
    name = cells.loosely(column.name)
    if _named_id(column.name) or _SUBJECT.fullmatch(name):
        return "an id, by its name"
    rows = np.unique(np.linspace(0, len(column.content) - 1, _SAMPLED_ROWS).astype(int))
    texts = [cells.clean(text or "") for text in column.content.take(rows).to_pylist()]
    texts = [text for text in texts if text not in cells.GAPS]
    distinct = set(texts)
    if 2 * sum(bool(_MOMENT.fullmatch(text)) for text in texts) > len(texts):
        return "dates or times"
    if column.position and 2 * sum(map(cells.is_quantity, distinct)) > len(distinct):
        return None  # numbers in mixed units, which is an error and not a name
    if len(distinct) > max(len(texts) / 2, min(len(texts) - 1, _FEWEST_ROWS)):
        return "most rows have a text of their own"
    if len(distinct) >= 20 and len({re.sub(r"\d+", "0", text) for text in distinct}) == 1:
        return "its values look like ids"
    return None
