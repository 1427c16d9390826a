"""Words as bytes, least significant first."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class Splitter(wiring.Component):
    """Sends `word`, which must hold still from the strobe `start` until the strobe `done`.

    The payload takes a clock to change, so `octets` must not be ready on two clocks running.
    """

    def __init__(self, *, length: int) -> None:
        self._length = length
        super().__init__(
            {
                "word": In(8 * length),
                "start": In(1),
                "done": Out(1),
                "octets": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index = Signal(range(self._length))
        m.d.sync += [self.octets.payload.eq(self.word.word_select(index, 8)), self.done.eq(0)]
        with m.If(self.start):
            m.d.sync += self.octets.valid.eq(1)
        with m.If(self.octets.valid & self.octets.ready):
            m.d.sync += index.eq(index + 1)
            with m.If(index == self._length - 1):
                m.d.sync += [index.eq(0), self.octets.valid.eq(0), self.done.eq(1)]
        return m
