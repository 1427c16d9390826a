"""A liquid and its state as `integer_kernel` reads them: in groups of WIDTH neurons.

The lattice's spikes go on a tape, a byte for each neuron and step. Rows are scanned as one endless
sequence, as on the chip, so a sender lies a fixed way back along the tape from its hearer. One load
then gives a whole group the spikes of one link.
"""

from dataclasses import astuple
from functools import cache
from math import prod
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.stages.network import Network
from eigenliquid.model.stages.neuron import CHIP_NEURON

# A group's rows in `NeuronTable.parameters`, and in `State.neurons`.
PARAMETERS, VARIABLES = 7, 6
BIAS, DECAY, GAIN_UNITS, GAIN_FRACTION, GAIN, RETENTION, DRIVE_GAIN = range(PARAMETERS)
TALLY, POTENTIAL, RECOVERY, SYNAPSE, DRIVE, STEADY = range(VARIABLES)

KEPT_STEPS = formats.DELAY + 1  # on the tape, from one burst to the next
BURST = 64  # steps
NIBBLE = 4  # input neurons whose spikes pick one row of summed weights
GRADED_AT_ONCE = 16  # inputs, whose weighted sum always fits 16 bits

# (rows, columns) along the tape. A link round a side of the torus seems a row further up or down.
_WRAPPED = {(down - np.sign(right), right) for down, right in formats.NEIGHBOURS}
TAPS = np.array(sorted({*formats.NEIGHBOURS, *_WRAPPED}))

_WORD_MAX = 2**15 - 1


class NeuronTable(NamedTuple):
    """The lattice's groups come before those of any input neurons."""

    neurons: int
    columns: int
    nibbles: int  # of input neurons
    constants: tuple[int, ...] | None  # `NeuronConstants`, unless the step stays within 16 bits
    parameters: Integers
    links: Integers  # (groups, taps, WIDTH)
    inputs: Integers  # (groups, rows, WIDTH): graded weights, or sums for each value of each nibble
    basis: Integers  # (groups of the dimension, neurons, WIDTH), or empty


class State(NamedTuple):
    neurons: Integers
    tape: Integers  # -1 for a spike
    fired: Integers  # for each group of input neurons, and each step, a bit for each spike
    codes: Integers  # less their middle


_prepared = WeakKeyDictionary[Network, tuple[list[bytes], NeuronTable]]()


def prepare(network: Network, basis: Integers | None) -> NeuronTable:
    """With a `basis`, the kernel adds the liquid's projection to a stream.

    This takes longer than a sample does, so a table is kept until an array is changed in place.
    """
    parts = [*vars(network).values(), *(vars(network.graded).values() if network.graded else ())]
    contents = [part.tobytes() for part in (*parts, basis) if isinstance(part, np.ndarray)]
    if (kept := _prepared.get(network)) is None or kept[0] != contents:
        kept = _prepared[network] = contents, _table(network, basis)
    return kept[1]


def _table(network: Network, basis: Integers | None) -> NeuronTable:
    weights, graded = network.input_weights.astype(np.int16), network.graded
    input_neurons = 0 if graded else weights.shape[1]
    links = np.zeros((network.neurons, len(TAPS)), np.int8)
    np.put_along_axis(links, _taps(network.rows, network.columns), network.lattice_weights, axis=1)
    inputs = _filled(weights, GRADED_AT_ONCE) if graded else _nibble_sums(weights)
    projection = np.empty((0, 0), np.int16) if basis is None else _filled(basis, WIDTH)
    usual = network.neuron is None and is_narrow(network)
    return NeuronTable(
        int(network.neurons),
        int(network.columns),
        ceil_div(input_neurons, NIBBLE),
        None if usual else tuple(map(int, astuple(network.neuron or CHIP_NEURON))),
        _parameters(network, input_neurons),
        in_groups(links, np.int8),
        in_groups(inputs, np.int16),
        in_groups(projection, np.int16),
    )


def at_rest(table: NeuronTable) -> State:
    groups = len(table.parameters)
    return State(
        aligned_zeros((groups, VARIABLES, WIDTH), np.int16),
        aligned_zeros(((KEPT_STEPS + BURST) * table.neurons + 2 * WIDTH,), np.int8),
        np.zeros((groups - len(table.links), formats.DELAY + BURST), np.int64),
        np.zeros(max(table.inputs.shape[1], groups * WIDTH), np.int16),
    )


def synapse_factors(network: Network) -> Integers:
    """Each neuron's decay, and its gain as whole units and a rest. Fractions have 16 bits."""
    gain = network.gain.astype(np.int64) << 16 - formats.GAIN_SHIFT
    units = gain + (1 << 15) >> 16  # the nearest, so that the rest is a signed word
    return np.array([1 << 16 - network.decay.astype(np.int64), units, gain - (units << 16)])


def _parameters(network: Network, input_neurons: int) -> Integers:
    first_input = ceil_div(network.neurons, WIDTH) * WIDTH
    rows = np.zeros((PARAMETERS, first_input + input_neurons), np.int64)
    lattice = rows[:, : network.neurons]
    lattice[BIAS], rows[BIAS, first_input:] = network.bias, formats.INPUT_BIAS
    rows[BIAS] <<= formats.BIAS_SHIFT
    lattice[[DECAY, GAIN_UNITS, GAIN_FRACTION]], lattice[GAIN] = (
        synapse_factors(network),
        network.gain,
    )
    if network.graded:
        lattice[RETENTION], lattice[DRIVE_GAIN] = network.graded.retention, network.graded.gain
    return in_groups(rows.T, np.int16)


@cache
def _taps(rows: int, columns: int) -> Integers:
    """Which of TAPS carries each link of each neuron: (neurons, 12)."""
    down, right = np.array(formats.NEIGHBOURS).T
    seems_down = down - (np.arange(columns)[:, None] + right) // columns
    matches = (seems_down[..., None] == TAPS[:, 0]) & (right[:, None] == TAPS[:, 1])
    return np.tile(matches.argmax(axis=2), (rows, 1))


def _nibble_sums(weights: Integers) -> Integers:
    fired = np.arange(1 << NIBBLE, dtype=np.int16) >> np.arange(NIBBLE, dtype=np.int16)[:, None] & 1
    return (_filled(weights, NIBBLE).reshape(-1, NIBBLE) @ fired).reshape(len(weights), -1)


def is_narrow(network: Network) -> bool:
    """Whether what a step delivers to a synapse always fits 16 bits, before its gain and after."""
    weights = network.lattice_weights.astype(np.int64)
    if not network.graded:
        from_inputs = network.input_weights.astype(np.int64) << formats.INPUT_WEIGHT_SHIFT
        weights = np.hstack([weights, from_inputs])
    events = np.maximum(np.maximum(weights, 0).sum(axis=1), np.maximum(-weights, 0).sum(axis=1))
    return bool(np.maximum(events, network.gain * events >> formats.GAIN_SHIFT).max() < _WORD_MAX)


def _filled(array: Integers, multiple: int) -> Integers:
    """With columns of zeros up to a multiple."""
    filled = np.zeros((len(array), ceil_div(array.shape[1], multiple) * multiple), array.dtype)
    filled[:, : array.shape[1]] = array
    return filled


def in_groups(by_lane: Integers, kind: Any) -> Integers:
    """(lanes, rows) as (groups, rows, WIDTH)."""
    groups, rows = ceil_div(len(by_lane), WIDTH), by_lane.shape[1]
    grouped = aligned_zeros((groups, rows, WIDTH), kind)
    grouped[:] = _filled(by_lane.T, WIDTH).reshape(rows, groups, WIDTH).swapaxes(0, 1)
    return grouped


def aligned_zeros(shape: tuple[int, ...], kind: Any) -> Integers:
    """So that no vector straddles a cache line."""
    spare = np.zeros(prod(shape) + 64, kind)
    start = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[start : start + prod(shape)].reshape(shape)
