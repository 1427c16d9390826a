"""The list of proofs, and running them."""

import os
import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from amaranth.back import rtlil

from eigenliquid.boards.tools.processes import ProgramFailed, run_program
from eigenliquid.cosim.verify.formal import (
    arithmetic,
    buses,
    events,
    filters,
    learning,
    sensors,
    settling,
    stack,
    streams,
)
from eigenliquid.cosim.verify.formal.harness import Harness
from eigenliquid.hw.core.argmax import Argmax
from eigenliquid.hw.core.memories import WRITE_LATENCY
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.hw.core.synapse import Synapse
from eigenliquid.hw.frontend.logarithm import logarithm_clocks
from eigenliquid.hw.frontend.resonator import ShrunkSum
from eigenliquid.model.support.caches import cache_home
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.support.reports import Reported

# `cutpoint` lets each wide product be any value, the same one on both sides: a stronger claim.
_TASK = """\
[options]
mode {mode}
depth {depth}
vcd off
[engines]
smtbmc --unroll --nopresat z3 -- --logic QF_BV
[script]
read_rtlil top.il
prep -flatten -top top
memory_map
opt -full
cutpoint t:$mul r:A_WIDTH>8 %i r:B_WIDTH>8 %i
[files]
top.il
"""
_TOOLS = {"yosys": "yosys", "smtbmc": "yosys-smtbmc", "witness": "yosys-witness"}


@dataclass(frozen=True)
class Proof:
    """A `bounded` proof covers `depth` clocks from power-up. The others are by induction."""

    harness: Callable[[], Harness]
    depth: int
    bounded: bool = False


@dataclass(frozen=True)
class Theorem:
    """Claims that hold for all values. They are made with the `z3` module, which is optional."""

    claims: Callable[[Any], list[Any]]


PROOFS: dict[str, Proof | Theorem] = {
    "neuron": Proof(arithmetic.neuron, Neuron.LATENCY + 1),
    "synapse": Proof(arithmetic.synapse, Synapse.LATENCY + 1),
    "argmax": Proof(arithmetic.argmax, 3 * Argmax.LATENCY),
    "resonator": Proof(filters.resonator, 2 * ShrunkSum.LATENCY),
    "resonators rest": Theorem(settling.resonators_rest),
    "energy": Proof(filters.energy, 3),
    "logarithm": Proof(filters.logarithm, logarithm_clocks(filters.FAINTEST) + 2, bounded=True),
    "level": Proof(filters.level, 4),
    "bank words": Proof(filters.bank_words, 72, bounded=True),
    "sleep": Proof(filters.sleep, 40, bounded=True),
    "drive": Proof(filters.drive, 18),
    "dc filter": Proof(sensors.dc_filter, 4),
    "low-passes settle": Theorem(settling.low_passes_settle),
    "decimator": Proof(sensors.decimator, 8 * sensors.DECIMATION + 2),
    "readings held": Proof(sensors.readings_held, 3),
    "backlog": Proof(sensors.backlog, 3),
    "stream": Proof(stack.stream, 8),
    "turns": Proof(stack.turns, stack.TURNS_CLOCKS + 1, bounded=True),
    "rows in": Proof(streams.rows_in, 48, bounded=True),
    "windows in": Proof(streams.windows_in, 26, bounded=True),
    "results out": Proof(streams.results_out, 70, bounded=True),
    "results held": Proof(streams.results_held, WRITE_LATENCY + 3),
    "voter": Proof(events.voter, 6),
    "lines held": Proof(events.lines_held, 3),
    "distance": Proof(learning.distance, 5),
    "learner ports": Proof(learning.learner_ports, 5),
    "learner ranges": Proof(learning.learner_ranges, 5),
    "wishbone": Proof(buses.wishbone, 8),
    "axi-lite": Proof(buses.axi_lite, 10),
    "model stream": Proof(buses.model_stream, 44, bounded=True),
}


@dataclass(frozen=True)
class ProofsReport(Reported):
    """Each proof's status: PASS, FAIL with a counterexample, or UNKNOWN if induction fails."""

    statuses: dict[str, str]

    json_keys = ("proofs",)

    @property
    def proofs(self) -> list[dict[str, Any]]:
        return [{"name": n, "status": s, "bound": _bound(n)} for n, s in self.statuses.items()]

    def text(self) -> str:
        lines = []
        for name, status in self.statuses.items():
            reach = f"bounded, {_bound(name)} clocks" if _bound(name) else "unbounded"
            lines.append(f"{status:8}{name}: {reach}")
        return "\n".join(lines)

    def check(self) -> None:
        if failed := [name for name, status in self.statuses.items() if status != "PASS"]:
            raise CheckFailed(f"These proofs did not pass: {', '.join(failed)}.")


def _bound(name: str) -> int | None:
    proof = PROOFS[name]
    return proof.depth if isinstance(proof, Proof) and proof.bounded else None


def verify_proofs() -> ProofsReport:
    return ProofsReport({name: prove(PROOFS[name]) for name in progress(PROOFS, "Proofs")})


def prove(proof: Proof | Theorem) -> str:
    """SymbiYosys's status for one proof."""
    # SymbiYosys starts its tools by name, and this environment may not be active.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if not (shutil.which("z3", path=path) and find_spec("z3")):
        raise InputError("The proofs need Z3. Install it with `pip install z3-solver`.")
    if isinstance(proof, Theorem):
        return _decide(proof)
    harness = proof.harness()
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        folder = Path(scratch)
        (folder / "top.il").write_text(
            rtlil.convert(harness.module, ports=harness.inputs, emit_src=False)
        )
        mode = "bmc" if proof.bounded else "prove"
        (folder / "proof.sby").write_text(_TASK.format(mode=mode, depth=proof.depth))
        tools = [f"--{option}=yowasp-{tool}" for option, tool in _TOOLS.items()]
        cache_home()  # moves YoWASP's cache if it cannot be written
        _, printed = run_program(
            [shutil.which("yowasp-sby", path=path) or "yowasp-sby", *tools, "proof.sby"],
            cwd=folder,
            name="SymbiYosys",
            variables={"PATH": path},
            advice="Try again on a less busy machine",
        )
        verdicts = [
            name for name in ("PASS", "FAIL", "UNKNOWN") if (folder / "proof" / name).exists()
        ]
    if not verdicts:
        raise ProgramFailed("SymbiYosys", printed)
    return verdicts[0]


def _decide(theorem: Theorem) -> str:
    import z3

    answers = {str(z3.Solver().check(z3.Not(claim))) for claim in theorem.claims(z3)}
    return "FAIL" if "sat" in answers else "UNKNOWN" if "unknown" in answers else "PASS"
