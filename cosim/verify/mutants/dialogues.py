"""Benches that talk to a block as its neighbours would, and check each answer as it comes."""

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.compilation import TEMPLATES, rtlil_of
from eigenliquid.cosim.verify.mutants.planting import NO_FAULT, Block, Fault, plant
from eigenliquid.model.support.errors import CheckFailed

LONGER = 3  # times the bench's own dialogue, for a mutant that passes that

Fate = tuple[Fault, str, str]


class Wrong(Exception):
    """The block broke its rules."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Wrong(otherwise)


def fates_in(dialogue: Callable[[int, int], object], faults: Sequence[Fault]) -> Iterator[Fate]:
    """`dialogue` takes a fault's number and a length, and returns all that it saw or is `Wrong`."""
    try:
        sound = {length: dialogue(NO_FAULT, length) for length in {1, LONGER}}[LONGER]
    except Wrong as wrong:
        raise CheckFailed(f"The {faults[0].block} fails with no fault planted: {wrong}.") from None
    for number, fault in enumerate(faults, 1):
        fate = "caught"
        try:
            dialogue(number, 1)
            fate = "missed"
            yield fault, "unchanged" if dialogue(number, LONGER) == sound else "retimed", ""
        except Wrong as wrong:
            yield fault, fate, str(wrong)


class Exposed(wiring.Component):
    """A block, with named values that a bench gives it and sees of it in each clock."""

    def __init__(self, m: Module, given: Mapping[str, Any], seen: Mapping[str, Any]) -> None:
        self._m = m
        self.inputs = {name: Value.cast(value) for name, value in given.items()}
        self.outputs = {name: Value.cast(value) for name, value in seen.items()}
        widths = (sum(map(len, side.values())) for side in (self.inputs, self.outputs))
        super().__init__({"given": In(next(widths)), "seen": Out(next(widths))})

    def elaborate(self, platform: object) -> Module:
        self._m.d.comb += Cat(self.inputs.values()).eq(self.given)
        self._m.d.comb += self.seen.eq(Cat(self.outputs.values()))
        return self._m

    def fates(
        self, dialogue: Callable[["Stepper", int], None], blocks: Mapping[str, Block], seed: int
    ) -> Iterator[Fate]:
        """`dialogue` takes a length."""
        sources = {"top.il": rtlil_of(self, emit_src=True)}
        driver = (TEMPLATES / "stepper.cpp").read_text()
        program, faults = plant(sources, driver, blocks, seed, module="top", outputs="top/o:*")

        def run(number: int, length: int) -> object:
            with closing(Stepper(self, program, number, Random(length))) as stepper:
                dialogue(stepper, length)
            return stepper.trace

        return fates_in(run, faults)


class Stepper:
    """One run of an `Exposed` block. Inputs start at zero, and hold until they are given again."""

    def __init__(self, block: Exposed, program: Path, number: int, rng: Random) -> None:
        self.rng, self.trace = rng, bytearray()
        self.given = dict.fromkeys(block.inputs, 0)
        self._inputs, self._outputs = _places(block.inputs), _places(block.outputs)
        self._sizes = [4 * -(-len(port) // 32) for port in (block.given, block.seen)]
        self._child = subprocess.Popen(
            [program, str(number)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def step(self, **given: int) -> SimpleNamespace:
        """One clock, and the outputs within it, each unsigned."""
        assert self._child.stdin and self._child.stdout
        self.given |= given
        word = sum((self.given[name] & mask) << at for name, at, mask in self._inputs)
        self._child.stdin.write(word.to_bytes(self._sizes[0], "little"))
        self.trace += (octets := self._child.stdout.read(self._sizes[1]))
        word = int.from_bytes(octets, "little")
        return SimpleNamespace(**{name: word >> at & mask for name, at, mask in self._outputs})

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def close(self) -> None:
        self._child.communicate()


def _places(values: Mapping[str, Value]) -> list[tuple[str, int, int]]:
    places, at = [], 0
    for name, value in values.items():
        places.append((name, at, (1 << len(value)) - 1))
        at += len(value)
    return places


def ports_of(component: Any, flow: wiring.Flow, prefix: str = "") -> dict[str, Any]:
    """Those of one direction, by the parts of their paths."""
    return {
        prefix + "_".join(map(str, path)): value
        for path, member, value in component.signature.flatten(component)
        if member.flow == flow
    }
