"""Time and memory of train, predict and evaluate on a long log, against one a tenth as long.

python benchmarks/long_log.py [--rows 10000000] [--window 64] [--logs DIR] [options of train]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

_BLOCK = 100_000  # rows
_STRETCH = 2_000  # rows of one class


def write_log(path: Path, rows: int) -> None:
    """A clock, three axes and a label. Each class shakes at a rate of its own."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, _BLOCK):
        row = np.arange(start, min(rows, start + _BLOCK))
        kind = row // _STRETCH % 3
        axes = np.sin(0.3 * (kind + 1) * row + np.c_[:3]) + rng.normal(0, 1, (3, len(row)))
        table = pd.DataFrame({"ms": row * 10} | dict(zip("xyz", axes.round(3), strict=True)))
        table["state"] = np.array(["idle", "walk", "run"])[kind]
        table.to_csv(path, mode="a", header=not start, index=False)


def cost(*arguments: object) -> tuple[float, float]:
    """A command's processor time in seconds, and its peak memory in GB."""
    program = [sys.executable, "-c", "from eigenliquid.scripts.cli import main; main()", "-q"]
    child = subprocess.Popen([*program, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--window", type=int, default=64)
    parser.add_argument("--logs", type=Path, help="a folder that keeps the logs for another run")
    given, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes, model = (3 * _STRETCH, given.rows // 10, given.rows), Path(folder, "model.npz")
        tiny, short, long = paths = [Path(given.logs or folder, f"{rows}.csv") for rows in sizes]
        for path, rows in zip(paths, sizes, strict=True):
            if not path.exists():
                write_log(path, rows)
        training = ("--window", given.window, "-o", model, *options)
        cost("train", tiny, *training)  # compiling the kernels is no part of the job
        jobs = {
            "train --hop 1": lambda log: cost("train", log, *training, "--hop", 1),
            "train": lambda log: cost("train", log, *training),
            "predict": lambda log: cost("predict", model, log),
            "evaluate": lambda log: cost("evaluate", model, log),
        }
        print(f"{'':14} {given.rows // 10:>12,} rows {given.rows:>12,} rows   ratios")
        for name, job in jobs.items():
            (time, memory), (more_time, more_memory) = job(short), job(long)
            print(
                f"{name:14} {time:7.1f} s {memory:.2f} GB {more_time:7.1f} s {more_memory:.2f} GB"
                f"   time {more_time / time:.1f}, memory {more_memory / memory:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
