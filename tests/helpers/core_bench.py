"""Runs the core in Amaranth's own simulator."""

from dataclasses import dataclass, field, replace

import numpy as np
from amaranth import Cat
from amaranth.sim import Simulator

from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.samples import bursts
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.timing import Timing

# The sizes of a small random design of each kind.
KINDS = {
    "table": {},
    "tasks": {"rows": 3, "columns": 5, "classes": (3, 7, 2), "bits": 3},
    "wide": {"rows": 3, "channels": 5, "inputs": 17, "timing": Timing(steps_per_frame=10)},
    "factored": {"dimension": 5, "classes": (3, 6)},
    "looks": {"timing": Timing(steps_per_frame=18, looks=3)},
    "series": {"max_lag": 2, "timing": Timing(steps_per_frame=6, frames=3, max_frames=3, bins=2)},
    "ragged": {"max_lag": 2, "timing": Timing(steps_per_frame=4, frames=0, max_frames=5, bins=2)},
    "overlapping": {
        "max_lag": 2,
        "timing": Timing(steps_per_frame=4, frames=4, max_frames=4, hop=1),
    },
    "skipping": {"max_lag": 1, "timing": Timing(steps_per_frame=4, frames=3, max_frames=3, hop=5)},
}
_RAGGED = Timing(steps_per_frame=4, frames=0, max_frames=3, bins=2)
_WINDOWS = Timing(steps_per_frame=4, frames=3, max_frames=3, hop=2, bins=2)
_ENDLESS = Timing(steps_per_frame=6, frames=3, max_frames=3, hop=1, bins=3, continuous=True)
KINDS |= {
    "anomaly": {"classes": (3, 2, 2), "prototypes": 3, "residuals": 7, "number": True, "rows": 3},
    "bank": {"bands": 3, "stride": 3, "inputs": 7, "max_lag": 1, "timing": _RAGGED},
    "bank rows": {"bands": 1, "stride": 5, "channels": 1},
    "graded": {"graded": True, "max_lag": 1, "inputs": 12, "timing": _RAGGED},
    "shared": {"shared": True, "dimension": 7, "classes": (3, 2), "timing": _RAGGED},
    "all stages": {"graded": True, "shared": True, "dimension": 3, "max_lag": 1}
    | {"bands": 2, "stride": 2, "channels": 1, "timing": _WINDOWS},
    "continuous": {"max_lag": 5, "inputs": 4, "timing": _ENDLESS},
    "continuous stages": {"graded": True, "shared": True, "dimension": 3, "max_lag": 2}
    | {"bands": 2, "stride": 2, "channels": 1, "timing": _ENDLESS},
}
BYPASS = {"prototypes": 2, "residuals": 3, "bypassed": 3, "inputs": 4, "rows": 3, "columns": 3}
KINDS |= {
    "bypass": BYPASS | {"bands": 2, "stride": 2, "max_lag": 1, "timing": replace(_RAGGED, bins=1)},
    "continuous bypass": BYPASS | {"shared": True, "dimension": 2, "timing": _ENDLESS},
}


def example(kind, samples=3, seed=1, **sizes):
    rng = np.random.default_rng(seed)
    design = random_design(rng, **KINDS[kind] | sizes)
    return design, random_samples(rng, design, samples)


def words_of(design, raw):
    (burst,) = bursts(design, raw)
    return burst.words


def expected(design, raw):
    return golden.decide(design, raw).words().tolist()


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
    run, packet, sent, offering, driven = Run(), [], 0, False, None
    frames, results = core.frames, core.results
    inputs = Cat(frames.valid, results.ready, frames.payload)
    watched = (frames.ready, results.valid, results.payload.data, results.payload.last, core.idle)
    tick = ctx.tick().sample(*watched)
    for clock in range(limit):
        offering = offering or (sent < len(words) and rng.random() >= stall)
        ready = rng.random() >= stall
        wanted = offering | ready << 1 | (int(words[sent]) if offering else -1) << 2
        if wanted != driven:  # a `set` is slow even when it changes nothing
            ctx.set(inputs, driven := wanted)
        _, _, taken, valid, word, last, idle = await tick
        if idle and sent == len(words):
            assert not packet
            return run
        if offering and taken:
            sent, offering = sent + 1, False
        if valid and ready:
            packet.append(word)
            if last:
                run.packets.append(packet)
                run.ends.append(clock)
                packet = []
    raise AssertionError(f"The core was still busy after {limit} clocks.")


def run_core(core, words, stall=0.0):
    runs = []

    async def bench(ctx):
        runs.append(await play(ctx, core, words, stall))

    simulate(core, bench)
    return runs[0]
