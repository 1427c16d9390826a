"""`Hosted`: the core behind a UART, for a computer to drive."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from eigenliquid import hw
from eigenliquid.boards.plan.base import Estimate, Plan
from eigenliquid.boards.plan.clocks import uart_clocks, uart_divisor
from eigenliquid.boards.plan.costs import Footprint, hosted_footprint
from eigenliquid.boards.plan.lanes import useful_lanes
from eigenliquid.hw import BoardTop
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.protocol import BAUD

_CLOCK_MARGIN = 0.95  # a lower clock changes the netlist, and so the placement


@dataclass(frozen=True, kw_only=True, eq=False)
class Hosted(Plan):
    baud: int
    keeps_lanes: bool  # the user gave them
    link: bool = True

    json_keys = ("uart=pins", "baud")

    @cached_property
    def footprint(self) -> Footprint:
        return hosted_footprint(self.capacity, self.board)

    @property
    def pins(self) -> dict[str, str]:
        return self.board.named_uart_pins

    def component(self) -> BoardTop:
        divisor = uart_divisor(self.clock, self.baud)
        return BoardTop(
            self.capacity,
            self.design,
            divisor=divisor,
            placement=self.placement,
            slots_at=self.slots_at,
        )

    def estimate(self, length: int | None = None) -> Estimate:
        """Times are for a series of `length` frames, by default of the usual length."""
        design, capacity, mhz = self.design, self.capacity, self.clock.mhz
        timing = design.timing
        frames = timing.usual_frames if length is None else length
        check_range("The length in frames", frames, timing.frames or 1, timing.max_frames)
        cycles = hw.cycles_per_sample(design, capacity, frames, placement=self.placement)
        return Estimate(
            self.board,
            capacity.lanes,
            self.used,
            samples_per_second=mhz * 1e6 / cycles,
            clock_mhz=mhz,
            latency_us=hw.latency_cycles(design, capacity, frames) / mhz,
            frames=frames,
            memories=self.placement,
        )

    def wiring(self) -> dict[str, str]:
        rx, tx = self.board.uart_pins
        text = f"receives on pin {rx}, sends on pin {tx}, at {self.baud:,} baud."
        if self.baud != BAUD:
            text += f" Give --baud {self.baud} with --port."
        return {"UART": f"{text} {self.board.note}".strip()}

    def smaller(self) -> tuple[Self, str] | None:
        fewer = [n for n in useful_lanes(self.design, **self.spare) if n < self.capacity.lanes]
        if self.keeps_lanes or not fewer:
            return None
        capacity = Capacity.of(self.design, lanes=fewer[-1], **self.spare)
        return replace(self, capacity=capacity), f"with --lanes {fewer[-1]}"

    def slower(self, fmax_mhz: float) -> Self | None:
        """A whole number of MHz, if there is one."""
        safe = [c for c in uart_clocks(self.board, self.baud) if c.mhz <= _CLOCK_MARGIN * fmax_mhz]
        if not safe:
            return None
        return replace(self, clock=max(safe, key=lambda clock: (clock.mhz % 1 == 0, clock.mhz)))
