"""Writes a netlist as C++ that runs a module's logic only if something that it reads has changed.

All state but the memories' rows lies in the struct `now`, and a clock's new values wait in `next`
until all parts have run. Each register has a mask of the parts that read it, and a change to it
wakes those for the next clock. Those that only their own part reads are compared as one block.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from eigenliquid.cosim.native.branches import Assignment, Branches
from eigenliquid.cosim.native.expressions import Cone, Line, Logic
from eigenliquid.cosim.native.netlist import WORD, Bits, Netlist, Operation, Register, Write
from eigenliquid.cosim.native.waveform import Wires, head_of
from eigenliquid.model.chip.geometry import ceil_div

_CHUNK = 32  # bits in each word of a port


@dataclass
class _Part:
    """What is worked out together, or not at all."""

    registers: list[str] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    writes: list[tuple[str, Write]] = field(default_factory=list)  # with the name of the memory

    def __len__(self) -> int:
        return len(self.assignments) + sum(len(write) for _, write in self.writes)

    def lines(self, branches: Branches) -> Iterator[Line]:
        yield from branches.lines(self.assignments)
        for number, (memory, write) in enumerate(self.writes):
            yield Line((), "if ({}) {{", [list(dict.fromkeys(write.enables))])
            yield Line(
                (~number,), f"writes.post({memory}, {{}}, {{}}, {{}}, {memory}_readers);", write
            )
            yield Line((), "}}", [])


def source_of(netlist: Netlist, wires: Wires) -> str:
    """A `Top` as `templates/native.h` describes it. With `wires`, it writes their waveform."""
    inputs = dict(
        _chunks({n: bits for n, bits in netlist.inputs.items() if n not in ("clk", "rst")})
    )
    state = {f"r{k}": register for k, register in enumerate(netlist.registers)}
    parts = _parts(netlist, state, wires)
    state |= {f"i{k}": Register("", bits, (), 0) for k, bits in enumerate(inputs.values())}
    cones, readers = _cones(netlist, state, parts)
    own = [
        [name for name in part.registers if readers[name] == 1 << k] for k, part in enumerate(parts)
    ]
    for names in own:
        readers |= dict.fromkeys(names, 0)
    layout, starts = _layout(state, own)

    memories, ports = list(enumerate(netlist.memories)), netlist.inputs | netlist.outputs
    everything = f"{(1 << len(parts)) - 1}ull"
    return "\n".join(
        [
            "static struct State {",
            *layout,
            "} now, next;",
            *(f"const word {name}_readers = {mask}ull;" for name, mask in readers.items()),
            *(
                f"static Memory<{len(memory.initial)}, {memory.first_address}> m{number} = "
                f"{{{_array(memory.initial) if any(memory.initial) else ''}}};"
                for number, memory in memories
            ),
            "const NamedMemory memories[] = {",
            *(
                f"{{{json.dumps(memory.name)}, m{number}.rows, {len(memory.initial)}}},"
                for number, memory in memories
            ),
            "{}};",
            f"static Writes<{sum(len(part.writes) for part in parts)}> writes;",
            f"static word shown[{len(wires)}];" * bool(wires),
            "struct Top {",
            *(f"Port<{len(bits)}> p_{name} = {{}};" for name, bits in ports.items() if bits),
            *map(_function, range(len(parts)), cones, pairwise(starts)),
            f"word awake = {everything};",
            f"void wake() {{ awake = {everything}; }}",
            "void clock() { word woken = awake;",
            *(f"SET(i{k}, {chunk}); now.i{k} = next.i{k};" for k, chunk in enumerate(inputs)),
            "const word running = woken; woken = 0;",
            *(_calls(range(len(parts))[at : at + 8]) for at in range(0, len(parts), 8)),
            "copy(&now, &next, sizeof now);",
            "awake = woken | writes.carry_out();",
            f'write_waves(R"vcd({head_of(wires)})vcd", shown);' * bool(wires),
            "}};",
        ]
    )


def _function(number: int, cone: Cone, own_words: tuple[int, int]) -> str:
    changed = "differ<{}, {}>(now, next)".format(*own_words)
    ending = f"return woken | word({changed}) << {number}; }}"
    return "\n".join([f"PART part{number}() {{ word woken = 0;", *cone.statements, ending])


def _calls(parts: range) -> str:
    """One test passes over neighbours that all rest."""
    calls = (f"if (running >> {k} & 1) woken |= part{k}();" for k in parts)
    return f"if (running & {sum(1 << k for k in parts)}ull) {{ {' '.join(calls)} }}"


def _parts(netlist: Netlist, registers: Mapping[str, Register], wires: Wires) -> list[_Part]:
    """One for each module or memory. If a mask has too few bits, the smallest neighbours join."""
    modules = defaultdict[str, _Part](_Part)
    for name, register in registers.items():
        setting = Assignment(f"SET({name}, {{}});", register.following, register.value)
        modules[register.module].registers.append(name)
        modules[register.module].assignments.append(setting)
    for chunk, bits in _chunks(netlist.outputs):
        modules[""].assignments.append(Assignment(f"{chunk} = {{}};", bits))
    for code, (bits, paths) in enumerate(wires.items()):
        modules[".".join(paths[0][:-1])].assignments.append(
            Assignment(f"shown[{code}] = {{}};", bits)
        )
    for number, memory in enumerate(netlist.memories):
        for write in memory.writes:
            modules[memory.name].writes.append((f"m{number}", write))

    parts = [modules[name] for name in sorted(modules)]
    while len(parts) > WORD:
        at = min(range(len(parts) - 1), key=lambda at: len(parts[at]) + len(parts[at + 1]))
        joining = parts.pop(at + 1)
        parts[at].registers += joining.registers
        parts[at].assignments += joining.assignments
        parts[at].writes += joining.writes
    return parts


def _cones(
    netlist: Netlist, state: Mapping[str, Register], parts: Sequence[_Part]
) -> tuple[list[Cone], dict[str, int]]:
    """Each part's logic, and for each register and memory the mask of the parts that read it."""
    readings = [(name, Operation(f"now.{name}", [], each.value)) for name, each in state.items()]
    readings += [
        (f"m{number}", Operation(f"m{number}.read({{}})", [address], data))
        for number, memory in enumerate(netlist.memories)
        for address, data in memory.reads
    ]
    operations = [*(operation for _, operation in readings), *netlist.operations]
    wanted = [assignment.bits for part in parts for assignment in part.assignments]
    wanted += [bits for part in parts for _, write in part.writes for bits in write]
    logic, branches = Logic(operations), Branches(operations, wanted, netlist.inputs.get("rst", ()))
    cones = [logic.cone(list(part.lines(branches))) for part in parts]
    readers = dict.fromkeys([*state, *(f"m{k}" for k in range(len(netlist.memories)))], 0)
    for number, cone in enumerate(cones):
        for source in cone.operations.intersection(range(len(readings))):
            readers[readings[source][0]] |= 1 << number
    return cones, readers


def _layout(state: Mapping[str, Register], blocks: list[list[str]]) -> tuple[list[str], list[int]]:
    """The members of `State`, and the words at which the blocks start. All others follow those."""

    def bits(name: str) -> int:
        return max(8, 1 << (len(state[name].value) - 1).bit_length())

    members, starts = [], [0]
    placed = {name for block in blocks for name in block}
    for block in [*blocks, [name for name in state if name not in placed]]:
        for k, name in enumerate(sorted(block, key=bits, reverse=True)):  # so that none is padded
            members.append(
                f"{'alignas(8) ' * (k == 0)}uint{bits(name)}_t {name} = {state[name].initial}ull;"
            )
        starts.append(starts[-1] + ceil_div(sum(map(bits, block)), WORD))
    return members, starts


def _array(words: Iterable[int]) -> str:
    return f"{{{','.join(map(hex, words))}}}"


def _chunks(ports: dict[str, Bits]) -> Iterator[tuple[str, Bits]]:
    for name, bits in ports.items():
        for number, start in enumerate(range(0, len(bits), _CHUNK)):
            yield f"p_{name}.data[{number}]", bits[start : start + _CHUNK]
