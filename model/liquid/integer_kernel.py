"""The golden model's liquid: `specification`, compiled to run many samples side by side."""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Integers, Network
from eigenliquid.model.liquid.batches import (
    Feed,
    Links,
    centred_input,
    list_links,
    note_finished_parts,
)
from eigenliquid.model.liquid.compilation import compiled
from eigenliquid.model.liquid.vectors import WIDTH, choose, load, store, wide

_RAW_MIN, _RAW_MAX = formats.signed_range(formats.RAW_BITS)
_SYNAPSE_MIN, _SYNAPSE_MAX = formats.signed_range(formats.SYNAPSE_BITS)
_RECOVERY_MIN, _RECOVERY_MAX = formats.signed_range(formats.RECOVERY_BITS)
_WEIGHTED_MIN, _WEIGHTED_MAX = formats.signed_range(formats.WEIGHTED_BITS)
_DRIVE_MIN, _DRIVE_MAX = formats.signed_range(formats.DRIVE_BITS)

STATES = 5  # of a neuron: recent spikes, potential, recovery, synapse and drive

Vector = Any  # of `vectors`: one value for each sample of a group


class NeuronTable(NamedTuple):
    """Parameters of the lattice neurons, then of the input neurons if there are any."""

    links: Links
    taps: Integers  # for each link, the bit of its sender's recent spikes that it hears
    gain: Integers
    bias: Integers
    decay: Integers
    graded: Integers  # for each lattice neuron or for none: retention, gain, then input weights
    constants: Integers  # the lattice's `NeuronConstants`, or none for the chip's


def prepare(network: Network) -> NeuronTable:
    """Lay a network out for `simulate`."""
    from_inputs = network.input_weights.astype(int32) << formats.INPUT_WEIGHT_SHIFT
    graded = np.empty((0, 0))
    if network.graded is not None:
        filters = network.graded.retention, network.graded.gain
        from_inputs, graded = from_inputs[:, :0], np.column_stack([*filters, network.input_weights])
    links = list_links(network.rows, network.columns, network.lattice_weights, from_inputs)
    widest = np.abs(from_inputs).sum(axis=1) + np.abs(network.lattice_weights).sum(axis=1)
    events_type = np.int16 if widest.max() <= np.iinfo(np.int16).max else int32
    # A sender that comes later in the step has not yet shifted in this step's spike.
    hearer = np.repeat(np.arange(len(links.first) - 1), np.diff(links.first))
    taps = 1 << (links.delay - (links.sender >= hearer))

    def extended(values: Integers, for_inputs: int) -> Integers:
        return np.append(values, [for_inputs] * from_inputs.shape[1]).astype(np.int16)

    return NeuronTable(
        links._replace(weight=links.weight.astype(events_type)),
        taps.astype(np.int16),
        extended(network.gain, 0),
        extended(network.bias, formats.INPUT_BIAS),
        extended(network.decay, formats.DECAY_SHIFTS[0]),
        graded.astype(np.int16, order="C"),
        np.array(network.neuron or (), np.int16),
    )


@compiled
def input_code(value: int, scale: int) -> int:
    """The 8-bit code of a centred raw value."""
    scaled = min(max(value, _RAW_MIN), _RAW_MAX) * scale >> formats.SCALE_SHIFT
    return min(max(scaled + formats.CODE_MIDDLE, 0), formats.CODE_MAX)


@compiled
def _clip(value: Vector, low: int, high: int) -> Vector:
    raised = choose(value >= low, value, low)
    return choose(raised >= high, high, raised)


@compiled
def update_synapse(synapse: Vector, events: Vector, gain: int, decay: int) -> Vector:
    """Decay the synaptic current, add this step's spikes, and saturate."""
    kick = gain * wide(events) >> formats.GAIN_SHIFT
    return _clip(synapse - (synapse >> decay) + kick, _SYNAPSE_MIN, _SYNAPSE_MAX)


@compiled
def update_neuron(potential: Vector, recovery: Vector, current: Vector) -> tuple[Vector, ...]:
    """One Euler step of Eq. 7: the next potential and recovery, and whether it spiked."""
    # Only what can leave 16 bits is widened.
    square = wide(potential) * potential >> formats.SQUARE_SHIFT
    rising = square + (current << formats.CURRENT_SHIFT) - recovery
    spike = rising >= formats.THRESHOLD
    pull = 0 - (formats.B_NUMERATOR * potential >> formats.B_SHIFT) - recovery
    relaxed = recovery + (formats.A_NUMERATOR * wide(pull) >> formats.A_SHIFT)
    following = choose(spike, formats.RESET, choose(rising >= 0, rising, 0))
    return following, choose(spike, relaxed + formats.JUMP, relaxed), spike


@compiled
def _update_other_neuron(
    potential: Vector, recovery: Vector, current: Vector, constants: Integers
) -> tuple[Vector, ...]:
    """As `update_neuron` with any a, b, c and d, whose products need 32 bits."""
    square = wide(potential) * potential >> formats.SQUARE_SHIFT
    rising = square + (current << formats.CURRENT_SHIFT) - recovery
    spike = rising >= formats.THRESHOLD
    pull = 0 - ((0 - wide(potential) * constants[1]) >> formats.NEURON_SHIFT) - recovery
    relaxed = recovery + (pull * constants[0] >> formats.NEURON_SHIFT)
    following = choose(spike, constants[2], choose(rising >= 0, rising, 0))
    jumped = choose(spike, relaxed + constants[3], relaxed)
    return following, _clip(jumped, _RECOVERY_MIN, _RECOVERY_MAX), spike


@compiled
def _aligned_zeros(planes: int, rows: int, kind: Any) -> Integers:
    """Rows that each start a cache line."""
    size = planes * rows * WIDTH
    spare = np.zeros(size + 64, kind)
    start = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[start : start + size].reshape(planes, rows, WIDTH)


@compiled
def _copy(source: Integers, target: Integers) -> None:
    for plane, rows in enumerate(source):
        for row in range(len(rows)):
            store(target[plane], row, load(rows, row))


@compiled
def _record(state: Integers, signals: Integers, start: int, samples: int) -> None:
    for signal in range(len(signals)):
        mask = -1 if signal else 1  # of the recent spikes, only the newest
        for neuron in range(state.shape[1]):
            values, recorded = state[signal, neuron], signals[signal, neuron, start:]
            for sample in range(samples):
                recorded[sample] = values[sample] & mask


@compiled
def _update_drives(graded: Integers, codes: Integers, drives: Integers) -> None:
    """Weigh a frame's codes for each neuron, and pass the sum through its low-pass filter."""
    for n, row in enumerate(graded):
        weighted = wide(load(codes, 0)) * 0
        for index, weight in enumerate(row[2:]):
            weighted = weighted + (load(codes, index) - formats.CODE_MIDDLE) * weight
        charge = _clip(weighted, _WEIGHTED_MIN, _WEIGHTED_MAX) * row[1]
        drive = wide(load(drives, n)) * row[0] + charge >> formats.DRIVE_SHIFT
        store(drives, n, _clip(drive, _DRIVE_MIN, _DRIVE_MAX))


@compiled
def _step(neurons: NeuronTable, state: Integers, counts: Integers, silence: Integers) -> None:
    recent, potentials, recoveries = state[0], state[1], state[2]  # bit 0 is the newest spike
    synapses, drives = state[3], state[4]
    first, sender, _, weight = neurons.links
    constants = neurons.constants
    others = len(counts) if len(constants) else 0
    for n, bias in enumerate(neurons.bias):
        current = wide(load(drives, n) + (bias << formats.BIAS_SHIFT))
        if n < len(counts):
            events = load(silence, 0)
            for link in range(np.uint64(first[n]), np.uint64(first[n + 1])):
                heard = (load(recent, sender[link]) & neurons.taps[link]) != 0
                events = choose(heard, events + weight[link], events)
            synapse = update_synapse(load(synapses, n), events, neurons.gain[n], neurons.decay[n])
            store(synapses, n, synapse)
            current = current + synapse
        before = load(potentials, n), load(recoveries, n)
        if n < others:
            y, u, spike = _update_other_neuron(before[0], before[1], current, constants)
        else:
            y, u, spike = update_neuron(before[0], before[1], current)
        store(potentials, n, y)
        store(recoveries, n, u)
        store(recent, n, (load(recent, n) << 1) + spike)
        if n < len(counts):
            store(counts, n, load(counts, n) + spike)


@compiled
def simulate(
    neurons: NeuronTable,
    feed: Feed,
    totals: Integers,
    history: Integers,
    by_frame: Integers,
    carried: Integers,
) -> None:
    """Run samples, WIDTH at a time.

    `totals` (samples, parts, lattice neurons) receives the running spike counts at the end of
    each part. `history` (steps, signals, neurons, samples), unless it has no steps, receives the
    first `signals` of spike, potential, recovery and synapse after every step. `by_frame`
    (frames, 2, lattice neurons, WIDTH), unless it has no frames, receives the running counts and
    the recoveries of at most WIDTH samples after every frame. `carried` (STATES, neurons, WIDTH),
    unless it is empty, is the state that they start from, and receives the one that they end in.
    """
    lattice, everyone = totals.shape[2], len(neurons.gain)
    state, counts = _aligned_zeros(STATES, everyone, np.int16), _aligned_zeros(1, lattice, int32)[0]
    drives, codes = state[4], _aligned_zeros(1, len(feed.scale), np.int16)[0]
    silence = np.zeros((1, WIDTH), neurons.links.weight.dtype)
    for start in range(0, len(feed.starts), WIDTH):
        lengths = feed.lengths[start : start + WIDTH]
        state[:], counts[:] = 0, 0
        _copy(carried, state)
        for tick in range(lengths.max() * feed.ticks):
            frame, phase = divmod(tick, feed.ticks)
            if phase == 0:
                for index, scale in enumerate(feed.scale):
                    for sample in range(len(lengths)):
                        value = centred_input(feed, start + sample, frame, index)
                        codes[index, sample] = input_code(value, scale)
                _update_drives(neurons.graded, codes, drives)
                for n in range(lattice, everyone):
                    store(drives, n, load(codes, n - lattice) << formats.CODE_SHIFT)
            for step in range(tick * feed.steps_per_tick, (tick + 1) * feed.steps_per_tick):
                _step(neurons, state, counts, silence)
                if len(history):
                    _record(state, history[step], start, len(lengths))
            if len(by_frame) and phase == feed.ticks - 1:
                for n in range(lattice):
                    store(by_frame[frame, 0], n, load(counts, n))
                    store(by_frame[frame, 1], n, load(state[2], n))
            note_finished_parts(lengths, feed.bin_frames, tick, counts, totals[start:])
    _copy(state[: len(carried)], carried)
