"""One attempt at a request on a serial port, which may be slow, noisy or gone."""

import errno
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from eigenliquid.model.contract.messages import REPLY_OVERHEAD, Reply, unescaped
from eigenliquid.model.contract.protocol import FLAG, HEARTBEAT, HEARTBEAT_BITS, USUAL_BAUDS
from eigenliquid.model.support.errors import CheckFailed, InputError

_POLL_SECONDS = 0.01
_WRITE_SECONDS = 2.0
_BRIDGE_SECONDS = 0.1  # an FTDI bridge alone may hold bytes for 16 ms
_STRAY_BYTES = 4096  # left over from earlier requests, at most

_CAUSES = {
    errno.EAGAIN: "another program is using it",
    errno.ENOTTY: "it is not a serial port",
    errno.EACCES: "permission denied. On Linux, join the group that owns it, often dialout",
}


class Silence(Exception):
    """No reply came in time. The message says what was seen instead."""


class Channel:
    """A port that is opened again whenever it has been lost.

    With no `baud`, each attempt tries the next of the usual rates, until the board has answered.

    `least_patience` is the longest pause, in seconds, that a sound board and bridge leave.
    `longest_pause` is the longest that was seen before the last reply.
    """

    def __init__(self, port: str, baud: int | None) -> None:
        self.name = port
        self.has_rate = not port.startswith("socket://")
        self._bauds = deque([baud] if baud else USUAL_BAUDS)
        self.least_patience = _BRIDGE_SECONDS + 2 * HEARTBEAT_BITS / min(self._bauds)
        self.longest_pause = 0.0
        self._closed = False
        try:
            self._port: serial.SerialBase | None = self._open()
        except OSError as error:
            raise InputError(f"Cannot open the port {port}: {error}.") from None

    @property
    def baud(self) -> int:
        return self._bauds[0]

    def close(self) -> None:
        self._closed = True
        self._release()

    def attempt(
        self, packet: bytes, tag: bytes, *, body: int, heartbeats: int, patience: float
    ) -> Reply | None:
        """Send a packet, and return the reply with its tag, or None if that is damaged.

        The reply has about `body` bytes and follows at most `heartbeats`. A pause of more than
        `patience` seconds raises `Silence`.
        """
        if self._closed:
            raise InputError(f"The connection to {self.name} has been closed.")
        try:
            self._port = self._port or self._open()
            if len(self._bauds) > 1:
                self._port.baudrate = self.baud
            self._port.write(packet)
            reply = self._listen(self._port, tag, REPLY_OVERHEAD + body, heartbeats, patience)
        except Silence:
            self._bauds.rotate(-1)
            raise
        except (OSError, ValueError) as error:  # the second is a rate that the port lacks
            self._bauds.rotate(-1)
            self._release()
            time.sleep(patience)
            raise Silence(f"the port was lost ({_cause(error)})") from None
        self._bauds = deque([self.baud])
        return reply

    @contextmanager
    def streaming(self, baud: int) -> Iterator[None]:
        """At the rate of a board's stream, which a flag then ends."""
        try:
            with self._guarded() as port:
                port.baudrate = baud
            yield
        finally:
            with suppress(CheckFailed), self._guarded() as port:
                port.baudrate = self.baud
                port.write(bytes([FLAG]))

    def read(self) -> tuple[bytes, float]:
        """What a board has streamed, and the seconds that it took to wait for it."""
        with self._guarded() as port:
            start = time.monotonic()
            return port.read(_STRAY_BYTES), time.monotonic() - start

    def write(self, octets: bytes) -> None:
        with self._guarded() as port:
            port.write(octets)

    @contextmanager
    def _guarded(self) -> Iterator[serial.SerialBase]:
        try:
            if self._port is None:
                raise OSError("it has been closed")
            yield self._port
        except Exception as error:  # as in `_open`
            raise CheckFailed(f"The port {self.name} was lost: {_cause(error)}.") from None

    def _open(self) -> serial.SerialBase:
        try:
            port = serial.serial_for_url(
                self.name,
                self.baud,
                timeout=_POLL_SECONDS,
                write_timeout=_WRITE_SECONDS,
                exclusive=True,
            )
        except Exception as error:  # pyserial also lets termios.error, KeyError and others through
            raise OSError(_cause(error)) from None
        # On Linux this cuts an FTDI bridge's 16 ms to 1 ms. Other ports have no such setting.
        with suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)
        return port

    def _release(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError):
                port.close()

    def _listen(
        self, port: serial.SerialBase, tag: bytes, size: int, heartbeats: int, patience: float
    ) -> Reply | None:
        allowance = 2 * size + heartbeats + _STRAY_BYTES
        unfinished = b""
        heard, longest_pause = time.monotonic(), 0.0
        while allowance > 0:
            # A read of more than is due would last until its time-out.
            octets = port.read(max(1, size - len(unfinished) - bool(unfinished)))
            pause = time.monotonic() - heard
            allowance -= len(octets)
            content = unfinished + octets.replace(bytes([HEARTBEAT]), b"")
            *packets, unfinished = content.split(bytes([FLAG]))
            for packet in map(unescaped, packets):
                if packet.startswith(tag):
                    self.longest_pause = max(longest_pause, pause)
                    return Reply.decode(packet)
            # Only this board's signs of life earn more time: another device may chatter for ever.
            if HEARTBEAT in octets or (octets and unescaped(unfinished).startswith(tag)):
                heard, longest_pause = heard + pause, max(longest_pause, pause)
            elif pause > patience:
                raise Silence("it does not answer")
        raise Silence("it never finishes a reply")


def _cause(error: BaseException) -> str:
    """The system's own words, without the layers that pyserial wraps round them."""
    root = error.__context__ or error
    number = root.args[0] if root.args else None
    if isinstance(number, int) and number > 0:
        return _CAUSES.get(number) or os.strerror(number).lower()
    if isinstance(root, TypeError | KeyError):
        return "an address is written as socket://HOST:PORT"
    return str(error).rstrip(".")
