"""`predict`, the whole command, on a folder of many small logs, beside pandas only reading them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import Row, best_time, eigenliquid, python

FILES, ROWS = 4000, (80, 160)
GRAVITY = np.array([0, 0, 9.8])
READ = "import pandas, pathlib, sys; [*map(pandas.read_csv, pathlib.Path(sys.argv[1]).glob('*/*'))]"


def write_takes(folder: Path, count: int, rng: np.random.Generator) -> None:
    """Three axes at 100 Hz, with a clock."""
    for at in range(count):
        times, kind = np.arange(rng.integers(*ROWS)), at % 4
        axes = np.sin(0.1 * (kind + 1) * times[:, None] + rng.uniform(0, 6, 3)) + GRAVITY
        table = np.c_[10 * times, axes + rng.normal(0, 0.2, axes.shape)]
        (path := folder / f"kind{kind}" / f"{at}.csv").parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, table, "%d,%.3f,%.3f,%.3f", header="time_ms,x,y,z", comments="")


def measure(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        train, takes, model = (Path(scratch, name) for name in ("train", "takes", "model.npz"))
        write_takes(train, 80, rng := np.random.default_rng(0))
        write_takes(takes, FILES, rng)
        eigenliquid("train", train, "--epochs", 0, "-o", model)
        ours = best_time(lambda: eigenliquid("predict", model, takes))
        theirs = best_time(lambda: python("-c", READ, takes))
        yield Row(f"`predict` on {FILES:,} small CSV files", ours, "pandas reading them", theirs, 2)
