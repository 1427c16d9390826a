"""`History`: a signal, and what a model made of it.

Scores are kept for all of it. Spikes would be too many, so each block keeps the golden model's
state at its start, and is run again when someone looks at it.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.data.samples.recording import Recording
from eigenliquid.model.evaluation.detection import Listener, Results, window_and_hop
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import EventStream, TaskEvents

Words = NDArray[np.int16]  # (readings, channels)

ENVELOPE_BINS = 64  # of a block
LIVE_SECONDS = 300
_BLOCK_FRAMES, _BLOCK_SECONDS = 512, 8  # with a model, and without one


class Signal(NamedTuple):
    rate: float
    channels: tuple[str, ...]
    is_sound: bool
    has_words: bool = True  # a board with a slow line sends only its results


@dataclass(eq=False)
class Block:
    """A few seconds with no break. It starts on a hop."""

    start: float
    end: float
    restarts: bool
    stream: golden.Stream | None  # as it stood at the start
    words: Words  # none, once they are on the tape
    readings: int = 0
    place: int = 0  # on the tape
    envelope: Words | None = None  # least and greatest words, in turn, once it is closed
    times: Floats = field(default_factory=lambda: np.empty(0))
    packets: Integers = field(default_factory=lambda: np.empty(0, int))  # its results
    tasks: list[TaskEvents] = field(default_factory=list)

    @property
    def reach(self) -> float:
        """How far its words swing."""
        words = self.words if self.envelope is None else self.envelope
        return float(np.ptp(words.astype(int), axis=0).sum())


class History:
    """With a `tape`, a file for the words, it keeps everything. Without, the last few minutes."""

    def __init__(
        self, signal: Signal, design: Design | None, tape: IO[bytes] | None = None
    ) -> None:
        self.signal, self.design, self._tape = signal, design, tape
        self.blocks: deque[Block] = deque()
        self.events = 0  # that were raised as they came
        self._block_readings = max(round(_BLOCK_SECONDS * signal.rate), 1)
        if design:
            self._listener, self._events = Listener(design), EventStream(design)
            self._at_rest = self._listener.stream.copy()
            hops = -(-_BLOCK_FRAMES // design.timing.hop)
            self._block_readings = hops * window_and_hop(design)[1]

    @property
    def start(self) -> float:
        return self.blocks[0].start if self.blocks else 0

    @property
    def end(self) -> float:
        return self.blocks[-1].end if self.blocks else 0

    @property
    def block_seconds(self) -> float:
        return self._block_readings / self.signal.rate

    def parts(self, piece: Recording) -> Iterator[Recording]:
        """A piece cut at the blocks. `hear` each part before taking the next."""
        at = 0
        while at < len(piece):
            restarts = not (self.blocks and (piece.continues or at))
            if restarts or self.blocks[-1].readings == self._block_readings:
                self._open_block(piece.part(at, at + 1).start, restarts)
            part = piece.part(at, at + self._block_readings - self.blocks[-1].readings)
            at += len(part)
            yield replace(part, continues=not restarts)

    def hear(self, part: Recording, *, with_results: bool = True) -> Results | None:
        """A board gives its own results, to `add_results`."""
        block, heard = self.blocks[-1], self._listener.feed(part) if self.design else None
        block.words = np.concatenate([block.words, heard.words if heard else part.readings])
        block.readings, block.end = len(block.words), part.end
        if heard and with_results:
            self.add_results(heard.times, heard.decisions)
        return heard

    def add_results(self, times: Floats, decisions: Decisions) -> None:
        if not (len(decisions) and self.blocks):
            return
        block, packets, tasks = self.blocks[-1], decisions.words(), self._events.feed(decisions)
        self.events += sum(int(task.raised.sum()) for task in tasks)
        if block.tasks:
            packets = np.concatenate([block.packets, packets])
            tasks = [joined(each) for each in zip(block.tasks, tasks, strict=True)]
        block.times, block.packets, block.tasks = np.append(block.times, times), packets, tasks

    def retune(self, design: Design) -> None:
        """Raise the events again, by the rules of a design that is otherwise the same."""
        self.design, self._events = design, EventStream(design)
        for block in self.blocks:
            if block.restarts:
                self._events = EventStream(design)
            if block.tasks:
                block.tasks = self._events.feed(Decisions.from_words(design, block.packets))

    def between(self, start: float, end: float) -> list[Block]:
        """Those that reach into a span."""
        blocks = list(self.blocks)
        first = bisect_left(blocks, start, key=attrgetter("end"))
        return blocks[first : bisect_left(blocks, end, key=attrgetter("start"))]

    def words_of(self, block: Block) -> Words:
        if len(block.words) or not self._tape:
            return block.words
        channels = len(self.signal.channels)
        self._tape.seek(block.place)
        words = np.frombuffer(self._tape.read(2 * channels * block.readings), np.int16)
        return words.reshape(-1, channels)

    def words(self, start: float, end: float) -> Words:
        """Those of a span, end to end."""
        parts = [np.empty((0, len(self.signal.channels)), np.int16)]
        for block in self.between(start, end):
            places = np.interp([start, end], [block.start, block.end], [0, block.readings])
            parts.append(self.words_of(block)[slice(*places.round().astype(int))])
        return np.concatenate(parts)

    def decisions(self, start: float = -np.inf) -> Decisions | None:
        """Those of the blocks from a time on."""
        packets = [b.packets for b in self.between(start, np.inf) if b.tasks]
        if not (self.design and packets):
            return None
        return Decisions.from_words(self.design, np.concatenate(packets))

    def _open_block(self, start: float, restarts: bool) -> None:
        if self.blocks:
            self._close(self.blocks[-1])
        while not self._tape and self.blocks and self.blocks[0].end < start - LIVE_SECONDS:
            self.blocks.popleft()
        stream = None
        if self.design:
            stream = self._at_rest if restarts else self._listener.stream.copy()
            self._events = EventStream(self.design) if restarts else self._events
        no_words = np.empty((0, len(self.signal.channels)), np.int16)
        self.blocks.append(Block(start, start, restarts, stream, no_words))

    def _close(self, block: Block) -> None:
        starts = np.arange(0, block.readings, -(-block.readings // ENVELOPE_BINS))
        block.envelope = np.stack(extremes(block.words, starts), 1).reshape(2 * len(starts), -1)
        if self._tape:
            block.place = self._tape.seek(0, 2)
            self._tape.write(block.words.tobytes())
            block.words = block.words[:0].copy()


def joined(parts: Sequence[TaskEvents]) -> TaskEvents:
    return TaskEvents(*map(np.concatenate, zip(*parts, strict=True)))


def runs_of(blocks: Sequence[Block]) -> list[list[Block]]:
    """Split at the breaks."""
    runs: list[list[Block]] = []
    for block in blocks:
        if block.restarts or not runs:
            runs.append([])
        runs[-1].append(block)
    return runs


def extremes(words: Words, starts: Integers) -> tuple[Words, Words]:
    """The least and the greatest of each bin."""
    return np.minimum.reduceat(words, starts), np.maximum.reduceat(words, starts)
