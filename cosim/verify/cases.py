"""Seeded test cases: a core of random sizes, and random designs to run through it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from eigenliquid.cosim.bench.script import Run
from eigenliquid.cosim.bench.subject import Subject
from eigenliquid.cosim.verify.corners import CORNERS, extreme_samples, with_close_thresholds
from eigenliquid.model.contract import limits
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design, Timing
from eigenliquid.model.liquid.random_design import random_design, random_samples

DESIGNS_PER_CORE = 20  # compiling a core takes far longer than running a design on it
_ROW_KINDS = ("table", "early")
_KINDS = (*_ROW_KINDS, "series", "ragged", "stream")
_MOST_SAMPLES = 12
_STAGE_SHARE = 0.4  # of the cores have each optional stage
_CONTINUOUS_SHARE = 0.25
_MOST_STRIDE = 6

# Most sizes of a core are small, which is where off-by-one faults are. Some are large.
_SMALL = {
    "rows": 9, "columns": 9, "inputs": 9, "tasks": 4, "classes": 7, "bits": limits.MAX_BITS,
    "steps": 96, "frames": 12, "bins": 4, "looks": 5, "dimension": 9, "history": 64,
    "bands": 5, "prototypes": 4, "residuals": 7,
}  # fmt: skip
_LARGE = {
    "rows": 24, "columns": 24, "inputs": 70, "tasks": 20, "classes": 40, "steps": 600,
    "frames": 100, "bins": 7, "looks": limits.MAX_PARTS, "dimension": 40, "history": 1100,
    "bands": 24, "prototypes": limits.MAX_PROTOTYPES, "residuals": limits.MAX_RESIDUALS,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Case:
    """A core that is built with its first design. The others go in through the write port."""

    subject: Subject
    runs: list[Run]
    traits: list[set[str]]  # for each design, what it exercises


def draw_case(seed: int, designs: int = DESIGNS_PER_CORE, updates: int = 10_000) -> Case:
    """The case of a seed. Each design runs for about so many neuron updates."""
    rng = np.random.default_rng(seed)
    bounds: dict[str, Any] = _SMALL | {n: size for n, size in _LARGE.items() if rng.random() < 0.06}
    for side in ("rows", "columns"):
        bounds[side] = _size(rng, limits.MIN_SIDE, bounds[side])
    bank, graded, shared = (rng.random(3) < _STAGE_SHARE).tolist()
    bounds["bands"] *= bank
    if rng.random() > _STAGE_SHARE:
        bounds["prototypes"] = bounds["residuals"] = 0
    bounds["continuous"] = bool(rng.random() < _CONTINUOUS_SHARE)
    first = _sized_design(rng, Capacity(lanes=1, graded=graded, shared=shared, **bounds))

    lanes = _size(rng, 1, bounds["columns"] if rng.random() < 0.3 else limits.MIN_SIDE)
    capacity = Capacity.of(first, lanes=lanes)
    if rng.random() < 0.5:
        sizes = [name for name in bounds if name not in ("rows", "columns", "continuous")]
        spare = {name: _size(rng, getattr(capacity, name), bounds[name]) for name in sizes}
        for name in ("prototypes", "residuals"):  # a core has both or neither
            spare[name] = spare[name] or min(bounds[name], 1)
        capacity = Capacity.of(first, lanes=lanes, **spare)
    return fill_case(rng, capacity, designs, updates, first)


def fill_case(
    rng: Generator, capacity: Capacity, designs: int, updates: int, first: Design | None = None
) -> Case:
    """Random designs for a given core, each with samples, stalls and perhaps an interruption."""
    runs: list[Run] = []
    traits = []
    for index in range(designs):
        corner = str(rng.choice(["ordinary", "anywhere", *CORNERS]))
        design = first if first and not index else _sized_design(rng, capacity)
        design = CORNERS[corner](rng, design)
        count = updates // design.neuron_updates(design.timing.max_frames)
        raw = random_samples(rng, design, int(np.clip(count, 2, _MOST_SAMPLES)))
        if corner in ("anywhere", "saturated"):
            raw = extreme_samples(rng, raw)
        elif design.bank is not None:  # only a faint signal shows the filters' rounding
            raw = replace(raw, values=raw.values >> int(rng.integers(12)))
        design = with_close_thresholds(rng, design, raw)

        stalls = int(rng.integers(1 << 31)) if rng.random() < 0.7 else None
        numbers = index * _MOST_SAMPLES + np.arange(len(raw))
        run = Run(design=design, raw=raw, numbers=numbers, stalls=stalls, load=index > 0)
        interruption = rng.choice(["uninterrupted", "restart", "reset"], p=[0.5, 0.35, 0.15])
        if interruption != "uninterrupted":
            runs.append(replace(run, cut=rng.random()))
            reset = interruption == "reset"
            run = replace(run, reset=reset, load=reset and run.load)
        runs.append(run)
        pace = "back to back" if stalls is None else "stalled"
        traits.append(
            {
                corner,
                _kind(design.timing),
                design.layout,
                str(interruption),
                pace,
                *design.later_stages(),
            }
        )
    return Case(Subject(capacity, runs[0].design), runs, traits)


def design_of(sample_number: int) -> int:
    """Which design of its case a sample belongs to."""
    return sample_number // _MOST_SAMPLES


def _size(rng: Generator, least: int, most: int) -> int:
    """A size in a range, with its two ends favoured."""
    return int(rng.choice([least, most, int(rng.integers(least, most + 1))], p=[0.2, 0.25, 0.55]))


def _sized_design(rng: Generator, most: Capacity) -> Design:
    timing = _timing(rng, most)
    replays = timing.hop and not timing.continuous
    kept = timing.frames if replays else 1
    room = min(most.inputs, most.history // kept)  # for the words of a frame
    bands = _size(rng, 1, min(most.bands, room)) if most.bands else 0
    channels = _size(rng, 1, room // (bands or 1))
    words = channels * (bands or 1)
    longest_lag = timing.frames + 1 if replays else most.history // words - 1
    longest_lag *= most.frames > 1
    states = most.neurons * (1 if most.shared else timing.bins)
    factored = most.shared or (most.dimension and rng.random() < 0.45)
    measured = most.prototypes > 0 and timing.looks == 1 and rng.random() < 0.8
    return random_design(
        rng,
        rows=most.rows,
        columns=most.columns,
        channels=channels,
        inputs=_size(rng, 1, most.inputs),
        max_lag=_size(rng, 0, min(longest_lag, 2 * timing.max_frames, limits.MAX_LAG)),
        classes=[_size(rng, 2, most.classes) for _ in range(_size(rng, 1, most.tasks))],
        bits=_size(rng, limits.MIN_BITS, most.bits),
        dimension=_size(rng, 1, min(most.dimension, states)) if factored else 0,
        timing=timing,
        graded=most.graded,
        shared=most.shared,
        bands=bands,
        stride=_size(rng, 1, _MOST_STRIDE),
        prototypes=_size(rng, 1, most.prototypes) if measured else 0,
        residuals=_size(rng, 1, most.residuals) if measured else 0,
        number=timing.looks == 1 and rng.random() < 0.2,
    )


def _timing(rng: Generator, most: Capacity) -> Timing:
    if most.continuous:
        return _continuous_timing(rng, most)
    kind = rng.choice(_KINDS if most.frames > 1 else _ROW_KINDS)
    looks = _size(rng, 1, min(most.looks, most.steps)) if kind == "early" else 1
    bins = 1 if kind == "early" else _size(rng, 1, min(most.bins, most.steps))
    parts = bins * looks
    longest = min(
        most.frames, most.steps // parts, most.history if kind == "stream" else most.frames
    )
    frames = 1 if kind in _ROW_KINDS else _size(rng, 1, longest)
    ticks = most.steps // (parts * frames)
    # A very short sample tests the hand-over, but no neuron has time to fire in it.
    ticks = _size(rng, 1 if rng.random() < 0.3 else (ticks + 1) // 2, ticks)
    return Timing(
        steps_per_frame=parts * ticks,
        frames=0 if kind == "ragged" else frames,
        max_frames=frames,
        hop=_size(rng, 1, frames + 2) if kind == "stream" else 0,
        bins=bins,
        looks=looks,
    )


def _continuous_timing(rng: Generator, most: Capacity) -> Timing:
    bins = _size(rng, 1, min(most.bins, most.frames, math.isqrt(most.steps)))
    hop = _size(rng, 1, min(most.frames // bins, most.steps // bins**2))
    return Timing(
        steps_per_frame=bins * _size(rng, 1, most.steps // (bins**2 * hop)),
        frames=bins * hop,
        max_frames=bins * hop,
        hop=hop,
        bins=bins,
        continuous=True,
    )


def _kind(timing: Timing) -> str:
    if timing.hop:
        return "stream"
    if timing.looks > 1:
        return "early"
    return {0: "ragged", 1: "table"}.get(timing.frames, "series")
