"""Requests and replies, and the bytes that carry them."""

import re
import struct
import zlib
from dataclasses import dataclass
from typing import Self

from eigenliquid.model.contract.protocol import (
    ESCAPE,
    ESCAPE_MASK,
    ESCAPED,
    FLAG,
    KEY_BYTES,
    Command,
)

_REQUEST = struct.Struct(f"<HHI4s4s{KEY_BYTES}s")
_REPLY_HEAD = struct.Struct(f"<4s4s{KEY_BYTES}s")
_REPLY_TAIL = struct.Struct("<BBI")
TAG_BYTES = 4
REPLY_OVERHEAD = _REPLY_HEAD.size + _REPLY_TAIL.size + 2  # with the flags

_NEEDS_ESCAPE = re.compile(b"[%s]" % re.escape(bytes(ESCAPED)))
_HAS_ESCAPE = re.compile(re.escape(bytes([ESCAPE])) + b"(.)", re.DOTALL)


def packed(content: bytes) -> bytes:
    """Content and its CRC between flags.

    Of the two opening flags, the first ends whatever packet an earlier host left open, and the
    second cancels that request if it was a whole one.
    """
    content += zlib.crc32(content).to_bytes(4, "little")
    escaped = _NEEDS_ESCAPE.sub(lambda hit: bytes([ESCAPE, hit[0][0] ^ ESCAPE_MASK]), content)
    return bytes([FLAG, FLAG, *escaped, FLAG])


def unescaped(octets: bytes) -> bytes:
    return _HAS_ESCAPE.sub(lambda hit: bytes([hit[1][0] ^ ESCAPE_MASK]), octets)


def checked(packet: bytes) -> bytes | None:
    """The content of an unescaped packet, or None if its CRC is wrong."""
    content, crc = packet[:-4], packet[-4:]
    return content if zlib.crc32(content).to_bytes(4, "little") == crc else None


@dataclass(frozen=True)
class Request:
    command: Command
    key: bytes = b""
    payload: bytes = b""  # 16-bit words
    results: int = 0  # words to wait for
    address: int = 0

    def encode(self, *, previous: bytes, tag: bytes) -> bytes:
        header = _REQUEST.pack(self.command, self.results, self.address, previous, tag, self.key)
        return packed(header + self.payload)


@dataclass(frozen=True)
class Reply:
    tag: bytes
    accepted: bytes  # the tag of the last request that the board accepted
    key: bytes
    body: bytes
    status: int
    state: int

    @classmethod
    def decode(cls, packet: bytes) -> Self | None:
        """The reply in an unescaped packet, or None if it is damaged."""
        tail = len(packet) - _REPLY_TAIL.size
        if tail < _REPLY_HEAD.size or checked(packet) is None:
            return None
        status, state, _ = _REPLY_TAIL.unpack_from(packet, tail)
        tag, accepted, key = _REPLY_HEAD.unpack_from(packet)
        return cls(tag, accepted, key, packet[_REPLY_HEAD.size : tail], status, state)
