"""`Timeline`: what a model was played, what it made of that, and what really happened.

It holds a few numbers for each result and none of the signal, so hours take little memory.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.data.samples.recording import Recording, Span
from eigenliquid.model.evaluation.decisions import Decide
from eigenliquid.model.evaluation.detection import Listener, Results, window_and_hop
from eigenliquid.model.evaluation.playlist import UNSCORED, Cue, grace, joined
from eigenliquid.model.metrics.occurrences import NO_LABEL, Occurrence, Track
from eigenliquid.model.stages.task import Task

_ROUNDING_S = 1e-6  # a result that ends just where a span starts has heard none of it


class Run(NamedTuple):
    """A stretch of a take between two restarts."""

    take: int
    start: float  # on the take's clock
    end: float
    first_result: int
    first_reading: int  # among all that were played


class Source(NamedTuple):
    """Where a stretch of a take came from."""

    start: float
    end: float
    file: str
    offset: float


class Timeline:
    """Feed it every cue, and then `finish` it. A `tape` is a file that keeps the words played."""

    def __init__(
        self, design: Design, decide: Decide | None = None, tape: IO[bytes] | None = None
    ) -> None:
        self.design, self._tape, self._whole_runs = design, tape, decide is not None
        self._listener, self._waiting = Listener(design, decide), list[Recording]()
        self.rate, self.seconds, self.readings = 1.0, 0.0, 0  # only listening time is in `seconds`
        self.runs: list[Run] = []
        self.spans: dict[int, list[Span]] = defaultdict(list)  # by take
        self._sources: dict[int, list[Source]] = defaultdict(list)
        self._times: list[Floats] = []
        self._verdicts: list[Integers] = []
        self._scores: list[Integers] = []
        self._results = 0

    def feed(self, cue: Cue, heard: Results | None = None) -> None:
        """`heard` is what a `Listener` made of the piece, if one has already."""
        piece, self.rate = cue.piece, cue.piece.rate
        if not (piece.continues and self.runs and self.runs[-1].take == piece.take):
            self._play()
            piece = replace(piece, continues=False)
            self.runs.append(Run(piece.take, piece.start, 0, self._results, self.readings))
        self.runs[-1] = self.runs[-1]._replace(end=piece.end)
        self.readings += len(piece)
        self.spans[piece.take] += piece.spans
        if cue.counts:
            self.seconds += len(piece) / piece.rate
            self._sources[piece.take].append(Source(piece.start, piece.end, piece.file, cue.offset))
        if heard is not None:
            self._keep(heard)
            return
        self._waiting.append(piece)
        if not self._whole_runs:
            self._play()

    def finish(self, *, cut_short: bool = False) -> None:
        """If the last take was `cut_short`, nothing is expected of the spans that it left open."""
        self._play()
        self.times = np.concatenate(self._times)
        self.winners, self.margins = np.concatenate(self._verdicts, axis=1)  # (results, tasks)
        self._bounds = np.array([*(run.first_result for run in self.runs), self._results])
        if cut_short:
            last = self.runs[-1]
            self.spans[last.take] = [
                span if span.end + self._grace <= last.end else span._replace(name=UNSCORED)
                for span in self.spans[last.take]
            ]

    def _play(self) -> None:
        if self._waiting:
            self._keep(self._listener.feed(joined(self._waiting)))
            self._waiting = []

    def _keep(self, heard: Results) -> None:
        self._results += len(heard.times)
        self._times.append(heard.times)
        self._verdicts.append(np.stack([heard.decisions.classes, heard.decisions.margins]))
        if self._tape:
            self._tape.write(heard.words.tobytes())
            self._scores.append(np.hstack([task.scores for task in heard.tasks]))

    @property
    def window_s(self) -> float:
        return window_and_hop(self.design)[0] / self.rate

    @property
    def hop_s(self) -> float:
        return window_and_hop(self.design)[1] / self.rate

    @property
    def _grace(self) -> float:
        return grace(self.design) / self.rate

    def results_of(self, run: int) -> slice:
        return slice(*self._bounds[run : run + 2])

    def truth(self, task: Task) -> tuple[list[Track], dict[tuple[int, float], tuple[int, Span]]]:
        """A track for each run, and the run and span of each occurrence's label and beginning."""
        tracks = [Track(start, stop, []) for start, stop in pairwise(self._bounds.tolist())]
        origins, runs_of = {}, defaultdict(list)
        for at, run in enumerate(self.runs):
            runs_of[run.take].append(at)
        for take, numbers in runs_of.items():
            starts, ends = np.array([self.runs[at][1:3] for at in numbers]).T
            for label, span in self._labelled(task, take, starts[0], ends[-1]):
                shared = np.minimum(ends, span.end) - np.maximum(starts, span.start)
                # After a break the chip raises a lasting class again, which is not false.
                for place in {shared.argmax(), *np.flatnonzero(shared > 0)}:
                    own = label if place == shared.argmax() else NO_LABEL
                    start, stop, occurrences = tracks[numbers[place]]
                    occurrences.append(self._occurrence(own, span, self.times[start:stop]))
                    origins[own, start + occurrences[-1].begins] = numbers[place], span
        return tracks, origins

    def _labelled(
        self, task: Task, take: int, start: float, end: float
    ) -> Iterator[tuple[int, Span]]:
        """The spans that should raise an event, by class number, and those that are not scored."""
        spans = sorted(span for span in self.spans[take] if span.label in ("", task.label))
        background = task.event_rule.background
        if spans and not background:  # some class shows at all times, so unlabelled time is unknown
            spans = _merged(spans, self.hop_s)
            gaps = zip(
                [start, *(s.end for s in spans)], [*(s.start for s in spans), end], strict=True
            )
            spans += [
                Span(a, b + self.window_s / 2, UNSCORED) for a, b in gaps if b - a > self.hop_s
            ]
        for span in spans:
            if span.name == UNSCORED:
                yield NO_LABEL, span
            elif span.name in task.classes and task.classes.index(span.name) not in background:
                yield task.classes.index(span.name), span

    def _occurrence(self, label: int, span: Span, times: Floats) -> Occurrence:
        early = self.window_s / 2 * (span.start == span.end)  # a point may mark any part of it
        late = self._grace * (span.name != UNSCORED) + early
        limits = np.array([span.start - early, span.end + late]) + _ROUNDING_S
        first, after = times.searchsorted(limits).tolist()
        nearest = min(first, len(times) - 1)
        begins = nearest - (times[nearest] - span.start) / self.hop_s if len(times) else -span.start
        return Occurrence(label, float(begins), first, after - 1)

    def run_of(self, result: int) -> int:
        return int(self._bounds.searchsorted(result, "right")) - 1

    def place(self, run: int, start: float, end: float) -> tuple[str, float]:
        """The file that has most of a stretch of a run, and how far the run's clock is ahead."""
        take = self.runs[run].take
        starts, ends = self._source_times[take]
        source = self._sources[take][(np.minimum(ends, end) - np.maximum(starts, start)).argmax()]
        return source.file, source.offset

    def excerpt(self, run: int, start: float, end: float) -> tuple[Floats, NDArray[np.int16]]:
        """From the tape: the times and words of a run's readings between two times."""
        assert self._tape
        own, channels = self.runs[run], self.design.channels
        ends = [*(each.first_reading for each in self.runs[1:]), self.readings]
        total = ends[run] - own.first_reading
        window, hop = window_and_hop(self.design)
        times = np.append(own.start, self.times[self.results_of(run)])
        places = np.append(0, window + hop * np.arange(len(times) - 1))
        if places[-1] < total:
            times, places = np.append(times, own.end), np.append(places, total)
        first, last = np.interp([start, end], times, places).astype(int)
        self._tape.seek(2 * channels * (own.first_reading + first))
        words = np.frombuffer(self._tape.read(2 * channels * (last - first)), np.int16)
        return np.interp(np.arange(first, last), places, times), words.reshape(-1, channels)

    @cached_property
    def scores(self) -> list[Integers]:
        """Each task's decision scores, which are kept only beside a tape."""
        sizes = np.cumsum([len(task.classes) for task in self.design.tasks])
        return np.split(np.concatenate(self._scores), sizes[:-1], axis=1)

    @cached_property
    def _source_times(self) -> dict[int, Floats]:
        return {take: np.array([s[:2] for s in own]).T for take, own in self._sources.items()}


def _merged(spans: list[Span], slack: float) -> list[Span]:
    """A state that follows itself raises no new event."""
    merged = spans[:1]
    for span in spans[1:]:
        if span.name == merged[-1].name and span.start <= merged[-1].end + slack:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
