"""Feeds damaged input to each parser, which must read it or raise InputError, within caps.

    python -m campaigns.fuzz_parsers [--trials 2000] [--seed 0] [--first 0] [TARGET ...]

A board that answers nonsense may also raise CheckFailed. Each kind of failure is shown once, with
its trial, which `--first TRIAL --trials 1` repeats. Exits 1 if there is any. It needs Linux.
"""

import logging
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from campaigns.fuzzing import boards, data_files, descriptions, model_files
from eigenliquid.model import CheckFailed, InputError

CPU_SECONDS = 5
MORE_BYTES = 2**30  # than the process had before

Target = Callable[[random.Random, Path], None]
TARGETS: dict[str, Target] = {
    "released models": model_files.released,
    "current models": model_files.current,
    "echo state file": model_files.echo_state,
    "tables": data_files.tables,
    "containers": data_files.containers,
    "serial logs": data_files.serial_logs,
    "ts and arff": data_files.ts_and_arff,
    "instruments": data_files.instruments,
    "sensors": descriptions.sensors,
    "spike events": descriptions.spike_events,
    "replies": boards.replies,
    "stream": boards.stream,
}
_OF_A_BOARD = ("replies", "stream")


class _TooSlow(BaseException):
    pass


@contextmanager
def _capped() -> Iterator[None]:
    def overdue(*_: object) -> None:
        raise _TooSlow

    limits = resource.getrlimit(resource.RLIMIT_DATA)
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    handler = signal.signal(signal.SIGPROF, overdue)
    resource.setrlimit(resource.RLIMIT_DATA, (held + MORE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        signal.signal(signal.SIGPROF, handler)


def fuzz(name: str, trials: range, seed: int = 0) -> tuple[Counter, dict[str, str]]:
    """How many trials were "read", "refused" or "failed", and one trial of each kind of failure."""
    allowed = (InputError, CheckFailed) if name in _OF_A_BOARD else InputError
    tally, failures = Counter(), {}
    for trial in trials:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                with _capped():
                    TARGETS[name](random.Random(f"{name} {seed} {trial}"), Path(folder))
                tally["read"] += 1
            except (Exception, _TooSlow) as error:
                cause = error.__context__ if isinstance(error.__context__, MemoryError) else error
                if isinstance(cause, allowed):
                    tally["refused"] += 1
                else:
                    tally["failed"] += 1
                    failures.setdefault(_place(cause), f"trial {trial}: {str(cause)[:150]}")
    return tally, failures


def _place(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f for f in frames if "site-packages" not in f.filename and "/lib/python" not in f.filename
    ]
    own = [f for f in own if f.filename[0] != "<" and f.filename != __file__]
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in own[:-4:-1])
    return f"{type(error).__name__} at {' from '.join(places)}"


@click.command(help=__doc__)
@click.option("--trials", default=2000, help="For each target.")
@click.option("--seed", default=0)
@click.option("--first", default=0)
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
def main(trials: int, seed: int, first: int, targets: tuple[str, ...]) -> None:
    logging.disable(logging.WARNING)
    failed = 0
    for name in targets or TARGETS:
        tally, failures = fuzz(name, range(first, first + trials), seed)
        counts = ", ".join(f"{tally[each]:,} {each}" for each in ("read", "refused", "failed"))
        print(
            f"{name}: {counts}", *(f"  {k}, {v}" for k, v in failures.items()), sep="\n", flush=True
        )
        failed += tally["failed"]
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
