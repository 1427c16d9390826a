"""How many clocks the core takes, worked out from its schedule."""

from typing import NamedTuple

from eigenliquid.hw.core.drive import drive_latency
from eigenliquid.hw.core.framer import CLOCKS_PER_WORD
from eigenliquid.hw.core.lanes import Schedule
from eigenliquid.hw.core.macs import PASS_OVERHEAD
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.core.projection import BIN_CLOCKS, STREAM_CLOCKS
from eigenliquid.hw.core.scaler import scaler_latency
from eigenliquid.hw.core.sequencer import PLANNING_CLOCKS
from eigenliquid.hw.frontend.bank import closing_clocks, frame_clocks, word_clocks
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import BYPASS_WEIGHT_BITS
from eigenliquid.model.chip.geometry import Geometry, ceil_div
from eigenliquid.model.contract.design import Design

_WINDOWS_FOLLOWED = 4


def cycles_per_sample(
    design: Design, capacity: Capacity, frames: int, *, placement: MemoryPlacement = IN_BLOCK_RAM
) -> int:
    """Clocks from one result to the next, for samples of `frames` frames that use every look.

    The front end, the lanes and the readout overlap, so the slowest sets the rate. The figure is
    exact when that is the lanes, as it is unless a frame or a part lasts only a few steps. A
    continuous liquid runs only one hop for each result.
    """
    geometry, timing = Geometry(capacity), design.timing
    frame, drive = _frame(design, geometry), _drive(design, geometry)
    receive, scale, opening = _front_end(design, geometry)
    bank = _bank(design)
    # A window's first frames are already in the ring if the window before had them too.
    kept = max(frames - timing.hop, 0) if timing.hop else 0
    skipping = max(timing.hop - frames, 0) * max(receive + 2, bank)
    first = max(frame, skipping + opening + scale + (0 if kept else receive)) + drive
    replayed = max(frame, scale) + drive
    new = max(max(frame, scale + receive) + drive, bank)
    if timing.continuous:
        if capacity.shared:
            return new * timing.hop + _shared_waits(design, geometry, frames, 0)[-1]
        return max(new * timing.hop, _readout(design, geometry))
    if kept:  # the bank works ahead during the replay
        lanes = first + replayed * (kept - 1) + new * (frames - kept - 1)
        lanes += max(max(frame, scale + receive) + drive, bank - first - replayed * (kept - 1))
    else:
        # A length word waits in the bank until the frame before it has been scaled.
        passing = scale + opening if bank and not timing.frames else 0
        lanes = max(first, bank + skipping + passing) + new * (frames - 1)
    if capacity.shared:
        return lanes + sum(_shared_waits(design, geometry, frames, kept))
    if placement.twin_counts and timing.looks == 1:
        return max(lanes, _readout(design, geometry))
    return lanes + timing.looks * max(_readout(design, geometry) - lanes // timing.parts, 0)


def latency_cycles(design: Design, capacity: Capacity, frames: int) -> int:
    """Clocks from the first word of a lone sample to the last of its result, within a few."""
    geometry, timing = Geometry(capacity), design.timing
    period = Schedule(geometry).period
    frame, drive, bank = _frame(design, geometry), _drive(design, geometry), _bank(design)
    receive, scale, opening = _front_end(design, geometry)
    first = opening + max(receive, bank) + scale + drive
    arrival = first + (frames - 1) * max(max(frame, scale + receive) + drive, bank)
    readout = _readout(design, geometry)
    lone = (
        arrival + (frame if capacity.stacked else (timing.steps_per_frame - 1) * period) + readout
    )
    if capacity.shared:
        return lone + sum(_shared_waits(design, geometry, frames, 0)[:-1])
    return lone + (timing.looks - 1) * max(readout - frame // timing.looks, 0)


class Pace(NamedTuple):
    """How a core with a hop copes with a sensor. Times are in clocks, and err on the long side."""

    load: float  # the clocks that a hop needs, over those that it has
    wait: float  # the longest from a reading's arrival until the core has taken all its words
    latency: float  # the longest from a window's last reading to the end of its result


def pace(design: Design, capacity: Capacity, period: float) -> Pace:
    """With a reading every `period` clocks."""
    _, wait, latency = _follow_windows(design, capacity, period)
    flat_out = _follow_windows(design, capacity, 0)[0]
    if design.front_end.sleep:  # a hop's last frame may wake the liquids, which then run them all
        latency += (design.timing.hop - 1) * liquid_clocks(design, capacity)
    return Pace(flat_out / (design.timing.hop * design.stride * period), wait, latency)


class Busy(NamedTuple):
    """The shares of the time for which the parts of a core work."""

    bank: float
    liquids: float


def busy(design: Design, capacity: Capacity, period: float, *, asleep: bool = False) -> Busy:
    """With a reading every `period` clocks."""
    timing, frame = design.timing, design.stride * period
    frames = 0 if asleep else timing.hop if timing.continuous else timing.frames
    result = frames * liquid_clocks(design, capacity) + _readout(design, Geometry(capacity))
    return Busy(min(_bank(design) / frame, 1), min(result / (timing.hop * frame), 1))


def liquid_clocks(design: Design, capacity: Capacity) -> int:
    """All that a frame takes once the filter bank has made it, but for the readout."""
    geometry = Geometry(capacity)
    return sum(_front_end(design, geometry)) + _drive(design, geometry) + _frame(design, geometry)


def _follow_windows(
    design: Design, capacity: Capacity, period: float
) -> tuple[float, float, float]:
    """Frame by frame: the clocks of the last hop, the longest wait and the longest latency."""
    geometry, timing = Geometry(capacity), design.timing
    frame, drive, bank = _frame(design, geometry), _drive(design, geometry), _bank(design)
    receive, scale, opening = _front_end(design, geometry)
    closing = closing_clocks(design.front_end) if design.bank else receive
    projecting = _readout(design, geometry, scored=False) * capacity.shared
    scoring = _readout(design, geometry) + capacity.learns * lesson_cycles(design, capacity)

    taken = launched = resting = wait = latency = 0.0
    seen = 0  # frames that have arrived
    for window in range(_WINDOWS_FOLLOWED):
        start, before = window * timing.hop, (taken, resting)
        first = seen if timing.continuous else min(start, seen)
        for number in range(first, start + timing.frames):
            if number == seen:
                arrival, seen = (seen + 1) * design.stride * period, seen + 1
                taken = max(arrival + closing, taken + bank, launched + opening + receive)
                wait = max(wait, taken - arrival)
            place = number - start + 1  # not positive between windows
            if place > 0:
                bins = place * timing.bins // timing.frames
                ended = bins - (place - 1) * timing.bins // timing.frames
                readout = ended * projecting + (place == timing.frames) * (scoring - projecting)
                launched = max(max(taken, launched) + opening + scale, resting) + drive
                resting = launched + frame + readout
        latency = max(latency, resting - arrival)
    return max(taken - before[0], resting - before[1]), wait, latency


def _frame(design: Design, geometry: Geometry) -> int:
    """From a frame's first step until the next frame can start on its drive, or its steps."""
    schedule = Schedule(geometry)
    if geometry.capacity.stacked:  # it is the last layer's
        return _turn(design, geometry) + BIN_CLOCKS * design.basis_rows
    draining = geometry.slots + schedule.end + 2 + PLANNING_CLOCKS - schedule.period
    return design.timing.steps_per_frame * schedule.period + draining * geometry.capacity.graded


def _drive(design: Design, geometry: Geometry) -> int:
    """What a frame takes, once the frame before it is done, until its first step.

    In a stack that is the last layer's first step, and nothing overlaps.
    """
    capacity, layers, timing = geometry.capacity, len(design.liquids), design.timing
    if not capacity.stacked:
        return drive_latency(geometry) - 1 if capacity.graded else 0
    inputs = scaler_latency(capacity.inputs) + drive_latency(geometry)
    ticks = 1 if timing.continuous else timing.bins
    return layers * inputs + (layers - 1) * _turn(design, geometry) + 2 * ticks


def _turn(design: Design, geometry: Geometry) -> int:
    """A stacked layer's steps in one frame, and the projection of their counts."""
    capacity, schedule, rows = geometry.capacity, Schedule(geometry), design.basis_rows
    steps = (design.timing.steps_per_frame - 1) * schedule.period + geometry.slots + schedule.end
    weights = geometry.slots * capacity.lanes * capacity.bits
    passes = ceil_div(rows, geometry.projecting_macs)
    return steps + passes * (weights + PASS_OVERHEAD) + (STREAM_CLOCKS + 1) * rows + 7


def _bank(design: Design) -> int:
    """Clocks in which the filter bank makes a frame, or 0 without one."""
    return frame_clocks(design.front_end) if design.bank else 0


def _shared_waits(design: Design, geometry: Geometry, frames: int, kept: int) -> list[int]:
    """The time that each part's readout adds with a shared basis, where the lanes wait for it."""
    timing, period = design.timing, Schedule(geometry).period
    frame, drive = _frame(design, geometry), _drive(design, geometry)
    receive, scale, _ = _front_end(design, geometry)
    waits = []
    for part in range(1, timing.parts + 1):
        wait = _readout(design, geometry, scored=part == timing.parts or timing.looks > 1)
        # The front end goes on with the next frame meanwhile, and after a frame the lanes drain.
        following = ceil_div(part * frames, timing.parts) % frames
        front = scale if following < kept else max(scale + receive, _bank(design) - drive)
        hidden = max(front - frame, 0)
        if not geometry.capacity.stacked:
            hidden += period
            if drive and part * frames % timing.parts == 0:
                hidden += frame - timing.steps_per_frame * period - PLANNING_CLOCKS
        waits.append(max(wait - hidden, 0))
    return waits


def _front_end(design: Design, geometry: Geometry) -> tuple[int, int, int]:
    """Clocks to receive a frame, to scale and hand it over, and to open a sample."""
    receive, scale = CLOCKS_PER_WORD * design.channels, scaler_latency(geometry.capacity.inputs)
    scale *= not geometry.capacity.stacked  # whose `_drive` has it
    if design.bank is not None:  # from its first word, which is ready, to its last
        receive = (design.frame_words - 1) * word_clocks(design.front_end) + CLOCKS_PER_WORD
    if not geometry.cuts_samples:
        return receive, scale + 4, 0
    return receive, scale + 6, 4 if design.timing.frames else 7


def _readout(design: Design, geometry: Geometry, *, scored: bool = True) -> int:
    """From the start of the step that writes the counts until the next such step may start.

    For a stack, it is what a time bin adds to its frames: it is cleared, and perhaps scored.
    """
    capacity, rows = geometry.capacity, design.basis_rows
    counts = (
        (1 if capacity.shared else design.timing.bins) * geometry.lattice_slots * capacity.lanes
    )
    scoring = _scoring(design, geometry, design.readout_width if rows else counts) * scored
    if capacity.stacked:
        return (BIN_CLOCKS + 1) * rows + scoring + scored
    projection = ceil_div(rows, geometry.macs) * (counts * capacity.bits + PASS_OVERHEAD)
    projection += (3 if capacity.shared else 2) * rows
    return geometry.lattice_slots + Schedule(geometry).end + projection + scoring + 6


def _scoring(design: Design, geometry: Geometry, states: int) -> int:
    """The tasks' passes over so many states, and the words of their packet."""
    capacity, timing = geometry.capacity, design.timing
    classes = max(len(task.classes) for task in design.tasks)
    rows = states * capacity.bits + timing.looks * geometry.bias_bits
    scores = ceil_div(classes, geometry.macs_per_task) * (rows + PASS_OVERHEAD - 1)
    words = 4 * classes * capacity.tasks + 5 * capacity.tasks + 2 * len(design.tasks)
    return scores + words + _measuring(design, geometry, states)


def _measuring(design: Design, geometry: Geometry, states: int) -> int:
    """What a core with room for an anomaly score adds to a readout."""
    capacity = geometry.capacity
    classes = max(len(task.classes) for task in design.tasks)
    clocks = capacity.learns + bool(capacity.prototypes) * (
        1 + ceil_div(classes, geometry.macs_per_task)
    )
    if design.prototypes is None:
        return clocks
    count, bypass = len(design.prototypes.bias), design.bypass

    def measured(residuals: int, weight_bits: int, shift: int) -> int:
        rows = weight_bits + count * geometry.bias_bits
        adding = 4 + (shift + 1) * bool(capacity.bypassed)
        return ceil_div(residuals, geometry.macs) * (rows + PASS_OVERHEAD) + adding * residuals

    shift = bypass.liquid_shift if bypass else 0
    each = measured(len(design.prototypes.weights), states * capacity.bits, shift) + 2
    if bypass:
        each += measured(len(bypass.weights), bypass.inputs * BYPASS_WEIGHT_BITS, bypass.shift)
    return clocks + count * each


def lesson_cycles(design: Design, capacity: Capacity) -> int:
    """At least as many clocks as learning adds to a sample."""
    geometry = Geometry(capacity)
    weight = 2 * capacity.frames.bit_length() + 4 * capacity.bits + 17
    biases = max(capacity.residuals + geometry.bypass_residuals, 2) * (4 * geometry.bias_bits + 8)
    return _readout(design, geometry) + 2 * geometry.weighed_states * weight + biases
