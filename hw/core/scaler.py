"""Turns a frame's raw words into the input layer's drive."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.framer import frame_layout
from eigenliquid.hw.core.memories import Memories, offset_signature
from eigenliquid.hw.core.sequencer import sample_layout
from eigenliquid.hw.pipeline import delayed, fits, multiplied, saturate, stage
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.geometry import Geometry
from eigenliquid.model.contract.memory_map import SCALER_WORDS

# Clocks from the address of an input's first word in the table to each of its words and results.
_CHANNEL, _LAG, _CENTRE, _SCALE, _CODE = 1, 2, 3, 4, 10


def scaler_latency(inputs: int) -> int:
    """Clocks from a frame on `raw` to the same frame on `scaled`."""
    return SCALER_WORDS * (inputs - 1) + _CODE + 2


class InputScaler(wiring.Component):
    """One input every four clocks, as its four words leave the table, with one multiplier.

    Each code becomes its input neuron's offset. Frames fill two banks of rows in turn. A frame
    stays on `raw` until it has been taken from `scaled`. The next one's first offset then comes
    later than the lanes' last read of the row that it goes to.
    """

    def __init__(self, geometry: Geometry, memories: Memories) -> None:
        self._geometry = geometry
        self._table, self._ring = memories.reader("scaler"), memories.reader("history")
        super().__init__(
            {
                "raw": In(stream.Signature(frame_layout(geometry))),
                "scaled": Out(stream.Signature(sample_layout(geometry))),
                "offset": Out(offset_signature(geometry.capacity)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        words = SCALER_WORDS * self._geometry.capacity.inputs
        address, reading, started, bank = Signal(range(words)), Signal(), Signal(), Signal(init=1)
        last_word = stage(m, address == words - 2, "last_word")
        at = delayed(m, reading & (address[:2] == 0), "at", _CODE, reset=True)
        finishing = delayed(m, last_word, "finishing", _CODE - SCALER_WORDS + 1, reset=True)[-1]

        m.d.comb += [self._table.addr.eq(address), self.scaled.payload.eq(self.raw.payload.sample)]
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

        self._store(m, self._encode(m, self._centre(m, at), at), at[_CODE], bank, started)
        return m

    def _centre(self, m: Module, at: list[Value]) -> Value:
        """The raw word, less the lagged one and the centre, in the clock after `_SCALE`."""
        word, raw, frame = self._table.data, self._ring.data.as_signed(), self.raw.payload
        bits = len(self._ring.addr)
        centred = stage(m, raw - word.as_signed(), "centred")
        now = stage(m, (frame.base + word)[:bits], "now")
        if not self._geometry.series:
            m.d.comb += self._ring.addr.eq(now)
            return stage(m, centred, "value")

        earliest = stage(m, (frame.start + word)[:bits], "earliest", when=at[_CHANNEL])
        past = stage(m, (now - word)[:bits], "past")
        too_early = stage(m, word[:bits] > frame.elapsed, "too_early")
        lagged = delayed(m, word[:bits] != 0, "lagged", _SCALE - _LAG)[-1]
        m.d.comb += self._ring.addr.eq(Mux(at[_LAG], now, Mux(too_early, earliest, past)))
        return stage(m, Mux(lagged, centred - raw, centred), "value")

    def _encode(self, m: Module, value: Value, at: list[Value]) -> Value:
        scale = stage(m, self._table.data.as_signed(), "scale", when=at[_SCALE])
        limited = stage(m, saturate(value, formats.RAW_BITS), "limited")
        scaled = multiplied(m, limited, scale, "product").shift_right(formats.SCALE_SHIFT)

        # Adding CODE_MIDDLE to a signed byte only flips its top bit.
        inside = stage(m, fits(scaled, formats.CODE_BITS), "inside")
        unclipped = stage(m, scaled[: formats.CODE_BITS] ^ formats.CODE_MIDDLE, "unclipped")
        limit = Mux(stage(m, scaled[-1], "negative"), 0, formats.CODE_MAX)
        return stage(m, Mux(inside, unclipped, limit), "code")

    def _store(self, m: Module, code: Value, valid: Value, bank: Value, started: Value) -> None:
        geometry, offset = self._geometry, self.offset
        lane = Signal(geometry.capacity.lanes, init=1)
        with m.If(~started):
            first_row = Mux(bank, geometry.slots, geometry.lattice_slots)
            m.d.sync += [lane.eq(1), offset.row.eq(first_row)]
        with m.Elif(valid):
            m.d.sync += [lane.eq(lane.rotate_left(1)), offset.row.eq(offset.row + lane[-1])]
        bias = formats.INPUT_BIAS << formats.BIAS_SHIFT
        m.d.comb += [
            offset.data.eq(bias + code.shift_left(formats.CODE_SHIFT)),
            offset.lanes.eq(Mux(valid, lane, 0)),
        ]
