"""`Layer`: one liquid, from the frames that it hears to the projection of its spike counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers, zeros
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.basis import FOLDED, Basis
from eigenliquid.model.stages.graded_inputs import GradedInputs, next_drive
from eigenliquid.model.stages.network import Network, heard_events, next_synapse
from eigenliquid.model.stages.neuron import (
    CHIP_NEURON,
    NeuronConstants,
    fire,
    relaxed_recovery,
    rising_potential,
)
from eigenliquid.model.stages.scaler import Scaler, input_codes
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer(Stage):
    scaler: Scaler
    network: Network
    basis: Basis = FOLDED

    @classmethod
    def blank(
        cls, lattice: tuple[int, int], channel: Integers, lag: Integers, graded: bool, shared: int
    ) -> Self:
        """With every weight zero, to learn what its sizes cost. `shared` is a dimension, or 0."""
        neurons, inputs = lattice[0] * lattice[1], zeros(len(lag))
        blank = zeros(neurons)
        network = Network(
            rows=lattice[0],
            columns=lattice[1],
            input_weights=zeros(neurons, len(lag)),
            lattice_weights=zeros(neurons, len(formats.NEIGHBOURS)),
            gain=blank,
            bias=blank,
            decay=blank + formats.DECAY_SHIFTS[0],
            graded=GradedInputs(gain=blank, retention=blank) if graded else None,
        )
        scaler = Scaler(channel=channel, lag=lag, centre=inputs, scale=inputs)
        basis = Basis(zeros(shared, neurons)) if shared else FOLDED
        return cls(scaler=scaler, network=network, basis=basis)

    @property
    def input_neurons(self) -> int:
        return 0 if self.network.graded else self.scaler.channel.size

    def check(self, context: Context) -> None:
        check_range("Neurons times time bins", context.states, 1, limits.MAX_STATES)
        steps, parts = context.timing.steps_per_frame, context.timing.parts
        if steps % parts and context.layers == 1 and not context.timing.continuous:
            raise InputError(f"{steps} steps cannot be cut into {parts} equal parts.")

    def sizes(self, context: Context) -> dict[str, Any]:
        timing = context.timing
        parts = {"bins": timing.bins, "looks": timing.looks}
        return {"steps": timing.max_steps, "layers": context.layers, **parts}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        timing = context.timing
        whole_frames = timing.continuous or geometry.capacity.stacked
        return {
            "last_step": timing.steps_per_frame // (1 if whole_frames else timing.parts) - 1,
            "bin_frames": timing.hop,
            "last_layer": context.layers - 1,
            "last_part": timing.parts - 1,
            "last_look": timing.looks - 1,
        }

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        capacity = geometry.capacity
        counts_parts = not (capacity.stacked and capacity.continuous)
        return {
            "last_step": index_bits(geometry.counted_steps),  # of a frame, or its share in a part
            "bin_frames": capacity.continuous * capacity.frames.bit_length(),
            "last_layer": (capacity.layers - 1).bit_length(),
            "last_part": counts_parts * (geometry.parts - 1).bit_length(),
            "last_look": (capacity.looks - 1).bit_length(),
        }


class NeuronState(NamedTuple):
    """Every neuron after one step: the lattice, then any input neurons."""

    spike: Integers
    potential: Integers
    recovery: Integers
    synapse: Integers


def run_layer(layer: Layer, frames: Integers, steps_per_frame: int) -> Iterator[NeuronState]:
    """Every step of one sample, from rest: all state is zero, and no spike is in flight.

    An input neuron has no links, and its current follows its code.
    """
    network, inputs = layer.network, layer.input_neurons
    bias = np.append(network.bias, np.full(inputs, formats.INPUT_BIAS)).astype(np.int64)
    bias <<= formats.BIAS_SHIFT
    potential, recovery, synapse, drive = zeros(4, len(bias))
    recent = zeros(formats.DELAY + 1, len(bias))
    kinds = [network.neuron or CHIP_NEURON] * network.neurons + [CHIP_NEURON] * inputs
    neuron = NeuronConstants(*np.transpose([[*vars(kind).values()] for kind in kinds]))
    for codes in input_codes(layer.scaler, frames):
        if network.graded:
            drive = next_drive(network.graded, network.input_weights, drive, codes)
        else:
            drive = np.pad(codes << formats.CODE_SHIFT, (network.neurons, 0))
        for _ in range(steps_per_frame):
            events = heard_events(network, recent)
            synapse = np.pad(next_synapse(network, synapse[: network.neurons], events), (0, inputs))
            spike, potential, recovery = fire(
                rising_potential(potential, recovery, synapse + bias + drive),
                relaxed_recovery(potential, recovery, neuron),
                neuron,
            )
            recent = np.vstack([spike, recent[:-1]])
            yield NeuronState(spike, potential, recovery, synapse)
