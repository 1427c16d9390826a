import pytest
from amaranth.sim import Simulator

from eigenliquid.boards import BOARDS
from eigenliquid.boards.flow import Flow
from eigenliquid.boards.pll import choose_pll
from eigenliquid.boards.shell import StartUp
from helpers.small_tops import Echo


@pytest.mark.parametrize("mhz", [12, 48])
def test_core_waits_15_microseconds_after_each_lock(mhz):
    start_up, waits = StartUp(mhz), []

    async def bench(ctx):
        for _ in range(2):
            ctx.set(start_up.locked, 0)
            await ctx.tick("start_up").repeat(1100)
            assert not ctx.get(start_up.ready)
            ctx.set(start_up.locked, 1)
            waits.append(0)
            while not ctx.get(start_up.ready) and waits[-1] < 2000:
                await ctx.tick("start_up")
                waits[-1] += 1

    simulator = Simulator(start_up)
    simulator.add_clock(1e-6 / mhz, domain="start_up")
    simulator.add_testbench(bench)
    simulator.run()
    assert waits[0] == waits[1] and 15 <= waits[0] / mhz <= 31


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_every_board_gets_a_pll_and_its_pins(board, tmp_path):
    pll = choose_pll(board.chip.family, board.oscillator_mhz, board.chip.clock_mhz)
    Flow(Echo(), board, pll, tmp_path)
    design = (tmp_path / "top.il").read_text()
    assert design.count("cell \\SB_PLL40_") + design.count("cell \\EHXPLLL") == 1
    (constraints,) = tmp_path.glob("top.[pl][cp]f")
    lines = [line.replace('"', " ").split() for line in constraints.read_text().splitlines()]
    for name, pin in zip(("link_rx_0__io", "link_tx_0__io"), board.uart_pins, strict=True):
        assert any(name in words and pin in words for words in lines)
