"""One pass through Yosys, nextpnr and the packer, in a scratch folder."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eigenliquid.boards.building.netlist import check_hard_cells
from eigenliquid.boards.building.shell import Shell
from eigenliquid.boards.families.base import Resources
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.tools.processes import ProgramFailed
from eigenliquid.boards.tools.toolchain import run_tool
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.support.errors import CheckFailed, InputError

_log = logging.getLogger(__name__)

# The scratch folder's files that a user may want, by the ending that they are given.
LOGS = {"yosys.log": "top.rpt", "nextpnr.log": "top.tim", "nextpnr.json": "report.json"}

_SEEDS = (1, 2)
_SEED_REACH = 0.95  # of the clock: further short, another placement seldom closes the gap
_IF_SLOW = "Try fewer --lanes or another --seed"

# Beyond this many cells, the usual placement is so dense that the usual router does not finish.
_CONGESTED_CELLS = 12_000
_SPARSE = 0.45  # the share of each region that the placer then fills, if the chip has room
_CROWDED = 0.85  # of a chip's cells


class DoesNotFit(CheckFailed):
    """The design needs more of the chip than there is. The message says of what."""


class MissesTiming(CheckFailed):
    def __init__(self, fmax_mhz: float, clock: ClockPlan) -> None:
        self.fmax_mhz = fmax_mhz
        super().__init__(
            f"The design misses timing: Fmax is {fmax_mhz:.1f} MHz and the clock is "
            f"{clock.mhz:g} MHz."
        )


@dataclass(frozen=True)
class Routed:
    """What nextpnr reports of a routed design."""

    used: Resources
    fmax_mhz: float
    seed: int


def placer_seeds(given: int | None) -> tuple[int, ...]:
    if given is None:
        return _SEEDS
    check_range("The placer's seed", given, 0, 2**31 - 1)
    return (given,)


class Flow:
    """Builds a component as `Shell` takes it. Call `synthesise`, `meet_timing`, `pack`."""

    def __init__(
        self, inner: Any, pins: Mapping[str, str], board: Board, clock: ClockPlan, folder: Path
    ) -> None:
        self._chip, self._clock, self._folder = board.chip, clock, folder
        board.chip.check_installed()
        steps, options = board.chip.synthesis_recipe()
        plan = board.platform().prepare(
            Shell(inner, pins, board, clock),
            emit_src=False,
            script_after_read=steps,
            synth_opts=options,
        )
        plan.extract(folder)
        usual = json.loads(plan.files["build_top.json"])["commands"]
        self._commands = board.chip.commands(usual, clock)

    def synthesise(
        self, ones: Mapping[str, int] | None = None, multipliers: int = 0, single_port_rams: int = 0
    ) -> None:
        """Run Yosys, and check its multipliers, and its RAMs against `ones_in_block_ram`."""
        if "Driver-driver conflict" in self._run_yosys():
            # Yosys only warns, and goes on with a constant in place of the signal.
            raise CheckFailed("Synthesis gave one wire two drivers, so its netlist is wrong.")
        netlist = self._folder / self._chip.netlist
        check_hard_cells(netlist, self._chip, ones or {}, multipliers, single_port_rams)

    def count(self) -> Resources:
        """What the design needs, whether or not it fits. Much quicker than `place`."""
        self._run_nextpnr("--pack-only")
        return self._used()

    def place(self, seed: int) -> Routed:
        """Run nextpnr. It is for the caller to compare Fmax with the clock."""
        report = ("--report", LOGS["nextpnr.json"], "--timing-allow-fail")
        options = *report, *self._chip.timing_options, *self._relief()
        self._run_nextpnr("--seed", str(seed), *options, *self._commands.write_routed)
        fmax_mhz = min(self._fmax_mhz(), self._chip.unreported_fmax_mhz(self._folder))
        return Routed(self._used(), fmax_mhz, seed)

    def meet_timing(self, seeds: tuple[int, ...]) -> Routed:
        """Place with each seed in turn, for as long as Fmax is close to the clock."""
        best = 0.0
        for seed in seeds:
            if best:
                _log.info("Fmax is %.1f MHz. Trying placer seed %d.", best, seed)
            routed = self.place(seed)
            if routed.fmax_mhz >= self._clock.fastest_mhz:
                return routed
            best = max(best, routed.fmax_mhz)
            if best < _SEED_REACH * self._clock.fastest_mhz:
                break
        raise MissesTiming(best, self._clock)

    def pack(self) -> bytes:
        run_tool(*self._commands.pack, cwd=self._folder)
        return (self._folder / f"top{self._chip.suffix}").read_bytes()

    def _relief(self) -> tuple[str, ...]:
        """The options with which a large design routes, by the size that `count` logged."""
        cells = self._used().logic_cells if (self._folder / LOGS["nextpnr.log"]).exists() else 0
        if _CONGESTED_CELLS < cells < _SPARSE * self._chip.resources.logic_cells:
            return "--router", "router2", "--placer-heap-beta", str(_SPARSE)
        if cells > _CROWDED * self._chip.resources.logic_cells and not self._clock.uses_pll:
            return self._chip.relieve(self._folder / self._chip.netlist)
        return ()

    def _run_yosys(self) -> str:
        try:
            return run_tool(*self._commands.synthesise, cwd=self._folder)
        except ProgramFailed:
            # Once it has run ABC, Yosys prints nothing more, so its error is only in the log.
            log = self._folder / LOGS["yosys.log"]
            if log.exists() and "ERROR:" in (text := log.read_text(errors="replace")):
                raise ProgramFailed("yosys", text) from None
            raise

    def _run_nextpnr(self, *options: str) -> None:
        try:
            run_tool(*self._commands.place, *options, cwd=self._folder, advice=_IF_SLOW)
        except ProgramFailed as error:
            self._explain(error)
            raise

    def _used(self) -> Resources:
        """Read from the log, since there is no report when the design does not fit."""
        log = (self._folder / LOGS["nextpnr.log"]).read_text(errors="replace")
        counts = dict(re.findall(r"(\w+): +(\d+)/ *\d+ +\d+%", log)).items()
        return Resources._make(
            sum(int(count) for name, count in counts if re.fullmatch(pattern, name))
            for pattern in self._chip.utilisation
        )

    def _explain(self, error: ProgramFailed) -> None:
        """Raise what a failure of nextpnr means to the user, where that is known."""
        if re.search(r"\bpin\b", error.reason):
            raise InputError(f"The pins cannot be used: {error.reason}.") from None
        if re.search("(unable|failed) to (find|place|expand)", error.reason, re.IGNORECASE):
            cells = self._used().logic_cells
            raise DoesNotFit(f"{cells:,} logic cells, too many to place") from None

    def _fmax_mhz(self) -> float:
        clocks = json.loads((self._folder / LOGS["nextpnr.json"]).read_bytes())["fmax"].values()
        plan = self._clock

        def held_to(mhz: float) -> list[float]:
            return [c["achieved"] for c in clocks if abs(c["constraint"] / mhz - 1) <= 0.005]

        # nextpnr derives the constraint from the PLL's dividers, which checks them too.
        core = held_to(plan.mhz)
        divider = [mhz for mhz in held_to(plan.reference_mhz) if mhz >= plan.reference_mhz]
        if not core or len(core) + plan.is_divided * len(divider) != len(clocks):
            raise CheckFailed(f"nextpnr did not time the design at {plan.mhz:g} MHz.")
        return min(core)
