"""Time what users wait for, each beside a baseline in the same run, and print one table.

    python benchmarks/speed DATA [PART]...

DATA is a folder of the public data sets that results.md lists. A PART is a module of this folder,
and the default is all of them. Run it on an idle machine.
"""

import sys
from importlib import import_module
from pathlib import Path

PARTS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"__main__", "common"})


def main(data: str, *parts: str) -> None:
    print("| Work | Seconds | Baseline | Seconds | Ratio | Target |\n" + "|---" * 6 + "|")
    for part in parts or PARTS:
        for row in import_module(part).measure(Path(data)):
            met = "" if row.reach is None or row.ratio <= row.reach else ", missed"
            target = f"{row.reach:.3g}{met}" if row.reach else ""
            print(
                f"| {row.work} | {row.seconds:.3g} | {row.baseline} | {row.baseline_seconds:.3g} "
                f"| {row.ratio:.3g} | {target} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
