"""Untrained designs and samples, drawn at random to exercise the gateware."""

from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import (
    Design,
    Encoder,
    Integers,
    Network,
    Scaler,
    Task,
    Timing,
)
from eigenliquid.model.contract.formats import signed_range
from eigenliquid.model.contract.samples import Samples

_RAW_SPREAD = 3000


def random_design(
    rng: np.random.Generator,
    *,
    rows: int = 4,
    columns: int = 4,
    channels: int = 2,
    inputs: int = 3,
    max_lag: int = 0,
    classes: Sequence[int] = (3,),
    bits: int = 4,
    dimension: int = 0,
    timing: Timing | None = None,
) -> Design:
    """A design of these sizes whose neurons fire. `classes` has one entry per task."""
    timing = timing or Timing(steps_per_frame=16)
    neurons = rows * columns

    def signed(width: int, *shape: int) -> Integers:
        return rng.integers(*signed_range(width), shape, endpoint=True)

    scaler = Scaler(
        channel=rng.permutation(np.arange(inputs) % channels),
        lag=rng.integers(0, max_lag, inputs, endpoint=True),
        centre=rng.integers(-500, 500, inputs),
        scale=rng.choice([-1, 1], inputs) * rng.integers(10, 60, inputs),
    )
    network = Network(
        rows=rows,
        columns=columns,
        input_weights=signed(formats.INPUT_WEIGHT_BITS, neurons, inputs),
        lattice_weights=signed(formats.LATTICE_WEIGHT_BITS, neurons, len(formats.NEIGHBOURS)),
        gain=rng.integers(0, 2 + 200 // inputs, neurons),
        bias=rng.integers(0, 200, neurons),
        decay=rng.choice(formats.DECAY_SHIFTS, neurons),
    )
    states = neurons * timing.bins
    tasks = tuple(
        Task(
            label=f"task{index}",
            classes=tuple(f"class{name}" for name in range(count)),
            weights=signed(bits, count, dimension or states),
            bias=signed(bits + 2, timing.looks, count),
        )
        for index, count in enumerate(classes)
    )
    return Design(
        encoder=Encoder(origin=np.zeros(channels), step=np.ones(channels)),
        scaler=scaler,
        network=network,
        timing=timing,
        bits=bits,
        tasks=tasks,
        basis=signed(bits, dimension, states) if dimension else None,
    )


def random_samples(rng: np.random.Generator, design: Design, count: int) -> Samples:
    """Encoded samples for a design; for a streaming one, consecutive windows of one log."""
    timing = design.timing
    lengths = rng.integers(timing.frames or 1, timing.max_frames, count, endpoint=True)
    starts = np.arange(count) * timing.hop if timing.hop else lengths.cumsum() - lengths
    shape = (starts[-1] + lengths[-1], design.channels)
    return Samples(rng.integers(-_RAW_SPREAD, _RAW_SPREAD, shape, np.int16), starts, lengths)
