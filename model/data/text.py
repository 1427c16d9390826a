"""A file's bytes as text."""

import io
import logging
import re

import chardet

from eigenliquid.model.support.errors import InputError

# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

_log = logging.getLogger(__name__)


def decoded(source: str, data: bytes, given: str | None) -> str:
    """The text, with "\\n" for each line end."""
    encoding = given or _detected(data)
    if encoding is None:
        raise InputError(
            f"{source} is not a kind of file that is read. If it is text, give its --encoding."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{source} is not {encoding} text ({error}). Give --encoding.") from None
    if not given and "1252" in encoding and (letter := re.search(r"[^\0-\x7f]\w{0,20}", text)):
        word = re.split(r"\W", text[max(0, letter.start() - 20) : letter.start()])[-1] + letter[0]
        _log.warning(
            f"{source} is not Unicode, and is read as Windows-1252. If {word!r} looks wrong, "
            "give its --encoding, such as cp1250, cp1251 or cp932."
        )
    return text


def _detected(data: bytes) -> str | None:
    return chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
