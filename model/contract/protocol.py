"""The wire protocol between a host and a board. docs/protocol.md explains it.

Nothing here may change within a VERSION, which also covers the core's word streams. Every later
version must still answer INFO, with a body that starts with its version.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from eigenliquid.model.chip.capacity import SIZES, Capacity
from eigenliquid.model.chip.geometry import Geometry, ceil_div
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import HEAD, Listener
from eigenliquid.model.support.errors import CheckFailed, InputError

VERSION = 1
MEMORY_MAP_VERSION = 3  # rises with any change to the memory map or to a design's digest
BAUD = 1_000_000
STANDALONE_BAUD = 115_200  # which a slow clock can still make
USUAL_BAUDS = (BAUD, STANDALONE_BAUD, 230_400, 500_000)  # those that `build` chooses among

# Bytes on the line.
FLAG = 0x7E  # between packets
ESCAPE = 0x7D  # the next byte has had ESCAPE_MASK flipped
HEARTBEAT = 0x7F  # from the board, anywhere: "still working"
ESCAPED = range(0x7C, 0x80)
ESCAPE_MASK = 0x20
HEARTBEAT_BITS = 256  # bit times of silence after which a working board sends one

# Where each field of a request starts, in 16-bit words. The payload follows.
COMMAND_AT = 0
RESULTS_AT = 1
ADDRESS_AT = 2
PREVIOUS_AT = 4
TAG_AT = 6
KEY_AT = 8
HEADER_WORDS = 16
CRC_WORDS = 2
KEY_BYTES = 16

CHECKSUM_BITS = 40
CHECKSUM_TAPS = 1 << 38 | 1 << 21 | 1 << 19 | 1  # of a primitive polynomial


# The address of START, on a core that learns: the lesson for the samples until the next START.
LESSON_WIDTHS = {"index": 8, "task": 6, "teach": 1, "read_back": 1}
READ_BACK_COLUMNS = 8  # of a row of the `readout` memory, in each result word


def lesson_word(**fields: int) -> int:
    word = 0
    for name, width in reversed(LESSON_WIDTHS.items()):
        word = word << width | fields.get(name, 0)
    return word


class Command(IntEnum):
    INFO = 1
    START = 2
    RUN = 3
    BEGIN = 4
    WRITE = 5
    COMMIT = 6
    WATCH = 7


class Status(IntEnum):
    OK = 0
    UNKNOWN_COMMAND = 1
    NO_MODEL = 2
    WRONG_MODEL = 3
    OUT_OF_ORDER = 4
    UNDERRUN = 5
    BAD_CHECKSUM = 6


class State(IntEnum):
    """Bit 1: a whole model is held. Bit 0: the last accepted request may be continued."""

    EMPTY = 0
    LOADING = 1
    READY = 2
    RUNNING = 3


def model_key(design: Design) -> bytes:
    """The name by which a board knows a model: the start of its SHA-256."""
    return design.digest()[:KEY_BYTES]


def result_bytes(capacity: Capacity) -> int:
    """Bytes that one result word takes on the line."""
    return -(-capacity.result_bits // 8)


def read_back_words(capacity: Capacity) -> int:
    """Result words that hold the whole `readout` memory."""
    geometry = Geometry(capacity)
    return geometry.readout_rows * ceil_div(geometry.macs, READ_BACK_COLUMNS)


def load_checksum(writes: Iterable[tuple[int, int]]) -> int:
    """What COMMIT must carry after these (address, word) writes."""
    checksum = 0
    for address, word in writes:
        checksum = (checksum ^ (address << 16 | word)) << 1
        if checksum >> CHECKSUM_BITS:
            checksum ^= 1 << CHECKSUM_BITS | CHECKSUM_TAPS
    return checksum


# The body of the reply to INFO: the two versions, the payload words, the result bytes, the capacity
# and the slots. The listener's head lies at a fixed place. What does not fit before it follows, and
# then the listener's tail.
_INFO = struct.Struct("<HHHH" + "".join(size.code for size in SIZES.values()) + "4sHH")
_LISTENER_AT, _LEAST_INFO = 48, 64
_LISTENER_END = _LISTENER_AT + HEAD.size
SENSOR_STATUS_AT = _LISTENER_END // 2 - 1  # in words
_MOST_RESULT_BYTES = 8


class Slots(NamedTuple):
    """The two in the flash, as `flash_slots` has them. A bitstream with none has zeros in INFO."""

    mark: bytes
    block: int  # of 64 KiB, at which the first starts
    sectors: int  # of 4 KiB, in each


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    """What a bitstream says of itself."""

    payload_words: int  # the most that one request may carry
    result_bytes: int
    capacity: Capacity
    listener: Listener | None = None
    slots: Slots | None = None

    def pack(self) -> bytes:
        sizes = (getattr(self.capacity, name) for name in SIZES)
        link = (self.payload_words, self.result_bytes)
        own = _INFO.pack(VERSION, MEMORY_MAP_VERSION, *link, *sizes, *(self.slots or (b"", 0, 0)))
        head, tail = self.listener.pack() if self.listener else (bytes(HEAD.size), b"")
        body = (own[:_LISTENER_AT] + head + own[_LISTENER_AT:] + tail).rstrip(b"\0")
        return body.ljust(max(len(body) + len(body) % 2, _LEAST_INFO), b"\0")

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        body = body.ljust(_INFO.size + HEAD.size, b"\0")
        own = body[:_LISTENER_AT] + body[_LISTENER_END:]
        version, memory_map, payload_words, width, *rest = _INFO.unpack_from(own)
        sizes, slots = rest[: len(SIZES)], Slots(*rest[len(SIZES) :])
        for what, theirs, ours in (
            ("protocol", version, VERSION),
            ("memory map", memory_map, MEMORY_MAP_VERSION),
        ):
            if theirs != ours:
                raise CheckFailed(
                    f"Another release built the board's bitstream: it has version {theirs} of the "
                    f"{what}, and this eigenliquid has {ours}. Build and flash it again."
                )
        if not 1 <= width <= _MOST_RESULT_BYTES:
            raise CheckFailed(
                f"The board says that a result word has {width} bytes, which none has."
            )
        try:
            capacity = Capacity(**dict(zip(SIZES, sizes, strict=True)))
        except InputError as beyond:
            raise CheckFailed(
                f"The board's bitstream needs a newer eigenliquid. {beyond}"
            ) from None
        return cls(
            listener=Listener.unpack(body[_LISTENER_AT:_LISTENER_END], own[_INFO.size :]),
            slots=slots if slots.sectors else None,
            payload_words=payload_words,
            result_bytes=width,
            capacity=capacity,
        )
