"""A band's energy as a word of a frame."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.model.chip import formats, limits
from eigenliquid.model.stages.filter_bank import HALVING_BITS, LOG_BITS

_TOP = formats.ENERGY_BITS - 1


class Logarithm(wiring.Component):
    """log2 of `energy` << `halvings` and the floor of a `stride`, which it takes at `start`.

    The word is `valid` `LATENCY` clocks later, however small the energy, until it is `taken`.
    """

    LATENCY = _TOP - formats.ENERGY_FLOOR_SHIFT + 1

    start: In(1)
    energy: In(formats.ENERGY_BITS)
    halvings: In(HALVING_BITS)  # which must stand for a clock before
    stride: In(range(limits.MAX_STRIDE + 1))
    word: Out(LOG_BITS)
    valid: Out(1)
    taken: In(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = Signal(formats.ENERGY_BITS, reset_less=True)
        top = Signal(range(formats.ENERGY_BITS), reset_less=True)
        clocks = Signal(range(self.LATENCY))
        readings = stage(m, self.stride >> self.halvings, "readings")
        with m.If(self.start):
            floor = readings.shift_left(formats.ENERGY_FLOOR_SHIFT)
            m.d.sync += [total.eq(self.energy + floor), top.eq(_TOP + self.halvings)]
        with m.Elif(~total[_TOP]):
            m.d.sync += [total.eq(total.shift_left(1)), top.eq(top - 1)]

        with m.If(clocks == self.LATENCY - 1):
            m.d.sync += [clocks.eq(0), self.valid.eq(1)]
        with m.Elif(self.start | (clocks != 0)):
            m.d.sync += clocks.eq(clocks + 1)
        with m.If(self.taken):
            m.d.sync += self.valid.eq(0)
        m.d.comb += self.word.eq(Cat(total[_TOP - formats.LOG_FRACTION_BITS : _TOP], top))
        return m
