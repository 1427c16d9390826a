"""Compiled simulators, kept in the user's cache folder under a hash of all that went into them."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from eigenliquid.model.support.atomic import replacing

_KEPT = 128


def cached(ingredients: Sequence[str], make: Callable[[Path], Path]) -> Path:
    """The file that `make` builds in a scratch folder, built only if the ingredients are new.

    Processes that race each build the file, and each puts it in place whole.
    """
    folder = Path(os.environ.get("EIGENLIQUID_CACHE") or platformdirs.user_cache_dir("eigenliquid"))
    path = folder.absolute() / "simulators" / hashlib.sha256(repr(ingredients).encode()).hexdigest()
    try:
        os.utime(path)
    except FileNotFoundError:
        with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
            made = make(Path(scratch))
            with replacing(path) as partial:
                shutil.copy(made, partial)
        _drop_least_used(path.parent)
    return path


def _drop_least_used(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another process is tidying too
        for path in sorted(folder.iterdir(), key=os.path.getmtime)[:-_KEPT]:
            path.unlink()
