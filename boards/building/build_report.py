"""What a finished build reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from eigenliquid import hw
from eigenliquid.boards.building.wiring_picture import picture_name
from eigenliquid.boards.families.base import Resources
from eigenliquid.boards.plan.base import Plan
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.hw.core.boot import boot_cycles
from eigenliquid.hw.core.placement import MemoryPlacement
from eigenliquid.hw.link.keeper import start_up_cycles
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.support.reports import Reported


@dataclass(frozen=True, kw_only=True)
class BuildReport(Reported):
    """Cells and Fmax are from place and route. Times are the core's alone, for `frames` frames."""

    plan: Plan
    bitstream: Path
    timing_log: Path
    fmax_mhz: float
    seed: int
    used: Resources
    flash_bytes: int = 0  # that follow the bitstream in its file, and are copied at start-up

    json_keys = (
        *("bitstream", "board=board.name", "clock_mhz", "fmax_mhz", "*used", "single_port_rams"),
        *("flash_bytes", "keeps", "lanes=capacity.lanes", "seed", "frames", "cycles_per_sample"),
        *("latency_us", "samples_per_second", "neuron_updates_per_second=updates_per_second"),
        *("*plan", "capacity", "timing_log", "wiring"),
    )

    @property
    def board(self) -> Board:
        return self.plan.board

    @property
    def wiring(self) -> Path | None:
        """The picture of a build with a sensor."""
        is_drawn = isinstance(self.plan, Standalone)
        return self.bitstream.with_name(picture_name(self.board)) if is_drawn else None

    @property
    def capacity(self) -> Capacity:
        return self.plan.capacity

    @property
    def clock_mhz(self) -> float:
        return self.plan.clock.mhz

    @property
    def memories(self) -> MemoryPlacement:
        return self.plan.placement

    @property
    def single_port_rams(self) -> int:
        return len(self.memories.rams)

    @property
    def keeps(self) -> bool:
        """Whether `load --keep` can store a model."""
        return self.plan.slots_at is not None

    @property
    def frames(self) -> int:
        return self.plan.design.timing.usual_frames

    @property
    def cycles_per_sample(self) -> int:
        design = self.plan.design
        return hw.cycles_per_sample(design, self.capacity, self.frames, placement=self.memories)

    @property
    def latency_cycles(self) -> int:
        return hw.latency_cycles(self.plan.design, self.capacity, self.frames)

    @property
    def neuron_updates_per_sample(self) -> int:
        timing = self.plan.design.timing
        return self.plan.design.neuron_updates(timing.hop if timing.continuous else self.frames)

    @property
    def latency_us(self) -> float:
        return self.latency_cycles / self.clock_mhz

    @property
    def samples_per_second(self) -> float:
        return self.clock_mhz * 1e6 / self.cycles_per_sample

    @property
    def updates_per_second(self) -> int:
        return round(self.samples_per_second * self.neuron_updates_per_sample)

    def text(self) -> str:
        """The report for a person."""
        available = self.board.chip.resources
        length = f" of {self.frames:,} frames" if self.frames > 1 else ""
        rows = {
            "Bitstream": self.bitstream,
            "Board": f"{self.board.title} ({self.board.device})",
            "Lanes": self.capacity.lanes,
            "Clock": f"{self.clock_mhz:g} MHz (Fmax {self.fmax_mhz:.1f} MHz)",
            "Logic cells": f"{self.used.logic_cells:,} of {available.logic_cells:,}",
            "Block RAMs": f"{self.used.block_rams} of {available.block_rams}",
            **self._single_port_row(),
            "Multipliers": f"{self.used.multipliers} of {available.multipliers}",
            "Latency": f"{self.latency_us:,.1f} us a sample{length} in the core",
            "Throughput": f"{self.samples_per_second:,.0f} {'such ' * bool(length)}samples/s, "
            f"{self.updates_per_second / 1e6:,.1f} M neuron updates/s",
            **self.plan.wiring(),
            **({"Wiring": self.wiring} if self.wiring else {}),
            "Flash": self._keeping_text,
            "Critical path": self.timing_log,
        }
        return table(rows)

    @property
    def _keeping_text(self) -> str:
        if self.keeps:
            first = "" if self.board.chip.always_in_flash else ", after `flash --keep`"
            return f"`load --keep` stores another model in it{first}."
        if not self.plan.link:
            cause = "there is no link"
        else:
            cause = "it is out of reach" if self.board.flash_data_at is None else "there is no room"
        return f"`load --keep` cannot use it, since {cause}. Build and flash each new model."

    def _single_port_row(self) -> dict[str, str]:
        if not self.memories.rams:
            return {}
        text = f"{self.single_port_rams} of {self.board.chip.single_port_rams}"
        if self.flash_bytes:
            cycles = start_up_cycles if self.keeps else boot_cycles
            milliseconds = cycles(self.flash_bytes) / self.clock_mhz / 1000
            text += (
                f". They take {self.flash_bytes:,} bytes from the flash in {milliseconds:,.1f} ms "
                "at start-up,\nso write the whole file to the flash, as `flash` does."
            )
        return {"SPRAMs": text}


def table(rows: Mapping[str, object]) -> str:
    """Values beside their headings. A value may have several lines."""
    return "\n".join(
        f"{name:<15}{value}".replace("\n", "\n" + " " * 15) for name, value in rows.items()
    )
