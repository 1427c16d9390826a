"""Memories in a form that survives other people's synthesis scripts.

Yosys 0.71 reorders an iCE40 RAM's contents with exclusive-ors, so each undefined bit wipes out
others in its 16-bit word. Bits are undefined wherever a memory does not fill its RAMs. So every
exported block memory is padded to fill them exactly, and is written through a module that Yosys
cannot see into: it would otherwise trim the padding again, and any column that never changes.
"""

from typing import Any

from amaranth import Cat, Fragment, Instance, Module, Shape, Signal, Value
from amaranth.lib.memory import Memory

ROWS = "rows"  # the name of the memory inside the module that stands for it

_RAM_BITS = 4096
_RAM_WIDTHS = (2, 4, 8, 16)
_FOR_QUARTUS = {"block": "no_rw_check", "logic": "logic"}  # its `ramstyle`, by `ram_style`


def whole_shape(width: int, depth: int) -> tuple[int, int]:
    """The width and depth that hold a memory and exactly fill the fewest iCE40 RAMs."""
    shapes = [
        (width + -width % columns, depth + -depth % (_RAM_BITS // columns))
        for columns in _RAM_WIDTHS
    ]
    return min(shapes, key=lambda shape: shape[0] * shape[1])


class WholeRams:
    """An Amaranth platform that only chooses how memories are built.

    `opaque` names a Verilog module that passes `WIDTH` bits from `i` to `o`.
    """

    def __init__(self, opaque: str) -> None:
        self._opaque = opaque

    def get_memory(self, memory: Memory) -> Fragment:
        m = Module()
        attrs, width, depth = dict(memory.attrs), Shape.cast(memory.shape).width, memory.depth
        style = attrs.get("ram_style")
        if style in _FOR_QUARTUS:
            attrs["ramstyle"] = _FOR_QUARTUS[style]
        if style == "block":
            width, depth = whole_shape(width, depth)
        m.submodules[ROWS] = rows = Memory(shape=width, depth=depth, init=memory.init, attrs=attrs)

        writers = {}
        for port in memory.write_ports:
            data, enables = Value.cast(port.data), list(port.en)
            piece = len(data) // len(enables)
            if style == "block":
                data, never = self._hidden(m, data, width)
                enables = [enable | never for enable in enables]
            writers[port] = writer = rows.write_port(domain=port.domain, granularity=1)
            m.d.comb += [
                writer.addr.eq(port.addr),
                writer.data.eq(data),
                writer.en.eq(Cat(enables[min(b // piece, len(enables) - 1)] for b in range(width))),
            ]
        for port in memory.read_ports:
            transparent = [writers[each] for each in port.transparent_for]
            reader = rows.read_port(domain=port.domain, transparent_for=transparent)
            m.d.comb += [reader.addr.eq(port.addr), Value.cast(port.data).eq(reader.data)]
            if port.domain != "comb":
                m.d.comb += reader.en.eq(port.en)
        return Fragment.get(m, None)

    def _hidden(self, m: Module, data: Value, width: int) -> tuple[Any, Any]:
        """`data`, widened with zeros, and one more zero. None of it is known to be constant."""
        shown, hidden = Signal(width + 1), Signal(width + 1)
        m.d.comb += shown.eq(data.as_unsigned())
        m.submodules += Instance(self._opaque, p_WIDTH=width + 1, i_i=shown, o_o=hidden)
        return hidden[:-1], hidden[-1]
