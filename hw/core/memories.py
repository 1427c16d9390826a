"""All of the core's RAM, and the port through which the host rewrites what was learned."""

import math
from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.core.scaler import codes_memory, codes_port
from eigenliquid.hw.core.single_port import SinglePortRams
from eigenliquid.hw.ports import WRITE, both_ports, read_port, settings_layout, write_port
from eigenliquid.hw.stopped_clock import Clocking, always
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.memories import MemoryShape
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design

WRITE_LATENCY = 3  # from `write.valid` to the new word

# The row to write, its new contents, and an enable for each slice or one for all.
_Write = tuple[Value, Value, Value]


class Memories(wiring.Component):
    """The stages' memories, where `placement` has them, holding a design or else zeros.

    Each is a member of its own name: a learned one is a read port, a working one has `read` and
    `write`, and `settings` is its one row. In a stack, the ports reach the rows of `layer`.
    Otherwise the input codes go through `coded` into spare rows of a learned memory, never while
    the host writes: `offsets`, or `scaler` with graded inputs.
    A core that learns writes `readout` through `taught`.

    No part uses a row that it reads in the clock in which that row is written. The attribute
    `no_rw_check` says so, and saves a bypass circuit round each block RAM.

    Single-port RAM starts with no contents. While `copying`, only that takes writes. Memories that
    share one are never read in the same clock.
    Of twin counts, the one that is `filling` is written and the other read.

    Unless it `sleeps`, block RAM is read in every clock, which leaves fewer paths to be timed.
    """

    def __init__(
        self,
        capacity: Capacity,
        design: Design | None = None,
        *,
        sleeps: bool = False,
        placement: MemoryPlacement = IN_BLOCK_RAM,
        clocking: Callable[[str], Clocking] = lambda name: always,
    ) -> None:
        self._clocking = clocking
        self._capacity, self._sleeps, self._placement = capacity, sleeps, placement
        self._addresses = memory_map.slice_addresses(capacity)
        self._shapes = memory_map.shapes(capacity)
        self._images = {} if design is None else memory_map.images(design, capacity)
        self._holds_codes = codes_memory(capacity)
        ports = {
            name: In(read_port(shape) if shape.learned else both_ports(shape))
            for name, shape in self._shapes.items()
        }
        ports["settings"] = Out(settings_layout(capacity))
        if capacity.stacked:
            ports["layer"] = In(range(capacity.layers))
            ports["codes"] = In(read_port(self._shapes["codes"]))
        if placement.rams:
            ports["copying"] = In(1)
        if placement.twin_counts:
            ports["filling"] = In(1)
        if capacity.learns:
            ports["taught"] = In(write_port(self._shapes["readout"]))
        super().__init__({"write": In(WRITE), "coded": In(codes_port(capacity)), **ports})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        loads, single_port = self._load(m), self._placement.single_port
        if single_port:
            rams = SinglePortRams(self._capacity, self._placement)
            m.submodules.single_port = self._clocking("single_port")(rams)
        for name, shape in self._shapes.items():
            port, coded = getattr(self, name), self.coded
            if shape.learned:
                read, write = port, loads[name]
            elif name == self._holds_codes:
                read, write = port, (coded.addr, coded.data.replicate(len(coded.en)), coded.en)
            else:
                read, write = (
                    port.read,
                    (self._row(name, port.write), port.write.data, port.write.en),
                )
            if name in single_port:
                self._share(m, getattr(rams, name), read, self._row(name, read), write)
            else:
                self._add_own(m, name, read, write)
        return m

    def attach(self, m: Module, name: str, port: wiring.PureInterface) -> None:
        """Join a block's port to a memory, or to the side of it that the port is for."""
        own, members = getattr(self, name), port.signature.members
        if "read" in own.signature.members and "read" not in members:
            own = own.write if members["data"].flow == Out else own.read
        wiring.connect(m, port, own)

    def _row(self, name: str, port: Any) -> Value:
        return Cat(port.addr, self.layer) if self._shapes[name].layer_rows else port.addr

    def _add_own(self, m: Module, name: str, read: Any, write: _Write) -> None:
        shape = self._placement.shapes(self._capacity)[name]
        block = shape.block and name not in self._placement.registers
        ram = memory.Memory(
            shape=shape.width,
            depth=shape.depth,
            init=self._images[name].words if name in self._images else (),
            attrs={"ram_style": "block" if block else "logic"}
            | ({"no_rw_check": 1} if shape.block else {}),
        )
        m.submodules[name] = self._clocking(name)(ram)
        writer = ram.write_port(granularity=_granularity(shape))
        reader = ram.read_port(domain="sync" if shape.block else "comb")
        row, new, slices = write
        read_row = None if name == "settings" else self._row(name, read)
        if name == "counts" and self._placement.twin_counts:
            row, read_row = Cat(self.filling, row), Cat(~self.filling, read.addr)
        piece, whole = len(writer.data) // len(writer.en), shape.slice_bits or shape.width
        m.d.comb += [
            writer.addr.eq(row),
            writer.data.eq(new),
            writer.en.eq(Cat(slices[k * piece // whole] for k in range(len(writer.en)))),
        ]
        if read_row is None:
            m.d.comb += read.eq(reader.data)
            return
        m.d.comb += reader.addr.eq(read_row)
        self._answer(m, read, reader, writer)
        if self._sleeps and block:
            m.d.comb += reader.en.eq(read.en)

    def _answer(self, m: Module, port: Any, reader: Any, writer: Any) -> None:
        """Tests replace this, to spoil each read that meets a write."""
        m.d.comb += port.data.eq(reader.data)

    def _share(self, m: Module, access: Any, read: Any, read_row: Value, write: _Write) -> None:
        row, new, slices = write
        m.d.comb += [
            access.row.eq(Mux(slices.any(), row, read_row)),
            access.read.eq(read.en),
            access.written.eq(slices.replicate(len(access.written))),
            access.new.eq(new),
            read.data.eq(access.data),
        ]

    def _load(self, m: Module) -> dict[str, _Write]:
        """What reaches each learned memory."""
        used = max(addresses.stop - 1 for addresses in self._addresses.values()).bit_length()
        word = stage(m, self.write.data, "word", when=self.write.valid)
        address = stage(m, self.write.address[:used], "address", when=self.write.valid)
        valid = self.write.valid & (self.write.address[used:] == 0)
        in_range = from_host = stage(m, valid, "in_range")
        if self._placement.rams:
            from_host = stage(m, valid & ~self.copying, "from_host")
        loads = {}
        for name, addresses in self._addresses.items():
            row_bits = addresses.step.bit_length() - 1
            taken = in_range if name in self._placement.single_port else from_host
            wanted = Cat(taken & (address[row_bits:] == at >> row_bits) for at in addresses)
            row, value = address[:row_bits], word
            if name == self._holds_codes:
                wanted |= self.coded.en
                row = stage(m, Mux(taken, row, self.coded.addr), f"{name}_row")
                value = stage(m, Mux(taken, word, self.coded.data), f"{name}_word")
            new, chosen = value.replicate(len(addresses)), stage(m, wanted, f"{name}_chosen")
            if name == "readout" and "taught" in self.signature.members:
                taught = self.taught
                row, new = Mux(taught.en, taught.addr, row), Mux(taught.en, taught.data, new)
                chosen = chosen | taught.en.replicate(len(chosen))
            loads[name] = row, new, chosen
        return loads


def _granularity(shape: MemoryShape) -> int | None:
    """The bits that share a write enable, where a row is written in slices."""
    return math.gcd(shape.width, shape.slice_bits) if 0 < shape.slice_bits < shape.width else None
