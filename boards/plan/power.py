"""What a standalone build switches, from its schedule and from counts in a simulated netlist.

`benchmarks/power` makes the counts, and docs/power.md has the method.
"""

from typing import NamedTuple

from eigenliquid.hw.cycles import Busy


class _Part(NamedTuple):
    """In transitions a clock, while the clock runs."""

    working: float
    waiting: float  # its clock edges alone


_STEADY = _Part(1000, 1000)  # the sensor, the queues and the events, whose clock never stops
_BANK = _Part(1745, 1100)
_LINK = _Part(1200, 1150)
_LIQUID_CELL = _Part(1.29, 1.15)
_STEADY_CELLS, _BANK_CELLS = 550, 780


class Switching(NamedTuple):
    """In millions a second."""

    transitions: float
    network_cycles: float  # of all the clocks that the logic makes or takes


def switching(mhz: float, busy: Busy, *, cells: int, link: bool, stops: bool) -> Switching:
    """`cells` are those of the build without its link. If it `stops`, what waits has no clock."""
    liquid_cells = max(cells - _STEADY_CELLS - _BANK_CELLS * bool(busy.bank), 0)
    liquids = _Part(*(liquid_cells * each for each in _LIQUID_CELL))
    parts = [(_STEADY, 1.0), (liquids, busy.liquids)]
    parts += [(_BANK, busy.bank)] * bool(busy.bank) + [(_LINK, 0.0)] * link
    transitions = sum(share * part.working for part, share in parts)
    if stops:
        return Switching(mhz * transitions, mhz * sum(share for _, share in parts))
    transitions += sum((1 - share) * part.waiting for part, share in parts)
    return Switching(mhz * transitions, mhz)
