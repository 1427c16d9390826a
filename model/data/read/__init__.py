"""From DATA to `Table`s. DATA is a file, a folder, a built-in name, or - for standard input."""

import codecs
import csv
import gzip
import io
import re
import sys
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from eigenliquid.model.chip import limits
from eigenliquid.model.data import demo
from eigenliquid.model.data.notices import few_of_each, log
from eigenliquid.model.data.read import containers, files, folder, instruments, layout
from eigenliquid.model.data.read.delimited import read_delimited
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.sounds import edge_impulse, sound
from eigenliquid.model.data.tables.table import Table, check_size, joined
from eigenliquid.model.support.atomic import write_files
from eigenliquid.model.support.errors import InputError

MAX_FILE_BYTES = 2**32  # of a file that is read whole
BLOCK_BYTES = 2**22
_BUILT_IN = (*containers.BUILT_IN, demo.NAME)
_HEAD_BYTES = 2**24  # in which a file shows its kind and its encoding

_DAMAGE = (
    *(ValueError, KeyError, EOFError, SyntaxError, tokenize.TokenError, NotImplementedError),
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, pa.ArrowException),
)


def read_table(data: str | Path, expected: Expected) -> Table:
    """All of DATA, whatever its extension."""
    with few_of_each():
        tables, rows = [], 0
        for table in read_tables(data, expected):
            tables.append(table)
            rows += len(table)
            check_size(str(data), rows, len(table.columns), series=expected.series)
    folder.check_alike(tables)
    return joined(tables)


def read_tables(data: str | Path, expected: Expected) -> Iterator[Table]:
    """A table for each recording of a folder and, where pieces are expected, for each of those."""
    path = Path(data)
    if str(data) in _BUILT_IN and not path.is_file() and not _has_class_folders(path):
        yield from _built_in(str(data), expected)
    elif str(data) != "-" and not path.exists():
        names = ", ".join(_BUILT_IN)
        raise InputError(f"There is no file {path}. The built-in sets are {names}.")
    elif str(data) != "-" and (found := layout.layout_of(path, expected)):
        yield from folder.read_takes(path, found, expected, _read_file)
    else:
        for table in _read_file(path, expected):
            if table.sound or expected.named or expected.name_pattern:
                named = layout.alone(path, expected)
                table = folder.with_names(table, named, named.takes)
            yield table


def _has_class_folders(path: Path) -> bool:
    """Whether a folder has any subfolder of recordings, as one that `run` wrote has not."""
    sounds, logs = files.recordings_among(files.under(path))
    return any(each.parent != path for each in (*sounds, *logs))


def _built_in(name: str, expected: Expected) -> Iterator[Table]:
    if name != demo.NAME:
        yield containers.built_in(name)
        return
    takes = demo.takes("train")
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        write_files(root := Path(scratch, name), takes)
        with few_of_each(0):  # they would name the scratch folder
            tables = list(read_tables(root, expected))
    yield from (replace(t, source=name, files=[f"{name}/{each}" for each in takes]) for t in tables)


def _read_file(path: Path, expected: Expected) -> Iterator[Table]:
    source = "standard input" if str(path) == "-" else str(path)
    try:
        with _opened(path) as file:
            for table in _parse(source, path, file, expected):
                if not len(table):
                    raise InputError(f"{source} has no rows of data.")
                yield table
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{source} is in another encoding ({error}). Give --encoding.") from None
    except csv.Error as error:
        raise InputError(f"{source} is no table, or has a quote left open: {error}.") from None
    except _DAMAGE as error:
        raise InputError(f"{source} is damaged or cut short: {error}") from None
    except MemoryError:
        raise InputError(f"{source} is too large for this machine's memory.") from None


def _opened(path: Path) -> AbstractContextManager[Any]:
    if str(path) == "-":
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _parse(source: str, path: Path, file: Any, expected: Expected) -> Iterator[Table]:
    if not (head := file.read(_HEAD_BYTES)):
        raise InputError(f"{source} is empty.")
    blocks = _blocks(source, path, head, file, expected)
    if sound.is_sound(head, path):
        sound.check_clipping([path])
        yield instruments.sound_list(source, [path])
    elif path.suffix == ".hea" or (path.suffix == ".dat" and path.with_suffix(".hea").is_file()):
        yield instruments.read_wfdb(path, expected)
    elif edge_impulse.is_cbor(head):
        yield instruments.read_edge_impulse(source, b"".join(blocks), expected)
    elif head.startswith(b"MATLAB ") or path.suffix.lower() == ".mat":
        yield instruments.read_mat(source, io.BytesIO(b"".join(blocks)), expected)
    elif head.startswith(b"PAR1") and b"\0" in head:
        yield containers.read_parquet(source, io.BytesIO(b"".join(blocks)), expected)
    elif head.startswith((b"\x93NUMPY", b"PK\3\4", b"PK\5\6", b"\xd0\xcf\x11\xe0")):
        yield _read_archive(source, b"".join(blocks), expected)
    else:
        if len(head) == _HEAD_BYTES and path.is_file() and not expected.in_pieces:
            _check_lines(source, path)
        encoding = _encoding(source, head, expected)
        text = codecs.iterdecode(blocks, encoding, "replace" if expected.signal else "strict")
        yield from _parse_text(source, path.suffix.lower(), text, expected)


def _blocks(source: str, path: Path, head: bytes, file: Any, expected: Expected) -> Iterator[bytes]:
    """The size of a pipe or a packed file shows only as it is read."""
    size, stated = 0, path.stat().st_size if path.is_file() else 0
    for stream in (io.BytesIO(head), file):
        while block := stream.read(BLOCK_BYTES):
            size += len(block)
            if max(size, stated) > MAX_FILE_BYTES and not expected.in_pieces:
                raise InputError(f"{source} holds more than the limit of {MAX_FILE_BYTES:,} bytes.")
            yield block


def _check_lines(source: str, path: Path) -> None:
    """Counting is much quicker than parsing, so too many rows are refused at once."""
    if 2 * limits.MAX_ROWS < path.stat().st_size <= MAX_FILE_BYTES:
        with _opened(path) as file:
            lines = sum(block.count(b"\n") for block in iter(partial(file.read, 2**24), b""))
        check_size(source, lines - 1, 1)


def _encoding(source: str, head: bytes, expected: Expected) -> str:
    if (name := files.encoding_of(head, expected.dialect)) is None:
        raise InputError(
            f"{source} is not a kind of file that is read. Save it as CSV or WAV or, if it is "
            "text, give its --encoding."
        )
    if not expected.dialect.encoding and "1252" in name:
        log.warning(f"{source} is read as {name}. If a name looks wrong, give its --encoding.")
    return name


def _parse_text(
    source: str, suffix: str, text: Iterator[str], expected: Expected
) -> Iterator[Table]:
    first = next(text, "")
    opening = io.StringIO(first[: 2**16], None).read()
    text = chain([first], text)
    if re.search(r"(?im)^[ \t]*@attribute\s", opening) or suffix == ".arff":
        reader: Any = containers.read_arff
    elif re.search(r"(?im)^[ \t]*@data[ \t]*$", opening) or suffix == ".ts":
        reader = containers.read_ts
    elif opening.startswith("LabVIEW Measurement"):
        reader = instruments.read_lvm
    elif re.match(r"""\s*+(\[?\s*\{\s*["']|\[\s*\[|\[\s*$)""", opening):
        reader = instruments.read_edge_impulse
    elif re.match(r"(?i)\s*<(!doctype|html|\?xml)", opening):
        raise InputError(f"{source} holds markup, not a table. Save it as CSV.")
    else:
        yield from read_delimited(source, text, expected)
        return
    yield reader(source, io.StringIO("".join(text).rstrip(files.PADDING), None).read(), expected)


def _read_archive(source: str, content: bytes, expected: Expected) -> Table:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(b"PK") else []
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise InputError(f"{source} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{source} is locked with a password. Save it without one.")
    names = [member.filename for member in members]
    if "xl/workbook.xml" in names:
        text = containers.sheet_as_text(source, content, expected.dialect.sheet)
        return next(read_delimited(source, [text], expected, "\t"))
    if content.startswith(b"\x93NUMPY") or any(name.endswith(".npy") for name in names):
        return containers.read_arrays(source, io.BytesIO(content), expected)
    raise InputError(
        f"{source} is an archive, or a kind of workbook that is not read. "
        "Unpack it, or save it as .xlsx or .csv."
    )
