"""Packets on a byte stream: flags between them, escapes within them and a CRC-32 at the end."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.signatures import (
    PACKETS,
)
from eigenliquid.model.contract.protocol import ESCAPE, ESCAPE_MASK, ESCAPED, FLAG

_SERIAL_CRC = crc.catalog.CRC32_ISO_HDLC(data_width=1)  # zlib's, one bit a clock


def _eight_clocks(m: Module, start: Value) -> Value:
    """High for the eight clocks that follow `start`."""
    count, running = Signal(3), Signal()
    m.d.sync += [count.eq(count + running), running.eq(start | running & ~count.all())]
    return running


class PacketDecoder(wiring.Component):
    """Turns bytes, at least 12 clocks apart, into the 16-bit words of packets."""

    octets: In(stream.Signature(8, always_ready=True))
    packets: Out(PACKETS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        low, high = self.packets.words.payload[:8], self.packets.words.payload[8:]
        octet, arrived = self.octets.payload, self.octets.valid
        escaped = Signal()
        odd = Signal()
        is_data = Signal()
        shifting = _eight_clocks(m, is_data)

        checker = _SERIAL_CRC.create()
        m.submodules.checker = ResetInserter(self.packets.boundary)(checker)
        m.d.comb += [
            checker.valid.eq(shifting),
            checker.data.eq(high[0]),
            self.packets.words.valid.eq(is_data & odd),
        ]
        m.d.sync += [
            self.packets.boundary.eq(arrived & (octet == FLAG)),
            is_data.eq(arrived & (octet != FLAG) & (octet != ESCAPE)),
            self.packets.intact.eq(checker.match_detected & ~odd),
            odd.eq((odd ^ is_data) & ~self.packets.boundary),
        ]
        with m.If(arrived):
            m.d.sync += [escaped.eq(octet == ESCAPE), high.eq(octet ^ Mux(escaped, ESCAPE_MASK, 0))]
        with m.Elif(shifting):
            m.d.sync += high.eq(high[1:])
        with m.If(shifting):
            m.d.sync += low.eq(Cat(low[1:], high[0]))
        return m


class PacketEncoder(wiring.Component):
    """Sends one packet of `content` after each reset, and its CRC once `finish` is high.

    `content` is ready at most once in ten clocks. `done` strobes after the closing flag.
    """

    content: In(stream.Signature(8))
    finish: In(1)
    octets: Out(stream.Signature(8))
    done: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        octet = Signal(8, reset_less=True)
        crc_octets = Signal(4)  # a one enters for each byte of the CRC
        in_crc, last = crc_octets[0], crc_octets[-1]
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
        with m.If(self.content.ready & self.finish):
            m.d.sync += crc_octets.eq(Cat(1, crc_octets))

        # One flip-flop to a state: an encoded machine would be the link's longest path.
        flagging, escaping, sending = Signal(), Signal(), Signal()
        taking, sent = self.content.ready, self.octets.ready
        opened, special, was_rotating = Signal(), Signal(), Signal(2)
        rotated = was_rotating[1] & ~was_rotating[0]
        offered = self.content.valid | self.finish
        m.d.sync += [
            opened.eq(opened | self.content.valid),
            was_rotating.eq(Cat(rotating, was_rotating)),
            special.eq(octet[2:] == ESCAPED.start >> 2),
            flagging.eq(self.content.valid & ~opened | Mux(sent, sending & last, flagging)),
            taking.eq((flagging | sending) & sent & ~last | taking & ~offered),
            rotate.eq(taking & offered),
            escaping.eq(rotated & special | escaping & ~sent),
            sending.eq(rotated & ~special | Mux(sent, escaping, sending)),
            self.done.eq(flagging & sent & last),
        ]
        data = octet ^ Mux(special, ESCAPE_MASK, 0)
        m.d.comb += [
            self.octets.valid.eq(flagging | escaping | sending),
            self.octets.payload.eq(Mux(sending, data, Mux(escaping, ESCAPE, FLAG))),
        ]
        return m
