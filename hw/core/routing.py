"""Spike routing. A spike is heard two steps later, so both paths are plain delay lines."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage, wrapping
from eigenliquid.hw.core.sequencer import token_layout
from eigenliquid.hw.ports import both_ports
from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.formats import REACH
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map

ROUTING_LATENCY = 2  # from a token on `listening` to the spikes that its slot hears

# A layer's turn in a stack. `begins` pulses as its drive does; the rest holds until its end.
TURN = data.StructLayout({"begins": 1, "layer": range(limits.MAX_LIQUIDS), "first_frame": 1})


class TorusRouter(wiring.Component):
    """Gives each lane the spikes of its 12 neighbours.

    Rows of spikes go round a ring in RAM and come back into a window of five rows, which turns by
    one group of lanes a clock. `spikes` belong to the slot on `speaking`.

    Each layer of a stack has a ring, but they share the window and the ring's two addresses. So as
    a `turn` begins, the addresses run round to where the frame found them, in more than one lap and
    at most two. That refills the window. In a sample's first frame it also clears the ring.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        lanes, token = geometry.capacity.lanes, token_layout(geometry)
        super().__init__(
            {
                "speaking": In(token),
                "spikes": In(lanes),
                "listening": In(token),
                "heard": Out(len(formats.NEIGHBOURS)).array(lanes),
                "ring": Out(both_ports(memory_map.shapes(geometry.capacity)["spikes"])),
            }
            | ({"turn": In(TURN)} if geometry.capacity.stacked else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        token, speaking = self.listening, self.speaking
        if not self._geometry.capacity.stacked:
            self._collect_rows(m, self.spikes, speaking.row_end, speaking.row_end)
            self._turn_window(m, token, self._before_the_sample(m))
            return m
        lap, either = self._run_round(m), Signal(token.shape())
        m.d.comb += either.eq(token.as_value() | lap.as_value())
        self._collect_rows(
            m,
            Mux(speaking.lattice, self.spikes, 0),
            speaking.row_end | lap.row_end,
            speaking.row_end | lap.row_end & self.turn.first_frame,
        )
        self._turn_window(m, either, Const(0))
        return m

    def _run_round(self, m: Module) -> data.View:
        """Tokens for the rows that only pass through the window."""
        lap, slots = Signal(self.listening.shape()), self._geometry.row_slots
        group = Signal(range(slots))
        rows = Signal(len(self.ring.read.addr) + 1)  # since the frame began; the top bit is a lap
        running = Signal()
        m.d.comb += [
            lap.lattice.eq(running),
            lap.row_start.eq(running & (group == 0)),
            lap.row_end.eq(running & (group == slots - 1)),
        ]
        m.d.sync += group.eq(wrapping(group, lap.row_end | ~running))
        with m.If(self.turn.begins):
            m.d.sync += [running.eq(1), rows.eq(Mux(self.turn.layer == 0, 0, rows[:-1]))]
        with m.Elif(lap.row_end | self.listening.row_end):
            m.d.sync += [rows.eq(rows + 1), running.eq(running & ~rows.all())]
        return lap

    def _collect_rows(self, m: Module, spikes: Value, row_end: Value, written: Value) -> None:
        lanes, store = len(spikes), self.ring.write
        row = Signal(self._geometry.row_slots * lanes, reset_less=True)
        whole, address = Signal(), Signal(len(store.addr))
        m.d.sync += [row.eq(Cat(row[lanes:], spikes)), whole.eq(row_end), store.en.eq(written)]
        with m.If(whole):
            m.d.sync += address.eq(address + 1)
        m.d.comb += [store.addr.eq(address), store.data.eq(row)]

    @property
    def _lag(self) -> int:
        """Rows from the one that is read to the one that is written."""
        return formats.DELAY * self._geometry.capacity.rows - REACH

    def _before_the_sample(self, m: Module) -> Value:
        """Whether the row that arrives is one of the ring's first, left by the sample before."""
        token, stale = self.listening, Signal(range(self._lag + 1))
        with m.If(token.first & token.step_start):
            m.d.sync += stale.eq(self._lag)
        with m.Elif(token.row_start & (stale != 0)):
            m.d.sync += stale.eq(stale - 1)
        silent = token.first | Mux(token.row_start, stale > 1, stale != 0)
        return stage(m, silent, "silent", when=token.lattice)

    def _turn_window(self, m: Module, token: data.View, silent: Value) -> None:
        capacity, ring = self._geometry.capacity, self.ring.read
        address = Signal(len(ring.addr), init=-self._lag % 2 ** len(ring.addr))
        m.d.comb += [ring.addr.eq(address), ring.en.eq(token.row_start)]
        with m.If(token.row_end):
            m.d.sync += address.eq(address + 1)

        turning, row_start = (
            stage(m, token.lattice, "turning"),
            stage(m, token.row_start, "new_row"),
        )
        window = [
            Signal(capacity.columns, name=f"window_{row}", reset_less=True)
            for row in range(2 * REACH + 1)
        ]
        turned = (self._geometry.row_slots - 1) * capacity.lanes
        arriving = [row.rotate_left(turned) for row in window[1:]] + [ring.data]
        with m.If(turning):
            for row, below in zip(window, arriving, strict=True):
                moved = Mux(row_start, below, row.rotate_right(capacity.lanes))
                m.d.sync += row.eq(Mux(silent, 0, moved))
        for lane, heard in enumerate(self.heard):
            m.d.comb += heard.eq(
                Cat(
                    window[REACH + row][(lane + column) % capacity.columns]
                    for row, column in formats.NEIGHBOURS
                )
            )


class InputRouter(wiring.Component):
    """Holds the input layer's spikes for all lanes. Even and odd steps fill a register each."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        token = token_layout(geometry)
        super().__init__(
            {
                "speaking": In(token),
                "spikes": In(geometry.capacity.lanes),
                "listening": In(token),
                "heard": Out(geometry.capacity.inputs),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = len(self.spikes)
        banks = [
            Signal(self._geometry.input_slots * lanes, name=name, reset_less=True)
            for name in ("even", "odd")
        ]
        filling, reading = Signal(), Signal()
        with m.If(self.speaking.step_start):
            m.d.sync += filling.eq(~filling)
        for parity, bank in enumerate(banks):
            with m.If(self.speaking.layer & (filling == parity)):
                m.d.sync += bank.eq(Cat(bank[lanes:], self.spikes))

        token = self.listening
        with m.If(token.step_start):
            m.d.sync += reading.eq(~reading)
        was_first = stage(m, token.first, "was_first", when=token.step_start)
        silent = stage(m, token.first | was_first, "silent")
        spikes = Mux(silent, 0, Mux(reading, banks[1], banks[0]))[: len(self.heard)]
        starting = stage(m, token.step_start, "starting")
        m.d.comb += self.heard.eq(stage(m, spikes, "held", when=starting))
        return m
