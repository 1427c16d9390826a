"""The golden model's liquid: the equations of `contract.formats`, compiled."""

from typing import NamedTuple

import numpy as np
from numpy import int32

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Integers, Network
from eigenliquid.model.liquid.batches import (
    PLANES,
    Feed,
    Links,
    centred_input,
    compiled,
    gather,
    list_links,
    note_finished_parts,
    padded_width,
)

_RAW_MIN, _RAW_MAX = formats.signed_range(formats.RAW_BITS)
_SYNAPSE_MIN, _SYNAPSE_MAX = formats.signed_range(formats.SYNAPSE_BITS)


class Neurons(NamedTuple):
    """Parameters of the lattice neurons, then of the input neurons."""

    links: Links
    gain: Integers
    bias: Integers
    decay: Integers


def prepare(network: Network) -> Neurons:
    """Lay a network out for `simulate`."""
    inputs = network.input_weights.shape[1]
    from_inputs = network.input_weights.astype(int32) << formats.INPUT_WEIGHT_SHIFT
    links = list_links(network.rows, network.columns, network.lattice_weights, from_inputs)
    widest = np.abs(from_inputs).sum(axis=1) + np.abs(network.lattice_weights).sum(axis=1)
    events_type = np.int16 if widest.max() <= np.iinfo(np.int16).max else int32

    def extended(values: Integers, for_inputs: int) -> Integers:
        return np.append(values, [for_inputs] * inputs).astype(np.int16)

    return Neurons(
        links._replace(weight=links.weight.astype(events_type)),
        extended(network.gain, 0),
        extended(network.bias, formats.INPUT_BIAS),
        extended(network.decay, formats.DECAY_SHIFTS[0]),
    )


@compiled
def input_code(value: int, scale: int) -> int:
    """The 8-bit code of a centred raw value."""
    scaled = min(max(value, _RAW_MIN), _RAW_MAX) * scale >> formats.SCALE_SHIFT
    return min(max(scaled + formats.CODE_MIDDLE, 0), formats.CODE_MAX)


# The int32 casts below change no value. Without them numba widens to 64 bits, at half the speed.


@compiled
def update_synapse(synapse: int, events: int, gain: int, decay: int) -> int32:
    """Decay the synaptic current, add this step's spikes, and saturate."""
    kick = int32(gain * events) >> formats.GAIN_SHIFT
    total = int32(synapse - (synapse >> (decay & 7)) + kick)
    return min(max(total, int32(_SYNAPSE_MIN)), int32(_SYNAPSE_MAX))


@compiled
def update_neuron(potential: int, recovery: int, current: int) -> tuple[int32, int32, bool]:
    """One Euler step of Eq. 7: the next potential and recovery, and whether it spiked."""
    square = int32(potential * potential) >> formats.SQUARE_SHIFT
    rising = max(int32(square + (current << formats.CURRENT_SHIFT) - recovery), int32(0))
    spike = bool(rising >= formats.THRESHOLD)
    pull = -(int32(formats.B_NUMERATOR * potential) >> formats.B_SHIFT) - recovery
    relaxed = recovery + (int32(formats.A_NUMERATOR * pull) >> formats.A_SHIFT)
    return int32(formats.RESET) if spike else rising, int32(relaxed + formats.JUMP * spike), spike


@compiled
def simulate(neurons: Neurons, feed: Feed, totals: Integers, history: Integers) -> None:
    """Run a block of samples.

    `totals` (samples, parts, lattice neurons) receives the running spike counts at the end of
    each part. `history` (steps, signals, neurons, samples), unless it has no steps, receives the
    first `signals` of spike, potential, recovery and synapse after every step.
    """
    samples, lattice, everyone = len(feed.starts), totals.shape[2], len(neurons.gain)
    shape = (everyone, padded_width(samples))
    potentials, recoveries = np.zeros(shape, np.int16), np.zeros(shape, np.int16)
    synapses, codes = np.zeros(shape, np.int16), np.zeros(shape, np.int16)
    spikes, counts = np.zeros((PLANES, *shape), np.int16), np.zeros(shape, int32)
    events = np.zeros(shape[1], neurons.links.weight.dtype)

    for tick in range(feed.lengths.max() * feed.parts):
        if tick % feed.parts == 0:
            for index, scale in enumerate(feed.scale):
                for sample in range(samples):
                    value = centred_input(feed, sample, tick // feed.parts, index)
                    codes[lattice + index, sample] = input_code(value, scale)
        for step in range(tick * feed.steps_per_tick, (tick + 1) * feed.steps_per_tick):
            plane = spikes[step % PLANES]
            for n in range(everyone):
                gather(neurons.links, spikes, n, step, events)
                gain, decay = neurons.gain[n], neurons.decay[n]
                bias = neurons.bias[n] << formats.BIAS_SHIFT
                for s in range(shape[1]):
                    synapse = update_synapse(synapses[n, s], events[s], gain, decay)
                    current = synapse + bias + (codes[n, s] << formats.CODE_SHIFT)
                    y, u, spike = update_neuron(potentials[n, s], recoveries[n, s], current)
                    synapses[n, s], potentials[n, s], recoveries[n, s] = synapse, y, u
                    plane[n, s] = spike
                    counts[n, s] += spike
            if len(history):
                signals = (plane, potentials, recoveries, synapses)
                for signal, n in np.ndindex(history.shape[1:3]):
                    values, recorded = signals[signal][n], history[step, signal, n]
                    for s in range(samples):
                        recorded[s] = values[s]
        note_finished_parts(feed, tick, counts, totals)
