"""Where the monitor overhears the sensor and the core."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import wrapping
from eigenliquid.hw.core.readout import result_layout
from eigenliquid.hw.link.signatures import TAPPED
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import RAW_BITS
from eigenliquid.model.contract.listener import result_pieces
from eigenliquid.model.contract.protocol import result_bytes


class Tap(wiring.Component):
    """Shows readings and results one 16-bit word at a time.

    It is apart from the link and always runs, so the core's timing is the same, clock for clock,
    whether or not a host is watching.

    Ports:
        arriving, leaving: the sensor's words, which wait only while a result's word is shown.
        results: the core's. A word must hold for a clock after it has been taken.
        restart: the sensor's next word is of channel 0.
        paused: the core is at rest, and the readings do not reach it.
    """

    def __init__(self, channels: int, capacity: Capacity) -> None:
        self._channels, self._pieces = channels, result_pieces(result_bytes(capacity))
        super().__init__(
            {
                "arriving": In(stream.Signature(signed(RAW_BITS))),
                "leaving": Out(stream.Signature(signed(RAW_BITS))),
                "results": In(stream.Signature(result_layout(capacity))),
                "restart": In(1),
                "paused": In(1),
                "tapped": Out(TAPPED),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, arriving, results, tapped = Module(), self.arriving, self.results, self.tapped
        piece, channel = Signal(range(self._pieces)), Signal(range(self._channels))
        last_piece, begun = piece == self._pieces - 1, Signal()
        result = Signal(16 * self._pieces)  # unsigned, since Yosys narrows a signed shift wrongly
        m.d.comb += [
            result.eq(results.payload.data),
            results.ready.eq(piece == self._pieces - 2 if self._pieces > 2 else 1),
            tapped.of_result.eq(results.valid | (piece != 0)),
            tapped.ends_result.eq(last_piece & results.payload.last),
            tapped.in_result.eq(begun | tapped.of_result),
            self.leaving.payload.eq(arriving.payload),
            self.leaving.valid.eq(arriving.valid & ~tapped.of_result),
            arriving.ready.eq(self.leaving.ready & ~tapped.of_result),
            tapped.of_reading.eq(arriving.valid & arriving.ready),
            tapped.between.eq(channel == 0),
            tapped.word.eq(Mux(tapped.of_result, result.word_select(piece, 16), arriving.payload)),
            tapped.paused.eq(self.paused),
        ]
        m.d.sync += begun.eq(tapped.in_result & ~tapped.ends_result & ~self.paused)
        with m.If(tapped.of_result):
            m.d.sync += piece.eq(wrapping(piece, last_piece))
        with m.If(self.restart):
            m.d.sync += channel.eq(0)
        with m.Elif(tapped.of_reading):
            m.d.sync += channel.eq(wrapping(channel, channel == self._channels - 1))
        return m
