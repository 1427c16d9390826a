"""Mean held-out accuracy of `eigenliquid train` over seeds, with any of its arguments.

python benchmarks/file_accuracy.py GunPoint_TRAIN.ts --test GunPoint_TEST.ts
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from eigenliquid.scripts.cli import main as program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, default=5)
    options, arguments = parser.parse_known_args()
    by_label: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", *arguments, "--json", "-o", str(Path(folder) / "model.npz")]
        for seed in range(options.seeds):
            done = CliRunner().invoke(program, [*command, f"--seed={seed}"], catch_exceptions=False)
            if done.exit_code:
                raise SystemExit(done.stderr)
            for task in json.loads(done.stdout)["tasks"]:
                by_label.setdefault(task["label"], []).append(100 * task["accuracy"])
    for label, found in by_label.items():
        print(f"{label}: mean {np.mean(found):.2f}% of {np.round(found, 1).tolist()}")


if __name__ == "__main__":
    main()
