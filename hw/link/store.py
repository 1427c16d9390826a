"""The link's one block RAM, which holds a request until its CRC has been checked."""

import struct

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import enum, memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import at_least, stage
from eigenliquid.hw.link.signatures import (
    ARRIVAL,
    HEADER,
    PACKETS,
    SPARE_RAM,
    Fields,
)
from eigenliquid.model.contract import protocol
from eigenliquid.model.contract.protocol import CRC_WORDS, HEADER_WORDS, KEY_AT, TAG_AT

# The RAM holds the end of INFO, two pages for headers, the payload with its CRC, and the start of
# INFO, which so runs round the top. One page has the last accepted request, and so the model's key.
# Accepting a request only swaps the pages.
_DEPTH = 256
_PAGES = 32
_PAYLOAD = _PAGES + 2 * HEADER_WORDS


def payload_room(info: bytes) -> range:
    """The addresses that an INFO of this length leaves for a payload and its CRC."""
    return range(_PAYLOAD, _DEPTH + _PAGES - len(info) // 2)


class Section(enum.Enum, shape=2):  # type: ignore[call-arg]
    """In the order in which a request reads them."""

    TAG = 0  # of the newest request
    HELD = 1  # the tag and key of the last accepted one
    INFO = 2
    PAYLOAD = 3


class Reading(wiring.Signature):
    """`start` picks a section, and `advance` moves on by a word.

    Four clocks after either, `fetched` strobes and `word` holds still, or else `exhausted` does.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "section": Out(Section),
                "start": Out(1),
                "advance": Out(1),
                "word": In(16),
                "fetched": In(1),
                "exhausted": In(1),
            }
        )


class RequestStore(wiring.Component):
    """Takes packets while not `busy`, comparing each with the last accepted header.

    A request is `received` a clock after its boundary. With `has_status`, `status` stands in INFO.
    While it is busy and `lent`, the payload's room is `spare`.
    """

    packets: In(PACKETS)
    busy: In(1)
    header: Out(HEADER)
    arrival: Out(ARRIVAL)
    read: In(Reading())
    status: In(16)
    lent: In(1)
    spare: In(SPARE_RAM)

    def __init__(self, *, info: bytes, key: bytes, has_status: bool) -> None:
        self._info_at, self._has_status = payload_room(info).stop, has_status
        start, end = info[: -2 * _PAGES], info[-2 * _PAGES :]
        words = _words((end + bytes(2 * KEY_AT) + key).ljust(2 * self._info_at, b"\0") + start)
        # No word is used in the clock in which it is written, so no bypass logic is wanted.
        self._ram = memory.Memory(shape=16, depth=_DEPTH, init=words, attrs={"no_rw_check": 1})
        # Like the RAM that it describes, this outlives a reset.
        self._held_page = Signal(reset_less=True)
        self._newest_page = Signal()
        self._position = Signal(range(_DEPTH + 1), init=_PAYLOAD - HEADER_WORDS)
        self._payload_end = Signal(range(_DEPTH))
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.requests = self._ram
        writer, reader = self._ram.write_port(), self._ram.read_port()
        with m.If(self.arrival.accept):
            m.d.sync += self._held_page.eq(self._newest_page)
        self._receive(m, writer)
        self._read_back(m, reader)
        m.d.comb += self.spare.fetched.eq(self.read.word)
        with m.If(self.lent):
            m.d.sync += reader.addr.eq(self.spare.read_at)
            m.d.comb += [
                writer.en.eq(self.spare.writes),
                writer.addr.eq(self.spare.write_at),
                writer.data.eq(self.spare.written),
            ]
        return m

    def _receive(self, m: Module, writer: memory.WritePort) -> None:
        position = self._position
        index, full = position[:4], at_least(position, self._info_at)
        in_header = Signal()
        taking = Signal()
        stored = Signal()
        differs = Signal(2)
        spoiled = Signal()  # a word of this packet was not kept
        long_enough = Signal()
        at = Signal(Fields)
        arrived, word = self.packets.words.valid, self.packets.words.payload

        m.d.comb += [
            writer.en.eq(arrived & taking),
            writer.addr.eq(Cat(index, Mux(in_header, ~self._held_page, position[4]), position[5:])),
            writer.data.eq(word),
            self.header.word.eq(word),
            self.header.arriving.eq(Mux(arrived, at, 0)),
        ]
        places = (protocol.COMMAND_AT, protocol.RESULTS_AT, protocol.ADDRESS_AT)
        m.d.sync += [
            in_header.eq(position[6:] == 0),
            taking.eq(~self.busy & ~full),
            at.eq(Cat(in_header & taking & (index == n) for n in (*places, places[-1] + 1))),
            long_enough.eq(~in_header & (long_enough | position[1])),
            stored.eq(writer.en),
            differs.eq(Cat(word[:8] != self.read.word[:8], word[8:] != self.read.word[8:])),
            self.arrival.received.eq(
                self.packets.boundary & self.packets.intact & long_enough & ~spoiled
            ),
        ]
        with m.If(arrived & ~taking):
            m.d.sync += spoiled.eq(1)
        with m.If(stored):
            m.d.sync += position.eq(position + 1)
        with m.If(stored & in_header):
            with m.If(index == protocol.COMMAND_AT):
                m.d.sync += [self.arrival.same_key.eq(1), self.arrival.follows.eq(1)]
            with m.If(differs.any() & (index[1:] == protocol.PREVIOUS_AT // 2)):
                m.d.sync += self.arrival.follows.eq(0)
            with m.If(differs.any() & (index >= KEY_AT)):
                m.d.sync += self.arrival.same_key.eq(0)
        with m.If(self.packets.boundary):
            m.d.sync += [
                self._payload_end.eq(position - CRC_WORDS),
                self._newest_page.eq(~self._held_page),
                position.eq(position.init),
                spoiled.eq(0),
            ]

    def _read_back(self, m: Module, reader: memory.ReadPort) -> None:
        read, cursor = self.read, reader.addr
        at_end = Signal()
        settling = Signal(3)
        tag = Const(TAG_AT, 4)

        with m.If(~self.busy):
            # Fetch what the next word should equal: the key the key, and `previous` the tag.
            index = self._position[:4]
            twin = Cat(index[0], index[1] | ~index[3], index[2:])
            m.d.sync += cursor.eq(Cat(twin, self._held_page, 1))
        with m.Elif(read.start), m.Switch(read.section):
            for section, first in (
                (Section.TAG, Cat(tag, self._newest_page, 1)),
                (Section.HELD, Cat(tag, self._held_page, 1)),
                (Section.INFO, self._info_at % _DEPTH),
                (Section.PAYLOAD, _PAYLOAD),
            ):
                with m.Case(section):
                    m.d.sync += cursor.eq(first)
        with m.Elif(read.advance):
            m.d.sync += cursor.eq(cursor + 1)

        m.d.sync += read.word.eq(reader.data)
        if self._has_status:
            address = (self._info_at + protocol.SENSOR_STATUS_AT) % _DEPTH
            with m.If(stage(m, self.busy & (cursor == address), "at_status")):
                # The status is taken once, since a word must hold still while it is sent.
                m.d.sync += read.word.eq(Mux(settling[-1], self.status, read.word))

        at_payload_end = Signal()
        m.d.sync += at_payload_end.eq(cursor == self._payload_end)
        with m.Switch(read.section):
            for section, ended in (
                (Section.TAG, cursor[3]),
                (Section.HELD, cursor[2:4] == 0),
                (Section.INFO, cursor[5:] == 1),
                (Section.PAYLOAD, at_payload_end),
            ):
                with m.Case(section):
                    m.d.sync += at_end.eq(ended)
        m.d.sync += [
            settling.eq(Cat(read.start | read.advance, settling)),
            read.fetched.eq(settling[-1] & ~at_end),
            read.exhausted.eq(settling[-1] & at_end),
        ]


def _words(octets: bytes) -> list[int]:
    return [word for (word,) in struct.iter_unpack("<H", octets)]
