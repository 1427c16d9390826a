"""Rewrites everything that a board has learned."""

from functools import partial

import numpy as np

from eigenliquid.boards.driver.messages import Request
from eigenliquid.boards.driver.session import Session
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design, Integers
from eigenliquid.model.contract.protocol import (
    Bitstream,
    Command,
    load_checksum,
    memory_map_version,
    model_key,
)
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress


def erase(session: Session, key: bytes) -> None:
    """Leave the board without a model, ready to be written."""
    session.send(lambda share: Request(Command.BEGIN, key))


def write_model(session: Session, design: Design, bitstream: Bitstream) -> None:
    """Erase, write and commit. A design that does not fit is refused before any of that."""
    _check_loadable(design, bitstream)
    key = model_key(design)
    runs = [
        (address, np.asarray(words).astype("<u2"))
        for address, words in memory_map.writes(design, bitstream.capacity)
    ]
    checksum = load_checksum(
        write for address, words in runs for write in enumerate(words.tolist(), address)
    )

    def batch(address: int, words: Integers, share: float) -> Request:
        size = max(1, int(share * bitstream.payload_words))
        return Request(Command.WRITE, key, words[:size].tobytes(), address=address)

    erase(session, key)
    with progress(None, "Loading", sum(len(words) for _, words in runs)) as bar:
        for address, words in runs:
            while len(words):
                request, _ = session.send(partial(batch, address, words))
                written = len(request.payload) // 2
                address, words = address + written, words[written:]
                bar.update(written)
    low_word = (checksum & 0xFFFF).to_bytes(2, "little")
    session.send(lambda share: Request(Command.COMMIT, key, low_word, address=checksum >> 16))


def _check_loadable(design: Design, bitstream: Bitstream) -> None:
    advice = "The board is unchanged. Build and flash a new bitstream"
    if bitstream.memory_map != (written := memory_map_version(bitstream.capacity)):
        raise CheckFailed(
            f"The board has version {bitstream.memory_map} of the memory map, and this "
            f"eigenliquid writes version {written}. {advice}."
        )
    try:
        bitstream.capacity.check_holds(design)
    except InputError as misfit:
        raise InputError(f"{misfit} {advice}; the --max options of `build` leave room.") from None
