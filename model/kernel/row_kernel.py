"""Many table rows through a liquid with input neurons, WIDTH rows side by side.

The arithmetic is that of `integer_kernel`. On a small lattice this order is half as fast again,
since it skips absent links, and a few input neurons do not take a whole vector to themselves.
"""

from typing import Any, NamedTuple

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.integer_kernel import Vector, next_synapse, update_neuron
from eigenliquid.model.kernel.neuron_table import (
    aligned_zeros,
    in_groups,
    is_narrow,
    synapse_factors,
)
from eigenliquid.model.kernel.vectors import (
    WIDTH,
    load,
    load_from,
    repeating,
    saturating_sum,
    spread,
    store,
)
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import delays, senders
from eigenliquid.model.stages.scaler import input_codes

# The state of an 8x8 lattice just fits the nearest cache, so nothing more is kept.
_TALLY, _POTENTIAL, _RECOVERY, _SYNAPSE = range(_VARIABLES := 4)
_RING = formats.DELAY + 1  # steps of a neuron's spikes


class Links(NamedTuple):
    """Those that exist, neuron by neuron. A link of weight zero fills a list to an even length."""

    heard: Integers  # by the step's place in the ring and by link, where the sender's spikes start
    weight: Integers
    ends: Integers  # of each neuron's links from the lattice, and then of those from input neurons
    factors: Integers  # `synapse_factors`
    bias: Integers  # of the lattice, and then of the input neurons


def takes(layer: Layer, steps: int) -> bool:
    """Whether its tallies fit a word, and what the input neurons deliver in a step a byte."""
    network = layer.network
    if network.graded or network.neuron or layer.scaler.lag.any() or steps >= 2**15:
        return False
    return is_narrow(network) and abs(network.input_weights).sum(axis=1).max() < 2**7


class RowSimulator:
    def __init__(self, layer: Layer) -> None:
        self._scaler, network = layer.scaler, layer.network
        (neurons, inputs), lattice = network.input_weights.shape, (network.rows, network.columns)

        def listed(near: Any, far: Any) -> Integers:
            """By neuron: the lattice's links and their filler, then the inputs' and theirs."""
            filler, far = np.zeros((neurons, 1), int), np.broadcast_to(far, (neurons, inputs))
            return np.hstack([near, filler, far, filler])

        weight = listed(network.lattice_weights, network.input_weights)
        sender = listed(senders(*lattice), neurons + np.arange(inputs))
        delay = listed(delays(*lattice), formats.DELAY)
        kept, filler = weight != 0, len(formats.NEIGHBOURS)
        lengths = np.add.reduceat(kept, [0, filler + 1], axis=1)
        kept[:, [filler, -1]] = lengths % 2
        heard = sender[kept] * _RING + (np.arange(_RING)[:, None] - delay[kept]) % _RING
        bias = np.append(network.bias, [formats.INPUT_BIAS] * inputs) << formats.BIAS_SHIFT
        self._links = Links(
            (heard * WIDTH).astype(np.uint32),
            repeating(weight[kept], np.int8),
            (lengths + lengths % 2).cumsum(dtype=np.uint32).reshape(-1, 2),
            repeating(synapse_factors(network).T, np.int16).reshape(neurons, -1),
            repeating(bias, np.int16),
        )

    def counts(self, rows: Integers, parts: int, steps: int) -> Integers:
        """The spikes in parts of so many steps: (rows, parts, neurons)."""
        lattice, everyone = len(self._links.ends), len(self._links.bias)
        currents = in_groups(input_codes(self._scaler, rows) << formats.CODE_SHIFT, np.int16)
        neurons = aligned_zeros((everyone, _VARIABLES, WIDTH), np.int16)
        spikes = aligned_zeros((everyone, _RING, WIDTH), np.int8)
        counts = np.empty((len(currents), parts, lattice, WIDTH), np.int32)
        _simulate(self._links, neurons, spikes, currents, int(steps), counts)
        return counts.transpose(0, 3, 1, 2).reshape(-1, parts, lattice)[: len(rows)]


@inner
def _heard(heard: Integers, weight: Integers, spikes: Integers, link: Any, end: Any) -> Vector:
    """The sum of the weights of those links that deliver a spike."""
    total = load(spikes, 0) & 0
    while link < end:
        second = link + np.uint32(1)
        total = total + (load_from(spikes, heard[link]) & spread(weight[link], total))
        total = total + (load_from(spikes, heard[second]) & spread(weight[second], total))
        link = second + np.uint32(1)
    return total


@inner
def _run_step(links: Links, neurons: Integers, spikes: Integers, place: int) -> None:
    heard, factors, end = links.heard[place], links.factors, np.uint32(0)
    for n in range(len(factors)):
        start, middle, end = end, links.ends[n, 0], links.ends[n, 1]
        near = _heard(heard, links.weight, spikes, start, middle)
        far = _heard(heard, links.weight, spikes, middle, end)
        s = load(neurons, n * _VARIABLES + _SYNAPSE)
        own = spread(factors[n, 0], s), spread(factors[n, 1], s), spread(factors[n, 2], s)
        store(neurons, n * _VARIABLES + _SYNAPSE, next_synapse(s, near, (s & 0) + far, own))
    for n in range(len(neurons)):
        at = n * _VARIABLES
        current = load(neurons, at + _SYNAPSE)
        current = saturating_sum(current, spread(links.bias[n], current))
        y, u = load(neurons, at + _POTENTIAL), load(neurons, at + _RECOVERY)
        y, u, spike = update_neuron(y, u, current)
        store(neurons, at + _POTENTIAL, y)
        store(neurons, at + _RECOVERY, u)
        store(neurons, at + _TALLY, load(neurons, at + _TALLY) - spike)
        store(spikes, n * _RING + place, spike)


@compiled
def _simulate(
    links: Links,
    neurons: Integers,
    spikes: Integers,
    currents: Integers,
    steps: int,
    counts: Integers,
) -> None:
    """`currents` is (groups, inputs, WIDTH), and `counts` (groups, parts, lattice, WIDTH)."""
    (groups, parts, lattice, _), inputs = counts.shape, currents.shape[1]
    nothing = load(currents, 0) & 0
    for group in range(groups):
        for n in range(len(neurons)):
            for variable in range(_VARIABLES):
                store(neurons, n * _VARIABLES + variable, nothing)
            for place in range(_RING):
                store(spikes, n * _RING + place, nothing)
        for n in range(inputs):  # which have no synapse, so their codes' currents take its row
            current = load(currents, group * inputs + n)
            store(neurons, (lattice + n) * _VARIABLES + _SYNAPSE, current)
        for part in range(parts):
            for step in range(part * steps, (part + 1) * steps):
                _run_step(links, neurons, spikes, step % _RING)
            for n in range(lattice):
                tally = load(neurons, n * _VARIABLES + _TALLY)
                store(counts, (group * parts + part) * lattice + n, tally)
                store(neurons, n * _VARIABLES + _TALLY, nothing)
