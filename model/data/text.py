"""A text file in one form: UTF-8, with a line feed for each line end."""

import codecs
import logging
import re

import chardet

from eigenliquid.model.support.errors import InputError

# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

_log = logging.getLogger(__name__)


def as_utf8(source: str, content: bytes, given: str | None) -> bytes:
    """A file that is in this form already is not copied, since it may be large."""
    examined = 2**16 if content.isascii() else len(content)
    encoding = (
        given
        or chardet.detect(content, max_bytes=examined, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise InputError(
            f"{source} is not a kind of file that is read. If it is text, give its --encoding."
        )
    if given or encoding not in ("ascii", "utf-8"):
        try:
            content = content.decode(encoding).encode()
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{source} is not {encoding} ({error}). Give --encoding.") from None
    if not given and "1252" in encoding:
        _warn_of_code_page(source, content)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removeprefix(codecs.BOM_UTF8)


def _warn_of_code_page(source: str, content: bytes) -> None:
    if letter := re.search(rb"[\x80-\xff][\w\x80-\xff]{0,30}", content):
        before = re.split(rb"\W", content[max(0, letter.start() - 20) : letter.start()])[-1]
        word = (before + letter[0]).decode(errors="ignore")
        _log.warning(
            f"{source} is not Unicode, and is read as Windows-1252. If {word!r} looks wrong, "
            "give its --encoding, such as cp1250, cp1251 or cp932."
        )
