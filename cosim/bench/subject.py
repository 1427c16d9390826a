"""The gateware under test, and how it is simulated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from eigenliquid.boards.families.base import Chip
from eigenliquid.cosim.bench.checker import Checker, Outcome
from eigenliquid.cosim.bench.device import Device, SynthesisedDevice
from eigenliquid.cosim.bench.player import Player
from eigenliquid.cosim.bench.script import Run, commands
from eigenliquid.cosim.simulators.bench import Bench
from eigenliquid.cosim.simulators.launcher import launch
from eigenliquid.cosim.simulators.verilog import netlist_sources
from eigenliquid.hw import Core
from eigenliquid.hw.core.boot import flash_image
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.events.block import EventBlock
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design


@dataclass(frozen=True, eq=False)
class Subject:
    """A core whose memories start with `design`, as source or as a netlist of a chip's cells."""

    capacity: Capacity
    design: Design | None
    probed: bool = True
    netlist: dict[str, str] = field(default_factory=dict)  # Verilog files
    placement: MemoryPlacement = IN_BLOCK_RAM
    events: bool = False  # with an event block
    sleeps: bool = False

    def synthesised(self, chip: Chip) -> Self:
        """The core as a build has it. That has no probes, so only its results can be checked."""
        device = Device(self._core(), probed=False)
        netlist = netlist_sources(chip, device, SynthesisedDevice.NAME)
        return replace(self, probed=False, netlist=netlist)

    def player(self) -> Player:
        if self.netlist:
            image = self.design and flash_image(self.design, self.capacity, self.placement)
            return Player(SynthesisedDevice(image or b"", self.placement.flash_address))
        events = EventBlock(self.capacity, self.design) if self.events and self.design else None
        return Player(Device(self._core(), probed=self.probed, events=events))

    def _core(self) -> Core:
        return Core(self.capacity, self.design, sleeps=self.sleeps, placement=self.placement)


def simulate(
    simulator: str,
    subject: Subject,
    runs: Sequence[Run],
    *,
    waveform: Path | None = None,
    fail_fast: bool = False,
) -> Outcome:
    """Play unbroken runs into a subject, and check all that comes out."""
    player, samples = subject.player(), sum(len(run.raw) for run in runs)
    bench = Bench(
        components={"top": player},
        verilog=subject.netlist,
        commands=commands(runs, subject.capacity),
        slots=player.slots,
        jobs=samples,
    )
    checker = Checker(runs, probed=subject.probed, fail_fast=fail_fast)
    return launch(simulator, bench, checker, samples, waveform)
