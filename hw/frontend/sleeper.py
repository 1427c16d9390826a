"""Sleep: a queue of frames that forgets each hop in which nothing stirs."""

from typing import Any

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage, wrapping
from eigenliquid.hw.ports import both_ports, settings_layout
from eigenliquid.hw.state_machine import one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.filter_bank import LOG_BITS
from eigenliquid.model.stages.sleep import MEAN_SHIFT


class Sleeper(wiring.Component):
    """Passes `words` on as `heard`, but while `asleep` it holds a hop back until a frame stirs.

    `unlevelled` goes with each word, and `ended` comes a clock after a frame's last. The words are
    at least two clocks apart. If a hop ends with no stir it is dropped, and `again` asks for the
    last result. After a stir, the liquids catch up with the queue as fast as they can.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._capacity = capacity = geometry.capacity
        words = stream.Signature(signed(formats.RAW_BITS))
        super().__init__(
            {
                "words": In(words),
                "unlevelled": In(LOG_BITS),
                "ended": In(1),
                "heard": Out(words),
                "again": Out(stream.Signature(0)),
                "asleep": Out(1),
                "idle": Out(1),  # nothing will come of it until more words do
                "settings": In(settings_layout(capacity)),
                "held": Out(both_ports(memory_map.shapes(capacity)["held"])),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, write, read = self.settings, self.held.write, self.held.read
        # Each has a bit more than an address, which tells a full queue from an empty one.
        written, passed = Signal(len(write.addr) + 1), Signal(len(write.addr) + 1)
        level = written[:-1] == passed[:-1]
        empty, full = level & (written[-1] == passed[-1]), level & (written[-1] != passed[-1])
        room, leaving = stage(m, ~full, "room"), self.heard.valid & self.heard.ready
        due = ~empty & ~self.asleep
        m.d.comb += [
            write.addr.eq(written),
            write.data.eq(self.words.payload),
            write.en.eq(self.words.valid & self.words.ready),
            read.addr.eq(passed),
            read.en.eq(due & ~self.heard.valid),
            self.heard.payload.eq(read.data),
        ]
        m.d.sync += self.heard.valid.eq(due & ~leaving)
        with m.If(write.en):
            m.d.sync += written.eq(written + 1)
        with m.If(leaving):
            m.d.sync += passed.eq(passed + 1)

        judging = Signal()
        stirs = self._stirs(m, judging)
        frame, hops_left = Signal.like(settings.last_of_hop), Signal.like(settings.patience)
        hop_ends = stage(m, frame == settings.last_of_hop, "hop_ends")
        with one_hot(m) as fsm:
            with fsm.state("BEGIN"):
                m.d.sync += hops_left.eq(settings.patience)
                fsm.go("RECEIVE")
            with fsm.state("RECEIVE"):
                m.d.comb += [self.words.ready.eq(room), self.idle.eq(~due & ~self.ended)]
                with m.If(self.ended):
                    fsm.go("JUDGE")
            with fsm.state("JUDGE"):
                m.d.comb += judging.eq(1)
                m.d.sync += frame.eq(wrapping(frame, hop_ends))
                with m.If(stirs):
                    m.d.sync += [hops_left.eq(settings.patience), self.asleep.eq(0)]
                fsm.go("RECEIVE")
                with m.If(hop_ends):
                    fsm.go("COUNT")
            with fsm.state("COUNT"):
                with m.If(self.asleep):
                    m.d.sync += written.eq(passed)
                    fsm.go("REPEAT")
                with m.Elif(hops_left != 0):
                    m.d.sync += hops_left.eq(hops_left - 1)
                    fsm.go("RECEIVE")
                with m.Elif(empty):
                    m.d.sync += self.asleep.eq(1)
                    fsm.go("RECEIVE")
            with fsm.state("REPEAT"):
                m.d.comb += self.again.valid.eq(1)
                with m.If(self.again.ready):
                    fsm.go("RECEIVE")
        return m

    def _stirs(self, m: Module, judging: Value) -> Value:
        """Whether the frame that has ended does, in the clock of `judging`."""
        loudness = Signal(LOG_BITS + index_bits(self._capacity.filtered))
        # Both are kept inverted, since a difference would take twice the cells of a sum.
        not_usual = Signal.like(loudness, name="not_usual", init=2 ** len(loudness) - 1)
        change = (loudness + Cat(not_usual, 1) + 1)[MEAN_SHIFT : len(loudness) + 1].as_signed()
        not_change = stage(m, ~change, "not_change")
        size = not_change[:-1] ^ not_change[-1].replicate(len(change) - 1)
        stirs = (size & Cat(self.settings.stirring, *[1] * len(size))).any()
        with m.If(self.held.write.en):
            m.d.sync += loudness.eq(loudness + self.unlevelled)
        with m.If(judging):
            m.d.sync += [loudness.eq(0), not_usual.eq(not_usual + not_change + 1)]
        return stirs
