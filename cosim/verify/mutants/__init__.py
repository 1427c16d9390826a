"""Mutation testing: how many single faults in the gateware do the benches notice?"""

from collections import Counter
from dataclasses import dataclass, replace

from eigenliquid.cosim.verify.mutants.buses import BusTarget
from eigenliquid.cosim.verify.mutants.cores import CoreTarget
from eigenliquid.cosim.verify.mutants.events import EventTarget
from eigenliquid.cosim.verify.mutants.link import LinkTarget
from eigenliquid.cosim.verify.mutants.monitor import MonitorTarget
from eigenliquid.cosim.verify.mutants.planting import Block
from eigenliquid.cosim.verify.mutants.readers import ReaderTarget
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.support.errors import CheckFailed
from eigenliquid.model.support.progress import progress
from eigenliquid.model.support.reports import Reported

FATES = ("caught", "missed", "retimed", "unchanged")
_LEAST_CAUGHT = 0.95

# No size is a multiple of the lanes.
_PLAIN = Capacity(
    rows=4, columns=5, lanes=2, inputs=5, tasks=3, classes=5, bits=4, steps=63, frames=7, bins=3,
    looks=3, dimension=7, history=32,
)  # fmt: skip
_RING = replace(
    _PLAIN, rows=3, columns=3, tasks=2, classes=3, bits=3, looks=1, dimension=3, continuous=True,
    learns=True,
)  # fmt: skip
_RING_PARTS = ("sequencer", "macs")
_STACK = replace(
    _PLAIN, rows=3, columns=3, tasks=1, looks=1, dimension=5, history=64, graded=True, shared=True,
    layers=3, frame_steps=7,
)  # fmt: skip
_STACK_PARTS = {
    "stack": ("store", "sequencer", "torus"),
    "drive": ("drive", "input_scaler", "macs"),
}
_LEARNING = ("learner", "teacher")

Target = CoreTarget | ReaderTarget | EventTarget | LinkTarget | MonitorTarget | BusTarget
TARGETS: tuple[Target, ...] = (
    CoreTarget(_PLAIN, {"core": ("core",)}),
    CoreTarget(
        replace(_PLAIN, tasks=1, bands=3, filtered=5, graded=True, shared=True),
        {"bank": ("bank",), "drive": ("drive",), "core": ("engine", "lanes")},
    ),
    CoreTarget(
        replace(_RING, prototypes=3, residuals=7, bypassed=3),
        {
            "continuous": _RING_PARTS,
            "anomaly": ("distance", "check", "input_sums"),
            "learning": _LEARNING,
        },
        events=True,
    ),
    CoreTarget(replace(_RING, shared=True), {"continuous": _RING_PARTS, "learning": _LEARNING}),
    CoreTarget(
        replace(
            _RING,
            learns=False,
            shared=True,
            bands=5,
            filtered=5,
            halvings=3,
            levelled=True,
            held=12,
        ),
        {"bank": ("bank",), "sleep": ("sleeper",)},
    ),
    CoreTarget(_STACK, _STACK_PARTS, sleeps=True),
    CoreTarget(replace(_STACK, continuous=True), {"stack": ("store", "framer")}, sleeps=True),
    ReaderTarget("pdm", 24_000),
    ReaderTarget("sph0645", 32_000),  # the I2S part with the tighter timing
    ReaderTarget("pmod-ad1", 16_000),
    ReaderTarget("adxl345", 3200),
    ReaderTarget("mpu6050", 1000),
    EventTarget(_PLAIN),
    LinkTarget(),
    MonitorTarget(_PLAIN),
    BusTarget("wishbone"),
    BusTarget("axi-lite"),
    BusTarget("axi-stream"),
)


@dataclass(frozen=True, kw_only=True)
class Mutant:
    """A mutant that is not "caught" by the bench is compared with the sound gateware.

    It is "missed" if any value then differs, "retimed" if only clocks do, and else "unchanged".
    """

    number: int
    block: str
    fault: str
    source: str
    fate: str
    evidence: str


@dataclass(frozen=True)
class MutantsReport(Reported):
    mutants: list[Mutant]

    @property
    def fates(self) -> Counter[str]:
        return Counter(mutant.fate for mutant in self.mutants)

    @property
    def caught_share(self) -> float:
        """Of the mutants that change behaviour."""
        caught = self.fates["caught"]
        return caught / (len(self.mutants) - self.fates["unchanged"]) if caught else 0.0

    @property
    def blocks(self) -> dict[str, Counter[str]]:
        names = dict.fromkeys(mutant.block for mutant in self.mutants)
        return {name: Counter(m.fate for m in self.mutants if m.block == name) for name in names}

    json_keys = ("*totals", "caught_share", "blocks", "survivors")

    @property
    def totals(self) -> dict[str, int]:
        return {"mutants": len(self.mutants)} | {fate: self.fates[fate] for fate in FATES}

    @property
    def survivors(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if mutant.fate != "caught"]

    def text(self) -> str:
        def tally(fates: Counter[str]) -> str:
            return ", ".join(f"{fates[fate]} {fate}" for fate in FATES)

        summary = (
            f"{len(self.mutants)} mutants: {tally(self.fates)}. "
            f"Of those that change behaviour, {self.caught_share:.1%} were caught."
        )
        blocks = [f"  {name}: {tally(fates)}" for name, fates in self.blocks.items()]
        survivors = [
            f"  {m.number:3} {m.fate}: {m.fault} at {m.source}. {m.evidence}".rstrip()
            for m in self.mutants
            if m.fate != "caught"
        ]
        return "\n".join([summary, *blocks, *survivors])

    def check(self) -> None:
        if self.caught_share < _LEAST_CAUGHT:
            raise CheckFailed(
                f"The bench caught {self.caught_share:.1%} of the mutants that change behaviour, "
                f"short of {_LEAST_CAUGHT:.0%}."
            )
        if missed := self.fates["missed"]:
            raise CheckFailed(f"The bench missed {missed} mutants that give wrong values.")


def verify_mutants(count: int, seed: int = 0) -> MutantsReport:
    """Deal `count` faults out among the blocks of all targets, and switch each on in turn."""
    places = sum(len(target.blocks) for target in TARGETS)
    shares = (len(range(place, count, places)) for place in range(places))
    mutants: list[Mutant] = []
    with progress(None, "Mutants", count) as bar:
        for target in TARGETS:
            dealt = {name: Block(parts, next(shares)) for name, parts in target.blocks.items()}
            blocks = {name: block for name, block in dealt.items() if block.faults}
            for fault, fate, evidence in target.fates(blocks, seed) if blocks else ():
                number = len(mutants) + 1
                mutants.append(
                    Mutant(number=number, **fault._asdict(), fate=fate, evidence=evidence)
                )
                bar.update()
    return MutantsReport(mutants)
