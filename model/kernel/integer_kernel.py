"""The golden model's liquid: `specification`, compiled to update WIDTH neurons at once.

The time goes into vector instructions, and a narrow type needs fewer. So spikes are bytes, and a
neuron's step stays within 16 bits wherever that gives exactly the specification's result.
`neuron_table` lays out what it reads.
"""

from typing import Any

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.batches import Feed, centred_input
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.neuron_table import (
    BIAS,
    BURST,
    DECAY,
    DRIVE,
    DRIVE_GAIN,
    GAIN,
    GAIN_FRACTION,
    GAIN_UNITS,
    GRADED_AT_ONCE,
    KEPT_STEPS,
    NIBBLE,
    PARAMETERS,
    POTENTIAL,
    RECOVERY,
    RETENTION,
    STEADY,
    SYNAPSE,
    TALLY,
    TAPS,
    VARIABLES,
    NeuronTable,
    State,
)
from eigenliquid.model.kernel.vectors import (
    WIDTH,
    bits_of,
    choose,
    larger,
    load,
    load_from,
    mask_of,
    saturated,
    saturating_sum,
    store,
    store_from,
    unsigned_upper_product,
    upper_product,
    wide,
)

_RAW_MIN, _RAW_MAX = formats.signed_range(formats.RAW_BITS)

# The upper 16 bits of a product are a shift by 16, so these factors make up the difference.
_POTENTIAL_LIFT = (16 - formats.SQUARE_SHIFT) // 2
_B_FACTOR = formats.B_NUMERATOR << 16 - formats.B_SHIFT - _POTENTIAL_LIFT
_A_FACTOR = formats.A_NUMERATOR << 16 - formats.A_SHIFT
_NIBBLES = WIDTH // NIBBLE  # in a group

Vector = (
    Any  # of `vectors`: one value for each neuron of a group, or for each of a group of samples
)


@inner
def input_code(value: int, scale: int) -> int:
    """The 8-bit code of a centred raw value."""
    scaled = min(max(value, _RAW_MIN), _RAW_MAX) * scale >> formats.SCALE_SHIFT
    return min(max(scaled + formats.CODE_MIDDLE, 0), formats.CODE_MAX)


@inner
def update_neuron(potential: Vector, recovery: Vector, current: Vector) -> tuple[Vector, ...]:
    """One Euler step of Eq. 7: the next potential and recovery, and whether it spiked.

    A sum that saturates is past the threshold or below zero, as the whole sum would be.
    """
    raised = potential << _POTENTIAL_LIFT
    half = saturating_sum(current, current)  # of current << CURRENT_SHIFT
    rising = unsigned_upper_product(raised, raised) - recovery
    rising = saturating_sum(saturating_sum(rising, half), half)
    spike = rising >= formats.THRESHOLD
    against = unsigned_upper_product(raised, _B_FACTOR) + recovery
    relaxed = recovery + upper_product(against, -_A_FACTOR)
    following = choose(spike, formats.RESET, larger(rising, 0))
    return following, choose(spike, relaxed + formats.JUMP, relaxed), mask_of(spike)


@inner
def _update_other_neuron(
    potential: Vector, recovery: Vector, current: Vector, constants: tuple[int, ...]
) -> tuple[Vector, ...]:
    """As `update_neuron` with any a, b, c and d, whose products need 32 bits."""
    a, b, reset, jump = constants
    square = wide(potential) * potential >> formats.SQUARE_SHIFT
    rising = square + (current << formats.CURRENT_SHIFT) - recovery
    spike = rising >= formats.THRESHOLD
    pull = 0 - ((0 - wide(potential) * b) >> formats.NEURON_SHIFT) - recovery
    relaxed = recovery + (pull * a >> formats.NEURON_SHIFT)
    jumped = saturated(choose(spike, relaxed + jump, relaxed), formats.RECOVERY_BITS)
    return saturated(choose(spike, reset, larger(rising, 0)), 16), jumped, mask_of(spike)


@inner
def next_synapse(synapse: Vector, events: Vector, factors: tuple[Vector, ...]) -> Vector:
    """In a narrow network, whose links deliver `events`."""
    decay, units, fraction = factors
    kick = events * units + upper_product(events, fraction)
    return saturating_sum(synapse - upper_product(synapse, decay), kick)


@inner
def _hear_frame(table: NeuronTable, state: State, feed: Feed, sample: int, frame: int) -> None:
    """Set the currents that hold for a frame."""
    neurons, codes, weights, rows = state.neurons, state.codes, table.inputs, table.inputs.shape[1]
    for index in range(len(feed.scale)):
        code = input_code(centred_input(feed, sample, frame, index), feed.scale[index])
        codes[index] = code - formats.CODE_MIDDLE
    for group in range(len(neurons)):
        own, given = group * VARIABLES, group * PARAMETERS
        drive = load(neurons, own + DRIVE)
        if group >= len(weights):  # input neurons
            drive = load(codes, group - len(weights)) + formats.CODE_MIDDLE << formats.CODE_SHIFT
        elif not table.nibbles:  # graded inputs
            weighted = wide(drive) & 0
            for first in range(0, rows, GRADED_AT_ONCE):
                some = drive & 0
                for index in range(first, first + GRADED_AT_ONCE):
                    some = some + load(weights, group * rows + index) * codes[index]
                weighted = weighted + some
            weighted = saturated(weighted, formats.WEIGHTED_BITS)
            charge = wide(weighted) * load(table.parameters, given + DRIVE_GAIN)
            charge = charge + wide(drive) * load(table.parameters, given + RETENTION)
            drive = saturated(charge >> formats.DRIVE_SHIFT, formats.DRIVE_BITS)
        store(neurons, own + DRIVE, drive)
        store(neurons, own + STEADY, drive + load(table.parameters, given + BIAS))


@inner
def _run_inputs(table: NeuronTable, state: State, steps: int) -> None:
    """Input neurons hear no others, so each group takes a whole burst in its turn."""
    neurons, fired = state.neurons, state.fired
    for group in range(len(fired)):
        own = (len(table.links) + group) * VARIABLES
        y, u = load(neurons, own + POTENTIAL), load(neurons, own + RECOVERY)
        tally = y & 0
        for step in range(formats.DELAY, formats.DELAY + steps):
            y, u, spike = update_neuron(y, u, load(neurons, own + STEADY))
            tally, fired[group, step] = tally - spike, bits_of(spike)
        store(neurons, own + POTENTIAL, y)
        store(neurons, own + RECOVERY, u)
        store(neurons, own + TALLY, tally)


@inner
def _run_lattice(table: NeuronTable, state: State, steps: int, constants: Any) -> None:
    """The table's `constants` come apart from it, so that numba compiles only one branch."""
    neurons, tape, links, parameters = state.neurons, state.tape, table.links, table.parameters
    fired, sums = state.fired, table.inputs
    for step in range(steps):
        for group in range(len(links)):
            own, given, row = group * VARIABLES, group * PARAMETERS, group * sums.shape[1]
            far = load(sums, 0) & 0
            for inputs in range(len(fired)):
                bits = fired[inputs, step]
                for _ in range(min(table.nibbles - inputs * _NIBBLES, _NIBBLES)):
                    far = far + load(sums, row + (bits & (1 << NIBBLE) - 1))
                    row, bits = row + (1 << NIBBLE), bits >> NIBBLE
            place = (KEPT_STEPS + step) * table.neurons + group * WIDTH
            near, delayed = load(links, 0) & 0, place - formats.DELAY * table.neurons
            for tap in range(len(TAPS)):
                spikes = load_from(tape, delayed + TAPS[tap, 0] * table.columns + TAPS[tap, 1])
                near = near + (spikes & load(links, group * len(TAPS) + tap))
            y, u = load(neurons, own + POTENTIAL), load(neurons, own + RECOVERY)
            synapse, steady = load(neurons, own + SYNAPSE), load(neurons, own + STEADY)
            decay = load(parameters, given + DECAY)
            if constants is None:
                gain = load(parameters, given + GAIN_UNITS), load(parameters, given + GAIN_FRACTION)
                events = (far << formats.INPUT_WEIGHT_SHIFT) + near
                synapse = next_synapse(synapse, events, (decay, gain[0], gain[1]))
                y, u, spike = update_neuron(y, u, saturating_sum(steady, synapse))
            else:
                kick = (wide(far) << formats.INPUT_WEIGHT_SHIFT) + near
                kick = kick * load(parameters, given + GAIN) >> formats.GAIN_SHIFT
                kick = kick + synapse - upper_product(synapse, decay)
                synapse = saturated(kick, formats.SYNAPSE_BITS)
                y, u, spike = _update_other_neuron(y, u, wide(steady) + synapse, constants)
            store(neurons, own + POTENTIAL, y)
            store(neurons, own + RECOVERY, u)
            store(neurons, own + SYNAPSE, synapse)
            store(neurons, own + TALLY, load(neurons, own + TALLY) - spike)
            store_from(tape, place, spike)
    # Spikes in flight move back to the start, for the next burst.
    for place in range(0, KEPT_STEPS * table.neurons, WIDTH):
        store_from(tape, place, load_from(tape, place + steps * table.neurons))
    for inputs in range(len(fired)):
        fired[inputs, 0], fired[inputs, 1] = fired[inputs, steps], fired[inputs, steps + 1]


@inner
def _project(table: NeuronTable, neurons: Integers, stream: Integers, frame: int) -> None:
    """Add the tallies' projection to a frame of the stream. Sums may wrap, as the last one fits."""
    for part in range(len(table.basis)):
        total = load(stream, frame * len(table.basis) + part)
        for group in range(len(table.links)):
            first = (part * len(table.links) + group) * WIDTH
            for lane in range(WIDTH):
                total = total + load(table.basis, first + lane) * neurons[group, TALLY, lane]
        store(stream, frame * len(table.basis) + part, total)


@compiled
def simulate(
    table: NeuronTable, state: State, feed: Feed, spans: Integers, notes: Integers, stream: Integers
) -> None:
    """Run samples in turn. The first goes on from `state`, and the others start from rest.

    Each is cut into parts of its `spans` steps. `notes` (samples, parts, signals, groups, WIDTH)
    starts as zeros, and receives the first of these for each part: its spike counts, and its last
    potentials, recoveries and synapses. With a basis, `stream` has a row for each frame of each
    sample, to which the frame's projection is added.
    """
    neurons, (_, parts, signals, noted, _) = state.neurons, notes.shape
    nothing, frames = load(neurons, 0) & 0, 0
    for sample in range(len(spans)):
        if sample:
            for row in range(len(neurons) * VARIABLES):
                store(neurons, row, nothing)
            for place in range(0, KEPT_STEPS * table.neurons, WIDTH):
                store_from(state.tape, place, nothing)
            for group in range(len(state.fired)):
                state.fired[group, 0] = state.fired[group, 1] = 0
        part, part_left = sample * parts, spans[sample]
        for frame in range(feed.lengths[sample]):
            _hear_frame(table, state, feed, sample, frame)
            frame_left = feed.steps_per_frame
            while frame_left:
                steps = min(frame_left, part_left, BURST)
                _run_inputs(table, state, steps)
                _run_lattice(table, state, steps, table.constants)
                _project(table, neurons, stream, frames + frame)
                for group in range(len(neurons)):
                    own, row = group * VARIABLES, part * signals * noted + group
                    if group < noted and part < (sample + 1) * parts:
                        store(notes, row, load(notes, row) + load(neurons, own + TALLY))
                        for signal in range(1, signals):
                            store(notes, row + signal * noted, load(neurons, own + signal))
                    store(neurons, own + TALLY, nothing)
                frame_left, part_left = frame_left - steps, part_left - steps
                if part_left == 0:
                    part, part_left = part + 1, spans[sample]
        frames += feed.lengths[sample]
