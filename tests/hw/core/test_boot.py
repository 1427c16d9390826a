"""The copy from the flash at start-up, against a flash that holds the design to its timing."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from campaigns.link_faults import capacity, cases
from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.cosim.flash import SerialFlash
from eigenliquid.cosim.virtual_board import pins as virtual
from eigenliquid.hw import BoardTop
from eigenliquid.hw.core.boot import FlashBoot, boot_cycles
from eigenliquid.model import CheckFailed
from helpers.placing import all_moved
from helpers.tools import require

IMAGE = bytes.fromhex("8001 7ffe 1234 0000 ffff")
WORDS = dict(enumerate(np.frombuffer(IMAGE, ">u2").tolist()))


def copy(stored, mhz, *, address=0x20000, attempts=1, held_for=0):
    """The words written, whether they were accepted, and whether the flash saw a limit broken."""
    m, boot, flash = Module(), FlashBoot(IMAGE, address), SerialFlash(stored, address, mhz * 1e6)
    m.submodules.boot = boot
    flash.attach(m, boot)
    found, attempt = [], boot_cycles(len(IMAGE))

    async def bench(ctx):
        ctx.set(flash.held, 1)
        await ctx.delay(held_for * attempt * 1e-6)
        ctx.set(flash.held, 0)
        await ctx.delay(((attempts - held_for - 1) * attempt + boot_cycles(2) - 128) * 1e-6)
        words = {}
        for _ in range(attempt - boot_cycles(2) + 128):
            write = boot.write
            *_, valid, at, word = await ctx.tick().sample(write.valid, write.address, write.data)
            words |= {at: word} if valid else {}
        assert ctx.get(boot.flash_cs_n) and not ctx.get(boot.booting)
        assert ctx.get(boot.done) != ctx.get(boot.damaged)
        found.extend([words, ctx.get(boot.done), ctx.get(flash.fault)])

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return found


@pytest.mark.parametrize("address", [0x20000, 0x60000])
def test_the_image_is_copied_at_the_fastest_clock_of_an_ultraplus(address):
    assert copy(IMAGE, 48 * 1.1, address=address) == [WORDS, True, False]


def test_a_flipped_bit_is_noticed():
    assert copy(IMAGE[:-1] + b"\xfe", 48)[1:] == [False, False]


@pytest.mark.parametrize(("attempts", "accepted"), [(2, False), (3, True)])
def test_once_the_programmer_lets_go_two_good_readings_are_accepted(attempts, accepted):
    assert copy(IMAGE, 48, attempts=attempts, held_for=0.5) == [WORDS, accepted, False]


def test_the_flash_refuses_a_clock_that_is_too_fast():
    assert copy(IMAGE, 120)[1:] == [False, True]


class WithFlash(wiring.Component):
    """A programmer holds the flash's pins for the first `held_for` readings of the image."""

    rx: In(1, init=1)
    tx: Out(1, init=1)

    def __init__(self, capacity, design, *, divisor, erased, held_for):
        placement = replace(all_moved(capacity), flash_address=0x60000)
        self.top = BoardTop(capacity, design, divisor=divisor, placement=placement)
        self.flash = SerialFlash(b"" if erased else self.top.flash_image, 0x60000, 48e6)
        self._held = int(held_for * boot_cycles(len(self.top.flash_image)))
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.top = self.top
        self.flash.attach(m, self.top)
        left = Signal(32, init=self._held)
        m.d.sync += left.eq(left - left.any())
        m.d.comb += [self.top.rx.eq(self.rx), self.tx.eq(self.top.tx)]
        m.d.comb += self.flash.held.eq(left.any())
        return m


@pytest.mark.slow
def test_a_board_gets_its_weights_though_the_programmer_held_the_flash(monkeypatch):
    require("c++")
    rows = cases()["rows"]
    monkeypatch.setattr(virtual, "BoardTop", partial(WithFlash, erased=False, held_for=1.5))
    with closing(virtual.CompiledPins.hosted(capacity(), rows.design)) as pins:
        for _ in range(20):
            pins.run("1" * 10_000)
        with SimulatedLine(pins).plugged_in(), Connection("simulated") as board:
            board.selftest(rows.design, rows.jobs[1])


@pytest.mark.slow
def test_a_board_whose_flash_is_erased_holds_no_model_until_one_is_loaded(monkeypatch):
    require("c++")
    rows = cases()["rows"]
    monkeypatch.setattr(virtual, "BoardTop", partial(WithFlash, erased=True, held_for=0))
    with (
        closing(virtual.CompiledPins.hosted(capacity(), rows.design)) as pins,
        SimulatedLine(pins).plugged_in(),
        Connection("simulated") as board,
    ):
        with pytest.raises(CheckFailed, match="its flash lacks the weights"):
            board.selftest(rows.design, rows.jobs[1])
        board.load(rows.design, rows.jobs[1])
        assert board.info().model == rows.design.digest().hex()[:32]
