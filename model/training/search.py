"""Choosing a reservoir: a few are drawn, and the training data picks among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Encoder, Timing
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.batches import by_bin
from eigenliquid.model.liquid.lattice import Liquid
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.candidates import candidates
from eigenliquid.model.training.objectives.base import Objective
from eigenliquid.model.training.paper_liquid import paper_reservoir
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.scaling import fit_scaler
from eigenliquid.model.training.subsets import spread_sample
from eigenliquid.model.training.wiring import draw_liquid

_SEARCH_SAMPLES = (200, 2000)
_SEARCH_FRAMES = 200_000  # long series are tried on fewer samples
_SPARE_LENGTH = 4  # counters hold series this many times the longest in training
_COST_OF_DOUBLING = 1.02  # twice the bins is twice the ROM, and must lower the error this much


def choose_reservoir(
    encoder: Encoder,
    raw: Samples,
    targets: Sequence[Objective],
    recipe: Recipe,
    rng: np.random.Generator,
) -> Reservoir:
    """The candidate whose states give the least leave-one-out loss, averaged over the tasks."""
    if recipe.preset == "paper":
        drawn = paper_reservoir(encoder, raw, timing_for(raw, recipe), recipe, rng)
        return replace(drawn, liquid=_linked(drawn.liquid, recipe))
    most = int(np.clip(_SEARCH_FRAMES / raw.lengths.mean(), *_SEARCH_SAMPLES))
    some = spread_sample([target.labelling for target in targets], most)
    trial, tried = raw.take(some), [target.take(some) for target in targets]
    timing = timing_for(raw, recipe)
    scored = []
    for candidate in progress(list(candidates(raw, recipe, timing.max_frames)), "Trying liquids"):
        scaler, codes = fit_scaler(raw, candidate.lags)
        steps = int(candidate.steps * np.median(raw.lengths))
        liquid = _linked(draw_liquid(recipe.lattice, candidate.style, codes, steps, rng), recipe)
        finest = replace(timing, steps_per_frame=candidate.steps, bins=candidate.bins[-1])
        reservoir = Reservoir(encoder=encoder, scaler=scaler, liquid=liquid, timing=finest)
        totals = reservoir.totals(trial)
        for bins in candidate.bins:
            stride = finest.bins // bins
            rates = by_bin(totals[:, stride - 1 :: stride]) / trial.lengths[:, None]
            error = np.mean([target.quick_loss(rates) for target in tried])
            chosen = replace(finest, bins=bins, looks=int(recipe.looks))
            scored.append(
                (error * _COST_OF_DOUBLING ** np.log2(bins), replace(reservoir, timing=chosen))
            )
    return min(scored, key=lambda pair: pair[0])[1]


def _linked(liquid: Liquid, recipe: Recipe) -> Liquid:
    """Links are cut after the draw, so that all else is the same with them and without."""
    cut = np.zeros_like(liquid.lattice_weights)
    return liquid if recipe.links else replace(liquid, lattice_weights=cut)


def timing_for(raw: Samples, recipe: Recipe) -> Timing:
    """All of the timing that does not depend on the candidate."""
    longest = int(raw.lengths.max())
    check_range("The longest series, in frames,", longest, 1, limits.MAX_FRAMES)
    if recipe.hop:
        if raw.lengths.min() < longest:
            raise InputError("With a hop, all windows must have the same length.")
        check_range("Window times channels", longest * raw.values.shape[1], 1, limits.MAX_HISTORY)
        recipe.check_frames(longest)
        return Timing(steps_per_frame=1, frames=longest, max_frames=longest, hop=int(recipe.hop))
    if longest == 1 and recipe.max_frames in (None, 1):
        return Timing(steps_per_frame=1)
    spare = min(_SPARE_LENGTH * longest, limits.MAX_FRAMES)
    if recipe.max_frames and recipe.max_frames < longest:
        raise InputError(f"A series has {longest:,} frames; max_frames is {recipe.max_frames:,}.")
    recipe.check_frames(recipe.max_frames or spare)
    return Timing(steps_per_frame=1, frames=0, max_frames=int(recipe.max_frames or spare))
