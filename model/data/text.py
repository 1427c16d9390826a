"""A file's bytes as text."""

import gzip
import io
import logging
from pathlib import Path

import chardet

from eigenliquid.model.data.table import MAX_FILE_BYTES
from eigenliquid.model.support.errors import InputError

# Unicode, and the code pages in which Windows saves text for the most widely used scripts.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)

_log = logging.getLogger(__name__)


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a file, with "\\n" for each line end."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES)
        if file.read(1):
            raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes.")
    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file, and its extension is not one that is read.")
    if not encoding.lower().startswith(("ascii", "utf")):
        _log.info(f"Reading {path} as {encoding}. If that is wrong, give --encoding.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not {encoding} text ({error}). Give --encoding.") from None
