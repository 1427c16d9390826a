"""A top that has a sensor, wired to a model of that part, with faults that can be planted."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from enum import IntFlag
from pathlib import Path

import numpy as np
from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.compilation import compile_sources, rtlil_of
from eigenliquid.cosim.sensors.bench import PartModel
from eigenliquid.cosim.sensors.data_sheets import data_sheet
from eigenliquid.cosim.sensors.playback import play
from eigenliquid.cosim.sensors.probe import Probe
from eigenliquid.cosim.virtual_board.pins import FLASH, Child, driver_of
from eigenliquid.hw.tops.recorder import RecorderTop
from eigenliquid.hw.tops.standalone import StandaloneTop
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.contract.sensors.registers import RegisterSensor
from eigenliquid.model.support.errors import InputError


class Flaw(IntFlag):
    WRONG_IDENTITY = 1
    STUCK_REGISTERS = 2
    SLOW_SENSOR = 4  # by a quarter
    DEAD_SENSOR = 8
    CUT_RX = 16
    STUCK_PIN = 32  # the last output is shorted to ground
    BRIDGED_PINS = 64  # the last two are joined
    DEAD_FLASH = 128
    ERASED_FLASH = 256


FAULTS = {str(flaw.name).lower().replace("_", "-"): flaw for flaw in Flaw}
_SEEN_AT_POWER_UP = Flaw.WRONG_IDENTITY | Flaw.STUCK_REGISTERS | Flaw.ERASED_FLASH
_OF_THE_FLASH = Flaw.DEAD_FLASH | Flaw.ERASED_FLASH
_ERASED_ROW = 0xFFFF_FFFF


class _Board(Probe):
    """The top with its UART and its pads."""

    def __init__(self, top: StandaloneTop | RecorderTop, setup: SensorSetup, clock_hz: float):
        ports = {"rx": In(1), "tx": Out(1), "fast": Out(1)}
        ports |= {"stuck": In(1), "bridged": In(1), "flash_held": In(1)}
        super().__init__(top, setup, {}, clock_hz, ports)

    def elaborate(self, platform: object) -> Module:
        m, top = super().elaborate(platform), self._chip
        m.d.comb += [top.rx.eq(self.rx), self.tx.eq(top.tx), self.fast.eq(top.link.line.fast)]
        if self.flash:
            m.d.comb += self.flash.held.eq(self.flash_held)
        names = [name for name in top.signature.members if f"{name}_pad" in top.signature.members]
        levels = [getattr(top, name) for name in names]
        if len(levels) > 1:
            joined = levels[-1] & levels[-2]
            levels[-2:] = [Mux(self.bridged, joined, level) for level in levels[-2:]]
            levels[-1] &= ~self.stuck
        m.d.comb += [getattr(top, f"{n}_pad").eq(v) for n, v in zip(names, levels, strict=True)]
        return m


class ListeningPins(Child):
    """The UART of a top whose sensor hears `recording`, of readings by channels, over and over."""

    def __init__(
        self,
        top: StandaloneTop | RecorderTop,
        setup: SensorSetup,
        clock_hz: float,
        recording: Integers,
    ) -> None:
        assert top.link
        self._setup, self._flaws = setup, Flaw(0)
        self._sheet = replace(data_sheet(setup), clock_error=0)
        self._lacks = Flaw(0) if getattr(top, "flash_image", b"") else _OF_THE_FLASH
        if not isinstance(setup.sensor, RegisterSensor):
            self._lacks |= Flaw.WRONG_IDENTITY | Flaw.STUCK_REGISTERS
        if not setup.samples_in_a_reading:
            self._lacks |= Flaw.SLOW_SENSOR
        self.bit_seconds = top.link.divisor / clock_hz
        self._part = PartModel(setup, clock_hz, recording[:1], self._sheet)
        sources = {"probe.il": rtlil_of(_Board(top, setup, clock_hz), name="probe")}
        driver = driver_of(DIVISOR=top.link.divisor, FAST_DIVISOR=top.link.fast_divisor)
        program = compile_sources(sources | self._part.sources("virtual"), driver)
        self._scratch = tempfile.TemporaryDirectory(prefix="eigenliquid-")
        self._samples = Path(self._scratch.name) / "samples"
        super().__init__(program)
        self._flash = self.memory(FLASH)
        self.play(recording, from_power_up=True)

    def play(self, recording: Integers, *, from_power_up: bool = False) -> None:
        """Let the sensor hear another recording from now on."""
        playback = play(self._setup, self._sheet, recording)
        spare = self._part.command_bits // 32 - playback.rows.shape[1]
        self._first_row = self._setup.settling * playback.rows_in_a_reading
        with self._lock:
            np.pad(playback.rows, ((0, 0), (0, spare))).tofile(self._samples)
            self._rewind(0 if from_power_up else self._first_row)

    def plant(self, faults: Iterable[str]) -> None:
        """Exactly these of `FAULTS` from now on. Some take a power cut to show, and so make one."""
        flaws = Flaw(0)
        for fault in faults:
            if fault not in FAULTS or FAULTS[fault] & self._lacks:
                known = (name for name, flaw in FAULTS.items() if not flaw & self._lacks)
                raise InputError(f"This board cannot have {fault!r}, only {', '.join(known)}.")
            flaws |= FAULTS[fault]
        with self._lock:
            changed, self._flaws = flaws ^ self._flaws, flaws
            if Flaw.ERASED_FLASH in changed:
                erased = np.full_like(self._flash, _ERASED_ROW)
                self.set_memory(FLASH, erased if Flaw.ERASED_FLASH in flaws else self._flash)
            if changed & _SEEN_AT_POWER_UP:
                self.restart()
            self._exchange(f"f {flaws & ~Flaw.ERASED_FLASH:d}")

    def restart(self) -> None:
        with self._lock:
            super().restart()
            self._exchange(f"f {self._flaws & ~Flaw.ERASED_FLASH:d}")
            self._rewind(0)

    def close(self) -> None:
        super().close()
        self._scratch.cleanup()

    def _rewind(self, row: int) -> None:
        self._exchange(f"s {row} {self._first_row} {self._samples}")
