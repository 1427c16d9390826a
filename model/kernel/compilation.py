"""`compiled`: numba, with a cache that cannot go stale and whose loss costs only time.

numba notices a change only in a kernel's own file, while ours fold in the number formats, the
stages' equations and each other. So the cache's folder is named by a hash of all of those sources.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from eigenliquid.model.support.atomic import is_writable
from eigenliquid.model.support.caches import cache_folder

_FOLDED_IN = [Path(__file__).parents[1] / name for name in ("chip", "stages", "kernel")]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """A kernel that releases the GIL, cached wherever there is a folder to write to."""
    config: Any = numba.config
    usual = config.CACHE_DIR
    folder = _folder_for(Path(inspect.getfile(function)).parent, usual)
    config.CACHE_DIR, cached = str(folder), folder is not None
    try:
        return numba.njit(function, cache=cached, nogil=True, **_OPTIONS, **options)
    finally:
        config.CACHE_DIR = usual


def inner(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It compiles sooner, but cannot allocate or be called from Python."""
    return numba.njit(function, **_OPTIONS, **_INNER_OPTIONS)


@cache
def _folder_for(package: Path, numbas_own: str) -> Path | None:
    sources = [path for each in (*_FOLDED_IN, package) for path in sorted(each.glob("*.py"))]
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    folder = Path(numbas_own or cache_folder()).absolute() / "kernels" / version
    return folder if is_writable(folder) else None
