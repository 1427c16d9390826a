"""Mutants of a sensor's reader, which hears noise, is stalled, and loses its part."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring

from eigenliquid.cosim.sensors.bench import PinBench, PinTrace
from eigenliquid.cosim.sensors.data_sheets import data_sheet
from eigenliquid.cosim.sensors.running import ChangeLog, wired_up
from eigenliquid.cosim.simulators.compiled import DRIVER, play, sources_of, write_script
from eigenliquid.cosim.verify.mutants.planting import NO_FAULT, Block, Fault, plant
from eigenliquid.hw.frontend.sensors import sensor_reader
from eigenliquid.hw.frontend.sensors.reader import pin_members
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.sensors import SensorSetup, find_sensor
from eigenliquid.model.contract.sensors.sampled import LIFE_WINDOW, Microphone
from eigenliquid.model.support.errors import CheckFailed

_CLOCK_HZ = 12e6
_WATCHED = ("readings", "error", "restart", "overrun", "identity", "set_up_failed")
_JITTER = 24  # clocks: the taker's eight, and a tick of the slowest bus
_STALL, _AFTER = 4, 8  # readings


@dataclass(frozen=True)
class ReaderTarget:
    sensor: str
    rate: float

    @property
    def blocks(self) -> dict[str, tuple[str, ...]]:
        return {"sensors": ("sensor",)}

    def fates(self, blocks: Mapping[str, Block], seed: int) -> Iterator[tuple[Fault, str, str]]:
        """Each fault, its fate and the evidence."""
        sensor = find_sensor(self.sensor)
        story = _Story(sensor.own_words(self.rate, max(sensor.channel_counts)))
        bench, wired = story.bench, wired_up(story.bench, (story.gone, story.back))
        sources = sources_of(wired, emit_src=True)
        program, faults = plant(sources, DRIVER, blocks, seed, module="probe", outputs="probe/o:*")
        with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
            script = write_script(wired.commands, Path(scratch))

            def run(number: int) -> PinTrace:
                return PinTrace(bench, play([program, str(number)], script, ChangeLog(bench)))

            if wrong := next(story.findings(sound := run(NO_FAULT)), ""):
                raise CheckFailed(f"The {sensor.title}'s reader has no fault planted, but {wrong}.")
            for number, fault in enumerate(faults, 1):
                if wrong := next(story.findings(trace := run(number)), ""):
                    yield fault, "caught", wrong
                elif other := [
                    n for n in story.compared if _differ(sound.changes(n)[1], trace.changes(n)[1])
                ]:
                    yield fault, "missed", f"It differs in {', '.join(other)}."
                else:
                    yield fault, "retimed" if _differ(sound.log, trace.log) else "unchanged", ""


class _Taker(wiring.Component):
    """Takes a reader's words in one clock of eight, but not during a `stall`.

    From the clock `shorted` on, its inputs are held low, where a missing part leaves them high.
    """

    def __init__(self, setup: SensorSetup, stall: range, shorted: int) -> None:
        self.sensor, self._stall, self._shorted = sensor_reader(setup, _CLOCK_HZ), stall, shorted
        self._inputs = [name for name, pin in setup.pins.items() if pin.direction == "i"]
        super().__init__(pin_members(setup))

    def elaborate(self, platform: Any) -> Module:
        m, clock = Module(), Signal(32)
        m.submodules.sensor = self.sensor
        self.sensor.lend_pins(m, self)
        with m.If(clock >= self._shorted):
            m.d.comb += [getattr(self.sensor, name).eq(0) for name in self._inputs]
        m.d.sync += clock.eq(clock + 1)
        stalled = (clock >= self._stall.start) & (clock < self._stall.stop)
        m.d.comb += self.sensor.readings.ready.eq((clock[:3] == 5) & ~stalled)
        return m


class _Story:
    """A bench, and what the documented ports of a reader must then do."""

    def __init__(self, setup: SensorSetup) -> None:
        part, self._setup = setup.sensor, setup
        self._period, self._settling = _CLOCK_HZ / setup.rate, setup.waking + setup.settling
        self._jitter, waking = float(_JITTER), 0
        if setup.samples_in_a_reading:
            sheet = data_sheet(setup)
            self._period /= 1 + sheet.clock_error
            self._jitter += self._period / 2  # a sample is seen at the next look
            waking = setup.readings_in(sheet.wake_ms) + sheet.wake_readings
        self._heard = 600 if part.is_sound else 40
        self._patience = 2 * LIFE_WINDOW + 4 if isinstance(part, Microphone) else 2
        times = np.cumsum(
            [waking + self._settling + self._heard + 2.3, _STALL, _AFTER + 0.3, self._patience + 2]
        )
        start, stop, self.gone, self.back = (times * self._period).astype(int).tolist()
        self._stall = range(start, stop)

        rng, readings = (
            np.random.default_rng(0),
            int(times[-1]) + waking + self._settling + 2 * self._heard,
        )
        self._shorted = int(readings * self._period)
        readings += self._patience
        loudness = 2 ** rng.uniform(6, 19 if part.is_sound else 16, readings // 8 + 1).repeat(8)
        loudness[self._heard :] = 2**13
        noise = rng.uniform(-1, 1, (readings, setup.channels)) * loudness[:readings, None]
        chip = _Taker(setup, self._stall, self._shorted)
        watched = {name: getattr(chip.sensor, name) for name in _WATCHED}
        self.bench = PinBench(chip, watched, setup, _CLOCK_HZ, noise.astype(np.int64))
        # Where a part has its own clock, the chip's timing decides which sample a fault cuts off.
        timed = ("taken", "readings") if setup.samples_in_a_reading else ()
        self.compared = [slot for slot in self.bench.slots if slot not in timed]

    def findings(self, trace: PinTrace) -> Iterator[str]:
        """Only the first is to be taken: the later checks rely on it."""
        is_microphone = isinstance(self._setup.sensor, Microphone)
        if is_microphone and not trace.at("error", np.array([trace.end])).all():
            yield "a line that is held low is taken for sound"
        trace = _before(trace, self._shorted)
        yield from trace.faults()
        yield from _before(trace, self._stall.start).rate_faults()
        if trace.writes() != 2 * list(self._setup.writes):
            yield "its registers were written wrongly"
        yield from self._error_findings(trace)
        yield from self._identity_findings(trace)
        yield from self._word_findings(trace)

    def _error_findings(self, trace: PinTrace) -> Iterator[str]:
        errors, restarts = trace.changes("error")[0], trace.changes("restart")[0]
        if (len(errors), len(restarts)) != (2, 4):
            yield f"error changes at the clocks {errors[:5]}, and restart at {restarts[:7]}"
        (rose, fell), (_, began, stopped, resumed) = errors, restarts
        if not self.gone < rose == stopped < self.gone + self._patience * self._period:
            yield "the missing part is not noticed in time"
        if not self.back < fell <= resumed < self.back + (2 * self._settling + 3) * self._period:
            yield "the part is not heard again in time"
        measuring = fell - self._period / 2 if self._setup.samples_in_a_reading else stopped
        if min(began, resumed - measuring) < (self._setup.settling - 1) * self._period:
            yield "the part is not left to settle"
        if trace.at("restart", trace.passed("readings")[0] - 3).any():
            yield "a word comes during a restart"

    def _identity_findings(self, trace: PinTrace) -> Iterator[str]:
        """A missing part first fails the check of its set-up, and then gives all ones."""
        own = [value for _, value in getattr(self._setup.sensor, "identity", ())]
        if trace.changes("identity")[1].tolist() != [*own, 0xFF, *own] * bool(own):
            yield "the identity that it shows is wrong"
        rose, failed = trace.changes("error")[0][0], trace.changes("set_up_failed")[0]
        if len(failed) != 2 * bool(own) or (own and failed[0] != rose):
            yield "set_up_failed is wrong"

    def _word_findings(self, trace: PinTrace) -> Iterator[str]:
        (clocks, words), expected = trace.passed("readings"), self.bench.words.astype(np.int64)
        channels, resumed = self._setup.channels, trace.changes("restart")[0][-1]

        def readings(until: int) -> Integers:
            return words[: (clocks < until).sum() // channels * channels].reshape(-1, channels)

        before = readings(self._stall.start + _JITTER)  # a word is logged after it has passed
        if len(before) < self._heard or _differ(before, expected[: len(before)]):
            yield "its words are wrong"
        elapsed = self._period * np.arange(len(before))
        if np.ptp(clocks[::channels][: len(before)] - elapsed) > self._jitter + 1e-5 * elapsed[-1]:
            yield "its readings are unevenly spaced"
        waited, *rest = readings(self.gone)[len(before) :][: _AFTER - 1].tolist() or [None]
        following = expected[len(before) :][: _STALL + _AFTER + 1].tolist()
        later = [following[skipped:][: len(rest)] for skipped in range(1, _STALL + 2)]
        if waited != following[0] or len(rest) < _AFTER - 2 or rest not in later:
            yield "a stall loses more than whole readings"
        overruns = trace.changes("overrun")[0]
        late = self._stall.stop + 2 * self._period
        pulses = len(overruns) % 2 == 0 and (np.diff(overruns)[::2] == 1).all()
        if not (pulses and _STALL - 2 <= len(overruns) // 2 <= _STALL + 1):
            yield "overrun does not pulse for each lost reading"
        if not self._stall.start < overruns.min() <= overruns.max() < late:
            yield "overrun pulses outside the stall"

        after = words[clocks > resumed]
        after = after if self._setup.samples_in_a_reading else after[: _AFTER * channels]
        windows = np.lib.stride_tricks.sliding_window_view(expected.ravel(), len(after))
        # A running mean has another history by now, and may end one step away.
        step = np.gcd.reduce(expected[-self._heard :].ravel())
        slack = getattr(self._setup.sensor, "removes_dc", 0) * step
        if (
            len(after) < _AFTER * channels
            or np.abs(windows[::channels] - after).max(1).min() > slack
        ):
            yield "its words are wrong after the part is back"


def _before(trace: PinTrace, clock: int) -> PinTrace:
    return replace(trace, log=trace.log[trace.log["clock"] < clock])


def _differ(one: Any, other: Any) -> bool:
    return not np.array_equal(one, other)
