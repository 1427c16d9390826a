"""The recorder: a sensor and the link that streams its words, with no model."""

import math
from typing import Any

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.frontend.sensors import sensor_reader
from eigenliquid.hw.frontend.sensors.reader import pin_members
from eigenliquid.hw.link.link import Link
from eigenliquid.hw.link.tap import Tap
from eigenliquid.model.chip.capacity import SIZES, Capacity
from eigenliquid.model.contract.listener import Listener, least_stream_baud
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.support.errors import InputError


class RecorderTop(wiring.Component):
    """Answers INFO and WATCH as a standalone top does that holds no model."""

    def __init__(self, setup: SensorSetup, clock_hz: float, *, divisor: int) -> None:
        listener = Listener.of(setup, clock_hz=clock_hz, divisor=divisor)
        if not listener.has_readings:
            needed = math.ceil(least_stream_baud(setup.peak_rate * setup.channels))
            raise InputError(
                f"Recording {setup.rate:,g} readings a second needs {needed:,} baud, and the UART "
                f"has {listener.stream_baud:,}. Raise --baud, or lower --rate."
            )
        sizes: dict[str, Any] = {name: size.least for name, size in SIZES.items()}
        least = Capacity(**sizes)
        self.sensor = sensor_reader(setup, clock_hz)
        self._tap = Tap(setup.channels, least)
        self.link = Link(least, key=None, divisor=divisor, listener=listener, clock_hz=clock_hz)
        super().__init__({**pin_members(setup), "rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sensor, m.submodules.link = sensor, link = self.sensor, self.link
        sensor.lend_pins(m, self)
        m.submodules.tap = tap = self._tap
        monitor = link.monitor
        wiring.connect(m, sensor.readings, tap.arriving)
        wiring.connect(m, tap.tapped, monitor.tapped)
        m.d.comb += [
            link.rx.eq(self.rx),
            self.tx.eq(link.tx),
            link.frames.ready.eq(1),
            tap.leaving.ready.eq(1),
            tap.restart.eq(sensor.restart),
            tap.paused.eq(sensor.restart),
            monitor.status.eq(Cat(sensor.flags(sensor.overrun), sensor.identity)),
            monitor.overrun.eq(sensor.overrun),
        ]
        return m
