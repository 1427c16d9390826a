"""The two kinds of port at which hosts find a virtual board."""

import os
import socket
from contextlib import suppress
from selectors import EVENT_READ, BaseSelector

from eigenliquid.model.support.errors import InputError

_READ_BYTES = 4096


class SocketPort:
    """A TCP port on loopback. Hosts share it as one line, and replies go to the last that spoke.

    Each selector key's data is a function that returns the bytes that arrived.
    """

    def __init__(self, selector: BaseSelector, number: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", number))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise InputError(f"Cannot listen on TCP port {number}: {cause}.") from None
        self._listener.setblocking(False)
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._selector = selector
        self._hosts: set[socket.socket] = set()
        self._speaker: socket.socket | None = None
        selector.register(self._listener, EVENT_READ, self._accept)

    @property
    def has_host(self) -> bool:
        return bool(self._hosts)

    def _accept(self) -> bytes:
        with suppress(OSError):  # the host has left again
            host, _ = self._listener.accept()
            host.setblocking(False)
            host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if self._speaker not in self._hosts:  # so that one who only listens gets the text
                self._speaker = host
            self._hosts.add(host)
            self._selector.register(host, EVENT_READ, lambda: self._receive(host))
        return b""

    def _receive(self, host: socket.socket) -> bytes:
        with suppress(OSError):
            if octets := host.recv(_READ_BYTES):
                self._speaker = host
                return octets
        self._selector.unregister(host)
        self._hosts.remove(host)
        host.close()
        return b""

    def send(self, octets: bytes) -> None:
        """Bytes that nobody reads are lost, as on a wire."""
        if self._speaker:
            with suppress(OSError):
                self._speaker.send(octets)

    def close(self) -> None:
        for end in (self._listener, *self._hosts):
            end.close()


class TerminalPort:
    """A pseudo-terminal. Its far end is held open here too, so that hosts can come and go."""

    has_host = True  # for all that it can tell

    def __init__(self, selector: BaseSelector) -> None:
        if not hasattr(os, "openpty"):
            raise InputError("This system has no pseudo-terminals; use the socket:// port.")
        import tty

        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.name = os.ttyname(self._far)
        selector.register(self._near, EVENT_READ, self._receive)

    def _receive(self) -> bytes:
        with suppress(BlockingIOError):  # the host has flushed what it wrote
            return os.read(self._near, _READ_BYTES)
        return b""

    def send(self, octets: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._near, octets)

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)
