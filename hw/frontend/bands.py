"""The filter bank's data path: every band's resonators and energy, round one single-port RAM."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.frontend.resonator import ShrunkSum
from eigenliquid.hw.ports import both_ports, read_port
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import index_bits
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.filter_bank import BAND_WORDS, RATE_WIDTHS

PHASES = BAND_WORDS

# A resonator's rows. Its input of two readings ago is in the one of `_PAST` that is next written.
# The half-band filter that follows a band lies where its first resonator would have an energy.
_REAL, _IMAGINARY, _PAST, _ENERGY = 0, 1, 2, 4


def turn_layout(capacity: Capacity) -> data.StructLayout:
    """One section's turn of `PHASES` clocks. A turn that is not `live` only finishes the last."""
    return data.StructLayout(
        {
            "live": 1,
            "second": 1,  # resonator of its band
            "halving": 1,  # the half-band filter after its band
            "band": index_bits(capacity.bands),  # from a clock before the turn
            "word": index_bits(capacity.filtered),  # of the frame
            "odd": 1,  # reading, at this rate
            "has_state": 1,  # not a sample's first reading
            "has_past": 1,  # nor its second at this rate
            "leaks": 1,  # a frame's first reading
        }
    )


class BandFilters(wiring.Component):
    """Runs one section in each turn, and writes its results back in the next.

    `phase` has one bit set in each clock of a turn, and none between turns. The turns filter the
    `reading` that was last taken, until a half-band filter puts its own output in its place. The
    `rate` is that of the turn's band in phase 1. After four clocks of `emitting`, it is
    too, and `energy` is that band's with its floor. What the RAM does:

        phase   0      1           2      3            4      5        6         7
        read    real   imaginary   past                       energy
        write                             imaginary'   past            energy'   real'
    """

    def __init__(self, capacity: Capacity) -> None:
        self._capacity, plan = capacity, memory_map.shapes(capacity)
        super().__init__(
            {
                "phase": In(PHASES),
                "taking": In(1),  # the reading
                "emitting": In(1),
                "turn": In(turn_layout(capacity)),
                "reading": In(signed(formats.RAW_BITS)),
                "taken": Out(signed(formats.RAW_BITS)),
                "energy": Out(formats.ENERGY_BITS),
                "rate": Out(data.StructLayout(RATE_WIDTHS)),
                "bands": Out(read_port(plan["bands"])),
                "filters": Out(both_ports(plan["filters"])),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.shrunk = shrunk = ShrunkSum()
        phase, turn, write = self.phase, self.turn, self.filters.write
        signal = Signal(signed(formats.FILTER_BITS), reset_less=True)
        x = stage(m, Mux(turn.second, shrunk.result, signal), "x", when=phase[1])
        value = self._feed(m, shrunk, x)
        with m.If(self.taking):
            m.d.sync += signal.eq(self.reading.shift_left(formats.READING_SHIFT))
        m.d.comb += [self.taken.eq(signal[formats.READING_SHIFT :]), self.rate.eq(self.bands.data)]
        if self._capacity.halvings:
            with m.If(turn.halving & phase[2]):
                m.d.sync += signal.eq(value)
        self._address(m)
        self._add_energy(m, write.data[: formats.FILTER_BITS])

        with m.If(phase[1] | phase[6]):
            m.d.sync += write.data.eq(shrunk.result.as_unsigned())
        with m.If(phase[3]):
            m.d.sync += write.data.eq(x.as_unsigned())
        with m.If(phase[5]):
            m.d.sync += write.data.eq(self.energy)
        return m

    def _feed(self, m: Module, shrunk: ShrunkSum, x: Value) -> Value:
        """From phase 2: real, imaginary and past, the three again, and then x."""
        phase, turn = self.phase, self.turn
        stored = self.filters.read.data[: formats.FILTER_BITS]
        fetching = stage(m, phase[:3].any(), "fetching")
        unknown = phase[:2].any() & ~turn.has_state | phase[2] & ~turn.has_past
        blank = stage(m, unknown | ~turn.live, "blank")  # zeros keep the multipliers still
        value = Signal(formats.FILTER_BITS, reset_less=True)
        again = stage(m, stage(m, value, "value_1"), "value_2")
        m.d.sync += value.eq(Mux(blank, 0, Mux(fetching, stored, Mux(phase[7], x, again))))

        # A band's coefficients are in the order of these values, and are read a clock ahead.
        # Between turns it is the last, which is the band's rate.
        index = ~Cat(phase[::2].any(), (phase[:2] | phase[4:6]).any(), phase[:4].any())
        bands = self._capacity.bands
        section = Mux(turn.halving, Mux(turn.odd, bands + 1, bands), turn.band)
        m.d.comb += [
            self.bands.addr.eq(stage(m, Cat(index, section), "coefficient_row")),
            self.bands.en.eq(turn.live & ~phase[3] & (turn.second | ~phase[0]) | self.emitting),
            shrunk.coefficient.eq(self.bands.data),
            shrunk.value.eq(value),
            shrunk.end.eq(stage(m, phase[0] | phase[3], "end")),
        ]
        return value

    def _address(self, m: Module) -> None:
        phase, turn = self.phase, self.turn
        this = Cat(turn.halving, turn.second, turn.word)
        last = stage(m, this, "last_resonator", when=phase[7])
        was_live = Signal()
        with m.If(phase[7]):
            m.d.sync += was_live.eq(turn.live)

        past = Cat(turn.odd, Const(_PAST >> 1, 2))
        row = Signal(3, init=_REAL)
        m.d.sync += row.eq(
            Mux(phase[0] | phase[2], _IMAGINARY, _REAL)
            | Mux(phase[1] | phase[3], past, 0)
            | Mux(phase[4] | phase[5] | self.emitting, _ENERGY, 0)
        )
        lagging = stage(m, phase[2] | phase[5] | phase[6], "lagging")
        place = Mux(lagging, last, this)
        address = Cat(row[:2], row[2] | place[0], place[1:])
        finishing = was_live & (phase[2] | phase[5] & last[1] | phase[6])
        m.d.sync += self.filters.write.en.eq(finishing | turn.live & phase[3])
        reading = turn.live & phase[:3].any() | turn.second & phase[5] | self.emitting
        m.d.comb += self.filters.read.en.eq(reading)
        m.d.comb += [self.filters.read.addr.eq(address), self.filters.write.addr.eq(address)]

    def _add_energy(self, m: Module, imaginary: Value) -> None:
        phase, turn, stored = self.phase, self.turn, self.filters.read.data
        kept = Mux(turn.leaks, stored[formats.ENERGY_LEAK_SHIFT :], stored)
        wanted = phase[6] & turn.second | self.emitting
        before = stage(m, Mux(turn.has_state, kept, 0), "before", when=wanted)

        # -x >> k is ~x >> k, plus one where the shift drops only zeros.
        negative, shift = imaginary[-1], formats.ENERGY_SHIFT
        size = Mux(negative, ~imaginary[shift:-1], imaginary[shift:-1])
        floor = self.rate.readings.shift_left(formats.ENERGY_FLOOR_SHIFT)
        exact, due = negative & (imaginary[:shift] == 0), phase[2] & ~turn.second | self.emitting
        size = stage(m, Mux(self.emitting, floor, size), "size", when=due)
        exact = stage(m, exact & ~self.emitting, "exact", when=due)
        m.d.comb += self.energy.eq(stage(m, before + size + exact, "total"))
