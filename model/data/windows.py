"""Where samples lie among readings. No sample spans two unbroken runs."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.data.columns.categories import MISSING


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of readings, in order: runs, whole series, or windows that may overlap."""

    starts: Integers
    ends: Integers

    @classmethod
    def of_lengths(cls, lengths: Any) -> Self:
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(ends - lengths, ends)

    @classmethod
    def between(cls, breaks: np.ndarray) -> Self:
        """From each reading that starts one to the next."""
        starts = np.flatnonzero(breaks)
        return cls(starts, np.append(starts[1:], len(breaks)))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Integers:
        return self.ends - self.starts

    def take(self, which: Any) -> Self:
        return replace(self, starts=self.starts[which], ends=self.ends[which])

    def counts(self, length: int, hop: int) -> Integers:
        """How many whole windows each holds."""
        return np.maximum(0, (self.lengths - length) // hop + 1)

    def windows(self, length: int, hop: int) -> Self:
        counts = self.counts(length, hop)
        place = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        starts = np.repeat(self.starts, counts) + hop * place
        return replace(self, starts=starts, ends=starts + length)

    def without_overlap(self) -> Self:
        """The same readings, each in one span."""
        starts, ends = np.sort(self.starts), np.sort(self.ends)
        return replace(self, starts=np.maximum(starts, np.append(0, ends[:-1])), ends=ends)

    def readings(self) -> Integers:
        """Every reading that is in a span, once and in order."""
        apart = self.without_overlap()
        lengths = apart.lengths
        return np.arange(lengths.sum()) + np.repeat(apart.ends - lengths.cumsum(), lengths)

    def overlap(self, others: Self) -> np.ndarray:
        """Which of these share a reading with any of the others."""
        return np.sort(others.starts).searchsorted(self.ends) > np.sort(others.ends).searchsorted(
            self.starts, "right"
        )

    def vote(self, codes: Integers) -> Integers:
        """The class of more than half of each span's labelled readings, if half are labelled."""

        def count(chosen: np.ndarray) -> Integers:
            rows = np.flatnonzero(chosen)
            return rows.searchsorted(self.ends) - rows.searchsorted(self.starts)

        labelled, winners = self.lengths - count(codes == MISSING), np.full(len(self), MISSING)
        for code in range(codes.max() + 1):
            winners[2 * count(codes == code) > labelled] = code
        return np.where(2 * labelled >= self.lengths, winners, MISSING)


def held(values: Floats, restarts: Integers, before: float = np.nan) -> Floats:
    """A gap holds the last value of its run, as a sensor would."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    gaps[restarts] = False
    source = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(values))))
    return np.where((source == 0) & np.isnan(values[0]), before, values[source])
