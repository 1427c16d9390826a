"""The one stream of readings that a cosimulation plays, made of a user's data."""

import logging
import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.detection import as_listener
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)

_MOST_ENDLESS = 2**22  # readings: four minutes of sound at 16 kHz
_LEAST_WINDOWS = 4  # of one recording among many, so that a vote can be won


def read_for_playing(model: Model, data: str | Path, dialect: Dialect | None = None) -> Samples:
    """A recording as `detect` reads it. Otherwise its clips or series, as `predict` does."""
    listener = as_listener(model)
    if Path(data).is_dir():
        return model.read(data, dialect)
    try:
        return listener.read(data, dialect)
    except InputError:
        with suppress(InputError):
            return model.read(data, dialect)
        raise


def endless_stream(model: Model, data: str | Path) -> Integers:
    """The words that a virtual board's sensor hears over and over: all the data, up to a limit."""
    recordings = (
        recordings_in(model.design, raw) if len(raw := read_for_playing(model, data)) else []
    )
    if not recordings:
        raise InputError(f"{data} is shorter than one of the model's windows.")
    if sum(map(len, recordings)) > _MOST_ENDLESS:
        _log.warning("Only %s of the readings are played.", f"{_MOST_ENDLESS:,}")
    return one_stream(model.design, recordings, _MOST_ENDLESS, seed=0)


def recordings_in(design: Design, raw: Samples) -> list[Integers]:
    """Windows that follow one another by a hop are joined again."""
    breaks = np.flatnonzero(np.diff(raw.starts) != design.timing.hop * design.stride) + 1
    firsts, lasts = np.append(0, breaks), np.append(breaks, len(raw)) - 1
    ends = raw.starts[lasts] + raw.lengths[lasts]
    return [raw.values[start:end] for start, end in zip(raw.starts[firsts], ends, strict=True)]


def one_stream(design: Design, recordings: list[Integers], readings: int, seed: int) -> Integers:
    """At most this many readings: the start of each recording, in a random order."""
    window = design.timing.frames * design.stride
    share = max(math.ceil(readings / len(recordings)), _LEAST_WINDOWS * window)
    parts, left = [], max(readings, window)
    for index in np.random.default_rng(seed).permutation(len(recordings)):
        parts.append(recordings[index][: min(share, left)])
        if not (left := left - len(parts[-1])):
            break
    return np.concatenate(parts)
