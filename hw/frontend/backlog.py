"""Where a sensor's words wait while the core is busy."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.chip.formats import RAW_BITS
from eigenliquid.model.chip.geometry import index_bits

_MOST_IN_REGISTERS = 4


def backlog_ram_words(words: int) -> int:
    """The depth of the block RAM that holds so many words, or 0 if registers do."""
    return 0 if words <= _MOST_IN_REGISTERS else 1 << index_bits(words + 1)


class Backlog(wiring.Component):
    """A queue of at least `words` words. It passes one every other clock."""

    arriving: In(stream.Signature(signed(RAW_BITS)))
    leaving: Out(stream.Signature(signed(RAW_BITS)))

    def __init__(self, words: int) -> None:
        self._words = words
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        source = self.arriving
        if depth := backlog_ram_words(self._words):
            self._add_ring(m, depth)
            return m
        for place in range(self._words):
            held = stream.Signature(signed(RAW_BITS)).create(path=(f"held_{place}",))
            word = Signal.like(source.payload, name=f"word_{place}", reset_less=True)
            m.d.comb += [source.ready.eq(~held.valid), held.payload.eq(word)]
            with m.If(held.ready):
                m.d.sync += held.valid.eq(0)
            with m.If(source.valid & ~held.valid):
                m.d.sync += [held.valid.eq(1), word.eq(source.payload)]
            source = held
        m.d.comb += [
            self.leaving.valid.eq(source.valid),
            self.leaving.payload.eq(source.payload),
            source.ready.eq(self.leaving.ready),
        ]
        return m

    def _add_ring(self, m: Module, depth: int) -> None:
        """One row stays empty, so a word is never read in the clock in which it is written."""
        attrs = {"ram_style": "block", "no_rw_check": 1}
        m.submodules.ring = ring = memory.Memory(shape=RAW_BITS, depth=depth, init=(), attrs=attrs)
        writer, reader = ring.write_port(), ring.read_port()
        arriving, leaving = self.arriving, self.leaving
        head, tail = Signal(range(depth)), Signal(range(depth))
        following = (tail + 1)[: len(tail)]
        m.d.comb += [
            arriving.ready.eq(following != head),
            writer.addr.eq(tail),
            writer.data.eq(arriving.payload),
            writer.en.eq(arriving.valid & arriving.ready),
            reader.addr.eq(head),
            reader.en.eq((head != tail) & ~leaving.valid),
            leaving.payload.eq(reader.data),
        ]
        m.d.sync += leaving.valid.eq(reader.en | leaving.valid & ~leaving.ready)
        with m.If(writer.en):
            m.d.sync += tail.eq(following)
        with m.If(reader.en):
            m.d.sync += head.eq(head + 1)
