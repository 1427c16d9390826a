"""Memories that lie in single-port RAMs, alone or taking turns."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.placement import (
    NIBBLE_BITS,
    Extent,
    MemoryPlacement,
    Phase,
    rows_in_a_word,
    single_port_phases,
)
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import ceil_div, index_bits
from eigenliquid.model.chip.memories import WORD_BITS, MemoryShape
from eigenliquid.model.contract import memory_map

_NIBBLES = WORD_BITS // NIBBLE_BITS
_AT_POWER_UP = 0xA5C3  # the real contents are unknown, so simulation must not rely on zeros


def _access(shape: MemoryShape) -> wiring.Signature:
    """A row is `read`, unless a slice of it is `written`. Either claims a shared RAM."""
    return wiring.Signature(
        {
            "row": Out(index_bits(shape.depth)),
            "read": Out(1),
            "written": Out(ceil_div(shape.width, WORD_BITS)),
            "new": Out(shape.width),
            "data": In(shape.width),
        }
    )


class SinglePortRams(wiring.Component):
    """Has a port for each memory, by its name. A RAM serves its usual extent unless claimed."""

    def __init__(self, capacity: Capacity, placement: MemoryPlacement) -> None:
        self._rams, self._phases = placement.rams, single_port_phases(capacity)
        self._shapes = shapes = memory_map.shapes(capacity)
        names = sorted(placement.single_port)
        super().__init__({name: In(_access(shapes[name])) for name in names})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for extents in self._rams:
            depth = max(extent.base + self._words(extent) for extent in extents)
            # Only our own synthesis recipe knows `single_port`. To any other it is a block RAM.
            ram = memory.Memory(
                shape=WORD_BITS,
                depth=max(depth, 2),
                init=[_AT_POWER_UP] * depth,
                attrs={"ram_style": "block", "no_rw_check": 1, "single_port": 1},
            )
            m.submodules["_".join(f"{each.memory}{each.slice}" for each in extents)] = ram
            writer, reader = ram.write_port(granularity=NIBBLE_BITS), ram.read_port()
            *others, usual = sorted(extents, key=lambda e: self._phases[e.memory] == Phase.STEPS)
            address, word, nibbles = self._serve(m, usual, reader.data)
            reading = Cat(self._fetches(m, extent) for extent in extents).any()
            for extent in others:
                port = getattr(self, extent.memory)
                own_address, own_word, own_nibbles = self._serve(m, extent, reader.data)
                address = Mux(port.read | port.written.any(), own_address, address)
                word = Mux(port.written.any(), own_word, word)
                nibbles |= own_nibbles
            shared = Signal.like(writer.addr)
            m.d.comb += [
                shared.eq(address),
                writer.addr.eq(shared),
                writer.data.eq(word),
                writer.en.eq(nibbles),
                reader.addr.eq(shared),
                reader.en.eq(reading & ~writer.en.any()),
            ]
        return m

    def _fetches(self, m: Module, extent: Extent) -> Value:
        """Narrow learned rows are read in their order, so a word is fetched once for them all."""
        port, rows = getattr(self, extent.memory), self._rows_in_a_word(extent)
        if rows == 1 or not self._shapes[extent.memory].learned:
            return port.read
        goes_on = stage(m, port.read, f"{extent.memory}_was_read")
        return port.read & ~(goes_on & port.row[: index_bits(rows)].any())

    def _words(self, extent: Extent) -> int:
        return ceil_div(self._shapes[extent.memory].depth, self._rows_in_a_word(extent))

    def _rows_in_a_word(self, extent: Extent) -> int:
        return rows_in_a_word(self._shapes[extent.memory], self._phases[extent.memory])

    def _serve(self, m: Module, extent: Extent, read: Value) -> tuple[Value, Value, Value]:
        """Answer an extent's reads. Returns its address, its word to write, and that one's mask."""
        port, rows = getattr(self, extent.memory), self._rows_in_a_word(extent)
        part, bits = port.row[: rows.bit_length() - 1], WORD_BITS // rows
        own = slice(WORD_BITS * extent.slice, WORD_BITS * (extent.slice + 1))
        if rows > 1:
            read = read.word_select(stage(m, part, f"{extent.memory}_part"), bits)
        m.d.comb += port.data[own].eq(read)
        word = Cat(port.new[own], Const(0, bits))[:bits].replicate(rows)
        written = port.written[extent.slice]
        nibbles = Cat(written & (part == k * rows // _NIBBLES) for k in range(_NIBBLES))
        return extent.base | port.row[len(part) :], word, nibbles
