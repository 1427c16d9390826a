"""Writes a netlist as C++ that runs a module's logic only if something that it reads has changed.

All state but the memories' rows lies in two arrays of words, `now` and `next`. Each word has a mask
of the parts that read it, and a change to it wakes those for the next clock.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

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
    functions, readers = [], defaultdict[str, int](int)
    for number, part in enumerate(parts):
        cone = logic.cone([register.following for register in part])
        results = (f"next[{index[r]}] = {v};" for r, v in zip(part, cone.values, strict=True))
        functions += [f"static void part{number}() {{", *cone.statements, *results, "}"]
        for source in cone.operations.intersection(range(len(readings))):
            readers[readings[source][0]] |= 1 << number

    table = (f"{{part{n}, {index[part[0]]}, {len(part)}}}" for n, part in enumerate(parts))
    masks = (readers[f"now[{place}]"] for place in range(len(state)))
    ports = netlist.inputs | netlist.outputs
    return "\n".join(
        [
            f"word now[] = {_array(r.initial for r in state)}, next[{len(state)}];",
            f"const word readers[] = {_array(masks)};",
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
            f"const Part parts[] = {{{', '.join(table)}}};",
            "struct Top {",
            *(f"Port<{len(bits)}> p_{name} = {{}};" for name, bits in ports.items() if bits),
            f"word woken = {(1 << len(parts)) - 1}ull;",
            f"void wake() {{ woken = {(1 << len(parts)) - 1}ull; }}",
            "void clock() {",
            *(f"next[{index[register]}] = {chunk};" for chunk, register in inputs.items()),
            f"woken = run_parts(woken | commit(0, {len(inputs)}));",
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


def _parts(registers: list[Register]) -> list[list[Register]]:
    """The registers of each module, or of a few neighbours if a mask has too few bits."""
    modules = sorted({register.module for register in registers})
    place = {name: n * min(WORD, len(modules)) // len(modules) for n, name in enumerate(modules)}
    ordered = sorted(registers, key=lambda register: place[register.module])
    return [list(part) for _, part in groupby(ordered, lambda register: place[register.module])]


def _array(words: Iterable[int]) -> str:
    return f"{{{','.join(map(hex, words))}}}"


def _chunks(ports: dict[str, Bits], but: str = "") -> Iterator[tuple[str, Bits]]:
    for name, bits in ports.items():
        for number, start in enumerate(range(0, len(bits) * (name != but), _CHUNK)):
            yield f"p_{name}.data[{number}]", bits[start : start + _CHUNK]
