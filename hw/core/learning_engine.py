"""The readout of a core that learns."""

from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import wiring

from eigenliquid.hw.core.learner import Learner
from eigenliquid.hw.core.readout import ReadoutEngine
from eigenliquid.hw.core.teacher import Teacher
from eigenliquid.hw.ports import lend
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry


class LearningEngine(ReadoutEngine):
    """If a `lesson` must be learned, the anomaly score and the tasks are run once more, dry.

    The learner changes the rows as they pass, and only then is the last word of the packet sent.
    """

    def __init__(self, geometry: Geometry, *, sleeps: bool = False) -> None:
        super().__init__(geometry, sleeps=sleeps)
        self._teacher, self._learner = Teacher(geometry), Learner(geometry)

    def _connect_memories(self, m: Module, mac: Value, negative: Value, limits: Any) -> None:
        """The learner shares them with the MACs."""
        teacher, learner = self._teacher, self._learner
        m.submodules.teacher, m.submodules.learner = teacher, learner
        macs, verdicts, capacity = self._macs, self._verdicts, self._geometry.capacity
        for port, own, name in self._read_ports():
            guest = learner.weights.read if name == "weights" else getattr(learner, name)
            lend(m, port, own, own=guest.addr, busy=learner.busy)
            m.d.comb += guest.data.eq(port.data)
        wiring.connect(m, learner.weights.write, wiring.flipped(self.taught))
        wiring.connect(m, learner.centres, wiring.flipped(self.centres))
        m.d.comb += [
            teacher.lesson.eq(self.lesson),
            teacher.idle.eq(self._idle),
            teacher.judged.eq(self._judged),
            teacher.task.eq(self._task),
            teacher.index.eq(self._class),
            teacher.winner.eq(verdicts.winner),
            teacher.second.eq(verdicts.second),
            teacher.margin.eq(verdicts.margin),
            teacher.limits.eq(limits),
            learner.settings.eq(self.settings),
            learner.away.eq(Mux(macs.measuring, negative, teacher.away)),
            learner.bias_only.eq(macs.measuring),
            learner.turn.eq(teacher.turn),
            learner.origin.eq(macs.origin),
            learner.column.eq(mac),
            learner.frames.eq(self.sequencer.job.sample.length),
            learner.reduced.eq(macs.reduced),
        ]
        if capacity.continuous:
            m.d.comb += learner.oldest.eq(Mux(macs.reduced == capacity.shared, macs.oldest, 0))
        if self._distance:
            m.d.comb += [
                self._distance.teaching.eq(self._teaching & teacher.measured),
                self._distance.nudged.eq(learner.done),
                learner.request.eq(self._distance.nudge),
            ]
        if capacity.bypassed:
            with m.If(macs.bypassing):
                m.d.comb += [
                    learner.settings.prototype_step.eq(self.settings.bypass_step),
                    learner.settings.bias_bound.eq(formats.BYPASS_BOUND),
                ]

    def _finish(self, m: Module) -> None:
        super()._finish(m)
        teacher, learner = self._teacher, self._learner
        with m.If(self._idle):
            m.d.sync += self._teaching.eq(0)
        with self._fsm.state("REVIEW"):
            self._fsm.go("FINISH")
            with m.If(teacher.needed):
                m.d.sync += [self._teaching.eq(1), self._macs.back.eq(1), self._mac.eq(0)]
                self._start_scoring(m)
        with self._fsm.state("TEACH"):
            m.d.comb += learner.request.eq(teacher.chosen)
            with m.If(~teacher.chosen | learner.done):
                self._fsm.go("NEXT_SCORE")
        with self._fsm.state("READ_BACK"):
            m.d.comb += [learner.read_back.eq(1), learner.rows.ready.eq(~self.results.valid)]
            with m.If(learner.rows.valid):
                self._send(m, "READ_BACK", number=learner.rows.payload)
