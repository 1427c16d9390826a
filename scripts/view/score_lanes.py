"""Each class's score with its pin and its mistakes, and each number that a model gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.evaluation.detection import window_and_hop
from eigenliquid.model.kernel.events import TaskEvents
from eigenliquid.scripts.view.canvas import MARGIN, MOST_TEXTS, Canvas, Extents, stretches
from eigenliquid.scripts.view.events import FALSE, MISSED, Entry
from eigenliquid.scripts.view.history import Block, History, joined, runs_of
from eigenliquid.scripts.view.lanes import GREY, RED, Lane, thresholds_of

ZERO, HIGHEST = 0.3, 0.94  # heights in a lane. Scores below 0 have a scale of their own.
_BAR = 0.07


class _Run(NamedTuple):
    times: Floats
    blocks: list[Block]


class ScoreLanes:
    def __init__(self, history: History, design: Design, lanes: Sequence[Lane]) -> None:
        self._history, self._design, self._extents = history, design, Extents()
        self._lanes = [lane for lane in lanes if lane.kind in ("score", "number")]
        self._first_thresholds = thresholds_of(design, lanes)
        self._window, hop = window_and_hop(design)
        self._hop_s = hop / history.signal.rate

    def draw(self, canvas: Canvas, entries: Sequence[Entry]) -> dict[str, float]:
        """Gives the score at the top of each lane."""
        history, highest = self._history, {}
        near = history.between(canvas.start - self._hop_s, canvas.end + self._hop_s)
        scored = ([block for block in run if block.tasks] for run in runs_of(near))
        runs = [_Run(np.concatenate([b.times for b in run]), run) for run in scored if run]
        for at, task in enumerate(self._design.tasks):
            lanes = [lane for lane in self._lanes if lane.task == at]
            if task.scale:
                self._number(canvas, lanes[0], runs)
                continue
            results = [joined([block.tasks[at] for block in run.blocks]) for run in runs]
            for lane, extent in self._scales(lanes, results).items():
                for run, own in zip(runs, results, strict=True):
                    self._score(canvas, lane, run.times, own, extent)
                _mistakes(canvas, lane, entries)
                highest[lane.key] = extent[1]
        return highest

    def _scales(
        self, lanes: list[Lane], results: list[TaskEvents]
    ) -> dict[Lane, tuple[float, float]]:
        """A task's classes share one, so that a class that never comes near looks it."""
        numbers, scales = [lane.number for lane in lanes], {}
        peaks = [
            end(own.scores[:, numbers]) for own in results for end in (np.min, np.max) if lanes
        ]
        room = [2 * self._first_thresholds[lane.key] for lane in lanes]
        thresholds = thresholds_of(self._history.design, lanes)
        for lane in lanes:
            lowest, highest = self._extents.of(lane.key, -1, 1, *peaks, *room)
            scales[lane] = lowest, max(highest, -lowest / 4, thresholds[lane.key])
        return scales

    def _score(
        self,
        canvas: Canvas,
        lane: Lane,
        times: Floats,
        own: TaskEvents,
        extent: tuple[float, float],
    ) -> None:
        edges = np.append(times, min(times[-1] + self._hop_s, self._history.end))
        for first, last in stretches(own.shown == lane.number):
            canvas.box(lane, edges[[first, last]], (1, 0), lane.colour, 0.2)
            canvas.box(lane, edges[[first, last]], (_BAR, 0), lane.colour, 1)
        scale = [extent[0], 0, extent[1]], [MARGIN, ZERO, HIGHEST]
        _curve(canvas, lane, times, np.interp(own.scores[:, lane.number], *scale))

    def _number(self, canvas: Canvas, lane: Lane, runs: list[_Run]) -> None:
        for times, blocks in runs:
            decisions = Decisions.from_words(self._design, np.vstack([b.packets for b in blocks]))
            values = decisions.answers(self._design, np.array(self._window))[:, lane.task]
            extent = self._extents.of(lane.key, values.min(), values.max())
            _curve(canvas, lane, times, np.interp(values, extent, [MARGIN, HIGHEST]))
        for height, value in zip((ZERO, 1), extent if runs else (), strict=False):
            canvas.text(lane, canvas.start, height, f"{value:.4g}", GREY)


def _mistakes(canvas: Canvas, lane: Lane, entries: Sequence[Entry]) -> None:
    wrong = (each for each in entries if each.lane == lane.key and each.kind in (FALSE, MISSED))
    shown = [each for each in wrong if canvas.shows(each.start, each.end)]
    for each in shown:
        canvas.box(lane, (each.start, each.end), (1, HIGHEST), RED, 1)
        if len(shown) <= MOST_TEXTS:
            canvas.text(lane, each.start, HIGHEST, each.kind, RED)


def _curve(canvas: Canvas, lane: Lane, times: Floats, heights: Floats) -> None:
    """The highest value in each pixel, so that no peak is lost."""
    pixels = ((times - canvas.start) / canvas.pixel).astype(int)
    starts = np.flatnonzero(np.diff(pixels, prepend=pixels[0] - 1))
    canvas.line("curves", lane, times[starts], np.maximum.reduceat(heights, starts), lane.colour)
