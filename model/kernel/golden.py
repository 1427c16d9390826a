"""The golden model: what the chip must compute, in integers only. A fast `specification`.

Other packages take all of it from here. Its parts are `simulator`, `scoring` and `streams`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples, Vectors
from eigenliquid.model.kernel import front_end
from eigenliquid.model.kernel.scoring import (
    bypassed_states,
    decide_samples,
    input_sums,
    read_out,
    reduced_states,
    scores_by_look,
    winning_margin,
)
from eigenliquid.model.kernel.simulator import StackSimulator
from eigenliquid.model.kernel.sleep import RunningSleep
from eigenliquid.model.kernel.streams import Activity, Stream, decide_runs, decide_streams
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.timing import Timing

__all__ = [
    "Activity",
    "StackSimulator",
    "Stream",
    "Trace",
    "bypassed_states",
    "decide",
    "frames_heard",
    "frames_of",
    "input_sums",
    "make_vectors",
    "read_out",
    "reduced_states",
    "scores_by_look",
    "streams_of",
    "totals_of",
    "trace",
    "weighed_states",
    "winning_margin",
]

_VECTOR_FRAMES = 6  # synthetic series are short, so that slow simulators can run them


@dataclass(frozen=True, eq=False)
class Trace:
    """Every neuron after every step, of shape (steps, neurons): the lattices, then any inputs."""

    spike: Integers
    potential: Integers
    recovery: Integers
    synapse: Integers


def frames_of(design: Design, raw: Samples) -> Samples:
    """The frames that the liquid gets from encoded samples."""
    return front_end.frames_of(design.front_end, design.timing.hop, raw)


def frames_heard(design: Design, raw: Samples) -> NDArray[np.int16]:
    """All that continuous liquids get from one unbroken run of encoded windows."""
    readings = raw.values[raw.starts[0] : raw.starts[-1] + raw.lengths[-1]]
    running, sleep = front_end.RunningFrontEnd(design.front_end), design.front_end.sleep
    frames = running.feed(readings)
    if sleep is None:
        return frames
    return RunningSleep(sleep, design.timing.hop, design.frame_words).feed(
        frames, running.unlevelled
    )


def trace(design: Design, frames: NDArray[np.int16]) -> Trace:
    """Follow one sample of `frames_of`, of shape (frames, words), or a whole continuous run."""
    simulator = StackSimulator(design.liquids, design.timing)
    return Trace(*simulator.signals(Samples.of_series([frames.T]), 4)[0].swapaxes(0, 1))


def totals_of(design: Design, frames: Samples) -> Integers:
    """What `read_out` takes, for samples of `frames_of` that each start from rest."""
    return StackSimulator(design.liquids, design.timing).totals(frames)


def weighed_states(design: Design, frames: Samples) -> Integers:
    """What the tasks weigh, for samples of `frames_of` that each start from rest.

    That is (samples, looks, readout width). A continuous liquid gives each one's last whole window.
    """
    timing, totals = design.timing, totals_of(design, frames)
    if timing.continuous:
        edges = frames.lengths[:, None] // timing.hop + np.arange(-timing.bins, 1)
        totals = np.pad(totals, ((0, 0), (1, 0), (0, 0)))[np.arange(len(frames))[:, None], edges]
        totals = totals[:, 1:] - totals[:, :1]
    return reduced_states(design, totals)


def streams_of(liquids: Sequence[Layer], timing: Timing, frames: Samples) -> Samples:
    """The stream after the first liquids of a stack, frame by frame, each sample from rest."""
    return StackSimulator(liquids, timing, streams=True).stream(frames)


def decide(design: Design, raw: Samples) -> Decisions:
    """The chip's results for encoded samples."""
    raw.check_against(design)
    if design.front_end.sleep:
        return decide_streams(design, raw)
    frames = frames_of(design, raw)
    bypassed = bypassed_states(design, frames, raw)
    decider = decide_runs if design.timing.continuous else decide_samples
    return decider(design, StackSimulator(design.liquids, design.timing), frames, bypassed)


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
