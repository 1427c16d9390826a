"""Rewrites everything that a board has learned."""

import math
from collections.abc import Mapping
from functools import partial

from eigenliquid.boards.driver.session import Session
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import event_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.contract.loads import commit_request, load_runs
from eigenliquid.model.contract.messages import Request
from eigenliquid.model.contract.protocol import (
    Bitstream,
    Command,
    model_key,
)
from eigenliquid.model.contract.sensors import SENSOR_NAMES, find_sensor
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress


def erase(session: Session, key: bytes) -> None:
    """Leave the board without a model, ready to be written."""
    session.send(lambda share: Request(Command.BEGIN, key))


def write_model(
    session: Session,
    design: Design,
    bitstream: Bitstream,
    rate: float | None = None,
    key: bytes | None = None,
    scales: Mapping[str, float] = {},
) -> None:
    """Erase, write and commit. A design that does not fit is refused before any of that."""
    _check_loadable(design, bitstream)
    key = key or model_key(design)
    if bitstream.listener:
        _check_listens(design, rate, scales, bitstream.listener, bitstream.capacity)
    runs = load_runs(design, bitstream)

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
    commit = commit_request(key, runs)
    session.send(lambda share: commit)


def _check_loadable(design: Design, bitstream: Bitstream) -> None:
    advice = "The board is unchanged. Build and flash a new bitstream"
    if bitstream.listener and bitstream.listener.is_recorder:
        raise InputError(f"The board holds a recorder, which has no core. {advice}.")
    try:
        bitstream.capacity.check_holds(design)
    except InputError as misfit:
        raise InputError(f"{misfit} {advice}; the --max options of `build` leave room.") from None


def _check_listens(
    design: Design,
    rate: float | None,
    scales: Mapping[str, float],
    board: Listener,
    capacity: Capacity,
) -> None:
    """Refuse a model that would hear the board's sensor wrongly, or whose names do not fit."""
    fault = ""
    if not design.timing.hop or design.encoder.origin.any() or (design.encoder.step != 1).any():
        fault = "the model was not trained with --sensor"
    elif design.channels != board.channels:
        fault = f"it gives {board.channels} channels, and the model takes {design.channels}"
    elif rate is not None and not math.isclose(rate, board.rate, rel_tol=1e-6):
        fault = f"it gives {board.rate:,g} readings a second, and the model takes {rate:,g}"
    elif (needed := event_map.text_bytes(design, capacity)) > board.text_bytes:
        fault = f"it has {board.text_bytes:,} bytes for names, and the model's take {needed:,}"
    else:  # the scale of a sensor from a user's file cannot be worked out again
        for name in (name for name in SENSOR_NAMES if Listener.code_of(name) == board.sensor):
            setup = find_sensor(name).for_model(design, rate or board.rate, scales)
            if Listener.scale_of(setup) != board.scale:
                fault = f"the model needs its {name} set to another scale"
    if fault:
        raise InputError(
            f"The board listens to a sensor, but {fault}. "
            "The board is unchanged. Build and flash a new bitstream."
        )
