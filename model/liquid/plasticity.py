"""The slides' plasticity rules for the spiking lattice, on firing rates.

Each round runs the integer liquid on a fresh batch and takes one step of a rule, averaged over the
batch. The steps add up in the float parameters, where rounding cannot swallow a small one.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid import RULES, rules
from eigenliquid.model.liquid.lattice import LINK_UNIT, Liquid
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import senders
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress

LINK_ROUNDS, NEURON_ROUNDS = 24, 48  # a gain that starts far too high is slow to settle
BATCH = 64  # samples a round
EXCERPT_STEPS = 512  # of a longer sample, a round sees only this much
WINDOW_STEPS = 64  # over which a series' rates are taken
_MAX_RECORDED = 2**23  # neuron updates a round, which bounds memory on a large lattice

# A neuron stands in for the unit y = logistic(current / CURRENT_UNIT), with y = rate / FULL_RATE.
FULL_RATE = 0.3  # spikes a step
CURRENT_UNIT = 100.0
ONSET = 22.6  # the current at which firing starts
TARGET_MEAN = 0.2

GAIN_RATE, BIAS_RATE, LINK_RATE = 0.4, 1.0, 0.3 * LINK_UNIT

_MAX_LINK = signed_range(formats.LATTICE_WEIGHT_BITS)[1] * LINK_UNIT
_HEADROOM = 0.75 * 2 ** (formats.SYNAPSE_BITS - 1) / formats.CURRENT_SCALE


@dataclass(frozen=True, eq=False)
class Activity:
    """Means over windows of time, of shape (windows, neurons)."""

    rate: Floats  # spikes a step
    drive: Floats  # the synaptic current: the slides' a x


def adapt(reservoir: Reservoir, raw: Samples, rule: str, rng: np.random.Generator) -> Reservoir:
    """The reservoir after a rule has run on encoded samples. Labels play no part."""
    if rule not in RULES:
        raise InputError(f"The plasticity rule must be one of {', '.join(RULES)}, not {rule!r}.")
    start, rounds = reservoir.liquid, NEURON_ROUNDS if rule == "ip" else LINK_ROUNDS
    for done in progress(range(rounds), "Adapting the liquid"):
        activity = observe(reservoir, raw, rng)
        pace = min(1.0, 2 * (1 - done / rounds))  # slowing down averages out the batches' noise
        if rule == "ip":
            liquid = tune_neurons(reservoir.liquid, activity, pace)
        else:
            liquid = tune_links(reservoir.liquid, activity, pace, rule, start)
        reservoir = replace(reservoir, liquid=liquid)
    return reservoir


def observe(reservoir: Reservoir, raw: Samples, rng: np.random.Generator) -> Activity:
    """Run random excerpts of a random batch, as the chip would."""
    liquid, per_frame = reservoir.liquid, min(reservoir.timing.steps_per_frame, EXCERPT_STEPS)
    frames = min(EXCERPT_STEPS // per_frame, raw.lengths.max())
    updates = frames * per_frame * (liquid.neurons + len(reservoir.scaler.channel))
    size = min(len(raw), np.clip(_MAX_RECORDED // updates, 8, BATCH))
    batch = raw.take(rng.choice(len(raw), size, replace=False))
    lengths = np.minimum(batch.lengths, frames)
    starts = batch.starts + rng.integers(batch.lengths - lengths, endpoint=True)

    timing = Timing(steps_per_frame=per_frame)
    layer = Layer(scaler=reservoir.scaler, network=liquid.quantised())
    simulator = golden.StackSimulator([layer], timing)
    history = simulator.signals(Samples(raw.values, starts, lengths), 4)
    steps = lengths * per_frame
    window = min(max(WINDOW_STEPS, per_frame), steps.max())
    ends = np.arange(window, steps.max() + 1, window)
    spike_and_synapse = history[:, : ends[-1], ::3, : liquid.neurons]
    sums = spike_and_synapse.reshape(size, len(ends), window, 2, -1).sum(axis=2, dtype=np.int32)
    rate, synapse = sums.transpose(2, 1, 0, 3)[:, ends[:, None] <= steps] / window
    return Activity(rate, synapse / formats.CURRENT_SCALE)


def tune_neurons(liquid: Liquid, activity: Activity, pace: float) -> Liquid:
    """One step of the logistic unit's rule, on every neuron's gain and bias.

    The gain turns about the mean drive, and moves by a factor: both only rescale the slides' step,
    and let a gain that is far off arrive in a few rounds.
    """
    mean, spread = activity.drive.mean(axis=0), activity.drive.std(axis=0)
    y = np.minimum(activity.rate / FULL_RATE, 1)
    bias_step = rules.exponential_bias_step(y, TARGET_MEAN)
    gain_step = rules.gain_step(1.0, bias_step, (activity.drive - mean) / CURRENT_UNIT)

    growth = np.exp(pace * GAIN_RATE * gain_step.mean(axis=0).clip(-1, 1))
    # A saturated synapse looks like a constant input, to which the rule answers with more gain.
    growth = np.minimum(growth, _HEADROOM / (np.abs(mean) + 2 * spread + 1))
    tuned = liquid.amplified(growth)

    # A neuron that is far into silence or saturation starts again from the edge of its range.
    reach = 2 * spread + 2 * CURRENT_UNIT
    level = (liquid.bias + mean - ONSET).clip(-reach, reach) + ONSET
    level += pace * BIAS_RATE * CURRENT_UNIT * bias_step.mean(axis=0)
    return replace(tuned, bias=level - mean * tuned.gain / liquid.gain)


def tune_links(liquid: Liquid, activity: Activity, pace: float, rule: str, start: Liquid) -> Liquid:
    """One step of a Hebbian rule, on the links that `start` has and within their signs."""
    sign = np.sign(start.lattice_weights)
    step = link_steps(rule, activity.rate, liquid)
    size = (sign * (liquid.lattice_weights + pace * LINK_RATE * step)).clip(0, _MAX_LINK)
    # The counterpart of rescaling the spectral radius: no neuron's links gain in total.
    allowed = np.abs(start.lattice_weights).sum(axis=1, keepdims=True)
    size *= allowed / np.maximum(size.sum(axis=1, keepdims=True), np.maximum(allowed, 1e-9))
    return replace(liquid, lattice_weights=sign * size)


def link_steps(rule: str, rate: Floats, liquid: Liquid) -> Floats:
    """The rule's mean step for each of a neuron's 12 possible links, from -1 to 1."""
    if rule == "bcm":
        y = rate / (rate.mean() + 1e-9)
    else:
        # Rates are never negative, so uncentred they would push every link the same way.
        y = (rate - rate.mean(axis=0)) / (rate.std(axis=0) + 1e-9)
    pre, post = y[:, senders(liquid.rows, liquid.columns)], y[:, :, None]
    if rule == "hebb":
        steps = rules.hebb(pre, post)
    elif rule == "anti-hebb":
        steps = rules.anti_hebb(pre, post)
    elif rule == "anti-oja":
        # Oja's forgetting term is made for weights of length 1.
        steps = rules.anti_oja(pre, post, normalize(liquid.lattice_weights))
    else:
        steps = rules.bcm(pre, post, np.square(post).mean(axis=0) + 1e-9)
    return steps.mean(axis=0).clip(-1, 1)
