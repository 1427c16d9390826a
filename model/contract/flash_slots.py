"""How a board keeps a model in its flash. docs/boards.md explains it.

There are two slots, side by side. Each starts with a mark, which is followed by the requests of a
load as a host would send them. A board starts with the first slot that has its bitstream's mark.
"""

import zlib
from enum import IntEnum, IntFlag
from itertools import pairwise

from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.contract import protocol
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.loads import commit_request, load_runs
from eigenliquid.model.contract.messages import TAG_BYTES, Request
from eigenliquid.model.contract.protocol import Bitstream, Command, Slots, model_key

# What a serial flash programs at once, what it erases at once, and what the top address byte names.
PAGE_BYTES, SECTOR_BYTES, BLOCK_BYTES = 1 << 8, 1 << 12, 1 << 16
ERASED = b"\xff"
MARK_BYTES = 4
LAST_TAG = b"kept"  # of a slot's COMMIT

TO_FLASH = 1 << 16  # in the address of START: its payload goes to the flash, and not to the core


class Opcode(IntEnum):
    """All that a host can ask of the flash. It names one by its place in this list."""

    READ_STATUS = 0x05
    READ_ID = 0x9F
    READ = 0x03
    WRITE_ENABLE = 0x06
    PAGE_PROGRAM = 0x02
    SECTOR_ERASE = 0x20


RELEASE_POWER_DOWN = 0xAB
STATUS_BUSY = 1


class Transfer(IntFlag):
    """A word for the flash has a byte to send, and these above it."""

    SELECT = 1 << 8  # without this, the word only ends the command
    ANSWER = 1 << 9  # the byte that comes back is the low byte of a result word
    REPLAY = 1 << 10  # that byte and those after it go to the link, up to one that is erased


def slot_offsets(slots: Slots) -> tuple[int, int]:
    return 0, slots.sectors * SECTOR_BYTES


def slots_end(slots: Slots) -> int:
    """The least size of a flash that holds them."""
    return slots.block * BLOCK_BYTES + 2 * slots.sectors * SECTOR_BYTES


def as_flashed(slots: Slots, load: bytes = b"") -> bytes:
    """Both slots as they come with a bitstream, so that they replace whatever was kept before."""
    return (slots.mark + load).ljust(2 * slots.sectors * SECTOR_BYTES, ERASED)


def slots_for(design: Design, bitstream: Bitstream, address: int) -> Slots:
    """With a mark of the bitstream and its own model, and room for any model that it can hold."""
    checksum = zlib.crc32(bitstream.pack() + design.digest())
    mark = (checksum & ~1 | 2).to_bytes(MARK_BYTES, "little")  # unlike a pin that is stuck
    lengths = [len(words) for _, words in load_runs(design, bitstream)]
    lengths += [bitstream.listener.text_bytes] if bitstream.listener else []  # for longer names
    requests = 2 + sum(ceil_div(length, bitstream.payload_words) for length in lengths)
    words = sum(lengths) + requests * (protocol.HEADER_WORDS + protocol.CRC_WORDS + 1)
    sectors = ceil_div(MARK_BYTES + 4 * words, SECTOR_BYTES)  # were every byte escaped
    return Slots(mark, address // BLOCK_BYTES, sectors)


def stored_load(design: Design, bitstream: Bitstream) -> bytes:
    """What follows a slot's mark. It has no byte that looks erased, since the first one ends it."""
    key, runs, most = model_key(design), load_runs(design, bitstream), bitstream.payload_words
    requests = [Request(Command.BEGIN, key)]
    requests += [
        Request(Command.WRITE, key, words[at : at + most].tobytes(), address=address + at)
        for address, words in runs
        for at in range(0, len(words), most)
    ]
    requests.append(commit_request(key, runs))
    tags = [*(n.to_bytes(TAG_BYTES, "little") for n in range(len(requests))), LAST_TAG]
    packets = b"".join(
        request.encode(previous=previous, tag=tag)
        for request, (previous, tag) in zip(requests, pairwise(tags), strict=True)
    )
    return packets.replace(ERASED, bytes([protocol.ESCAPE, ERASED[0] ^ protocol.ESCAPE_MASK]))
