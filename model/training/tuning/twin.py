"""A liquid's run, and the way back through its smooth twin.

The chip's own integers go forward, for a batch side by side. Gradients go back through these
equations, once a frame, with each drive, synapse, recovery and count set to the chip's:

    drive    = retention * drive + (1 - retention) * gain * (weights @ code)
    synapse  = lasting * synapse + (1 - lasting) * (links @ count)
    count    = firing_count(drive + synapse + bias - recovery)
    recovery = relaxing * recovery + d * count

A signal is an array of singles, (rows, frames, WIDTH). `of_x` is the gradient with respect to x.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.integer_kernel import next_synapse, update_neuron
from eigenliquid.model.kernel.neuron_table import synapse_factors
from eigenliquid.model.kernel.vectors import WIDTH, load, saturating_sum, store
from eigenliquid.model.liquid import reference
from eigenliquid.model.stages.network import Network, delays, senders
from eigenliquid.model.training.tuning.singles import (
    at_least,
    at_most,
    floor,
    get,
    put,
    root,
    total,
    zeros,
)

Singles = NDArray[np.float32]
Vector = Any  # of `singles`: one value for each sample of a batch

# Above an onset, a Class I neuron's rate is close to linear in its current less its recovery.
ONSET = 16.0
CURRENT_PER_RATE = 130.0
SOFTNESS = 128.0  # of the corner at the onset, as a squared current
FASTEST_RATE = 0.44  # spikes a step, towards which the twin saturates
RESTING_RECOVERY = reference.B * reference.FLOOR
CURRENT_UNIT, RECOVERY_UNIT = 1 / formats.CURRENT_SCALE, reference.D / formats.JUMP

# What a trace holds of each neuron as each frame starts: (frames, neurons, TRACED, WIDTH).
RECOVERY, SYNAPSE, STEADY = range(TRACED := 3)  # the last is the drive with the bias

RING = formats.DELAY + 2  # steps of spikes that are kept: the longest delay, and the newest
# The rows of a run's state, and the columns of its neurons' constants.
_POTENTIAL, _RECOVERY, _SYNAPSE, _DRIVE, _STEADY, _TALLY = range(VARIABLES := 6)
_BIAS, _DECAY, _UNITS, _FRACTION, _RETENTION, _GAIN = range(6)
_LINKS = len(formats.NEIGHBOURS)

_TINY = 1e-20  # keeps a fading gradient from the denormal numbers, which are slow
_RELAXING = 1 - reference.A * reference.DT


@inner
def saturated(value: Vector, bits: int) -> Vector:
    return at_most(at_least(value, -(1 << bits - 1)), (1 << bits - 1) - 1)


def constants_of(network: Network) -> Integers:
    """For `run`."""
    assert network.graded is not None
    columns = (
        network.bias << formats.BIAS_SHIFT,
        *synapse_factors(network),
        network.graded.retention,
        network.graded.gain,
    )
    return np.stack(columns, axis=1, dtype=np.int16)


def heard_rows(rows: int, columns: int) -> Integers:
    """The row of a ring of spikes that each link hears, by the step: (RING, neurons, 12)."""
    plane = (np.arange(RING)[:, None, None] - delays(rows, columns)) % RING
    return (plane * rows * columns + senders(rows, columns)).astype(np.uint16)


@inner
def _step(
    constants: Integers, links: Integers, heard: Integers, state: Integers, ring: Integers, at: int
) -> None:
    for n in range(len(constants)):
        own, events = n * VARIABLES, load(ring, 0) & 0
        for link in range(_LINKS):
            events = events + (load(ring, heard[at, n, link]) & links[n, link])
        synapse = load(state, own + _SYNAPSE)
        factors = constants[n, _DECAY], constants[n, _UNITS], constants[n, _FRACTION]
        synapse = next_synapse(synapse, (synapse & 0) + events, factors)  # as wide as it is
        current = saturating_sum(load(state, own + _STEADY), synapse)
        before = load(state, own + _POTENTIAL), load(state, own + _RECOVERY)
        potential, recovery, spike = update_neuron(before[0], before[1], current)
        store(state, own + _POTENTIAL, potential)
        store(state, own + _RECOVERY, recovery)
        store(state, own + _SYNAPSE, synapse)
        store(state, own + _TALLY, load(state, own + _TALLY) - spike)
        store(ring, at * len(constants) + n, spike)


@compiled
def run(
    constants: Integers,
    links: Integers,
    heard: Integers,
    steps: int,
    weighted: Singles,
    kept: Singles,
    state: Integers,
    ring: Integers,
    trace: Integers,
    counts: Singles,
) -> None:
    """From a `state` and a `ring` of zeros. Counts are multiplied by `kept`."""
    neurons, frames, _ = weighted.shape
    for frame in range(frames):
        for n in range(neurons):
            own, at = n * VARIABLES, (frame * neurons + n) * TRACED
            charge = saturated(get(weighted, n * frames + frame), formats.WEIGHTED_BITS)
            charge = charge * constants[n, _GAIN]
            charge = charge + get(state, own + _DRIVE) * constants[n, _RETENTION]
            drive = saturated(floor(charge * 0.5**formats.DRIVE_SHIFT), formats.DRIVE_BITS)
            put(state, own + _DRIVE, drive)
            store(state, own + _STEADY, load(state, own + _DRIVE) + constants[n, _BIAS])
            store(state, own + _TALLY, load(state, own) & 0)
            store(trace, at + RECOVERY, load(state, own + _RECOVERY))
            store(trace, at + SYNAPSE, load(state, own + _SYNAPSE))
            store(trace, at + STEADY, load(state, own + _STEADY))
        for step in range(frame * steps, (frame + 1) * steps):
            _step(constants, links, heard, state, ring, step % RING)
        for n in range(neurons):
            put(counts, n * frames + frame, get(state, n * VARIABLES + _TALLY) * get(kept, n))


@inner
def _firing_slope(current: Vector, steps: int) -> Vector:
    """Of a frame's count, which rises from a soft onset and saturates.

    Within the frame, each spike's own jump in recovery counts by half.
    """
    excess = current - ONSET
    corner = excess * excess + SOFTNESS
    unsaturated = (excess + root(corner)) * (0.5 / (reference.D / 2 + CURRENT_PER_RATE / steps))
    share = unsaturated * (1 / (FASTEST_RATE * steps))
    crowding = 1 + share * share
    return unsaturated / (crowding * root(corner * crowding))


@compiled
def back_to_currents(
    of_counts: Singles,
    kept: Singles,
    trace: Integers,
    steps: int,
    lasting: Singles,
    hearers: Integers,
    returning: Singles,
) -> None:
    """`of_counts` becomes the currents' gradient. `returning` weighs each hearer's synapse's."""
    neurons, frames, _ = of_counts.shape
    of_recovery = np.zeros((neurons, WIDTH), np.float32)
    of_synapse, of_later = np.zeros_like(of_recovery), np.zeros_like(of_recovery)
    relaxing = np.float32(_RELAXING**steps)
    for frame in range(frames - 1, -1, -1):
        of_synapse, of_later = of_later, of_synapse
        for n in range(neurons):
            row, at = n * frames + frame, (frame * neurons + n) * TRACED
            of_count = get(of_counts, row) * get(kept, n) + get(of_recovery, n) * reference.D
            for link in range(_LINKS):
                of_count = of_count + get(of_later, hearers[n, link]) * returning[n, link]
            current = (get(trace, at + STEADY) + get(trace, at + SYNAPSE)) * CURRENT_UNIT
            recovery = get(trace, at + RECOVERY) * RECOVERY_UNIT + RESTING_RECOVERY
            of_current = of_count * _firing_slope(current - recovery, steps) + _TINY
            put(of_counts, row, of_current)
            put(of_recovery, n, get(of_recovery, n) * relaxing - of_current)
            put(of_synapse, n, get(of_later, n) * lasting[n] + of_current)


@compiled
def back_to_drives(
    of_currents: Singles,
    trace: Integers,
    constants: Integers,
    retention: Singles,
    weighted: Singles,
    of_fed: Singles,
) -> Singles:
    """Fill `of_fed`, for gain * weighted. Returns the gradients of retention, gain and bias."""
    neurons, frames, _ = of_currents.shape
    found = np.empty((3, neurons), np.float32)
    for n in range(neurons):
        of_drive = of_retention = of_gain = of_bias = zeros()
        taken = np.float32(1) - retention[n]
        for frame in range(frames - 1, -1, -1):
            row, at = n * frames + frame, (frame * neurons + n) * TRACED + STEADY
            before = get(trace, at - neurons * TRACED) if frame else zeros() + constants[n, _BIAS]
            of_drive = of_drive * retention[n] + get(of_currents, row)
            of_retention = of_retention + of_drive * (before - get(trace, at))
            of_gain = of_gain + of_drive * get(weighted, row)
            of_bias = of_bias + get(of_currents, row)
            put(of_fed, row, of_drive * taken)
        found[0, n] = total(of_retention) * CURRENT_UNIT / taken
        found[1, n], found[2, n] = total(of_gain) * taken, total(of_bias)
    return found


@compiled
def back_to_links(
    of_currents: Singles, trace: Integers, lasting: Singles, heard: Integers, counts: Singles
) -> tuple[Singles, Singles]:
    """The gradients of links and lasting. `heard` has the sender of each link."""
    neurons, frames, _ = of_currents.shape
    of_links, of_lasting = np.empty(heard.shape, np.float32), np.empty(neurons, np.float32)
    of_synapses = np.empty((frames, WIDTH), np.float32)
    for n in range(neurons):
        of_synapse = of_gap = zeros()
        for frame in range(frames - 1, 0, -1):
            at = (frame * neurons + n) * TRACED + SYNAPSE
            of_synapse = of_synapse * lasting[n] + get(of_currents, n * frames + frame)
            of_gap = of_gap + of_synapse * (get(trace, at - neurons * TRACED) - get(trace, at))
            put(of_synapses, frame - 1, of_synapse)
        of_lasting[n] = total(of_gap) * CURRENT_UNIT / (1 - lasting[n])
        for link, sender in enumerate(heard[n]):
            product = zeros()
            for frame in range(frames - 1):
                product = product + get(of_synapses, frame) * get(counts, sender * frames + frame)
            of_links[n, link] = total(product) * (1 - lasting[n])
    return of_links, of_lasting
