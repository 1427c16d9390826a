"""`Core`: raw words in, scores and classes out."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.framer import Framer
from eigenliquid.hw.core.lanes import Lanes, Schedule, probe_signature
from eigenliquid.hw.core.memories import WRITE, WRITE_LATENCY, Memories
from eigenliquid.hw.core.readout import ReadoutEngine, result_layout
from eigenliquid.hw.core.scaler import InputScaler
from eigenliquid.hw.core.sequencer import Sequencer
from eigenliquid.hw.pipeline import stage
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.geometry import Geometry


class Core(wiring.Component):
    """A liquid and its readouts, sized by `capacity` and initialised with `design` if one is given.

    Ports:
        frames: raw words, in the order of `contract.samples.bursts`.
        results: a packet for each sample, as `Decisions.words` has it; `last` marks its end.
        write: a 16-bit word of `memory_map.writes`. Always accepted, at most one every 4 clocks,
            and only while `restart` is high.
        restart: drops every sample in flight. Like a reset, it keeps what was learned.
        idle: no result will come until more words do.
        probes: for each lane, the state of the neuron that it has just updated. They also show
            steps that are thrown away: past an early decision, or in a window never completed.
    """

    def __init__(self, capacity: Capacity, design: Design | None = None) -> None:
        if design is not None:
            capacity.check_holds(design)
        self.capacity, self._design = capacity, design
        super().__init__(
            {
                "frames": In(stream.Signature(signed(formats.RAW_BITS))),
                "results": Out(stream.Signature(result_layout(capacity))),
                "write": In(WRITE),
                "restart": In(1),
                "idle": Out(1),
                "probes": Out(probe_signature(capacity)).array(capacity.lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry = Geometry(self.capacity)
        m.submodules.memories = memories = Memories(self.capacity, self._design)
        framer, scaler = Framer(geometry, memories), InputScaler(geometry, memories)
        sequencer = Sequencer(geometry, memories.settings, Schedule(geometry).period)
        liquid, readout = Lanes(geometry, memories), ReadoutEngine(geometry, memories)

        # A restart is stretched until the last word written has landed.
        settling = Signal(WRITE_LATENCY, init=2**WRITE_LATENCY - 1)
        m.d.sync += settling.eq(Cat(settling[1:], 0) | self.restart.replicate(WRITE_LATENCY))
        restartable = ResetInserter(self.restart | settling[0])
        m.submodules.framer, m.submodules.scaler = restartable(framer), restartable(scaler)
        m.submodules.liquid, m.submodules.readout = restartable(liquid), restartable(readout)
        m.submodules.sequencer = restartable(sequencer)

        wiring.connect(m, wiring.flipped(self.write), memories.write)
        wiring.connect(m, wiring.flipped(self.frames), framer.words)
        wiring.connect(m, framer.frames, scaler.raw)
        wiring.connect(m, scaler.offset, memories.input_offset)
        wiring.connect(m, scaler.scaled, sequencer.frames)
        wiring.connect(m, readout.results, wiring.flipped(self.results))
        for inner, outer in zip(liquid.probes, self.probes, strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))

        quiet = sequencer.awaiting_frame & liquid.empty & ~sequencer.busy & ~self.results.valid
        m.d.comb += [
            liquid.token.eq(sequencer.token),
            readout.job.eq(sequencer.job),
            readout.start.eq(liquid.counted),
            sequencer.done.eq(readout.done),
            sequencer.abort.eq(readout.abort),
            self.idle.eq(self.frames.ready & stage(m, quiet, "quiet")),
        ]
        return m
