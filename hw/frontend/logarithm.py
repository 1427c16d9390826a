"""A band's energy as a word of a frame."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.chip import formats
from eigenliquid.model.stages.filter_bank import HALVING_BITS, LOG_BITS

_TOP = formats.ENERGY_BITS - 1


def logarithm_clocks(total: int) -> int:
    """From `start` to `valid`."""
    return formats.ENERGY_BITS - total.bit_length() + 2


class Logarithm(wiring.Component):
    """log2 of `total` << `halvings`, which it takes at `start`, and shifts up a bit a clock.

    The word is `valid` until it is `taken`.
    """

    start: In(1)
    total: In(formats.ENERGY_BITS)
    halvings: In(HALVING_BITS)
    word: Out(LOG_BITS)
    valid: Out(1)
    taken: In(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = Signal(formats.ENERGY_BITS, reset_less=True)
        top, shifting = Signal(range(formats.ENERGY_BITS), reset_less=True), Signal()
        with m.If(self.start):
            m.d.sync += [total.eq(self.total), top.eq(_TOP + self.halvings), shifting.eq(1)]
        with m.Elif(shifting & ~total[_TOP]):
            m.d.sync += [total.eq(total.shift_left(1)), top.eq(top - 1)]
        with m.Elif(shifting):
            m.d.sync += [shifting.eq(0), self.valid.eq(1)]
        with m.If(self.taken):
            m.d.sync += self.valid.eq(0)
        m.d.comb += self.word.eq(Cat(total[_TOP - formats.LOG_FRACTION_BITS : _TOP], top))
        return m
