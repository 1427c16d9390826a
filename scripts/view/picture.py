"""`Painter`: what the page draws of a span of a history, and of one moment."""

from collections.abc import Sequence
from typing import Any

from eigenliquid.model.data.samples.recording import Span
from eigenliquid.scripts.view.canvas import Canvas
from eigenliquid.scripts.view.events import Entry, pins_at
from eigenliquid.scripts.view.history import History
from eigenliquid.scripts.view.lanes import lanes_of
from eigenliquid.scripts.view.liquid_lanes import LiquidLanes
from eigenliquid.scripts.view.score_lanes import ScoreLanes
from eigenliquid.scripts.view.signal_lane import SignalLane


class Painter:
    def __init__(self, history: History) -> None:
        self._history, design, lanes = history, history.design, lanes_of(history.design)
        self._signal = SignalLane(history, lanes)
        self._liquids = (
            LiquidLanes(history, design, lanes) if design and history.signal.has_words else None
        )
        self._scores = ScoreLanes(history, design, lanes) if design else None

    def picture(
        self, canvas: Canvas, spans: Sequence[Span], entries: Sequence[Entry]
    ) -> dict[str, Any]:
        if self._history.signal.has_words:
            self._signal.draw(canvas, spans)
        return {
            "detailed": self._liquids.draw(canvas) if self._liquids else True,
            "highest": self._scores.draw(canvas, entries) if self._scores else {},
            "marks": canvas.marks,
            "start": canvas.start,
            "first": self._history.start,
            "last": self._history.end,
        }

    def moment(self, time: float) -> dict[str, Any]:
        glow = self._liquids.glow(time) if self._liquids else {}
        return self._signal.level(time) | {"glow": glow, "pins": pins_at(self._history, time)}
