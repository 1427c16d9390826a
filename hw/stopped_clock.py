"""A clock that stops while its blocks have nothing to do."""

from collections.abc import Callable
from typing import Any

from amaranth import ClockDomain, DomainRenamer, EnableInserter, Module, ResetSignal, Value

Clocking = Callable[[Any], Any]


def always(block: Any) -> Any:
    return block


def stopped_clock(m: Module, platform: Any, name: str, running: Value) -> Clocking:
    """What gives a block only the edges at which it is `running`, in phase with all others.

    The blocks must work just as well with every edge, which they get on a platform with no
    `clock_gate`. A simulation has no platform, and leaves the edges out by an enable.
    """
    if platform is None:
        return EnableInserter(running)
    if (gate := getattr(platform, "clock_gate", None)) is None:
        return always
    m.domains += (domain := ClockDomain(name))
    m.d.comb += domain.rst.eq(ResetSignal())
    m.submodules[f"{name}_gate"] = gate(domain.clk, running | ResetSignal())
    return DomainRenamer(name)
