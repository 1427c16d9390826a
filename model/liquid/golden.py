"""The golden model: what the chip must compute, in integers only."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Integers, Network, Scaler, Timing
from eigenliquid.model.contract.samples import Decisions, Samples, Vectors
from eigenliquid.model.liquid import integer_kernel
from eigenliquid.model.liquid.batches import by_bin, feed, run_blocks

_BLOCK = 1024  # samples in one call of the kernel, so that Python's share of the time is small
_VECTOR_FRAMES = 6  # synthetic series are short, so that slow simulators can run them


@dataclass(frozen=True, eq=False)
class Trace:
    """Every neuron after every step, of shape (steps, neurons + inputs), the lattice first."""

    spike: Integers
    potential: Integers
    recovery: Integers
    synapse: Integers


class Simulator:
    """The integer liquid, ready to run encoded samples."""

    def __init__(self, scaler: Scaler, network: Network, timing: Timing) -> None:
        self._scaler, self._timing, self._lattice = scaler, timing, network.neurons
        self._neurons = integer_kernel.prepare(network)

    def totals(self, raw: Samples) -> Integers:
        """Running spike counts at the end of each part: (samples, parts, neurons)."""
        totals = np.empty((len(raw), self._timing.parts, self._lattice), np.int32)

        def work(block: Integers) -> None:
            totals[block] = self.run(raw.take(block))[0]

        run_blocks(work, raw, _BLOCK)
        return totals

    def run(self, raw: Samples, signals: int = 0) -> tuple[Integers, NDArray[np.int16]]:
        """One block on this thread: its totals, and (steps, signals, neurons, samples).

        The signals are the first of spike, potential, recovery and synapse.
        """
        steps = raw.lengths.max() * self._timing.steps_per_frame if signals else 0
        totals = np.empty((len(raw), self._timing.parts, self._lattice), np.int32)
        history = np.empty((steps, signals, len(self._neurons.gain), len(raw)), np.int16)
        block = feed(self._scaler, self._timing, raw)
        integer_kernel.simulate(self._neurons, block, totals, history)
        return totals, history


def trace(design: Design, frames: NDArray[np.int16]) -> Trace:
    """Follow one encoded sample, of shape (frames, channels), to its last step."""
    simulator = Simulator(design.scaler, design.network, design.timing)
    _, history = simulator.run(Samples.of_series([frames.T]), signals=4)
    return Trace(*history[..., 0].swapaxes(0, 1))


def decide(design: Design, raw: Samples) -> Decisions:
    """The chip's results for encoded samples."""
    raw.check_against(design)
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


def scores_by_look(design: Design, totals: Integers, lengths: Integers) -> list[Integers]:
    """Each task's scores from running spike counts: (samples, looks, classes)."""
    states = (totals if design.timing.looks > 1 else by_bin(totals)[:, None]).astype(np.int64)
    if design.basis is not None:
        states = states @ design.basis.T
    frames = lengths[:, None, None].astype(np.int64)
    return [states @ task.weights.T + task.bias * frames for task in design.tasks]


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

    middle, reach = np.zeros(design.channels), np.ones(design.channels)
    direct = (scaler.lag == 0) & (scaler.scale != 0)
    middle[scaler.channel[direct]] = scaler.centre[direct]
    half_range = formats.CODE_MIDDLE << formats.SCALE_SHIFT
    reach[scaler.channel[direct]] = half_range / np.abs(scaler.scale[direct].astype(int))
    values = middle + reach * rng.normal(0, 0.5, (starts[-1] + lengths[-1], design.channels))
    words = np.rint(values).clip(*formats.signed_range(formats.RAW_BITS)).astype(np.int16)
    raw = Samples(words, starts, lengths)
    return Vectors(raw, decide(design, raw))
