"""The winner among one task's scores, and the runner-up that gives its margin."""

from typing import Any

from amaranth import Module, Mux, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import below, choose, stage
from eigenliquid.model.chip.geometry import Geometry

_LONGEST_CARRY = 28  # bits that an iCE40 UltraPlus compares in a clock of 48 MHz


class Argmax(wiring.Component):
    """Takes a task's scores in order of class, from class 0, at most one every `LATENCY` clocks.

    `score` and `index` must hold from the clock of `valid` through the next. The outputs follow
    `LATENCY` clocks after `valid`. Class 0 starts a new contest, and a tie goes to the earlier
    class. `runner_up` and its class `second` have a meaning from the second score on.
    """

    LATENCY = 2

    def __init__(self, *, score_bits: int, classes: int) -> None:
        super().__init__(
            {
                "valid": In(1),
                "index": In(range(classes)),
                "score": In(signed(score_bits)),
                "winner": Out(range(classes)),
                "second": Out(range(classes)),
                "best": Out(signed(score_bits)),
                "runner_up": Out(signed(score_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid = stage(m, self.valid, "comparing")
        wins = self._beats(m, self.best, self.index == 0, "wins")
        places = self._beats(m, self.runner_up, self.index == 1, "places")
        displaced = Mux(wins, self.best, self.score)
        m.d.comb += [
            self.winner.eq(stage(m, self.index, "leader", when=valid & wins)),
            self.second.eq(
                stage(m, Mux(wins, self.winner, self.index), "placed", when=valid & places)
            ),
            # Kept inverted, so that no inverter stands before the carry chains that compare them.
            self.best.eq(~stage(m, ~self.score, "not_best", when=valid & wins)),
            self.runner_up.eq(~stage(m, ~displaced, "not_runner_up", when=valid & places)),
        ]
        return m

    def _beats(self, m: Module, rival: Value, unopposed: Value, name: str) -> Value:
        """Whether the score is above `rival`, a clock later. A wide one is compared in halves."""
        score, half = self.score, len(rival) // 2
        if len(rival) <= _LONGEST_CARRY:
            return stage(m, unopposed | below(rival, score), name)
        high = stage(m, unopposed | below(rival.shift_right(half), score.shift_right(half)), name)
        level = stage(m, rival[half:] == score[half:], f"{name}_level")
        return high | level & stage(m, below(rival[:half], score[:half]), f"{name}_low")


class Verdicts(wiring.Component):
    """An argmax for each task. `task` picks the one that takes a score, and the one to report.

    `winner` and `margin` are due `LATENCY` clocks after `task` or its argmax changes.
    """

    LATENCY = 2

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        capacity = geometry.capacity
        super().__init__(
            {
                "task": In(range(capacity.tasks)),
                "valid": In(1),
                "index": In(range(capacity.classes)),
                "score": In(signed(geometry.score_bits)),
                "winner": Out(range(capacity.classes)),
                "second": Out(range(capacity.classes)),
                "margin": Out(geometry.score_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, bits, judges = self._geometry.capacity, self._geometry.score_bits, []
        for task in range(capacity.tasks):
            m.submodules[f"argmax_{task}"] = judge = Argmax(
                score_bits=bits, classes=capacity.classes
            )
            m.d.comb += [
                judge.valid.eq(self.valid & (self.task == task)),
                judge.index.eq(self.index),
                judge.score.eq(self.score),
            ]
            judges.append(judge)
        winner, second, runner_up = (
            choose(m, [getattr(judge, name) for judge in judges], self.task, f"chosen_{name}")
            for name in ("winner", "second", "runner_up")
        )
        not_best = choose(m, [~judge.best for judge in judges], self.task, "chosen_not_best")
        m.d.comb += [
            self.winner.eq(winner),
            self.second.eq(second),
            self.margin.eq(~stage(m, (not_best + runner_up)[:bits], "not_lead")),
        ]
        return m
