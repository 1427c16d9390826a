"""Tables in files that state their own structure: ARFF, Parquet and NumPy."""

import io
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import arff
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenliquid.model.data import cells
from eigenliquid.model.data.heading import LABEL_NAMES
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import Column, Table, check_size, listed
from eigenliquid.model.support.errors import InputError

_ARFF_FAULTS = {
    arff.BadNominalValue: "has a value that its attribute does not declare",
    arff.BadNumericalValue: "has a word where a number should be",
    arff.BadDataFormat: "has too many or too few values",
    arff.BadAttributeName: "repeats an attribute's name",
}

_log = logging.getLogger(__name__)


def read_arff(source: str, text: str, dialect: Dialect, *, series: bool) -> Table:
    """Read dense or sparse ARFF. By Weka's custom the label is last, if that is nominal."""
    if re.search(r"(?im)^[ \t]*@attribute\s.*\srelational[ \t]*$", text):
        raise InputError(f"{source} has relational attributes. Use the set's .ts file instead.")
    declared = len(re.findall(r"(?im)^[ \t]*@attribute\s", text))
    check_size(source, text.count("\n") - declared, declared, series=series)
    # The library knows no dates, and would cut the fractions off an "integer".
    declaration = r"""(?im)^([ \t]*@attribute)\s+('.*'|".*"|\S+)\s+"""
    text = re.sub(declaration + r"date\b.*", r"\1 \2 string", text)
    text = re.sub(declaration + r"(integer|real|numeric)\b.*", r"\1 \2 numeric", text)
    text = re.sub(r"(?im)^([ \t]*@(attribute|relation))\t", r"\1 ", text)
    text = re.sub(r"(?im)^[ \t]*@relation\s.*", "@relation data", text)
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        fault = _ARFF_FAULTS.get(type(error), "is not valid ARFF")
        raise InputError(f"Line {error.line:,} of {source} {fault}.") from None
    attributes = zip(content["attributes"], zip(*content["data"], strict=True), strict=False)
    columns = [
        _column(name, index, pa.array(values), dialect, nominal=isinstance(kind, list))
        for index, ((name, kind), values) in enumerate(attributes)
    ]
    named = [each for each in columns if cells.loosely(each.name) in LABEL_NAMES]
    labels = tuple(column.position for column in (named or columns)[-1:] if column.nominal)
    return Table(source, tuple(columns), header=True, labels=labels)


def read_parquet(source: str, content: bytes, dialect: Dialect, *, series: bool) -> Table:
    from pyarrow import parquet  # slow to import

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns, series=series)
        stored = file.read()
    except OSError as error:
        raise InputError(f"{source} is damaged or cut short: {error}") from None
    named = []
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        if not pa.types.is_nested(column.type):
            named.append((name, column))
        elif (spread := _spread_lists(column)) is not None:
            check_size(source, *spread.shape, series=series)
            named += _named_columns(name, spread)
        else:
            _log.warning(f"Left out {name!r} of {source}: it holds records or uneven lists.")
    return Table(source, _columns(named, dialect), header=True)


def _spread_lists(column: Any) -> Any:
    """Lists of numbers, all of one length, as an array of shape (rows, length)."""
    inner = getattr(column.type, "value_type", pa.null())
    if column.null_count or not (pa.types.is_integer(inner) or pa.types.is_floating(inner)):
        return None
    if len(pc.unique(pc.list_value_length(column))) != 1:
        return None
    return pc.list_flatten(column).to_numpy().reshape(len(column), -1)


def read_arrays(source: str, content: bytes, dialect: Dialect, *, series: bool) -> Table:
    """Read one .npy array, or the arrays of an .npz file that are as long as its largest."""
    arrays = _load_arrays(source, content)
    main = max(arrays, key=lambda name: (not _part_of(name), arrays[name].size))
    features = arrays[main]
    if not 1 <= features.ndim <= 3 or not features.size:
        raise InputError(
            f"The array {main!r} of {source} has shape {features.shape}. It must be "
            "(rows, features) or (cases, channels, time)."
        )
    width = features.shape[-1] if features.ndim > 1 else 1
    check_size(source, len(features), width, series=series or features.ndim == 3)
    titles = arrays.pop("feature_names", np.empty(0))
    beside = _beside(source, arrays, main)
    if features.ndim == 1:  # one array for each column
        parts = [(name, array) for name, array in arrays.items() if name == main or name in beside]
    else:
        parts = [("", features)] * (features.ndim == 2) + list(beside.items())
    named = [pair for name, array in parts for pair in _named_columns(name, array)]
    titled = features.ndim == 2 and titles.shape == (width,)
    for at, title in enumerate(titles.astype(str).tolist() if titled else ()):
        named[at] = title, named[at][1]
    first_label = width if features.ndim == 2 else 0
    return Table(
        source,
        _columns(named, dialect),
        header=features.ndim == 1 or titled,
        labels=tuple(range(first_label, len(named))) if features.ndim > 1 == len(beside) else (),
        series=list(features.astype(np.float64)) if features.ndim == 3 else None,
    )


def _load_arrays(source: str, content: bytes) -> dict[str, Any]:
    try:
        loaded = np.load(io.BytesIO(content))
        if isinstance(loaded, np.ndarray):
            return {"x": loaded}
        return {name: np.asarray(loaded[name]) for name in loaded}
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise InputError(
            f"{source} holds Python objects, which are not safe to load. "
            "Save text as `array.astype(str)`."
        ) from None


def _beside(source: str, arrays: Mapping[str, Any], main: str) -> dict[str, Any]:
    """The arrays that describe the same rows as the main one. One-hot labels become numbers."""
    beside, others = {}, []
    for name, array in arrays.items():
        if name == main:
            continue
        same_part = _part_of(name) == _part_of(main)
        if array.shape[:1] != arrays[main].shape[:1] or array.ndim > 2 or not same_part:
            others.append(f"{name!r} {array.shape}")
        elif array.ndim == 2 and array.shape[1] > 1 and _is_one_hot(array):
            beside[name] = array.argmax(axis=1)
        else:
            beside[name] = array
    if others:
        _log.warning(f"Read {main!r} of {source}, and left out {listed(others)}.")
    return beside


def _part_of(name: str) -> list[str]:
    return re.findall(r"test|val(?!ue)", name.lower())


def _is_one_hot(array: Any) -> bool:
    numbers = array.dtype.kind in "biuf"
    return numbers and bool(np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all())


def _named_columns(name: str, array: Any) -> Iterable[tuple[str, Any]]:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names:
        return [(field, pa.array(array[field])) for field in array.dtype.names]
    if array.ndim == 1 or array.shape[1] == 1:
        return [(name, pa.array(array.ravel()))]
    return [(name and f"{name}{at + 1}", pa.array(column)) for at, column in enumerate(array.T)]


def _columns(named: Sequence[tuple[str, Any]], dialect: Dialect) -> tuple[Column, ...]:
    return tuple(_column(name, at, content, dialect) for at, (name, content) in enumerate(named))


def _column(name: str, index: int, content: Any, dialect: Dialect, nominal: bool = False) -> Column:
    """A column of numbers stays so. Booleans, dates and categories become text."""
    if pa.types.is_dictionary(content.type):
        content = content.cast(content.type.value_type)
    if pa.types.is_boolean(content.type):
        content = pc.if_else(content, "True", "False")
    elif pa.types.is_float16(content.type):
        content = content.cast(pa.float64())
    elif not (pa.types.is_integer(content.type) or pa.types.is_floating(content.type)):
        content = content.cast(pa.string())
    decimal = dialect.decimal or "."
    return Column(cells.clean(name), index, content, decimal, dialect.missing, nominal)
