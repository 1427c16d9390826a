"""An anomaly score's view of the inputs: readings against their limits, and each input's sum."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, stage, wrapping
from eigenliquid.hw.ports import both_ports, read_port, settings_layout
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.contract import memory_map

_JUDGED = 3  # clocks from a frame's `ended` until its last word has met both limits


def bypass_signature(geometry: Geometry) -> wiring.Signature:
    """The sums of the oldest sample that is not yet `scored`, seen from the readout.

    `sum` is the first input's from 7 clocks after `begin`, and the next one's, round and round,
    from 7 clocks after each `taken`.
    """
    pulses = dict.fromkeys(("begin", "taken", "scored"), Out(1))
    return wiring.Signature({**pulses, "sum": In(signed(geometry.sum_bits)), "strayed": In(1)})


class LimitCheck(wiring.Component):
    """Counts the latest frames whose readings all lie within their channels' limits.

    `heard` pulses for each word of a reading, at most every other clock, and `ended` after a
    frame's last.
    """

    def __init__(self, geometry: Geometry) -> None:
        capacity = geometry.capacity
        super().__init__(
            {
                "settings": In(settings_layout(capacity)),
                "limits": Out(read_port(memory_map.shapes(capacity)["limits"])),
                "word": In(signed(formats.RAW_BITS)),
                "heard": In(1),
                "ended": In(1),
                "calm_frames": Out(range(capacity.frames + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        channel, calm = Signal.like(self.settings.last_limited), self.calm_frames
        _, at_low, at_high = delayed(m, self.heard, "heard", 2, reset=True)
        word, limit = stage(m, self.word, "word", when=self.heard), self.limits.data.as_signed()
        m.d.comb += self.limits.addr.eq(Cat(at_low, channel))
        m.d.comb += self.limits.en.eq(self.heard | at_low)
        with m.If(at_low):
            m.d.sync += channel.eq(wrapping(channel, channel == self.settings.last_limited))

        below, above, strayed = Signal(), Signal(), Signal()
        m.d.sync += [below.eq(at_low & (word < limit)), above.eq(at_high & (word > limit))]
        judged = delayed(m, self.ended, "ended", _JUDGED, reset=True)[-1]
        m.d.sync += strayed.eq(below | above | strayed & ~judged)
        with m.If(judged):
            m.d.sync += calm.eq(Mux(strayed, 0, calm + ~calm.all()))
        return m


class InputSums(wiring.Component):
    """Keeps a running total of each input's codes, which come at most every four clocks.

    The totals at the end of each sample, or of each time bin of a continuous liquid, stay in a
    ring of slots. A sum is the difference of two slots, so none is ever cleared, and all may wrap.
    `length` and `calm_frames` must hold for three clocks after a frame's last code.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, capacity = geometry, geometry.capacity
        super().__init__(
            {
                "settings": In(settings_layout(capacity)),
                "sums": Out(both_ports(memory_map.shapes(capacity)["sums"])),
                "code": In(signed(formats.BYPASS_CODE_BITS)),
                "coded": In(1),
                "length": In(range(capacity.frames + 1)),
                "calm_frames": In(range(capacity.frames + 1)),
                "readout": In(bypass_signature(geometry)),
            }
        )
        self._strayed = Signal(geometry.sum_slots, name="strayed_slots", reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fetched = stage(m, self.sums.read.data, "fetched")
        adding, offering = self._accumulate(m, fetched), self._offer(m, fetched)
        m.d.comb += self.sums.read.addr.eq(Mux(self.coded, adding, offering))
        return m

    def _accumulate(self, m: Module, fetched: Value) -> Value:
        """Returns the address of the total so far."""
        capacity, write = self._geometry.capacity, self.sums.write
        index, frame = Signal(index_bits(capacity.inputs)), Signal.like(self.length, init=1)
        slot = Signal(range(self._geometry.sum_slots), init=1)
        source = Signal.like(slot, init=0)
        row = Signal(index_bits(capacity.bypassed))
        slot_frames = self.settings.bin_frames if capacity.continuous else self.length
        closing = stage(m, frame == slot_frames, "closing")
        last_input = stage(m, index == capacity.inputs - 1, "last_input")
        has_row = stage(m, index <= self.settings.last_bypassed, "has_row")
        strayed = stage(m, self.calm_frames < self.length, "strayed")

        code = stage(m, self.code, "code", when=self.coded)
        added = delayed(m, self.coded, "coded", 3, reset=True)[-1]
        m.d.comb += [
            row.eq(index),
            write.addr.eq(Cat(row, slot)),
            write.data.eq(stage(m, (fetched + code)[: len(fetched)], "total")),
            write.en.eq(added & has_row),
        ]
        with m.If(added):
            m.d.sync += index.eq(wrapping(index, last_input))
        with m.If(added & last_input):
            m.d.sync += [
                self._strayed.bit_select(slot, 1).eq(strayed),
                frame.eq(Mux(closing, 1, frame + 1)),
                slot.eq(slot + closing),
                source.eq(slot),
            ]
        return Cat(row, source)

    def _offer(self, m: Module, fetched: Value) -> Value:
        """Returns the address to read. Each is held for two clocks, as a code may take one."""
        readout, settings = self.readout, self.settings
        row, oldest = Signal.like(settings.last_bypassed), Signal(range(self._geometry.sum_slots))
        later = settings.last_part if self._geometry.capacity.continuous else 0
        newest = stage(m, (oldest + 1 + later)[: len(oldest)], "newest")
        last_row = stage(m, row == settings.last_bypassed, "last_row")
        with m.If(readout.begin | readout.taken):
            m.d.sync += row.eq(wrapping(row, readout.begin | last_row))
        with m.If(readout.scored):
            m.d.sync += oldest.eq(oldest + 1)
        m.d.sync += readout.strayed.eq(self._strayed.bit_select(newest, 1) & settings.bypasses)

        at = delayed(m, readout.begin | readout.taken, "at", 6, reset=True)
        m.d.comb += self.sums.read.en.eq(self.coded | Cat(at[1:5]).any())
        own = ~delayed(m, self.coded, "displaced", 2)[-1]
        earlier = stage(m, fetched, "earlier", when=own & (at[3] | at[4]))
        with m.If(own & (at[5] | at[6])):
            m.d.sync += readout.sum.eq(fetched - earlier)
        return Cat(row, Mux(at[1] | at[2], oldest, newest))
