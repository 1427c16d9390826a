"""Why a model does not hear what it should, in plain words, from a few seconds of any source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.contract.sensors.status import SensorStatus
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.stages.scaler import DEVIATIONS_IN_RANGE
from eigenliquid.model.support.reports import Reported

_LEAST_READINGS = 8
_RATE_TOLERANCE = 0.15  # a part's own clock is good to 10%
_QUIETEST_SOUND = 2  # words from trough to peak; any live microphone has more noise
_CLIPPED_SHARE = 0.01
_LEAST_FULL_SCALE = 512
_COARSEST_STEP = 16  # of a 12-bit part that fills the word
_LEVEL_FACTOR = 1.5  # a sensor's ranges are 2 apart
_LOUD, _QUIET = 1.5, -1  # deviations
_LEAST_SECONDS = 3  # before scores that stay low mean anything


@dataclass(frozen=True)
class Finding(Reported):
    name: str
    text: str  # what is wrong, and what to try
    is_fault: bool = True  # or else a sound sensor can show it too, as in a quiet room


def diagnose(
    readings: NDArray[Any],
    rate: float,
    model: Model | None = None,
    *,
    status: SensorStatus | None = None,
    measured_rate: float | None = None,
    frames: NDArray[Any] | None = None,
    decisions: Decisions | None = None,
    title: str = "sensor",
) -> list[Finding]:
    """What is wrong with words of shape (readings, channels), the nearest to the cause first.

    `rate` is what the source claims. `frames` are the front end's, if they are at hand.
    """
    if status and status.state not in ("running", "starting"):
        return [Finding(status.state, status.text(title))]
    if len(readings) < _LEAST_READINGS:
        return []
    words = readings.astype(float)
    found = [*_wrong_rate(rate, measured_rate, model, title), *_silence(words, title)]
    if not found or found[-1].name != "silence":
        found += _clipping(words, title)
        if model and model.design.channels == words.shape[1]:
            found += _scale(model.design, readings, frames, title)
        if model and decisions is not None:
            found += _low_scores(model.design, decisions, rate)
    return found


def _wrong_rate(
    rate: float, measured: float | None, model: Model | None, title: str
) -> Iterator[Finding]:
    if measured is not None and abs(measured / rate - 1) > _RATE_TOLERANCE:
        yield Finding(
            "wrong_rate",
            f"The {title} gives {measured:,.4g} readings a second, and not {rate:,g}. It may be "
            "another part with the same identity. Check its marking against the build's --sensor.",
        )
    elif model and (wanted := model.schema.rate) and abs(rate / wanted - 1) > 0.01:
        yield Finding(
            "wrong_rate",
            f"The {title} gives {rate:,g} readings a second, and the model was trained on "
            f"{wanted:,g}. Build for this model, or train on what `record` saves.",
        )


def _silence(words: Floats, title: str) -> Iterator[Finding]:
    if np.ptp(words, axis=0).max() <= _QUIETEST_SOUND * (words.shape[1] == 1):
        yield Finding(
            "silence",
            f"The {title} is silent: its readings stay at {words[-1, 0]:.0f}, with none of the "
            "noise that a live one has. Check that it is not muted, and its supply and wiring.",
        )


def _clipping(words: Floats, title: str) -> Iterator[Finding]:
    """A part's full scale is a power of two, which need not fill the word."""
    sizes = np.maximum(words, -1 - words)
    peaks = sizes.max(axis=0)
    full_scale = 2 ** np.ceil(np.log2(peaks + 1))
    fills_word = full_scale == 1 << formats.RAW_BITS - 1
    swings = (np.ptp(words, axis=0) > peaks / 4) & (full_scale >= _LEAST_FULL_SCALE)
    at_limit = sizes >= full_scale - np.where(fills_word, _COARSEST_STEP, 1)
    if (share := (at_limit.mean(axis=0) * (fills_word | swings)).max()) >= _CLIPPED_SHARE:
        yield Finding(
            "clipping",
            f"The {title} clips: {share:.0%} of its readings are at full scale. Move it away from "
            "the source, or give it a lower gain or a wider range.",
        )


def _scale(
    design: Design, readings: NDArray[Any], frames: NDArray[Any] | None, title: str
) -> Iterator[Finding]:
    if design.front_end.level:  # which makes any steady sound as loud as the loudest
        return
    if frames is None:
        frames = RunningFrontEnd(design.front_end).feed(readings.astype(np.int16))
    centre, spread = design.scaler.training_levels(design.frame_words)
    if not (heard := spread > 0).any() or len(frames) < _LEAST_READINGS:
        return
    judge = _loudness if design.bank else _steady_level
    if verdict := judge(frames[:, heard].astype(float), centre[heard], spread[heard]):
        text, is_fault = verdict
        yield Finding(
            "scale",
            f"What the {title} gives is unlike the training data: {text}, or train on what "
            "`record` saves from it.",
            is_fault and design.prototypes is None,  # an anomaly may be of any size
        )


def _loudness(values: Floats, centre: Floats, spread: Floats) -> tuple[str, bool] | None:
    deviations = ((values - centre) / spread).mean(axis=1)
    if np.median(deviations) > _LOUD:
        return "it is louder than nearly all of that. Lower the gain", True
    if np.quantile(deviations, 0.95) < _QUIET:
        return "its loudest is quieter than most of that. Come closer, raise the gain", False
    return None


def _steady_level(values: Floats, centre: Floats, spread: Floats) -> tuple[str, bool] | None:
    """Gravity keeps its size however a sensor is turned, between the mean's and the RMS's."""
    median = np.median(values, axis=0)
    level, least, most = map(np.linalg.norm, (median, centre, np.hypot(centre, spread)))
    is_steady = least > np.linalg.norm(spread) / 2
    if level > _LEVEL_FACTOR * most or (is_steady and level < least / _LEVEL_FACTOR):
        usual = most if level > most else least
        return f"its steady level is {level:,.0f} words, not {usual:,.0f}. Check its range", True
    if (abs(median - centre) > DEVIATIONS_IN_RANGE * spread).any():
        return "a channel lies outside all of that. Mount the sensor as it was then", False
    return None


def _low_scores(design: Design, decisions: Decisions, rate: float) -> Iterator[Finding]:
    seconds = len(decisions) * design.timing.hop * design.stride / rate
    for task, scores in zip(design.tasks, decisions.scores, strict=True):
        if seconds < _LEAST_SECONDS or task.scale or task.prototypes:
            continue
        threshold, background, _ = task.event_rule.by_class(len(task.classes))
        ranked = np.sort(scores, axis=1)
        leads = (scores - np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])).max(
            0
        )
        short = np.where(background, np.inf, threshold - leads)
        if 0 < short[nearest := short.argmin()] < np.inf:
            name, lead = task.classes[nearest], leads[nearest]
            how = f"led by {lead:,}, of the {threshold[nearest]:,} that it needs"
            remedy = "lower that threshold with `calibrate`, or train" if lead > 0 else "train"
            yield Finding(
                "below_threshold",
                f"In {seconds:,.0f} s no class reached its threshold. The nearest, {name!r}, "
                f"{how if lead > 0 else 'never led'}. If it did occur, {remedy} on such takes.",
                is_fault=False,
            )
