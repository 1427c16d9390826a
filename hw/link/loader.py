"""The address counter of the core's write port, and the checksum of all that passes it."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.counter import down_or_load
from eigenliquid.hw.link.signatures import (
    HEADER,
    LOAD,
)
from eigenliquid.model.contract.protocol import CHECKSUM_BITS, CHECKSUM_TAPS


class Loader(wiring.Component):
    """Takes `address` from each header. Each step sums it with the data, and counts it up.

    COMMIT's address and word are summed like a write. They hold the checksum so far, which
    cancels it: `mismatch` is then low, from the third clock after the step.
    """

    header: In(HEADER)
    load: In(LOAD)
    address: Out(24)
    mismatch: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header, load = self.header, self.load
        # The address is kept inverted, since counting down is the cheaper.
        low, high = Signal(16, reset_less=True), Signal(8, reset_less=True)
        wraps = Signal()  # steps are several clocks apart, so the carry can wait in a register
        m.d.comb += self.address.eq(~Cat(low, high))
        m.d.sync += wraps.eq(low == 0)
        with m.If(header.arriving.address_low | load.step):
            m.d.sync += low.eq(down_or_load(low, load.step, ~header.word))
        with m.If(header.arriving.address_high | load.step & wraps):
            m.d.sync += high.eq(down_or_load(high, load.step, ~header.word))

        # `protocol.load_checksum` shifts after each write; this shifts before the next.
        checksum = Signal(CHECKSUM_BITS)
        shifted = Cat(0, checksum[:-1]) ^ Mux(checksum[-1], CHECKSUM_TAPS, 0)
        with m.If(load.clear):
            m.d.sync += checksum.eq(0)
        with m.Elif(load.step):
            m.d.sync += checksum.eq(shifted ^ Cat(load.data, self.address))
        nonzero = Signal(4)
        m.d.sync += [
            nonzero.eq(Cat(checksum.word_select(n, CHECKSUM_BITS // 4).any() for n in range(4))),
            self.mismatch.eq(nonzero.any()),
        ]
        return m
