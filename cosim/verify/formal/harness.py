"""What the proofs share."""

from amaranth import Assert, Assume, ClockDomain, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.hdl import Fragment, ValueLike

from eigenliquid.model.chip.formats import signed_range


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

    def leave_constant(self, *ports: ValueLike) -> None:
        """The solver sets these once."""
        self.leave_free(*ports)
        for port in map(Value.cast, ports):
            self._history.d.comb += Assume((port == self.past(port)) | ~self.past(Const(1)))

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


def signals_of(fragment: Fragment) -> dict[str, Signal]:
    """Those that a part drives, by name, for the lemmas that an induction needs."""
    statements = fragment.statements.values()
    return {signal.name: signal for each in statements for signal in each._lhs_signals()}


def states_of(harness: Harness, inside: dict[str, Signal]) -> dict[str, Value]:
    """Whether a `OneHotMachine` is in each state, with the claim that it is in just one."""
    states = {
        name.removeprefix("after_"): signal.any()
        for name, signal in inside.items()
        if name.startswith("after_")
    }
    flags = inside["state"][: len(states)]
    harness.module.d.comb += Assert((flags != 0) & (flags & flags - 1 == 0))
    return states


def saturated(value: Value, bits: int) -> Value:
    low, high = signed_range(bits)
    return Mux(value < low, low, Mux(value > high, high, value))
