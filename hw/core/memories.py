"""All of the core's RAM, and the port through which the host rewrites what was learned."""

import math
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.pipeline import stage
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.memory_map import ADDRESS_BITS, OFFSET_BITS, WORD_BITS

WRITE = wiring.Signature({"valid": Out(1), "address": Out(ADDRESS_BITS), "data": Out(WORD_BITS)})
WRITE_LATENCY = 3  # from `write.valid` to the new word
_IN_BLOCK_RAM = {"ram_style": "block", "no_rw_check": 1}
_IN_FLIP_FLOPS = {"ram_style": "logic"}


def offset_signature(capacity: Capacity) -> wiring.Signature:
    """A word for one row of `offsets`, with a strobe for each lane."""
    depth = memory_map.shapes(capacity)["offsets"].depth
    return wiring.Signature(
        {"lanes": Out(capacity.lanes), "row": Out(range(depth)), "data": Out(OFFSET_BITS)}
    )


class Memories(wiring.Component):
    """The memories of `memory_map.shapes`, holding a design or else zeros.

    The other parts take their ports from here as they are constructed. `offsets` has two writers
    that never work at once: the host, and the scaler through `input_offset`.

    No part uses a row that it reads in the clock in which that row is written. The attribute
    `no_rw_check` says so, and saves a bypass circuit round each block RAM.
    """

    def __init__(self, capacity: Capacity, design: Design | None = None) -> None:
        super().__init__({"write": In(WRITE), "input_offset": In(offset_signature(capacity))})
        self._addresses = memory_map.slice_addresses(capacity)
        self._shapes = memory_map.shapes(capacity)
        images = {} if design is None else memory_map.images(design, capacity)
        self._memories = {
            name: memory.Memory(
                shape=shape.width,
                depth=shape.depth,
                init=images[name].words if name in images else (),
                attrs=_IN_BLOCK_RAM if shape.block else _IN_FLIP_FLOPS,
            )
            for name, shape in self._shapes.items()
        }
        self.settings = data.View(
            data.StructLayout(memory_map.setting_widths(capacity)), self.reader("settings").data
        )

    def reader(self, name: str) -> memory.ReadPort:
        """A port that answers in the next clock, or at once from a memory of flip-flops."""
        return self._memories[name].read_port(domain="sync" if self._shapes[name].block else "comb")

    def writer(self, name: str) -> memory.WritePort:
        """A port with one enable bit, or one for each piece where a row is written in slices."""
        shape = self._shapes[name]
        sliced = 0 < shape.slice_bits < shape.width
        piece = math.gcd(shape.width, shape.slice_bits) if sliced else None
        return self._memories[name].write_port(granularity=piece)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        used = max(addresses.stop - 1 for addresses in self._addresses.values()).bit_length()
        word = stage(m, self.write.data, "word", when=self.write.valid)
        address = stage(m, self.write.address[:used], "address", when=self.write.valid)
        in_range = stage(m, self.write.valid & (self.write.address[used:] == 0), "in_range")
        for name, addresses in self._addresses.items():
            port, row_bits = self.writer(name), addresses.step.bit_length() - 1
            wanted = Cat(in_range & (address[row_bits:] == at >> row_bits) for at in addresses)
            row, value = address[:row_bits], word
            if name == "offsets":
                wanted |= self.input_offset.lanes
                row = stage(m, Mux(in_range, row, self.input_offset.row), "offsets_row")
                value = stage(m, Mux(in_range, word, self.input_offset.data), "offsets_word")
            chosen, piece = stage(m, wanted, f"{name}_chosen"), len(port.data) // len(port.en)
            m.d.comb += [
                port.addr.eq(row),
                port.data.eq(value.replicate(len(addresses))),
                port.en.eq(Cat(chosen[k * piece // WORD_BITS] for k in range(len(port.en)))),
            ]
        for name, ram in self._memories.items():
            m.submodules[name] = ram
        return m
