"""The board's end of the wire protocol: from two pins to the ports of a core."""

from amaranth import Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.collector import Collector
from eigenliquid.hw.link.framing import Deframer, Framer
from eigenliquid.hw.link.gate import Gate
from eigenliquid.hw.link.line import Line
from eigenliquid.hw.link.loader import Loader
from eigenliquid.hw.link.sequencer import Sequencer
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
        self._line = Line(divisor=divisor)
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
        m.submodules.deframer = deframer = Deframer()
        m.submodules.store = store = self._store
        m.submodules.gate = gate = Gate()
        m.submodules.loader = loader = Loader()
        collector, sequencer, framer = self._collector, Sequencer(), Framer()
        over = Signal()
        m.d.sync += over.eq(deframer.boundary | framer.done)
        m.submodules.collector = ResetInserter(over)(collector)
        m.submodules.sequencer = ResetInserter(over)(sequencer)
        m.submodules.framer = ResetInserter(over)(framer)

        # From the pin to a verdict.
        wiring.connect(m, line.incoming, deframer.octets)
        wiring.connect(m, deframer.words, store.words)
        m.d.comb += [
            line.rx.eq(self.rx),
            store.boundary.eq(deframer.boundary),
            store.intact.eq(deframer.intact),
            store.busy.eq(sequencer.busy),
            store.accept.eq(gate.accept),
            gate.word.eq(deframer.words.payload),
            gate.is_command.eq(store.arriving.command),
            gate.received.eq(store.received),
            gate.same_key.eq(store.same_key),
            gate.follows.eq(store.follows),
            gate.finished.eq(sequencer.finished),
            gate.starved.eq(sequencer.starved),
            gate.bad_checksum.eq(loader.mismatch),
            sequencer.judged.eq(gate.judged),
            sequencer.acting.eq(gate.acting),
            sequencer.status.eq(gate.status),
            sequencer.state.eq(gate.state),
        ]

        # The core's streams.
        wiring.connect(m, sequencer.read, store.read)
        wiring.connect(m, sequencer.frames, wiring.flipped(self.frames))
        wiring.connect(m, wiring.flipped(self.results), collector.results)
        m.d.comb += [
            collector.count.eq(deframer.words.payload),
            collector.load.eq(store.arriving.results),
            collector.enable.eq(sequencer.collect),
            sequencer.satisfied.eq(collector.satisfied),
            sequencer.beat.eq(line.beat),
        ]
        m.d.sync += [
            sequencer.dormant.eq(self.idle & ~self.results.valid),
            self.restart.eq(sequencer.restart | ~gate.loaded),
        ]

        # The core's write port.
        m.d.comb += [
            loader.word.eq(deframer.words.payload),
            loader.arriving.eq(store.arriving),
            loader.clear.eq(gate.acting.begin),
            loader.step.eq(sequencer.step),
            loader.data.eq(self.data),
            self.write.eq(sequencer.step & gate.acting.write),
            self.address.eq(loader.address),
            self.data.eq(store.read.word),
        ]

        # The reply, to which the sequencer and the collector add in turn.
        own, results = sequencer.octets, collector.octets
        wiring.connect(m, framer.octets, line.outgoing)
        m.d.comb += [
            framer.content.valid.eq(own.valid | results.valid),
            framer.content.payload.eq(Mux(results.valid, results.payload, own.payload)),
            own.ready.eq(framer.content.ready),
            results.ready.eq(framer.content.ready),
            framer.finish.eq(sequencer.complete),
            line.busy.eq(sequencer.busy),
            self.tx.eq(line.tx),
        ]
        return m
