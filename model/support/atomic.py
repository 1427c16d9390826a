"""Outputs that are either whole or untouched, whenever the process dies."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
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
