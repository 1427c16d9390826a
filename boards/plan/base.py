"""`Plan`: a bitstream with every choice made, which can be estimated, simulated or built."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from amaranth.lib import wiring

from eigenliquid.boards.families.base import Resources
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.costs import Footprint
from eigenliquid.hw.core.placement import MemoryPlacement
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.support.reports import Reported

_KEEPER_CELLS = 120  # as for `FlashBoot`, which a footprint counts if it copies weights
_FULLEST_WITH_KEEPER = 0.93  # of the logic cells


@dataclass(frozen=True)
class Estimate(Reported):
    """What a build is expected to use. Times are the core's alone, for `frames` frames."""

    board: Board
    lanes: int
    used: Resources
    samples_per_second: float
    clock_mhz: float
    latency_us: float
    frames: int
    memories: MemoryPlacement

    json_keys = (
        *("board=board.name", "fits", "lanes", "*used", "single_port_rams"),
        *("clock_mhz", "frames", "latency_us", "samples_per_second"),
    )

    @property
    def excess(self) -> list[str]:
        return self.used.beyond(self.board.chip.resources)

    @property
    def fits(self) -> bool:
        return not self.excess

    @property
    def single_port_rams(self) -> int:
        return len(self.memories.rams)


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan(Reported, ABC):
    """`Target.plan` makes one. Each board top is a subclass, with its own keys of a report."""

    design: Design
    board: Board
    capacity: Capacity
    clock: ClockPlan
    spare: Mapping[str, int] = field(default_factory=dict)  # as `capacity` was asked for
    keeps_clock: bool = True  # else a build that misses timing may go on with `slower`
    link: bool = False  # through which a host can swap the model
    wants_slots: bool = True  # in the flash, for `load --keep`

    @property
    @abstractmethod
    def footprint(self) -> Footprint: ...

    @property
    def placement(self) -> MemoryPlacement:
        return self.footprint.placement

    @property
    def used(self) -> Resources:
        used = self.footprint.used
        if self.slots_at is None or self.copies_weights:
            return used
        return used._replace(logic_cells=used.logic_cells + _KEEPER_CELLS)

    @property
    def copies_weights(self) -> bool:
        """From the flash into single-port RAM, at start-up."""
        return bool(self.placement.copied(self.capacity))

    @cached_property
    def slots_at(self) -> int | None:
        """Where in the flash the bitstream keeps models, if it can."""
        if not self.link:
            return None
        if self.copies_weights:
            return self.placement.flash_address
        board, cells = self.board, self.footprint.used.logic_cells + _KEEPER_CELLS
        has_room = cells <= _FULLEST_WITH_KEEPER * board.chip.resources.logic_cells
        is_free = set(self.pins.values()).isdisjoint(
            [*board.flash_pins.values(), *board.flash_idle_pins]
        )
        return board.flash_data_at if self.wants_slots and has_room and is_free else None

    @property
    @abstractmethod
    def pins(self) -> dict[str, str]:
        """The package pin of each port of the component, but for the flash's."""

    @abstractmethod
    def component(self) -> wiring.Component:
        """All the logic of the bitstream, in the `sync` domain, for a build or a simulation."""

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @abstractmethod
    def wiring(self) -> dict[str, str]:
        """Its own lines of a report's text, by heading."""

    @abstractmethod
    def smaller(self) -> tuple[Self, str] | None:
        """What to build if this does not fit, and how it differs. None if the user chose this."""

    def slower(self, fmax_mhz: float) -> Self | None:
        """The same with the fastest clock that is safely below Fmax, if one will do."""
        return None
