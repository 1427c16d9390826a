"""A text file in one form: UTF-8, with a line feed for each line end."""

import codecs
import logging

import chardet

from eigenliquid.model.support.errors import InputError

# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

_log = logging.getLogger(__name__)


def as_utf8(source: str, content: bytes, given: str | None) -> bytes:
    """A file that is in this form already is not copied, since it may be large."""
    if given or not content.isascii() or b"\0" in content[:64]:
        content = _converted(source, content, given)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS's end of file


def _converted(source: str, content: bytes, given: str | None) -> bytes:
    encoding = (
        given
        or chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise InputError(
            f"{source} is not a kind of file that is read. If it is text, give its --encoding."
        )
    if not given and "1252" in encoding:
        _log.warning(f"{source} is read as {encoding}. If a name looks wrong, give its --encoding.")
    try:
        return content if encoding == "utf-8" and not given else content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{source} is not {encoding} ({error}). Give --encoding.") from None
