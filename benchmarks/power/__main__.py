"""Count what a listening build switches, on speech and in a quiet room, and what sleep costs.

    python benchmarks/power DATA MODEL [--baseline PYTHON MODEL] [--builds FOLDER] [--seconds S]

DATA has the folders `speech` and `wake`, and MODEL is a wake-word model that sleeps. The baseline
is built by the release that another PYTHON has. Both are for the iCEBreaker with an INMP441.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from counting import Listening
from misses import misses
from sounds import RATE, quiet_room, speech

from eigenliquid.boards import Target, find_board
from eigenliquid.model import load_model, save_model
from eigenliquid.model.contract.design import Design
from eigenliquid.model.kernel.golden import make_vectors

_TO_LEARN_THE_ROOM = 8  # hops
_SECONDS_TO_START = 3

# `build` of any release, which here leaves its netlist beside the bitstream.
_BUILD = """
import pathlib, shutil, sys, tempfile
from eigenliquid.scripts.cli import main

def leave(self, *_):
    for netlist in pathlib.Path(self.name).glob("top.json"):
        shutil.copy(netlist, sys.argv[-1])
    self.cleanup()

tempfile.TemporaryDirectory.__exit__ = leave
main()
"""


def built(python: str, model: Path, folder: Path) -> Listening:
    """A build that is already in the folder is used again."""
    if not (folder / "top.json").exists():
        options = "--board", "icebreaker", "--sensor", "inmp441", "-o", folder
        subprocess.run([python, "-c", _BUILD, "build", model, *options], check=True)
    return Listening(folder)


def count(chip: Listening, design: Design, voices: Path, seconds: float) -> dict[str, pd.DataFrame]:
    hop, sleep = design.timing.hop * design.stride, design.front_end.sleep
    for _ in range(_SECONDS_TO_START * RATE // design.stride):
        if not chip.has_started:
            chip.switching(quiet_room(design.stride))
    if not chip.has_started:
        sys.exit(f"The netlist has taken no reading after {_SECONDS_TO_START} seconds.")
    readings = round(seconds * RATE / hop) * hop
    talk = speech(voices, hop + readings) + quiet_room(hop + readings)
    chip.switching(talk[:hop])
    found = {"speech": chip.switching(talk[hop:])}
    room = quiet_room(hop * (2 + (sleep.patience + _TO_LEARN_THE_ROOM if sleep else 1)))
    chip.switching(room[: -2 * hop])
    found["quiet"] = chip.switching(room[-2 * hop :])
    print(f"Its clocks ran at {', '.join(f'{mhz:.2f}' for mhz in chip.clocks_mhz)} MHz when quiet.")
    print(f"The netlist's {chip.matching_results(design)} results match the golden model's.")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--baseline", nargs=2, metavar=("PYTHON", "MODEL"))
    parser.add_argument("--builds", type=Path, help="Keep the builds here.")
    parser.add_argument("--seconds", type=float, default=1, help="Of speech.")
    given = parser.parse_args()
    model, counts = load_model(given.model), {}
    design = model.design
    with tempfile.TemporaryDirectory() as scratch:
        builds = given.builds or Path(scratch)
        # The least patience spares simulated seconds. It is only the first value of a register.
        hasty = design.replace(sleep=replace(design.front_end.sleep, patience=design.timing.bins))
        save_model(replace(model, design=hasty, vectors=make_vectors(hasty)), builds / "model.npz")
        jobs = {"Now": (sys.executable, builds / "model.npz")}
        jobs |= {"Baseline": given.baseline} if given.baseline else {}
        for name, (python, path) in jobs.items():
            chip = built(python, path, builds / name.lower())
            found = count(chip, load_model(path).design, given.data / "speech", given.seconds)
            counts |= {(name, sound): table for sound, table in found.items()}

    pd.options.display.float_format = "{:,.1f}".format
    by_block = pd.DataFrame({key: table.weighted for key, table in counts.items()}).fillna(0)
    print("\nMillions a second\n", by_block.nlargest(14, ("Now", "speech")).to_string())
    totals = pd.DataFrame({key: table.sum() for key, table in counts.items()})
    print(totals.to_string())
    if given.baseline:
        print("\nIn per cent of the baseline\n", (100 * totals.Now / totals.Baseline).to_string())
    plan = Target(find_board("icebreaker"), None, sensor="inmp441").standalone(model)
    awake, asleep = (plan.switching(asleep=each).transitions for each in (False, True))
    print(f"\nEstimated: {awake:,.0f} million, {plan.power_mw:.2f} mW")
    print(f"Asleep: {asleep:,.0f} million, {plan.asleep_power_mw:.2f} mW")
    print("\nMissed, in per cent\n", misses(design, given.data / "wake/test").to_string())


if __name__ == "__main__":
    main()
