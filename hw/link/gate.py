"""Which requests may act, and the state of the board that decides it."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.signatures import (
    ARRIVAL,
    HEADER,
    REQUEST,
    Commands,
)
from eigenliquid.model.contract.protocol import Command, Status


class Gate(wiring.Component):
    """Judges a request as it arrives, and passes it on two clocks later.

    One that may act is accepted unless it is INFO or WATCH, which only a board that `streams`
    knows. It can be continued only once it has finished with no underrun and no `bad_checksum`, and
    not after `abandon`. No model is `loaded` during a load, nor before the first unless the core is
    `preloaded`.
    """

    header: In(HEADER)
    arrival: In(ARRIVAL)
    request: Out(REQUEST)
    bad_checksum: In(1)
    abandon: In(1)
    streams: In(1)
    loaded: Out(1)

    def __init__(self, *, preloaded: bool = True) -> None:
        self._preloaded = preloaded
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, arrival, request = self.header.word, self.arrival, self.request
        # A reset leaves the core's RAM as it is, so it must not make half a model look whole.
        loaded, continuable = Signal(init=self._preloaded, reset_less=True), Signal()
        m.d.comb += [self.loaded.eq(loaded), request.state.eq(Cat(continuable, loaded))]

        code = Signal(3)
        too_large = Signal()
        asked = Signal(Commands)
        with m.If(self.header.arriving.command):
            m.d.sync += [code.eq(word), too_large.eq(word[len(code) :].any())]
        m.d.sync += asked.eq(Cat((code == command) & ~too_large for command in Command))
        with m.If(~self.streams):
            m.d.sync += asked.watch.eq(0)

        def registered(name: str, value: Value) -> Signal:
            signal = Signal(name=name)
            m.d.sync += signal.eq(value)
            return signal

        # The header is whole long before the packet ends, so these have time to settle.
        infers = registered("infers", asked.start | asked.run)
        writes = registered("writes", asked.write | asked.commit)
        in_order = registered("in_order", continuable & arrival.follows)
        refusals = {
            Status.UNKNOWN_COMMAND: ~asked.as_value().any(),
            Status.NO_MODEL: infers & ~loaded,
            Status.WRONG_MODEL: (infers | writes) & ~arrival.same_key,
            Status.OUT_OF_ORDER: asked.run & ~in_order | writes & (~in_order | loaded),
        }
        refusals = {why: registered(why.name.lower(), due) for why, due in refusals.items()}
        allowed = registered("allowed", ~Cat(refusals.values()).any())

        m.d.sync += [
            arrival.accept.eq(arrival.received & allowed & ~asked.info & ~asked.watch),
            request.valid.eq(registered("judging", arrival.received)),
        ]
        with m.If(arrival.received):
            m.d.sync += [
                request.acting.eq(asked.as_value() & allowed.replicate(len(Command))),
                request.status.eq(Status.OK),
            ]
            for why, due in reversed(refusals.items()):
                with m.If(due):
                    m.d.sync += request.status.eq(why)

        with m.If(arrival.accept):
            m.d.sync += [continuable.eq(0), loaded.eq(loaded & ~request.acting.begin)]
        with m.If(request.finished):
            with m.If(request.underrun):
                m.d.sync += request.status.eq(Status.UNDERRUN)
            with m.Elif(request.acting.commit & self.bad_checksum):
                m.d.sync += request.status.eq(Status.BAD_CHECKSUM)
            with m.Elif(request.acting.commit):
                m.d.sync += loaded.eq(1)
            with m.Else():
                m.d.sync += continuable.eq(1)
        with m.If(self.abandon):
            m.d.sync += continuable.eq(0)
        return m
