"""What a board with a sensor says of itself in INFO, and what it streams after WATCH.

A packet of the stream holds 16-bit words, either of whole readings or of a part of a result. Then
come its number as one byte, the `StreamFlag`s, the `SensorStatus`, and a bit for each output pin.
"""

import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from itertools import chain
from typing import Self, get_args

from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.contract.outputs import Output, OutputKind
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.support.errors import CheckFailed

PERIODS_OF_PATIENCE = 64  # without a byte from the host, after which a board is its own again
_LEAST_PERIOD_BITS = 2**11  # bit times
MOST_OUTPUTS = 64  # any further pins are neither described nor streamed
MOST_RESULT_WORDS = 128
_MOST_RATE = 1e6  # readings a second; no UART carries more

# With PIN_TEST in WATCH's address, the outputs that have both their column and their row in it are
# on, and the others are off.
PIN_TEST = 1 << 23
PIN_COLUMNS = 8

_STREAM_BAUDS = (230_400, 250_000, 375_000, 500_000, 750_000, 1_000_000)
_BAUD_TOLERANCE = 0.01
MIN_DIVISOR = 4  # clocks in a bit
_BITS_IN_A_BYTE = 10
_ESCAPES = 1.02  # one byte in 64 needs one
_CLIPPING_MARGIN = 1.25  # and so does every word at full scale
_PACKET_OVERHEAD = 12  # the trailer, the CRC and two flags

HEAD = struct.Struct("<IHfIH2s")
_TAIL = struct.Struct("<If?BBB")
_TAIL_BYTES = 220  # at most, with the outputs and the names
_LONGEST_TITLE = 24
_KINDS: tuple[OutputKind, ...] = get_args(OutputKind)


class StreamFlag(IntFlag):
    RESULT = 1  # the words are of a result
    UNFINISHED = 2  # more of a result is to come
    PERIOD = 4  # a period of the board's clock has ended
    AFRESH = 8  # the core was at rest. The words are void, and the next are its first.
    READINGS_LOST = 16  # before the next packet, and this one's readings are void
    RESULT_LOST = 32


def pin_address(place: int) -> int:
    row, column = divmod(place, PIN_COLUMNS)
    return 1 << column | 1 << PIN_COLUMNS + row


def period_bits(baud: float) -> int:
    """Bit times in a period. The board's patience is then a second or more."""
    return max(1 << math.ceil(math.log2(baud / PERIODS_OF_PATIENCE)), _LEAST_PERIOD_BITS)


def result_pieces(result_bytes: int) -> int:
    """16-bit words in which the stream carries one word of a result."""
    return max(ceil_div(result_bytes, 2), 2)


def least_stream_baud(words_a_second: float, results_a_second: float = 0) -> float:
    packets = PERIODS_OF_PATIENCE + 2 * results_a_second
    return _BITS_IN_A_BYTE * (2 * words_a_second * _ESCAPES + packets * _PACKET_OVERHEAD)


def stream_baud(least: float, clock_hz: float, baud: int, most: int) -> int | None:
    """The lowest rate from `baud` to `most` that has a margin, or else the highest that serves."""

    def is_kept(rate: int) -> bool:
        divisor = round(clock_hz / rate)
        return divisor >= MIN_DIVISOR and abs(divisor * rate / clock_hz - 1) <= _BAUD_TOLERANCE

    faster = (rate for rate in _STREAM_BAUDS if baud < rate <= most and is_kept(rate))
    able = [rate for rate in (baud, *faster) if rate >= least]
    ample = (rate for rate in able if rate >= _CLIPPING_MARGIN * least)
    return next(ample, max(able, default=None))


@dataclass(frozen=True, kw_only=True)
class Listener:
    """What a bitstream with a sensor adds to INFO. A hosted one has zeros there."""

    text_bytes: int  # room for the events' lines; a recorder has none
    rate: float  # readings a second
    sensor: int  # the CRC-32 of its name
    scale: int  # 16 bits that tell its set-ups apart
    status: bytes = bytes(2)  # a `SensorStatus`, which the board fills in as it replies
    stream_baud: int
    period: float  # in seconds
    is_sound: bool
    has_readings: bool  # in the stream, which leaves out what the line cannot carry
    outputs: tuple[Output, ...]  # with no names
    title: str
    channel_names: tuple[str, ...]

    @classmethod
    def of(
        cls,
        setup: SensorSetup,
        *,
        clock_hz: float,
        divisor: int,
        most_baud: int = 0,
        text_bytes: int = 0,
        outputs: Sequence[Output] = (),
        result_words: int = 0,
        results_a_second: float = 0,
    ) -> Self:
        """For a UART whose bits last `divisor` clocks. A result takes so many 16-bit words."""
        sensor, baud = setup.sensor, round(clock_hz / divisor)
        of_results = result_words * results_a_second
        of_both = of_results + setup.peak_rate * setup.channels
        for_both, for_results = (
            stream_baud(least_stream_baud(words, results_a_second), clock_hz, baud, most_baud)
            for words in (of_both, of_results)
        )
        return cls(
            text_bytes=text_bytes,
            rate=setup.rate,
            sensor=cls.code_of(sensor.name),
            scale=cls.scale_of(setup),
            stream_baud=for_both or for_results or baud,
            period=period_bits(baud) / baud,
            is_sound=sensor.is_sound,
            has_readings=for_both is not None,
            outputs=tuple(replace(each, name="") for each in outputs[:MOST_OUTPUTS]),
            title=sensor.title[:_LONGEST_TITLE],
            channel_names=sensor.channel_names[: setup.channels],
        )

    @staticmethod
    def code_of(sensor: str) -> int:
        return zlib.crc32(sensor.encode())

    @staticmethod
    def scale_of(setup: SensorSetup) -> int:
        return zlib.crc32(bytes([*setup.shifts, *chain(*setup.writes)])) & 0xFFFF

    @property
    def channels(self) -> int:
        return len(self.channel_names)

    @property
    def is_recorder(self) -> bool:
        return not self.text_bytes

    @property
    def trailer_bytes(self) -> int:
        return 4 + ceil_div(len(self.outputs), 8)

    def pack(self) -> tuple[bytes, bytes]:
        """The part that has a fixed place in INFO, and the part that ends it."""
        head = (self.text_bytes, self.channels, self.rate, self.sensor, self.scale, self.status)
        pins = b"".join(
            bytes([_KINDS.index(each.kind) << 6 | each.task, each.index]) for each in self.outputs
        )
        names = "\n".join([self.title, *self.channel_names]).encode()
        if _TAIL.size + len(pins + names) > _TAIL_BYTES:
            names = b""
        stream = (self.stream_baud, self.period, self.is_sound, self.has_readings)
        return HEAD.pack(*head), _TAIL.pack(*stream, len(self.outputs), len(names)) + pins + names

    @classmethod
    def unpack(cls, head: bytes, tail: bytes) -> Self | None:
        text_bytes, channels, rate, sensor, scale, status = HEAD.unpack(head)
        if not channels:
            return None
        tail = tail.ljust(_TAIL.size + 3 * 255, b"\0")
        baud, period, is_sound, has_readings, count, length = _TAIL.unpack_from(tail)
        pins, names = tail[_TAIL.size :][: 2 * count], tail[_TAIL.size + 2 * count :][:length]
        title, *channel_names = names.decode(errors="replace").split("\n")
        if len(channel_names) != channels or not "".join([title, *channel_names]).isprintable():
            title, channel_names = "sensor", [f"channel{k + 1}" for k in range(channels)]
        if not (0 < rate <= _MOST_RATE and 0 < period < 1 and baud and count <= MOST_OUTPUTS):
            raise CheckFailed("What the board says of its sensor makes no sense. Flash it again.")
        return cls(
            text_bytes=text_bytes,
            rate=float(f"{rate:.7g}"),
            sensor=sensor,
            scale=scale,
            status=status,
            stream_baud=baud,
            period=period,
            is_sound=is_sound,
            has_readings=bool(has_readings),
            outputs=tuple(
                Output(_KINDS[first >> 6], "", first & 63, index)
                for first, index in zip(pins[::2], pins[1::2], strict=True)
            ),
            title=title,
            channel_names=tuple(channel_names),
        )
