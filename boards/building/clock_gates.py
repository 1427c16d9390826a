"""Clocks that are divided from the oscillator in phase, and of which some can stop.

Each comes from a flip-flop of its own, so it has no glitches. Each of those lies beside its global
buffer, so the clocks are as even as the chip's networks, and signals pass between them freely.
"""

from typing import Any

from amaranth import Module, Mux, Signal, Value

from eigenliquid.boards.families.base import Chip
from eigenliquid.boards.families.clocks import ClockPlan


class ClockGates:
    """The `count` runs through `plan.divide_out` values in the domain `reference`."""

    def __init__(self, chip: Chip, platform: Any, plan: ClockPlan, count: Value) -> None:
        self._chip, self._platform, self._plan, self._count = chip, platform, plan, count
        self._made = 0

    def __call__(self, clock: Signal, running: Value) -> Module:
        """What drives a clock, which rises only if it is `running` just before."""
        m, level, following = Module(), Signal(), Signal()
        half = self._plan.divide_out // 2
        stays_high = level & (self._count != self._plan.divide_out - 1)
        m.d.comb += following.eq(Mux(self._count == half - 1, running, stays_high))
        self._chip.add_gated_clock(m, self._made, following=following, level=level, clock=clock)
        self._platform.add_clock_constraint(clock, self._plan.mhz * 1e6)
        self._made += 1
        return m
