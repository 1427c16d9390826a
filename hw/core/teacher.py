"""Decides, from a lesson and a result, which rows the learner is to change."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import below, stage
from eigenliquid.hw.ports import LESSON
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.stages.readout import task_widths


class Teacher(wiring.Component):
    """Takes `lesson` while `idle`, and keeps it until the next time.

    `judged` marks a clock in which `winner`, `second` and `limits` are those of `task`, and
    `margin` has been for a clock. `needed` then says whether the lesson must be learned, by the
    prototypes if `measured`, and `turn` keeps the margin's low bits. From a clock after `task` and
    `index` change, `chosen` says whether that class is to change, and `away` if it is the rival.
    """

    def __init__(self, geometry: Geometry) -> None:
        capacity = geometry.capacity
        super().__init__(
            {
                "lesson": In(LESSON),
                "idle": In(1),
                "judged": In(1),
                "task": In(range(capacity.tasks)),
                "index": In(range(capacity.classes)),
                "winner": In(range(capacity.classes)),
                "second": In(range(capacity.classes)),
                "margin": In(geometry.score_bits),
                "limits": In(data.StructLayout(task_widths(capacity))),
                "needed": Out(1),
                "measured": Out(1),
                "turn": Out(formats.SPACING_BITS),
                "chosen": Out(1),
                "away": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lesson, rival = Signal(LESSON, name="held"), Signal.like(self.winner, name="rival")
        own_task = stage(m, self.task == lesson.task, "own_task")
        teachable = stage(m, lesson.teach & (lesson.index < self.limits.teachable), "teachable")
        right = stage(m, self.winner == lesson.index, "right")
        narrow = stage(m, below(self.margin, self.limits.lesson_margin), "narrow")
        with m.If(self.idle):
            m.d.sync += [lesson.eq(self.lesson), self.needed.eq(0)]
        with m.If(self.judged & own_task):
            m.d.sync += [
                self.needed.eq(teachable & (narrow | ~right)),
                self.measured.eq(self.limits.measured),
                self.turn.eq(self.margin),
                rival.eq(Mux(right, self.second, self.winner)),
            ]
        named = stage(m, self.index == lesson.index, "named")
        m.d.comb += [
            self.away.eq(stage(m, self.index == rival, "away")),
            self.chosen.eq(own_task & ~self.measured & (named | self.away)),
        ]
        return m
