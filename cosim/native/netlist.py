"""A flat netlist with one clock, cut into operations on words of at most 64 bits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from eigenliquid.model.support.errors import CheckFailed

WORD = 64

Net = int | str  # Yosys's number for it, a name of our own, or "0", "1" or "x"
Bits = Sequence[Net]  # from the lowest
Cell = dict[str, Any]

MUX = "{} ? {} : {}"

# Operands are extended to the width of the result. Bitwise cells may have any width.
_BITWISE = {"pos": "{0}", "and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}"}
_BITWISE |= {"not": "{0} ^ {ones}", "xnor": "{0} ^ {1} ^ {ones}"}
_ARITHMETIC = {"neg": "-{0}", "add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_TESTS = {
    "logic_not": "!{0}",
    "logic_and": "{0} && {1}",
    "logic_or": "{0} || {1}",
    "reduce_or": "{0} != 0",
    "reduce_bool": "{0} != 0",
    "reduce_and": "{0} == {ones}",
}
_SHIFTS = ("shl", "shr", "sshr", "shift")


def _of_type(*names: str) -> str:
    return " ".join(f"t:${name}" for name in names) + " %u" * (len(names) - 1)


_ANY_WIDTH = _of_type(*_BITWISE, "mux", "pmux", "dff", "mem_v2")
_ONE_WORD = _of_type(*_ARITHMETIC, *_COMPARISONS, *_TESTS, *_SHIFTS)
_WIDE = f"r:A_WIDTH>{WORD} r:B_WIDTH>{WORD} %u r:Y_WIDTH>{WORD} %u"
_OTHERS = f"t:* {_ANY_WIDTH} %d {_ONE_WORD} {_WIDE} %d %d"

# Other cells become gates, as do those whose words, but not bits, feed back on themselves.
SCRIPT = (
    "proc -norom -noopt",
    "flatten -noscopeinfo",
    "opt_merge",  # Amaranth writes an expression out again for each use
    "opt_clean",
    "memory_collect",
    "memory_nordff",
    "dffunmap",
    "scc -set_attr looped 1",
    f"techmap {_OTHERS} a:looped %u",
    f"techmap {_OTHERS}",  # the adders that the first leaves
    "write_json netlist.json",
)


class Operation(NamedTuple):
    """`formula` is C++, with a place for each operand. Its low bits are the `result`."""

    formula: str
    operands: Sequence[Bits]
    result: Bits
    exact: bool = True  # it has no other bits


@dataclass(frozen=True, eq=False)
class Register:
    module: str
    value: Bits
    following: Bits
    initial: int


class Write(NamedTuple):
    address: Bits
    data: Bits
    enables: Bits  # one for each bit


class Memory(NamedTuple):
    """Up to a word of each row. It reads at once, and as zero outside its rows."""

    name: str
    initial: list[int]
    first_address: int
    reads: list[tuple[Bits, Bits]]  # address and data
    writes: list[Write]


@dataclass
class Netlist:
    inputs: dict[str, Bits] = field(default_factory=dict)
    outputs: dict[str, Bits] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)
    registers: list[Register] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)


def netlist_of(module: dict[str, Any]) -> Netlist:
    """From a module of the JSON that `SCRIPT` writes."""
    netlist = Netlist()
    for name, port in module["ports"].items():
        (netlist.inputs if port["direction"] == "input" else netlist.outputs)[name] = port["bits"]
    ones = {
        net
        for wire in module["netnames"].values()
        for net, bit in zip(wire["bits"], wire["attributes"].get("init", "")[::-1], strict=False)
        if bit == "1"
    }
    for name, cell in module["cells"].items():
        kind, ports = cell["type"].strip("$_").lower(), cell["connections"]
        clocks = {*ports.get("CLK", ()), *ports.get("WR_CLK", ())}
        edges = "".join(cell["parameters"].get(f"{p}CLK_POLARITY", "")[-1:] for p in ("", "WR_"))
        if clocks and (clocks != set(netlist.inputs["clk"]) or "0" in edges):
            raise CheckFailed(f"{name} does not run on the rising edge of `clk`. Try --sim icarus.")
        if kind == "dff":
            for part in _words(ports["Q"]):
                initial = sum((net in ones) << at for at, net in enumerate(ports["Q"][part]))
                register = Register(_module_of(name), ports["Q"][part], ports["D"][part], initial)
                netlist.registers.append(register)
        elif kind == "mem_v2":
            netlist.memories += _memories(name, cell)
        elif ports["Y"]:
            netlist.operations += _operations(kind, cell)
    return netlist


def ones(bits: int) -> str:
    return f"{(1 << bits) - 1:#x}ull"


def _module_of(cell: str) -> str:
    """The path that `flatten` leaves in a cell's name. A read port's register has its memory's."""
    memory, is_port, _ = cell.partition("$rdreg")
    return memory.lstrip("$\\") if is_port else cell.rpartition(".$")[0]


def _words(bits: Bits) -> list[slice]:
    return [slice(start, start + WORD) for start in range(0, len(bits), WORD)]


def _number(cell: Cell, parameter: str) -> int:
    return int(cell["parameters"].get(parameter) or "0", 2)


def _extended(cell: Cell, port: str, width: int) -> Bits:
    bits = cell["connections"][port]
    filling = bits[-1] if bits and _number(cell, f"{port}_SIGNED") else "0"
    return (bits + [filling] * width)[:width]


def _operations(kind: str, cell: Cell) -> Iterator[Operation]:
    ports = cell["connections"]
    result, names = ports["Y"], [name for name in "AB" if name in ports]
    width = len(result)
    if kind in ("mux", "pmux"):
        links = [[f"{net} after {k}" for net in result] for k in range(len(ports["S"]) - 1)]
        for k, (chosen, other) in enumerate(pairwise([result, *links, ports["A"]])):
            case = ports["B"][k * width : (k + 1) * width]
            for part in _words(result):
                yield Operation(MUX, [[ports["S"][k]], case[part], other[part]], chosen[part])
    elif formula := (_BITWISE | _ARITHMETIC).get(kind, ""):
        whole = [_extended(cell, name, width) for name in names]
        for part in _words(result):
            own = formula.replace("{ones}", ones(len(result[part])))
            yield Operation(own, [bits[part] for bits in whole], result[part], kind in _BITWISE)
    elif kind in _COMPARISONS:
        signed = _number(cell, "A_SIGNED")
        formula = f"{'int64_t' * signed}({{}}) {_COMPARISONS[kind]} {'int64_t' * signed}({{}})"
        yield Operation(formula, [_extended(cell, name, WORD) for name in names], result)
    elif kind in _TESTS:
        formula = _TESTS[kind].replace("{ones}", ones(len(ports["A"])))
        yield Operation(formula, [ports[name] for name in names], result)
    elif kind in _SHIFTS:
        if kind == "sshr" and _number(cell, "A_SIGNED"):
            formula, reach = "shift_signed({}, {})", WORD
        else:
            formula = "shift_left({}, {})" if kind == "shl" else "shift_right({}, {})"
            reach = max(width, len(ports["A"]))
        if kind == "shift" and _number(cell, "B_SIGNED"):
            formula = "shift_either_way({}, {})"
        operands = [_extended(cell, "A", reach), _extended(cell, "B", WORD)]
        yield Operation(formula, operands, result, exact=False)
    else:
        raise CheckFailed(f"A cell of type {cell['type']} cannot be compiled. Try --sim icarus.")


def _memories(name: str, cell: Cell) -> Iterator[Memory]:
    ports, width = cell["connections"], _number(cell, "WIDTH")
    content = cell["parameters"]["INIT"].replace("x", "0")
    rows = [int(content[at : at + width], 2) for at in range(0, len(content), width)][::-1]

    def each(port: str, count: str) -> list[Bits]:
        size = len(ports[port]) // max(_number(cell, count), 1)
        return [ports[port][k * size : (k + 1) * size] for k in range(_number(cell, count))]

    reads = [each(port, "RD_PORTS") for port in ("RD_ADDR", "RD_DATA")]
    writes = [each(port, "WR_PORTS") for port in ("WR_ADDR", "WR_DATA", "WR_EN")]
    for part in _words(range(width)):
        yield Memory(
            name,
            [row >> part.start & (1 << WORD) - 1 for row in rows],
            _number(cell, "OFFSET"),
            [(address, data[part]) for address, data in zip(*reads, strict=True)],
            [Write(at, data[part], en[part]) for at, data, en in zip(*writes, strict=True)],
        )
