"""Seeded test cases: a core of random sizes, and random designs to run through it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from eigenliquid.boards.families.ice40 import UP5K
from eigenliquid.boards.plan.memory_placing import single_port_choices
from eigenliquid.cosim.bench.expected import raised_and_shown
from eigenliquid.cosim.bench.script import Run
from eigenliquid.cosim.bench.subject import Subject
from eigenliquid.cosim.verify import rules
from eigenliquid.cosim.verify.corners import (
    CORNERS,
    extreme_samples,
    with_bases,
    with_close_limits,
    with_close_thresholds,
)
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.model.chip import limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.liquid.random_front_end import with_light_sleep, with_random_front_end
from eigenliquid.model.stages.sleep import HOP_BITS, MEAN_SHIFT
from eigenliquid.model.stages.timing import Timing

DESIGNS_PER_CORE = 50  # compiling a core takes far longer than running a design on it
_ROW_KINDS = ("table", "early")
_KINDS = (*_ROW_KINDS, "series", "ragged", "stream")
_MOST_SAMPLES = 12
_NUMBERS_PER_DESIGN = 1000  # for its samples
_STAGE_SHARE = 0.4  # of the cores have each optional stage
_CONTINUOUS_SHARE = 0.25
_LEARNING_SHARE = 0.3
_BYPASS_SHARE = 0.75  # of those with an anomaly score
_PLACED_SHARE = 0.45
_STACK_EVERY, _SLEEPING_EVERY = 3, 2  # seeds
_LONE_SHARE = 0.2  # of a stacked core's designs may have one layer
_MOST_REGISTER_BITS = 256
_MOST_STRIDE = 6
_LARGE_LATTICE_SHARE = 0.06
_LARGEST_SIDE = 32
_LARGEST_EVERY = 25  # seeds

# Most sizes of a core are small, which is where off-by-one faults are. Some are large.
_SMALL = {
    "rows": 9, "columns": 9, "inputs": 9, "tasks": 4, "classes": 7, "bits": limits.MAX_BITS,
    "steps": 96, "frames": 12, "bins": 4, "looks": 5, "dimension": 9, "history": 64,
    "bands": 5, "prototypes": 4, "residuals": 7, "bypassed": 9,
}  # fmt: skip
_LARGE = {
    "rows": _LARGEST_SIDE, "columns": _LARGEST_SIDE,
    "inputs": 70, "tasks": 20, "classes": 40, "steps": 600,
    "frames": 100, "bins": 7, "looks": limits.MAX_PARTS, "dimension": 40, "history": 1100,
    "bands": 24, "prototypes": limits.MAX_PROTOTYPES, "residuals": limits.MAX_RESIDUALS,
    "bypassed": 70,
}  # fmt: skip
# Loading and reading out take a clock for each bit of a class, so a large lattice has little else.
_WITH_A_LARGE_LATTICE = _SMALL | {"tasks": 2, "classes": 3, "steps": 32, "bins": 2, "dimension": 3}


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
    largest = (seed + 1) % _LARGEST_EVERY == 0
    if rng.random() < _LARGE_LATTICE_SHARE or largest:
        sides = rng.integers(_SMALL["rows"] + 1, _LARGEST_SIDE, 2, endpoint=True)
        rows, columns = [_LARGEST_SIDE] * 2 if largest else sides.tolist()
        bounds = _WITH_A_LARGE_LATTICE | {"rows": rows, "columns": columns}
    bounds["bins"] = min(bounds["bins"], limits.MAX_STATES // (bounds["rows"] * bounds["columns"]))
    bank, graded, shared = (rng.random(3) < _STAGE_SHARE).tolist()
    bounds["bands"] *= bank
    if rng.random() > _STAGE_SHARE:
        bounds["prototypes"] = bounds["residuals"] = 0
    if not bounds["prototypes"] or rng.random() > _BYPASS_SHARE:
        bounds["bypassed"] = 0
    bounds["continuous"] = bool(rng.random() < _CONTINUOUS_SHARE)
    if learns := bool(rng.random() < _LEARNING_SHARE):
        bounds |= {"looks": 1, "bits": _size(rng, limits.MIN_BITS, bounds["bits"])}
    stages: dict[str, Any] = {"graded": graded, "shared": shared, "learns": learns}
    if stacked := (seed + 1) % _STACK_EVERY == 0:
        stages |= {"graded": True, "shared": True, "frame_steps": bounds["steps"]}
        bounds |= {"layers": _size(rng, 2, limits.MAX_LIQUIDS), "looks": 1, "bypassed": 0}
        bounds["history"] *= bounds["layers"]
    if bank:
        stages |= {
            "levelled": bool(rng.integers(2)),
            "halvings": _size(rng, 0, limits.MAX_HALVINGS),
        }
    if bank and bounds["continuous"] and not (learns or bounds["bypassed"]):
        stages["held"] = limits.MAX_HISTORY
    while (first := sized_design(rng, Capacity(lanes=1, **stages, **bounds))).stacked != stacked:
        pass

    lanes = _size(rng, 1, bounds["columns"] if rng.random() < 0.3 else limits.MIN_SIDE)
    capacity = Capacity.of(first, lanes=lanes)
    if rng.random() < 0.5:
        sizes = [name for name in bounds if name not in ("rows", "columns", "continuous")]
        spare = {name: _size(rng, getattr(capacity, name), bounds[name]) for name in sizes}
        for name in ("prototypes", "residuals"):  # a core has both or neither
            spare[name] = spare[name] or min(bounds[name], 1)
        capacity = Capacity.of(first, lanes=lanes, **spare)
    events = bool(rng.random() < _STAGE_SHARE)
    capacity = replace(capacity, learns=learns, trimmed=0)
    placement = _placement(rng, capacity) if rng.random() < _PLACED_SHARE else IN_BLOCK_RAM
    case = fill_case(rng, capacity, designs, updates, first, events=events)
    if placement.allows_twin_counts(capacity) and rng.random() < 0.5:
        placement = replace(placement, twin_counts=True)
    subject = replace(case.subject, placement=placement, sleeps=seed % _SLEEPING_EVERY > 0)
    return Case(subject, case.runs, [traits | _core_traits(subject) for traits in case.traits])


def _placement(rng: Generator, capacity: Capacity) -> MemoryPlacement:
    """Often as many memories as an UltraPlus's single-port RAMs hold, and some in flip-flops."""
    choices = sorted(single_port_choices(capacity, UP5K), key=lambda each: len(each.single_port))
    packed = choices[-1 - int(len(choices) * rng.random() ** 2)]
    registers = (
        name
        for name, shape in memory_map.shapes(capacity).items()
        if shape.block and shape.width * shape.depth <= _MOST_REGISTER_BITS
        if name not in packed.single_port and rng.random() < 0.5
    )
    return replace(packed, registers=frozenset(registers))


def _core_traits(subject: Subject) -> set[str]:
    capacity, placement = subject.capacity, subject.placement
    traits = {
        "sleeps": subject.sleeps,
        "several lanes": capacity.lanes > 1,
        "over 4 lanes": capacity.lanes > 4,
        "side over 9": max(capacity.rows, capacity.columns) > _SMALL["rows"],
        "32x32": capacity.neurons == _LARGEST_SIDE**2,
        "single-port RAM": placement.rams,
        "RAM in turns": any(len(ram) > 1 for ram in placement.rams),
        "flash boot": placement.copied(capacity),
        "twin counts": placement.twin_counts,
        "memory in flip-flops": placement.registers,
    }
    return {name for name, has in traits.items() if has}


def fill_case(
    rng: Generator,
    capacity: Capacity,
    designs: int,
    updates: int,
    first: Design | None = None,
    *,
    events: bool = False,
    most_samples: int = _MOST_SAMPLES,
) -> Case:
    """Random designs for a given core, each with samples, stalls and perhaps an interruption."""
    runs: list[Run] = []
    traits = []
    for index in range(designs):
        corner = str(rng.choice(["ordinary", "anywhere", *CORNERS]))
        design = first if first and not index else sized_design(rng, capacity)
        design = CORNERS[corner](rng, design)
        if capacity.stacked:
            design = with_bases(design, design.liquids, [each.basis for each in design.liquids])
        count = updates // design.neuron_updates(design.timing.max_frames)
        count = int(np.clip(count, 2, most_samples))
        if sleep := design.front_end.sleep:  # to learn the usual loudness, to sleep and to wake
            count = (4 << MEAN_SHIFT) // design.timing.hop + 3 * sleep.patience
        raw = random_samples(rng, design, count)
        if extreme := corner in ("anywhere", "saturated"):
            raw = extreme_samples(rng, raw)
        elif design.bank is not None:  # only a faint signal shows the filters' rounding
            raw = replace(raw, values=raw.values >> int(rng.integers(12)))
        design = with_close_limits(rng, with_light_sleep(design, raw), raw)
        if corner == "ordinary" and rng.random() < 0.8:
            design = rules.with_even_classes(design, raw)
        design = with_close_thresholds(rng, design, raw)
        if events:
            design = rules.with_events(rng, design, raw)
        if capacity.learns:
            design = rules.with_learning(rng, design, raw, extreme=extreme)

        stalls = int(rng.integers(1 << 31)) if rng.random() < 0.7 else None
        numbers = index * _NUMBERS_PER_DESIGN + np.arange(len(raw))
        run = Run(
            design=design, raw=raw, numbers=numbers, stalls=stalls, load=index > 0, events=events
        )
        interruption = rng.choice(["uninterrupted", "restart", "reset"], p=[0.5, 0.35, 0.15])
        if interruption != "uninterrupted":
            runs.append(replace(run, cut=rng.random()))
            reset = interruption == "reset"
            run = replace(run, reset=reset, load=reset and run.load)
        whole = _lessons(rng, run, capacity) if capacity.learns else [run]
        runs += whole
        spare = ["spare layers"] * (len(design.liquids) < capacity.layers)
        traits.append({corner, str(interruption), *spare, *_traits(whole[0], whole[-1])})
    return Case(Subject(capacity, runs[0].design, events=events), runs, traits)


def _lessons(rng: Generator, run: Run, capacity: Capacity) -> list[Run]:
    """The samples under one lesson, the first under another, and then the readouts read back."""
    taught = replace(run, lesson=rules.random_lesson(rng, run.design, run.raw))
    learned, one = taught.expected[1], run.raw.take([0])
    again = replace(run, design=learned, raw=one, numbers=run.numbers[:1], load=False, reset=False)
    lesson = rules.random_lesson(rng, learned, one) if rng.random() < 0.8 else None
    return [taught, replace(again, lesson=lesson, read_back=capacity)]


def _traits(run: Run, last: Run) -> set[str]:
    design = run.design
    traits = {
        "stalled": run.stalls is not None,
        "back to back": run.stalls is None,
        "class": any(task.kind == "class" for task in design.tasks),
        "multi-rate": design.bank and design.bank.most_halvings,
        "several tasks": len(design.tasks) > 1,
        "lesson learned": last.design.digest() != design.digest(),
        "event raised": run.events and raised_and_shown(design, run.expected[0])[0].any(),
    }
    had = {name for name, has in traits.items() if has}
    return {_kind(design.timing), design.layout, *design.optional_stages, *had}


def design_of(sample_number: int) -> int:
    """Which design of its case a sample belongs to."""
    return sample_number // _NUMBERS_PER_DESIGN


def _size(rng: Generator, least: int, most: int) -> int:
    """A size in a range, with its two ends favoured."""
    return int(rng.choice([least, most, int(rng.integers(least, most + 1))], p=[0.2, 0.25, 0.55]))


def sized_design(rng: Generator, most: Capacity) -> Design:
    timing = _timing(rng, most)
    replays = timing.hop and not timing.continuous
    kept = timing.frames if replays else 1
    layers, dimension = 1, 0
    if most.stacked:
        timing, layers, dimension = _stack_sizes(rng, most, timing, most.history // kept)
    streams = (layers - 1) * dimension
    room = min(most.inputs, most.history // kept - streams)  # for the words of a frame
    room = min(room, most.filtered or room, most.held // timing.hop if most.held else room)
    bands = _size(rng, 1, min(most.bands, room)) if most.bands else 0
    channels = _size(rng, 1, room // (bands or 1))
    words = channels * (bands or 1)
    longest_lag = timing.frames + 1 if replays else most.history // (words + streams) - 1
    longest_lag *= most.frames > 1
    states = most.neurons * (1 if most.shared else timing.bins)
    factored = most.shared or (most.dimension and rng.random() < 0.45)
    measured = most.prototypes > 0 and timing.looks == 1 and rng.random() < 0.8
    inputs = [_size(rng, 1, most.inputs) for _ in range(layers)]
    bypassed = min(most.bypassed, inputs[0]) * (measured and rng.random() < 0.9)
    design = random_design(
        rng,
        rows=most.rows,
        columns=most.columns,
        channels=channels,
        inputs=inputs,
        max_lag=_size(rng, 0, min(longest_lag, 2 * timing.max_frames, limits.MAX_LAG)),
        classes=[_size(rng, 2, most.classes) for _ in range(_size(rng, 1, most.tasks))],
        bits=most.bits if most.learns else _size(rng, limits.MIN_BITS, most.bits),
        dimension=dimension or (_size(rng, 1, min(most.dimension, states)) if factored else 0),
        timing=timing,
        graded=most.graded,
        shared=most.shared,
        bands=bands,
        stride=_size(rng, 1, _MOST_STRIDE),
        prototypes=_size(rng, 1, most.prototypes) if measured else 0,
        residuals=_size(rng, 1, most.residuals) if measured else 0,
        bypassed=bypassed and _size(rng, 1, bypassed),
        number=timing.looks == 1 and rng.random() < 0.2,
        layers=layers,
    )
    stages = {"levelled": most.levelled, "sleeps": most.held > 0}
    return with_random_front_end(rng, design, halvings=_size(rng, 0, most.halvings), **stages)


def _stack_sizes(
    rng: Generator, most: Capacity, timing: Timing, words: int
) -> tuple[Timing, int, int]:
    """A timing, layers and a dimension, with room for so many `words` of each frame in the ring."""
    deepest = min(most.layers, words) if timing.max_frames > 1 else 1
    layers = _size(rng, 1 if rng.random() < _LONE_SHARE else min(2, deepest), deepest)
    widest = min(most.dimension, most.neurons)
    if layers > 1:
        widest = min(widest, (words - 1) // (layers - 1))
    steps = _size(rng, 1, min(most.steps // timing.max_frames, most.frame_steps))
    even = timing.frames and not timing.frames % timing.bins and not steps % timing.bins
    bins = timing.bins if layers > 1 or timing.continuous or even else 1
    return replace(timing, steps_per_frame=steps, bins=bins), layers, _size(rng, 1, widest)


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
    frames = min(most.frames, most.steps)
    bins = _size(rng, 1, min(most.bins, frames))
    longest = min(most.held, 2**HOP_BITS) or frames
    hop = _size(rng, 1, min(frames // bins, longest))
    return Timing(
        steps_per_frame=_size(rng, 1, most.steps // (bins * hop)),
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
