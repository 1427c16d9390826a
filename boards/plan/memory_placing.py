"""Chooses where a core's memories go when a chip has too few block RAMs for them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from eigenliquid.boards.families.base import Chip
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.ram_mapping import RamMapping, best_mapping
from eigenliquid.hw.core.placement import (
    IN_BLOCK_RAM,
    MemoryPlacement,
    pack_single_port,
    single_port_phases,
)
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import index_bits
from eigenliquid.model.chip.memories import MemoryShape
from eigenliquid.model.contract import memory_map

_MOST_REGISTER_BITS = 256  # in one memory

# Logic cells: for a bit in flip-flops, for a bit of an address multiplexer, and for `FlashBoot`.
_REGISTER_CELLS, _ADDRESS_CELLS, _BOOT_CELLS = 1.8, 1.0, 130


@lru_cache(maxsize=1024)
def place_memories(capacity: Capacity, board: Board, other_rams: int) -> MemoryPlacement:
    """The placement that leaves `other_rams` block RAMs free, with the fewest logic cells.

    If none does, it is the one that comes nearest.
    """
    shapes, chip = memory_map.shapes(capacity), board.chip
    rams = {name: best_mapping(shape, chip).rams for name, shape in shapes.items() if shape.block}
    shortage = sum(rams.values()) + other_rams - chip.resources.block_rams
    if shortage <= 0:
        return IN_BLOCK_RAM
    bits = {name: shapes[name].width * shapes[name].depth for name in rams}
    small = sorted(
        (name for name in rams if bits[name] <= _MOST_REGISTER_BITS),
        key=lambda name: bits[name] / rams[name],
    )

    choices = []
    for packed in single_port_choices(capacity, chip, reads_flash=bool(board.flash_pins)):
        moved, registers = packed.single_port, set()
        short = shortage - sum(rams[name] for name in moved)
        for name in small:
            if short > 0 and name not in moved:
                registers.add(name)
                short -= rams[name]
        placement = MemoryPlacement(frozenset(registers), packed.rams)
        choices.append((max(short, 0), placement_cells(placement, shapes), placement))
    best = min(choices, key=lambda choice: choice[:2])[-1]
    return replace(best, flash_address=board.flash_start + chip.bitstream_room)


def with_twin_counts(
    placement: MemoryPlacement, capacity: Capacity, chip: Chip, other_rams: int
) -> MemoryPlacement:
    """The placement with a second copy of the counts, if that can help and block RAM is left."""
    if not placement.allows_twin_counts(capacity):
        return placement
    twinned = replace(placement, twin_counts=True)
    rams = other_rams + sum(mapping.rams for mapping in block_mappings(twinned, capacity, chip))
    return twinned if rams <= chip.resources.block_rams else placement


def block_mappings(placement: MemoryPlacement, capacity: Capacity, chip: Chip) -> list[RamMapping]:
    """Of the memories that stay in block RAM."""
    return [
        best_mapping(shape, chip)
        for name, shape in placement.shapes(capacity).items()
        if shape.block and name not in placement.moved
    ]


def single_port_choices(
    capacity: Capacity, chip: Chip, *, reads_flash: bool = True
) -> Iterator[MemoryPlacement]:
    """Every set of memories that the chip's single-port RAMs can hold, starting with none."""
    shapes, phases = memory_map.shapes(capacity), single_port_phases(capacity)
    movable = [name for name in phases if reads_flash or not shapes[name].learned]

    def supersets(names: tuple[str, ...], start: int) -> Iterator[MemoryPlacement]:
        rams = pack_single_port(names, shapes, phases)
        if rams is not None and len(rams) <= chip.single_port_rams:
            yield MemoryPlacement(rams=rams)
            for at in range(start, len(movable)):
                yield from supersets((*names, movable[at]), at + 1)

    return supersets((), 0)


def placement_cells(placement: MemoryPlacement, shapes: dict[str, MemoryShape]) -> int:
    """The logic that a placement adds."""
    moved = [shapes[name] for name in placement.single_port]
    addresses = sum(index_bits(shape.depth) for shape in moved)
    for ram in placement.rams:
        addresses += sum(index_bits(shapes[extent.memory].depth) for extent in ram[1:])
    registers = sum(shapes[name].width * shapes[name].depth for name in placement.registers)
    boots = any(shape.learned for shape in moved)
    return round(_REGISTER_CELLS * registers + _ADDRESS_CELLS * addresses + _BOOT_CELLS * boots)
