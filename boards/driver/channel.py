"""One attempt at a request on a serial port, which may be slow, noisy or gone."""

import os
import time
from contextlib import suppress

import serial

from eigenliquid.boards.driver.messages import REPLY_OVERHEAD, Reply, unescaped
from eigenliquid.model.contract.protocol import BEAT, BEAT_BITS, FLAG
from eigenliquid.model.support.errors import InputError

_POLL_SECONDS = 0.01
_WRITE_SECONDS = 2.0
_LEAST_PATIENCE = 0.1  # seconds; an FTDI bridge alone may hold bytes for 16 ms
_BACKOFF = 1.5
_STRAY_BYTES = 4096  # left over from earlier requests, at most
_SMALLEST_SHARE = 1 / 32


class Channel:
    """A port that learns how long to wait and how much to send at once.

    `patience` is the silence, in seconds, after which a request counts as lost. `share` is the
    part of a full batch that is likely to get through. `fault` says why the last attempt failed.
    """

    def __init__(self, port: str, baud: int) -> None:
        self.name = port
        self._baud = baud
        try:
            self._port: serial.SerialBase | None = self._open()
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"Cannot open the port {port}: {_cause(error)}.") from None
        self._least_patience = _LEAST_PATIENCE + 2 * BEAT_BITS / baud
        self.patience = self._least_patience
        self.share = 1.0
        self.fault = ""

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError):
                port.close()

    def attempt(self, frame: bytes, tag: bytes, *, body: int, beats: int) -> Reply | None:
        """Send a frame and wait for the reply with its tag, of `body` bytes, among `beats` beats."""
        try:
            self._port = self._port or self._open()
            self._port.write(frame)
            reply = self._listen(self._port, tag, REPLY_OVERHEAD + body, beats)
        except (OSError, ValueError) as error:
            self.close()
            time.sleep(self.patience)
            self._wait_longer(f"the port was lost ({_cause(error)})")
            return None
        factor = 1.25 if reply else 0.5
        self.share = min(1.0, max(_SMALLEST_SHARE, self.share * factor))
        return reply

    def _open(self) -> serial.SerialBase:
        port = serial.serial_for_url(
            self.name,
            self._baud,
            timeout=_POLL_SECONDS,
            write_timeout=_WRITE_SECONDS,
            exclusive=True,
        )
        # On Linux this cuts an FTDI bridge's 16 ms to 1 ms. Other ports have no such setting.
        with suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)
        return port

    def _listen(self, port: serial.SerialBase, tag: bytes, size: int, beats: int) -> Reply | None:
        allowance = 2 * size + beats + _STRAY_BYTES
        unfinished = b""
        heard = time.monotonic()
        longest_silence = 0.0
        while allowance > 0:
            octets = port.read(max(1, size - len(unfinished) - bool(unfinished)))
            allowance -= len(octets)
            *frames, unfinished = (unfinished + octets.replace(bytes([BEAT]), b"")).split(
                bytes([FLAG])
            )
            silence = time.monotonic() - heard
            for frame in map(unescaped, frames):
                if frame.startswith(tag):
                    self.fault = "its replies arrive damaged"
                    self.patience = max(self._least_patience, 3 * longest_silence, 3 * silence)
                    return Reply.decode(frame)
            # Only this board's signs of life earn more time: another device may chatter for ever.
            if BEAT in octets or (octets and unescaped(unfinished).startswith(tag)):
                heard += silence
                longest_silence = max(longest_silence, silence)
            elif silence > self.patience:
                self._wait_longer("it does not answer")
                return None
        self._wait_longer("it never finishes a reply")
        return None

    def _wait_longer(self, fault: str) -> None:
        self.fault = fault
        self.patience *= _BACKOFF

    def forget_delays(self) -> None:
        """Start afresh after a request has been given up."""
        self.patience = self._least_patience


def _cause(error: BaseException) -> str:
    """The system's own words, without the layers that pyserial wraps round them."""
    root = error.__context__ or error
    if isinstance(root, BlockingIOError):
        return "another program is using it"
    if isinstance(root, OSError) and root.errno and root.errno > 0:
        return os.strerror(root.errno)
    return str(error).rstrip(".")
