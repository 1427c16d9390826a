"""Writes a netlist as C++ that runs a module's logic only if something that it reads has changed.

All state but the memories' rows lies in the array `now`. Each word has a mask of the parts that
read it, and a change to it wakes those for the next clock. A word that other parts read waits in
`next` until all have run.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from eigenliquid.cosim.native.expressions import Logic
from eigenliquid.cosim.native.netlist import WORD, Bits, Netlist, Operation, Register
from eigenliquid.cosim.native.waveform import Wires, head_of

_CHUNK = 32  # bits in each word of a port


def source_of(netlist: Netlist, wires: Wires) -> str:
    """A `Top` as `templates/native.h` describes it. With `wires`, it writes their waveform."""
    # Ports and the memories' write ports pass through `now` too.
    inputs = {
        chunk: Register("", bits, (), 0) for chunk, bits in _chunks(netlist.inputs, but="rst")
    }
    outputs = {chunk: Register("", (), bits, 0) for chunk, bits in _chunks(netlist.outputs)}
    writes = [
        (number, [Register(memory.name, (), bits, 0) for bits in write])
        for number, memory in enumerate(netlist.memories)
        for write in memory.writes
    ]
    operands = [operand for _, port in writes for operand in port]
    shown = [Register(".".join(paths[0][:-1]), (), bits, 0) for bits, paths in wires.items()]
    parts = _parts([*netlist.registers, *outputs.values(), *operands, *shown])
    state = [*inputs.values(), *(register for part in parts for register in part)]
    index = {register: place for place, register in enumerate(state)}

    readings = [(f"now[{index[r]}]", Operation(f"now[{index[r]}]", [], r.value)) for r in state]
    readings += [
        (f"m{number}", Operation(f"m{number}.read({{}})", [address], data))
        for number, memory in enumerate(netlist.memories)
        for address, data in memory.reads
    ]
    logic = Logic([*(operation for _, operation in readings), *netlist.operations])
    cones = [logic.cone([register.following for register in part]) for part in parts]
    readers = defaultdict[str, int](int)
    for number, cone in enumerate(cones):
        for source in cone.operations.intersection(range(len(readings))):
            readers[readings[source][0]] |= 1 << number

    masks = [readers[f"now[{place}]"] for place in range(len(state))]
    functions, calls, commits = [], [], []
    for number, (part, cone) in enumerate(zip(parts, cones, strict=True)):
        values = dict(zip((index[register] for register in part), cone.values, strict=True))
        shared = [place for place in values if masks[place] & ~(1 << number)]
        functions += [f"PART part{number}() {{ word woken = 0;", *cone.statements]
        functions += [*_storing(values, masks, shared), "return woken; }"]
        awake = f"if (awake >> {number} & 1)"
        calls.append(f"{awake} woken |= part{number}();")
        commits.append(f"{awake} {{ {' '.join(f'now[{k}] = next[{k}];' for k in shared)} }}")
    ports = netlist.inputs | netlist.outputs
    return "\n".join(
        [
            f"word now[] = {_array(r.initial for r in state)}, next[{len(state)}];",
            *(
                f"static Memory<{len(memory.initial)}, {memory.first_address}> m{number} = "
                f"{{{_array(memory.initial) if any(memory.initial) else ''}}};"
                for number, memory in enumerate(netlist.memories)
            ),
            "const NamedMemory memories[] = {",
            *(
                f"{{{json.dumps(memory.name)}, m{number}.rows, {len(memory.initial)}}},"
                for number, memory in enumerate(netlist.memories)
            ),
            "{}};",
            *functions,
            "struct Top {",
            *(f"Port<{len(bits)}> p_{name} = {{}};" for name, bits in ports.items() if bits),
            f"word woken = {(1 << len(parts)) - 1}ull;",
            f"void wake() {{ woken = {(1 << len(parts)) - 1}ull; }}",
            "void clock() {",
            *_storing({index[register]: chunk for chunk, register in inputs.items()}, masks, []),
            "const word awake = woken; woken = 0;",
            *calls,
            *commits,
            *(
                f"if (m{number}.write({', '.join(f'now[{index[r]}]' for r in port)})) "
                f"woken |= {readers[f'm{number}']}ull;"
                for number, port in writes
            ),
            *(f"{chunk} = now[{index[register]}];" for chunk, register in outputs.items()),
            f'write_waves(R"vcd({head_of(wires)})vcd", {_array(index[r] for r in shown)});'
            * bool(wires),
            "}};",
        ]
    )


def _storing(values: dict[int, str], masks: list[int], shared: list[int]) -> Iterator[str]:
    """Statements that give words their values, and add the readers of any change to `woken`."""
    changes = defaultdict[int, list[str]](list)
    for place, value in values.items():
        yield f"const word n{place} = {value};"
        changes[masks[place]].append(f"(now[{place}] ^ n{place})")
    for mask, terms in changes.items():
        yield f"woken |= {mask}ull & -word(({' | '.join(terms)}) != 0);" * bool(mask)
    yield from (f"{'next' if k in shared else 'now'}[{k}] = n{k};" for k in values)


def _parts(registers: list[Register]) -> list[list[Register]]:
    """The registers of each module. If a mask has too few bits, the smallest neighbours join."""
    by_module = attrgetter("module")
    parts = [list(part) for _, part in groupby(sorted(registers, key=by_module), by_module)]
    while len(parts) > WORD:
        at = min(range(len(parts) - 1), key=lambda at: len(parts[at]) + len(parts[at + 1]))
        parts[at] += parts.pop(at + 1)
    return parts


def _array(words: Iterable[int]) -> str:
    return f"{{{','.join(map(hex, words))}}}"


def _chunks(ports: dict[str, Bits], but: str = "") -> Iterator[tuple[str, Bits]]:
    for name, bits in ports.items():
        for number, start in enumerate(range(0, len(bits) * (name != but), _CHUNK)):
            yield f"p_{name}.data[{number}]", bits[start : start + _CHUNK]
