"""How many clocks the core takes, worked out from its schedule."""

from eigenliquid.hw.framer import CLOCKS_PER_WORD
from eigenliquid.hw.liquid import Schedule
from eigenliquid.hw.macs import PASS_OVERHEAD
from eigenliquid.hw.scaler import scaler_latency
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.geometry import Geometry, ceil_div


def cycles_per_sample(design: Design, capacity: Capacity, frames: int) -> int:
    """Clocks from one result to the next, for samples of `frames` frames that use every look.

    The front end, the lanes and the readout overlap, so the slowest sets the rate. The figure is
    exact when that is the lanes, as it is unless a frame or a part lasts only a few steps.
    """
    geometry, timing = Geometry(capacity), design.timing
    schedule = Schedule(geometry)
    frame = timing.steps_per_frame * schedule.period
    lanes = sum(
        max(frame, clocks) * count for clocks, count in _front_end(design, geometry, frames)
    )
    # The counts are written in the last step of a part, which waits until they have been read.
    readout = geometry.lattice_slots + schedule.end + _readout(design, geometry)
    return lanes + timing.looks * max(readout - lanes // timing.parts, 0)


def _front_end(design: Design, geometry: Geometry, frames: int) -> list[tuple[int, int]]:
    """(clocks to prepare a frame, number of such frames in a sample)."""
    timing = design.timing
    receive = CLOCKS_PER_WORD * design.channels
    scale = scaler_latency(geometry.capacity.inputs) + (6 if geometry.series else 4)
    kept = max(frames - timing.hop, 0) if timing.hop else 0
    skipped = max(timing.hop - frames, 0) * (receive + 2)
    between = skipped + (4 if timing.frames else 7) if geometry.series else 0
    first = scale + between + (0 if kept else receive)
    return [(first, 1), (scale, max(kept - 1, 0)), (scale + receive, frames - max(kept, 1))]


def _readout(design: Design, geometry: Geometry) -> int:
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
    return projection + scores + words + 6
