"""The toroidal lattice: who hears whom (Eq. 8), and each neuron's synapse."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers, check_array, saturate
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import Bits, MemoryShape, bits_of, by_slot, learned, padded
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.graded_inputs import GradedInputs
from eigenliquid.model.stages.neuron import NeuronConstants

OFFSET_BITS = formats.BIAS_BITS + formats.BIAS_SHIFT  # a word, so that a lane is one slice
# Stored with its sign bit: Yosys keeps a register that has a constant bit out of the DSP.
SIGNED_GAIN_BITS = formats.GAIN_BITS + 1
DECAY_BITS = 2  # an index into formats.DECAY_SHIFTS


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Stage):
    """The lattice, one row of each array per neuron, in row-major order."""

    rows: int
    columns: int
    input_weights: Integers  # (neurons, inputs)
    lattice_weights: Integers  # (neurons, 12), in the order of formats.NEIGHBOURS
    gain: Integers
    bias: Integers
    decay: Integers  # one of formats.DECAY_SHIFTS
    graded: GradedInputs | None = None
    neuron: NeuronConstants | None = None  # of the lattice, if it is not the chip's

    @property
    def neurons(self) -> int:
        return self.rows * self.columns

    def __post_init__(self) -> None:
        for side in (self.rows, self.columns):
            check_range("Each side of the lattice", side, limits.MIN_SIDE, limits.MAX_SIDE)

    def check(self, context: Context) -> None:
        neurons, decays = (self.neurons,), formats.DECAY_SHIFTS
        weight_bits, bias_bits = formats.INPUT_WEIGHT_BITS, formats.BIAS_BITS
        if self.graded:
            weight_bits, bias_bits = formats.GRADED_WEIGHT_BITS, formats.GRADED_BIAS_BITS
        links = (*neurons, len(formats.NEIGHBOURS))
        for what, array, shape, bits in (
            ("Input weights", self.input_weights, (*neurons, context.inputs), weight_bits),
            ("Links", self.lattice_weights, links, formats.LATTICE_WEIGHT_BITS),
            ("Neuron biases", self.bias, neurons, bias_bits),
        ):
            check_array(what, array, shape, *signed_range(bits))
        check_array("Gains", self.gain, neurons, 0, 2**formats.GAIN_BITS - 1)
        check_array("Decay shifts", self.decay, neurons, decays[0], decays[-1])

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"rows": self.rows, "columns": self.columns}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        decay = bits_of(self.decay - formats.DECAY_SHIFTS[0], DECAY_BITS)
        rows = {"gains": by_slot(geometry, bits_of(self.gain, SIGNED_GAIN_BITS), decay)}
        links = [bits_of(self.lattice_weights, formats.LATTICE_WEIGHT_BITS)]
        if self.graded:
            rows |= self.graded.contents_with(geometry, self.input_weights, self.bias)
        else:
            weights = padded(self.input_weights, self.neurons, geometry.input_neurons)
            links.append(bits_of(weights, formats.INPUT_WEIGHT_BITS))
            offsets = self.bias.astype(np.int64) << formats.BIAS_SHIFT
            rows["offsets"] = by_slot(geometry, bits_of(offsets, OFFSET_BITS))
        return rows | {"links": by_slot(geometry, *links)}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        capacity, lanes = geometry.capacity, geometry.capacity.lanes
        links = len(formats.NEIGHBOURS) * formats.LATTICE_WEIGHT_BITS
        links += geometry.input_neurons * formats.INPUT_WEIGHT_BITS
        states = geometry.slots + geometry.zero_row
        offsets = MemoryShape if capacity.graded else learned  # the drive writes them each frame
        # A stack's layers share one window of rows, so each ring holds those of the window too.
        ring = formats.DELAY * capacity.rows + formats.REACH * capacity.stacked
        found = {
            "links": learned(lanes * links, geometry.lattice_slots),
            "gains": learned(lanes * (SIGNED_GAIN_BITS + DECAY_BITS), geometry.slots),
            "offsets": offsets(lanes * OFFSET_BITS, geometry.slots + geometry.input_slots),
            "synapses": MemoryShape(lanes * formats.SYNAPSE_BITS, states),
            "potentials": MemoryShape(lanes * formats.POTENTIAL_BITS, states),
            "recoveries": MemoryShape(lanes * formats.RECOVERY_BITS, states),
            "spikes": MemoryShape(capacity.columns, 1 << index_bits(ring)),
        }
        tallies = {"tallies": MemoryShape(lanes * geometry.count_bits, states)}
        return {name: shape.for_each_layer(geometry) for name, shape in found.items()} | tallies


def senders(rows: int, columns: int) -> Integers:
    """The index of each neuron's 12 neighbours on the torus, of shape (neurons, 12)."""
    row, column = np.divmod(np.arange(rows * columns)[:, None], columns)
    down, right = np.array(formats.NEIGHBOURS).T
    return (row + down) % rows * columns + (column + right) % columns


def delays(rows: int, columns: int) -> Integers:
    """The steps that a spike takes along each link, of shape (neurons, 12)."""
    row = np.arange(rows * columns)[:, None] // columns
    return formats.DELAY - (row + np.array(formats.NEIGHBOURS)[:, 0]) // rows


def heard_events(network: Network, recent: Integers) -> Integers:
    """Sum the weights of Eq. 8's links that deliver a spike. `recent[k]` is k + 1 steps old."""
    shape = network.rows, network.columns
    events = (network.lattice_weights * recent[delays(*shape) - 1, senders(*shape)]).sum(axis=1)
    if network.graded is None:
        from_inputs = network.input_weights @ recent[formats.DELAY - 1, network.neurons :]
        events += from_inputs << formats.INPUT_WEIGHT_SHIFT
    return events


def next_synapse(network: Network, synapse: Integers, events: Integers) -> Integers:
    """An exponential synapse."""
    kick = network.gain * events >> formats.GAIN_SHIFT
    return saturate(synapse - (synapse >> network.decay) + kick, formats.SYNAPSE_BITS)
