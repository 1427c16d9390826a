"""The core as a Wishbone peripheral."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Register(IntEnum):
    """Word addresses."""

    ID = 0
    CONTROL = 1
    STATUS = 2
    INPUT = 3
    RESULT_HIGH = 4
    RESULT = 5
    LOAD_ADDRESS = 6
    LOAD_DATA = 7


class StatusBit(IntEnum):
    """Bit numbers in STATUS."""

    ROOM = 0
    RESULT = 1
    LAST = 2
    IDLE = 3
    FAULT = 4


class WishboneCore(wiring.Component):
    """A classic Wishbone B4 slave of eight 32-bit registers. ID reads as `identity`.

    An access is acknowledged on its second clock, or its fourth for a write to LOAD_DATA. None
    waits for the core, so the bus cannot hang: an access that comes too early sets FAULT.
    """

    wb_cyc_i: In(1)
    wb_stb_i: In(1)
    wb_we_i: In(1)
    wb_adr_i: In(3)
    wb_dat_i: In(32)
    wb_dat_o: Out(32)
    wb_ack_o: Out(1)
    irq: Out(1)

    def __init__(self, core: Any, *, identity: int) -> None:
        self._core, self._identity = core, identity
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        frames, results, write = core.frames, core.results, core.write

        # The core takes a word of its model at most once in four clocks.
        addressed, served = self.wb_cyc_i & self.wb_stb_i, Signal()
        asked = addressed & ~served
        slow = self.wb_we_i & (self.wb_adr_i == Register.LOAD_DATA)
        waited = Signal(2)
        access = Signal()
        m.d.comb += [
            access.eq(asked & (~slow | (waited == 2))),
            self.wb_ack_o.eq(served & addressed),  # a master may abandon its cycle
        ]
        m.d.sync += [waited.eq(0), served.eq(access)]
        with m.If(asked & ~access):
            m.d.sync += waited.eq(waited + 1)

        fault = Signal()
        result = Signal(signed(64))
        waiting = results.valid & ~core.restart
        room = ~frames.valid & ~core.restart
        m.d.comb += [result.eq(results.payload.data), self.irq.eq(waiting)]
        m.d.sync += write.valid.eq(0)
        with m.If(write.valid):
            m.d.sync += write.address.eq(write.address + 1)
        with m.If(frames.ready | core.restart):
            m.d.sync += frames.valid.eq(0)

        with m.If(access & self.wb_we_i), m.Switch(self.wb_adr_i):
            with m.Case(Register.CONTROL):
                m.d.sync += core.restart.eq(self.wb_dat_i[0])
                with m.If(self.wb_dat_i[0]):
                    m.d.sync += fault.eq(0)
            with m.Case(Register.INPUT):
                with m.If(room):
                    m.d.sync += [frames.payload.eq(self.wb_dat_i), frames.valid.eq(1)]
                with m.Else():
                    m.d.sync += fault.eq(1)
            with m.Case(Register.LOAD_ADDRESS):
                m.d.sync += write.address.eq(self.wb_dat_i)
            with m.Case(Register.LOAD_DATA):
                m.d.sync += [write.data.eq(self.wb_dat_i), write.valid.eq(core.restart)]
                with m.If(~core.restart):
                    m.d.sync += fault.eq(1)

        status = {
            StatusBit.ROOM: room,
            StatusBit.RESULT: waiting,
            StatusBit.LAST: waiting & results.payload.last,
            StatusBit.IDLE: core.idle & ~frames.valid,
            StatusBit.FAULT: fault,
        }
        m.d.sync += self.wb_dat_o.eq(0)
        with m.If(access & ~self.wb_we_i), m.Switch(self.wb_adr_i):
            with m.Case(Register.ID):
                m.d.sync += self.wb_dat_o.eq(self._identity)
            with m.Case(Register.CONTROL):
                m.d.sync += self.wb_dat_o.eq(core.restart)
            with m.Case(Register.STATUS):
                m.d.sync += self.wb_dat_o.eq(Cat(status[bit] for bit in StatusBit))
            with m.Case(Register.RESULT_HIGH), m.If(waiting):
                m.d.sync += self.wb_dat_o.eq(result[32:])
            with m.Case(Register.RESULT):
                with m.If(waiting):
                    m.d.comb += results.ready.eq(1)
                    m.d.sync += self.wb_dat_o.eq(result[:32])
                with m.Else():
                    m.d.sync += fault.eq(1)
            with m.Case(Register.LOAD_ADDRESS):
                m.d.sync += self.wb_dat_o.eq(write.address)
        return m
