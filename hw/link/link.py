"""The board's end of the wire protocol: from two pins to the ports of a core."""

from dataclasses import replace

from amaranth import Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.boot import FLASH_PINS, forward_flash
from eigenliquid.hw.core.readout import result_layout
from eigenliquid.hw.link.collector import Collector
from eigenliquid.hw.link.dispatcher import Dispatcher
from eigenliquid.hw.link.gate import Gate
from eigenliquid.hw.link.keeper import InFlash, Keeper
from eigenliquid.hw.link.line import SerialLine
from eigenliquid.hw.link.loader import Loader
from eigenliquid.hw.link.monitor import Monitor
from eigenliquid.hw.link.packets import PacketDecoder, PacketEncoder
from eigenliquid.hw.link.store import RequestStore, payload_room
from eigenliquid.hw.ports import LESSON, WRITE
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import protocol
from eigenliquid.model.contract.flash_slots import TO_FLASH
from eigenliquid.model.contract.listener import PERIODS_OF_PATIENCE, PIN_TEST, Listener

_SETTLING_CLOCKS = 15  # for a byte to pass the decoder, and a flag to start a request


class Link(wiring.Component):
    """Serves one request at a time. Any flag from the host cancels the one in progress.

    `key` names the model that the core's RAM starts with, if any. Writes are five clocks apart or
    more.

    With slots `in_flash`, which start as `flash_image`, it has the flash's pins. It is deaf while
    it is `booting` from them.

    With a `listener`, the UART sends `text` unless it is `talking` to a host: from a sound request
    until the board's patience has run out, and for as long as no model is `loaded`. The host has
    the core only while it is `attached`, which takes a request that is accepted. After WATCH the
    `monitor` streams, and the host's next byte gives the core back. INFO holds the monitor's
    `status`, as it is at that moment. `pin_test` is WATCH's address, if that has `PIN_TEST`. Unless
    it is `busy`, its clock may stop until `rx` falls or there is text.

    For a core that learns, `lesson` is the address of the last START.
    """

    def __init__(
        self,
        capacity: Capacity,
        *,
        key: bytes | None,
        divisor: int,
        listener: Listener | None = None,
        clock_hz: float = 0,
        in_flash: InFlash | None = None,
    ) -> None:
        width = protocol.result_bytes(capacity)
        about = protocol.Bitstream(
            payload_words=0, result_bytes=width, capacity=capacity, listener=listener
        )
        room = payload_room(replace(about, slots=in_flash and protocol.Slots(b"", 1, 1)).pack())
        about = replace(about, payload_words=len(room) - protocol.CRC_WORDS)
        self._keeper = in_flash and Keeper(in_flash, about)
        self._gate = Gate(preloaded=in_flash.preloaded if in_flash else key is not None)
        self.flash_image = self._keeper.flash_image if self._keeper else b""
        self.start_up_cycles = self._keeper.start_up_cycles if self._keeper else 0
        info = replace(about, slots=self._keeper and self._keeper.slots).pack()
        key = key or bytes(protocol.KEY_BYTES)
        self._store = RequestStore(info=info, key=key, has_status=listener is not None)
        self._collector = Collector(result_bytes=width)
        self._shared, self.divisor, self.fast_divisor = listener is not None, divisor, divisor
        if listener:
            self.monitor = Monitor(listener, capacity, room)
            self._period_bits = round(listener.period * clock_hz / divisor)
            self.fast_divisor = round(clock_hz / listener.stream_baud)
        self.line = SerialLine(divisor=divisor, fast_divisor=self.fast_divisor)
        sharing = {"text": In(stream.Signature(8)), "pin_test": Out(24)}
        sharing |= {name: Out(1) for name in ("talking", "attached", "loaded", "busy")}
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "frames": Out(stream.Signature(signed(16))),
                "results": In(stream.Signature(result_layout(capacity))),
                "write": Out(WRITE),
                "restart": Out(1),
                "idle": In(1),
                "booting": Out(1),
                **(FLASH_PINS if in_flash else {}),
                **(sharing if self._shared else {}),
            }
            | ({"lesson": Out(LESSON)} if capacity.learns else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.line = line = self.line
        m.submodules.decoder = decoder = PacketDecoder()
        m.submodules.store = store = self._store
        m.submodules.gate = gate = self._gate
        m.submodules.loader = loader = Loader()
        collector, dispatcher, encoder = self._collector, Dispatcher(), PacketEncoder()
        over = Signal()
        m.d.sync += over.eq(decoder.packets.boundary | encoder.done)
        m.submodules.collector = ResetInserter(over)(collector)
        m.submodules.dispatcher = ResetInserter(over)(dispatcher)
        m.submodules.encoder = ResetInserter(over)(encoder)

        # From the pin to a verdict.
        wiring.connect(m, line.incoming, decoder.octets)
        wiring.connect(m, decoder.packets, store.packets)
        wiring.connect(m, store.header, gate.header, loader.header, collector.header)
        wiring.connect(m, store.arrival, gate.arrival)
        wiring.connect(m, gate.request, dispatcher.request)
        m.d.comb += [line.rx.eq(self.rx | self.booting), store.busy.eq(dispatcher.busy)]

        # The core's streams.
        wiring.connect(m, dispatcher.read, store.read)
        wiring.connect(m, dispatcher.frames, wiring.flipped(self.frames))
        wiring.connect(m, dispatcher.collection, collector.collection)
        m.d.comb += [
            collector.results.valid.eq(self.results.valid),
            collector.results.payload.eq(self.results.payload.data),
            self.results.ready.eq(collector.results.ready),
            dispatcher.heartbeat.eq(line.heartbeat),
        ]
        m.d.sync += [
            dispatcher.core_idle.eq(self.idle & ~self.results.valid),
            self.restart.eq(dispatcher.restart | ~gate.loaded),
        ]

        if "lesson" in self.signature.members:
            with m.If(dispatcher.restart | ~gate.loaded):
                m.d.sync += self.lesson.eq(Mux(gate.loaded, loader.address, 0))

        # The core's write port.
        wiring.connect(m, dispatcher.load, loader.load)
        m.d.comb += [
            self.write.valid.eq(dispatcher.load.step & gate.request.acting.write),
            self.write.address.eq(loader.address),
            self.write.data.eq(dispatcher.load.data),
            gate.bad_checksum.eq(loader.mismatch),
        ]

        # The reply, to which the dispatcher and the collector add in turn.
        own, results = dispatcher.octets, collector.octets
        wiring.connect(m, encoder.octets, line.outgoing)
        m.d.comb += [
            encoder.content.valid.eq(own.valid | results.valid),
            encoder.content.payload.eq(Mux(results.valid, results.payload, own.payload)),
            own.ready.eq(encoder.content.ready),
            results.ready.eq(encoder.content.ready),
            encoder.finish.eq(dispatcher.complete),
            line.busy.eq(dispatcher.busy),
            self.tx.eq(line.tx),
        ]
        if self._shared:
            watching, expired = self._share(m, gate, dispatcher.busy)
            with m.If(decoder.packets.boundary | expired):
                m.d.sync += watching.eq(0)
            with m.Elif(encoder.done & gate.request.acting.watch):
                m.d.sync += watching.eq(1)
            with m.If(watching):
                m.d.sync += over.eq(decoder.packets.boundary | encoder.done | expired)
                m.d.comb += self.pin_test.eq(Mux(loader.address & PIN_TEST, loader.address, 0))
                self._stream(m, encoder)
        if self._keeper:
            self._keep(m, self._keeper, decoder, dispatcher, loader.address)
        return m

    def _keep(
        self, m: Module, keeper: Keeper, decoder: PacketDecoder, dispatcher: Dispatcher, at: Value
    ) -> None:
        """The flash takes the place of the core for some requests, and of the host for a replay."""
        m.submodules.keeper = keeper
        forward_flash(m, self, keeper)
        line, words, results = self.line, dispatcher.frames, self._collector.results
        m.d.comb += [
            keeper.busy.eq(dispatcher.busy),
            keeper.loaded.eq(self._gate.loaded),
            keeper.words.payload.eq(words.payload),
            keeper.answers.ready.eq(results.ready),
            self.booting.eq(keeper.booting),
            # A heartbeat at start-up would spoil the first line of text.
            line.busy.eq(Mux(keeper.booting, not self._shared, dispatcher.busy | keeper.replaying)),
        ]
        with m.If(stage(m, (at & TO_FLASH).any(), "to_flash")):
            m.d.comb += [
                keeper.words.valid.eq(words.valid),
                words.ready.eq(keeper.words.ready),
                self.frames.valid.eq(0),
                results.valid.eq(keeper.answers.valid),
                results.payload[:8].eq(keeper.answers.payload),
            ]
        with m.If(keeper.replaying):
            wiring.connect(m, keeper.replayed, decoder.octets)
            m.d.comb += line.outgoing.valid.eq(0)

    def _share(self, m: Module, gate: Gate, working: Value) -> tuple[Signal, Value]:
        """Returns a register for whether a host is watching, and whether it has gone."""
        m.submodules.monitor = self.monitor
        line, watching, arrival = self.line, Signal(), gate.arrival
        bit, periods = Signal(range(self._period_bits)), Signal(range(PERIODS_OF_PATIENCE + 1))
        # The requests of a load from the flash leave no host to wait for.
        expired, still_there = periods[-1] | self.booting, watching & line.receiving
        with m.If(self.talking & line.tick):
            m.d.sync += bit.eq(bit + 1)
        m.d.sync += self.monitor.period.eq(self.talking & line.tick & bit.all())
        with m.If(arrival.received | working | still_there):
            m.d.sync += periods.eq(0)
        with m.Elif(self.monitor.period & ~expired):
            m.d.sync += periods.eq(periods + 1)
        m.d.sync += [
            self.talking.eq(arrival.received | ~gate.loaded | self.talking & ~expired),
            self.attached.eq(
                arrival.accept | ~gate.loaded | self.attached & ~expired & ~still_there
            ),
        ]
        m.d.comb += [
            self._store.status.eq(self.monitor.status),
            gate.abandon.eq(~self.attached),
            gate.streams.eq(1),
            self.loaded.eq(gate.loaded),
        ]
        settling = Signal(range(_SETTLING_CLOCKS + 1), init=_SETTLING_CLOCKS)
        m.d.sync += settling.eq(settling - settling.any())
        with m.If(line.receiving | ~self.rx | self.talking | self.booting):
            m.d.sync += settling.eq(_SETTLING_CLOCKS)
        m.d.comb += self.busy.eq(settling.any() | line.sending | line.fast)
        wiring.connect(m, self.monitor.ram, self._store.spare)
        with m.If(~self.talking):
            m.d.comb += [
                line.outgoing.valid.eq(self.text.valid),
                line.outgoing.payload.eq(self.text.payload),
                self.text.ready.eq(line.outgoing.ready),
            ]
        return watching, expired

    def _stream(self, m: Module, encoder: PacketEncoder) -> None:
        """Lend the monitor the RAM, the encoder and the line."""
        monitor = self.monitor
        m.d.comb += [
            self._store.busy.eq(1),
            self._store.lent.eq(1),
            self.line.hurry.eq(1),
            monitor.enabled.eq(self.line.fast),
            encoder.content.valid.eq(monitor.octets.valid),
            encoder.content.payload.eq(monitor.octets.payload),
            monitor.octets.ready.eq(encoder.content.ready),
            encoder.finish.eq(monitor.finish),
            monitor.done.eq(encoder.done),
        ]
