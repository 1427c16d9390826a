"""A synthesised iCE40 netlist as the arrays that `simulator` runs."""

import json
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# The ports of each hard block, in the order in which they lie in its row of nets.
RAM_PORTS = (
    "RCLK",
    "RCLKE",
    "RE",
    "WCLK",
    "WCLKE",
    "WE",
    "RADDR",
    "WADDR",
    "MASK",
    "WDATA",
    "RDATA",
)
SPRAM_PORTS = ("CLOCK", "CHIPSELECT", "WREN", "ADDRESS", "MASKWREN", "DATAIN", "DATAOUT")
DSP_PORTS = ("CLK", "AHOLD", "BHOLD", "OHOLDTOP", "A", "B", "O")
_CLOCKS = ("C", "RCLK", "WCLK", "CLOCK", "CLK")
_MAJORITY, _COPY = 0b11101000, 0b10

# The one way in which the gateware uses a multiplier: three registers deep, with nothing added.
_DSP_SETTINGS = {"A_REG": 1, "B_REG": 1, "PIPELINE_16x16_MULT_REG1": 1, "TOPOUTPUT_SELECT": 1}


class Circuit(NamedTuple):
    """Nets 0 and 1 are the constants. A flip-flop is a gate, and a register of that gate."""

    gates: np.ndarray  # in the order of their evaluation: four inputs, the output, the table
    first_reader: np.ndarray  # of each net, in `readers`
    readers: np.ndarray  # gates
    register: np.ndarray  # of each gate: the flip-flop's net and its clock's number, or 0s
    clocks: np.ndarray
    has_blocks: np.ndarray  # whether each clock has more than flip-flops
    rams: np.ndarray
    ram_modes: np.ndarray  # reading and writing: log2 of the words in a row
    ram_rows: np.ndarray
    sprams: np.ndarray
    dsps: np.ndarray
    dsp_signs: np.ndarray


class Netlist:
    """`pins` has the net of each port, and `loads` the inputs that each net drives."""

    def __init__(self, path: Path) -> None:
        top = json.loads(path.read_bytes())["modules"]["top"]
        self.named = {name: _nets(each["bits"]) for name, each in top["netnames"].items()}
        self.cells = {name: cell for name, cell in top["cells"].items() if "SB_" in cell["type"]}
        self.pins: dict[str, int] = {}
        self.loads, self.drivers, self.clocked = defaultdict(int), {}, []
        pads = {each["bits"][0]: name for name, each in top["ports"].items()}
        for name, cell in self.cells.items():
            if (pad := cell["connections"].get("PACKAGE_PIN")) is not None:
                ports = ("GLOBAL_BUFFER_OUTPUT", "D_OUT_0", "D_IN_0")
                net = next(net for port in ports for net in cell["connections"].get(port, ()))
                self.pins[pads[pad[0]].removeprefix("pin_").removesuffix("_0__io")] = net
            for port, bits in cell["connections"].items():
                for net in _nets(bits):
                    if cell["port_directions"][port] == "output":
                        self.drivers[net] = name
                    elif port in _CLOCKS and (port != "C" or "DFF" in cell["type"]):
                        self.clocked.append((name, net))
                    else:
                        self.loads[net] += 1
        # The nets that a crowded build adds have no names.
        self.nets = 1 + max(*self.drivers, *(net for nets in self.named.values() for net in nets))

    def of_type(self, start: str) -> dict[str, Any]:
        return {name: cell for name, cell in self.cells.items() if cell["type"].startswith(start)}

    def circuit(self) -> Circuit:
        clocks = sorted({net for _, net in self.clocked} - {0, 1})
        gates, registers = {}, {}
        for cell in self.of_type("SB_LUT4").values():
            gates[_row(cell, "O")[0]] = _row(cell, "I0", "I1", "I2", "I3"), _set(cell, "LUT_INIT")
        for cell in self.of_type("SB_CARRY").values():
            gates[_row(cell, "CO")[0]] = [*_row(cell, "I0", "I1", "CI"), 0], _MAJORITY
        for cell in self.of_type("SB_GB").values():
            if inputs := _row(cell, "USER_SIGNAL_TO_GLOBAL_BUFFER"):
                gates[_row(cell, "GLOBAL_BUFFER_OUTPUT")[0]] = [*inputs, 0, 0, 0], _COPY
        for following, cell in enumerate(self.of_type("SB_DFF").values(), self.nets):
            gates[following] = _flip_flop(cell)
            registers[following] = _row(cell, "Q")[0], clocks.index(_row(cell, "C")[0])

        graph = {output: inputs for output, (inputs, _) in gates.items()}
        order = [net for net in TopologicalSorter(graph).static_order() if net in gates]
        readers = [[] for _ in range(self.nets + len(registers))]
        for at, net in enumerate(order):
            for each in set(gates[net][0]):
                readers[each].append(at)
        rams, dsps = self.of_type("SB_RAM40_4K").values(), self.of_type("SB_MAC16").values()
        for cell in dsps:
            assert all(_set(cell, name) == value for name, value in _DSP_SETTINGS.items())
            assert not any(_row(cell, "C", "D"))
        hard = self.cells.keys() - self.of_type("SB_DFF").keys()
        return Circuit(
            gates=np.array([[*gates[net][0], net, gates[net][1]] for net in order], np.uint16),
            first_reader=np.cumsum([0, *map(len, readers)], dtype=np.uint32),
            readers=np.array([at for each in readers for at in each], np.uint16),
            register=np.array([registers.get(net, (0, 0)) for net in order], np.uint16),
            clocks=np.array(clocks),
            has_blocks=np.isin(clocks, [net for name, net in self.clocked if name in hard]),
            rams=np.array([_row(cell, *RAM_PORTS) for cell in rams]),
            ram_modes=np.array([[_set(c, "READ_MODE"), _set(c, "WRITE_MODE")] for c in rams]),
            ram_rows=np.array([_contents(cell) for cell in rams]),
            sprams=np.array([_row(c, *SPRAM_PORTS) for c in self.of_type("SB_SPRAM").values()]),
            dsps=np.array([_row(cell, *DSP_PORTS) for cell in dsps]),
            dsp_signs=np.array([[_set(c, "A_SIGNED"), _set(c, "B_SIGNED")] for c in dsps]),
        )


def _nets(bits: list[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


def _row(cell: Any, *ports: str) -> list[int]:
    return [net for port in ports for net in _nets(cell["connections"].get(port, []))]


def _set(cell: Any, parameter: str) -> int:
    return int(cell["parameters"].get(parameter, "0").replace("x", "0"), 2)


def _contents(ram: Any) -> list[int]:
    lines = (_set(ram, f"INIT_{line:X}") for line in range(16))
    return [line >> 16 * word & 0xFFFF for line in lines for word in range(16)]


def _flip_flop(cell: Any) -> tuple[list[int], int]:
    """The gate that gives its next value, from its data, its enable, its reset and itself."""
    kind = cell["type"].removeprefix("SB_DFF").removeprefix("E")
    assert kind in ("", "SR", "SS"), cell["type"]
    inputs = [*_row(cell, "D"), *(_row(cell, "E") or [1]), *(_row(cell, "R", "S") or [0])]
    cases = ([case >> bit & 1 for bit in range(4)] for case in range(16))
    table = [(kind == "SS" if reset else d) if enable else q for d, enable, reset, q in cases]
    return [*inputs, *_row(cell, "Q")], sum(bit << at for at, bit in enumerate(table))
