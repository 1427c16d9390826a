"""Many table rows through a liquid with input neurons, WIDTH rows side by side.

The arithmetic is that of `integer_kernel`. On a small lattice this order is half as fast again,
since it skips absent links, and a few input neurons do not take a whole vector to themselves.
"""

from typing import Any, NamedTuple

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.batches import Feed, centred_input, feed
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.integer_kernel import Vector, input_code, next_synapse, update_neuron
from eigenliquid.model.kernel.neuron_table import (
    aligned_zeros,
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

# The state of an 8x8 lattice just fits the nearest cache, so nothing more is kept.
_POTENTIAL, _RECOVERY, _SYNAPSE = range(_VARIABLES := 3)
# A neuron's rows of bytes: its spikes in the latest steps, and then a tally.
_RING = _TALLY = formats.DELAY + 1
_ROWS = _RING + 1
_BYTE_MAX = 127
_PLACE_BYTES = 8  # the largest unit that an address can count in at no cost


class Links(NamedTuple):
    """Those that exist, in two lists for each neuron, whose weights each add up within a byte.

    The first has the links from the lattice, and those from input neurons too if there is room.
    If not, they are in the second. A link of weight zero fills a list to an even length.
    """

    heard: Integers  # by the step's place in the ring and by link, where the sender's spikes start
    weight: Integers
    ends: Integers  # of each neuron's two lists
    factors: Integers  # `synapse_factors`
    bias: Integers  # of the lattice, and then of the input neurons


def takes(layer: Layer, steps: int) -> bool:
    """Whether its tallies and places fit a word, and what the inputs deliver in a step a byte."""
    network = layer.network
    if network.graded or network.neuron or layer.scaler.lag.any() or steps >= 2**15:
        return False
    if sum(network.input_weights.shape) * _ROWS * WIDTH > _PLACE_BYTES << 16:
        return False
    return is_narrow(network) and abs(network.input_weights).sum(axis=1).max() <= _BYTE_MAX


class RowSimulator:
    def __init__(self, layer: Layer) -> None:
        self._scaler, network = layer.scaler, layer.network
        (neurons, inputs), lattice = network.input_weights.shape, (network.rows, network.columns)

        def listed(near: Any, first: Any, second: Any) -> Integers:
            """By neuron: the links that each list may have, and its filler."""
            filler, spare = np.zeros((neurons, 1), int), np.zeros((neurons, inputs), int)
            return np.hstack([near, first + spare, filler, second + spare, filler])

        far = network.input_weights.astype(int)
        scaled = far << formats.INPUT_WEIGHT_SHIFT
        both = np.hstack([network.lattice_weights, scaled])
        fits = np.maximum(both.clip(min=0).sum(1), -both.clip(max=0).sum(1))[:, None] <= _BYTE_MAX
        weight = listed(network.lattice_weights, scaled * fits, far * ~fits)
        sender = listed(senders(*lattice), *[neurons + np.arange(inputs)] * 2)
        delay = listed(delays(*lattice), formats.DELAY, formats.DELAY)
        kept, filler = weight != 0, both.shape[1]
        lengths = np.add.reduceat(kept, [0, filler + 1], axis=1)
        kept[:, [filler, -1]] = lengths % 2
        heard = sender[kept] * _ROWS + (np.arange(_RING)[:, None] - delay[kept]) % _RING
        bias = np.append(network.bias, [formats.INPUT_BIAS] * inputs) << formats.BIAS_SHIFT
        self._links = Links(
            (heard * WIDTH // _PLACE_BYTES).astype(np.uint16),
            repeating(weight[kept], np.int8),
            (lengths + lengths % 2).cumsum(dtype=np.uint32).reshape(-1, 2),
            repeating(synapse_factors(network).T, np.int16).reshape(neurons, -1),
            repeating(bias, np.int16),
        )

    def counts(self, rows: Samples, parts: int, steps: int) -> Integers:
        """The spikes in parts of so many steps: (rows, parts, neurons)."""
        lattice, everyone = len(self._links.ends), len(self._links.bias)
        neurons = aligned_zeros((everyone, _VARIABLES, WIDTH), np.int16)
        spikes = aligned_zeros((everyone, _ROWS, WIDTH), np.int8)
        counts = np.zeros((ceil_div(len(rows), WIDTH), parts, lattice, WIDTH), np.int16)
        _simulate(self._links, neurons, spikes, feed(self._scaler, parts * steps, rows), counts)
        by_row = counts.transpose(0, 3, 1, 2).astype(np.int32, order="C")
        return by_row.reshape(-1, parts, lattice)[: len(rows)]


@inner
def _heard(heard: Integers, weight: Integers, spikes: Integers, link: Any, end: Any) -> Vector:
    """The sum of the weights of those links that deliver a spike."""
    total = load(spikes, 0) & 0
    while link < end:
        second = link + np.uint32(1)
        one, other = heard[link] * _PLACE_BYTES, heard[second] * _PLACE_BYTES
        total = total + (load_from(spikes, one) & spread(weight[link], total))
        total = total + (load_from(spikes, other) & spread(weight[second], total))
        link = second + np.uint32(1)
    return total


@inner
def _run_step(links: Links, neurons: Integers, spikes: Integers, place: int) -> None:
    heard, factors, end = links.heard[place], links.factors, np.uint32(0)
    for n in range(len(factors)):
        start, middle, end = end, links.ends[n, 0], links.ends[n, 1]
        s = load(neurons, n * _VARIABLES + _SYNAPSE)
        events = (s & 0) + _heard(heard, links.weight, spikes, start, middle)
        if middle < end:
            far = (s & 0) + _heard(heard, links.weight, spikes, middle, end)
            events = events + (far << formats.INPUT_WEIGHT_SHIFT)
        own = spread(factors[n, 0], s), spread(factors[n, 1], s), spread(factors[n, 2], s)
        store(neurons, n * _VARIABLES + _SYNAPSE, next_synapse(s, events, own))
    for n in range(len(neurons)):
        at = n * _VARIABLES
        current = load(neurons, at + _SYNAPSE)
        current = saturating_sum(current, spread(links.bias[n], current))
        y, u = load(neurons, at + _POTENTIAL), load(neurons, at + _RECOVERY)
        y, u, spike = update_neuron(y, u, current)
        store(neurons, at + _POTENTIAL, y)
        store(neurons, at + _RECOVERY, u)
        store(spikes, n * _ROWS + place, spike)
        store(spikes, n * _ROWS + _TALLY, load(spikes, n * _ROWS + _TALLY) - spike)


@compiled
def _simulate(
    links: Links, neurons: Integers, spikes: Integers, rows: Feed, counts: Integers
) -> None:
    """`counts` is (groups, parts, lattice, WIDTH), and starts as zeros."""
    groups, parts, lattice, _ = counts.shape
    nothing, steps = load(neurons, 0) & 0, rows.steps_per_frame // parts
    for group in range(groups):
        for row in range(len(neurons) * _VARIABLES):
            store(neurons, row, nothing)
        for row in range(len(neurons) * _ROWS):
            store(spikes, row, nothing)
        # Input neurons have no synapse, so their codes' currents take its row.
        for lane in range(min(len(rows.starts) - group * WIDTH, WIDTH)):
            for n in range(len(rows.scale)):
                code = input_code(centred_input(rows, group * WIDTH + lane, 0, n), rows.scale[n])
                neurons[lattice + n, _SYNAPSE, lane] = code << formats.CODE_SHIFT
        for part in range(parts):
            for first in range(part * steps, (part + 1) * steps, _BYTE_MAX):
                for step in range(first, min(first + _BYTE_MAX, (part + 1) * steps)):
                    _run_step(links, neurons, spikes, step % _RING)
                for n in range(lattice):
                    row = (group * parts + part) * lattice + n
                    store(counts, row, load(counts, row) + load(spikes, n * _ROWS + _TALLY))
                    store(spikes, n * _ROWS + _TALLY, nothing)
