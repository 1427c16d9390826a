import pytest

from eigenliquid.boards import BOARDS, find_board
from eigenliquid.model.support.errors import InputError

OWN_BOARD = """
from amaranth.build import Clock, Pins, Resource
from amaranth.vendor import SiliconBluePlatform

class Homemade(SiliconBluePlatform):
    device, package, default_clk, connectors = "iCE40UP5K", "SG48", "clk", []
    resources = [Resource("clk", 0, Pins("35", dir="i"), Clock(16e6))]
"""


@pytest.mark.parametrize(
    "name", ["icebreaker", " iCEBreaker", "amaranth_boards.icebreaker.ICEBreakerPlatform"]
)
def test_a_board_has_several_spellings(name):
    assert find_board(name) is BOARDS[0]


def test_uart_pins_are_the_platforms_unless_chosen():
    board = find_board("ulx3s-25f")
    assert board.uart_pins == ("M1", "L4")
    assert board.with_uart(" b11", "c11").uart_pins == ("B11", "C11")


@pytest.mark.parametrize("pins", [("4", "4"), ("", "2"), ("4\nset_io x", "2"), ("rx", "tx")])
def test_bad_uart_pins_are_refused(pins):
    with pytest.raises(InputError, match="two different package pins"):
        find_board("icebreaker").with_uart(*pins)


def test_clock_pin_is_no_uart_pin():
    with pytest.raises(InputError, match="clock input"):
        find_board("icebreaker").with_uart("35", "2")


def test_platform_class_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "homemade_board.py").write_text(OWN_BOARD)
    monkeypatch.chdir(tmp_path)
    board = find_board("homemade_board:Homemade")
    assert (board.name, board.oscillator_mhz, board.chip.family) == ("homemade", 16, "ice40")
    with pytest.raises(InputError, match="--uart RX,TX"):
        board.uart_pins  # noqa: B018


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("icebraker", "Choose from icebreaker, hx8k"),
        ("no_such_module:Board", "cannot be imported"),
        ("amaranth_boards.icebreaker:Nothing", "cannot be imported"),
        ("pathlib:Path", "not an Amaranth platform"),
        ("amaranth_boards.arty_a7:ArtyA7_35Platform", "export --format verilog"),
        ("amaranth.vendor:SiliconBluePlatform", "names no device"),
    ],
)
def test_unusable_board_is_explained(name, cause):
    with pytest.raises(InputError, match=cause):
        find_board(name)


def test_reset_pin_is_no_uart_pin():
    with pytest.raises(InputError, match="resets"):
        find_board("orangecrab-25f").with_uart("V17", "M18")


def test_a_pin_of_1_8_volts_is_refused():
    with pytest.raises(InputError, match=r"1\.8 V"):
        find_board("tang-nano-9k").with_uart("80", "25")
    assert find_board("tang-nano-20k").with_uart("80", "25").uart_pins == ("80", "25")
