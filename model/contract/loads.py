"""What a load writes, whether it comes from a host or from the board's flash."""

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract import event_map, memory_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.messages import Request
from eigenliquid.model.contract.protocol import Bitstream, Command, load_checksum

Runs = list[tuple[int, Integers]]  # of 16-bit words, each with its first address


def load_runs(design: Design, bitstream: Bitstream) -> Runs:
    writes = memory_map.writes(design, bitstream.capacity)
    if bitstream.listener:
        writes += event_map.writes(design, bitstream.capacity)
    return [(address, np.asarray(words).astype("<u2")) for address, words in writes]


def commit_request(key: bytes, runs: Runs) -> Request:
    """The one that ends a load of these runs."""
    checksum = load_checksum(
        write for address, words in runs for write in enumerate(words.tolist(), address)
    )
    low_word = (checksum & 0xFFFF).to_bytes(2, "little")
    return Request(Command.COMMIT, key, low_word, address=checksum >> 16)
