"""Models in the flash, on gateware that gets its own weights from there too."""

from contextlib import closing

import numpy as np
import pytest

from campaigns import power_cuts
from campaigns.link_faults import cases
from campaigns.power_cuts import held, keep, started
from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.boards.driver import keeping
from eigenliquid.cosim.flash import JEDEC_ID
from eigenliquid.cosim.virtual_board.pins import FLASH
from eigenliquid.model import CheckFailed, InputError
from eigenliquid.model.contract.flash_slots import Opcode
from eigenliquid.model.contract.protocol import BAUD
from helpers.tools import require

pytestmark = pytest.mark.slow
ERASED_ROW = 0xFFFF_FFFF


@pytest.fixture(scope="module")
def simulator():
    require("c++")
    with closing(power_cuts.power_up(single_port=True)) as pins:
        yield pins, pins.memory(FLASH)


@pytest.fixture
def pins(simulator):
    """As it was flashed."""
    pins, flashed = simulator
    pins.set_memory(FLASH, flashed)
    return pins


def starts_with(pins, flash=None):
    with started(pins, flash) as board:
        return held(board, **cases())


def test_a_cut_leaves_the_old_model_or_the_new(pins):
    first, second, third = cases().values()
    for old, new in ((first, second), (second, third)):
        assert set(power_cuts.cut(pins, old, new, 10, seed=0, octets_apart=32)) == {"old", "new"}


def test_cuts_show_a_host_that_writes_over_the_model_in_use(pins, monkeypatch):
    monkeypatch.setattr(keeping._Flash, "starting_slot", lambda flash: 1)
    old, new, _ = cases().values()
    assert power_cuts.cut(pins, old, new, 6, seed=0, octets_apart=32)["neither"]


def test_flashing_again_brings_the_bitstreams_own_model_back(pins):
    flashed = pins.memory(FLASH)
    with started(pins) as board:
        assert board.flash_state() == (JEDEC_ID, 0)
        keep(board, cases()["series"])
        assert board.flash_state() == (JEDEC_ID, 1)
    kept, half = pins.memory(FLASH), len(flashed) // 2 - 1
    assert starts_with(pins) == "series"
    assert starts_with(pins, np.concatenate([flashed[:half], kept[half:]])) == "rows"


def test_another_bitstreams_slot_is_neither_taken_nor_written(pins):
    theirs = pins.memory(FLASH)
    theirs[0] ^= np.uint64(1 << 31)
    with started(pins, theirs) as board:
        with pytest.raises(CheckFailed, match="holds no model"):
            board.selftest(cases()["rows"].design, cases()["rows"].jobs[1])
        with pytest.raises(InputError, match="flash --keep"):
            keep(board, cases()["series"])
        assert held(board, **cases()) == "series"
    assert np.array_equal(pins.memory(FLASH), theirs)


def test_a_board_gets_its_weights_once_a_programmer_lets_the_flash_go(pins):
    flashed = pins.memory(FLASH)
    with started(pins, np.full_like(flashed, ERASED_ROW)) as board:
        assert board.info().model is None
        pins.set_memory(FLASH, flashed)
        pins.run("1" * 30_000)
        assert held(board, **cases()) == "rows"


def test_damaged_weights_leave_no_model_until_one_is_kept(pins):
    damaged = pins.memory(FLASH)
    damaged[60] ^= np.uint64(4)
    with started(pins, damaged) as board:
        assert board.info().model is None
        keep(board, cases()["stream"])
    assert starts_with(pins) == "stream"


@pytest.mark.parametrize(
    ("fault", "message"),
    [("protected", "write-protected"), ("worn", "came back damaged"), ("small", "too small")],
)
def test_a_flash_that_fails_is_named_and_the_old_model_stays(pins, monkeypatch, fault, message):
    command, program = keeping._command, keeping._Flash.program

    def never_enabled(opcode, *more, **options):
        return [] if opcode == Opcode.WRITE_ENABLE else command(opcode, *more, **options)

    def with_a_stuck_bit(flash, offset, octets):
        return program(flash, offset, octets[:70] + bytes(1) + octets[71:])

    if fault == "protected":
        monkeypatch.setattr(keeping, "_command", never_enabled)
    elif fault == "worn":
        monkeypatch.setattr(keeping._Flash, "program", with_a_stuck_bit)
    else:
        monkeypatch.setattr(keeping._Flash, "identity", lambda flash: bytes.fromhex("ef4011"))
    with started(pins) as board, pytest.raises((CheckFailed, InputError), match=message):
        keep(board, cases()["series"])
    assert starts_with(pins) == "rows"


def test_a_noisy_line_only_slows_it(pins):
    rng = np.random.default_rng(0)
    pins.restart()
    with SimulatedLine(pins).plugged_in() as line, Connection("simulated", baud=BAUD) as board:
        for wire in (line.to_board, line.to_host):
            wire.tamper = lambda octet: [octet ^ (rng.random() < 0.002)]
        keep(board, cases()["series"])
    assert starts_with(pins) == "series"
