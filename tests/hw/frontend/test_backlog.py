"""The queue ahead of the core, and the schedule that says how long readings wait."""

import numpy as np
import pytest

from eigenliquid.hw import Capacity, Core
from eigenliquid.hw.cycles import pace
from eigenliquid.hw.frontend.backlog import Backlog
from helpers.core_bench import example, simulate, words_of


@pytest.mark.parametrize(("words", "held"), [(1, 1), (3, 3), (7, 8), (8, 16)])
def test_it_holds_its_words_and_gives_them_in_order(words, held):
    backlog, given = Backlog(words), []
    arriving, leaving = backlog.arriving, backlog.leaving

    async def bench(ctx):
        sent, rng = 0, np.random.default_rng(0)
        ctx.set(arriving.valid, 1)
        for clock in range(500):
            assert clock != 300 or sent == held
            ready = clock >= 300 and rng.random() < 0.6
            ctx.set(arriving.payload, -sent)
            ctx.set(leaving.ready, ready)
            sampled = arriving.ready, leaving.valid, leaving.payload
            *_, taken, valid, word = await ctx.tick().sample(*sampled)
            sent += taken
            given.extend([-word] * (valid and ready))

    simulate(backlog, bench)
    assert len(given) > 50 and given == list(range(len(given)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["overlapping", "all stages", "continuous", "continuous stages"])
def test_at_the_highest_load_no_reading_waits_longer_than_scheduled(kind):
    design, raw = example(kind, samples=4)
    capacity = Capacity.of(design, lanes=4)
    period = int(pace(design, capacity, 1).load / 0.95) + 1
    core, waits = Core(capacity, design), []

    async def bench(ctx):
        clock, tick = 0, ctx.tick().sample(core.frames.ready)
        ctx.set(core.results.ready, 1)
        for place, word in enumerate(words_of(design, raw).tolist()):
            due, taken = (place // design.channels + 1) * period, False
            ctx.set(core.frames.payload, word)
            while not taken:
                ctx.set(core.frames.valid, clock >= due)
                taken, clock = (await tick)[-1] and clock >= due, clock + 1
            waits.append(clock - due)

    simulate(core, bench)
    assert max(waits) <= pace(design, capacity, period).wait
