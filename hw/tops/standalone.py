"""The standalone top: a sensor, the core, events and pins, with no computer attached."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.boot import FLASH_PINS, boot_cycles, forward_flash
from eigenliquid.hw.core.core import Core
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.events.announcer import Announcer
from eigenliquid.hw.events.block import EventBlock
from eigenliquid.hw.frontend.backlog import Backlog
from eigenliquid.hw.frontend.sensors import sensor_reader
from eigenliquid.hw.frontend.sensors.reader import pin_members
from eigenliquid.hw.link.keeper import InFlash
from eigenliquid.hw.link.link import Link
from eigenliquid.hw.link.monitor import streamed_result_words
from eigenliquid.hw.link.tap import Tap
from eigenliquid.hw.link.uart import Transmitter
from eigenliquid.hw.stopped_clock import stopped_clock
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import event_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import MOST_OUTPUTS, PIN_COLUMNS, Listener
from eigenliquid.model.contract.outputs import Output, TeachPin
from eigenliquid.model.contract.protocol import BAUD, lesson_word, model_key
from eigenliquid.model.contract.sensors import SensorSetup


class StandaloneTop(wiring.Component):
    """Has a port for each of the sensor's pins, of `outputs` and of `teach`.

    With a `divisor`, the clocks in a bit, `tx` sends a line for each event. With `link` it also has
    `rx`, and a host can watch, at up to `most_baud`, or take the core over. Listening then starts
    afresh when the host has gone, as it does after a fault of the sensor. `backlog` words can wait
    for the core. For the host, each output has an input too, named PORT_pad: the level of its pin.

    With a `flash_image`, the top has the flash's pins too, and listens once it has read them.
    It has one with weights in single-port RAM, or with the link and an address `slots_at`.
    """

    def __init__(
        self,
        capacity: Capacity,
        design: Design,
        setup: SensorSetup,
        outputs: Sequence[Output],
        *,
        clock_hz: float,
        backlog: int,
        divisor: int | None,
        link: bool,
        most_baud: int = BAUD,
        teach: Sequence[TeachPin] = (),
        placement: MemoryPlacement = IN_BLOCK_RAM,
        slots_at: int | None = None,
    ) -> None:
        self._teach = teach
        self._design, self._setup, self._outputs = design, setup, outputs
        self._divisor = divisor
        self.sensor = sensor_reader(setup, clock_hz)
        self.core = Core(capacity, design, sleeps=True, placement=placement, boots=not link)
        in_flash = InFlash.of(design, capacity, placement, slots_at)
        self.flash_address = in_flash.address if in_flash else 0
        self.events = EventBlock(capacity, design, writable=link)
        self._backlog = Backlog(backlog)
        ports = pin_members(setup) | {each.port: Out(1, init=each.active_low) for each in outputs}
        ports |= {each.port: In(1, init=1) for each in teach}
        ports |= {"tx": Out(1, init=1)} if divisor else {}
        self.link = None
        if divisor and link:
            ports |= {"rx": In(1, init=1)} | {f"{each.port}_pad": In(1) for each in outputs}
            listener = Listener.of(
                setup,
                clock_hz=clock_hz,
                divisor=divisor,
                most_baud=most_baud,
                text_bytes=event_map.text_bytes(design, capacity),
                outputs=outputs,
                result_words=streamed_result_words(capacity),
                results_a_second=setup.peak_rate / (design.timing.hop * design.stride),
            )
            self.link = Link(
                capacity,
                key=model_key(design),
                divisor=divisor,
                listener=listener,
                clock_hz=clock_hz,
                in_flash=in_flash,
            )
        self._flash_reader: Any = self.link or self.core
        self.flash_image, self.booting = self._flash_reader.flash_image, self._flash_reader.booting
        self.start_up_cycles = (
            self.link.start_up_cycles if self.link else boot_cycles(len(self.flash_image))
        )
        super().__init__(ports | (FLASH_PINS if self.flash_image else {}))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sensor, core, events, backlog = self.sensor, self.core, self.events, self._backlog
        paused, lent, modelless, lost = Signal(), Signal(), Signal(), Signal()
        m.submodules.sensor = ResetInserter(self.booting)(sensor)
        m.submodules.core, m.submodules.events = core, events
        if self.flash_image:
            forward_flash(m, self, self._flash_reader)
        m.submodules.backlog = ResetInserter(paused)(backlog)
        sensor.lend_pins(m, self)
        wiring.connect(m, backlog.leaving, core.frames)
        m.d.comb += [
            paused.eq(sensor.restart | lent | core.damaged),
            modelless.eq(core.damaged),
            core.restart.eq(paused),
            core.results.ready.eq(1),
            events.restart.eq(paused),
            events.results.valid.eq(core.results.valid),
            events.results.payload.eq(core.results.payload),
        ]

        for pin in reversed(self._teach):  # of two that are low, the first counts
            level = Signal(init=1, name=f"{pin.port}_level")
            m.submodules[f"{pin.port}_sync"] = FFSynchronizer(
                getattr(self, pin.port), level, init=1
            )
            with m.If(~level):
                m.d.comb += core.lesson.eq(lesson_word(teach=1, task=pin.task, index=pin.index))

        if self.link:
            self._add_link(m, platform, self.link, modelless)
            self._add_monitor(m, self.link, lent, lost)
        else:
            wiring.connect(m, sensor.readings, backlog.arriving)
            self._keep_writable(m)
            if self._divisor:
                m.submodules.transmitter = transmitter = Transmitter(divisor=self._divisor)
                m.submodules.announcer = announcer = self._announcer(m)
                wiring.connect(m, announcer.octets, transmitter.octets)
                m.d.comb += self.tx.eq(transmitter.tx)

        returned = stage(m, lent, "was_lent") & ~lent  # so a host can still learn of a loss
        m.d.sync += lost.eq(~sensor.restart & ~returned & ~modelless & (lost | sensor.overrun))
        for place, output in enumerate(self._outputs):
            on = sensor.error | lost | modelless if output.kind == "error" else self._shows(output)
            if self.link and place < MOST_OUTPUTS:
                (row, column), test = divmod(place, PIN_COLUMNS), self.link.pin_test
                on = Mux(test[-1], test[column] & test[PIN_COLUMNS + row], on)
            m.d.sync += getattr(self, output.port).eq(on ^ output.active_low)
        return m

    def _shows(self, output: Output) -> Value:
        if output.kind == "strobe":
            return self.events.strobes[output.task]
        shown = self.events.shown[output.task]
        if output.kind == "code":
            return Mux(shown.known, shown.index + 1, 0)[output.index]
        return shown.known & (shown.index == output.index)

    def _announcer(self, m: Module) -> Announcer:
        announcer = Announcer(self.core.capacity, self._design)
        m.d.comb += announcer.raised.eq(self.events.raised)
        m.d.comb += [a.eq(b) for a, b in zip(announcer.shown, self.events.shown, strict=True)]
        return announcer

    def _add_link(self, m: Module, platform: Any, link: Link, modelless: Signal) -> None:
        core = self.core
        announcer = self._announcer(m)
        # The link's own synchroniser would stop with it.
        m.submodules.rx_sync = FFSynchronizer(self.rx, link.rx, init=1)
        talking = stopped_clock(m, platform, "talking", link.busy | ~link.rx | link.text.valid)
        m.submodules.link = talking(link)
        m.submodules.announcer = ResetInserter(link.talking)(announcer)
        wiring.connect(m, link.write, core.write, self.events.write, announcer.write)
        wiring.connect(m, announcer.octets, link.text)
        m.d.comb += [
            self.tx.eq(link.tx),
            link.idle.eq(core.idle),
            link.frames.ready.eq(core.frames.ready),
            link.results.valid.eq(core.results.valid),
            link.results.payload.eq(core.results.payload),
            modelless.eq(~link.loaded & ~link.booting),
        ]
        with m.If(link.attached):
            if core.capacity.learns:
                m.d.comb += core.lesson.eq(link.lesson)
            m.d.comb += [
                core.restart.eq(link.restart),
                core.frames.valid.eq(link.frames.valid),
                core.frames.payload.eq(link.frames.payload),
                core.results.ready.eq(link.results.ready),
            ]

    def _add_monitor(self, m: Module, link: Link, lent: Signal, lost: Signal) -> None:
        sensor, monitor, results = self.sensor, link.monitor, self.core.results
        m.submodules.tap = tap = Tap(self._setup.channels, self.core.capacity)
        wiring.connect(m, sensor.readings, tap.arriving)
        wiring.connect(m, tap.leaving, self._backlog.arriving)
        wiring.connect(m, tap.tapped, monitor.tapped)
        pads = (getattr(self, f"{each.port}_pad") ^ each.active_low for each in self._outputs)
        m.d.comb += [
            tap.results.valid.eq(results.valid & ~lent),
            tap.results.payload.eq(results.payload),
            tap.restart.eq(sensor.restart),
            # With no model, the readings are still worth streaming.
            tap.paused.eq(sensor.restart | lent & link.loaded),
            monitor.status.eq(Cat(sensor.flags(lost), sensor.identity)),
            monitor.overrun.eq(sensor.overrun),
            monitor.pins.eq(Cat(pads)),
        ]
        with m.If(lent):
            m.d.comb += tap.leaving.ready.eq(1)
        with m.If(~link.attached):
            m.d.comb += [
                results.ready.eq(tap.results.ready | lent),
                self.events.results.valid.eq(results.valid & tap.results.ready),
            ]

        # The sensor runs on while the core is lent, so that comes back between two readings.
        midway = sensor.readings.valid | ~tap.tapped.between
        m.d.sync += lent.eq(link.attached | lent & midway)

    def _keep_writable(self, m: Module) -> None:
        """Tie the core's write port to zeros that synthesis cannot see through.

        It would otherwise fold the model into the logic, and the multipliers would lose the
        registers by which they are timed.
        """
        write = self.core.write
        zeros = Signal(len(write.address) + 1)
        m.d.sync += zeros.eq(zeros.rotate_left(1))
        m.d.comb += [Cat(write.address, write.valid).eq(zeros), write.data.eq(zeros)]
