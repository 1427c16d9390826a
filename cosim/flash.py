"""A serial flash as configuration leaves it, for gateware that reads or writes one."""

import math
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.boot import FLASH_PINS
from eigenliquid.model.contract.flash_slots import (
    ERASED,
    PAGE_BYTES,
    RELEASE_POWER_DOWN,
    SECTOR_BYTES,
    Opcode,
)

# Nanoseconds, for the W25Q series at 3 V.
_WAKE = 3000  # tRES1: from the end of Release Power-down to the next command
_DESELECT = 50  # tSHSL
_SELECT = 5  # tSLCH and tCHSH: between the select and a rising clock
_HALF_PERIOD = 10  # Read Data is limited to 50 MHz
_INPUT = 3  # tDVCH and tCHDX: the set-up and the hold of an input bit
_OUTPUT = 7 + 20  # tCLQV, and the way through the FPGA's pads and back to a register
_PROGRAM, _ERASE = 400_000, 45_000_000  # tPP and tSE, both typical

JEDEC_ID = bytes.fromhex("ef4018")  # of a W25Q128JV
_COMMAND_BITS, _REQUEST_BITS = 8, 32
_NOISE_TAPS = 0xB400


class SerialFlash(wiring.Component):
    """Holds `image` at `address`, starts powered down, and is timed in clocks of `clock_hz`.

    A bit reads wrong until it is valid. After a broken limit, `fault` stays high and all bits do.
    So it does after an unknown command, or one that would change a byte outside the image.
    While `held`, a programmer keeps its clock and its data input low, whatever the chip does.
    While `protected`, it ignores erasing and programming.

    The bits that those change are noise at first, as a loss of power may leave them.
    """

    def __init__(self, image: bytes, address: int, clock_hz: float) -> None:
        self._size, self._address, self._clock_hz = len(image), address, clock_hz
        rows = np.frombuffer(image + ERASED * (8 - len(image) % 4), "<u4").tolist()
        self._array = memory.Memory(shape=32, depth=len(rows), init=rows)
        pins = {name: member.flip() for name, member in FLASH_PINS.items()}
        super().__init__({**pins, "held": In(1), "protected": In(1), "fault": Out(1)})

    def attach(self, m: Module, chip: Any) -> None:
        """Add the flash to `m`, wired to the `FLASH_PINS` of `chip`."""
        m.submodules.flash = self
        for name, member in FLASH_PINS.items():
            own, other = getattr(self, name), getattr(chip, name)
            m.d.comb += own.eq(other) if member.flow == Out else other.eq(own)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.array = self._array
        select, clock, data = self.flash_cs_n, Signal(), Signal()
        with m.If(~self.held):
            m.d.comb += [clock.eq(self.flash_clk), data.eq(self.flash_copi)]
        (select_moves, select_age), (clock_moves, clock_age), (data_moves, data_age) = (
            self._watch(m, pin) for pin in (select, clock, data)
        )
        rising, falling = clock_moves & clock & ~select, clock_moves & ~clock & ~select

        # Asleep or at work, it heeds only one command. Another leaves `opcode` zero.
        taken, bits, opcode, address = Signal(27), Signal(8), Signal(8), Signal(24)
        awake, waking, enabled, working = Signal(), Signal(), Signal(), Signal()
        octet = Cat(data, bits)[:8]
        with m.If(select):
            m.d.sync += [taken.eq(0), opcode.eq(0)]
        with m.Else():
            m.d.sync += waking.eq(0)
        with m.If(rising):
            m.d.sync += [taken.eq(taken + 1), bits.eq(octet)]
            only = Mux(awake, Opcode.READ_STATUS, RELEASE_POWER_DOWN)
            with m.If((taken == _COMMAND_BITS - 1) & (awake & ~working | (octet == only))):
                m.d.sync += opcode.eq(octet)
            with m.If(taken < _REQUEST_BITS):
                m.d.sync += address.eq(Cat(data, address))

        with m.If(select & (taken == _COMMAND_BITS) & (opcode == RELEASE_POWER_DOWN)):
            m.d.sync += [awake.eq(1), waking.eq(1)]
        with m.If(select & (taken == _COMMAND_BITS) & (opcode == Opcode.WRITE_ENABLE)):
            m.d.sync += enabled.eq(1)
        erases, programs = opcode == Opcode.SECTOR_ERASE, opcode == Opcode.PAGE_PROGRAM
        whole = Mux(erases, taken == _REQUEST_BITS, (taken > _REQUEST_BITS) & (taken[:3] == 0))
        may = enabled & ~self.protected
        starts = select & may & (erases | programs) & whole
        with m.If(starts):
            m.d.sync += enabled.eq(0)
        offset = (address - self._address)[:24]
        stores = rising & may & programs & (taken > _REQUEST_BITS) & taken[:3].all()
        column = address + taken[3:] - _REQUEST_BITS // 8
        self._change(m, starts, erases, offset, working, page=(stores, column, octet))

        broken = [
            select_moves & ~select & (select_age < self._clocks(_DESELECT)),
            select_moves & ~select & waking & (select_age < self._clocks(_WAKE)),
            select_moves & select & clock_moves & clock,
            select_moves & select & clock & (clock_age < self._clocks(_SELECT)),
            rising & (select_moves | (select_age < self._clocks(_SELECT))),
            (rising | falling) & (clock_age < self._clocks(_HALF_PERIOD)),
            rising & (data_moves | (data_age < self._clocks(_INPUT))),
            ~opcode.matches(0, RELEASE_POWER_DOWN, *Opcode),
            starts & (offset >= self._size),
        ]
        m.d.sync += self.fault.eq(self.fault | Cat(broken).any())

        # Each bit leaves as the clock falls.
        sent = Signal.like(taken)
        with m.If(falling | select):
            m.d.sync += sent.eq(taken)
        place, answer, answering = Mux(falling, taken, sent), Signal(8), Signal()
        with m.If((opcode == Opcode.READ) & (place >= _REQUEST_BITS)):
            stored = self._octet(m, (offset + place[3:] - _REQUEST_BITS // 8)[:24])
            m.d.comb += [answering.eq(1), answer.eq(stored)]
        with m.If(opcode == Opcode.READ_STATUS):
            m.d.comb += [answering.eq(1), answer.eq(Cat(working, enabled | working))]
        with m.If(opcode == Opcode.READ_ID):
            identity = Const(int.from_bytes(JEDEC_ID, "little") << 8, 32)
            m.d.comb += [answering.eq(1), answer.eq(identity.word_select(place[3:5], 8))]
        _, bit_age = self._watch(m, place[0])
        early = Mux(falling, 0, bit_age) + 1 < self._clocks(_OUTPUT)
        bit = answer[::-1].bit_select(place[:3], 1) ^ (early | self.fault)
        m.d.comb += self.flash_cipo.eq(select | ~answering | bit)
        return m

    def _change(
        self,
        m: Module,
        starts: Value,
        erases: Value,
        offset: Value,
        working: Signal,
        page: tuple[Value, Value, Value],
    ) -> None:
        """Go over a sector or a page twice. `page` has when, where and how that is filled."""
        m.submodules.page = buffer = memory.Memory(shape=8, depth=PAGE_BYTES, init=[])
        filling, emptying = buffer.write_port(), buffer.read_port(domain="comb")
        writer, reader = self._array.write_port(granularity=8), self._array.read_port(domain="comb")
        erasing, settling, at = Signal(), Signal(), Signal(24)
        noise, wait = Signal(16, init=1), Signal(32)
        last = Mux(erasing, SECTOR_BYTES - 1, PAGE_BYTES - 1)
        pauses = _ERASE / SECTOR_BYTES / 2, _PROGRAM / PAGE_BYTES / 2
        pause = Mux(erasing, *map(self._clocks, pauses))
        stepping = working & (wait == pause - 1)
        with m.If(starts):
            first = offset & Mux(erases, -SECTOR_BYTES, -PAGE_BYTES)
            m.d.sync += [working.eq(1), erasing.eq(erases), at.eq(first)]
        with m.Elif(stepping):
            m.d.sync += [wait.eq(0), at.eq(at + 1)]
            m.d.sync += noise.eq(noise[1:] ^ Mux(noise[0], _NOISE_TAPS, 0))
            with m.If((at & last) == last):
                m.d.sync += [at.eq(at - last), settling.eq(~settling), working.eq(~settling)]
        with m.Elif(working):
            m.d.sync += wait.eq(wait + 1)

        # The buffer has a one for each bit that is to be cleared.
        old, cleared = reader.data.word_select(at[:2], 8), emptying.data
        new = Mux(
            erasing,
            Mux(settling, ERASED[0], noise),
            old & ~Mux(settling, cleared, cleared & noise[:8]),
        )
        stores, column, octet = page
        m.d.comb += [
            emptying.addr.eq(at),
            filling.en.eq(stores | stepping & settling),
            filling.addr.eq(Mux(stores, column, at)),
            filling.data.eq(Mux(stores, ~octet, 0)),
            reader.addr.eq(at[2:]),
            writer.addr.eq(at[2:]),
            writer.data.eq(new[:8].replicate(4)),
            writer.en.eq((stepping & (at < self._size)) << at[:2]),
        ]

    def _clocks(self, nanoseconds: float) -> int:
        return math.ceil(nanoseconds * self._clock_hz / 1e9)

    def _watch(self, m: Module, pin: Value) -> tuple[Value, Value]:
        """Whether a pin has just changed, and the clocks since it did before, up to a limit."""
        longest = self._clocks(_WAKE)
        before = Signal(init=pin is self.flash_cs_n)
        age = Signal(range(longest + 1), init=longest)
        m.d.sync += [before.eq(pin), age.eq(Mux(pin != before, 1, age + (age != longest)))]
        return pin != before, age

    def _octet(self, m: Module, offset: Value) -> Value:
        port = self._array.read_port(domain="comb")
        m.d.comb += port.addr.eq(offset[2:])
        return Mux(offset < self._size, port.data.word_select(offset[:2], 8), ERASED[0])
