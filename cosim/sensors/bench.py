"""The bench: gateware wired to a part's model, and the trace that a run of it leaves."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

import jinja2
import numpy as np
from amaranth import Value
from amaranth.lib import stream, wiring
from numpy.typing import NDArray

from eigenliquid.cosim.sensors.data_sheets import FAULTS, DataSheet, data_sheet
from eigenliquid.cosim.sensors.playback import play
from eigenliquid.cosim.sensors.probe import Probe
from eigenliquid.cosim.sensors.words import words_of
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.contract.sensors.registers import RegisterSensor

TEMPLATES = resources.files("eigenliquid.cosim.sensors") / "templates"
CHANGE = np.dtype([("clock", "<u8"), ("slot", "<u4"), ("value", "<u4")])

_PART_SLOTS = ("taken", "faults", "written")
_SCHEDULE_BITS = 160
_PAD_NANOSECONDS = 20  # out through the FPGA's pad and a short wire, and back to a register
_SPARE_READINGS = 8  # a part with registers is set up before its first reading
_RATE_TOLERANCE = 2e-5
_UNEVENNESS = 1 / 8  # of the time between two readings, by which their samples' may differ
_PART_TOLERANCE = 0.025  # of its own rate, and of its scale
_LOWEST_BANDWIDTH = 5  # that any part offers


class PartModel:
    """A model of a sensor which hears `recording`, in Verilog.

    `sheet` describes the part, if it is not the one that `setup` expects.
    """

    def __init__(
        self, setup: SensorSetup, clock_hz: float, recording: Integers, sheet: DataSheet | None
    ) -> None:
        self.setup, self.clock_hz, self.sheet = setup, clock_hz, sheet or data_sheet(setup)
        self.playback = play(setup, self.sheet, recording)

    @property
    def period(self) -> float:
        """Clocks from one reading to the next."""
        error = self.sheet.clock_error if self.setup.samples_in_a_reading else 0
        return self.clock_hz / (self.setup.rate * (1 + error))

    @property
    def first_sample(self) -> int:
        """Clocks for which a part with registers has none, after it is told to measure."""
        seconds = self.sheet.wake_ms / 1000 + self.sheet.wake_readings / self.setup.rate
        return math.ceil(seconds * self.clock_hz)

    @property
    def command_bits(self) -> int:
        return max(32 * self.playback.rows.shape[1], _SCHEDULE_BITS)

    def sources(self, template: str, **values: int) -> dict[str, str]:
        """With a top that wires it to a module `probe`."""
        top = jinja2.Template((TEMPLATES / f"{template}.v.jinja").read_text()).render(
            command_bits=self.command_bits,
            parameters=self._parameters(),
            has_registers=isinstance(self.setup.sensor, RegisterSensor),
            **values,
        )
        part = (TEMPLATES / f"{self.setup.sensor.bus}.v").read_text()
        return {"common.v": (TEMPLATES / "common.v").read_text(), "part.v": part, "top.v": top}

    def _parameters(self) -> dict[str, int | str]:
        sheet, clock_hz = self.sheet, self.clock_hz
        times = sheet.times | {"DELAY": sheet.times.get("DELAY", 0) + _PAD_NANOSECONDS}
        clocks = {name: math.ceil(round(time * clock_hz / 1e9, 6)) for name, time in times.items()}
        parameters: dict[str, int | str] = {**clocks, **sheet.facts, **self.playback.facts}
        if isinstance(self.setup.sensor, RegisterSensor):
            defaults = "".join(bytes(pair).hex() for pair in sheet.defaults.items())
            parameters |= {"WAKE": self.first_sample, "DEFAULTS": f"64'h{defaults}"}
            if samples := self.setup.samples_in_a_reading:
                parameters["EVERY"] = math.ceil(self.period / samples)
            if least_hz := sheet.least_bus_hz(self.setup.rate):
                parameters["LONGEST"] = max(math.floor(clock_hz / (2 * least_hz)), 1)
        return parameters


class PinBench(PartModel):
    """The part's model, and a chip that has its pins.

    `words` are those that the chip should make of it. `watched` names what the trace holds.
    """

    def __init__(
        self,
        chip: wiring.Component,
        watched: Mapping[str, Value | stream.Interface],
        setup: SensorSetup,
        clock_hz: float,
        recording: Integers,
        sheet: DataSheet | None = None,
    ) -> None:
        super().__init__(setup, clock_hz, recording, sheet)
        self.probe = Probe(chip, setup, watched, clock_hz)
        self._start_up: int = getattr(chip, "start_up_cycles", 0)
        self.slots = (*_PART_SLOTS, *watched, "time")
        self.words = words_of(setup, self.playback.samples)

    @property
    def rows(self) -> int:
        """After so many the run ends, since the zeros that follow would look like a dead part."""
        return len(self.playback.rows) + _SPARE_READINGS * self.playback.rows_in_a_reading

    @property
    def clocks(self) -> int:
        """At least enough for those."""
        readings = self.rows / self.playback.rows_in_a_reading + self.setup.waking
        waiting = self.first_sample if self.setup.samples_in_a_reading else 0
        return self._start_up + waiting + math.ceil(readings * self.period)


@dataclass(frozen=True)
class PinTrace:
    """Every change of every watched value. Each starts from zero."""

    bench: PinBench
    log: NDArray[np.void]  # of CHANGE

    @property
    def end(self) -> int:
        """The clock at which the run ended."""
        return int(self.log["clock"][-1])

    def changes(self, name: str) -> tuple[Integers, Integers]:
        """The clocks at which a value changed, and what it became."""
        own = self.log[self.log["slot"] == self.bench.slots.index(name)]
        return own["clock"].astype(np.int64), own["value"].astype(np.int64)

    def at(self, name: str, clocks: Integers) -> Integers:
        changed, values = self.changes(name)
        return np.append(0, values)[np.searchsorted(changed, clocks, side="right")]

    def passed(self, name: str) -> tuple[Integers, Integers]:
        """The clock and the signed value of each word of a stream."""
        clocks, values = self.changes(name)
        return clocks, values.astype(np.uint32).view(np.int32) >> 1

    def writes(self) -> list[tuple[int, int]]:
        """What the part's registers were given, in order."""
        return [divmod(int(value) & 0xFFFF, 256) for value in self.changes("written")[1]]

    def faults(self) -> list[str]:
        """Each limit of the data sheet that the chip broke."""
        clocks, flags = self.changes("faults")
        return [*self._set_up_faults()] + [
            f"{fault}, first at clock {clocks[(flags >> bit & 1).argmax()]:,}"
            for bit, fault in enumerate(FAULTS)
            if (flags >> bit & 1).any()
        ]

    def _set_up_faults(self) -> Iterator[str]:
        """Whether the registers, as the data sheet reads them, give what the set-up claims."""
        sheet, setup = self.bench.sheet, self.bench.setup
        if not (sheet.behaviour and self.writes()):
            return
        does = sheet.behaviour(defaultdict(int, sheet.defaults | dict(self.writes())))
        samples = does.rate / setup.rate
        if samples * _UNEVENNESS < 1 and not _near(round(samples), samples):
            yield f"it makes {does.rate:,g} samples a second, which are skipped unevenly"
        if setup.samples_in_a_reading and not does.flags_samples:
            yield "its data-ready bit is not enabled"
        if does.bandwidth > max(setup.rate / 2, _LOWEST_BANDWIDTH):
            yield f"its filter passes {does.bandwidth:g} Hz, which is over half the rate"
        firsts = np.cumsum([0, *(len(each.channels) for each in setup.sensor.quantities)])
        for own, claimed, first in zip(
            does.words_per_unit, setup.words_per_unit, firsts, strict=False
        ):
            if not _near(given := own / 2 ** setup.shifts[first], claimed):
                yield f"it gives {given:,g} words for a unit, and not {claimed:,g}"

    def rate_faults(self) -> list[str]:
        """Whether the part was read at the rate, for a run in which it stayed plugged in."""
        bench, rows = self.bench, self.bench.playback.rows_in_a_reading
        clocks = self.changes("taken")[0][::rows][bench.setup.settling :]
        if len(clocks) < 2:
            return ["it was never read"]
        if bench.setup.samples_in_a_reading:  # a sample that is missed or repeated shows as a word
            return []
        period = bench.period
        late = np.abs(clocks - clocks[0] - period * np.arange(len(clocks)))
        if (late > period / 2 + _RATE_TOLERANCE * (clocks - clocks[0])).any():
            return [f"it was read {bench.clock_hz / np.diff(clocks).mean():,.6g} times a second"]
        own_clock = bench.setup.rate * rows * bench.playback.clocks_in_a_row
        return ["its clock was too slow"] * (own_clock < bench.sheet.least_clock_hz)


def _near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_PART_TOLERANCE)
