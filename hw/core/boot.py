"""Copies the weights that a bitstream cannot hold from the configuration flash, at start-up.

This is for a core with no link. One that has a link is loaded through that, by `link.keeper`.
"""

import binascii
from collections.abc import Mapping
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import at_least, stage
from eigenliquid.hw.core.placement import MemoryPlacement
from eigenliquid.hw.ports import WRITE
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.flash_slots import RELEASE_POWER_DOWN, Opcode

FLASH_PINS = {
    "flash_cs_n": Out(1, init=1),
    "flash_clk": Out(1),
    "flash_copi": Out(1),
    "flash_cipo": In(1, init=1),
}

BOOT_STATUS = {"booting": Out(1), "damaged": Out(1)}

_CRC_TAPS, _CRC_START = 0x1021, 0xFFFF
_WORD_CLOCKS = 32
# The start lasts this many words. Waking takes nearly all of it: 80 microseconds at 48 MHz.
_LEAD = 128


def _highest_first(octets: bytes) -> Value:
    return Const(int.from_bytes(octets), 8 * len(octets))[::-1]


def waking_bits() -> Value:
    """The command that wakes the flash, in the order in which it is sent."""
    return _highest_first(bytes([RELEASE_POWER_DOWN]))


def reading_bits(address: int, expected: bytes = b"") -> Value:
    """The same for the command that reads from an address, and then what should come back."""
    return _highest_first(bytes([Opcode.READ]) + address.to_bytes(3) + expected)


def flash_image(design: Design, capacity: Capacity, placement: MemoryPlacement) -> bytes:
    """A big-endian word for each write address, up to the last that is copied. It may be empty."""
    addresses = memory_map.slice_addresses(capacity)
    starts = {start for name in placement.copied(capacity) for start in addresses[name]}
    if not starts:
        return b""
    runs = [run for run in memory_map.writes(design, capacity) if run[0] in starts]
    image = np.zeros(runs[-1][0] + len(runs[-1][1]), ">u2")
    for start, words in runs:
        image[start : start + len(words)] = words
    return image.tobytes()


def boot_cycles(image_bytes: int) -> int:
    """Clocks from the reset until an image has been copied, within a few."""
    return (_LEAD + image_bytes // 2) * _WORD_CLOCKS if image_bytes else 0


def forward_flash(
    m: Module, outer: Any, inner: Any, ports: Mapping[str, wiring.Member] = FLASH_PINS
) -> None:
    """Join some ports of a component to those of one inside it."""
    for name, member in ports.items():
        near, far = getattr(outer, name), getattr(inner, name)
        m.d.comb += far.eq(near) if member.flow == In else near.eq(far)


class FlashBoot(wiring.Component):
    """Wakes the flash, which configuration leaves powered down, and reads it at half the clock.

    Each word from `address` on goes to `write`, and `done` rises if they had the CRC of `image`.
    If not, it reads them again and again, since a programmer may still be driving the flash's pins.
    It then needs two good readings in a row, so that endless noise does not pass by chance.

    booting: the first reading is under way.
    damaged: it is over, and none has been good yet.

    Like the RAM that they describe, the outputs outlive a reset.
    """

    def __init__(self, image: bytes, address: int) -> None:
        self._words, self._crc = len(image) // 2, binascii.crc_hqx(image, _CRC_START)
        self._address = address
        super().__init__({**FLASH_PINS, **BOOT_STATUS, "write": Out(WRITE), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        done, tried, was_right = (Signal(reset_less=True) for _ in range(3))
        span = max(self._words, _LEAD) * _WORD_CLOCKS
        clock = Signal(signed(span.bit_length() + 1), init=-_LEAD * _WORD_CLOCKS)
        with m.If(~done):
            m.d.sync += clock.eq(clock + 1)
        in_word, address, leading = clock[:5], clock[5:-1], clock[-1]
        lead = address[: _LEAD.bit_length() - 1]

        # The lead's last word is the first of data, so each word is whole as its address comes up.
        waking = leading & (lead == 1) & ~in_word[-1]
        selected = ~done & (waking | ~leading | at_least(lead, _LEAD - 3))
        command = Mux(waking, waking_bits(), self._request(lead[0]))
        m.d.sync += [
            self.flash_cs_n.eq(~selected),
            self.flash_clk.eq(selected & in_word[0]),
            self.flash_copi.eq(command.bit_select(in_word[1:], 1)),
        ]

        # A bit is taken as the clock falls again, which leaves the flash a whole period.
        word, crc = Signal(16, reset_less=True), Signal(16, init=_CRC_START)
        receiving = stage(m, ~leading | lead.all(), "receiving")
        with m.If(self.flash_clk & receiving):
            m.d.sync += word.eq(Cat(self.flash_cipo, word))
            m.d.sync += crc.eq(crc << 1 ^ Mux(crc[-1] ^ self.flash_cipo, _CRC_TAPS, 0))
        m.d.sync += self.write.valid.eq(~done & ~leading & (in_word == 1))
        last = stage(m, at_least(address, self._words - 1), "last")
        with m.If(self.write.valid & last):
            right = crc == self._crc
            m.d.sync += [done.eq(right & (was_right | ~tried)), was_right.eq(right), tried.eq(1)]
            m.d.sync += [clock.eq(clock.init), crc.eq(crc.init)]
        m.d.comb += [self.write.address.eq(address), self.write.data.eq(word)]
        m.d.comb += [self.done.eq(done), self.booting.eq(~tried), self.damaged.eq(tried & ~done)]
        return m

    def _request(self, first_half: Any) -> Any:
        bits = reading_bits(self._address)
        return Mux(first_half, bits[:16], bits[16:])
