"""Where a core's memories lie, if not in block RAM. That changes no result and no address."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import ceil_div, index_bits
from eigenliquid.model.chip.memories import WORD_BITS, MemoryShape
from eigenliquid.model.contract import memory_map

# An UltraPlus's SB_SPRAM256KA: its words, and the bits of a word that share a write enable.
SINGLE_PORT_WORDS, NIBBLE_BITS = 16384, 4


class Phase(Enum):
    """When a memory is in use. With graded inputs and a shared basis, these take turns."""

    SCALING = "scaling"  # has a turn of its own only in a stack
    STEPS = "steps"
    DRIVE = "drive"
    READOUT = "readout"


class Extent(NamedTuple):
    """One 16-bit slice of a memory in a single-port RAM, from the word `base` on."""

    memory: str
    slice: int
    base: int


@dataclass(frozen=True)
class MemoryPlacement:
    """The memories in flip-flops, and the extents in each single-port RAM.

    With `twin_counts`, the lanes fill one copy of the counts while the readout has the other. They
    then need not wait for it after a sample's first time bin. Nothing else here changes a clock.
    Learned memories in single-port RAM are copied from `flash_address`, in bytes, at start-up.
    """

    registers: frozenset[str] = frozenset()
    rams: tuple[tuple[Extent, ...], ...] = ()
    twin_counts: bool = False
    flash_address: int = 1 << 17  # behind an UltraPlus's bitstream, of 104,090 bytes

    def shapes(self, capacity: Capacity) -> dict[str, MemoryShape]:
        shapes = memory_map.shapes(capacity)
        if self.twin_counts:
            shapes["counts"] = replace(shapes["counts"], depth=2 * shapes["counts"].depth)
        return shapes

    def allows_twin_counts(self, capacity: Capacity) -> bool:
        is_copy = not (capacity.shared or capacity.continuous)
        return capacity.bins > 1 and is_copy and "counts" not in self.moved

    @property
    def single_port(self) -> frozenset[str]:
        return frozenset(extent.memory for ram in self.rams for extent in ram)

    @property
    def moved(self) -> frozenset[str]:
        return self.registers | self.single_port

    def copied(self, capacity: Capacity) -> list[str]:
        """The learned memories that a bitstream cannot fill, and so are copied from the flash."""
        return [name for name in memory_map.slice_addresses(capacity) if name in self.single_port]


IN_BLOCK_RAM = MemoryPlacement()


def single_port_phases(capacity: Capacity) -> dict[str, Phase | None]:
    """The memories that need only one port. Those with no phase may be in use at any time.

    None is read while it is written, and no working one is used before it is written.
    """
    steps = Phase.STEPS if capacity.graded else None
    readout = Phase.READOUT if capacity.graded and capacity.shared else None
    phases = {
        **dict.fromkeys(("history", "counts", "filters", "bands")),
        **({} if capacity.graded else {"scaler": None}),  # else it also keeps the codes
        **({"scaler": Phase.SCALING, "stream": readout} if capacity.stacked else {}),
        **dict.fromkeys(("links", "gains"), steps),
        **dict.fromkeys(("input_weights", "drives"), Phase.DRIVE),
        **dict.fromkeys(("projection",) if capacity.learns else ("projection", "readout"), readout),
    }
    return {name: phases[name] for name in memory_map.shapes(capacity) if name in phases}


def rows_in_a_word(shape: MemoryShape, phase: Phase | None) -> int:
    """Narrow rows share a word if they would overflow a RAM, or half of one that takes turns."""
    if shape.depth <= SINGLE_PORT_WORDS // (2 if phase else 1):
        return 1
    return max(WORD_BITS // (NIBBLE_BITS * ceil_div(shape.width, NIBBLE_BITS)), 1)


def pack_single_port(
    names: Iterable[str], shapes: dict[str, MemoryShape], phases: dict[str, Phase | None]
) -> tuple[tuple[Extent, ...], ...] | None:
    """Each slice in the first RAM that has room and no other of its phase; None if one is too deep.

    A base is a multiple of its extent's size, rounded up to a power of two, so it needs no adder.
    Extents lie in the order of the memory map. A write past the end of one therefore reaches only
    those that a start-up copy fills later.
    """
    rams: list[list[Extent]] = []
    ends: list[int] = []
    for name in sorted(names, key=lambda name: (-shapes[name].depth, list(shapes).index(name))):
        shape, phase = shapes[name], phases[name]
        words = ceil_div(shape.depth, rows_in_a_word(shape, phase))
        if words > SINGLE_PORT_WORDS:
            return None
        alignment = 1 << index_bits(words)
        for number in range(ceil_div(shape.width, WORD_BITS)):
            for at, ram in enumerate(rams):
                base, others = alignment * ceil_div(ends[at], alignment), (e.memory for e in ram)
                free = phase and not {phase, None} & {phases[other] for other in others}
                if free and base + words <= SINGLE_PORT_WORDS:
                    ram.append(Extent(name, number, base))
                    ends[at] = base + words
                    break
            else:
                rams.append([Extent(name, number, 0)])
                ends.append(words)
    return tuple(map(tuple, rams))
