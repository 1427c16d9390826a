"""Moves an iCE40's enables and resets into the LUTs before their flip-flops, where there is room.

The flip-flops of a tile share one control set: a clock, an enable and a reset. In a nearly full
chip, the placer must take many of them far away to find a tile with their set, and the router then
fails. A flip-flop with only a clock fits far more tiles.
"""

from collections import Counter, defaultdict
from itertools import count
from typing import Any

from eigenliquid.boards.families.base import Cell

Net = int | str  # a string is a constant

_CONTROLLED = ("SB_DFFE", "SB_DFFSR", "SB_DFFSS", "SB_DFFESR", "SB_DFFESS")
_INPUTS = ("I0", "I1", "I2", "I3")
_MOST_NEW_LUTS = 4  # that the end of one set is worth


def fold_control_sets(module: dict[str, Any]) -> None:
    """Change a flat module of a Yosys JSON netlist in place. Every next state stays as it was."""
    cells: dict[str, Cell] = module["cells"]
    ends = Counter(net for port in module["ports"].values() for net in port["bits"])
    luts, carries, sets = {}, set(), defaultdict(list)
    for name, cell in cells.items():
        ends.update(net for nets in cell["connections"].values() for net in nets)
        if cell["type"] == "SB_LUT4":
            luts[_net(cell, "O")] = cell
        elif cell["type"] == "SB_CARRY":
            carries.add((_net(cell, "I0"), _net(cell, "I1")))
        elif cell["type"] in _CONTROLLED:
            sets[_net(cell, "C"), _net(cell, "E"), _net(cell, "R") or _net(cell, "S")].append(name)
    named = (net for wire in module["netnames"].values() for net in wire["bits"])
    new_nets = count(1 + max(net for net in (*ends, *named) if isinstance(net, int)))

    def own_lut(flip_flop: Cell) -> Cell | None:
        """The one that feeds only this flip-flop, and so shares its logic cell."""
        return luts.get(_net(flip_flop, "D")) if ends[_net(flip_flop, "D")] == 2 else None

    for names in sets.values():
        before = {name: own_lut(cells[name]) for name in names}
        inputs = {name: lut and _widened(lut, cells[name], carries) for name, lut in before.items()}
        if sum(bool(before[name]) and not inputs[name] for name in names) > _MOST_NEW_LUTS:
            continue
        for name in names:
            flip_flop, lut = cells[name], before[name]
            if not (lut and inputs[name]):
                lut = cells[f"{name}_next"] = _buffer(_net(flip_flop, "D"), next(new_nets))
                flip_flop["connections"]["D"] = list(lut["connections"]["O"])
            _fold(lut, flip_flop, inputs[name] or _widened(lut, flip_flop, set()))


def _net(cell: Cell, port: str) -> Any:
    return cell["connections"].get(port, [None])[0]


def _buffer(source: Net, output: Net) -> Cell:
    nets = dict.fromkeys(_INPUTS, "0") | {"I0": source, "O": output}
    return {
        "type": "SB_LUT4",
        "parameters": {"LUT_INIT": "10"},
        "attributes": {},
        "port_directions": dict.fromkeys(_INPUTS, "input") | {"O": "output"},
        "connections": {port: [net] for port, net in nets.items()},
    }


def _widened(lut: Cell, flip_flop: Cell, carries: set[tuple[Net, Net]]) -> list[Net]:
    """The LUT's inputs with the controls among them, or none if it has no room."""
    inputs = [_net(lut, port) for port in _INPUTS]
    usable = 1 if (inputs[1], inputs[2]) in carries else len(inputs)  # a carry has the others
    spare = [at for at in range(usable) if isinstance(inputs[at], str)]
    for port in "RS" + "EQ" * ("E" in flip_flop["connections"]):
        if (net := _net(flip_flop, port)) is not None and net not in inputs:
            if not spare:
                return []
            inputs[spare.pop(0)] = net
    return inputs


def _fold(lut: Cell, flip_flop: Cell, inputs: list[Net]) -> None:
    """An iCE40's flip-flop is reset or set only while it is enabled."""
    old_table, table = int(lut["parameters"]["LUT_INIT"], 2), 0
    enable, reset, preset = (_net(flip_flop, port) for port in "ERS")
    for row in range(2 ** len(inputs)):
        level = {net: row >> at & 1 for at, net in enumerate(inputs)} | {"0": 0, "1": 1, "x": 0}
        old_row = sum(level[_net(lut, port)] << at for at, port in enumerate(_INPUTS))
        state = old_table >> old_row & 1 & ~level.get(reset, 0) | level.get(preset, 0)
        table |= (state if level.get(enable, 1) else level[_net(flip_flop, "Q")]) << row
    lut["parameters"]["LUT_INIT"] = f"{table:016b}"
    lut["connections"] |= {port: [net] for port, net in zip(_INPUTS, inputs, strict=True)}
    flip_flop["type"] = "SB_DFF"
    for port in "ERS":
        flip_flop["connections"].pop(port, None)
        flip_flop["port_directions"].pop(port, None)
