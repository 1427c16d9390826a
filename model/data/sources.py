"""From DATA, a path or a built-in name, to a `Table`."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from eigenliquid.model.data import containers
from eigenliquid.model.data.delimited import read_delimited
from eigenliquid.model.data.heading import Known
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.table import MAX_FILE_BYTES, Column, Table
from eigenliquid.model.data.text import as_utf8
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
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, pa.ArrowException),
)
_OPENING = 2**16  # characters in which a text format shows itself
_NOT_A_TABLE = re.compile(
    r"""(?i)\s*(?:(?P<JSON>\[?\s*\{\s*["']|\[\s*\[|\[\s*$)|(?P<markup><(!doctype|html|\?xml)))"""
)


def read_table(data: str | Path, dialect: Dialect, known: Known, *, series: bool = False) -> Table:
    """Read any kind of file, whatever its extension."""
    path = Path(data)
    if str(data) in _BUILT_IN and not path.is_file():
        return _built_in(str(data))
    try:
        table = _read_file(path, dialect, known, series)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from None
    except MemoryError:
        raise InputError(f"{path} is too large for this machine's memory.") from None
    if (not table.columns and table.series is None) or not len(table):
        raise InputError(f"{path} has no rows of data.")
    return table


def _content(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path} is a folder. DATA is one file.")
    if not path.exists():
        raise InputError(f"There is no file {path}. The built-in sets are {', '.join(_BUILT_IN)}.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    if path.is_file() and path.suffix.lower() != ".gz":
        return path.read_bytes()
    content = io.BytesIO()  # of a pipe or a packed file, whose size shows only as it is read
    with gzip.open(path) if path.is_file() else path.open("rb") as file:
        while block := file.read(2**24):
            if content.tell() + len(block) > MAX_FILE_BYTES:
                raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes.")
            content.write(block)
    return content.getvalue()


def _read_file(path: Path, dialect: Dialect, known: Known, series: bool) -> Table:
    source, content = str(path), _content(path)
    if not content:
        raise InputError(f"{path} is empty.")
    if content.startswith(b"PAR1") and b"\0" in content[:_OPENING]:
        return containers.read_parquet(source, content, dialect, series=series)
    if content.startswith((b"\x93NUMPY", b"PK\3\4", b"PK\5\6", b"\xd0\xcf\x11\xe0")):
        return _read_archive(source, content, dialect, known, series)
    if content.startswith(b"RIFF") and content[8:12] == b"WAVE":
        raise InputError(f"{path} is one recording. DATA is a table with a column of WAV paths.")
    content = as_utf8(source, content, dialect.encoding)
    opening = content[:_OPENING].decode(errors="ignore")
    if re.search(r"(?im)^[ \t]*@attribute\s", opening) or path.suffix.lower() == ".arff":
        return containers.read_arff(source, content.decode(), dialect, series=series)
    if re.search(r"(?im)^[ \t]*@data[ \t]*$", opening) or path.suffix.lower() == ".ts":
        return read_ts(source, content.decode())
    if other := _NOT_A_TABLE.match(opening):
        raise InputError(f"{path} holds {other.lastgroup}, not a table. Save it as CSV.")
    return read_delimited(source, content, dialect, known, series=series)


def _read_archive(
    source: str, content: bytes, dialect: Dialect, known: Known, series: bool
) -> Table:
    members = []
    if content.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise InputError(f"{source} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes.")
    names = [member.filename for member in members]
    if "xl/workbook.xml" in names:
        from eigenliquid.model.data.workbook import read_workbook  # slow to import

        return read_workbook(source, content, dialect, known, series=series)
    if content.startswith(b"\x93NUMPY") or any(name.endswith(".npy") for name in names):
        return containers.read_arrays(source, content, dialect, series=series)
    raise InputError(
        f"{source} is an archive, or a kind of workbook that is not read. "
        "Unpack it, or save it as .xlsx or .csv."
    )


def _built_in(name: str) -> Table:
    from sklearn import datasets  # slow to import, and a file needs none of it

    loader, label = _BUILT_IN[name]
    bunch = getattr(datasets, loader)()
    classes = tuple(map(str, bunch.target_names))
    names = [*map(str, bunch.feature_names), label]
    contents = [*bunch.data.T, [classes[code] for code in bunch.target]]
    columns = tuple(Column(names[at], at, pa.array(each)) for at, each in enumerate(contents))
    return Table(name, columns, header=False, labels=(len(columns) - 1,), classes=classes)
