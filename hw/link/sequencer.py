"""Carries out one request and composes its reply."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.link.gate import Commands
from eigenliquid.hw.link.splitter import Splitter
from eigenliquid.hw.link.store import Reading, Section


class Sequencer(wiring.Component):
    """From `judged`: the reply's head, then the work, then status and state. A reset ends it.

    The work passes the payload to `frames`, or strobes `step` for each word of a load, and lasts
    until the collector is `satisfied` too. It is `starved` if the core is `dormant` from one
    `beat` to the next. `finished` strobes as it ends.
    """

    judged: In(1)
    acting: In(Commands)
    status: In(3)
    state: In(2)
    busy: Out(1)
    read: Out(Reading())
    octets: Out(stream.Signature(8))
    restart: Out(1)
    frames: Out(stream.Signature(16))
    step: Out(1)
    collect: Out(1)
    satisfied: In(1)
    dormant: In(1)
    beat: In(1)
    starved: Out(1)
    finished: Out(1)
    complete: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        read, acting = self.read, self.acting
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

        trailer = self.state << 8 | self.status
        m.d.comb += [
            splitter.word.eq(Mux(closing, trailer, read.word)),
            self.frames.payload.eq(read.word),
        ]
        m.d.sync += [
            infers.eq(acting.start | acting.run),
            loads.eq(acting.begin | acting.write | acting.commit),
            self.restart.eq(acting.start & quoting & (read.section == Section.TAG)),
            self.collect.eq(working & infers),
            self.step.eq(read.fetched & working & loads),
            splitter.start.eq(read.fetched & quoting | close),
            taken.eq(self.frames.valid & self.frames.ready),
            self.frames.valid.eq(
                working & (read.fetched & infers | self.frames.valid & ~self.frames.ready)
            ),
            read.advance.eq(splitter.done & quoting | self.step | taken),
            read.start.eq(0),
            close.eq(self.finished),
            self.finished.eq(0),
        ]

        def read_section(section: Section) -> None:
            m.d.sync += [read.section.eq(section), read.start.eq(1)]

        with m.If(self.judged):
            m.d.sync += [self.busy.eq(1), quoting.eq(1)]
            read_section(Section.TAG)
        with m.If(read.exhausted & quoting):
            with m.If(read.section == Section.TAG):
                read_section(Section.HELD)
            with m.Elif((read.section == Section.HELD) & acting.info):
                read_section(Section.INFO)
            with m.Elif(infers | loads):
                m.d.sync += [quoting.eq(0), working.eq(1)]
                read_section(Section.PAYLOAD)
            with m.Else():
                m.d.sync += [quoting.eq(0), close.eq(1)]

        with m.If(read.exhausted & working):
            m.d.sync += fed.eq(1)
        with m.If(working & (fed & (self.satisfied | loads) | self.starved)):
            m.d.sync += [working.eq(0), self.finished.eq(1)]

        stalled = Signal()
        m.d.sync += stalled.eq((stalled | self.beat) & fed & self.dormant)
        with m.If(stalled & self.beat):
            m.d.sync += self.starved.eq(1)

        with m.If(close):
            m.d.sync += closing.eq(1)
        with m.If(closing & splitter.done):
            m.d.sync += [closing.eq(0), self.complete.eq(1)]
        return m
