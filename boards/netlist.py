"""Synthesised netlists: making one for simulation, and checking what synthesis chose."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from amaranth.back import rtlil
from amaranth.lib import wiring

from eigenliquid.boards.chips import UP5K, Chip
from eigenliquid.boards.toolchain import run_tool

Cell = dict[str, Any]

_RAMS = ("SB_RAM40_4K", "DP16KD", "PDPW16KD")


def ice40_netlist(component: wiring.Component, name: str = "top", chip: Chip = UP5K) -> str:
    """Verilog of iCE40 cells for a component, synthesised with the options of a build."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "in.il").write_text(rtlil.convert(component, name=name, emit_src=False))
        script = (
            f"read_rtlil in.il; synth_ice40 {chip.synthesis_options} -top {name}; "
            "write_verilog -noattr out.v"
        )
        run_tool("yosys", "-q", "-p", script, cwd=folder)
        return (folder / "out.v").read_text()


def read_cells(path: Path) -> dict[str, Cell]:
    """The cells of the module `top` in a Yosys JSON netlist, by name."""
    return json.loads(path.read_bytes())["modules"]["top"]["cells"]


def memories_in_logic(cells: dict[str, Cell], memories: Iterable[str]) -> list[str]:
    """Those of the named memories that have no block RAM."""
    paths = [name.split(".") for name, cell in cells.items() if cell["type"] in _RAMS]
    return [memory for memory in memories if not any(memory in path for path in paths)]


def unregistered_multipliers(cells: dict[str, Cell]) -> list[str]:
    """The SB_MAC16 cells with a path that starts or ends outside their own registers."""
    return [
        name for name, cell in cells.items() if cell["type"] == "SB_MAC16" and not _registered(cell)
    ]


def _registered(cell: Cell) -> bool:
    def setting(name: str) -> int:
        return int(cell["parameters"].get(name, "0"), 2)

    def constant(port: str) -> bool:
        return all(isinstance(bit, str) for bit in cell["connections"].get(port, ()))

    inputs = all(setting(f"{port}_REG") or constant(port) for port in "ABCD")
    product = setting("PIPELINE_16x16_MULT_REG2") or all(
        map(setting, ("PIPELINE_16x16_MULT_REG1", "TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG"))
    )
    # An output select of 1 is the accumulator's register, and 3 is the product.
    selects = setting("TOPOUTPUT_SELECT"), setting("BOTOUTPUT_SELECT")
    return inputs and all(select == 1 or (select == 3 and product) for select in selects)
