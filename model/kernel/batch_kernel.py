"""The liquid's steps for WIDTH samples side by side, with the arithmetic of `integer_kernel`.

Tuning's gradient needs this layout. It is also faster on many table rows, since it skips absent
links, and a few input neurons do not take a vector to themselves. It has only the chip's neuron.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.integer_kernel import Vector, next_synapse, update_neuron
from eigenliquid.model.kernel.neuron_table import aligned_zeros, is_narrow, synapse_factors
from eigenliquid.model.kernel.vectors import WIDTH, load, repeating, saturating_sum, spread, store
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import Network, delays, senders
from eigenliquid.model.stages.scaler import input_codes

_BYTE_MAX = 127

# A neuron's rows of bytes: a ring with -1 for a spike in each of its latest steps, then a tally.
_RING, _TALLY, _ROWS = 3, 3, 4


class NeuronTable(NamedTuple):
    """The lattice neurons come before any input neurons."""

    heard: Integers  # by `State.newest` and link, the row of `State.spikes` that the link hears
    weight: Integers
    ends: Integers  # of each neuron's links from the lattice, and then of those from input neurons
    factors: Integers  # `synapse_factors`
    bias: Integers


class State(NamedTuple):
    """Of WIDTH samples. Every array has a column for each."""

    neurons: Integers  # potentials, recoveries, synapses, and drives with their biases
    spikes: Integers
    counts: Integers
    drives: Integers
    newest: Integers  # the row of the ring that has the latest step; one number for all


def takes_rows(layer: Layer) -> bool:
    """Whether `row_counts` can run this liquid."""
    network = layer.network
    if network.graded or network.neuron or layer.scaler.lag.any():
        return False
    return is_narrow(network) and abs(network.input_weights).sum(axis=1).max() <= _BYTE_MAX


def row_counts(layer: Layer, rows: Integers, parts: int, steps: int) -> Integers:
    """The spike counts in parts of so many steps: (rows, parts, neurons)."""
    table, neurons = prepare(layer.network), layer.network.neurons
    groups = -(-len(rows) // WIDTH)
    codes = np.zeros((groups * WIDTH, layer.input_neurons), np.int16)
    codes[: len(rows)] = input_codes(layer.scaler, rows)
    drives = codes.reshape(groups, WIDTH, -1).swapaxes(1, 2).copy() << formats.CODE_SHIFT
    counts = np.empty((groups, parts, neurons, WIDTH), np.int32)
    _run_rows(table, at_rest(table), drives, int(steps), counts)
    return counts.transpose(0, 3, 1, 2).reshape(-1, parts, neurons)[: len(rows)]


def prepare(network: Network) -> NeuronTable:
    """Each list of links is filled to an even length, with a link of weight zero."""
    inputs = 0 if network.graded else network.input_weights.shape[1]
    middle = len(formats.NEIGHBOURS) + 1
    weights = np.zeros((network.neurons, middle + inputs + 1), np.int8)
    weights[:, : middle - 1] = network.lattice_weights
    weights[:, middle:-1] = network.input_weights[:, :inputs]
    kept = weights != 0
    lengths = np.add.reduceat(kept, [0, middle], axis=1)
    kept[:, [middle - 1, -1]] = lengths % 2
    bias = np.append(network.bias, [formats.INPUT_BIAS] * inputs).astype(np.int16)
    return NeuronTable(
        _heard_rows(network.rows, network.columns, inputs).compress(kept.ravel(), axis=1),
        repeating(weights[kept], np.int8),
        (lengths + lengths % 2).cumsum(dtype=np.uint32).reshape(-1, 2),
        repeating(synapse_factors(network).T, np.int16).reshape(network.neurons, -1),
        bias << formats.BIAS_SHIFT,
    )


@lru_cache(4)
def _heard_rows(rows: int, columns: int, inputs: int) -> Integers:
    """`NeuronTable.heard`, if every link existed."""
    spare = (0, 0), (0, inputs + 2)
    sender = np.pad(senders(rows, columns), spare)
    sender[:, -inputs - 1 : -1] = rows * columns + np.arange(inputs)
    delay = np.pad(delays(rows, columns), spare, constant_values=formats.DELAY)
    age = (np.arange(_RING)[:, None] + 1 - delay.ravel()) % _RING
    return (sender.ravel() * _ROWS + age).astype(np.uint16)


def at_rest(table: NeuronTable) -> State:
    lattice, everyone = len(table.ends), len(table.bias)
    return State(
        aligned_zeros((4, everyone, WIDTH), np.int16),
        aligned_zeros((_ROWS * everyone, WIDTH), np.int8),
        aligned_zeros((lattice, WIDTH), np.int32),
        aligned_zeros((everyone, WIDTH), np.int16),
        np.zeros(1, np.int64),
    )


@inner
def _heard(heard: Integers, weight: Integers, spikes: Integers, link: Any, end: Any) -> Vector:
    """The sum of the weights of those links that deliver a spike."""
    total = load(spikes, 0) & 0
    while link < end:
        second = link + np.uint32(1)
        total = total + (load(spikes, heard[link]) & spread(weight[link], total))
        total = total + (load(spikes, heard[second]) & spread(weight[second], total))
        link = second + np.uint32(1)
    return total


@inner
def run_steps(table: NeuronTable, state: State, steps: int) -> None:
    """At most 127, which a tally can count. Their spikes are added to `state.counts`."""
    potentials, recoveries, spikes = state.neurons[0], state.neurons[1], state.spikes
    synapses, steady, counts = state.neurons[2], state.neurons[3], state.counts
    newest, weight, factors = state.newest[0], table.weight, table.factors
    for _ in range(steps):
        heard, end = table.heard[newest], np.uint32(0)
        for n in range(len(counts)):
            start, middle, end = end, table.ends[n, 0], table.ends[n, 1]
            near = _heard(heard, weight, spikes, start, middle)
            far = _heard(heard, weight, spikes, middle, end)
            s = load(synapses, n)
            own = spread(factors[n, 0], s), spread(factors[n, 1], s), spread(factors[n, 2], s)
            store(synapses, n, next_synapse(s, near, (s & 0) + far, own))
        newest = (newest + 1) % _RING
        for n in range(len(steady)):
            current = saturating_sum(load(steady, n), load(synapses, n))
            y, u, spike = update_neuron(load(potentials, n), load(recoveries, n), current)
            store(potentials, n, y)
            store(recoveries, n, u)
            store(spikes, _ROWS * n + newest, spike)
            store(spikes, _ROWS * n + _TALLY, load(spikes, _ROWS * n + _TALLY) - spike)
    state.newest[0] = newest
    for n in range(len(counts)):
        tally = load(spikes, _ROWS * n + _TALLY)
        store(counts, n, load(counts, n) + tally)
        store(spikes, _ROWS * n + _TALLY, tally & 0)


@compiled
def _run_rows(
    table: NeuronTable, state: State, drives: Integers, steps: int, counts: Integers
) -> None:
    """`drives` is (groups, input neurons, WIDTH), and `counts` (groups, parts, neurons, WIDTH)."""
    (groups, parts, lattice, _), everyone = counts.shape, len(table.bias)
    nothing = load(drives, 0) & 0
    for group in range(groups):
        for row in range(_ROWS * everyone):
            store(state.neurons, row, nothing)
            store(state.spikes, row, nothing)
        for n in range(everyone):
            drive = nothing if n < lattice else load(drives, group * drives.shape[1] + n - lattice)
            store(state.neurons, 3 * everyone + n, drive + table.bias[n])
        for part in range(group * parts, (group + 1) * parts):
            for done in range(0, steps, _BYTE_MAX):
                run_steps(table, state, min(_BYTE_MAX, steps - done))
            for n in range(lattice):
                store(counts, part * lattice + n, load(state.counts, n))
                store(state.counts, n, nothing)
