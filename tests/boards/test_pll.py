import re

import pytest

from eigenliquid.boards import BOARDS
from eigenliquid.boards.pll import choose_pll
from eigenliquid.boards.toolchain import run_tool
from eigenliquid.model.support.errors import InputError


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_usual_clock_is_exact_and_so_is_its_baud_rate(board):
    pll = choose_pll(board.chip.family, board.oscillator_mhz, board.chip.clock_mhz)
    assert (pll.mhz, pll.baud_error) == (board.chip.clock_mhz, 0)


@pytest.mark.parametrize(("family", "reference"), [("ice40", 12), ("ecp5", 25), ("ecp5", 100)])
def test_clock_never_exceeds_the_request(family, reference):
    for mhz in range(25, 120, 7):
        pll = choose_pll(family, reference, mhz)
        assert 0.9 * mhz < pll.mhz <= mhz and pll.baud_error <= 0.01


@pytest.mark.parametrize("mhz", [24, 48, 60])
def test_ice40_dividers_are_icepll_s(mhz, tmp_path):
    theirs = dict(
        re.findall(r"(DIV[RFQ]): +(\d+)", run_tool("icepll", "-o", str(mhz), cwd=tmp_path))
    )
    pll = choose_pll("ice40", 12, mhz)
    ours = pll.divide_in - 1, pll.multiply - 1, pll.divide_out.bit_length() - 1
    assert ours == tuple(int(theirs[name]) for name in ("DIVR", "DIVF", "DIVQ"))


def test_oscillators_own_clock_needs_no_pll():
    assert choose_pll("ice40", 12, 12).bypassed


def test_clock_below_the_slowest_is_refused():
    with pytest.raises(InputError, match="at least 12 MHz"):
        choose_pll("ice40", 12, 1)
