"""Whatever a host sends, the flash gets only known commands, and only within the slots."""

import random

from amaranth.sim import Simulator

from eigenliquid.hw.link import keeper
from eigenliquid.model.contract.flash_slots import RELEASE_POWER_DOWN, Opcode, Transfer
from eigenliquid.model.contract.protocol import Slots


def test_no_words_reach_beyond_the_slots(monkeypatch):
    monkeypatch.setattr(keeper, "slots_for", lambda *_: Slots(b"mark", block=6, sectors=20))
    device, rng = keeper.Keeper(keeper.InFlash(0x60000, None, True), None), random.Random(0)
    commands = [""]

    async def host(ctx):
        """It changes its word at any moment, and breaks requests off."""
        ctx.set(device.loaded, 1)
        ctx.set(device.flash_cipo, 1)
        ctx.set(device.answers.ready, 1)
        await ctx.negedge(device.booting)
        for _ in range(900):
            word = rng.getrandbits(16) & ~int(Transfer.REPLAY * (rng.random() < 0.9))
            ctx.set(device.words.payload, word | Transfer.SELECT * (rng.random() < 0.4))
            ctx.set(device.words.valid, rng.random() < 0.9)
            ctx.set(device.busy, rng.random() < 0.9)
            await ctx.delay(rng.randrange(1, 25) * 1e-6)

    async def flash(ctx):
        async for rises, ends, bit in (
            ctx.posedge(device.flash_clk).posedge(device.flash_cs_n).sample(device.flash_copi)
        ):
            commands[-1] += str(bit) * rises
            commands.extend([""] * ends)

    simulator = Simulator(device)
    simulator.add_clock(1e-6)
    simulator.add_testbench(host)
    simulator.add_testbench(flash, background=True)
    simulator.run()
    whole = commands[:-1]
    assert all(bits and len(bits) % 8 == 0 for bits in whole)
    assert {int(bits[:8], 2) for bits in whole} == {*Opcode, RELEASE_POWER_DOWN}
    assert {int(bits[8:16], 2) for bits in whole if len(bits) > 8} == {6, 7, 8}
