"""Feeds input words to a board in batches and gathers the result words."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from eigenliquid.boards.driver.session import MAX_ATTEMPTS, Refused, Session
from eigenliquid.hw import cycles_per_sample
from eigenliquid.hw.cycles import lesson_cycles
from eigenliquid.hw.link.uart import MIN_DIVISOR
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.messages import REPLY_OVERHEAD, Reply, Request
from eigenliquid.model.contract.protocol import (
    HEARTBEAT_BITS,
    Bitstream,
    Command,
    State,
    Status,
    model_key,
)
from eigenliquid.model.contract.samples import Burst, packet_words
from eigenliquid.model.support.errors import CheckFailed

# With its usual few escapes, a reply then fits the 512 bytes that the smallest USB bridge holds.
REPLY_BYTES = 480 - REPLY_OVERHEAD


def check_model(reply: Reply, design: Design) -> None:
    """Refuse a board that does not hold this design."""
    advice = "Put this one on it with `eigenliquid load`."
    if reply.state in (State.EMPTY, State.LOADING):
        raise CheckFailed(
            "The board holds no model: a load did not finish, or its flash lacks the weights that "
            f"follow the bitstream. {advice}"
        )
    if reply.key != model_key(design):
        raise CheckFailed(
            f"The board holds another model ({reply.key.hex()[:12]}, "
            f"not {model_key(design).hex()[:12]}). {advice}"
        )


class Inference:
    """Runs bursts on a board.

    The board keeps no copy of a reply. When results are lost, the core is restarted and fed again
    from the first unanswered sample, which is exact because no state passes between samples. Only
    that of a filter bank or a continuous liquid does, between windows, so such a burst is fed again
    from its start.
    """

    def __init__(
        self, session: Session, design: Design, bitstream: Bitstream, lesson: int = 0
    ) -> None:
        self._lesson = lesson
        self._session = session
        self._design = design
        self._bitstream = bitstream
        self._key = model_key(design)
        self._packet = packet_words(design)
        timing = design.timing
        self._cycles = cycles_per_sample(design, bitstream.capacity, timing.max_frames)
        self._cycles *= timing.bins if timing.continuous else 1  # the first result waits for all
        self._cycles += lesson_cycles(design, bitstream.capacity) if lesson else 0
        self._remembers = timing.continuous or (design.bank is not None and timing.hop > 0)

    def packets(self, burst: Burst, *, fed: int | None = None) -> Iterator[Integers]:
        """Yield the burst's result packets, a few rows at a time.

        `fed` words of it are already in the core, from the last burst. None restarts the core.
        """
        width = self._bitstream.result_bytes
        answered = yielded = setbacks = 0
        gathered = b""  # of the packet after those answered
        while answered < len(burst.ends):
            start = self._first_word(burst, answered) if fed is None else fed
            command = Command.START if fed is None else Command.RUN
            received = answered * self._packet + len(gathered) // width
            compose = partial(self._batch, command, burst, start, received)
            try:
                request, reply = self._session.send(
                    compose, result_bytes=width, heartbeats=self._most_heartbeats()
                )
            except Refused as refusal:
                setbacks += 1
                self._check_recoverable(refusal.reply, setbacks)
                fed, gathered = None, b""
                if self._remembers:
                    answered = 0
                continue
            if len(reply.body) != request.results * width:
                raise self._session.failure("its bitstream changed while in use")
            fed = start + len(request.payload) // 2
            gathered += reply.body
            if whole := len(gathered) // (self._packet * width):
                size = whole * self._packet * width
                packets = signed_words(gathered[:size], width).reshape(whole, self._packet)
                if len(new := packets[yielded - answered :]):
                    yield new
                    yielded, setbacks = yielded + len(new), 0
                answered, gathered = answered + whole, gathered[size:]

    def _first_word(self, burst: Burst, sample: int) -> int:
        design, timing = self._design, self._design.timing
        if timing.hop:
            return int(burst.ends[sample]) - timing.frames * design.stride * design.channels
        return int(burst.ends[sample - 1]) if sample else 0

    def _batch(
        self, command: Command, burst: Burst, start: int, received: int, share: float
    ) -> Request:
        """As many words as fit a request, and whose results fit its reply."""
        most_results = max(1, int(share * REPLY_BYTES / self._bitstream.result_bytes))
        most_words = max(1, int(share * self._bitstream.payload_words))
        # A packet too large for one reply is drained before the next sample is begun.
        samples = max(1, most_results // self._packet)
        ends = burst.ends[received // self._packet :][:samples]
        stop = min(start + most_words, int(ends[-1]))
        due = int((ends <= stop).sum()) * self._packet - received % self._packet
        payload = burst.words[start:stop].astype("<i2").tobytes()
        return Request(command, self._key, payload, min(due, most_results), self._lesson)

    def _most_heartbeats(self) -> int:
        """More than a sound core can send in one batch, at the least clocks to a bit."""
        samples = 2 + REPLY_BYTES // (self._packet * self._bitstream.result_bytes)
        return 2 * samples * self._cycles // (HEARTBEAT_BITS * MIN_DIVISOR)

    def _check_recoverable(self, reply: Reply, setbacks: int) -> None:
        check_model(reply, self._design)
        if reply.status != Status.OUT_OF_ORDER:
            raise CheckFailed(
                f"The board's core gave no result (status {reply.status}). "
                "Load the model again with `eigenliquid load`."
            )
        if setbacks >= MAX_ATTEMPTS:
            raise self._session.failure("results keep getting lost, or another host is using it")


def signed_words(octets: bytes, width: int) -> Integers:
    padded = np.zeros((len(octets) // width, 8), np.uint8)
    padded[:, 8 - width :] = np.frombuffer(octets, np.uint8).reshape(-1, width)
    return padded.view("<i8").ravel() >> 8 * (8 - width)
