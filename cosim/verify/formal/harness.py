"""What the proofs share."""

from amaranth import ClockDomain, Elaboratable, Module, Signal, Value
from amaranth.hdl import Fragment, ValueLike


class Harness:
    """Parts of the core with assertions about them. The solver sets `inputs` at every clock."""

    def __init__(self, *parts: Elaboratable | Fragment) -> None:
        self.module = Module()
        self.module.domains.sync = domain = ClockDomain(reset_less=True)
        self.module.submodules += parts
        self.module.submodules.history = self._history = Module()  # outside any `If`
        self.inputs = [domain.clk]

    def leave_free(self, *ports: ValueLike) -> None:
        self.inputs += map(Value.cast, ports)

    def past(self, value: Value, clocks: int = 1) -> Value:
        """`value` so many clocks ago, or zero before the start."""
        for _ in range(clocks):
            register = Signal(value.shape())
            self._history.d.sync += register.eq(value)
            value = register
        return value

    def count(self, event: Value, most: int) -> Value:
        """How often `event` has happened before this clock, for up to `most` times."""
        counter = Signal(range(most + 1))
        self._history.d.sync += counter.eq(counter + event)
        return counter
