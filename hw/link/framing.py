"""Frames on a byte stream: flags between them, escapes within them and a CRC-32 at the end."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.contract.protocol import ESCAPE, ESCAPE_MASK, ESCAPED, FLAG

_SERIAL_CRC = crc.catalog.CRC32_ISO_HDLC(data_width=1)  # zlib's, one bit a clock


def _eight_clocks(m: Module, start: Value) -> Value:
    """High for the eight clocks that follow `start`."""
    count = Signal(4)
    with m.If(start):
        m.d.sync += count.eq(8)
    with m.Elif(count[3]):
        m.d.sync += count.eq(count + 1)
    return count[3]


class Deframer(wiring.Component):
    """Turns bytes, at least 12 clocks apart, into the 16-bit words of frames, CRC included.

    `boundary` strobes at each flag. With it, `intact` says whether the words since the last one
    were whole and had the right CRC.
    """

    octets: In(stream.Signature(8, always_ready=True))
    words: Out(stream.Signature(16, always_ready=True))
    boundary: Out(1)
    intact: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        low, high = self.words.payload[:8], self.words.payload[8:]
        octet, arrived = self.octets.payload, self.octets.valid
        escaped = Signal()
        odd = Signal()
        is_data = Signal()
        shifting = _eight_clocks(m, is_data)

        checker = _SERIAL_CRC.create()
        m.submodules.checker = ResetInserter(self.boundary)(checker)
        m.d.comb += [
            checker.valid.eq(shifting),
            checker.data.eq(high[0]),
            self.words.valid.eq(is_data & odd),
        ]
        m.d.sync += [
            self.boundary.eq(arrived & (octet == FLAG)),
            is_data.eq(arrived & (octet != FLAG) & (octet != ESCAPE)),
            self.intact.eq(checker.match_detected & ~odd),
            odd.eq((odd ^ is_data) & ~self.boundary),
        ]
        with m.If(arrived):
            m.d.sync += [escaped.eq(octet == ESCAPE), high.eq(octet ^ Mux(escaped, ESCAPE_MASK, 0))]
        with m.Elif(shifting):
            m.d.sync += high.eq(high[1:])
        with m.If(shifting):
            m.d.sync += low.eq(Cat(low[1:], high[0]))
        return m


class Framer(wiring.Component):
    """Sends one frame of `content` after each reset, and its CRC once `finish` is high.

    `content` is ready at most once in ten clocks. `done` rises with the closing flag.
    """

    content: In(stream.Signature(8))
    finish: In(1)
    octets: Out(stream.Signature(8))
    done: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        octet = Signal(8, reset_less=True)
        crc_octets = Signal(4)  # a one enters for each byte of the CRC
        in_crc = crc_octets[0]
        rotate = Signal()
        rotating = _eight_clocks(m, rotate)

        # Fed the opposite of its own lowest bit, the CRC shifts out unchanged.
        m.submodules.summer = summer = _SERIAL_CRC.create()
        m.d.comb += [
            summer.valid.eq(rotating),
            summer.data.eq(Mux(in_crc, ~summer.crc[0], octet[0])),
        ]
        with m.If(rotating):
            m.d.sync += octet.eq(Cat(octet[1:], Mux(in_crc, summer.crc[0], octet[0])))
        with m.Elif(self.content.ready):
            m.d.sync += octet.eq(self.content.payload)

        special = Signal()
        m.d.sync += [special.eq(octet[2:] == ESCAPED.start >> 2), rotate.eq(0)]

        def send(value: Value | int, then: str) -> None:
            m.d.comb += [self.octets.valid.eq(1), self.octets.payload.eq(value)]
            with m.If(self.octets.ready):
                m.next = then

        with m.FSM():
            with m.State("IDLE"), m.If(self.content.valid):
                m.next = "OPEN"
            with m.State("OPEN"):
                send(FLAG, then="TAKE")
            with m.State("TAKE"):
                m.d.comb += self.content.ready.eq(1)
                with m.If(crc_octets[-1]):
                    m.next = "CLOSE"
                with m.Elif(self.content.valid | self.finish):
                    m.d.sync += [rotate.eq(1), crc_octets.eq(Cat(self.finish, crc_octets))]
                    m.next = "ROTATE"
            with m.State("ROTATE"), m.If(~rotate & ~rotating):
                m.next = "CHOOSE"
            with m.State("CHOOSE"):
                with m.If(special):
                    send(ESCAPE, then="ESCAPED")
                with m.Else():
                    send(octet, then="TAKE")
            with m.State("ESCAPED"):
                send(octet ^ ESCAPE_MASK, then="TAKE")
            with m.State("CLOSE"):
                send(FLAG, then="DONE")
            with m.State("DONE"):
                m.d.comb += self.done.eq(1)
        return m
