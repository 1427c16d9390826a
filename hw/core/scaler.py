"""Turns a frame's raw words into input codes."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, fits, multiplied, saturate, stage
from eigenliquid.hw.core.framer import frame_layout
from eigenliquid.hw.core.sequencer import sample_layout
from eigenliquid.hw.ports import lend, read_port, write_port
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.scaler import SCALER_WORDS

# Clocks from the address of an input's first word in the table to each of its words and results.
_CHANNEL, _LAG, _CENTRE, _SCALE, _CODE = 1, 2, 3, 4, 10


def codes_memory(capacity: Capacity) -> str:
    """Where the codes go: to their own, after the scaler's table, or to input neurons' offsets."""
    return "codes" if capacity.stacked else "scaler" if capacity.graded else "offsets"


def codes_port(capacity: Capacity) -> wiring.Signature:
    in_a_row = Geometry(capacity).inputs_a_clock if capacity.graded else capacity.lanes
    return write_port(memory_map.shapes(capacity)[codes_memory(capacity)], in_a_row)


def scaler_latency(inputs: int) -> int:
    """Clocks from a frame on `raw` to the same frame on `scaled`."""
    return SCALER_WORDS * (inputs - 1) + _CODE + 2


class InputScaler(wiring.Component):
    """One input every four clocks, as its four words leave the table, with one multiplier.

    Each code becomes its input neuron's offset. Frames fill two banks of rows in turn. A frame
    stays on `raw` until it has been taken from `scaled`. The next one's first offset then comes
    later than the lanes' last read of the row that it goes to.

    Graded inputs' codes are signed, and are read while a frame is on `scaled`: through `lent`, if
    they follow the table. For a bypass, `coded` pulses with each input's `wide_code`.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, plan = geometry, memory_map.shapes(geometry.capacity)
        ports = {
            "raw": In(stream.Signature(frame_layout(geometry))),
            "scaled": Out(stream.Signature(sample_layout(geometry))),
            "table": Out(read_port(plan["scaler"])),
            "history": Out(read_port(plan["history"])),
            "codes": Out(codes_port(geometry.capacity)),
        }
        if codes_memory(geometry.capacity) == "scaler":
            ports["lent"] = In(read_port(plan["scaler"]))
        if geometry.capacity.bypassed:
            ports |= {"wide_code": Out(signed(formats.BYPASS_CODE_BITS)), "coded": Out(1)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        words = SCALER_WORDS * self._geometry.capacity.inputs
        address, reading, started, bank = Signal(range(words)), Signal(), Signal(), Signal(init=1)
        last_word = stage(m, address == words - 2, "last_word")
        at = delayed(m, reading & (address[:2] == 0), "at", _CODE, reset=True)
        finishing = delayed(m, last_word, "finishing", _CODE - SCALER_WORDS + 1, reset=True)[-1]

        m.d.comb += self.scaled.payload.eq(self.raw.payload.sample)
        m.d.sync += address.eq(Mux(reading & ~last_word, address + 1, 0))
        with m.If(self.raw.valid & ~started):
            m.d.sync += [started.eq(1), reading.eq(1)]
        with m.Elif(last_word):
            m.d.sync += reading.eq(0)
        with m.If(finishing):
            m.d.sync += self.scaled.valid.eq(1)
        with m.If(self.scaled.valid & self.scaled.ready):
            m.d.comb += self.raw.ready.eq(1)
            m.d.sync += [self.scaled.valid.eq(0), started.eq(0), bank.eq(~bank)]

        code = self._encode(m, self._centre(m, at), at)
        geometry, memory = self._geometry, codes_memory(self._geometry.capacity)
        if memory == "scaler":
            lend(m, self.table, self.lent, own=address, busy=reading)
        else:
            m.d.comb += [self.table.addr.eq(address), self.table.en.eq(reading)]
        if geometry.capacity.graded:
            code, first_row = code ^ formats.CODE_MIDDLE, words * (memory == "scaler")
        else:
            code = (formats.INPUT_BIAS << formats.BIAS_SHIFT) + code.shift_left(formats.CODE_SHIFT)
            first_row = Mux(bank, geometry.slots, geometry.lattice_slots)
        self._store(m, code, at[_CODE], first_row, started)
        return m

    def _centre(self, m: Module, at: list[Value]) -> Value:
        """The raw word, less the lagged one and the centre, in the clock after `_SCALE`."""
        word, raw, frame = self.table.data, self.history.data.as_signed(), self.raw.payload
        bits = len(self.history.addr)
        centred = stage(m, raw - word.as_signed(), "centred", when=at[_CENTRE])
        now = stage(m, (frame.base + word)[:bits], "now", when=at[_CHANNEL])
        m.d.comb += self.history.en.eq(at[_LAG] | at[_CENTRE] & self._geometry.series)
        if not self._geometry.series:
            m.d.comb += self.history.addr.eq(now)
            return stage(m, centred, "value")

        earliest = stage(m, (frame.start + word)[:bits], "earliest", when=at[_CHANNEL])
        past = stage(m, (now - word)[:bits], "past", when=at[_LAG])
        too_early = stage(m, word[:bits] > frame.elapsed, "too_early")
        lagged = delayed(m, word[:bits] != 0, "lagged", _SCALE - _LAG)[-1]
        m.d.comb += self.history.addr.eq(Mux(at[_LAG], now, Mux(too_early, earliest, past)))
        return stage(m, Mux(lagged, centred - raw, centred), "value")

    def _encode(self, m: Module, value: Value, at: list[Value]) -> Value:
        scale = stage(m, self.table.data.as_signed(), "scale", when=at[_SCALE])
        limited = stage(m, saturate(value, formats.RAW_BITS), "limited")
        scaled = multiplied(m, limited, scale, "product").shift_right(formats.SCALE_SHIFT)

        # Adding CODE_MIDDLE to a signed byte only flips its top bit.
        inside = stage(m, fits(scaled, formats.CODE_BITS), "inside")
        unclipped = stage(m, scaled[: formats.CODE_BITS] ^ formats.CODE_MIDDLE, "unclipped")
        negative = stage(m, scaled[-1], "negative")
        if self._geometry.capacity.bypassed:
            bits = formats.BYPASS_CODE_BITS
            within, wide = stage(m, fits(scaled, bits), "within"), stage(m, scaled[:bits], "wide")
            m.d.sync += self.wide_code.eq(Mux(within, wide, Mux(negative, *signed_range(bits))))
            m.d.comb += self.coded.eq(at[_CODE])
        limit = Mux(negative, 0, formats.CODE_MAX)
        return stage(m, Mux(inside, unclipped, limit), "code")

    def _store(
        self, m: Module, word: Value, valid: Value, first_row: Value | int, started: Value
    ) -> None:
        """Each code goes to the next place in a row, and then to the next row."""
        port, places = self.codes, len(self.codes.en)
        place = Signal(places, init=1) if places > 1 else Const(1)
        with m.If(~started):
            m.d.sync += port.addr.eq(first_row)
        with m.Elif(valid & place[-1]):
            m.d.sync += port.addr.eq(port.addr + 1)
        if places > 1:
            with m.If(valid | ~started):
                m.d.sync += place.eq(Mux(started, place.rotate_left(1), 1))
        m.d.comb += [port.data.eq(word), port.en.eq(Mux(valid, place, 0))]
