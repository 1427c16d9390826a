"""The board's end of the wire protocol: from two pins to the ports of a core."""

from amaranth import Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.collector import Collector
from eigenliquid.hw.link.dispatcher import Dispatcher
from eigenliquid.hw.link.gate import Gate
from eigenliquid.hw.link.line import SerialLine
from eigenliquid.hw.link.loader import Loader
from eigenliquid.hw.link.packets import PacketDecoder, PacketEncoder
from eigenliquid.hw.link.store import PAYLOAD_WORDS, RequestStore
from eigenliquid.model.contract import protocol
from eigenliquid.model.contract.capacity import Capacity


class Link(wiring.Component):
    """Serves one request at a time. Any flag from the host cancels the one in progress.

    `key` names the model that the core's RAM starts with. Writes are five clocks apart or more.
    """

    def __init__(self, capacity: Capacity, *, key: bytes, divisor: int) -> None:
        width = protocol.result_bytes(capacity)
        info = protocol.Bitstream(
            payload_words=PAYLOAD_WORDS, result_bytes=width, capacity=capacity
        )
        self._line = SerialLine(divisor=divisor)
        self._store = RequestStore(info=info.pack(), key=key)
        self._collector = Collector(result_bytes=width)
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "frames": Out(stream.Signature(16)),
                "results": In(stream.Signature(signed(8 * width))),
                "write": Out(1),
                "address": Out(24),
                "data": Out(16),
                "restart": Out(1),
                "idle": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.line = line = self._line
        m.submodules.decoder = decoder = PacketDecoder()
        m.submodules.store = store = self._store
        m.submodules.gate = gate = Gate()
        m.submodules.loader = loader = Loader()
        collector, dispatcher, encoder = self._collector, Dispatcher(), PacketEncoder()
        over = Signal()
        m.d.sync += over.eq(decoder.boundary | encoder.done)
        m.submodules.collector = ResetInserter(over)(collector)
        m.submodules.dispatcher = ResetInserter(over)(dispatcher)
        m.submodules.encoder = ResetInserter(over)(encoder)

        # From the pin to a verdict.
        wiring.connect(m, line.incoming, decoder.octets)
        wiring.connect(m, decoder.words, store.words)
        m.d.comb += [
            line.rx.eq(self.rx),
            store.boundary.eq(decoder.boundary),
            store.intact.eq(decoder.intact),
            store.busy.eq(dispatcher.busy),
            store.accept.eq(gate.accept),
            gate.word.eq(decoder.words.payload),
            gate.is_command.eq(store.arriving.command),
            gate.received.eq(store.received),
            gate.same_key.eq(store.same_key),
            gate.follows.eq(store.follows),
            gate.finished.eq(dispatcher.finished),
            gate.underrun.eq(dispatcher.underrun),
            gate.bad_checksum.eq(loader.mismatch),
            dispatcher.judged.eq(gate.judged),
            dispatcher.acting.eq(gate.acting),
            dispatcher.status.eq(gate.status),
            dispatcher.state.eq(gate.state),
        ]

        # The core's streams.
        wiring.connect(m, dispatcher.read, store.read)
        wiring.connect(m, dispatcher.frames, wiring.flipped(self.frames))
        wiring.connect(m, wiring.flipped(self.results), collector.results)
        m.d.comb += [
            collector.count.eq(decoder.words.payload),
            collector.load.eq(store.arriving.results),
            collector.enable.eq(dispatcher.collect),
            dispatcher.satisfied.eq(collector.satisfied),
            dispatcher.heartbeat.eq(line.heartbeat),
        ]
        m.d.sync += [
            dispatcher.core_idle.eq(self.idle & ~self.results.valid),
            self.restart.eq(dispatcher.restart | ~gate.loaded),
        ]

        # The core's write port.
        m.d.comb += [
            loader.word.eq(decoder.words.payload),
            loader.arriving.eq(store.arriving),
            loader.clear.eq(gate.acting.begin),
            loader.step.eq(dispatcher.step),
            loader.data.eq(self.data),
            self.write.eq(dispatcher.step & gate.acting.write),
            self.address.eq(loader.address),
            self.data.eq(store.read.word),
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
        return m
