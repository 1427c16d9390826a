"""The signatures through which blocks reach memories, seen from the block's side."""

from amaranth import Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import index_bits
from eigenliquid.model.chip.memories import WORD_BITS, MemoryShape
from eigenliquid.model.contract.memory_map import ADDRESS_BITS, setting_widths
from eigenliquid.model.contract.protocol import LESSON_WIDTHS

# A word of `memory_map.writes`, from the host.
WRITE = wiring.Signature({"valid": Out(1), "address": Out(ADDRESS_BITS), "data": Out(WORD_BITS)})


# What a core that learns is to do with its next result: `teach` the class `index` of a `task`.
LESSON = data.StructLayout(LESSON_WIDTHS)


def settings_layout(capacity: Capacity) -> data.StructLayout:
    return data.StructLayout(setting_widths(capacity))


def _address_bits(shape: MemoryShape) -> int:
    """A block sees only the rows of the layer whose turn it is."""
    return index_bits(shape.layer_rows or shape.depth)


def read_port(shape: MemoryShape) -> wiring.Signature:
    """Answers in the next clock, or at once from a memory of flip-flops.

    Without `en` there may be no new answer. The last then holds, unless another memory in the same
    single-port RAM is read.
    """
    ports = {"addr": Out(_address_bits(shape)), "en": Out(1, init=1), "data": In(shape.width)}
    return wiring.Signature(ports)


def write_port(shape: MemoryShape, enables: int = 1) -> wiring.Signature:
    """With several enables, the one word in `data` goes to each slice of a row that is enabled."""
    address, width = _address_bits(shape), shape.width // enables
    return wiring.Signature({"addr": Out(address), "data": Out(width), "en": Out(enables)})


def both_ports(shape: MemoryShape) -> wiring.Signature:
    return wiring.Signature({"read": Out(read_port(shape)), "write": Out(write_port(shape))})


def lend(
    m: Module, port: wiring.PureInterface, guest: wiring.PureInterface, *, own: Value, busy: Value
) -> None:
    """Read at the address `own` while `busy`, and otherwise let `guest` use the read port."""
    m.d.comb += [port.addr.eq(Mux(busy, own, guest.addr)), guest.data.eq(port.data)]
    m.d.comb += port.en.eq(busy | guest.en)
