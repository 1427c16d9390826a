"""Takes from the core as many result words as a request asks for."""

from amaranth import Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.counter import down_or_load
from eigenliquid.hw.link.signatures import (
    COLLECTION,
    HEADER,
)
from eigenliquid.hw.link.splitter import Splitter


class Collector(wiring.Component):
    """Takes the number of words from each header, and sends that many as bytes."""

    def __init__(self, *, result_bytes: int) -> None:
        self._splitter = Splitter(length=result_bytes)
        super().__init__(
            {
                "header": In(HEADER),
                "collection": In(COLLECTION),
                "results": In(stream.Signature(signed(8 * result_bytes))),
                "octets": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.splitter = splitter = self._splitter
        wiring.connect(m, splitter.octets, wiring.flipped(self.octets))
        m.d.comb += [splitter.word.eq(self.results.payload), self.results.ready.eq(splitter.done)]

        remaining = Signal(16, reset_less=True)
        with m.If(self.header.arriving.results | splitter.done):
            m.d.sync += remaining.eq(down_or_load(remaining, splitter.done, self.header.word))

        occupied = Signal()
        counted = Signal()
        starts = (
            self.collection.enable & self.results.valid & ~occupied & ~self.collection.satisfied
        )
        m.d.sync += [
            self.collection.satisfied.eq(remaining == 0),
            splitter.start.eq(starts),
            counted.eq(splitter.done),
            occupied.eq(starts | occupied & ~counted),
        ]
        return m
