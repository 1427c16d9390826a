"""The two pins, with the heartbeat that tells a host the board is still at work."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.uart import Receiver, Transmitter
from eigenliquid.model.contract.protocol import HEARTBEAT, HEARTBEAT_BITS


class SerialLine(wiring.Component):
    """A UART that sends HEARTBEAT after a long silence of its own while it receives or is `busy`.

    `heartbeat` strobes each time, and `tick` once in each bit time. `outgoing` is registered once
    more on its way to the pin. `fast` follows `hurry` once the last stop bit is over, and then bits
    are sent in `fast_divisor` clocks.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)
    incoming: Out(stream.Signature(8, always_ready=True))
    outgoing: In(stream.Signature(8))
    busy: In(1)
    heartbeat: Out(1)
    tick: Out(1)
    receiving: Out(1)
    sending: Out(1)
    hurry: In(1)
    fast: Out(1)

    def __init__(self, *, divisor: int, fast_divisor: int | None = None) -> None:
        self._receiver = Receiver(divisor=divisor)
        self._transmitter = Transmitter(divisor=divisor, fast_divisor=fast_divisor)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        m.submodules.transmitter = transmitter = self._transmitter
        wiring.connect(m, receiver.octets, wiring.flipped(self.incoming))
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.tick.eq(transmitter.tick),
            self.receiving.eq(receiver.active),
            transmitter.fast.eq(self.fast),
        ]

        waiting = transmitter.octets
        m.d.comb += self.sending.eq(waiting.valid | ~waiting.ready)
        with m.If(transmitter.tick & ~self.sending):
            m.d.sync += self.fast.eq(self.hurry)
        silence = Signal(range(HEARTBEAT_BITS + 1))
        overdue = silence[-1]
        with m.If(waiting.valid):
            m.d.sync += silence.eq(0)
        with m.Elif(transmitter.tick & (self.busy | receiver.active)):
            m.d.sync += silence.eq(silence + 1)

        m.d.comb += self.outgoing.ready.eq(~waiting.valid)
        m.d.sync += self.heartbeat.eq(overdue & ~waiting.valid)
        with m.If(~waiting.valid):
            m.d.sync += [
                waiting.valid.eq(self.outgoing.valid | overdue),
                waiting.payload.eq(Mux(self.outgoing.valid, self.outgoing.payload, HEARTBEAT)),
            ]
        with m.Elif(waiting.ready):
            m.d.sync += waiting.valid.eq(0)
        return m
