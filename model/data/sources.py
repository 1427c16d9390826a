"""From DATA, a path or a built-in name, to a `Table`."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import ParseError

import arff
import pyarrow as pa

from eigenliquid.model.data import containers
from eigenliquid.model.data.delimited import read_delimited
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import MAX_FILE_BYTES, Column, Table
from eigenliquid.model.data.text import read_text
from eigenliquid.model.data.ts_file import read_ts
from eigenliquid.model.support.errors import InputError

# Each name, with scikit-learn's loader and the name of the label.
_BUILT_IN = {
    "iris": ("load_iris", "species"),
    "wdbc": ("load_breast_cancer", "diagnosis"),
    "wine": ("load_wine", "cultivar"),
    "digits": ("load_digits", "digit"),
}
_DAMAGE = (
    *(ValueError, KeyError, EOFError, ParseError),
    *(zipfile.BadZipFile, zlib.error, arff.ArffException, pa.ArrowException),
)


def read_table(
    data: str | Path, dialect: Dialect, *, known: Collection[str] = (), series: bool = False
) -> Table:
    """Read any kind of file. `known` column names help to find a header."""
    path = Path(data)
    if str(data) in _BUILT_IN and not path.is_file():
        return _built_in(str(data))
    if path.is_dir():
        raise InputError(f"{path} is a folder. DATA is one file.")
    if not path.exists():
        raise InputError(f"There is no file {data}. The built-in sets are {', '.join(_BUILT_IN)}.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    if not size and path.is_file():
        raise InputError(f"{path} is empty.")
    try:
        table = _read_file(path, dialect, known, series)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as a {path.suffix} file: {error}") from None
    if (not table.columns and table.series is None) or not len(table):
        raise InputError(f"{path} has no rows of data.")
    return table


def _read_file(path: Path, dialect: Dialect, known: Collection[str], series: bool) -> Table:
    match Path(path.name.lower().removesuffix(".gz")).suffix:
        case ".xlsx" | ".xlsm":
            return containers.read_workbook(path, dialect, known, series=series)
        case ".xls" | ".ods":
            raise InputError(f"Save {path} as .xlsx or .csv: this kind of workbook is not read.")
        case ".parquet" | ".pq":
            return containers.read_parquet(path, dialect, series=series)
        case ".npz" | ".npy":
            return containers.read_arrays(path, dialect, series=series)
        case ".arff":
            text = read_text(path, dialect.encoding)
            return containers.read_arff(str(path), text, dialect, series=series)
        case ".ts":
            return read_ts(str(path), read_text(path, dialect.encoding))
        case _:
            text = read_text(path, dialect.encoding)
            return read_delimited(str(path), text, dialect, known, series=series)


def _built_in(name: str) -> Table:
    from sklearn import datasets  # slow to import, and a file needs none of it

    loader, label = _BUILT_IN[name]
    bunch = getattr(datasets, loader)()
    classes = tuple(map(str, bunch.target_names))
    names = [*map(str, bunch.feature_names), label]
    contents = [*bunch.data.T, [classes[code] for code in bunch.target]]
    columns = tuple(Column(names[at], at, pa.array(each)) for at, each in enumerate(contents))
    return Table(name, columns, header=False, labels=(len(columns) - 1,), classes=classes)
