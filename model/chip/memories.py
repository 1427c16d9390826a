"""The shape of a memory, and how numbers become its rows of bits.

A row that serves all lanes holds lane 0 in its lowest bits, and likewise the first of any list of
fields.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import Geometry, ceil_div, index_bits

WORD_BITS = 16

Bits = NDArray[np.uint8]


@dataclass(frozen=True)
class MemoryShape:
    width: int
    depth: int
    learned: bool = False  # has an image, and is rewritten by the host
    block: bool = True  # in block RAM, not in flip-flops
    slice_bits: int = 0  # above 0, a row is written in slices of this width
    layer_rows: int = 0  # above 0, each layer of a stack has rows of its own, so far apart

    def for_each_layer(self, geometry: Geometry) -> "MemoryShape":
        """The layer's number goes above a row's, so that an address needs no adder."""
        capacity, apart = geometry.capacity, 1 << index_bits(self.depth)
        depth = (capacity.layers - 1) * apart + self.depth
        return replace(self, depth=depth, layer_rows=apart * capacity.stacked)


def learned(width: int, depth: int, block: bool = True) -> MemoryShape:
    return MemoryShape(width, depth, True, block, WORD_BITS)


def bits_of(values: Any, width: int) -> Bits:
    """Each row of values as one row of two's complement bits, lowest first."""
    octets = np.ascontiguousarray(values, "<i8")[..., None].view(np.uint8)
    bits = np.unpackbits(octets, axis=-1, count=width, bitorder="little")
    return bits.reshape(len(bits), bits.size // len(bits))


def numbers_of(bits: Bits, width: int) -> Integers:
    """The inverse of `bits_of`."""
    places = 1 << np.arange(width, dtype=np.int64)
    places[-1] *= -1
    return bits.reshape(len(bits), -1, width) @ places


def bits_of_fields(values: Mapping[str, Any], widths: Mapping[str, int]) -> Bits:
    return np.hstack([bits_of(values[name], width) for name, width in widths.items() if width])


def padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    return np.pad(array, [(0, size - has) for size, has in zip(shape, array.shape, strict=True)])


def by_slot(geometry: Geometry, *fields: Bits) -> Bits:
    """Rows of neurons as rows of slots, with zeros for the lanes past the end of a lattice row."""
    capacity = geometry.capacity
    lattice = np.hstack(fields).reshape(capacity.rows, capacity.columns, -1)
    whole = padded(lattice, capacity.rows, geometry.row_slots * capacity.lanes, lattice.shape[2])
    return whole.reshape(geometry.lattice_slots, -1)


def by_lane(geometry: Geometry, weights: Integers, over_counts: bool) -> Integers:
    """Rows over the counts get zeros for the lanes past the end of each lattice row."""
    if not over_counts:
        return weights
    by_row = weights.reshape(len(weights), -1, geometry.capacity.columns)
    lanes = geometry.row_slots * geometry.capacity.lanes
    return padded(by_row, *by_row.shape[:2], lanes).reshape(len(weights), -1)


def serial_bits(
    geometry: Geometry, weights: Integers, bias: Integers | None, over_counts: bool
) -> Bits:
    """For each dot product, the bits that its MAC takes one a clock: weights, then any biases."""
    serial = bits_of(by_lane(geometry, weights, over_counts), geometry.capacity.bits)
    return serial if bias is None else np.hstack([serial, bits_of(bias.T, geometry.bias_bits)])


def in_passes(geometry: Geometry, outputs: Bits, macs: int = 0) -> Bits:
    """Dot products as rows of the `readout` memory: a column for each MAC, a row for each clock."""
    macs = macs or geometry.macs
    passes = ceil_div(len(outputs), macs)
    whole = padded(outputs, passes * macs, outputs.shape[1])
    rows = whole.reshape(passes, macs, -1).swapaxes(1, 2).reshape(-1, macs)
    return padded(rows, len(rows), geometry.readout_columns)
