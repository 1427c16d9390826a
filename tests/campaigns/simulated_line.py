"""A serial port wired to a simulated board top, in simulated time.

The driver's waits cost nothing here, and a run is the same on every machine.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Self
from unittest import mock

import serial

from eigenliquid.boards.driver import channel, session
from eigenliquid.cosim.virtual_board.bridge import Bridge
from eigenliquid.cosim.virtual_board.pins import Child
from eigenliquid.model.contract.protocol import BAUD

_OCTET_SECONDS = 10 / BAUD


class Wire:
    """Bytes on their way, in order, each with the time at which it arrives."""

    def __init__(self) -> None:
        self.carried = 0
        self.tamper: Callable[[int], list[int]] | None = None  # what arrives in place of a byte
        self.held_until = 0.0
        self._queue: deque[tuple[float, bytes]] = deque()

    def put(self, octets: bytes, when: float) -> None:
        if not octets:
            return
        self.held_until, piece = max(self.held_until, when), bytearray()
        due = self.held_until
        try:
            while self.tamper and octets:
                self.carried += 1
                arriving, octets = self.tamper(octets[0]), octets[1:]
                if self.held_until != due:
                    self._queue.append((due, bytes(piece)))
                    due, piece = self.held_until, bytearray()
                piece.extend(arriving)
            self.carried += len(octets)
            piece += octets
        finally:  # a host that stops has still sent what came before
            self._queue.append((due, bytes(piece)))

    def take(self, now: float) -> bytes:
        octets = bytearray()
        while self.next_arrival() <= now:
            octets += self._queue.popleft()[1]
        return bytes(octets)

    def next_arrival(self) -> float:
        return self._queue[0][0] if self._queue else float("inf")


class Overdue(BaseException):
    """The driver was still waiting at the line's `deadline`."""


class SimulatedLine:
    """Stands in for pyserial's port and for the driver's clock. Replies take `latency` seconds."""

    def __init__(self, pins: Child, *, latency: float = 0.001) -> None:
        self.now = 0.0
        self.deadline = float("inf")
        self.absent_until = 0.0
        self.requests = 0
        self.to_board, self.to_host = Wire(), Wire()
        self._pins, self._bridge, self._latency = pins, Bridge(pins), latency
        self._received = b""
        self._is_open = False
        self._read_seconds = 0.0

    @contextmanager
    def plugged_in(self) -> Iterator[Self]:
        """Make this the port of every `Connection`, whatever its name."""
        tags = SimpleNamespace(token_bytes=random.Random(0).randbytes)
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        with (
            mock.patch.object(serial, "serial_for_url", self._open),
            mock.patch.object(channel, "time", clock),
            mock.patch.object(session, "secrets", tags),
        ):
            yield self

    def vanish(self, seconds: float) -> None:
        self._is_open, self.absent_until = False, self.now + seconds

    def cycle_power(self) -> None:
        self._pins.restart()
        self._bridge = Bridge(self._pins)

    def write(self, octets: bytes) -> None:
        self._check_open()
        self.requests += 1
        self.to_board.put(octets, self.now)

    def read(self, size: int) -> bytes:
        self._run(self._read_seconds, until=lambda: len(self._received) >= size)
        self._check_open()
        octets, self._received = self._received[:size], self._received[size:]
        return octets

    def sleep(self, seconds: float) -> None:
        self._run(seconds, until=lambda: False)

    def close(self) -> None:
        self._is_open = False

    def _open(self, name: str, baud: int, *, timeout: float, **settings: Any) -> Self:
        if self.now < self.absent_until:
            raise serial.SerialException("no such device")
        self.baudrate = baud
        self._is_open, self._read_seconds, self._received = True, timeout, b""
        return self

    def _check_open(self) -> None:
        if not self._is_open:
            raise serial.SerialException("device disconnected")

    def _run(self, seconds: float, until: Callable[[], bool]) -> None:
        end = self.now + seconds
        while self.now < end and not until():
            self._bridge.unsent += self.to_board.take(self.now)
            if self._bridge.resting:
                self.now = min(end, self.to_board.next_arrival(), self.to_host.next_arrival())
            else:
                own = self._bridge.turn_seconds
                self.now += own or self._pins.octets_per_turn * _OCTET_SECONDS
                self.to_host.put(self._bridge.advance(), self.now + self._latency)
            self._received += self.to_host.take(self.now)
        if self.now > self.deadline:
            raise Overdue
