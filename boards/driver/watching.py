"""The stream of a board that listens to a sensor: its readings, results and pins, as they come."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.boards.driver.channel import Channel
from eigenliquid.boards.driver.inference import signed_words
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.listener import (
    MOST_RESULT_WORDS,
    Listener,
    StreamFlag,
    result_pieces,
)
from eigenliquid.model.contract.messages import checked, unescaped
from eigenliquid.model.contract.protocol import FLAG, HEARTBEAT, Bitstream
from eigenliquid.model.contract.sensors.status import SensorFlag, SensorStatus
from eigenliquid.model.support.errors import CheckFailed

_STILL_THERE = b"\xff"  # one short pulse, which is no flag at any rate
_PERIODS_BETWEEN_PULSES = 4
_PATIENCE_SECONDS = 1.5
_MOST_REQUESTS = 3  # in a row that bring no sound packet
_LONGEST_PACKET = 1 << 17

_LOST_ON_THE_LINE = "Bytes were lost on the line"


@dataclass(frozen=True, kw_only=True, eq=False)
class Excerpt:
    """A few hundredths of a second of the stream, with no break in it."""

    readings: NDArray[np.int16]  # (readings, channels)
    results: list[Integers]  # packets, as `Decisions.from_words` takes them
    pins: tuple[bool, ...]  # whether each of the listener's outputs is on, as read from its pad
    status: SensorStatus
    seconds: float  # by the board's clock
    gap: str | None = None  # why readings are missing before these
    afresh: bool = False  # these are the first that the core has heard since it was at rest
    lacks_results: bool = False  # some are missing before these


@dataclass(frozen=True)
class _Packet:
    words: bytes
    number: int
    flags: StreamFlag
    status: SensorStatus
    pins: int

    @classmethod
    def decode(cls, octets: bytes, listener: Listener) -> Self | None:
        """None for one that is damaged."""
        content, size = checked(unescaped(octets)), listener.trailer_bytes
        if content is None or len(content) < size:
            return None
        words, trailer = content[:-size], content[-size:]
        flags, status = StreamFlag(trailer[1]), SensorStatus.unpack(trailer[2:4])
        if flags & (StreamFlag.AFRESH | StreamFlag.READINGS_LOST) and _has_readings(flags):
            words = b""
        if len(words) % (2 * listener.channels if _has_readings(flags) else 2):
            return None
        return cls(words, trailer[0], flags, status, int.from_bytes(trailer[4:], "little"))


def _has_readings(flags: StreamFlag) -> bool:
    return StreamFlag.RESULT not in flags


class _Gatherer:
    """Joins packets into excerpts, and keeps account of what is missing."""

    def __init__(self, listener: Listener, result_bytes: int) -> None:
        self._listener, self._width = listener, 2 * result_pieces(result_bytes)
        self._last: _Packet | None = None
        self._readings, self._results = b"", list[Integers]()
        self._result: bytes | None = None  # so far, or None until one is known to begin
        self._gap: str | None = None
        self._has_begun = self._afresh = self._lacks_results = False

    def add(self, packet: _Packet | None) -> Iterator[Excerpt]:
        """None stands for bytes that were lost."""
        if packet is None or (self._last and packet.number != (self._last.number + 1) % 256):
            yield from self._break(_LOST_ON_THE_LINE, afresh=False)
            self._last, self._result, self._lacks_results = None, None, self._has_begun
        if packet is None:
            return
        flags, is_void = packet.flags, True
        if StreamFlag.READINGS_LOST in flags:
            is_overrun = SensorFlag.OVERRUN in packet.status.flags
            yield from self._break(f"The {'core' if is_overrun else 'UART'} fell behind", False)
        elif StreamFlag.AFRESH in flags:
            stopped = SensorFlag.STARTING in packet.status.flags
            cause = "The sensor stopped" if stopped else "Listening was interrupted"
            yield from self._break(cause, afresh=True)
        else:
            is_void = False
        self._last = packet
        self._gather(packet)
        if StreamFlag.PERIOD in flags:
            yield self._excerpt(packet, self._listener.period, is_void)

    def _gather(self, packet: _Packet) -> None:
        flags = packet.flags
        self._lacks_results |= StreamFlag.RESULT_LOST in flags and self._has_begun
        if _has_readings(flags):
            self._readings += packet.words
        elif self._result is not None and len(self._result) < 2 * MOST_RESULT_WORDS:
            self._result += packet.words
        if StreamFlag.UNFINISHED not in flags:
            whole = self._result and not len(self._result) % self._width
            if self._result and whole and StreamFlag.AFRESH not in flags:
                self._results.append(signed_words(self._result, self._width))
            self._result = b""

    def _break(self, cause: str, afresh: bool) -> Iterator[Excerpt]:
        if self._last and (self._readings or self._results):
            yield self._excerpt(self._last, 0, is_void=False)
        self._gap = self._gap or (cause if self._has_begun else None)
        self._afresh = afresh

    def _excerpt(self, last: _Packet, seconds: float, is_void: bool) -> Excerpt:
        """What came before a void one is told with the next that is not."""
        listener = self._listener
        excerpt = Excerpt(
            readings=np.frombuffer(self._readings, "<i2").reshape(-1, listener.channels),
            results=self._results,
            pins=tuple(bool(last.pins >> place & 1) for place in range(len(listener.outputs))),
            status=last.status,
            seconds=seconds,
            gap=None if is_void else self._gap,
            afresh=self._afresh and not is_void,
            lacks_results=self._lacks_results,
        )
        self._readings, self._results, self._lacks_results = b"", [], False
        if not is_void:
            self._gap, self._afresh, self._has_begun = None, False, True
        return excerpt


def excerpts(
    channel: Channel, bitstream: Bitstream, request: Callable[[], None]
) -> Generator[Excerpt, None, None]:
    """`request` sends WATCH. It is called again whenever the stream has dried up."""
    listener, fruitless = bitstream.listener, 0
    assert listener
    gatherer = _Gatherer(listener, bitstream.result_bytes)
    while fruitless < _MOST_REQUESTS:
        request()
        fruitless, periods = fruitless + 1, 0
        with channel.streaming(listener.stream_baud):
            for packet in _packets(channel, listener):
                if packet:
                    fruitless, periods = 0, periods + (StreamFlag.PERIOD in packet.flags)
                # The first pulse ends a pause of the core, so it waits until the stream is read.
                if periods == _PERIODS_BETWEEN_PULSES:
                    channel.write(_STILL_THERE)
                    periods = 0
                yield from gatherer.add(packet)
        yield from gatherer.add(None)
    raise CheckFailed(
        f"The board on {channel.name} answers, but its stream at {listener.stream_baud:,} baud "
        "does not arrive whole. Try a shorter cable, or a USB bridge that has that rate."
    )


def _packets(channel: Channel, listener: Listener) -> Iterator[_Packet | None]:
    """Until no period has been seen to end for a while."""
    unfinished, waited = b"", 0.0
    while waited < _PATIENCE_SECONDS:
        octets, seconds = channel.read()
        waited += seconds
        content = unfinished[-_LONGEST_PACKET:] + octets.replace(bytes([HEARTBEAT]), b"")
        *whole, unfinished = content.split(bytes([FLAG]))
        for each in filter(None, whole):
            yield (packet := _Packet.decode(each, listener))
            if packet and StreamFlag.PERIOD in packet.flags:
                waited = 0
