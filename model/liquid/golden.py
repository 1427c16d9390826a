"""The golden model: what the chip must compute, in integers only. A fast `specification`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Integers, Network, Prototypes, Scaler, Timing
from eigenliquid.model.contract.samples import Decisions, Samples, Vectors, packet_words
from eigenliquid.model.liquid import filter_bank, integer_kernel
from eigenliquid.model.liquid.batches import by_bin, feed, parts_in, run_blocks
from eigenliquid.model.liquid.vectors import WIDTH

_BLOCK = 1024  # samples in one call of the kernel, so that Python's share of the time is small
_VECTOR_FRAMES = 6  # synthetic series are short, so that slow simulators can run them


@dataclass(frozen=True, eq=False)
class Trace:
    """Every neuron after every step, of shape (steps, neurons), the lattice first."""

    spike: Integers
    potential: Integers
    recovery: Integers
    synapse: Integers


class Simulator:
    """The integer liquid, ready to run samples of frames."""

    def __init__(self, scaler: Scaler, network: Network, timing: Timing) -> None:
        self._scaler, self._timing, self._lattice = scaler, timing, network.neurons
        self._neurons = integer_kernel.prepare(network)

    def totals(self, raw: Samples) -> Integers:
        """Running spike counts at the end of each part: (samples, parts, neurons)."""
        totals = np.empty((len(raw), parts_in(self._timing, raw), self._lattice), np.int32)

        def work(block: Integers) -> None:
            found = self.run(raw.take(block))[0]
            totals[block, : found.shape[1]] = found

        run_blocks(work, raw, _BLOCK)
        return totals

    def run(self, raw: Samples, signals: int = 0) -> tuple[Integers, NDArray[np.int16]]:
        """One block on this thread: its totals, and (steps, signals, neurons, samples).

        The signals are the first of spike, potential, recovery and synapse.
        """
        steps = raw.lengths.max() * self._timing.steps_per_frame if signals else 0
        return self._run(raw, steps=steps, signals=signals)[:2]

    def by_frame(self, raw: Samples) -> Integers:
        """Running counts and recoveries of at most WIDTH samples: (frames, 2, neurons, WIDTH)."""
        return self._run(raw, frames=raw.lengths.max())[2]

    def at_rest(self) -> NDArray[np.int16]:
        """A state for `resume`."""
        return np.zeros((integer_kernel.STATES, len(self._neurons.gain), WIDTH), np.int16)

    def resume(self, state: NDArray[np.int16], frames: Integers, history: int) -> Integers:
        """Run a continuous liquid on from a state, which changes: counts of (bins, neurons).

        The first `history` frames have been run already, and are there for the lags.
        """
        rest = Samples(frames, np.array([history]), np.array([len(frames) - history]))
        totals = self._run(rest, state=state, history=history)[0][0]
        return np.diff(totals, axis=0, prepend=0)

    def _run(
        self,
        raw: Samples,
        *,
        steps: int = 0,
        signals: int = 0,
        frames: int = 0,
        state: NDArray[np.int16] | None = None,
        history: int = 0,
    ) -> tuple[Integers, NDArray[np.int16], Integers]:
        totals = np.empty((len(raw), parts_in(self._timing, raw), self._lattice), np.int32)
        trace = np.empty((steps, signals, len(self._neurons.gain), len(raw)), np.int16)
        by_frame = np.empty((frames, 2, self._lattice, WIDTH), np.int32)
        carried = np.empty((0, 0, 0), np.int16) if state is None else state
        block = feed(self._scaler, self._timing, raw, history)
        integer_kernel.simulate(self._neurons, block, totals, trace, by_frame, carried)
        return totals, trace, by_frame


def frames_of(design: Design, raw: Samples) -> Samples:
    """The frames that the liquid gets from encoded samples."""
    return (
        raw if design.bank is None else filter_bank.frames_of(design.bank, design.timing.hop, raw)
    )


def trace(design: Design, frames: NDArray[np.int16]) -> Trace:
    """Follow one sample of `frames_of`, of shape (frames, words), or a whole continuous run."""
    simulator = Simulator(design.scaler, design.network, design.timing)
    _, history = simulator.run(Samples.of_series([frames.T]), signals=4)
    return Trace(*history[..., 0].swapaxes(0, 1))


def decide(design: Design, raw: Samples) -> Decisions:
    """The chip's results for encoded samples."""
    raw.check_against(design)
    frames = frames_of(design, raw)
    return (_decide_runs if design.timing.continuous else _decide_frames)(design, frames)


class Stream:
    """A design with a hop, fed an endless log piece by piece."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._simulator = Simulator(design.scaler, design.network, design.timing)
        self.restart()

    def restart(self) -> None:
        """Forget the log so far, as at a gap."""
        design = self._design
        self._bank = design.bank and filter_bank.RunningBank(design.bank, design.channels)
        self._kept = np.empty((0, design.frame_words), np.int16)
        self._next = 0  # where the next window starts, from the first frame kept
        self._state = self._simulator.at_rest()
        self._bins: Integers = np.empty((0, design.network.neurons), np.int32)

    def feed(self, readings: NDArray[np.int16]) -> Decisions:
        """The results of the windows that these raw words, (readings, channels), complete."""
        timing = self._design.timing
        frames = np.concatenate([self._kept, self._bank.feed(readings) if self._bank else readings])
        if timing.continuous:
            return self._run_on(frames)
        windows = Samples.of_log(frames[self._next :], timing.frames, timing.hop)
        following = self._next + len(windows) * timing.hop
        self._kept, self._next = frames[following:].copy(), max(following - len(frames), 0)
        return _decide_frames(self._design, windows)

    def _run_on(self, frames: NDArray[np.int16]) -> Decisions:
        """Here `_next` is where the next bin starts."""
        design, timing = self._design, self._design.timing
        end = len(frames) - (len(frames) - self._next) % timing.hop
        found = [
            read_out(design, _window_totals(timing, self._bins[:0]), np.empty(0, np.int64)).words()
        ]
        for start in range(self._next, end, _BLOCK * timing.hop):
            stop = min(start + _BLOCK * timing.hop, end)
            fresh = self._simulator.resume(self._state, frames[:stop], start)
            bins = np.concatenate([self._bins, fresh])
            totals, self._bins = (
                _window_totals(timing, bins),
                bins[max(len(bins) + 1 - timing.bins, 0) :],
            )
            found.append(read_out(design, totals, np.full(len(totals), timing.frames)).words())
        self._next = min(end, int(design.scaler.lag.max()))
        self._kept = frames[end - self._next :].copy()
        return Decisions.from_words(design, np.vstack(found))


def _window_totals(timing: Timing, bins: Integers) -> Integers:
    """The running counts of every whole window, from the counts of successive bins."""
    starts = np.arange(len(bins) + 1 - timing.bins)
    return bins[starts[:, None] + np.arange(timing.bins)].cumsum(axis=1)


def _decide_runs(design: Design, frames: Samples) -> Decisions:
    """Short runs go side by side, and a long one in pieces."""
    timing, runs = design.timing, frames.unbroken_runs(design.timing.hop) if len(frames) else []
    starts = np.array([run[0] for run in runs], np.int64)
    sizes = np.array([len(run) for run in runs], np.int64)
    whole = Samples(frames.values, starts, (sizes - 1) * timing.hop + timing.frames)
    words, firsts = np.empty((len(frames), packet_words(design)), np.int64), sizes.cumsum() - sizes
    simulator = Simulator(design.scaler, design.network, timing)

    def work(block: Integers) -> None:
        if sizes[block].max() > _BLOCK:
            for run in block:
                words[firsts[run] :][: sizes[run]] = (
                    Stream(design)._run_on(whole.frames(run)).words()
                )
            return
        for run, running in zip(block, simulator.run(whole.take(block))[0], strict=True):
            totals = _window_totals(timing, np.diff(running, axis=0, prepend=0))[: sizes[run]]
            read = read_out(design, totals, np.full(len(totals), timing.frames))
            words[firsts[run] :][: sizes[run]] = read.words()

    run_blocks(work, whole, WIDTH)
    return Decisions.from_words(design, words)


def _decide_frames(design: Design, raw: Samples) -> Decisions:
    simulator = Simulator(design.scaler, design.network, design.timing)
    count, tasks = len(raw), design.tasks
    result = Decisions(
        scores=tuple(np.empty((count, len(task.classes)), np.int64) for task in tasks),
        classes=np.empty((count, len(tasks)), np.int16),
        margins=np.empty((count, len(tasks)), np.int64),
        looks=np.empty(count, np.int8),
    )

    def work(block: Integers) -> None:
        totals, _ = simulator.run(raw.take(block))
        read = read_out(design, totals, raw.lengths[block])
        for scores, part in zip(result.scores, read.scores, strict=True):
            scores[block] = part
        result.classes[block], result.margins[block] = read.classes, read.margins
        result.looks[block] = read.looks

    run_blocks(work, raw, _BLOCK)
    return result


def reduced_states(design: Design, totals: Integers) -> Integers:
    """What the tasks weigh, from running spike counts: (samples, looks, readout width)."""
    states = (totals if design.timing.looks > 1 else by_bin(totals)[:, None]).astype(np.int64)
    if design.basis is None:
        return states
    projected = states.reshape(-1, design.basis.shape[1]) @ design.basis.T
    return projected.reshape(*states.shape[:2], design.readout_width)


def scores_by_look(design: Design, totals: Integers, lengths: Integers) -> list[Integers]:
    """Each task's scores, (samples, looks, classes), from running counts and lengths in frames."""
    states = reduced_states(design, totals)
    frames = lengths[:, None, None].astype(np.int64)
    scores = [states @ task.weights.T + task.bias * frames for task in design.tasks]
    for task, own in zip(design.tasks, scores, strict=True):
        if task.prototypes is not None:
            own[:, 0, 1] = distances(task.prototypes, states[:, 0], lengths)
    return scores


def distances(prototypes: Prototypes, states: Integers, lengths: Integers) -> Integers:
    """To the nearest prototype, from reduced states of shape (samples, readout width)."""
    places, frames = states @ prototypes.weights.T, lengths[:, None].astype(np.int64)
    sums = [abs(places + bias * frames).sum(axis=1) for bias in prototypes.bias]
    return np.min(sums, axis=0) >> formats.DISTANCE_SHIFT


def read_out(design: Design, totals: Integers, lengths: Integers) -> Decisions:
    """Scores, winners and margins at the look where each sample ends."""
    scores = scores_by_look(design, totals, lengths)
    margins = np.stack([winning_margin(task) for task in scores], axis=2)

    settled = np.all(margins >= [task.early_margin for task in design.tasks], axis=2)
    settled[:, -1] = True
    sample, look = np.arange(len(totals)), settled.argmax(axis=1)
    scores, margins = [task[sample, look] for task in scores], margins[sample, look]
    winners = np.stack([task.argmax(axis=1) for task in scores], axis=1)
    rejected = margins < [task.reject_margin for task in design.tasks]
    return Decisions(
        tuple(scores), np.where(rejected, formats.REJECTED, winners), margins, look + 1
    )


def winning_margin(scores: Integers) -> Integers:
    """The best score less the second best, along the last axis."""
    ranked = np.sort(scores, axis=-1)
    return ranked[..., -1] - ranked[..., -2]


def make_vectors(design: Design, count: int = 8) -> Vectors:
    """Synthetic samples across the input range, with their results. They hold no user data."""
    rng, timing, scaler = np.random.default_rng(0), design.timing, design.scaler
    lengths = np.full(count, timing.frames)
    if not timing.frames:
        lengths = rng.integers(1, min(_VECTOR_FRAMES, timing.max_frames) + 1, count)
    starts = np.arange(count) * timing.hop if timing.hop else lengths.cumsum() - lengths

    starts, lengths = starts * design.stride, lengths * design.stride
    noise = rng.normal(0, 0.5, (starts[-1] + lengths[-1], design.channels))
    middle, reach = np.zeros(design.channels), np.ones(design.channels)
    if design.bank is None:
        direct = (scaler.lag == 0) & (scaler.scale != 0)
        middle[scaler.channel[direct]] = scaler.centre[direct]
        half_range = formats.CODE_MIDDLE << formats.SCALE_SHIFT
        reach[scaler.channel[direct]] = half_range / np.abs(scaler.scale[direct].astype(int))
    else:
        loudness = 2 ** rng.uniform(2, 14, (len(noise) // design.stride, design.channels))
        reach = loudness.repeat(design.stride, axis=0)
    words = np.rint(middle + reach * noise).clip(*formats.signed_range(formats.RAW_BITS))
    raw = Samples(words.astype(np.int16), starts, lengths, is_encoded=True)
    return Vectors(raw, decide(design, raw))
