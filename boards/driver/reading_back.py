"""Reads what a board that learns has made of its readouts."""

from functools import partial

import numpy as np

from eigenliquid.boards.driver.inference import REPLY_BYTES, check_model, signed_words
from eigenliquid.boards.driver.session import MAX_ATTEMPTS, Refused, Session
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map, protocol
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.messages import Request
from eigenliquid.model.contract.protocol import Bitstream, Command, model_key
from eigenliquid.model.support.errors import CheckFailed, InputError


def read_readouts(session: Session, design: Design, bitstream: Bitstream) -> Design:
    """The design with the board's readouts. The board is left with no lesson."""
    geometry = Geometry(bitstream.capacity)
    try:
        bitstream.capacity.check_holds(design)
    except InputError as misfit:
        raise CheckFailed(f"The board names a model that it cannot hold. {misfit}") from None
    for _ in range(MAX_ATTEMPTS):
        try:
            words = signed_words(_read(session, design, bitstream), bitstream.result_bytes)
        except Refused as refusal:
            check_model(refusal.reply, design)
            continue
        octets = words.astype(np.uint8).reshape(geometry.readout_rows, -1)
        rows = np.unpackbits(octets, axis=1, count=geometry.macs, bitorder="little")
        try:
            return memory_map.with_readout(design, bitstream.capacity, rows)
        except InputError as fault:
            raise CheckFailed(f"The board's readouts are damaged. {fault}") from None
    raise session.failure("the weights keep getting lost, or another host is using it")


def _read(session: Session, design: Design, bitstream: Bitstream) -> bytes:
    key, width, gathered = model_key(design), bitstream.result_bytes, b""

    def batch(command: Command, left: int, share: float) -> Request:
        results = min(left, max(1, int(share * REPLY_BYTES / width)))
        return Request(command, key, results=results, address=protocol.lesson_word(read_back=1))

    while left := protocol.read_back_words(bitstream.capacity) - len(gathered) // width:
        compose = partial(batch, Command.RUN if gathered else Command.START, left)
        request, reply = session.send(compose, result_bytes=width, heartbeats=2)
        if len(reply.body) != request.results * width:
            raise session.failure("its bitstream changed while in use")
        gathered += reply.body
    session.send(lambda share: Request(Command.START, key))
    return gathered
