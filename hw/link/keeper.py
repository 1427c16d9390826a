"""The link's way to the flash, where a model outlasts the power."""

from typing import Any, NamedTuple

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.boot import FLASH_PINS, reading_bits, waking_bits
from eigenliquid.hw.core.placement import MemoryPlacement
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import ceil_div
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.flash_slots import (
    BLOCK_BYTES,
    Opcode,
    Transfer,
    as_flashed,
    slot_offsets,
    slots_for,
    stored_load,
)
from eigenliquid.model.contract.protocol import Bitstream

_BYTE_CLOCKS = 33  # four for each bit, and one between bytes
# A look at a slot lasts this many bytes. Waking takes nearly all of it: 80 microseconds at 48 MHz.
_LOOK_BYTES = 128
_SERVING_CLOCKS = 8  # for each byte of a load, in which the link carries its requests out


def start_up_cycles(load_bytes: int) -> int:
    """About how many clocks pass until a board has the model in its first slot."""
    return _LOOK_BYTES * _BYTE_CLOCKS + load_bytes * (_BYTE_CLOCKS + _SERVING_CLOCKS)


class InFlash(NamedTuple):
    """Where a bitstream's slots start. Unless it is `preloaded`, its own design is in the first."""

    address: int
    design: Design
    preloaded: bool

    @classmethod
    def of(
        cls, design: Design, capacity: Capacity, placement: MemoryPlacement, address: int | None
    ) -> "InFlash | None":
        """At `address`, if there is one. Weights in single-port RAM need slots in any case."""
        if placement.copied(capacity):
            return cls(placement.flash_address, design, preloaded=False)
        return None if address is None else cls(address, design, preloaded=True)


class Keeper(wiring.Component):
    """Replays the load in a slot at start-up, and lets a host write the slots.

    It wakes the flash and looks for the mark in each slot in turn. If neither has it and no model
    is `loaded`, it goes on looking, since a programmer may still be driving the flash's pins.

    words: from the host, as `Transfer` has them. A command's first byte only chooses an `Opcode`,
        and its second one of the slots' blocks. So nothing else in the flash can be changed.
    answers: the bytes that the host asked for.
    replayed: the bytes of a slot. They come only while the link is not `busy`.
    replaying: the link is to take those in place of the host's, and to send no reply.
    booting: the first look at the slots, or the load that it found, is under way.
    """

    def __init__(self, in_flash: InFlash, bitstream: Bitstream) -> None:
        address, design, preloaded = in_flash
        if address % BLOCK_BYTES:
            raise ValueError(f"The slots must start a block of the flash, not at {address:#x}.")
        self.slots, self._address = slots_for(design, bitstream, address), address
        load = b"" if preloaded else stored_load(design, bitstream)
        self.flash_image = as_flashed(self.slots, load)
        self.start_up_cycles = start_up_cycles(len(load))
        super().__init__(
            {
                **FLASH_PINS,
                "words": In(stream.Signature(16)),
                "answers": Out(stream.Signature(8)),
                "replayed": Out(stream.Signature(8, always_ready=True)),
                "busy": In(1),
                "loaded": In(1),
                "replaying": Out(1),
                "booting": Out(1, init=1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        clock, shifting, ending, selected = Signal(5), Signal(), Signal(), Signal()
        octet = Signal(8, reset_less=True)
        looking, streaming, full = Signal(init=1), Signal(), Signal()
        free = ~shifting & ~full

        # A bit is taken three clocks after the flash's clock fell.
        sampling = stage(m, clock[:2] == 2, "sampling")
        m.d.sync += [clock.eq(clock + shifting), ending.eq(clock == 30)]
        with m.If(sampling):
            m.d.sync += octet.eq(Cat(self.flash_cipo, octet))

        # At start-up: each slot's mark, a bit at a time.
        step, slot, matches = Signal(range(_LOOK_BYTES + 1)), Signal(), Signal(init=1)
        own_bit = stage(m, self._own_bit(step, slot, clock[2:]), "own_bit")
        asking = step[3:-1].all()
        with m.If(sampling & asking & step[2] & (self.flash_cipo != own_bit)):
            m.d.sync += matches.eq(0)
        with m.If(looking & step[-1]):
            m.d.sync += [step.eq(0), slot.eq(~slot), matches.eq(1), streaming.eq(matches)]
            m.d.sync += looking.eq(~matches & ~(slot & self.loaded))
            m.d.sync += self.booting.eq(self.booting & (matches | ~slot))
        with m.Elif(looking & ~shifting):
            m.d.sync += [shifting.eq(1), selected.eq(asking | (step == 1))]

        # The host's bytes. The end of a request also ends a command that it left open.
        word, taking = self.words.payload, self.words.ready
        after_opcode, answers, replays = Signal(), Signal(), Signal()
        serving = free & ~looking & ~streaming
        m.d.sync += taking.eq(serving & self.words.valid & ~taking)
        with m.If(taking):
            m.d.sync += [
                octet.eq(Mux(selected, Mux(after_opcode, self._block(word), word), _opcode(word))),
                after_opcode.eq(~selected),
                selected.eq(_has(word, Transfer.SELECT)),
                answers.eq(_has(word, Transfer.ANSWER)),
                replays.eq(_has(word, Transfer.REPLAY) & selected),  # else it sends any block
                shifting.eq(1),
            ]
        with m.Elif(serving & ~self.busy):
            m.d.sync += selected.eq(0)

        # What comes back waits in `octet`, for the host or for the link.
        with m.If(free & streaming):
            m.d.sync += shifting.eq(1)
        with m.If(ending):
            m.d.sync += [shifting.eq(0), step.eq(step + 1), streaming.eq(streaming | replays)]
            m.d.sync += full.eq(answers | replays | streaming)
        with m.Elif(self.answers.ready | ~self.busy):
            m.d.sync += full.eq(0)
        with m.If(self.replayed.valid & octet.all()):
            m.d.sync += [streaming.eq(0), shifting.eq(0), self.booting.eq(0)]
        m.d.comb += [self.answers.payload.eq(octet), self.replayed.payload.eq(octet)]
        m.d.comb += self.answers.valid.eq(full)
        m.d.sync += [
            self.replayed.valid.eq(full & streaming & ~self.busy),
            self.replaying.eq(streaming & (self.replaying | ~self.busy)),
            self.flash_cs_n.eq(~selected),
            self.flash_clk.eq(selected & clock[1]),
            self.flash_copi.eq(Mux(looking, own_bit, octet[-1])),
        ]
        return m

    def _own_bit(self, step: Value, slot: Value, bit: Value) -> Value:
        """Of the command that wakes the flash, or of the one that reads a mark, or of the mark."""
        first, second = (
            reading_bits(self._address + offset, self.slots.mark)
            for offset in slot_offsets(self.slots)
        )
        reading = Mux(slot, second, first).bit_select(Cat(bit, step[:3]), 1)
        return Mux(step[-2], reading, waking_bits().bit_select(bit, 1))

    def _block(self, word: Value) -> Value:
        first, blocks = self.slots.block, ceil_div(len(self.flash_image), BLOCK_BYTES)
        return _chosen(list(range(first, first + blocks)), word)


def _opcode(word: Value) -> Value:
    return _chosen([opcode.value for opcode in Opcode], word)


def _chosen(octets: list[int], word: Value) -> Value:
    """The one that the word's lowest bits count to, or the first if there is none."""
    bits = (len(octets) - 1).bit_length()
    octets = octets + octets[:1] * (2**bits - len(octets))
    return Value.cast(Array(Const(octet, 8) for octet in octets)[word[:bits]])


def _has(word: Value, flag: Transfer) -> Value:
    return word[flag.bit_length() - 1]
