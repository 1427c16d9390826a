"""What a stack adds to the core: its sums are exact, and each layer hears only its own spikes."""

from itertools import product
from typing import Any

import numpy as np
from amaranth import Assert, Assume, Cat, Const, Mux, Signal, Value
from amaranth.hdl import Fragment
from amaranth.lib import wiring

from eigenliquid.cosim.verify.formal.harness import Harness, signals_of, states_of
from eigenliquid.hw.core.memories import Memories
from eigenliquid.hw.core.projection import StreamStore
from eigenliquid.hw.core.routing import ROUTING_LATENCY, TorusRouter
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.timing import Timing

_SIDE, _LAYERS = 3, 2
_FRAMES = (0, 0, 1, 2)  # a sample of one frame and then one of three, each of one step
_LAPS = 18  # clocks for two laps of a ring of eight rows, and for the pulse that begins them
_TURN = _LAPS + _SIDE + ROUTING_LATENCY
TURNS_CLOCKS = len(_FRAMES) * _LAYERS * _TURN


def stream() -> Harness:
    """Whatever its memories hold, a row joins the stream, and the stream both halves of a bin."""
    timing = Timing(steps_per_frame=8, frames=0, max_frames=100, bins=12)
    part = StreamStore(_geometry(rows=8, columns=16, dimension=32, timing=timing))
    fragment = Fragment.get(part, platform=None)
    harness, inside = Harness(fragment), signals_of(fragment)
    m, past, state = harness.module, harness.past, states_of(harness, inside)
    job, (read, write), kept = part.job, (part.projection.read, part.projection.write), part.stream
    harness.leave_constant(part.settings)
    harness.leave_free(job, part.counted, part.rows.valid, part.rows.payload)
    harness.leave_free(read.data, kept.read.data, part.lent.addr, part.lent.en)
    with m.If(~state["idle"]):
        m.d.comb += Assume(job.as_value() == past(job.as_value()))

    word, clearing, high = inside["word"], inside["clearing"], write.addr[0]
    with m.If(state["pass_on"]):
        earlier = Mux(job.first_layer, 0, past(kept.read.data))
        m.d.comb += [
            Assert(past(kept.read.en, 2) & (past(kept.read.addr, 2) == kept.write.addr)),
            Assert(word.as_unsigned() == (earlier + past(part.rows.payload))[: formats.RAW_BITS]),
            Assert((kept.write.data == word.as_unsigned()) & (part.streams.payload == word)),
            Assert(Cat(kept.write.en, part.streams.valid) == (~job.last_layer).replicate(2)),
        ]
    with m.If(write.en):
        m.d.comb += Assert(past(read.en, 2) & (past(read.addr, 2) == write.addr))
    with m.If(write.en & high):
        old, new = Cat(past(read.data, 4), past(read.data)), Cat(past(write.data, 3), write.data)
        m.d.comb += Assert(past(write.en, 3) & (past(write.addr, 3) == write.addr - 1))
        m.d.comb += Assert(new == Mux(clearing, 0, (old + word)[: len(new)]))
    with m.If(~(state["fetch"] | state["sum"] | state["write"])):
        m.d.comb += Assert(~high)
    return harness


def turns() -> Harness:
    """For any spikes, a layer hears its own of the same sample, across the other layer's turns."""
    geometry = _geometry(lanes=_SIDE, rows=_SIDE, columns=_SIDE)
    memories, router = Memories(geometry.capacity, sleeps=True), TorusRouter(geometry)
    harness = Harness(memories, router)
    m, token, turn = harness.module, router.listening, router.turn
    wiring.connect(m, router.ring, memories.spikes)
    clock = harness.count(Const(1), TURNS_CLOCKS)

    spikes = Signal(len(_FRAMES) * _LAYERS * _SIDE * _SIDE)
    harness.leave_constant(spikes)
    m.d.comb += [router.speaking.eq(token), memories.layer.eq(turn.layer)]
    for number, (at, layer) in enumerate(product(range(len(_FRAMES)), range(_LAYERS))):
        start, frame = number * _TURN, _FRAMES[at]

        def fired(row: int, at: int = at, layer: int = layer, frame: int = frame) -> Value:
            """A row of the layer's endless sequence, counted from the start of the sample."""
            step, row = divmod(row, _SIDE)
            place = ((at - frame + step) * _LAYERS + layer) * _SIDE + row
            return spikes.word_select(place, _SIDE) if step >= 0 else Const(0, _SIDE)

        with m.If(clock >= start):
            m.d.comb += [turn.layer.eq(layer), turn.first_frame.eq(frame == 0)]
            m.d.comb += turn.begins.eq(clock == start)
        for row in range(_SIDE):
            with m.If(clock == start + _LAPS + row):
                m.d.comb += [token.lattice.eq(1), token.row_start.eq(1), token.row_end.eq(1)]
                m.d.comb += router.spikes.eq(fired(frame * _SIDE + row))
            heard_row = (frame - formats.DELAY) * _SIDE + row
            with m.If(clock == start + _LAPS + row + ROUTING_LATENCY):
                for column, heard in enumerate(router.heard):
                    senders = (
                        fired(heard_row + down)[(column + across) % _SIDE]
                        for down, across in formats.NEIGHBOURS
                    )
                    m.d.comb += Assert(heard == Cat(senders))
    return harness


def _geometry(lanes: int = 1, **sizes: Any) -> Geometry:
    design = random_design(np.random.default_rng(0), layers=_LAYERS, **sizes)
    return Geometry(Capacity.of(design, lanes=lanes))
