import pytest

from eigenliquid.hw.link.loader import Loader
from eigenliquid.model.contract.protocol import load_checksum
from helpers.core_bench import simulate


@pytest.mark.parametrize("error", [0, 1, 1 << 16, 1 << 39])
def test_addresses_carry_past_16_bits_and_the_checksum_is_the_hosts(error):
    loader, first, words = Loader(), 0xABFFFD, [0xFFFF, 0, 0x8001, 7, 0x1234] * 10
    checksum = load_checksum(enumerate(words, first)) ^ error

    async def strobe(ctx, signal):
        ctx.set(signal, 1)
        await ctx.tick()
        ctx.set(signal, 0)
        await ctx.tick().repeat(3)

    async def write(ctx, address, words):
        ctx.set(loader.header.word, address & 0xFFFF)
        await strobe(ctx, loader.header.arriving.address_low)
        ctx.set(loader.header.word, address >> 16)
        await strobe(ctx, loader.header.arriving.address_high)
        for offset, word in enumerate(words):
            assert ctx.get(loader.address) == address + offset
            ctx.set(loader.load.data, word)
            await strobe(ctx, loader.load.step)

    async def bench(ctx):
        await write(ctx, 5, [9])
        await strobe(ctx, loader.load.clear)
        await write(ctx, first, words)
        await write(ctx, checksum >> 16, [checksum & 0xFFFF])
        assert ctx.get(loader.mismatch) == bool(error)

    simulate(loader, bench)
