"""A mock port whose packets have sound CRCs, and damaged contents."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest import mock

import numpy as np
import serial

from campaigns.fuzzing.damage import NUMBERS, damaged_bytes
from eigenliquid.boards import Connection
from eigenliquid.boards.driver import channel, recording, session
from eigenliquid.cosim.selftest import selftest
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import protocol
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import Listener, StreamFlag
from eigenliquid.model.contract.messages import packed, unescaped
from eigenliquid.model.contract.outputs import ERROR
from eigenliquid.model.contract.protocol import Bitstream, Command, State
from eigenliquid.model.contract.samples import Decisions, Vectors, packet_words
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.estimators.model_file import as_model
from eigenliquid.model.liquid import random_design as draw
from eigenliquid.model.stages.timing import Timing


def replies(rng: Random, folder: Path) -> None:
    design, vectors = small_model()
    capacity = Capacity.of(design)
    width = protocol.result_bytes(capacity)
    listener = rng.choice([None, _listener(rng)])
    info = Bitstream(payload_words=64, result_bytes=width, capacity=capacity)
    body = bytearray(replace(info, listener=listener).pack())
    for _ in range(rng.choice([0, 1, 1, 2])):
        number = rng.choice([n for n in NUMBERS if isinstance(n, int) and 0 <= n < 2**16])
        struct.pack_into("<H", body, 2 * rng.randrange(len(body) // 2), number)
    width, share = body[6] if rng.random() < 0.8 else width, rng.choice([0, 0.1, 0.5])

    def answer(request: bytes) -> bytes:
        content = unescaped(request.strip(bytes([protocol.FLAG])))
        command, results, _, _, tag = struct.unpack_from("<HHI4s4s", content)
        own = bytes(body) if command == Command.INFO else bytes(results * width)
        reply = tag + protocol.model_key(design) + own + bytes([0, State.RUNNING])
        packet = packed(tag + (damaged_bytes(rng, reply) if rng.random() < share else reply))
        return damaged_bytes(rng, packet) if rng.random() < share / 4 else packet

    with _port(rng, answer, bytes), Connection("mock") as board:
        raw = vectors.raw
        rng.choice(
            [
                lambda: board.info().text(),
                lambda: board.decide(design, raw),
                lambda: list(board.stream(design, raw.values)),
                lambda: board.load(design, vectors),
                lambda: board.teach(design, raw, [(0, 0, 1)]),
            ]
        )()


def stream(rng: Random, folder: Path) -> None:
    design, _ = small_model()
    listener, numbers = _listener(rng), count()
    info = Bitstream(payload_words=64, result_bytes=3, capacity=Capacity.of(design))
    body = replace(info, listener=listener).pack()
    body = damaged_bytes(rng, body) if rng.random() < 0.3 else body
    odd_share, size = rng.choice([0, 0.05, 0.5]), rng.choice([0, 4, 6, 200, 200, 200])

    def answer(request: bytes) -> bytes:
        if len(content := unescaped(request.strip(bytes([protocol.FLAG])))) < 16:
            return b""
        own, tag = body * (content[0] == Command.INFO), content[12:16]
        return packed(2 * tag + protocol.model_key(design) + own + bytes([0, State.READY]))

    def packet() -> bytes:
        flags = rng.randbytes(2) if rng.random() < odd_share else bytes([StreamFlag.PERIOD, 0])
        content = rng.randbytes(size) + bytes([next(numbers) % 256, *flags, 0x68, 0])
        return packed(damaged_bytes(rng, content) if rng.random() < odd_share else content)

    with _port(rng, answer, packet):
        if rng.random() < 0.5:
            recording.record("mock", folder, "class", seconds=0.2).text()
        else:
            with Connection("mock") as board:
                selftest(board, rng.choice([None, as_model(design)])).text()


def _listener(rng: Random) -> Listener:
    setup = find_sensor("pmod-ad1").own_words(rng.choice([100, 1000]), channels=2)
    return Listener.of(setup, clock_hz=12e6, divisor=104, text_bytes=512, outputs=[ERROR])


@cache
def small_model() -> tuple[Design, Vectors]:
    rng, timing = np.random.default_rng(0), Timing(steps_per_frame=2, frames=2, max_frames=2, hop=1)
    design = draw.random_design(rng, rows=3, columns=3, timing=timing)
    design = draw.with_random_learning(rng, design, rng.random((4, design.readout_width)))
    results = Decisions.from_words(design, np.zeros((2, packet_words(design))))
    return design, Vectors(draw.random_samples(rng, design, 2), results)


@contextmanager
def _port(
    rng: Random, answer: Callable[[bytes], bytes], unasked: Callable[[], bytes]
) -> Iterator[None]:
    """In simulated time. The port is lost after two minutes, as a user would give up."""
    waiting, now = bytearray(), [0.0]

    def sleep(seconds: float) -> None:
        now[0] += seconds

    def read(size: int) -> bytes:
        sleep(0.05)
        if now[0] > 120:
            raise serial.SerialException("device disconnected")
        waiting.extend(unasked())
        octets, waiting[:size] = bytes(waiting[:size]), b""
        return octets

    port = SimpleNamespace(read=read, write=lambda out: waiting.extend(answer(out)), close=bool)
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=sleep)
    with (
        mock.patch.object(serial, "serial_for_url", lambda *_, **__: port),
        mock.patch.object(channel, "time", clock),
        mock.patch.object(session, "secrets", SimpleNamespace(token_bytes=rng.randbytes)),
    ):
        yield
