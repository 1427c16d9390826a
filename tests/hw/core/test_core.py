# amaranth: UnusedElaboratable=no
"""The whole core against the golden model, in Amaranth's own simulator."""

import re
from dataclasses import replace

import numpy as np
import pytest
from amaranth import Cat, Mux, Signal
from amaranth.sim import Simulator

from eigenliquid.hw import Capacity, Core
from eigenliquid.hw.core.memories import Memories
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.formats import dot_bound
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden, specification
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.filter_bank import band_energies
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from helpers.core_bench import KINDS, example, expected, load, play, run_core, simulate, words_of

pytestmark = pytest.mark.slow


def packets(design, raw, lanes=1, stall=0.0):
    core = Core(Capacity.of(design, lanes=lanes), design)
    return run_core(core, words_of(design, raw), stall).packets


def with_task(design, **changes):
    return design.replace(tasks=(replace(design.tasks[0], **changes),))


@pytest.fixture
def colliding_reads_are_garbage(monkeypatch):
    """Block RAM as synthesis is told it may be: a row that is being written reads as nonsense."""

    def answer(self, m, port, reader, writer):
        collided = Signal()
        if reader.domain != "comb":
            m.d.sync += collided.eq(writer.en.any() & (writer.addr == reader.addr))
        m.d.comb += port.data.eq(Mux(collided, ~reader.data, reader.data))

    monkeypatch.setattr(Memories, "_answer", answer)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_design_matches_under_stalls(kind, colliding_reads_are_garbage):
    design, raw = example(kind, samples=2)
    results = packets(design, raw, lanes=3, stall=0.6)
    assert results == expected(design, raw)
    readings = raw.frames(0)
    frames = readings if design.bank is None else band_energies(design.bank, readings)
    assert results[0] == specification.result_packet(design, frames, readings)


@pytest.mark.parametrize("kind", ["continuous", "continuous stages"])
def test_a_continuous_liquid_follows_the_specification_round_its_rings(kind):
    design, raw = example(kind, samples=6)
    frames = raw.values if design.bank is None else band_energies(design.bank, raw.values)
    results = packets(design, raw, lanes=4)
    assert results == [specification.result_packet(design, frames[: 3 + k]) for k in range(6)]
    rested = replace(design, timing=replace(design.timing, continuous=False))
    assert results[1:] != expected(rested, raw)[1:]
    with pytest.raises(InputError, match="the model has the stage 'continuous'"):
        Core(Capacity.of(rested), design)


@pytest.mark.parametrize("kind", ["overlapping", "continuous stages", "continuous bypass"])
def test_a_core_that_sleeps_is_as_right_and_then_keeps_still(kind, tmp_path):
    design, raw = example(kind, samples=2)
    core = Core(Capacity.of(design, lanes=design.network.columns), design, sleeps=True)

    async def bench(ctx):
        run = await play(ctx, core, words_of(design, raw), stall=0.9)
        assert run.packets == expected(design, raw)
        ctx.set(Cat(core.frames.valid, core.results.ready), 0)
        await ctx.tick().repeat(40)

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    with simulator.write_vcd(str(tmp_path / "still.vcd")):
        simulator.run()
    waves = (tmp_path / "still.vcd").read_text()
    clock = re.search(r"(\S+) clk \$end", waves)[1]
    last_edges = re.split(r"^#\d+$", waves, flags=re.MULTILINE)[-20:]
    assert set("".join(last_edges).split()) == {f"0{clock}", f"1{clock}"}


def test_windows_match_back_to_back_with_a_row_in_every_clock(colliding_reads_are_garbage):
    design, raw = example("overlapping")
    assert packets(design, raw, lanes=4) == expected(design, raw)


@pytest.mark.parametrize("lanes", [1, 5])
def test_the_lane_count_changes_no_result(lanes):
    design, raw = example("tasks", samples=1)
    assert packets(design, raw, lanes) == expected(design, raw)


def test_one_changed_neuron_changes_the_result():
    design, raw = example("table", samples=1)
    bias = design.network.bias.copy()
    bias[5] += 100
    faulty = design.replace(network=replace(design.network, bias=bias))
    assert packets(faulty, raw) != expected(design, raw)


def test_a_sample_leaves_nothing_behind(colliding_reads_are_garbage):
    design, raw = example("table", samples=2)
    first, other = expected(design, raw)
    assert first != other
    assert packets(design, raw.take([0, 1, 0]), lanes=4) == [first, other, first]


def test_the_largest_scores_and_margin_do_not_wrap():
    steps = 16  # a power of two, so that the counts need their top bit
    design, raw = example("table", samples=1)
    always = np.full(16, formats.signed_range(formats.BIAS_BITS)[1])
    design = design.replace(network=replace(design.network, gain=always * 0, bias=always))
    bound = dot_bound(16, steps, design.bits, 0)
    weights = np.repeat([[-8], [7], [-8]], 16, axis=1)
    design = with_task(design, weights=weights, bias=np.array([[-bound, bound, -bound]]))
    low, high = -2 * bound, bound + 7 * 16 * steps
    assert packets(design, raw) == [[low, high, low, 1, high - low, 1]]


def test_with_no_spikes_the_biases_decide():
    design, raw = example("table", samples=1)
    zeros = np.zeros(16, int)
    tasks = tuple(
        replace(design.tasks[0], bias=np.array([bias]), reject_margin=margin)
        for bias, margin in (([4, 9, 9], 0), ([4, 2, 9], 5), ([4, 2, 9], 6))
    )
    network = replace(design.network, gain=zeros, bias=zeros - 100)
    tie, kept, rejected = [1, 0], [2, 5], [formats.REJECTED, 5]
    assert packets(design.replace(network=network, tasks=tasks), raw) == [
        [4, 4, 4, 9, 2, 2, 9, 9, 9, *tie, *kept, *rejected, 1]
    ]


@pytest.mark.parametrize("excess", [0, 1])
def test_an_early_decision_needs_exactly_its_margin(excess):
    design, raw = example("looks", samples=2)
    margin = int(golden.decide(design, raw).margins[0, 0])
    design = with_task(design, early_margin=margin + excess)
    results = packets(design, raw, lanes=2)
    assert results == expected(design, raw)
    assert (results[0][-1] == 1) == (excess == 0)


def test_one_core_serves_designs_that_are_loaded_in_turn():
    spare = {"inputs": 5, "tasks": 2, "classes": 6, "bits": 5, "steps": 24, "frames": 6}
    spare |= {"bins": 2, "looks": 3, "dimension": 6, "history": 16}
    core = Core(Capacity.of(example("table")[0], lanes=2, **spare))

    async def bench(ctx):
        for kind in ("overlapping", "factored"):
            design, raw = example(kind, samples=1 + (kind == "overlapping"))
            await load(ctx, core, design)
            assert (await play(ctx, core, words_of(design, raw))).packets == expected(design, raw)

    simulate(core, bench)


def test_a_restart_drops_the_sample_in_flight():
    design, raw = example("ragged", samples=1)
    core = Core(Capacity.of(design, lanes=4), design)

    async def bench(ctx):
        for clocks in (7, 100, 290):  # in the front end, in the lanes and in the readout
            ctx.set(core.frames.payload, 4)
            ctx.set(core.frames.valid, 1)
            await ctx.tick().repeat(clocks)
            ctx.set(core.restart, 1)
            await ctx.tick()
            ctx.set(core.restart, 0)
            assert (await play(ctx, core, words_of(design, raw))).packets == expected(design, raw)

    simulate(core, bench)


def test_an_impossible_length_gives_no_class_and_spoils_nothing():
    design, raw = example("ragged", samples=1)
    words = [-3, 0, 6, *[100] * (6 * design.channels), *words_of(design, raw)]
    results = run_core(Core(Capacity.of(design, lanes=2), design), words).packets
    assert results == [[0, 0, 0, formats.REJECTED, 0, 0]] * 3 + expected(design, raw)


def test_a_series_may_be_many_laps_of_the_ring():
    rng = np.random.default_rng(2)
    timing = Timing(steps_per_frame=1, frames=12, max_frames=12)
    design = random_design(rng, channels=3, inputs=6, max_lag=1, timing=timing)
    raw = random_samples(rng, design, 2)
    assert packets(design, raw) == expected(design, raw)


def test_raw_words_at_both_rails_saturate():
    design, _ = example("series")
    values = np.array([[-32768, 32767], [32767, -32768], [-32768, -32768]], np.int16)
    raw = Samples.of_series([values.T])
    assert packets(design, raw) == expected(design, raw)


def test_a_design_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="2 tasks where it has 1"):
        Core(Capacity.of(example("table")[0]), example("factored")[0])
