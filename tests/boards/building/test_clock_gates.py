from types import SimpleNamespace

import pytest
from amaranth import ClockDomain, Const, Module, Signal
from amaranth.sim import Simulator

from eigenliquid.boards.building.clock_gates import ClockGates
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.families.ice40 import UP5K
from eigenliquid.model.support.errors import CheckFailed


def plain_flip_flop(m, number, *, following, level, clock):
    m.d.reference += level.eq(following)
    m.d.comb += clock.eq(level)


@pytest.mark.parametrize("divider", [2, 4, 8])
def test_a_stopped_clock_has_whole_pulses_of_the_steady_one_or_none(divider):
    m, count = Module(), Signal(range(divider))
    steady, stopped, running, seen = Signal(), Signal(), Signal(), []
    m.domains.reference = ClockDomain()
    m.d.reference += count.eq(count + 1)
    chip = SimpleNamespace(add_gated_clock=plain_flip_flop)
    platform = SimpleNamespace(add_clock_constraint=lambda *_: None)
    gate = ClockGates(chip, platform, ClockPlan(12, divide_out=divider), count)
    m.submodules += [gate(steady, Const(1)), gate(stopped, running)]

    async def bench(ctx):
        for at in range(6 * divider):
            ctx.set(running, at % 3 == 0)  # it also changes in the middle of a pulse
            seen.append((ctx.get(steady), ctx.get(stopped)))
            await ctx.tick("reference")

    simulator = Simulator(m)
    simulator.add_clock(1e-6, domain="reference")
    simulator.add_testbench(bench)
    simulator.run()
    half = divider // 2
    for start in range(0, 6 * divider, divider):
        passes = int((start + half - 1) % 3 == 0)
        assert seen[start : start + divider] == [(0, 0)] * half + [(1, passes)] * half


def test_clocks_that_are_routed_far_apart_are_refused(tmp_path):
    port = "gated_buffer/USER_SIGNAL_TO_GLOBAL_BUFFER"
    wires = (f"(INTERCONNECT {ps}/O {ps}.{port} ({ps}:{ps}:{ps}))" for ps in (1099, 4777))
    (tmp_path / "top.sdf").write_text("\n".join(wires))
    with pytest.raises(CheckFailed, match="3678 ps apart"):
        UP5K.unreported_fmax_mhz(tmp_path)
