"""Runs the YoWASP programs of this Python environment, whether or not it is activated."""

import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import platformdirs
from filelock import FileLock

from eigenliquid.boards.tools.processes import IF_SLOW, ProgramFailed, run_program
from eigenliquid.model.support.caches import cache_home

_log = logging.getLogger(__name__)

_COMPILING = "Preparing to run"

# Yosys 0.71 maps logic by wires' names, and takes a wire called `w[1]` for bit 1 of `w`. It then
# joins the two in silence, or stops. Amaranth gives such names to the elements of an array.
HIDE_ELEMENT_NAMES = r"rename -hide w:*\[*"

# Starts a console script's function, with no need for PATH.
_LAUNCH = "import pkgutil, sys; del sys.argv[0]; sys.exit(pkgutil.resolve_name({!r})())"


def run_tool(tool: str, *arguments: str, cwd: Path, advice: str = IF_SLOW) -> str:
    """Run `yosys`, `nextpnr-ice40`, `ecppack` or the like, and return all that it printed.

    Name files relative to `cwd`: these programs see a private temporary folder, not the system's.
    `advice` is the next step for a user whose run reaches the time limit.
    """
    with suppress(OSError):  # nobody can rewrite a cache that is read-only
        _compile_alone(tool, cwd)
    status, output = _run(tool, arguments, cwd, advice)
    if status:
        raise ProgramFailed(tool, output, status)
    return output


@contextmanager
def compiling_tools(tools: Iterable[str]) -> Iterator[None]:
    """Compile tools beside other work, if that is still to do. Leaving stops it."""
    left = threading.Event()

    def stop_if_left() -> None:
        if left.is_set():
            raise CancelledError

    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as cwd, ThreadPoolExecutor(1) as pool:
        for tool in tools:  # an error here comes again when the tool is used
            pool.submit(_compile_alone, tool, Path(cwd), stop_if_left)
        try:
            yield
        finally:
            left.set()
            pool.shutdown(cancel_futures=True)


def _compile_alone(tool: str, cwd: Path, poll: Callable[[], None] = lambda: None) -> None:
    """Give a tool its first run under a lock.

    That run compiles it, and writes YoWASP's cache in place. A second process doing the same would
    pull the file from under the first, which then dies of SIGBUS.
    """
    if os.path.exists(_marker(tool)):  # noqa: PTH110 - false, not an error, if it is out of reach
        return
    cache_home()  # moves the cache if it cannot be written
    done = _marker(tool)
    done.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{done}.lock"):
        if not done.exists() and _run(tool, ("-h",), cwd, "Try again", poll)[0] >= 0:
            done.touch()


def _marker(tool: str) -> Path:
    """A file in YoWASP's cache that says that the tool is compiled."""
    usual = platformdirs.user_cache_dir("YoWASP", appauthor=False)
    return Path(os.environ.get("YOWASP_CACHE_DIR", usual)) / "eigenliquid" / _release(tool)


def is_installed(tool: str) -> bool:
    return tool in _scripts()


@cache
def _scripts() -> dict[str, metadata.EntryPoint]:
    """By the tools' own names. YoWASP's come last, and so win."""
    scripts = metadata.entry_points(group="console_scripts")
    ordered = sorted(scripts, key=lambda script: script.name.startswith("yowasp-"))
    return {script.name.removeprefix("yowasp-"): script for script in ordered}


@cache
def _release(tool: str) -> str:
    """All that the compiled code depends on."""
    package = _scripts()[tool].dist
    return f"{tool}-{package and package.version}-wasmtime-{metadata.version('wasmtime')}"


def _run(
    tool: str,
    arguments: tuple[str, ...],
    cwd: Path,
    advice: str,
    poll: Callable[[], None] = lambda: None,
) -> tuple[int, str]:
    def watch(printed: str) -> None:
        poll()
        if _COMPILING in printed:
            _log.info("Compiling %s for this machine, once. It can take minutes.", tool)

    script = _scripts()[tool]
    command = [sys.executable, "-P", "-c", _LAUNCH.format(script.value), script.name, *arguments]
    return run_program(command, cwd=cwd, name=tool, advice=advice, watch=watch)
