"""How many clocks the core takes, worked out from its schedule."""

from eigenliquid.hw.core.framer import CLOCKS_PER_WORD
from eigenliquid.hw.core.lanes import Schedule
from eigenliquid.hw.core.macs import PASS_OVERHEAD
from eigenliquid.hw.core.scaler import scaler_latency
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.geometry import Geometry, ceil_div


def cycles_per_sample(design: Design, capacity: Capacity, frames: int) -> int:
    """Clocks from one result to the next, for samples of `frames` frames that use every look.

    The front end, the lanes and the readout overlap, so the slowest sets the rate. The figure is
    exact when that is the lanes, as it is unless a frame or a part lasts only a few steps.
    """
    geometry, timing = Geometry(capacity), design.timing
    frame = timing.steps_per_frame * Schedule(geometry).period
    receive, scale, opening = _front_end(design, geometry)
    # A window's first frames are already in the ring if the window before had them too.
    kept = max(frames - timing.hop, 0) if timing.hop else 0
    skipping = max(timing.hop - frames, 0) * (receive + 2)
    lanes = (
        max(frame, skipping + opening + scale + (0 if kept else receive))
        + max(frame, scale) * max(kept - 1, 0)
        + max(frame, scale + receive) * (frames - max(kept, 1))
    )
    return lanes + timing.looks * max(_readout(design, geometry) - lanes // timing.parts, 0)


def latency_cycles(design: Design, capacity: Capacity, frames: int) -> int:
    """Clocks from the first word of a lone sample to the last of its result, within a few."""
    geometry, timing = Geometry(capacity), design.timing
    period = Schedule(geometry).period
    frame = timing.steps_per_frame * period
    receive, scale, opening = _front_end(design, geometry)
    arrival = opening + receive + scale + (frames - 1) * max(frame, scale + receive)
    readout = _readout(design, geometry)
    waits = (timing.looks - 1) * max(readout - frame // timing.looks, 0)
    return arrival + frame - period + waits + readout


def _front_end(design: Design, geometry: Geometry) -> tuple[int, int, int]:
    """Clocks to receive a frame, to scale and hand it over, and to open a sample."""
    receive, scale = CLOCKS_PER_WORD * design.channels, scaler_latency(geometry.capacity.inputs)
    if not geometry.series:
        return receive, scale + 4, 0
    return receive, scale + 6, 4 if design.timing.frames else 7


def _readout(design: Design, geometry: Geometry) -> int:
    """From the start of the step that writes the counts until the next such step may start."""
    capacity, timing = geometry.capacity, design.timing
    states = timing.bins * geometry.lattice_slots * capacity.lanes
    projection = 0
    if design.basis is not None:
        passes = ceil_div(design.basis_rows, geometry.macs)
        projection = passes * (states * capacity.bits + PASS_OVERHEAD) + 2 * design.basis_rows
        states = design.basis_rows
    classes = max(len(task.classes) for task in design.tasks)
    rows = states * capacity.bits + timing.looks * geometry.bias_bits
    scores = ceil_div(classes, geometry.macs_per_task) * (rows + PASS_OVERHEAD - 1)
    words = 4 * classes * capacity.tasks + 5 * capacity.tasks + 2 * len(design.tasks)
    counted = geometry.lattice_slots + Schedule(geometry).end
    return counted + projection + scores + words + 6
