"""Tests for mutants that change behaviour and pass the random designs."""

import pytest

from eigenliquid.hw import Capacity, Core
from eigenliquid.hw.core.memories import WRITE_LATENCY
from helpers.core_bench import simulate
from helpers.planting import rewrite
from helpers.tiny import tiny


@pytest.mark.parametrize("mutated", [False, True])
def test_a_restart_lasts_until_a_word_written_in_its_last_clock_has_landed(mutated, monkeypatch):
    if mutated:
        rewrite(monkeypatch, Core, "elaborate", "Cat(settling[1:], 0)", "Cat(0, settling[2:], 0)")
    design, _ = tiny()
    core, ready = Core(Capacity.of(design), design), []

    async def bench(ctx):
        ctx.set(core.restart, 1)
        await ctx.tick()
        ctx.set(core.restart, 0)
        for _ in range(2 * WRITE_LATENCY):
            ready.append(ctx.get(core.frames.ready))
            await ctx.tick()

    simulate(core, bench)
    assert (ready.index(1) > WRITE_LATENCY) != mutated
