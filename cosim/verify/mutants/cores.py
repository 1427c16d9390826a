"""Mutants of a core, under random designs."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from eigenliquid.cosim.bench.checker import Checker, Outcome
from eigenliquid.cosim.bench.script import Run, commands
from eigenliquid.cosim.compilation import rtlil_of
from eigenliquid.cosim.simulators.compiled import DRIVER, pages_from, play, write_script
from eigenliquid.cosim.verify.cases import Case, fill_case
from eigenliquid.cosim.verify.mutants.planting import NO_FAULT, Block, Fault, plant
from eigenliquid.hw import cycles_per_sample
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.support.errors import CheckFailed

BENCH_DESIGNS = 150
LONG_DESIGNS = 300
_MOST_SAMPLES = 60  # enough for a long vote and hold-off
_UPDATES = 4000  # of neurons, for each design
_BYTES_AT_ONCE = 1 << 16

# Only logic that a result depends on is mutated: a fault in a probe would be too easy to find.
_OUTPUTS = "top.device/o:* top.device/updates %d top.device/w:pins %u"


@dataclass(frozen=True)
class CoreTarget:
    capacity: Capacity
    blocks: Mapping[str, tuple[str, ...]]  # the submodules of each
    events: bool = False
    sleeps: bool = False

    def fates(self, blocks: Mapping[str, Block], seed: int) -> Iterator[tuple[Fault, str, str]]:
        """Each fault, its fate and the evidence."""
        case = self._case(0, BENCH_DESIGNS)
        sources = {
            "top.il": rtlil_of(replace(case.subject, sleeps=self.sleeps).player(), emit_src=True)
        }
        program, faults = plant(
            sources, DRIVER, blocks, seed, module="top.device", outputs=_OUTPUTS
        )
        with ExitStack() as stack:

            def playing(runs: list[Run]) -> _Playing:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="eigenliquid-"))
                script = write_script(commands(runs, self.capacity), Path(folder))
                return _Playing(program, runs, script, self.capacity)

            bench, long = playing(case.runs), None
            if wrong := bench.mismatch(NO_FAULT):
                raise CheckFailed(f"The core fails with no fault planted, at {wrong}.")
            for number, fault in enumerate(faults, 1):
                differs = bench.differs(number)
                if differs and (wrong := bench.mismatch(number) or bench.lateness(number)):
                    yield fault, "caught", wrong
                    continue
                long = long or playing(self._case(1, LONG_DESIGNS).runs)
                if not (differs or long.differs(number)):
                    yield fault, "unchanged", ""
                elif wrong := long.mismatch(number):
                    yield fault, "missed", f"It differs at {wrong}."
                else:
                    yield fault, "retimed", ""

    def _case(self, seed: int, designs: int) -> Case:
        """Random designs that all go in through the write port, but the first of seed 0."""
        rng, most = (
            np.random.default_rng(seed),
            {"most_samples": _MOST_SAMPLES} if self.events else {},
        )
        case = fill_case(rng, self.capacity, designs, _UPDATES, None, events=self.events, **most)
        first, *rest = case.runs
        return replace(case, runs=[replace(first, load=seed > 0), *rest])


@dataclass(eq=False)
class _Playing:
    program: Path
    runs: list[Run]
    script: Path
    capacity: Capacity
    _outcomes: dict[int, Outcome] = field(default_factory=dict)

    def mismatch(self, number: int) -> str:
        """The first difference from the golden model, if there is one."""
        return str(self._outcome(number).first or "")

    def lateness(self, number: int) -> str:
        """A result that takes longer than `cycles_per_sample`, where the sound core's does not."""
        late = sorted(self._late_runs(number) - self._late_runs(NO_FAULT))
        return f"sample {self.runs[late[0]].numbers[-1]}: the result is late" if late else ""

    def _late_runs(self, number: int) -> set[int]:
        pairs = enumerate(zip(self.runs, self._outcome(number).packet_times, strict=True))
        return {
            index
            for index, (run, times) in pairs
            if run.stalls is None and (frames := run.design.timing.frames) and len(times) > 2
            if times[-1] - times[-2] > cycles_per_sample(run.design, self.capacity, frames)
        }

    def _outcome(self, number: int) -> Outcome:
        if number not in self._outcomes:
            checker = Checker(self.runs, fail_fast=True)
            self._outcomes[number] = play([self.program, str(number)], self.script, checker)
        return self._outcomes[number]

    def differs(self, number: int) -> bool:
        """From the sound core, in any record or its clock."""
        return any(a != b for a, b in zip(self._pages(number), self._sound, strict=False))

    @cached_property
    def _sound(self) -> list[bytes]:
        return list(self._pages(NO_FAULT))

    def _pages(self, number: int) -> Iterator[bytes]:
        """The last is empty."""
        yield from pages_from([self.program, str(number)], self.script, _BYTES_AT_ONCE)
        yield b""
