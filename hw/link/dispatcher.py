"""Carries out one request and composes its reply."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.signatures import (
    COLLECTION,
    LOAD,
    REQUEST,
)
from eigenliquid.hw.link.splitter import Splitter
from eigenliquid.hw.link.store import Reading, Section


class Dispatcher(wiring.Component):
    """For each `request`: the reply's head, then the work, then status and state.

    The work passes the payload to `frames` or to `load`, and lasts until the results have been
    collected too. It is an underrun if `core_idle` holds from one `heartbeat` to the next. The
    reply is then `complete`, until a reset.
    """

    request: In(REQUEST)
    read: Out(Reading())
    frames: Out(stream.Signature(signed(16)))
    load: Out(LOAD)
    collection: Out(COLLECTION)
    octets: Out(stream.Signature(8))
    restart: Out(1)
    core_idle: In(1)
    heartbeat: In(1)
    busy: Out(1)
    complete: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        read, request, acting = self.read, self.request, self.request.acting
        m.submodules.splitter = splitter = Splitter(length=2)
        wiring.connect(m, splitter.octets, wiring.flipped(self.octets))

        # The three phases, one after another.
        quoting = Signal()  # copying a section of the store into the reply
        working = Signal()
        closing = Signal()
        infers, loads = Signal(), Signal()
        fed = Signal()
        close = Signal()
        taken = Signal()

        trailer = request.state << 8 | request.status
        m.d.comb += [
            splitter.word.eq(Mux(closing, trailer, read.word)),
            self.frames.payload.eq(read.word),
            self.load.data.eq(read.word),
            self.load.clear.eq(acting.begin),
        ]
        m.d.sync += [
            infers.eq(acting.start | acting.run),
            loads.eq(acting.begin | acting.write | acting.commit),
            self.restart.eq(acting.start & quoting & (read.section == Section.TAG)),
            self.collection.enable.eq(working & infers),
            self.load.step.eq(read.fetched & working & loads),
            splitter.start.eq(read.fetched & quoting | close),
            taken.eq(self.frames.valid & self.frames.ready),
            self.frames.valid.eq(
                working & (read.fetched & infers | self.frames.valid & ~self.frames.ready)
            ),
            read.advance.eq(splitter.done & quoting | self.load.step | taken),
            read.start.eq(0),
        ]

        last_quote = Signal()
        m.d.sync += last_quote.eq(
            Mux(acting.info, read.section == Section.INFO, read.section == Section.HELD)
        )
        with m.If(request.valid):
            m.d.sync += [self.busy.eq(1), quoting.eq(1), read.start.eq(1)]
        with m.If(read.exhausted & quoting):
            following = Mux(last_quote, Section.PAYLOAD, read.section.as_value() + 1)
            m.d.sync += [
                read.section.as_value().eq(following),
                read.start.eq(1),
                quoting.eq(~last_quote),
            ]

        quoted, spent = Signal(), Signal()
        m.d.sync += [
            quoted.eq(read.exhausted & quoting & last_quote),
            working.eq(quoted & (infers | loads) | working & ~spent),
            fed.eq(fed | read.exhausted & working),
            spent.eq(fed & (self.collection.satisfied | loads) | request.underrun),
            request.finished.eq(working & spent),
            close.eq(request.finished | quoted & ~(infers | loads)),
        ]

        stalled = Signal()
        m.d.sync += stalled.eq((stalled | self.heartbeat) & fed & self.core_idle)
        with m.If(stalled & self.heartbeat):
            m.d.sync += request.underrun.eq(1)

        with m.If(close):
            m.d.sync += closing.eq(1)
        with m.If(closing & splitter.done):
            m.d.sync += [closing.eq(0), self.complete.eq(1)]
        return m
