"""How much of a chip a whole board top takes, worked out from its sizes without synthesis."""

from eigenliquid.boards.chips import Chip, Resources
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.geometry import ceil_div
from eigenliquid.model.contract.memory_map import MemoryShape

# The (width, depth) of one block RAM in each of its modes.
_RAM_MODES = {
    "ice40": ((16, 256), (8, 512), (4, 1024), (2, 2048)),
    "ecp5": ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384)),
}


def estimate_resources(capacity: Capacity, chip: Chip) -> Resources:
    """Logic cells are a fit to past builds. Block RAMs and multipliers are upper bounds."""
    shapes = memory_map.shapes(capacity).values()
    block_rams = 1 + sum(_block_rams(shape, chip.family) for shape in shapes if shape.block)
    multipliers = 2 * capacity.lanes + 1 if chip.resources.multipliers else 0
    return Resources(1500 + 900 * capacity.lanes, block_rams, multipliers)


def _block_rams(shape: MemoryShape, family: str) -> int:
    return min(
        ceil_div(shape.width, width) * ceil_div(shape.depth, depth)
        for width, depth in _RAM_MODES[family]
    )
