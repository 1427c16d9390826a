"""The copy from the flash at start-up, against a flash that holds the design to its timing."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.sim import Simulator

from eigenliquid.cosim.flash import SerialFlash
from eigenliquid.hw.core.boot import FlashBoot, boot_cycles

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
