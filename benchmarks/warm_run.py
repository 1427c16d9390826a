"""The share of a warm `run iris --board icebreaker` that is spent outside the tools.

Synthesis, place and route and the simulator are child processes, so the time outside them is the
time in which the command has no child.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

COMMAND = [Path(sys.executable).with_name("eigenliquid"), "run", "iris", "--board", "icebreaker"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(COMMAND, cwd=folder, check=True, capture_output=True)  # fills the caches
        process, alone = psutil.Popen(COMMAND, cwd=folder), 0.0
        start = last = time.perf_counter()
        while process.poll() is None:
            childless, now = not process.children(), time.perf_counter()
            alone, last = alone + childless * (now - last), now
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.returncode)
    total = last - start
    print(f"\n{total:.1f} s in all; {alone:.1f} s ({alone / total:.0%}) outside the tools.")


if __name__ == "__main__":
    main()
