"""What the speed comparisons share. Each module has `measure(data: Path) -> Iterator[Row]`."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """Our time for some work, beside a baseline's time in the same run."""

    work: str
    seconds: float
    baseline: str
    baseline_seconds: float
    reach: float | None = None  # the greatest ratio of the two times that meets the target

    @property
    def ratio(self) -> float:
        return self.seconds / self.baseline_seconds


def best_time(
    call: Callable[[], object], rounds: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The least of several rounds, since other work on the machine can only add time."""
    times = []
    for _ in range(rounds):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def python(*arguments: object, env: dict[str, str] | None = None) -> None:
    """Run a new interpreter, and show its output only if it fails."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def eigenliquid(*arguments: object, env: dict[str, str] | None = None) -> None:
    """Run the whole command, as a user would."""
    python(Path(sys.executable).with_name("eigenliquid"), *arguments, env=env)
