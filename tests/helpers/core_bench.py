"""Runs the core in Amaranth's own simulator."""

from dataclasses import dataclass, field

import numpy as np
from amaranth.sim import Simulator

from eigenliquid.model.contract import memory_map


@dataclass
class Run:
    packets: list = field(default_factory=list)
    ends: list = field(default_factory=list)  # the clock of each packet's last word


def simulate(component, bench):
    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


async def load(ctx, core, design):
    ctx.set(core.restart, 1)
    for start, words in memory_map.writes(design, core.capacity):
        for address, word in enumerate(words, start):
            await ctx.tick().repeat(3)
            ctx.set(core.write.address, address)
            ctx.set(core.write.data, word)
            ctx.set(core.write.valid, 1)
            await ctx.tick()
            ctx.set(core.write.valid, 0)
    ctx.set(core.restart, 0)


async def play(ctx, core, words, stall=0.0, limit=50_000):
    """Send words, and collect packets until the core says that it is idle."""
    rng = np.random.default_rng(0)
    run, packet, sent, offering = Run(), [], 0, False
    results = core.results
    watched = (core.frames.ready, results.valid, results.payload, core.idle)
    for clock in range(limit):
        offering = offering or (sent < len(words) and rng.random() >= stall)
        ready = rng.random() >= stall
        ctx.set(core.frames.valid, offering)
        ctx.set(core.frames.payload, int(words[sent]) if offering else -1)
        ctx.set(results.ready, ready)
        _, _, taken, valid, payload, idle = await ctx.tick().sample(*watched)
        if idle and sent == len(words):
            assert not packet
            return run
        if offering and taken:
            sent, offering = sent + 1, False
        if valid and ready:
            packet.append(payload.data)
            if payload.last:
                run.packets.append(packet)
                run.ends.append(clock)
                packet = []
    raise AssertionError(f"The core was still busy after {limit} clocks.")


def run_core(core, words, stall=0.0, design=None):
    runs = []

    async def bench(ctx):
        if design is not None:
            await load(ctx, core, design)
        runs.append(await play(ctx, core, words, stall))

    simulate(core, bench)
    return runs[0]
