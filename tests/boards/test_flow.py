"""The real tools on small stand-ins, each with a fault that the flow must see."""

import pytest

from eigenliquid.boards import find_board
from eigenliquid.boards.flow import Flow
from eigenliquid.boards.pll import choose_pll
from eigenliquid.model.support.errors import CheckFailed, InputError
from helpers.small_tops import Echo, Product, Table

ICEBREAKER = find_board("icebreaker")


def flow_of(top, folder, board=ICEBREAKER, mhz=48):
    return Flow(top, board, choose_pll(board.chip.family, board.oscillator_mhz, mhz), folder)


@pytest.mark.parametrize("registered", [(False, True), (True, False)])
def test_multiplier_outside_its_registers_is_refused(registered, tmp_path):
    with pytest.raises(CheckFailed, match="without its own registers"):
        flow_of(Product(*registered), tmp_path).synthesise()


def test_lost_multiplier_is_refused(tmp_path):
    with pytest.raises(CheckFailed, match="kept 1 of the design's 2 multipliers"):
        flow_of(Product(True, True), tmp_path).synthesise(multipliers=2)


def test_memory_in_flip_flops_is_refused(tmp_path):
    with pytest.raises(CheckFailed, match="'table' in block RAM"):
        flow_of(Table("logic"), tmp_path).synthesise({"table": 12})


def test_changed_contents_are_refused(tmp_path):
    with pytest.raises(CheckFailed, match="contents of the memory 'table'"):
        flow_of(Table("block"), tmp_path).synthesise({"table": 13})


def test_clock_without_a_pll_is_constrained_too(tmp_path):
    flow = flow_of(Table("block"), tmp_path, ICEBREAKER.with_uart("4", "2"), mhz=12)
    flow.synthesise({"table": 12})
    assert flow.count().block_rams == flow.place(1).used.block_rams == 1
    assert "PASS at 12.00 MHz" in (tmp_path / "top.tim").read_text()


def test_same_input_gives_the_same_bitstream(tmp_path):
    def bitstream(folder):
        flow = flow_of(Table("block"), folder)
        flow.synthesise()
        flow.place(1)
        return flow.pack()

    assert bitstream(tmp_path / "one") == bitstream(tmp_path / "another place")


def test_pin_that_the_package_lacks_is_bad_input(tmp_path):
    flow = flow_of(Echo(), tmp_path, ICEBREAKER.with_uart("99", "2"))
    flow.synthesise()
    with pytest.raises(InputError, match=r"UART pins cannot be used.*99"):
        flow.count()
