"""Which requests may act, and the state of the board that decides it."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.contract.protocol import Command, Status

# One bit for each command, of which at most one is set.
Commands = data.StructLayout({command.name.lower(): 1 for command in Command})


class Gate(wiring.Component):
    """Judges a request as it is `received`, and strobes `judged` two clocks later.

    A request that passes sets its bit of `acting`. Unless it is INFO it also strobes `accept`,
    and can be continued only once it has `finished` without `underrun` or `bad_checksum`.
    """

    word: In(16)
    is_command: In(1)
    received: In(1)
    same_key: In(1)
    follows: In(1)
    finished: In(1)
    underrun: In(1)
    bad_checksum: In(1)
    judged: Out(1)
    accept: Out(1)
    acting: Out(Commands)
    status: Out(3)
    state: Out(2)
    loaded: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A reset leaves the core's RAM as it is, so it must not make half a model look whole.
        loaded = Signal(init=1, reset_less=True)
        continuable = Signal()
        m.d.comb += [self.loaded.eq(loaded), self.state.eq(Cat(continuable, loaded))]

        code = Signal(3)
        too_large = Signal()
        asked = Signal(Commands)
        with m.If(self.is_command):
            m.d.sync += [code.eq(self.word), too_large.eq(self.word[len(code) :].any())]
        m.d.sync += asked.eq(Cat((code == command) & ~too_large for command in Command))

        def registered(name: str, value: Value) -> Signal:
            signal = Signal(name=name)
            m.d.sync += signal.eq(value)
            return signal

        # The header is whole long before the packet ends, so these have time to settle.
        infers = registered("infers", asked.start | asked.run)
        writes = registered("writes", asked.write | asked.commit)
        in_order = registered("in_order", continuable & self.follows)
        refusals = {
            Status.UNKNOWN_COMMAND: ~asked.as_value().any(),
            Status.NO_MODEL: infers & ~loaded,
            Status.WRONG_MODEL: (infers | writes) & ~self.same_key,
            Status.OUT_OF_ORDER: asked.run & ~in_order | writes & (~in_order | loaded),
        }
        refusals = {why: registered(why.name.lower(), due) for why, due in refusals.items()}
        allowed = registered("allowed", ~Cat(refusals.values()).any())

        m.d.sync += [
            self.accept.eq(self.received & allowed & ~asked.info),
            self.judged.eq(registered("judging", self.received)),
        ]
        with m.If(self.received):
            m.d.sync += [
                self.acting.eq(asked.as_value() & allowed.replicate(len(Command))),
                self.status.eq(Status.OK),
            ]
            for why, due in reversed(refusals.items()):
                with m.If(due):
                    m.d.sync += self.status.eq(why)

        with m.If(self.accept):
            m.d.sync += [continuable.eq(0), loaded.eq(loaded & ~self.acting.begin)]
        with m.If(self.finished):
            with m.If(self.underrun):
                m.d.sync += self.status.eq(Status.UNDERRUN)
            with m.Elif(self.acting.commit & self.bad_checksum):
                m.d.sync += self.status.eq(Status.BAD_CHECKSUM)
            with m.Elif(self.acting.commit):
                m.d.sync += loaded.eq(1)
            with m.Else():
                m.d.sync += continuable.eq(1)
        return m
