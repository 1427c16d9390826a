"""Cuts the power during `load --keep`, and starts the gateware from the flash that each cut leaves.

The flash is noted after every byte on the line. A cut between two of those leaves each bit that
was changing at either value. Every change of a slot's mark is cut, and the other cuts are spread
evenly over the time. The board must then hold the old model or the new, and pass its vectors.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from unittest import mock

import click
import numpy as np
from numpy.typing import NDArray

from campaigns.link_faults import Case, capacity, cases
from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.cosim.virtual_board.pins import FLASH, CompiledPins
from eigenliquid.hw import BoardTop
from eigenliquid.hw.core.placement import IN_BLOCK_RAM
from eigenliquid.hw.link.uart import MIN_DIVISOR
from eigenliquid.model import CheckFailed
from eigenliquid.model.contract.protocol import BAUD, model_key
from eigenliquid.model.support.progress import progress
from helpers.placing import all_moved

Flash = NDArray[np.uint64]  # of 32-bit rows
_AGAIN_EVERY = 25  # cuts, after which the user runs the command again


def power_up(*, single_port: bool) -> CompiledPins:
    """Its own model is in the flash if it is for `single_port` RAM, and else in the bitstream."""
    placement = all_moved(capacity()) if single_port else IN_BLOCK_RAM
    design = cases()["rows"].design
    top = BoardTop(capacity(), design, divisor=MIN_DIVISOR, placement=placement, slots_at=0x20000)
    return CompiledPins(top, clock_hz=MIN_DIVISOR * BAUD)


@contextmanager
def started(pins: CompiledPins, flash: Flash | None = None) -> Iterator[Connection]:
    """After a loss of power, with these contents of the flash or else those that it has."""
    if flash is not None:
        pins.set_memory(FLASH, flash)
    pins.restart()
    with SimulatedLine(pins).plugged_in(), Connection("simulated", baud=BAUD) as board:
        yield board


def keep(board: Connection, case: Case) -> None:
    board.load(case.design, case.jobs[1], keep=True)


def held(board: Connection, **candidates: Case) -> str:
    """The name of the model that the board holds whole, or "neither"."""
    model = board.info().model
    for name, case in candidates.items():
        if model == model_key(case.design).hex():
            try:
                board.selftest(case.design, case.jobs[1])
            except CheckFailed:
                break
            return name
    return "neither"


def flash_while_keeping(pins: CompiledPins, case: Case, octets_apart: int) -> list[Flash]:
    states, run = [], pins.run

    def noting(levels: str) -> str:
        now = pins.memory(FLASH)
        states.append(states[-1] if states and np.array_equal(now, states[-1]) else now)
        return run(levels)

    with (
        started(pins) as board,
        mock.patch.multiple(pins, run=noting, octets_per_turn=octets_apart),
    ):
        keep(board, case)
    return [*states, pins.memory(FLASH)]


def cut(
    pins: CompiledPins, old: Case, new: Case, count: int, seed: int, octets_apart: int = 1
) -> Counter[str]:
    """What the board started with after each cut. It is left with the new model kept."""
    rng, tally = np.random.default_rng(seed), Counter[str]()
    states = flash_while_keeping(pins, new, octets_apart)
    moments = list(pairwise(states))
    marks = [0, (len(states[0]) - 2) // 2]  # the model has two rows to spare
    chosen = [pair for pair in moments if (pair[0][marks] != pair[1][marks]).any()]
    spread = np.linspace(0, len(moments) - 1, max(count - len(chosen), 2)).astype(int)
    chosen += [moments[at] for at in spread]
    for number, (before, after) in enumerate(progress(chosen, "Cuts"), 1):
        changed = (before ^ after) & rng.integers(0, 1 << 32, len(before), np.uint64)
        with started(pins, before ^ changed) as board:
            tally[held(board, old=old, new=new)] += 1
            if again := number % _AGAIN_EVERY == 0:
                keep(board, new)
        if again:
            with started(pins) as board:
                tally["mended" if held(board, new=new) == "new" else "not mended"] += 1
    pins.set_memory(FLASH, states[-1])
    return tally


@click.command(help=__doc__)
@click.option("--cuts", default=1000)
@click.option("--seed", default=0)
def main(cuts: int, seed: int) -> None:
    # Into the empty second slot, and then into the first, over what an earlier model left.
    steps, total = list(pairwise(cases().items())), Counter[str]()
    for single_port in (False, True):
        with closing(power_up(single_port=single_port)) as pins:
            for (was, old), (name, new) in steps:
                tally = cut(pins, old, new, -(-cuts // (2 * len(steps))), seed)
                where = "single-port RAM" if single_port else "block RAM"
                print(f"In {where}, from {was} to {name}: {dict(tally)}")
                total += tally
    print(f"In all: {dict(total)}")
    sys.exit(bool(total["neither"] or total["not mended"]))


if __name__ == "__main__":
    main()
