"""Keeps what the MACs make of a basis and the counts, for the tasks and for the next layer."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage, wrapping
from eigenliquid.hw.core.framer import STREAM_WORDS
from eigenliquid.hw.core.sequencer import job_layout
from eigenliquid.hw.ports import both_ports, lend, read_port, settings_layout
from eigenliquid.hw.state_machine import OneHotMachine, one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map

# In a stack: the clocks for which a row is on offer, and those in which it is added to a time bin.
STREAM_CLOCKS, BIN_CLOCKS = 4, 6


class ProjectionStore(wiring.Component):
    """Writes each of a job's `rows` to `projection`. A shared basis's go in two halves.

    `counted` announces the job, and `opened` pulses when the store is ready for it. `last_row` and
    `scored` hold as a row is taken: it is the job's last, and the tasks are to read the memory
    after it, through `lent`. They start at `oldest`, if the time bins are a ring.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, plan = geometry, memory_map.shapes(geometry.capacity)
        ports = {
            "settings": In(settings_layout(geometry.capacity)),
            "job": In(job_layout(geometry)),
            "counted": In(1),
            "opened": Out(1),
            "rows": In(stream.Signature(signed(geometry.score_bits))),
            "last_row": Out(1),
            "scored": Out(1),
            "projection": Out(both_ports(plan["projection"])),
            "lent": In(read_port(plan["projection"])),
            "oldest": Out(geometry.ring_bits),
        }
        if geometry.capacity.stacked:
            ports |= {"stream": Out(both_ports(plan["stream"])), "streams": Out(STREAM_WORDS)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, port, rows = self._geometry.capacity, self.projection.write, self.rows
        high = Signal() if capacity.shared else Const(1)
        row = Signal.like(self.settings.last_dimension) if capacity.shared else port.addr
        wiring.connect(m, wiring.flipped(self.lent), wiring.flipped(self.projection.read))
        m.d.comb += [
            self.opened.eq(self.counted),
            self.last_row.eq(stage(m, row == self.settings.last_dimension, "last_row")),
            self.scored.eq(self.job.scored | (not capacity.shared)),
            self.oldest.eq(port.addr[1:]),
            rows.ready.eq(high),
            port.en.eq(rows.valid),
            port.data.eq(Mux(high & capacity.shared, rows.payload[len(port.data) :], rows.payload)),
        ]
        with m.If(rows.valid):
            m.d.sync += port.addr.eq(port.addr + 1)
        if capacity.shared:
            m.d.sync += high.eq(rows.valid & ~high)
            with m.If(high):
                m.d.sync += row.eq(wrapping(row, self.last_row))
        wraps = self.job.wraps if capacity.shared and capacity.continuous else 1
        with m.If(rows.valid & high & self.last_row & self.scored & wraps):
            m.d.sync += port.addr.eq(0)
        return m


class StreamStore(ProjectionStore):
    """A stack's: adds each row to the frame's `stream`, and passes the sum on.

    It goes to the next layer on `streams` or, from the last, into a time bin's sum in `projection`.
    So the time bins are counted here. A frame is one tick for each bin of a sample, and a bin has
    as many ticks as the sample has frames. Before its first layer, a frame runs through its ticks
    and clears each bin that they reach, so it is added to the last of those. A continuous stack's
    frame is one tick, and its bin a hop.
    """

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self._row = Signal.like(self.settings.last_dimension, name="row")
        self._word = Signal(signed(formats.RAW_BITS), name="word", reset_less=True)
        self._clearing = Signal(name="clearing")
        self._wrapped = Signal(name="wrapped")  # the bin is the last in the memory

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += self.last_row.eq(
            stage(m, self._row == self.settings.last_dimension, "last_row")
        )
        m.d.comb += self.oldest.eq(self.projection.write.addr[1:])
        with one_hot(m) as fsm:
            self._add_to_stream(m, fsm)
            self._add_to_bin(m, fsm)
            self._count_ticks(m, fsm)
        return m

    def _add_to_stream(self, m: Module, fsm: OneHotMachine) -> None:
        job, port, word, row = self.job, self.stream, self._word, self._row
        m.d.comb += [port.read.addr.eq(row), port.write.addr.eq(row), port.write.data.eq(word)]
        m.d.comb += [port.read.en.eq(0), self.streams.payload.eq(word)]
        with fsm.state("IDLE"):
            m.d.comb += port.read.en.eq(self.rows.valid)
            with m.If(self.rows.valid):
                fsm.go("ADD")
            with m.Elif(self.counted & job.first_layer):
                fsm.go("TICK")
            with m.Elif(self.counted):
                fsm.go("OPEN")
        with fsm.state("ADD"):
            projected = self.rows.payload[: len(word)].as_signed()
            m.d.sync += word.eq(Mux(job.first_layer, projected, port.read.data + projected))
            fsm.go("PASS_ON")
        with fsm.state("PASS_ON"):
            m.d.comb += [port.write.en.eq(~job.last_layer), self.streams.valid.eq(~job.last_layer)]
            fsm.go("NEXT_ROW")
            with m.If(job.last_layer):
                fsm.go("FETCH")
        with fsm.state("NEXT_ROW"):
            m.d.comb += self.rows.ready.eq(1)
            m.d.sync += row.eq(wrapping(row, self.last_row))
            with m.If(~self._clearing):
                fsm.go("IDLE")
            with m.Elif(self.last_row):
                fsm.go("COUNT")
            with m.Else():
                fsm.go("FETCH")

    def _add_to_bin(self, m: Module, fsm: OneHotMachine) -> None:
        """The low half, and then the high one with the carry."""
        read, write = self.projection.read, self.projection.write
        half, high, fetching = len(write.data), write.addr[0], Signal()
        total = Signal(half + 1, reset_less=True)
        at_end = stage(m, write.addr == Cat(1, self.settings.last_projection), "at_end")
        lend(m, read, self.lent, own=write.addr, busy=fetching)
        m.d.comb += write.data.eq(total)
        with fsm.state("FETCH"):
            m.d.comb += fetching.eq(1)
            fsm.go("SUM")
        with fsm.state("SUM"):
            term = _bits(Mux(high, self._word.shift_right(half), self._word), half)
            m.d.sync += total.eq(Mux(self._clearing, 0, read.data + term + (total[-1] & high)))
            fsm.go("WRITE")
        with fsm.state("WRITE"):
            m.d.comb += write.en.eq(1)
            m.d.sync += [write.addr.eq(wrapping(write.addr, at_end)), self._wrapped.eq(at_end)]
            fsm.go("FETCH")
            with m.If(high):
                fsm.go("NEXT_ROW")

    def _count_ticks(self, m: Module, fsm: OneHotMachine) -> None:
        """Between jobs, the address rests where the next bin starts."""
        settings, job, address = self.settings, self.job, self.projection.write.addr
        tick, start = Signal.like(job.sample.length, init=1), Signal(len(address) - 1)
        closed, phase = Signal(init=1), Signal.like(settings.last_part)
        ticks, last_phase, filled = job.sample.length, phase == settings.last_part, self._wrapped
        if self._geometry.capacity.continuous:
            ticks, filled = settings.bin_frames, Signal()
            m.d.sync += filled.eq(filled | self._wrapped)
        last_tick = stage(m, tick == ticks, "last_tick")
        m.d.comb += self.scored.eq(job.last_layer & closed & filled)
        with fsm.state("TICK"):
            m.d.sync += self._clearing.eq(closed)
            fsm.go("COUNT")
            with m.If(closed):
                m.d.sync += start.eq(address[1:])
                fsm.go("FETCH")
        with fsm.state("COUNT"):
            m.d.sync += [tick.eq(Mux(last_tick, 1, tick + 1)), closed.eq(last_tick)]
            m.d.sync += [phase.eq(wrapping(phase, last_phase)), self._clearing.eq(0)]
            fsm.go("TICK")
            with m.If(last_phase):
                fsm.go("OPEN")
        with fsm.state("OPEN"):
            m.d.comb += self.opened.eq(1)
            with m.If(job.last_layer):
                m.d.sync += address.eq(Cat(0, start))
            fsm.go("IDLE")


def store_for(geometry: Geometry) -> ProjectionStore:
    return (StreamStore if geometry.capacity.stacked else ProjectionStore)(geometry)


def _bits(value: Value, count: int) -> Value:
    """The lowest bits of a signed value, which may have fewer."""
    return Cat(value, value[-1].replicate(count))[:count]
