"""Choosing a reservoir: a few are drawn, and the training data picks among them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenliquid.model.contract import formats, limits
from eigenliquid.model.contract.design import Encoder, Timing
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.batches import by_bin
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.leave_one_out import best_ridge
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.paper_liquid import paper_reservoir
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.scaling import fit_scaler
from eigenliquid.model.training.targets import Target, spread_sample
from eigenliquid.model.training.wiring import Style, draw_liquid

TABLE_STEPS = 256
_SEARCH_SAMPLES = 2000
_SPARE_LENGTH = 4  # counters hold series this many times the longest in training
_MOST_INPUTS = 48  # lags are added up to this many input neurons, which small chips can hold

_TABLE_STYLES = (
    Style(aligned=0.5),
    Style(aligned=0.5, headroom=(0, 2.5)),
    Style(),
    Style(aligned=1.0, headroom=(-1, 1)),
)
_SERIES_STYLES = (Style(headroom=(-1, 1.5)), Style(headroom=(-1, 1.5), decays=formats.DECAY_SHIFTS))


@dataclass(frozen=True, kw_only=True)
class _Candidate:
    style: Style
    lags: tuple[int, ...] = (0,)
    steps: int  # per frame
    bins: tuple[int, ...]  # the choices, which all divide the last


def choose_reservoir(
    encoder: Encoder, raw: Samples, targets: list[Target], recipe: Recipe, rng: np.random.Generator
) -> Reservoir:
    """The candidate whose states give the least leave-one-out error, averaged over the tasks."""
    if recipe.preset == "paper":
        return paper_reservoir(encoder, raw, _timing(raw, recipe), recipe, rng)
    some = spread_sample([target.labelling for target in targets], _SEARCH_SAMPLES)
    trial, labellings = raw.take(some), [target.labelling.take(some) for target in targets]
    timing = _timing(raw, recipe)
    scored = []
    for candidate in progress(list(_candidates(raw, recipe)), "Trying liquids"):
        scaler, codes = fit_scaler(raw, candidate.lags)
        steps = int(candidate.steps * np.median(raw.lengths))
        liquid = draw_liquid(recipe.lattice, candidate.style, codes, steps, rng, recipe.input_gain)
        finest = replace(timing, steps_per_frame=candidate.steps, bins=candidate.bins[-1])
        reservoir = Reservoir(encoder=encoder, scaler=scaler, liquid=liquid, timing=finest)
        totals = reservoir.totals(trial)
        for bins in candidate.bins:
            stride = finest.bins // bins
            rates = by_bin(totals[:, stride - 1 :: stride]) / trial.lengths[:, None]
            error = np.mean([best_ridge(rates, labelling)[0] for labelling in labellings])
            chosen = replace(finest, bins=bins, looks=int(recipe.looks))
            scored.append((error, replace(reservoir, timing=chosen)))
    return min(scored, key=lambda pair: pair[0])[1]


def _timing(raw: Samples, recipe: Recipe) -> Timing:
    """All of the timing that does not depend on the candidate."""
    longest = int(raw.lengths.max())
    check_range("The longest series, in frames,", longest, 1, limits.MAX_FRAMES)
    if recipe.hop:
        if raw.lengths.min() < longest:
            raise InputError("With a hop, all windows must have the same length.")
        return Timing(steps_per_frame=1, frames=longest, max_frames=longest, hop=int(recipe.hop))
    if longest == 1 and recipe.max_frames in (None, 1):
        return Timing(steps_per_frame=1)
    spare = min(_SPARE_LENGTH * longest, limits.MAX_FRAMES)
    if recipe.max_frames and recipe.max_frames < longest:
        raise InputError(f"A series has {longest:,} frames; max_frames is {recipe.max_frames:,}.")
    return Timing(steps_per_frame=1, frames=0, max_frames=int(recipe.max_frames or spare))


def _candidates(raw: Samples, recipe: Recipe) -> Iterator[_Candidate]:
    parts = int((recipe.bins or 1) * recipe.looks)
    if raw.lengths.max() == 1:
        steps = int(recipe.steps or -(-TABLE_STEPS // parts) * parts)
        for style in _TABLE_STYLES:
            yield _Candidate(style=style, steps=steps, bins=(int(recipe.bins or 1),))
        return
    length, channels = np.median(raw.lengths), raw.values.shape[1]
    steps = int(
        recipe.steps or -(-(32 if length < 24 else 16 if length < 64 else 8) // parts) * parts
    )
    bins = [b for b in (1, 2, 4) if steps % b == 0 and b * recipe.neurons <= limits.MAX_STATES]
    lags = (0, *(lag for lag in (1, 2, 4, 8, 16, 32) if lag <= length / 4))
    for style in _SERIES_STYLES:
        for chosen in ((0,), lags[: max(1, _MOST_INPUTS // channels)]):
            choices = (int(recipe.bins),) if recipe.bins else tuple(bins)
            yield _Candidate(style=style, lags=chosen, steps=steps, bins=choices)
