"""The bench in Amaranth's own simulator, which needs no other program."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from amaranth.sim import Simulator

from eigenliquid.cosim.bench.checker import Checker, Outcome
from eigenliquid.cosim.bench.messages import WORD_BITS
from eigenliquid.cosim.bench.script import commands
from eigenliquid.cosim.bench.subject import Subject

_RECORDS_AT_ONCE = 4096


def simulate(
    subject: Subject, checker: Checker, waveform: Path | None, report: Callable[[int], None]
) -> Outcome:
    player = subject.player()
    script = map(int, chain.from_iterable(commands(checker.runs, subject.capacity)))

    async def drive(context: Any) -> None:
        context.set(player.command, next(script))
        page = bytearray()
        async for _, _, take, records, done in context.tick().sample(
            player.take, player.records, player.done
        ):
            if take:
                context.set(player.command, next(script))
            if records:
                page += records.to_bytes(player.slots * WORD_BITS // 8, "little")
            if done or len(page) >= _RECORDS_AT_ONCE * player.slots * WORD_BITS // 8:
                words = np.frombuffer(bytes(page), "<u8")
                checker.feed(words[words != 0])
                page.clear()
                report(checker.packets)
                if done or checker.finished:
                    return

    simulator = Simulator(player)
    simulator.add_clock(10e-9)
    simulator.add_testbench(drive)
    with simulator.write_vcd(str(waveform)) if waveform else nullcontext():
        simulator.run()
    return checker.close()
