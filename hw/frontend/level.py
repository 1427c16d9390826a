"""The level control's peak, and a word's place below it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.model.chip import formats
from eigenliquid.model.stages.filter_bank import LOG_BITS
from eigenliquid.model.stages.level import PEAK_SHIFT, SETTING_BITS


class PeakFollower(wiring.Component):
    """A frame's words pass twice: first they `rise` the peak, and then they are `levelled`.

    A `word` must stand for a clock before `rise`, and `levelled` follows it by `LATENCY` clocks.
    The peak must `fall` once after each frame, so it is then above any word's floor.
    """

    LATENCY = 2

    word: In(LOG_BITS)
    rise: In(1)
    fall: In(1)
    forget: In(1)
    release: In(SETTING_BITS)
    depth: In(SETTING_BITS)
    levelled: Out(SETTING_BITS + formats.LOG_FRACTION_BITS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # Kept inverted, since a difference would take twice the cells of a sum.
        not_peak = Signal(LOG_BITS + PEAK_SHIFT, reset_less=True)
        whole = Cat(not_peak[PEAK_SHIFT:], 1)
        over = stage(m, (self.word + whole)[: LOG_BITS + 1], "over")  # word - peak - 1
        with m.If(self.forget):
            m.d.sync += not_peak.eq(-1)
        with m.Elif(self.fall):
            m.d.sync += not_peak.eq(not_peak + self.release)
        with m.Elif(self.rise & ~over[-1]):
            m.d.sync += not_peak.eq(~self.word.shift_left(PEAK_SHIFT))
        top = self.depth.shift_left(formats.LOG_FRACTION_BITS)
        height = (over + (top | 1))[: LOG_BITS + 1]
        kept = Mux(height[-1], 0, height[: len(self.levelled)])
        m.d.comb += self.levelled.eq(stage(m, kept, "height"))
        return m
