"""The ROMs of a design, as plain lists of words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import BYPASS_WEIGHT_BITS
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design

OPTIONAL_ROMS = {"basis", "whitening", "prototypes", "bypass_weights", "bypass_prototypes"}


@dataclass(frozen=True)
class Rom:
    """`values` may be negative where `signed`. `order` tells a reader what each address holds."""

    name: str
    width: int
    values: Sequence[int]
    signed: bool
    order: str

    @property
    def words(self) -> list[int]:
        """The values as masked two's complement."""
        mask = (1 << self.width) - 1
        return [value & mask for value in self.values]

    @property
    def word_bytes(self) -> int:
        return (self.width + 7) // 8


def readout_roms(design: Design) -> list[Rom]:
    """The readout as the equations have it, one word to a number, whatever the lanes."""
    weights = np.concatenate([task.weights.ravel() for task in design.tasks]).tolist()
    biases = np.concatenate([task.bias.ravel() for task in design.tasks]).tolist()
    column = {"folded": "state", "factored": "dimension", "shared": "bin, dimension"}[design.layout]
    roms = [
        Rom("weights", design.bits, weights, True, f"task, class, {column}"),
        Rom("biases", _width(biases), biases, True, "task, look, class"),
    ]
    if design.basis is not None:
        basis = np.ravel([np.asarray(layer.basis.weights) for layer in design.liquids]).tolist()
        order = "dimension, neuron" if design.shares_basis else "dimension, state"
        roms.append(Rom("basis", design.bits, basis, True, "layer, " * design.stacked + order))
    if (prototypes := design.prototypes) is not None:
        whitening, places = prototypes.weights.ravel().tolist(), prototypes.bias.ravel().tolist()
        roms.append(Rom("whitening", design.bits, whitening, True, f"residual, {column}"))
        roms.append(Rom("prototypes", _width(places), places, True, "prototype, residual"))
    if bypass := design.bypass:
        weights, places = bypass.weights.ravel().tolist(), bypass.bias.ravel().tolist()
        roms.append(Rom("bypass_weights", BYPASS_WEIGHT_BITS, weights, True, "residual, input"))
        roms.append(Rom("bypass_prototypes", _width(places), places, True, "prototype, residual"))
    return roms


def _width(values: Sequence[int]) -> int:
    return max(max(values), ~min(values)).bit_length() + 1


def core_roms(design: Design, capacity: Capacity) -> list[Rom]:
    """What each of the core's RAMs holds at power-up."""
    return [
        Rom(f"core_{name}", image.width, [int(word) for word in image.words], False, "address")
        for name, image in memory_map.images(design, capacity).items()
    ]
