"""All of the core's RAM, and the port through which the host rewrites what was learned."""

import math
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.scaler import codes_port
from eigenliquid.hw.pipeline import stage
from eigenliquid.hw.ports import WRITE, both_ports, read_port, settings_layout, write_port
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.memory_plan import WORD_BITS, MemoryShape

WRITE_LATENCY = 3  # from `write.valid` to the new word
_OF_THE_BANK = ("bands", "filters")


class Memories(wiring.Component):
    """The memories of `memory_plan`, holding a design or else zeros.

    Each is a member of its own name: a learned one is a read port, a working one has `read` and
    `write`, and `settings` is its one row. The input codes go through `codes` into spare rows of a
    learned memory, never while the host writes: `offsets`, or `scaler` with graded inputs.
    A core that learns writes `readout` through `taught`.

    No part uses a row that it reads in the clock in which that row is written. The attribute
    `no_rw_check` says so, and saves a bypass circuit round each block RAM.

    If it `sleeps`, a block RAM is read only while `awake`, or the filter bank's while `filtering`.
    """

    def __init__(
        self, capacity: Capacity, design: Design | None = None, *, sleeps: bool = False
    ) -> None:
        self._sleeps = sleeps
        self._addresses = memory_map.slice_addresses(capacity)
        self._shapes = memory_map.shapes(capacity)
        self._images = {} if design is None else memory_map.images(design, capacity)
        self._holds_codes = "scaler" if capacity.graded else "offsets"
        ports = {
            name: In(read_port(shape) if shape.learned else both_ports(shape))
            for name, shape in self._shapes.items()
        }
        ports["settings"] = Out(settings_layout(capacity))
        if sleeps:
            ports |= {"awake": In(1), "filtering": In(1)}
        if capacity.learns:
            ports["taught"] = In(write_port(self._shapes["readout"]))
        super().__init__({"write": In(WRITE), "codes": In(codes_port(capacity)), **ports})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        loaders = {}
        for name, shape in self._shapes.items():
            m.submodules[name] = ram = memory.Memory(
                shape=shape.width,
                depth=shape.depth,
                init=self._images[name].words if name in self._images else (),
                attrs=_attributes(shape),
            )
            writer = ram.write_port(granularity=_granularity(shape))
            reader = ram.read_port(domain="sync" if shape.block else "comb")
            port = getattr(self, name)
            if name == "settings":
                m.d.comb += port.eq(reader.data)
            elif shape.learned:
                m.d.comb += reader.addr.eq(port.addr)
                self._answer(m, port, reader, writer)
            else:
                _serve_working(m, shape, port, reader, writer)
                self._answer(m, port.read, reader, writer)
            if self._sleeps and shape.block:
                with m.If(~(self.filtering if name in _OF_THE_BANK else self.awake)):
                    m.d.comb += reader.en.eq(0)
            if shape.learned:
                loaders[name] = writer
        self._load(m, loaders)
        return m

    def _answer(
        self, m: Module, port: Any, reader: memory.ReadPort, writer: memory.WritePort
    ) -> None:
        m.d.comb += port.data.eq(reader.data)

    def _load(self, m: Module, writers: dict[str, memory.WritePort]) -> None:
        used = max(addresses.stop - 1 for addresses in self._addresses.values()).bit_length()
        word = stage(m, self.write.data, "word", when=self.write.valid)
        address = stage(m, self.write.address[:used], "address", when=self.write.valid)
        in_range = stage(m, self.write.valid & (self.write.address[used:] == 0), "in_range")
        for name, addresses in self._addresses.items():
            port, row_bits = writers[name], addresses.step.bit_length() - 1
            wanted = Cat(in_range & (address[row_bits:] == at >> row_bits) for at in addresses)
            row, value = address[:row_bits], word
            if name == self._holds_codes:
                wanted |= self.codes.en
                row = stage(m, Mux(in_range, row, self.codes.addr), f"{name}_row")
                value = stage(m, Mux(in_range, word, self.codes.data), f"{name}_word")
            chosen, piece = stage(m, wanted, f"{name}_chosen"), len(port.data) // len(port.en)
            m.d.comb += [
                port.addr.eq(row),
                port.data.eq(value.replicate(len(addresses))),
                port.en.eq(Cat(chosen[k * piece // WORD_BITS] for k in range(len(port.en)))),
            ]
            if name == "readout" and "taught" in self.signature.members:
                with m.If(self.taught.en):
                    m.d.comb += [
                        port.addr.eq(self.taught.addr),
                        port.data.eq(self.taught.data),
                        port.en.eq(-1),
                    ]


def _attributes(shape: MemoryShape) -> dict[str, Any]:
    if not shape.block:
        return {"ram_style": "logic"}
    # Only our own synthesis recipe knows `single_port`. To any other it is a block RAM.
    return {"ram_style": "block", "no_rw_check": 1} | (
        {"single_port": 1} if shape.single_port else {}
    )


def _granularity(shape: MemoryShape) -> int | None:
    """The bits that share a write enable, where a row is written in slices."""
    return math.gcd(shape.width, shape.slice_bits) if 0 < shape.slice_bits < shape.width else None


def _serve_working(
    m: Module, shape: MemoryShape, port: Any, reader: memory.ReadPort, writer: memory.WritePort
) -> None:
    read, write = port.read, port.write
    m.d.comb += [writer.data.eq(write.data), writer.en.eq(write.en)]
    if shape.single_port:
        address = Mux(write.en, write.addr, read.addr)
        m.d.comb += [writer.addr.eq(address), reader.addr.eq(address), reader.en.eq(~write.en)]
    else:
        m.d.comb += [writer.addr.eq(write.addr), reader.addr.eq(read.addr)]
