"""Mutants of the link, under random requests whose replies docs/protocol.md settles."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np

from eigenliquid.boards.driver.inference import signed_words
from eigenliquid.cosim.compilation import rtlil_of
from eigenliquid.cosim.verify.mutants.dialogues import Fate, expect, fates_in
from eigenliquid.cosim.verify.mutants.planting import Block, plant
from eigenliquid.cosim.virtual_board.bridge import Bridge
from eigenliquid.cosim.virtual_board.pins import Child, driver_of
from eigenliquid.hw.link.store import payload_room
from eigenliquid.hw.link.uart import MIN_DIVISOR
from eigenliquid.hw.tops.hosted import BoardTop
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import memory_map, protocol
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.messages import Reply, Request, unescaped
from eigenliquid.model.contract.protocol import Bitstream, Command, State, Status, model_key
from eigenliquid.model.contract.samples import packet_words
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.timing import Timing

JOBS = 24
_MOST_TURNS = 400  # of the simulator, for one request
_SAMPLES = 40  # whose results need more than eight bits to count
_UNUSED = 0xE00000  # addresses from here on reach no memory

_Row = tuple[list[int], list[int]]  # a sample's words, and its results


@cache
def _models() -> list[tuple[Design, list[_Row]]]:
    rng, models = np.random.default_rng(0), []
    for _ in range(3):
        design = random_design(
            rng, rows=3, columns=3, classes=(3, 2), timing=Timing(steps_per_frame=8)
        )
        raw = random_samples(rng, design, _SAMPLES)
        results = golden.decide(design, raw).words().tolist()
        models.append((design, list(zip(raw.values.tolist(), results, strict=True))))
    return models


@dataclass(frozen=True)
class LinkTarget:
    @property
    def blocks(self) -> dict[str, tuple[str, ...]]:
        return {"link": ("link",)}

    def fates(self, blocks: Mapping[str, Block], seed: int) -> Iterator[Fate]:
        design, _ = _models()[0]
        top = BoardTop(Capacity.of(design), design, divisor=MIN_DIVISOR)
        sources, driver = {"top.il": rtlil_of(top, emit_src=True)}, driver_of(DIVISOR=MIN_DIVISOR)
        program, faults = plant(sources, driver, blocks, seed, module="top", outputs="top/o:*")

        def dialogue(number: int, length: int) -> bytes:
            with closing(Child(program, str(number))) as pins:
                host = _Host(Bridge(pins), Random(length))
                for job in range(JOBS * length):
                    host.run() if job % 3 else host.load()
            return host.heard

        return fates_in(dialogue, faults)


class _Host:
    """Knows the state that the board must be in, and puts a bad request before many a good one."""

    def __init__(self, bridge: Bridge, rng: Random) -> None:
        self._bridge, self._rng, self.heard = bridge, rng, b""
        self._design, self._rows = _models()[0]
        self._key, self._accepted, self._state = model_key(self._design), bytes(4), State.READY
        self._info = self._ask(Request(Command.INFO))
        capacity = Capacity.of(self._design)
        self._most = len(payload_room(self._info)) - protocol.CRC_WORDS
        self._width = protocol.result_bytes(capacity)
        about = Bitstream(payload_words=self._most, result_bytes=self._width, capacity=capacity)
        expect(self._info == about.pack(), "INFO is wrong")

    def run(self) -> None:
        """Samples, cut into requests anywhere. It may end by asking for a result too many."""
        rng, command, packet = self._rng, Command.START, packet_words(self._design)
        rows = rng.sample(self._rows, rng.choice([1, 2, _SAMPLES]))
        words, results = ([each for row in rows for each in row[side]] for side in (0, 1))
        sent = received = 0
        while sent < len(words):
            stop = min(sent + rng.choice([1, 3, len(words)]), len(words))
            due = stop // len(rows[0][0]) * packet
            payload = np.array(words[sent:stop], "<i2").tobytes()
            request = Request(command, self._key, payload, due - received)
            body = self._send(request, State.RUNNING)
            expect(len(body) == request.results * self._width, "a reply has the wrong length")
            expect(
                signed_words(body, self._width).tolist() == results[received:due], "a wrong result"
            )
            command, sent, received = Command.RUN, stop, due
        if rng.random() < 0.3:
            greedy = Request(Command.RUN, self._key, results=1 << rng.randrange(16))
            self._send(greedy, State.READY, Status.UNDERRUN)

    def load(self) -> None:
        """With stray writes that test the address, and perhaps first with a wrong checksum."""
        rng, (self._design, self._rows) = self._rng, self._rng.choice(_models())
        key = model_key(self._design)
        for is_whole in [False] * rng.randrange(2) + [True]:
            runs = memory_map.writes(self._design, Capacity.of(self._design)) * is_whole
            start = _UNUSED | rng.getrandbits(20) | (1 << rng.randrange(20)) - 1
            runs.append((start, [rng.getrandbits(16) for _ in range(rng.choice([3, self._most]))]))
            self._send(Request(Command.BEGIN, key), State.LOADING)
            for address, words in runs:
                for at in range(0, len(words), self._most):
                    payload = np.array(words[at:][: self._most]).astype("<u2").tobytes()
                    self._send(Request(Command.WRITE, key, payload, 0, address + at), State.LOADING)
            checksum = protocol.load_checksum(w for a, ws in runs for w in enumerate(ws, a))
            checksum ^= (not is_whole) << rng.randrange(protocol.CHECKSUM_BITS)
            low = (checksum & 0xFFFF).to_bytes(2, "little")
            outcome = (State.READY, Status.OK) if is_whole else (State.EMPTY, Status.BAD_CHECKSUM)
            self._send(Request(Command.COMMIT, key, low, address=checksum >> 16), *outcome)

    def _send(self, request: Request, state: State, status: Status = Status.OK) -> bytes:
        if self._rng.random() < 0.4:
            self._mislead(request)
        return self._ask(request, status, state)

    def _mislead(self, request: Request) -> None:
        """Something that must change nothing."""
        rng, is_loaded = self._rng, self._state in (State.READY, State.RUNNING)
        continued = replace(request, command=Command.RUN if is_loaded else Command.WRITE)
        match rng.randrange(8):
            case 0:
                expect(self._ask(Request(Command.INFO)) == self._info, "INFO has changed")
            case 1:
                code = rng.choice([0, Command.WATCH, request.command | 8 << rng.randrange(13)])
                self._ask(replace(request, command=code), Status.UNKNOWN_COMMAND)  # type: ignore[arg-type]
            case 2:
                self._ask(replace(continued, key=self._flipped(self._key)), Status.WRONG_MODEL)
            case 3:
                previous, continued = (
                    self._flipped(self._accepted),
                    replace(continued, key=self._key),
                )
                self._ask(continued, Status.OUT_OF_ORDER, previous=previous)
            case 4 if is_loaded:
                self._ask(
                    Request(rng.choice([Command.WRITE, Command.COMMIT]), self._key),
                    Status.OUT_OF_ORDER,
                )
            case 4:
                self._ask(
                    Request(rng.choice([Command.START, Command.RUN]), self._key), Status.NO_MODEL
                )
            case kind:
                sizes = [2 * self._most + 2 * rng.choice([1, 2, 70]), 1]
                bad = (
                    replace(request, payload=rng.randbytes(rng.choice(sizes)))
                    if kind == 5
                    else request
                )
                packet = bad.encode(previous=self._accepted, tag=rng.randbytes(4))
                packet = (
                    packet if kind == 5 else packet[:3] + self._flipped(packet[3:-1]) + packet[-1:]
                )
                expect(not self._exchange(packet), "a damaged request is answered")

    def _flipped(self, octets: bytes) -> bytes:
        at = self._rng.randrange(len(octets))
        return octets[:at] + bytes([octets[at] ^ 1 << self._rng.randrange(8)]) + octets[at + 1 :]

    def _ask(
        self,
        request: Request,
        status: Status = Status.OK,
        state: State | None = None,
        previous: bytes | None = None,
    ) -> bytes:
        """The reply's body. With a `state` to reach, the request must be accepted."""
        tag = self._rng.randbytes(4)
        packet = self._exchange(request.encode(previous=previous or self._accepted, tag=tag))
        if state is not None:
            self._accepted, self._key, self._state = tag, request.key, state
        flag, special = bytes([protocol.FLAG]), set(protocol.ESCAPED) - {protocol.ESCAPE}
        is_framed = packet[:1] == packet[-1:] == flag and not special & set(packet[1:-1])
        reply = Reply.decode(unescaped(packet[1:-1])) if is_framed else None
        body = reply.body if reply and status == Status.OK else b""
        wanted = Reply(tag, self._accepted, self._key, body, status, self._state)
        expect(reply == wanted, f"the reply to command {request.command:d} is wrong or missing")
        return body

    def _exchange(self, packet: bytes) -> bytes:
        self._bridge.unsent += packet
        start = len(self.heard)
        for _ in range(_MOST_TURNS):
            self.heard += self._bridge.advance()
            if self._bridge.resting:
                break
        expect(self._bridge.resting, "the board never falls silent")
        heard, beat = self.heard[start:], bytes([protocol.HEARTBEAT])
        beats, due = (
            len(heard) - len(heard.lstrip(beat)),
            10 * len(packet) / protocol.HEARTBEAT_BITS,
        )
        expect(0.9 * due - 1 <= beats <= due + 2, "the heartbeat is wrong")
        return heard.replace(beat, b"")
