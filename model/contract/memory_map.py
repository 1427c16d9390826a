"""The core's memories, gathered from the stages: their shapes, contents and write addresses.

docs/hardware.md describes each memory.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry, ceil_div, index_bits
from eigenliquid.model.chip.memories import (
    WORD_BITS,
    Bits,
    MemoryShape,
    bits_of_fields,
    learned,
    padded,
)
from eigenliquid.model.contract.design import STAGES, Design
from eigenliquid.model.support.errors import InputError

ADDRESS_BITS = 24


@dataclass(frozen=True)
class MemoryImage:
    width: int
    words: tuple[int, ...]  # one unsigned value per row


def setting_widths(capacity: Capacity) -> dict[str, int]:
    """The fields of the one row of `settings`."""
    geometry = Geometry(capacity)
    return {name: bits for kind in STAGES for name, bits in kind.setting_widths(geometry).items()}


def shapes(capacity: Capacity) -> dict[str, MemoryShape]:
    """Every memory that the core has, by its name in the Verilog."""
    geometry = Geometry(capacity)
    found = {"settings": learned(sum(setting_widths(capacity).values()), 1, block=False)}
    return found | {name: each for kind in STAGES for name, each in kind.memories(geometry).items()}


def slice_addresses(capacity: Capacity) -> dict[str, range]:
    """For each learned memory, the address of row 0 of each 16-bit slice, lowest slice first.

    The step of a range is a power of two, and divides its addresses.
    """
    loaded = {name: shape for name, shape in shapes(capacity).items() if shape.learned}
    addresses, start = {}, 0
    for name in sorted(loaded, key=lambda name: -loaded[name].depth):
        stride = 1 << index_bits(loaded[name].depth)
        stop = start + stride * ceil_div(loaded[name].width, WORD_BITS)
        addresses[name], start = range(start, stop, stride), stop
    if start > 1 << ADDRESS_BITS:
        raise InputError(
            f"The weights need {start:,} addresses and the core has {1 << ADDRESS_BITS:,}. "
            "Use fewer classes, time bins or dimensions."
        )
    return addresses


def images(design: Design, capacity: Capacity) -> dict[str, MemoryImage]:
    """The contents of every learned memory. The others start as zeros."""
    return {
        name: MemoryImage(
            bits.shape[1],
            tuple(int.from_bytes(row, "little") for row in np.packbits(bits, 1, "little")),
        )
        for name, bits in _contents(design, capacity).items()
    }


def writes(design: Design, capacity: Capacity) -> list[tuple[int, list[int]]]:
    """Runs of unsigned 16-bit words, each with its first address, that load a design."""
    addresses, runs = slice_addresses(capacity), []
    for name, bits in _contents(design, capacity).items():
        whole = padded(bits, len(bits), len(addresses[name]) * WORD_BITS)
        slices = np.ascontiguousarray(np.packbits(whole, 1, "little")).view("<u2").T
        runs += list(zip(addresses[name], slices.tolist(), strict=True))
    return sorted(runs)


def with_readout(design: Design, capacity: Capacity, rows: Bits) -> Design:
    """The design with the tasks that a core's `readout` memory holds, of shape (rows, MACs)."""
    geometry = Geometry(capacity)
    in_use = rows[: len(_rows(design, geometry)["readout"])]
    return replace(design, readout=design.readout.read_back(design.context, geometry, in_use))


def _contents(design: Design, capacity: Capacity) -> dict[str, Bits]:
    capacity.check_holds(design)
    slice_addresses(capacity)  # refuses a size that could not be loaded, before it is laid out
    rows = _rows(design, Geometry(capacity))
    return {
        name: padded(rows.get(name, np.zeros((0, 0), np.uint8)), shape.depth, shape.width)
        for name, shape in shapes(capacity).items()
        if shape.learned
    }


def _rows(design: Design, geometry: Geometry) -> dict[str, Bits]:
    """Those that the design fills."""
    sections: dict[str, list[Bits]] = defaultdict(list)
    settings: dict[str, list[int]] = defaultdict(lambda: [0])
    plan = shapes(geometry.capacity)
    for stage, context in design.stages_in_context():
        for name, value in stage.settings(context, geometry).items():
            settings[name] = [value]
        for name, bits in stage.contents(context, geometry).items():
            apart = plan[name].layer_rows * (context.layer < context.layers - 1)
            sections[name].append(padded(bits, apart or len(bits), bits.shape[1]))
    sections["settings"] = [bits_of_fields(settings, setting_widths(geometry.capacity))]
    return {name: np.vstack(each) for name, each in sections.items()}
