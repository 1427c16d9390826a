"""One pass through Yosys, nextpnr and the packer, in a scratch folder."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth.build import ResourceError

from eigenliquid.boards.catalogue import Board
from eigenliquid.boards.chips import Resources
from eigenliquid.boards.netlist import memories_in_logic, read_cells, unregistered_multipliers
from eigenliquid.boards.pll import Pll
from eigenliquid.boards.shell import Shell
from eigenliquid.boards.toolchain import ToolFailed, run_tool
from eigenliquid.model.support.errors import CheckFailed, InputError

# The scratch folder's files that a user may want, by the ending that they are given.
LOGS = {"yosys.log": "top.rpt", "nextpnr.log": "top.tim", "nextpnr.json": "report.json"}

_UTILISATION = {
    "ice40": ("ICESTORM_LC", "ICESTORM_RAM", "ICESTORM_DSP"),
    "ecp5": ("TRELLIS_COMB", "DP16KD", "MULT18X18D"),
}


class DoesNotFit(CheckFailed):
    """The design needs more of the chip than there is. The message says of what."""


@dataclass(frozen=True)
class Placement:
    """What nextpnr reports of a routed design."""

    used: Resources
    fmax_mhz: float


class Flow:
    """Builds a component with `rx` and `tx` ports. Call `synthesise`, `place`, then `pack`."""

    def __init__(self, inner: Any, board: Board, pll: Pll, folder: Path) -> None:
        self._board, self._pll, self._folder = board, pll, folder
        try:
            plan = board.platform().prepare(
                Shell(inner, board, pll), emit_src=False, synth_opts=board.chip.synthesis_options
            )
        except ResourceError:
            raise InputError("A UART pin is the board's clock input. Choose another.") from None
        plan.extract(folder)
        # A fourth command, where a platform has one, only prepares for its own programmer.
        commands = json.loads(plan.files["build_top.json"])["commands"]
        self._yosys, self._nextpnr, self._pack = commands[:3]

    def synthesise(self, block_memories: Iterable[str] = ()) -> None:
        """Run Yosys, and check what it made of the multipliers and of the named memories."""
        run_tool(*self._yosys, cwd=self._folder)
        cells = read_cells(self._folder / "top.json")
        if soft := memories_in_logic(cells, block_memories):
            raise CheckFailed(f"Synthesis did not put the memory {soft[0]!r} in block RAM.")
        if loose := unregistered_multipliers(cells):
            raise CheckFailed(
                f"Synthesis left the multiplier {loose[0]} without its own registers, so its "
                "timing cannot be checked. Build for an ECP5 board or the hx8k."
            )

    def count(self) -> Resources:
        """What the design needs, whether or not it fits. Much quicker than `place`."""
        run_tool(*self._nextpnr, "--pack-only", cwd=self._folder)
        return self._used()

    def place(self, seed: int) -> Placement:
        """Run nextpnr. It is for the caller to compare Fmax with the clock."""
        options = ("--seed", str(seed), "--report", "report.json", "--timing-allow-fail")
        try:
            run_tool(*self._nextpnr, *options, cwd=self._folder)
        except ToolFailed as error:
            self._explain(error)
            raise
        return Placement(self._used(), self._fmax_mhz())

    def pack(self) -> tuple[str, bytes]:
        """The bitstream's file ending and its bytes."""
        run_tool(*self._pack, cwd=self._folder)
        suffix = ".bin" if self._board.chip.family == "ice40" else ".bit"
        return suffix, (self._folder / f"top{suffix}").read_bytes()

    def _used(self) -> Resources:
        """Read from the log, since there is no report when the design does not fit."""
        log = (self._folder / LOGS["nextpnr.log"]).read_text(errors="replace")
        counts = dict(re.findall(r"(\w+): +(\d+)/ *\d+ +\d+%", log))
        names = _UTILISATION[self._board.chip.family]
        return Resources(*(int(counts.get(name, 0)) for name in names))

    def _explain(self, error: ToolFailed) -> None:
        """Raise what a failure of nextpnr means to the user, where that is known."""
        if self._board.uart and re.search(r"\bpin\b", error.reason):
            raise InputError(f"The UART pins cannot be used: {error.reason}.") from None
        if re.search("(unable|failed) to (find|place|expand)", error.reason, re.IGNORECASE):
            cells = self._used().logic_cells
            raise DoesNotFit(f"{cells:,} logic cells, too many to place") from None

    def _fmax_mhz(self) -> float:
        clocks = json.loads((self._folder / "report.json").read_bytes())["fmax"].values()
        # nextpnr derives the constraint from the PLL's dividers, which checks them too.
        if not clocks or any(abs(c["constraint"] / self._pll.mhz - 1) > 0.005 for c in clocks):
            raise CheckFailed(f"nextpnr did not time the design at {self._pll.mhz:g} MHz.")
        return min(clock["achieved"] for clock in clocks)
