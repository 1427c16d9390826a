"""`Standalone`: the board top that listens to a sensor, and which of its plans is the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from eigenliquid.boards.families.base import Power
from eigenliquid.boards.plan.base import Estimate, Plan
from eigenliquid.boards.plan.clocks import uart_divisor
from eigenliquid.boards.plan.costs import Footprint, standalone_footprint
from eigenliquid.boards.plan.pinout import Pinout, describe
from eigenliquid.boards.plan.power import Switching, switching
from eigenliquid.hw.cycles import Pace, busy, pace
from eigenliquid.hw.events.voter import VotingCircuit
from eigenliquid.hw.tops.standalone import StandaloneTop
from eigenliquid.model.contract import event_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.protocol import USUAL_BAUDS
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.contract.sensors.registers import LOOKS_IN_A_SAMPLE
from eigenliquid.model.support.errors import CheckFailed

_MOST_LOAD = 0.95
_BITS_IN_A_BYTE = 10  # on a UART
_WAIT_MARGIN = 1.1  # for the schedule's few missing clocks, and the sensor's jitter
_SLACK_CLOCKS = 32
_NO_TEACH_PINS = "No pin teaches. --pin teach:CLASS=PIN adds one."


@dataclass(frozen=True, kw_only=True, eq=False)
class Standalone(Plan):
    """With no `baud` there is no UART. With `link`, a host can swap the model."""

    setup: SensorSetup
    pinout: Pinout
    baud: int | None
    link: bool = False

    json_keys = (
        *("sensor=setup.sensor.name", "rate=setup.rate", "load=pace.load", "latency_us"),
        *("samples_per_second=results_per_second", "power_mw", "power_range_mw"),
        "asleep_power_mw",
        *("pll=clock.uses_pll", "link", "pins=named_pins", "uart=uart_pins", "baud"),
    )

    @cached_property
    def pace(self) -> Pace:
        return pace(self.design, self.capacity, self.clock.mhz * 1e6 / self.setup.peak_rate)

    @property
    def keeps_up(self) -> bool:
        return self.pace.load <= _MOST_LOAD

    @property
    def backlog(self) -> int:
        """Words that must be able to wait for the core, besides the sensor's own reading."""
        wait = _WAIT_MARGIN * self.pace.wait + _SLACK_CLOCKS
        readings = wait * self.setup.peak_rate / (self.clock.mhz * 1e6)
        if self.setup.samples_in_a_reading:  # it cannot wait, and may be seen a look late
            readings += 1 + 1 / LOOKS_IN_A_SAMPLE
        return self.setup.channels * math.floor(readings)

    @property
    def latency_us(self) -> float:
        """At most, from the last reading of a window to the pins."""
        return (self.pace.latency + VotingCircuit.LATENCY + 1) / self.clock.mhz

    @property
    def results_per_second(self) -> float:
        return _results_per_second(self.design, self.setup.rate)

    @cached_property
    def footprint(self) -> Footprint:
        return standalone_footprint(
            self.capacity,
            self.board,
            sensor_cells=self.setup.cells,
            backlog=self.backlog,
            text_bytes=event_map.text_bytes(self.design, self.capacity) if self.baud else 0,
            link=self.link,
        )

    def switching(self, *, asleep: bool = False) -> Switching:
        period = self.clock.mhz * 1e6 / self.setup.rate
        return switching(
            self.clock.mhz,
            busy(self.design, self.capacity, period, asleep=asleep),
            cells=replace(self, link=False).used.logic_cells,
            link=self.link,
            stops=self.board.chip.can_stop(self.board.platform(), self.clock),
        )

    @cached_property
    def power(self) -> Power | None:
        return self.board.chip.power(self.clock, *self.switching())

    @property
    def asleep_power_mw(self) -> float | None:
        """In a quiet room, if the model sleeps there."""
        power = self.board.chip.power(self.clock, *self.switching(asleep=True))
        return power.likely if power and self.design.front_end.sleep else None

    @property
    def power_mw(self) -> float | None:
        return self.power.likely if self.power else None

    @property
    def power_range_mw(self) -> tuple[float, float] | None:
        return (self.power.least, self.power.most) if self.power else None

    def estimate(self) -> Estimate:
        return Estimate(
            self.board,
            self.capacity.lanes,
            self.used,
            samples_per_second=self.results_per_second,
            clock_mhz=self.clock.mhz,
            latency_us=self.latency_us,
            frames=self.design.timing.frames,
            memories=self.placement,
        )

    def component(self) -> StandaloneTop:
        return StandaloneTop(
            self.capacity,
            self.design,
            self.setup,
            list(self.pinout.outputs),
            clock_hz=self.clock.mhz * 1e6,
            backlog=self.backlog,
            divisor=uart_divisor(self.clock, self.baud) if self.baud else None,
            link=self.link,
            most_baud=self.board.baud,
            teach=list(self.pinout.teach),
            placement=self.placement,
            slots_at=self.slots_at,
        )

    def smaller(self) -> tuple[Self, str] | None:
        return (replace(self, link=False), "without the link") if self.link else None

    @property
    def pins(self) -> dict[str, str]:
        return self._pins_by("port")

    @property
    def named_pins(self) -> dict[str, str]:
        """By the names that --pin takes."""
        return self._pins_by("name")

    def _pins_by(self, key: str) -> dict[str, str]:
        own = [*self.pinout.outputs.items(), *self.pinout.teach.items()]
        named = {getattr(each, key): pin for each, pin in own}
        return self.pinout.sensor | named | (self.uart_pins or {})

    @property
    def uart_pins(self) -> dict[str, str] | None:
        if not self.baud:
            return None
        return self.board.named_uart_pins if self.link else {"tx": self.board.uart_pins[1]}

    def wiring(self) -> dict[str, str]:
        sensor, pinout, board = self.setup.sensor, self.pinout, self.board
        heard = f"{sensor.title}, {self.setup.rate:,g} readings a second"
        sensor_lines = [f"{name}: {describe(board, pin)}" for name, pin in pinout.sensor.items()]
        output_lines = [f"{o.name!r}: {describe(board, pin)}" for o, pin in pinout.outputs.items()]
        teach_lines = [
            f"{t.name!r}: {describe(board, pin)}, held low" for t, pin in pinout.teach.items()
        ]
        if pinout.is_coded:
            output_lines.append("The code is the class's number plus one, or 0 for none.")
        return {
            "Latency": f"{self.latency_us:,.0f} us from a window's last reading to the pins",
            "Throughput": f"{self.results_per_second:,.4g} results a second, as the sensor sets",
            "Load": f"{self.pace.load:.0%} of the time, {self._clock_text}",
            "Power": self._power_text,
            "Sensor": "\n".join(
                filter(None, [heard, *sensor_lines, sensor.note, self.setup.scale])
            ),
            "Outputs": "\n".join(output_lines),
            "UART": self._uart_text,
        } | ({"Teach": "\n".join(teach_lines or [_NO_TEACH_PINS])} if self.capacity.learns else {})

    @property
    def _clock_text(self) -> str:
        clock = self.clock
        if not clock.internal:
            return "with a PLL" if clock.uses_pll else "with no PLL"
        if self.setup.samples_in_a_reading:
            return "on the internal oscillator"
        text = f"on the internal oscillator.\nThe sensor's rate may be {clock.tolerance:.0%} off"
        if self.design.bank is None:
            return f"{text}."
        return (
            f"{text}, which moves each band by up to {-math.log2(1 - clock.tolerance):.2f} octave."
        )

    @property
    def _power_text(self) -> str:
        if (power := self.power) is None:
            return "Not estimated: there are published measurements only for the UP5K."
        asleep = self.asleep_power_mw
        return (
            f"about {power.likely:.1f} mW ({power.least:.1f} to {power.most:.1f}) for the FPGA's "
            f"core{f', and {asleep:.1f} mW asleep' if asleep else ''}, by estimate."
        )

    @property
    def _uart_text(self) -> str:
        if not self.baud:
            why = (
                "the internal oscillator is too inexact"
                if self.clock.internal
                else "it has no pins"
            )
            return f"None, since {why}. So there is no text, and `load` cannot swap the model."
        rx, tx = self.board.uart_pins
        text = f"sends a line for each event on pin {tx}, at {self.baud:,} baud."
        if self.link:
            baud = f" --baud {self.baud}" * (self.baud not in USUAL_BAUDS)
            text += f"\n`load{baud}` swaps the model, through pin {rx}."
        else:
            text += "\nThe link does not fit, so `load` cannot swap the model."
        if self.baud < least_baud(self.design, self.setup):
            text += "\nEvents in quick succession can lose their lines of text. Raise --baud."
        return f"{text}\n{self.board.note}".strip()


def least_baud(design: Design, setup: SensorSetup) -> float:
    """At which every task's longest line is out before any task's next event."""
    longest = (
        max(len(event_map.event_line(design, index, k)) for k in range(len(task.classes)))
        for index, task in enumerate(design.tasks)
    )
    closest = min(task.event_rule.hold_off + 1 for task in design.tasks)
    return sum(longest) * _BITS_IN_A_BYTE * _results_per_second(design, setup.peak_rate) / closest


def _results_per_second(design: Design, rate: float) -> float:
    return rate / (design.timing.hop * design.stride)


def best_plan(plans: Sequence[Standalone]) -> Standalone:
    """Of those that keep up and fit: no PLL, the link, and then the first, in that order.

    If none fits, it is the smallest. If none keeps up, `CheckFailed` says what to change.
    """
    for uses_pll in (False, True):
        able = [plan for plan in plans if plan.clock.uses_pll == uses_pll and plan.keeps_up]
        for plan in [*(replace(plan, link=True) for plan in able if plan.baud), *able]:
            if plan.footprint.routes_on(plan.board.chip, slow=not uses_pll):
                return plan
    fitting = [plan for plan in plans if plan.estimate().fits] or plans
    if able := [plan for plan in fitting if plan.keeps_up]:
        return min(able, key=lambda p: (p.capacity.lanes, p.used.block_rams, p.clock.mhz))
    raise CheckFailed(_too_slow(min(fitting, key=lambda plan: plan.pace.load)))


def _too_slow(best: Standalone) -> str:
    remedy = "fewer --steps or a smaller --lattice"
    if best.design.bank is not None:
        remedy = f"fewer bands in the --bank, {remedy}"
    if not best.design.timing.continuous:
        remedy = f"--sensor, so that each frame runs once, or with {remedy}"
    return (
        f"The design cannot keep up with {best.setup.rate:,g} readings a second on the "
        f"{best.board.title}: its load is {best.pace.load:.0%} at {best.clock.mhz:g} MHz, and at "
        f"most {_MOST_LOAD:.0%} is safe. It needs a --clock of "
        f"{best.clock.mhz * best.pace.load / _MOST_LOAD:.3g} MHz. Or train with {remedy}."
    )
