"""Outputs that are either whole or untouched, whenever the process dies."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from eigenliquid.model.support.errors import InputError


def is_writable(folder: Path) -> bool:
    """Whether files could be made in a folder. Tried, since permissions tell nothing to root."""
    try:
        tempfile.TemporaryFile(dir=_nearest_existing(folder)).close()
    except OSError:
        return False
    return True


def check_writable(folder: Path) -> None:
    """Refuse, before minutes of work, a folder that the outputs could not go to."""
    if not is_writable(folder):
        existing = _nearest_existing(folder)
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder.")


def check_output_file(path: Path) -> None:
    """Refuse, before minutes of work, a path that `replacing` could not write."""
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 - never raises
        raise InputError(f"{path} is a folder, pipe or device. The output must be a plain file.")
    check_writable(Path(os.path.realpath(path)).parent)


def _nearest_existing(folder: Path) -> Path:
    return next(filter(os.path.lexists, (folder, *folder.absolute().parents)))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    check_output_file(path)
    path = path.resolve()  # a link keeps pointing at the output
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Write a set of files. None is replaced until all of them are on disk."""
    with ExitStack() as stack:
        for name, content in files.items():
            scratch = stack.enter_context(replacing(folder / name))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder / name for name in files]
