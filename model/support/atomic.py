"""Outputs that are either whole or untouched, whenever the process dies."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from eigenliquid.model.support.errors import InputError


def check_writable(folder: Path) -> None:
    """Refuse, before minutes of work, a folder that the outputs could not go to."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder, pipe or device. The output must be a plain file.")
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
