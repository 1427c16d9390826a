"""The kinds of liquid that are worth trying on a data set, from its shape alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.wiring import Style

TABLE_STEPS = 256
_BINS = (1, 2, 4, 8)
_MOST_LAGS = 7
_MOST_INPUTS = 32  # lags are added up to this many input neurons, which small chips can hold

_TABLE_STYLES = (
    Style(aligned=0.5),
    Style(aligned=0.5, headroom=(1, 3), decays=(4,)),
    Style(drive=200, density=0.1, decays=(4,)),
    Style(drive=200, aligned=1.0, decays=(4,)),
)
# A frame lasts only a few input spikes, so slow synapses are needed to average them.
_LEVELS = Style(drive=150, headroom=(-1, 1), decays=(5, 6))
# A neuron that hears about two differences is a short, dilated filter with a threshold.
_CHANGES = Style(headroom=(-1, 1), density=0, decays=(4, 5, 6))


@dataclass(frozen=True, kw_only=True)
class Candidate:
    style: Style
    lags: tuple[int, ...] = (0,)
    steps: int  # per frame
    bins: tuple[int, ...]  # the choices, which all divide the last


def candidates(raw: Samples, recipe: Recipe, max_frames: int) -> Iterator[Candidate]:
    """Each is drawn once. The options that the user has set hold in all of them."""
    parts = int((recipe.bins or 1) * recipe.looks)

    def timed(style: Style, wanted: int, lags: tuple[int, ...] = (0,)) -> Candidate:
        wanted = min(wanted, limits.MAX_STEPS // max_frames // parts * parts)
        steps = int(recipe.steps or -(-wanted // parts) * parts)
        choices = [b for b in _BINS if steps % b == 0 and b * recipe.neurons <= limits.MAX_STATES]
        if recipe.bins or raw.lengths.max() == 1:
            choices = [int(recipe.bins or 1)]
        return Candidate(style=style, lags=lags, steps=steps, bins=tuple(choices))

    if raw.lengths.max() == 1:
        yield from (timed(style, TABLE_STEPS) for style in _TABLE_STYLES)
        return
    length, channels = float(np.median(raw.lengths)), raw.values.shape[1]
    steps = 32 if length < 64 else 16 if length < 512 else 8
    yield timed(_LEVELS, steps)
    yield timed(replace(_LEVELS, headroom=(-0.5, 2)), 2 * steps if length < 24 else steps)
    yield timed(replace(_LEVELS, decays=(4, 5, 6)), max(steps // 2, 8))
    for reach in (0.1, 0.4):
        lags = _lags(reach * length, min(_MOST_LAGS, _MOST_INPUTS // channels - 1))
        if len(lags) > 1:
            yield timed(_CHANGES, steps, lags)
            yield timed(_CHANGES, max(steps // 2, 8), lags)


def _lags(longest: float, count: int) -> tuple[int, ...]:
    """0, and up to `count` lags spread on a log scale from `longest` down towards 1."""
    spread = np.geomspace(np.clip(longest, 2, limits.MAX_LAG), 1, max(count, 0), endpoint=count > 3)
    return (0, *np.unique(spread.round().astype(int)).tolist())
