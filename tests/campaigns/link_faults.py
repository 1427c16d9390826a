"""Seeded faults on the link between the real driver and two real board tops.

    python -m campaigns.link_faults [--faults 1000] [--seed 0] [--burst 1] [--board plain|learning]

Each trial spoils one job at a random byte, and then runs another job on the sound line. The plain
board gets rows, series, live streams and loads. The other has a filter bank and a continuous
liquid, and learns: it gets logs, live streams, loads, lessons and read-backs. Exits 1 on a wrong
result, a hang or a failed next job.

With --burst, a fault of the first four kinds is followed by others, up to so many in its job. Each
comes within a packet or two of the last, so that they strike the retries too.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle
from unittest import mock

import click
import numpy as np

from campaigns.simulated_line import Overdue, SimulatedLine, Wire
from eigenliquid.boards import Connection
from eigenliquid.boards.driver import channel
from eigenliquid.cosim.teaching import teach_and_compare
from eigenliquid.cosim.verify.rules import with_learning
from eigenliquid.cosim.virtual_board.pins import CompiledPins
from eigenliquid.hw import Capacity
from eigenliquid.model import CheckFailed, Design
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.protocol import ESCAPE, FLAG, HEARTBEAT, model_key
from eigenliquid.model.contract.samples import Samples, Vectors
from eigenliquid.model.kernel import golden, learning
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.progress import progress

KINDS = (
    *("dropped bytes", "flipped bit", "extra byte", "late bytes", "noise", "split replies"),
    *("host stops", "port vanishes", "power cut"),
)
_IN_BURSTS = KINDS[:4]
_BURST_GAP = 120  # bytes, at most
FAILURES = ("wrong", "hung", "next failed")
# How often each job is spoilt. A load, which lessons end with, takes ten times as long as the rest.
_PLAIN_JOBS = {"batches": 7, "one batch": 89, "load": 4}
_LEARNER_JOBS = {"batches": 3, "one batch": 25, "live": 22, "load": 3, "teach": 12, "read back": 35}
_SHARES = {"plain": 0.85, "learning": 0.15}  # of the faults
_LESSONS = ((0, 0, 1), (1, 1, 0))
_OCTETS_PER_TURN = 96  # most requests and their replies then take two turns of the simulator
_POLL_SECONDS = 0.05  # so that a long silence takes few reads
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


@cache
def learners() -> dict[str, Case]:
    """The same for the board that learns."""
    rng = np.random.default_rng(7)
    timing = Timing(steps_per_frame=4, frames=2, max_frames=2, hop=1, bins=2, continuous=True)
    sizes = {"rows": 3, "columns": 3, "channels": 1, "inputs": 2, "classes": (2, 2), "bits": 2}
    sizes |= {"graded": True, "shared": True, "dimension": 2, "bands": 2, "stride": 2}

    def case() -> Case:
        design = random_design(rng, timing=timing, prototypes=2, residuals=2, **sizes)
        raws = [random_samples(rng, design, count) for count in (24, 3, 2, 1)]
        design = with_learning(rng, design, raws[0], extreme=False)
        return Case(design, tuple(Vectors(raw, golden.decide(design, raw)) for raw in raws))

    return {"first": _teachable(case), "second": _teachable(case)}


def _teachable(draw: Callable[[], Case]) -> Case:
    """A case in which each lesson changes the readouts."""
    while True:
        case = draw()
        stages = [learning.taught(case.design, case.jobs[1].raw, _LESSONS[:n]) for n in range(3)]
        if len({design.digest() for design in stages}) == len(stages):
            return case


def capacity() -> Capacity:
    """Room for all the cases."""
    return Capacity.of(cases()["rows"].design, steps=160, frames=80, history=16)


def power_up() -> CompiledPins:
    return CompiledPins.hosted(capacity(), cases()["rows"].design)


def power_up_learner() -> CompiledPins:
    design = learners()["first"].design
    return CompiledPins.hosted(Capacity.of(design), design)


def run_job(board: Connection, design: Design, raw: Samples) -> Integers:
    """Result words. A streaming model gets its frames live, one by one."""
    if design.timing.hop:
        return np.vstack([decision.words() for decision in board.stream(design, raw.values)])
    return board.decide(design, raw).words()


@cache
def _after_restarts(case: Case) -> list[list[list[int]]]:
    """The results of a short log from each window on, had the liquid started there."""
    raw = case.jobs[1].raw
    tails = (raw.take(slice(start, None)) for start in range(len(raw)))
    return [golden.decide(case.design, tail).words().tolist() for tail in tails]


@cache
def _after_lessons(case: Case) -> Case:
    design, raw = learning.taught(case.design, case.jobs[1].raw, _LESSONS), case.jobs[2].raw
    return Case(design, (Vectors(raw, golden.decide(design, raw)),))


class HostStops(BaseException):
    pass


class Fault:
    """Tampers with a wire from its `offset`th byte on, and again up to `most` times in all."""

    def __init__(
        self, kind: str, line: SimulatedLine, wire: Wire, offset: int, rng: random.Random, most: int
    ) -> None:
        self._kind, self._line, self._wire, self._rng = kind, line, wire, rng
        self._most, self.struck = most, 0
        self._aim(offset)

    def _aim(self, offset: int) -> None:
        self._past = -offset - 1
        self._run = self._rng.choice([1, 1, self._rng.randint(2, 40)])

    def __call__(self, octet: int) -> list[int]:
        if self._past >= self._run and self.struck < self._most:
            self._aim(self._rng.randrange(_BURST_GAP))
        self._past += 1
        if self._past < 0:
            return [octet]
        rng, first = self._rng, self._past == 0
        self.struck += first
        match self._kind:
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
                raise HostStops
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
    def __init__(self, line: SimulatedLine, seed: int, learns: bool) -> None:
        self._line, self._rng = line, random.Random(seed)
        self._board = Connection("simulated")
        self._cases = list((learners() if learns else cases()).values())
        self._jobs = _LEARNER_JOBS if learns else _PLAIN_JOBS
        self._held = self._cases[0]
        self._traffic: dict[object, dict[Wire, int]] = {}

    def trial(self, kind: str, most: int) -> list[str]:
        """The job and what came of one fault, or nothing if the job ended before it struck."""
        line, rng, before = self._line, self._rng, self._held
        (name,) = rng.choices(list(self._jobs), list(self._jobs.values()))
        others = [case for case in self._cases if case is not before]
        wanted = rng.choice(others) if name == "load" else before
        job = {
            "batches": partial(self._is_right, before, before.jobs[0]),
            "one batch": partial(self._is_right, before, before.jobs[1]),
            "live": partial(self._streams_right, before),
            "load": partial(self._load, wanted),
            "teach": partial(self._learns_right, before),
            "read back": partial(self._reads_back_right, before),
        }[name]
        if (name, wanted) not in self._traffic:
            self._traffic[name, wanted] = self._measure(job)
            self._held = wanted
            if name == "teach":
                self._load(before)
            return []

        wires = [line.to_host] if kind == "split replies" else [line.to_host, line.to_board]
        wire = rng.choice(wires)
        offset = rng.randrange(self._traffic[name, wanted][wire])
        wire.tamper = fault = Fault(kind, line, wire, offset, rng, most)
        outcome = self._attempt(job)
        wire.tamper = None

        line.sleep(max(line.absent_until - line.now, 0))
        if outcome == "stopped":
            self._board = Connection("simulated")
        possible = [wanted] if outcome == "right" else [before, wanted]
        possible += self._cases[:1] * (kind == "power cut")
        done = outcome == "right" and kind != "power cut"
        recovered = self._attempt(lambda: self._next_job(possible, name, done))
        if not fault.struck and outcome == recovered == "right":
            return []
        return [
            *["faults"] * fault.struck,
            "jobs",
            name,
            outcome,
            *["next failed"] * (recovered != "right"),
        ]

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
        except HostStops:
            return "stopped"
        except Overdue:
            return "hung"
        finally:
            self._line.deadline = float("inf")

    def _load(self, case: Case) -> bool:
        self._board.load(case.design, case.jobs[-1])
        return True

    def _is_right(self, case: Case, vectors: Vectors) -> bool:
        if case.design.timing.continuous:
            words = self._board.decide(case.design, vectors.raw).words()
        else:
            words = run_job(self._board, case.design, vectors.raw)
        return np.array_equal(words, vectors.expected.words())

    def _streams_right(self, case: Case) -> bool:
        """After a lost result, a live continuous liquid starts afresh from that window."""
        since, starts = _after_restarts(case), {0}
        packets = run_job(self._board, case.design, case.jobs[1].raw).tolist()
        for at, packet in enumerate(packets):
            starts = {start for start in {*starts, at} if since[start][at - start] == packet}
            if not starts:
                return False
        return len(packets) == len(since)

    def _learns_right(self, case: Case) -> bool:
        """As the `teach` command does it."""
        learned = teach_and_compare(self._board, case.design, case.jobs[1].raw, _LESSONS)
        return learned.digest() == _after_lessons(case).design.digest()

    def _reads_back_right(self, case: Case) -> bool:
        return self._board.read_back(case.design).digest() == case.design.digest()

    def _next_job(self, possible: list[Case], spoilt: str, done: bool) -> bool:
        """The board holds a whole model and is right, or holds none and gives no class."""
        if spoilt == "teach":
            if done and not self._is_right(possible[0], _after_lessons(possible[0]).jobs[0]):
                return False
            self._load(possible[0])
        by_hash = {model_key(case.design).hex(): case for case in possible}
        held = self._board.info().model if len(by_hash) > 1 else next(iter(by_hash))
        if held is None and spoilt == "load":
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
    pins: CompiledPins,
    count: int,
    seed: int = 0,
    kinds: tuple[str, ...] = KINDS,
    *,
    learns: bool = False,
    burst: int = 1,
) -> dict[str, Counter]:
    """For each kind of fault, how often each job was spoilt and each outcome seen."""
    tally: dict[str, Counter] = {kind: Counter() for kind in kinds}
    with (
        mock.patch.object(pins, "octets_per_turn", _OCTETS_PER_TURN),
        mock.patch.object(channel, "_POLL_SECONDS", _POLL_SECONDS),
        SimulatedLine(pins, latency=0).plugged_in() as line,
        progress(None, "Faults", count) as bar,
    ):
        campaign = _Campaign(line, seed, learns)
        turns = cycle(kinds)
        while count > 0:
            most = min(burst if (kind := next(turns)) in _IN_BURSTS else 1, count)
            while not (outcomes := campaign.trial(kind, most)):
                pass
            tally[kind].update(outcomes)
            count -= outcomes.count("faults")
            bar.update(outcomes.count("faults"))
            if set(outcomes) & set(FAILURES):
                print(f"With {count:,} faults to go: {kind}, {outcomes}", file=sys.stderr)
    return tally


@click.command(help=__doc__)
@click.option("--faults", default=1000)
@click.option("--seed", default=0)
@click.option("--burst", default=1)
@click.option(
    "--board", "boards", type=click.Choice(list(_SHARES)), multiple=True, default=[*_SHARES]
)
def main(faults: int, seed: int, burst: int, boards: tuple[str, ...]) -> None:
    tally: dict[str, Counter] = {kind: Counter() for kind in KINDS}
    for board in boards:
        count = round(faults * _SHARES[board] / sum(map(_SHARES.get, boards)))
        with closing(power_up() if board == "plain" else power_up_learner()) as pins:
            own = run_faults(pins, count, seed, learns=board == "learning", burst=burst)
        total, tally = sum(own.values(), Counter()), {k: tally[k] + own[k] for k in KINDS}
        jobs = ", ".join(f"{job} {total[job]:,}" for job in _LEARNER_JOBS if total[job])
        print(f"Jobs spoilt on the {board} board: {jobs}.")
    tally["all"] = sum(tally.values(), Counter())
    columns = ("faults", "jobs", "right", "error", "stopped", *FAILURES)
    print(f"{'':14}", *(f"{column:>11}" for column in columns))
    for kind, counts in tally.items():
        print(f"{kind:14}", *(f"{counts[column]:11}" for column in columns))
    sys.exit(any(tally["all"][failure] for failure in FAILURES))


if __name__ == "__main__":
    main()
