"""Graded inputs: once a frame, each neuron weighs the codes itself, with no input neurons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers, check_array, saturate
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.memories import (
    Bits,
    MemoryShape,
    bits_of,
    bits_of_fields,
    by_slot,
    learned,
    padded,
)
from eigenliquid.model.stages.base import Context, Stage

DRIVE_WIDTHS = {
    "bias": formats.GRADED_BIAS_BITS,
    "gain": formats.GRADED_GAIN_BITS,
    "retention": formats.DRIVE_SHIFT,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GradedInputs(Stage):
    """The low-pass filter through which weighted codes drive each neuron directly."""

    gain: Integers
    retention: Integers  # the share of the drive that outlasts a frame, in 256ths

    title = "graded inputs"

    def check(self, context: Context) -> None:
        neurons = (context.neurons,)
        check_array("Input gains", self.gain, neurons, 0, 2**formats.GRADED_GAIN_BITS - 1)
        check_array("Retentions", self.retention, neurons, 0, 2**formats.DRIVE_SHIFT - 1)

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"graded": True}

    def contents_with(
        self, geometry: Geometry, weights: Integers, bias: Integers
    ) -> dict[str, Bits]:
        """Its memories hold the lattice's input weights and biases too."""
        clocks = geometry.drive_clocks
        by_clock = np.hsplit(
            padded(weights, len(weights), clocks * geometry.inputs_a_clock), clocks
        )
        slots = [by_slot(geometry, bits_of(each, formats.GRADED_WEIGHT_BITS)) for each in by_clock]
        return {
            "drives": by_slot(geometry, bits_of_fields(vars(self) | {"bias": bias}, DRIVE_WIDTHS)),
            "input_weights": np.stack(slots, axis=1).reshape(-1, slots[0].shape[1]),
        }

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        if not geometry.capacity.graded:
            return {}
        lanes, weights = geometry.capacity.lanes, geometry.slots * geometry.drive_clocks
        width = geometry.inputs_a_clock * formats.GRADED_WEIGHT_BITS
        found = {
            "input_weights": learned(lanes * width, weights),
            "drives": learned(lanes * sum(DRIVE_WIDTHS.values()), geometry.slots),
        }
        return {name: shape.for_each_layer(geometry) for name, shape in found.items()}


def next_drive(
    graded: GradedInputs, weights: Integers, drive: Integers, codes: Integers
) -> Integers:
    """The current that a frame injects into each neuron."""
    weighted = saturate(weights @ (codes - formats.CODE_MIDDLE), formats.WEIGHTED_BITS)
    filtered = graded.retention * drive + graded.gain * weighted
    return saturate(filtered >> formats.DRIVE_SHIFT, formats.DRIVE_BITS)
