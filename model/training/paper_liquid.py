"""The strategy `paper`: Section 2.3's wiring, drawn once, with nothing searched."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.lattice import GAIN_UNIT, LINK_UNIT, Liquid, draw_links
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.scaler import CODES_PER_DEVIATION
from eigenliquid.model.training.front_ends import framings
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.scaling import fit_scaler
from eigenliquid.model.training.states import Objective
from eigenliquid.model.training.wiring import LINK_CURRENT, ONSET, middle_rate

INPUT_LINK_CHANCE = 0.25

# The paper gives none of these.
SAMPLE_STEPS = 1024
LEAST_FRAME_STEPS = 8
DRIVE = 50.0  # the standard deviation of the current that the inputs cause in a typical neuron


def paper_reservoir(
    encoder: Encoder,
    readings: Samples,
    targets: Sequence[Objective],
    plan: Plan,
    rng: np.random.Generator,
) -> tuple[Reservoir, Samples]:
    """One input neuron for each feature, and the frames that they get."""
    framing = framings(readings, plan)[0]
    raw, timing = framing.frames(encoder, readings), framing.timing
    bins, looks, frames = int(plan.bins or 1), int(plan.looks), float(np.median(raw.lengths))
    steps = int(plan.steps or _frame_steps(frames, timing.max_frames, bins * looks))
    scaler, _ = fit_scaler(raw, lags=(0,))
    rate = middle_rate(int(steps * frames))
    liquid = _draw(plan, len(scaler.channel), rate, rng)
    reservoir = Reservoir(
        front_end=framing.front_end(encoder),
        scaler=scaler,
        liquid=liquid if plan.links else liquid.unlinked(),
        timing=replace(timing, steps_per_frame=steps, bins=bins, looks=looks),
    )
    return reservoir, raw


def _frame_steps(frames: float, max_frames: int, parts: int) -> int:
    """Enough for a typical sample to last SAMPLE_STEPS, if the counters can hold the longest."""
    wanted = math.ceil(max(SAMPLE_STEPS / frames, LEAST_FRAME_STEPS) / parts)
    return parts * min(wanted, max(1, limits.MAX_STEPS // (max_frames * parts)))


def _draw(plan: Plan, inputs: int, rate: float, rng: np.random.Generator) -> Liquid:
    """Input links of one size and either sign. `rate` is an input neuron's at a feature's mean."""
    rows, columns = plan.usual_lattice
    neurons, decay = plan.neurons, formats.DECAY_SHIFTS[0]
    excitatory, signs = draw_links(rows, columns, rng)
    linked = rng.random((neurons, inputs)) < INPUT_LINK_CHANCE
    weights = linked * rng.choice([-1, 1], linked.shape)

    mean_per_link = rate * 2**decay  # the current that one link causes at a gain of 1
    spread_per_link = mean_per_link * CODES_PER_DEVIATION / formats.CODE_MIDDLE
    spread = spread_per_link * math.sqrt(max(1, INPUT_LINK_CHANCE * inputs))
    gain = GAIN_UNIT * np.clip(round(DRIVE / spread / GAIN_UNIT), 1, 2**formats.GAIN_BITS - 1)
    # With equal biases the neurons would answer alike, and the liquid would be almost linear.
    bias = ONSET + rng.uniform(-DRIVE, DRIVE, neurons) - gain * mean_per_link * weights.sum(axis=1)
    levels = np.rint(rng.uniform(*LINK_CURRENT, signs.shape) / gain / LINK_UNIT)
    levels = levels.clip(1, signed_range(formats.LATTICE_WEIGHT_BITS)[1])
    return Liquid(
        rows=rows,
        columns=columns,
        excitatory=excitatory,
        input_weights=weights,
        lattice_weights=signs * levels * LINK_UNIT,
        gain=np.full(neurons, gain),
        bias=bias,
        decay=np.full(neurons, decay),
    )
