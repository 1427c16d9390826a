"""What a board adds round the platform-free top: its clock, its wait after configuration, pins."""

from collections.abc import Mapping
from typing import Any

from amaranth import ClockDomain, ClockSignal, Const, Elaboratable, Module, ResetSignal, Signal
from amaranth.build import Pins, Resource
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from eigenliquid.boards.building.clock_gates import ClockGates
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.pinout import leds

# An iCE40's block RAM reads zero for about 3 microseconds after configuration.
WAIT_MICROSECONDS = 15
_INTERNAL_WAIT_MICROSECONDS = 100  # for the chip's own oscillator to settle


class StartUp(wiring.Component):
    """Raises `ready` once `locked` has been high for the wait. Its own domain needs no reset."""

    locked: In(1)  # type: ignore[valid-type]
    ready: Out(1)  # type: ignore[valid-type]

    def __init__(self, mhz: float, microseconds: int = WAIT_MICROSECONDS) -> None:
        self._wait_bits = int(microseconds * mhz).bit_length()
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        locked = Signal()
        timer = Signal(self._wait_bits + 1)
        m.submodules.lock = FFSynchronizer(self.locked, locked, o_domain="start_up")
        with m.If(~locked):
            m.d.start_up += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.start_up += timer.eq(timer + 1)
        m.d.start_up += self.ready.eq(timer[-1])
        return m


class Shell(Elaboratable):
    """Runs a component on a board. `pins` gives the package pin of each of its ports.

    A port is one bit, in or out, or else `Out(io.Buffer.Signature("io", 1))` for both ways. An
    input `NAME_pad` beside the output `NAME` has no pin of its own, and reads that one's level.
    """

    def __init__(
        self, inner: wiring.Component, pins: Mapping[str, str], board: Board, clock: ClockPlan
    ) -> None:
        self._inner, self._pins, self._board, self._plan = inner, pins, board, clock

    def elaborate(self, platform: Any) -> Module:
        m, plan = Module(), self._plan
        m.domains.sync = ClockDomain()
        m.domains.start_up = ClockDomain(reset_less=True)
        wait = _INTERNAL_WAIT_MICROSECONDS if plan.internal else WAIT_MICROSECONDS
        m.submodules.start_up = start_up = StartUp(plan.fastest_mhz, wait)
        clock = Signal(name="core_clock")
        self._make_clock(m, platform, clock, start_up.locked)
        m.d.comb += [
            ClockSignal().eq(clock),
            ClockSignal("start_up").eq(clock),
            ResetSignal().eq(~start_up.ready),
        ]

        m.submodules.inner = self._inner
        self._connect_pins(m, platform)
        return m

    def _connect_pins(self, m: Module, platform: Any) -> None:
        board, inner, lights = self._board, self._inner, {}

        def pad(name: str, pin: str, direction: str) -> Any:
            """It has a pull-up, so that a loose wire is an idle line."""
            attributes = board.chip.pin_attributes(platform, pin)
            resource = Resource(f"pin_{name}", 0, Pins(pin, dir=direction), attributes)
            platform.add_resources([resource])
            return platform.request(resource.name, dir="-")

        def buffer(name: str, pin: str, direction: str) -> io.Buffer:
            m.submodules[f"pin_{name}"] = made = io.Buffer(direction, pad(name, pin, direction))
            return made

        for name, pin in self._pins.items():
            member, port = inner.signature.members[name], getattr(inner, name)
            level = getattr(inner, f"{name}_pad", None)
            if not pin:
                board.chip.add_flash_clock(m, port)
            elif member.is_signature:
                wiring.connect(m, port, buffer(name, pin, "io"))
            elif member.flow == In:
                m.d.comb += port.eq(buffer(name, pin, "i").i)
            elif pin in leds(board) and pin in board.chip.led_driver_pins(platform):
                lights[pin] = pad(name, pin, "o"), ~port
                if level is not None:  # a current sink cannot be read
                    m.d.comb += level.eq(port)
            elif level is None:
                m.d.comb += buffer(name, pin, "o").o.eq(port)
            else:
                both = buffer(name, pin, "io")
                m.d.comb += [both.o.eq(port), both.oe.eq(1), level.eq(both.i)]
        if lights:
            board.chip.add_led_driver(m, platform, lights)
        for pin in (*board.pull_ups, *board.flash_idle_pins * ("flash_cs_n" in self._pins)):
            if pin not in self._pins.values():
                buffer(f"pull_{pin}", pin, "i")
        for pin in board.held_high:
            m.d.comb += buffer(f"high_{pin}", pin, "o").o.eq(1)

    def _make_clock(self, m: Module, platform: Any, clock: Signal, locked: Signal) -> None:
        plan, chip = self._plan, self._board.chip
        if not plan.uses_pll:
            m.d.comb += locked.eq(1)
        if plan.internal:
            chip.add_oscillator(m, plan, clock)
            return
        oscillator = self._board.oscillator
        pad = platform.request(oscillator.name, oscillator.number, dir="-")
        if plan.uses_pll:
            chip.add_pll(m, platform, plan, pad, clock, locked)
            return
        m.submodules.oscillator = reference = io.Buffer("i", pad)
        if plan.divide_out == 1:
            m.d.comb += clock.eq(reference.i)
        else:
            m.domains.reference = ClockDomain(reset_less=True)
            count = Signal(range(plan.divide_out))
            m.d.reference += count.eq(count + 1)
            m.d.comb += ClockSignal("reference").eq(reference.i)
            if chip.can_stop(platform, plan):
                platform.clock_gate = ClockGates(chip, platform, plan, count)
                m.submodules.clock_gate = platform.clock_gate(clock, Const(1))
            else:
                m.d.comb += clock.eq(count[-1])
                platform.add_clock_constraint(clock, plan.mhz * 1e6)
