"""`cosimulate`: a user's design on a user's data, against the golden model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenliquid.boards import Board, Target, find_board
from eigenliquid.boards.plan.costs import hosted_footprint
from eigenliquid.boards.trained import Trained, design_of
from eigenliquid.cosim.bench.checker import Outcome
from eigenliquid.cosim.bench.messages import UPDATE
from eigenliquid.cosim.bench.script import Run
from eigenliquid.cosim.bench.subject import Subject, simulate
from eigenliquid.cosim.report import CosimReport
from eigenliquid.cosim.sample_counts import affordable, default_samples
from eigenliquid.cosim.simulators.catalogue import choose
from eigenliquid.hw.core.placement import IN_BLOCK_RAM
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)

_LEAST_TIMED = 3  # samples: one under stalls, and two to time
_NO_SAMPLES = "A cosimulation needs at least one sample."
_ONE_STALLED_IN = 8  # where samples differ in time, so that all must also run back to back
_LONGEST_TRACE = 1 << 26  # updates in one sample: about 1 GB of golden states


def cosimulate(
    design: Trained,
    data: Any,
    simulator: str | None = None,
    lanes: int | None = None,
    *,
    samples: int | None = None,
    board: str | Board | None = None,
    netlist: bool = False,
    waveform: str | Path | None = None,
    seed: int = 0,
    **spare: int,
) -> CosimReport:
    """Simulate a design's core on `data`, which is what `LiquidClassifier.predict` takes.

    `design` may also be a `Model` or a fitted estimator. `samples` is by default as many as the
    simulator runs in about a minute.

    `simulator` is "native", "verilator", "icarus" or "amaranth", by default the first
    that can run. `lanes` is by default what `board` holds, or 1. The memories lie as on `board`,
    and `spare` raises the capacity as in a build. With `netlist`, the core is first synthesised for
    the board's chip. A mismatch leaves a VCD file at `waveform`. `seed` draws the stalls.
    """
    design = design_of(design)
    raw = encoded(design, data)
    name = choose(simulator, netlist=netlist)
    if samples is not None and samples < 1:
        raise InputError(_NO_SAMPLES)
    target = Target(find_board(board or "icebreaker"), lanes, spare=spare)
    capacity = target.capacity(design, 1 if lanes is None and not board else None)
    numbers = _pick(design, raw, samples or default_samples(design, capacity, raw, name, netlist))
    placement = IN_BLOCK_RAM
    if board or netlist:
        placement = hosted_footprint(capacity, target.board).placement
    subject = Subject(capacity, design, placement=placement)
    if netlist:
        _log.info("Synthesising the netlist.")
        subject = subject.synthesised(target.board.chip)
    elif design.neuron_updates(_longest_trace(design, raw.take(numbers))) > _LONGEST_TRACE:
        _log.warning("These samples are too long to compare every state, so only results are.")
        subject = replace(subject, probed=False)
    elif capacity.layers * capacity.neurons > 1 << UPDATE["neuron"]:
        _log.warning("This stack has too many neurons to compare every state, so only results are.")
        subject = replace(subject, probed=False)

    if len(numbers) == 1 and affordable(design, capacity, raw, name, netlist) < _LEAST_TIMED:
        runs = [Run(design=design, raw=raw.take(numbers), numbers=numbers)]
    else:
        runs = _plan(design, raw, numbers, seed)
    outcome = simulate(name, subject, runs)
    waves = Path(waveform) if waveform and outcome.first else None
    if waves:
        _leave_waveform(name, subject, runs, outcome, waves)
    cycles, updates = _throughput(runs[-1], outcome)
    return CosimReport(
        simulator=name,
        netlist=netlist,
        lanes=capacity.lanes,
        samples=len(numbers),
        samples_given=len(raw),
        mismatches=len(outcome.failed),
        first_mismatch=outcome.first,
        states_compared=outcome.updates,
        cycles_per_sample=cycles,
        neuron_updates_per_sample=updates,
        waveform=waves,
    )


def encoded(design: Design, data: Any) -> Samples:
    """What an estimator's `predict` takes, as raw words. `Samples` of int16 are that already."""
    if not isinstance(data, Samples):
        from eigenliquid.model.data.arrays import as_samples  # scikit-learn is slow to import

        data = as_samples(data)
    elif data.values.dtype == np.int16:
        data = replace(data, is_encoded=True)
    if not len(data):
        raise InputError(_NO_SAMPLES)
    return data.encoded(design)


def _longest_trace(design: Design, raw: Samples) -> int:
    """The most frames that the liquid runs from rest."""
    timing = design.timing
    if not timing.continuous:
        return int(raw.lengths.max()) // design.stride
    windows = max(map(len, raw.unbroken_runs(timing.hop * design.stride)))
    return timing.frames + (windows - 1) * timing.hop


def _pick(design: Design, raw: Samples, count: int) -> Integers:
    """Samples spread over the data, which is often sorted by class, or the start of a stream."""
    count = min(count, len(raw))
    return np.arange(count) if design.timing.hop else np.arange(count) * len(raw) // count


def _plan(design: Design, raw: Samples, numbers: Integers, seed: int) -> list[Run]:
    """Runs under stalls, then one back to back whose first sample only fills the pipeline."""
    timing = design.timing
    if timing.hop:
        stalled, timed = numbers, numbers[[0, 0]]
        window, hop = timing.frames * design.stride, timing.hop * design.stride
        log = np.resize(raw.frames(numbers[0]), (window + hop, design.channels))
        timed_raw = replace(Samples.of_log(log, window, hop), is_encoded=True)
    else:
        if timing.frames and timing.looks == 1:  # every sample takes the same time
            stalled, timed = numbers[: max(len(numbers) - 2, 1)], np.resize(numbers[-2:], 2)
        else:
            stalled, timed = numbers[::_ONE_STALLED_IN], np.resize(numbers, max(len(numbers), 2))
        timed_raw = raw.take(timed)
    return [
        *Run(design=design, raw=raw.take(stalled), numbers=stalled, stalls=seed).unbroken(),
        Run(design=design, raw=timed_raw, numbers=timed),
    ]


def _throughput(timed: Run, outcome: Outcome) -> tuple[float | None, float | None]:
    """Mean cycles from one result to the next, and mean updates up to the deciding look."""
    times, design = outcome.packet_times[-1], timed.design
    if len(times) != len(timed.raw) or len(times) < 2:
        return None, None
    lengths = timed.raw.lengths // design.stride
    frames = (lengths * outcome.looks[-1].astype(int))[1:].mean() / design.timing.looks
    if design.timing.continuous:
        frames = design.timing.hop
    return (times[-1] - times[0]) / (len(times) - 1), design.neuron_updates(1) * float(frames)


def _leave_waveform(
    name: str, subject: Subject, runs: Sequence[Run], outcome: Outcome, path: Path
) -> None:
    """Replay the first wrong sample and the one before it or, if they pass alone, everything."""
    index, sample = map(int, outcome.first_at[:2])
    run, near = runs[index], slice(max(sample - 1, 0), sample + 1)
    excerpt = replace(run, raw=run.raw.take(near), numbers=run.numbers[near])
    if not simulate(name, subject, [excerpt], waveform=path, fail_fast=True).first:
        simulate(name, subject, runs, waveform=path, fail_fast=True)
