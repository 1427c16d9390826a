"""The golden model on endless input: windows of a log, and liquids that never rest."""

from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples, packet_words
from eigenliquid.model.kernel.batches import run_blocks, threaded
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.kernel.scoring import (
    bypassed_states,
    decide_samples,
    decide_states,
    projected,
)
from eigenliquid.model.kernel.simulator import Progress, StackSimulator
from eigenliquid.model.kernel.sleep import RunningSleep
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.stages.timing import Timing

_HOPS_AT_ONCE = 1024  # a longer run goes in pieces, which bounds its memory
_READINGS_AT_ONCE = 2**18


class Activity(NamedTuple):
    """What a piece of a log causes. The spikes and the embedding come in whole hops.

    Where each window starts from rest, they are those of the frames that it is the first to hold.
    """

    frames: NDArray[np.int16]  # as the first liquid reads them
    spikes: NDArray[np.bool_]  # (liquids, steps, neurons)
    embedding: Integers | None  # (frames, dimension): the last stream, if the basis is shared


class Stream:
    """A design with a hop, fed an endless log piece by piece."""

    def __init__(self, design: Design) -> None:
        self._design, self._simulator = design, StackSimulator(design.liquids, design.timing)
        self.restart()

    def restart(self) -> None:
        """Forget the log so far, as at a gap."""
        design = self._design
        self._front_end = RunningFrontEnd(design.front_end)
        self._run = _Run(design, self._simulator) if design.timing.continuous else None
        sleep = design.front_end.sleep
        self._sleep = sleep and RunningSleep(sleep, design.timing.hop, design.frame_words)
        self._frames = _Windows(design.timing, design.frame_words, 1)
        self._readings = _Windows(design.timing, design.channels, design.stride)

    def copy(self) -> Self:
        """An independent stream in the same state, which shares the weights."""
        return deepcopy(self, {id(each): each for each in (self._design, self._simulator)})

    def feed(self, readings: NDArray[np.int16]) -> Decisions:
        """The results of the windows that these raw words, (readings, channels), complete."""
        pieces = np.split(readings, range(_READINGS_AT_ONCE, len(readings), _READINGS_AT_ONCE))
        # The front end runs ahead of the liquids, on a thread of its own.
        found = [self._decide(*each).words() for each in threaded(self._filter, pieces, most=1)]
        return Decisions.from_words(self._design, np.vstack(found))

    def _filter(self, readings: NDArray[np.int16]) -> tuple[NDArray[np.int16], ...]:
        return readings, self._front_end.feed(readings), self._front_end.unlevelled

    def _decide(
        self, readings: NDArray[np.int16], frames: NDArray[np.int16], unlevelled: NDArray[np.int16]
    ) -> Decisions:
        windows = self._frames.feed(frames)
        raw = self._readings.feed(readings) if self._design.bypass else None
        bypassed = bypassed_states(self._design, windows, raw)
        if self._run and self._sleep:
            heard = self._run.feed(self._sleep.feed(frames, unlevelled), bypassed)
            return Decisions.from_words(self._design, self._sleep.repeated(heard.words()))
        if self._run:
            return self._run.feed(frames, bypassed)
        return decide_samples(self._design, self._simulator, windows, bypassed)

    def watch(self, readings: NDArray[np.int16]) -> Activity:
        """In place of `feed`, from here on: what goes on inside."""
        return self.watch_frames(self._front_end.feed(readings), self._front_end.unlevelled)

    def watch_frames(
        self, frames: NDArray[np.int16], unlevelled: NDArray[np.int16] | None = None
    ) -> Activity:
        """As `watch`, behind the front end. Without the `unlevelled` frames, nothing sleeps."""
        design, embedding = self._design, None
        if self._run and self._sleep and unlevelled is not None:
            found = self._sleep.spaced(self._run.spikes(self._sleep.feed(frames, unlevelled)))
        else:
            found = self._run.spikes(frames) if self._run else self._spikes_from_rest(frames)
        neurons, layers = design.network.neurons, len(design.liquids)
        by_frame = found[..., : layers * neurons].reshape(*found.shape[:2], layers, neurons)
        if design.shares_basis:
            counts = by_frame.sum(axis=1).swapaxes(0, 1)
            layered = zip(design.liquids, counts, strict=True)
            embedding = np.sum([layer.basis.project(own) for layer, own in layered], axis=0)
        return Activity(frames, by_frame.reshape(-1, layers, neurons).swapaxes(0, 1), embedding)

    def _spikes_from_rest(self, frames: NDArray[np.int16]) -> NDArray[np.bool_]:
        """(frames, steps, neurons)"""
        timing, first = self._design.timing, not self._frames.count
        spikes = _spikes(self._simulator, timing, self._frames.feed(frames), timing.frames)
        skipped = (0, 0), (max(timing.hop - timing.frames, 0), 0), (0, 0), (0, 0)
        later = np.pad(spikes[int(first) :, -timing.hop :], skipped)
        return np.concatenate(
            [each.reshape(-1, *spikes.shape[2:]) for each in (spikes[: int(first)], later)]
        )


def _spikes(
    simulator: StackSimulator,
    timing: Timing,
    raw: Samples,
    frames: int,
    run: list[Progress] | None = None,
) -> NDArray[np.bool_]:
    """Of samples of so many frames: (samples, frames, steps, neurons)."""
    found = simulator.signals(raw, 1, run=run) > 0
    return found.reshape(len(raw), frames, timing.steps_per_frame, found.shape[-1])


class _Windows:
    """Cuts rows of so many words into windows, where a frame is `stride` rows."""

    def __init__(self, timing: Timing, words: int, stride: int) -> None:
        self._window, self._hop = timing.frames * stride, timing.hop * stride
        self._kept = np.empty((0, words), np.int16)
        self._next = 0  # where the next window starts, from the first row kept
        self.count = 0  # of windows so far

    def feed(self, rows: NDArray[np.int16]) -> Samples:
        rows = np.concatenate([self._kept, rows])
        windows = Samples.of_log(rows[self._next :], self._window, self._hop)
        following = self._next + len(windows) * self._hop
        self._kept, self._next = rows[following:].copy(), max(following - len(rows), 0)
        self.count += len(windows)
        return windows


class _Run:
    """One unbroken run of continuous liquids."""

    def __init__(self, design: Design, simulator: StackSimulator) -> None:
        self._design, self._simulator, self._progress = design, simulator, simulator.at_rest()
        self._waiting = np.empty((0, design.frame_words), np.int16)  # frames short of a hop
        self._bins: list[Integers] = []  # those that the next window shares with the last

    def feed(self, frames: NDArray[np.int16], bypassed: Integers) -> Decisions:
        design, timing = self._design, self._design.timing
        frames, piece = self._whole_hops(frames), _HOPS_AT_ONCE * timing.hop
        found: list[Integers] = [np.empty((0, packet_words(design)), np.int64)]
        for start in range(0, len(frames), piece):
            some = Samples.of_series([frames[start : start + piece].T])
            bins = np.concatenate([*self._bins, self._simulator.sums(some, self._progress)[0]])
            starts = np.arange(len(bins) + 1 - timing.bins)
            found.append(_read_windows(design, bins, starts, bypassed[: len(starts)]))
            bypassed, self._bins = bypassed[len(starts) :], [bins[len(starts) :].copy()]
        return Decisions.from_words(design, np.vstack(found))

    def spikes(self, frames: NDArray[np.int16]) -> NDArray[np.bool_]:
        """In place of `feed`: (frames, steps, neurons)."""
        frames = self._whole_hops(frames)
        raw = Samples.of_series([frames.T])
        return _spikes(self._simulator, self._design.timing, raw, len(frames), self._progress)[0]

    def _whole_hops(self, frames: NDArray[np.int16]) -> NDArray[np.int16]:
        frames = np.concatenate([self._waiting, frames])
        end = len(frames) - len(frames) % self._design.timing.hop
        self._waiting = frames[end:].copy()
        return frames[:end]


def decide_streams(design: Design, raw: Samples) -> Decisions:
    """Each run of windows as a log of its own, which liquids that sleep need."""
    stream = Stream(design)
    found: list[Integers] = [np.empty((0, packet_words(design)), np.int64)]
    for run in raw.unbroken_runs(design.timing.hop * design.stride) if len(raw) else []:
        stream.restart()
        found.append(stream.feed(raw.values[run[0] : run[-1] + raw.lengths[0]]).words())
    return Decisions.from_words(design, np.vstack(found))


def decide_runs(
    design: Design, simulator: StackSimulator, frames: Samples, bypassed: Integers
) -> Decisions:
    """The windows of continuous liquids. Short runs go in blocks, and a long one in pieces."""
    timing, runs = design.timing, frames.unbroken_runs(design.timing.hop) if len(frames) else []
    starts = np.array([run[0] for run in runs], np.int64)
    sizes = np.array([len(run) for run in runs], np.int64)
    whole = Samples(frames.values, starts, (sizes - 1) * timing.hop + timing.frames)
    words, firsts = np.empty((len(frames), packet_words(design)), np.int64), sizes.cumsum() - sizes

    def work(block: Integers) -> None:
        if sizes[block].max() > _HOPS_AT_ONCE // len(block):
            for run in block:
                found = _Run(design, simulator).feed(whole.frames(run), bypassed[firsts[run] :])
                words[firsts[run] :][: sizes[run]] = found.words()
            return
        bins = simulator.sums(whole.take(block))
        run, window = np.nonzero(np.arange(bins.shape[1]) < sizes[block, None])
        which, at = firsts[block[run]] + window, run * bins.shape[1] + window
        words[which] = _read_windows(design, np.concatenate(bins), at, bypassed[which])

    run_blocks(work, whole, WIDTH)
    return Decisions.from_words(design, words)


def _read_windows(design: Design, bins: Integers, starts: Integers, bypassed: Integers) -> Integers:
    """The result words of the windows that start at these of successive bins' `sums`."""
    timing, shared = design.timing, design.shares_basis
    bins = projected(design, bins) if shared else bins  # once, however many windows hold it
    windows = bins[starts[:, None] + np.arange(timing.bins)]
    windows = windows.reshape(len(starts), 1, timing.bins * bins.shape[1])
    states = windows if shared else projected(design, windows)
    return decide_states(design, states, np.full(len(starts), timing.frames), bypassed).words()
