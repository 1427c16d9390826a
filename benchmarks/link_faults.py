"""Seeded faults on the link between the real driver and the real board top.

    python benchmarks/link_faults.py [--faults 1000] [--seed 0]

Each trial spoils one job (rows, series, a live stream or a load) at a random byte, and then runs
another job on the sound line. Exits 1 on a wrong result, a hang or a failed next job.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache

import click
import numpy as np
from simulated_line import Overdue, SimulatedLine, Wire

from eigenliquid.boards import Connection
from eigenliquid.cosim.virtual_board.pins import CompiledPins
from eigenliquid.hw import Capacity
from eigenliquid.model import CheckFailed, Design
from eigenliquid.model.contract.design import Integers, Timing
from eigenliquid.model.contract.protocol import ESCAPE, FLAG, HEARTBEAT, model_key
from eigenliquid.model.contract.samples import Samples, Vectors
from eigenliquid.model.liquid import golden
from eigenliquid.model.liquid.random_design import random_design, random_samples

KINDS = (
    *("dropped bytes", "flipped bit", "extra byte", "noise", "late bytes", "split replies"),
    *("host stops", "port vanishes", "power cut"),
)
FAILURES = ("wrong", "hung", "next failed")
_LOAD_SHARE = 0.15
_HANG_SECONDS = 30


@dataclass(frozen=True, eq=False)
class Case:
    """A small model, and jobs for it with their golden results."""

    design: Design
    jobs: tuple[Vectors, ...]


@cache
def cases() -> dict[str, Case]:
    """The first is the model of the bitstream."""
    rng = np.random.default_rng(6)

    def case(samples: int, timing: Timing, **sizes: object) -> Case:
        design = random_design(rng, rows=3, columns=3, inputs=3, timing=timing, **sizes)
        raws = [random_samples(rng, design, count) for count in (samples, 2, 1, 1)]
        return Case(design, tuple(Vectors(raw, golden.decide(design, raw)) for raw in raws))

    return {
        "rows": case(20, Timing(steps_per_frame=16), classes=(3, 2)),
        "series": case(
            2, Timing(steps_per_frame=2, frames=0, max_frames=80), channels=3, max_lag=2
        ),
        "stream": case(4, Timing(steps_per_frame=6, frames=4, max_frames=4, hop=2), max_lag=1),
    }


def capacity() -> Capacity:
    """Room for all the cases."""
    return Capacity.of(cases()["rows"].design, steps=160, frames=80, history=16)


def power_up() -> CompiledPins:
    return CompiledPins(capacity(), cases()["rows"].design)


def run_job(board: Connection, design: Design, raw: Samples) -> Integers:
    """Result words. A streaming model gets its frames live, one by one."""
    if design.timing.hop:
        return np.vstack([decision.words() for decision in board.stream(design, raw.values)])
    return board.decide(design, raw).words()


class _HostStops(BaseException):
    pass


class _Fault:
    """Tampers with a wire from its `offset`th byte on."""

    def __init__(
        self, kind: str, line: SimulatedLine, wire: Wire, offset: int, rng: random.Random
    ) -> None:
        self._kind, self._line, self._wire, self._rng = kind, line, wire, rng
        self._past = -offset - 1
        self._run = rng.choice([1, 1, rng.randint(2, 40)])

    @property
    def struck(self) -> bool:
        return self._past >= 0

    def __call__(self, octet: int) -> list[int]:
        self._past += 1
        rng, first = self._rng, self._past == 0
        match self._kind if self.struck else None:
            case "dropped bytes" if self._past < self._run:
                return []
            case "flipped bit" if first:
                return [octet ^ 1 << rng.randrange(8)]
            case "extra byte" if first:
                return [rng.choice([FLAG, ESCAPE, HEARTBEAT, 0, rng.randrange(256)]), octet]
            case "noise" if first or rng.random() < 0.002:
                return [rng.choice([FLAG, ESCAPE, rng.randrange(256)])]
            case "late bytes" if first:
                self._hold(rng.uniform(0.05, 2))
            case "split replies" if first or rng.random() < 0.1:
                self._hold(rng.uniform(0.001, 0.05))
            case "host stops" if first:
                raise _HostStops
            case "port vanishes" | "power cut" if first:
                self._line.vanish(rng.choice([0.05, 0.5, 3, 20]))
                if self._kind == "power cut":
                    self._line.cycle_power()
            case "port vanishes" | "power cut" if self._line.now < self._line.absent_until:
                return []
        return [octet]

    def _hold(self, seconds: float) -> None:
        self._wire.held_until = max(self._wire.held_until, self._line.now) + seconds


class _Campaign:
    def __init__(self, line: SimulatedLine, seed: int) -> None:
        self._line, self._rng = line, random.Random(seed)
        self._board = Connection("simulated")
        self._held = cases()["rows"]
        self._traffic: dict[object, dict[Wire, int]] = {}

    def trial(self, kind: str) -> list[str]:
        """What came of one fault, or nothing if the job ended before it struck."""
        line, rng, before = self._line, self._rng, self._held
        if rng.random() < _LOAD_SHARE:
            wanted = rng.choice([case for case in cases().values() if case is not before])
            name, job = wanted, lambda: self._load(wanted)
        else:
            wanted, vectors = before, rng.choice(before.jobs[:2])
            name, job = vectors, lambda: self._is_right(before, vectors)
        if name not in self._traffic:
            self._traffic[name] = self._measure(job)
            self._held = wanted
            return []

        wires = [line.to_host] if kind == "split replies" else [line.to_host, line.to_board]
        wire = rng.choice(wires)
        offset = rng.randrange(self._traffic[name][wire])
        wire.tamper = fault = _Fault(kind, line, wire, offset, rng)
        outcome = self._attempt(job)
        wire.tamper = None

        line.sleep(max(line.absent_until - line.now, 0))
        if outcome == "stopped":
            self._board = Connection("simulated")
        possible = [wanted] if outcome == "right" else [before, wanted]
        possible += [cases()["rows"]] * (kind == "power cut")
        recovered = self._attempt(lambda: self._next_job(possible, wanted is not before))
        return [outcome, *["next failed"] * (recovered != "right")] if fault.struck else []

    def _measure(self, job: Callable[[], bool]) -> dict[Wire, int]:
        start = {wire: wire.carried for wire in (self._line.to_board, self._line.to_host)}
        if self._attempt(job) != "right":
            raise CheckFailed("A job failed on a sound line.")
        return {wire: wire.carried - count for wire, count in start.items()}

    def _attempt(self, job: Callable[[], bool]) -> str:
        self._line.deadline = self._line.now + _HANG_SECONDS
        try:
            return "right" if job() else "wrong"
        except CheckFailed:
            return "error"
        except _HostStops:
            return "stopped"
        except Overdue:
            return "hung"
        finally:
            self._line.deadline = float("inf")

    def _load(self, case: Case) -> bool:
        self._board.load(case.design, case.jobs[-1])
        return True

    def _is_right(self, case: Case, vectors: Vectors) -> bool:
        words = run_job(self._board, case.design, vectors.raw)
        return np.array_equal(words, vectors.expected.words())

    def _next_job(self, possible: list[Case], was_loading: bool) -> bool:
        """The board holds a whole model and is right, or holds none and gives no class."""
        by_hash = {model_key(case.design).hex(): case for case in possible}
        held = self._board.info().model if len(by_hash) > 1 else next(iter(by_hash))
        if held is None and was_loading:
            for case in possible:
                with suppress(CheckFailed):
                    self._is_right(case, case.jobs[2])
                    return False
            self._load(possible[0])
            held = next(iter(by_hash))
        if held not in by_hash:
            return False
        self._held = by_hash[held]
        return self._is_right(self._held, self._held.jobs[2])


def run_faults(
    pins: CompiledPins, count: int, seed: int = 0, kinds: tuple[str, ...] = KINDS
) -> dict[str, Counter]:
    """For each kind of fault, how often each outcome was seen."""
    tally: dict[str, Counter] = {kind: Counter() for kind in kinds}
    with SimulatedLine(pins).plugged_in() as line:
        campaign = _Campaign(line, seed)
        for number in range(count):
            kind = kinds[number % len(kinds)]
            while not (outcomes := campaign.trial(kind)):
                pass
            tally[kind].update(["faults", *outcomes])
    return tally


@click.command(help=__doc__)
@click.option("--faults", default=1000)
@click.option("--seed", default=0)
def main(faults: int, seed: int) -> None:
    with closing(power_up()) as pins:
        tally = run_faults(pins, faults, seed)
    tally["all"] = sum(tally.values(), Counter())
    columns = ("faults", "right", "error", "stopped", *FAILURES)
    print(f"{'':14}", *(f"{column:>11}" for column in columns))
    for kind, counts in tally.items():
        print(f"{kind:14}", *(f"{counts[column]:11}" for column in columns))
    sys.exit(any(tally["all"][failure] for failure in FAILURES))


if __name__ == "__main__":
    main()
