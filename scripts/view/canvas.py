"""`Canvas`: the marks of one span of time, about one to a pixel, as the figure's columns."""

from typing import Any, SupportsFloat

import numpy as np

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.scripts.view.lanes import COLUMNS, Lane

MARGIN = 0.04  # of a lane's height, above and below what is drawn in it
MOST_TEXTS = 30  # in a lane; more would hide each other


class Extents:
    """Ranges that only widen, so that a moving picture keeps its scale."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[float, float]] = {}

    def of(self, key: str, *values: SupportsFloat) -> tuple[float, float]:
        """The least and the greatest of all values that were ever given for this key."""
        known = [*self._known.get(key, ()), *map(float, values)]
        self._known[key] = min(known), max(known)
        return self._known[key]


class Canvas:
    """Heights are shares of a lane, from 0 at its bottom."""

    def __init__(self, start: float, end: float, pixels: int) -> None:
        self.start, self.end, self.pixel = start, end, (end - start) / pixels
        self.marks: dict[str, Any] = {
            kind: {column: [] for column in columns} for kind, columns in COLUMNS.items()
        }

    def add(self, kind: str, *values: Any) -> None:
        for column, value in zip(self.marks[kind].values(), values, strict=True):
            column.append(value)

    def line(self, kind: str, lane: Lane, times: Floats, heights: Floats, colour: str) -> None:
        self.add(kind, times.round(6).tolist(), lane.y(heights).round(1).tolist(), colour)

    def box(self, lane: Lane, span: Any, heights: Any, colour: str, alpha: float) -> None:
        """Never too narrow to see."""
        right = max(span[1], span[0] + 1.5 * self.pixel)
        self.add("boxes", float(span[0]), float(right), *map(lane.y, heights), colour, alpha)

    def text(self, lane: Lane, time: float, height: float, text: str, colour: str) -> None:
        self.add("texts", max(time, self.start), lane.y(height), text, colour)

    def shows(self, start: float, end: float) -> bool:
        return start < self.end and end > self.start

    def bins(self, first: float, step: float, count: int) -> tuple[slice, int]:
        """Of rows that lie a step apart, those in view, and how many share a pixel.

        Pixels count from the first row of all, so they do not flicker as the view scrolls.
        """
        size = max(min(round(self.pixel / step), count), 1)
        reach = np.array([self.start - first, self.end - first]) / step // size + [-1, 2]
        begin, end = (reach * size).clip(0, count).astype(int)
        return slice(begin, end), size


def stretches(flags: Any) -> Integers:
    """A row for each stretch of true flags: where it starts, and where it has ended."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
