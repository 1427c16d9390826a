"""Whole series, from a file's cases or from rows whose cells are frames."""

import logging
from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Floats
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.table import Column, Table
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)


def series_of(table: Table, frames: Sequence[Column]) -> Samples:
    """Gaps at the end of a series are padding. Others are bridged by a straight line."""
    cases = table.series
    if cases is None:
        if not frames:
            raise InputError(f"{table.source} has no columns left to be the frames of a series.")
        cases = list(np.stack([table.numbers(column) for column in frames], axis=1)[:, None])
    whole, bridged = [], 0
    for number, case in enumerate(cases, 1):
        where = f"Series {number:,} of {table.source}"
        if len(case) != len(cases[0]):
            raise InputError(f"{where} has {len(case)} channels; the first has {len(cases[0])}.")
        present = np.isfinite(case)
        if not present.any():
            raise InputError(f"{where} is empty.")
        length = np.flatnonzero(present.any(axis=0))[-1] + 1
        check_length(where, length)
        if not present[:, :length].all():
            bridged += 1
            whole.append(_bridged(where, case[:, :length]))
        else:
            whole.append(case[:, :length])
    if bridged:
        _log.info(f"Missing values were interpolated in {bridged:,} series of {table.source}.")
    return Samples.of_series(whole)


def check_length(what: str, frames: int) -> None:
    if frames > limits.MAX_FRAMES:
        raise InputError(
            f"{what} has {frames:,} frames; the limit of the hardware's counters is "
            f"{limits.MAX_FRAMES:,}. Shorten it."
        )


def _bridged(where: str, case: Floats) -> Floats:
    time, present = np.arange(case.shape[1]), np.isfinite(case)
    for channel in np.flatnonzero(~present.any(axis=1)):
        raise InputError(f"{where} has no values in channel {channel + 1}.")
    return np.stack(
        [np.interp(time, time[at], row[at]) for row, at in zip(case, present, strict=True)]
    )
