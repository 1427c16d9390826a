"""The stream that follows WATCH, as model/contract/listener.py describes it."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.signatures import SPARE_RAM, TAPPED
from eigenliquid.hw.state_machine import one_hot
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.listener import (
    MOST_RESULT_WORDS,
    Listener,
    StreamFlag,
    result_pieces,
)
from eigenliquid.model.contract.protocol import result_bytes


def streamed_result_words(capacity: Capacity) -> int:
    """The most 16-bit words that a result takes in the stream."""
    return (capacity.tasks * (capacity.classes + 2) + 1) * result_pieces(result_bytes(capacity))


class Monitor(wiring.Component):
    """Copies readings and results into the `spare` words of a RAM, and sends them from there.

    The readings wait in a ring, and a result in the words above it, if there are enough of those.
    What finds no room is dropped and flagged.

    Ports:
        status, overrun: the sensor's.
        period: a strobe, which ends a packet as soon as it may end.
        octets, finish, done: to and from a `PacketEncoder`.
    """

    def __init__(self, listener: Listener, capacity: Capacity, spare: range) -> None:
        self._listener = listener
        ring = 32 if listener.channels <= 8 else 64
        self._ring, self._buffer = spare[:ring], spare[ring:][:MOST_RESULT_WORDS]
        self._result_words = streamed_result_words(capacity)
        super().__init__(
            {
                "tapped": In(TAPPED),
                "status": In(16),
                "overrun": In(1),
                "pins": In(len(listener.outputs)),
                "enabled": In(1),
                "period": In(1),
                "ram": Out(SPARE_RAM),
                "octets": Out(stream.Signature(8)),
                "finish": Out(1),
                "done": In(1),
            }
        )
        self._head, self._tail = Signal(range(ring)), Signal(range(ring))
        self._filled = Signal(range(min(self._result_words, MOST_RESULT_WORDS)))
        self._sent = Signal.like(self._filled)
        self._held = Signal()  # a whole result waits
        self._flags = {flag: Signal(name=str(flag.name).lower()) for flag in StreamFlag}
        self._news: dict[StreamFlag, Value] = {}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        paused = self.tapped.paused
        self._news = {StreamFlag.PERIOD: self.period, StreamFlag.AFRESH: paused}
        m.d.comb += self.ram.written.eq(self.tapped.word)
        self._keep_results(m)
        flushing = self._keep_readings(m)
        self._send(m, flushing)
        with m.If(flushing):
            m.d.sync += [self._head.eq(0), self._tail.eq(0)]
        with m.If(paused | ~self.enabled):
            self._release(m)
        return m

    def _keep_results(self, m: Module) -> None:
        tapped, missed = self.tapped, Signal()
        refused = self._held | missed | ~self.enabled | (self._result_words > len(self._buffer))
        m.d.sync += missed.eq(tapped.in_result & refused & ~tapped.ends_result & ~tapped.paused)
        self._news[StreamFlag.RESULT_LOST] = missed
        m.d.comb += self.ram.write_at.eq(self._buffer.start + self._filled)
        with m.If(tapped.of_result & ~refused):
            m.d.comb += self.ram.writes.eq(1)
            m.d.sync += [self._filled.eq(self._filled + 1), self._held.eq(tapped.ends_result)]

    def _keep_readings(self, m: Module) -> Value:
        """Returns whether the ring is being emptied, until the next reading begins."""
        tapped, skipping, full = self.tapped, Signal(), self._waiting().all()
        unfinished = skipping & (tapped.of_reading | ~tapped.between)
        m.d.sync += skipping.eq(~self.enabled | full | self.overrun | unfinished)
        self._news[StreamFlag.READINGS_LOST] = skipping
        flushing = tapped.paused | skipping
        with m.If(~tapped.of_result):
            m.d.comb += self.ram.write_at.eq(self._ring.start + self._head)
        with m.If(tapped.of_reading & ~flushing & self._listener.has_readings):
            m.d.comb += self.ram.writes.eq(1)
            m.d.sync += self._head.eq(self._head + 1)
        return flushing

    def _waiting(self) -> Value:
        return (self._head - self._tail)[: len(self._head)]

    def _release(self, m: Module) -> None:
        m.d.sync += [self._held.eq(0), self._filled.eq(0), self._sent.eq(0)]
        m.d.sync += self._flags[StreamFlag.UNFINISHED].eq(0)

    def _send(self, m: Module, flushing: Value) -> None:
        flags, octets, between = self._flags, self.octets, self.tapped.between
        in_result, afresh = flags[StreamFlag.RESULT], flags[StreamFlag.AFRESH]
        broken = afresh | flags[StreamFlag.READINGS_LOST]
        empty, crowded = self._head == self._tail, self._waiting()[-1]
        m.d.comb += self.ram.read_at.eq(
            Mux(in_result, self._buffer.start + self._sent, self._ring.start + self._tail)
        )

        number, length = Signal(8), self._listener.trailer_bytes
        trailer = Cat(number, *flags.values(), Const(0, 8 - len(flags)), self.status, self.pins)
        place = Signal(range(2 + length))  # a word's two bytes, and then the trailer's
        whole = Cat(self.ram.fetched, trailer)
        m.d.comb += octets.payload.eq(Array(whole[8 * k :][:8] for k in range(2 + length))[place])
        taken = octets.valid & octets.ready
        with m.If(taken):
            m.d.sync += place.eq(place + 1)
        told = taken & (place == 3)
        m.d.sync += [flags[flag].eq(now | flags[flag] & ~told) for flag, now in self._news.items()]

        with one_hot(m) as machine:

            def close() -> None:
                m.d.sync += place.eq(2)
                machine.go("TRAILER")

            with machine.state("CHOOSE"):
                m.d.sync += in_result.eq(self._held & ~crowded)
                with m.If(self.enabled):
                    machine.go("JUDGE")
            with machine.state("JUDGE"):
                m.d.sync += place.eq(0)
                with m.If(~self.enabled):
                    machine.go("CHOOSE")
                with m.Elif(in_result):
                    with m.If(afresh | self._held & crowded):
                        m.d.sync += flags[StreamFlag.UNFINISHED].eq(~afresh)
                        close()
                    with m.Elif(~self._held):
                        close()
                    with m.Else():
                        machine.go("FETCH")
                with m.Elif(~broken & ~empty):
                    machine.go("FETCH")
                with m.Elif(
                    Mux(broken, ~flushing, between & self._held)
                    | flags[StreamFlag.PERIOD] & (broken | between)
                ):
                    close()
            for state, following in (("FETCH", "FETCHED"), ("FETCHED", "WORD")):
                with machine.state(state):
                    machine.go(following)
            with machine.state("WORD"):
                m.d.comb += octets.valid.eq(self.enabled)
                with m.If(taken & place[0]):
                    self._advance(m, in_result, broken)
                with m.If(taken & place[0] | ~self.enabled):
                    machine.go("JUDGE")
            with machine.state("TRAILER"):
                m.d.comb += octets.valid.eq(self.enabled)
                with m.If(taken & (place == 1 + length) | ~self.enabled):
                    m.d.sync += number.eq(number + 1)
                    machine.go("CRC")
            with machine.state("CRC"):
                m.d.comb += self.finish.eq(self.enabled)
                with m.If(self.done | ~self.enabled):
                    machine.go("CHOOSE")

    def _advance(self, m: Module, in_result: Value, broken: Value) -> None:
        """Past the word that has been sent, unless it was thrown away meanwhile."""
        with m.If(in_result & self._held):
            following = (self._sent + 1)[: len(self._sent)]
            m.d.sync += self._sent.eq(following)
            with m.If(following == self._filled):
                self._release(m)
        with m.Elif(~in_result & ~broken):
            m.d.sync += self._tail.eq(self._tail + 1)
