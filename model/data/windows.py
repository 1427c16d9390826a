"""A sensor log cut into windows, which never span two groups."""

import logging
from dataclasses import dataclass

import numpy as np

from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.data.categories import MISSING
from eigenliquid.model.data.table import Table
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Windows:
    rows: Integers  # the table's row for each frame
    runs: Integers  # the first frame of each unbroken recording
    starts: Integers  # the first frame of each window
    length: int

    @property
    def last_rows(self) -> Integers:
        return self.rows[self.starts + self.length - 1]

    def covered(self, which: Integers) -> Integers:
        """For each frame, how many of the chosen windows hold it."""
        size, starts = len(self.rows) + 1, self.starts[which]
        edges = np.bincount(starts, minlength=size) - np.bincount(
            starts + self.length, minlength=size
        )
        return edges.cumsum()[:-1]

    def total(self, per_frame: np.ndarray) -> Integers:
        """The sum over each window."""
        running = np.concatenate([[0], per_frame.cumsum()])
        return running[self.starts + self.length] - running[self.starts]

    def labels(self, codes: Integers) -> Integers:
        """The class of more than half of each window's labelled frames, if there is one."""
        codes = codes[self.rows]
        labelled, labels = self.total(codes != MISSING), np.full(len(self.starts), MISSING)
        for code in np.unique(codes[codes != MISSING]):
            labels[2 * self.total(codes == code) > labelled] = code
        return np.where(2 * labelled >= self.length, labels, MISSING)

    def frames(self, values: Floats) -> Floats:
        """The table's values in order of time. A gap holds the last value, as a sensor would."""
        frames = values[self.rows]
        for channel in np.flatnonzero(np.isnan(frames).any(axis=0)):
            source = np.where(np.isnan(frames[:, channel]), 0, np.arange(len(frames)))
            source[self.runs] = self.runs
            frames[:, channel] = frames[np.maximum.accumulate(source), channel]
        return frames


def cut_windows(table: Table, groups: Integers | None, length: int, hop: int) -> Windows:
    """Every whole window of each run of rows that belongs to one group."""
    rows: Integers = np.arange(len(table))
    runs: Integers = np.zeros(1, np.int64)
    if groups is not None:
        runs = _run_starts(groups)
        if np.median(np.diff(runs, append=len(rows))) < length:  # the groups take turns
            rows = np.argsort(groups, kind="stable")
            runs = _run_starts(groups[rows])
    sizes = np.diff(runs, append=len(rows))
    counts = np.maximum(0, (sizes - length) // hop + 1)
    if not counts.any():
        where = table.source if groups is None else f"The longest group of {table.source}"
        raise InputError(f"{where} has {sizes.max():,} rows, fewer than a window of {length:,}.")
    if short := int((counts == 0).sum()):
        _log.warning(f"{short:,} stretches of {table.source} are too short for one window.")
    place = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return Windows(rows, runs, np.repeat(runs, counts) + hop * place, length)


def _run_starts(groups: Integers) -> Integers:
    return np.concatenate([[0], np.flatnonzero(np.diff(groups)) + 1])
