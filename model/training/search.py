"""Choosing a reservoir: a few are drawn, and the training data picks among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Encoder, FilterBank, Integers, Timing
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid import filter_bank
from eigenliquid.model.liquid.batches import by_bin
from eigenliquid.model.liquid.lattice import Liquid
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.prior import WeightPrior
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.bands import banks_to_try
from eigenliquid.model.training.budget import Budget
from eigenliquid.model.training.candidates import Candidate, candidates
from eigenliquid.model.training.graded_wiring import GradedStyle, draw_graded_liquid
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
_COST_OF_UNASKED_BANK = 2  # it drops a signal's shape, and can win on a few samples by luck
_TELLING_LOSS = 0.03  # losses well below this do not rank liquids, so the handicaps do
_COST_OF_SHARING = 0.25  # in loss, for a shared basis of one dimension to each output


def choose_reservoir(
    encoder: Encoder,
    raw: Samples,
    targets: Sequence[Objective],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[Reservoir, Samples]:
    """The candidate whose states give the least leave-one-out loss, and its frames of `raw`."""
    scored, banks = [], banks_to_try(raw, recipe)
    length = raw.lengths.mean() / (banks[0].stride if banks[0] else 1)
    most = int(np.clip(_SEARCH_FRAMES / length, *_SEARCH_SAMPLES))
    some = spread_sample([target.labelling for target in targets], most)
    for bank in banks:
        timing, frames = timing_for(raw, recipe, bank), raw
        if bank is not None:
            frames = filter_bank.frames_of(bank, timing.hop, raw)
        if recipe.preset == "paper":
            drawn = paper_reservoir(encoder, frames, timing, recipe, rng)
            return replace(drawn, liquid=_linked(drawn.liquid, recipe), bank=bank), frames
        search = _Search(encoder, bank, frames, timing, targets, recipe, some)
        drawn_ones = list(candidates(frames, recipe, timing.max_frames, bank is not None))
        for candidate in progress(drawn_ones, "Trying liquids"):
            doubt = _COST_OF_UNASKED_BANK if bank and len(banks) > 1 else 1
            scored += [(*each, frames) for each in search.scored(candidate, doubt, rng)]
    if scored:
        return min(scored, key=lambda entry: entry[0])[1:]
    assert recipe.board is not None
    if recipe.board.required:
        raise CheckFailed(
            f"No model of this data and these options fits the {recipe.board.name}. Use fewer "
            "features, classes or bits, a shorter window, a smaller lattice or a larger board."
        )
    return choose_reservoir(encoder, raw, targets, replace(recipe, board=None), rng)


class _Search:
    """Tries candidates behind one front end, on `some` of the samples."""

    def __init__(
        self,
        encoder: Encoder,
        bank: FilterBank | None,
        frames: Samples,
        timing: Timing,
        targets: Sequence[Objective],
        recipe: Recipe,
        some: Integers,
    ) -> None:
        self._encoder, self._bank, self._frames, self._recipe = encoder, bank, frames, recipe
        self._timing, self._budget = timing, Budget(encoder, bank, targets, recipe)
        self._trial, self._targets = frames.take(some), [target.take(some) for target in targets]

    def scored(
        self, candidate: Candidate, doubt: float, rng: np.random.Generator
    ) -> Iterator[tuple[float, Reservoir]]:
        """The candidate's loss with each number of bins that fits, if any does."""
        if (reservoir := self._draw(candidate, rng)) is None:
            return
        totals = reservoir.totals(self._trial)
        for bins in candidate.bins:
            timing = replace(reservoir.timing, bins=bins, looks=int(self._recipe.looks))
            chosen, stride = replace(reservoir, timing=timing), reservoir.timing.bins // bins
            if (dimension := self._budget.dimension_for(chosen)) is None:
                continue
            weights = bins * reservoir.liquid.neurons * self._budget.outputs
            if bins > candidate.bins[0] and weights > self._budget.usual_room(chosen):
                continue
            rates = by_bin(totals[:, stride - 1 :: stride]) / self._trial.lengths[:, None]
            cost = doubt * candidate.handicap * _COST_OF_DOUBLING ** np.log2(bins)
            if reservoir.liquid.graded:
                rates = WeightPrior.of(rates, bins).coloured(rates)
            if dimension:
                cost *= 1 + _COST_OF_SHARING * self._budget.outputs / dimension
            loss = np.mean([target.quick_loss(rates) for target in self._targets])
            # A user who sets the lattice may have a core already, and it has input neurons.
            favour = 1 if self._recipe.lattice else candidate.handicap - 1
            yield cost * loss + favour * _TELLING_LOSS * (candidate.handicap < 1), chosen

    def _draw(self, candidate: Candidate, rng: np.random.Generator) -> Reservoir | None:
        """On the largest lattice that fits, with its finest bins."""
        frames, style = self._frames, candidate.style
        graded = isinstance(style, GradedStyle)
        scaler, codes = fit_scaler(frames, candidate.lags, unclipped=graded)
        timing = replace(self._timing, steps_per_frame=candidate.steps)
        least = replace(timing, bins=candidate.bins[0], looks=int(self._recipe.looks))
        for lattice in self._budget.lattices(candidate.side):
            if self._budget.dimension(lattice, scaler, least, graded) is not None:
                break
        else:
            return None
        if isinstance(style, GradedStyle):
            liquid = draw_graded_liquid(lattice, style, scaler, codes, rng)
        else:
            steps = int(candidate.steps * np.median(frames.lengths))
            liquid = draw_liquid(lattice, style, codes, steps, rng)
        return Reservoir(
            encoder=self._encoder,
            bank=self._bank,
            scaler=scaler,
            liquid=_linked(liquid, self._recipe),
            timing=replace(timing, bins=candidate.bins[-1]),
        )


def _linked(liquid: Liquid, recipe: Recipe) -> Liquid:
    """Links are cut after the draw, so that all else is the same with them and without."""
    cut = np.zeros_like(liquid.lattice_weights)
    return liquid if recipe.links else replace(liquid, lattice_weights=cut)


def allowed_lengths(samples: Samples, recipe: Recipe) -> range:
    """The lengths, in readings, that a model of these samples takes whichever front end it gets."""
    if recipe.listens:  # any recording is fitted to the window
        return range(1, 2**62)
    strides = {bank.stride if bank else 1: bank for bank in banks_to_try(samples, recipe)}
    ends = [(timing_for(samples, recipe, b).max_frames + 1) * n for n, b in strides.items()]
    return range(max(strides), min(ends))


def timing_for(raw: Samples, recipe: Recipe, bank: FilterBank | None = None) -> Timing:
    """All of the timing that does not depend on the candidate."""
    stride, words = (bank.stride, bank.bands) if bank else (1, 1)
    longest, words = int(raw.lengths.max()) // stride, words * raw.values.shape[1]
    check_range("The longest series, in frames,", longest, 1, limits.MAX_FRAMES)
    if recipe.hop:
        if np.ptp(raw.lengths):
            raise InputError("With a hop, all windows must have the same length.")
        kept = 1 if recipe.continuous else longest
        check_range("Window times channels", kept * words, 1, limits.MAX_HISTORY)
        recipe.check_frames(longest)
        hop = int(recipe.hop) // stride
        bins = longest // hop if recipe.continuous else 1
        return Timing(
            steps_per_frame=bins,
            frames=longest,
            max_frames=longest,
            hop=hop,
            bins=bins,
            continuous=recipe.continuous,
        )
    if longest == 1 and recipe.max_frames in (None, 1) and not bank:
        return Timing(steps_per_frame=1)
    spare = min(_SPARE_LENGTH * longest, limits.MAX_FRAMES)
    if recipe.max_frames and recipe.max_frames < longest:
        raise InputError(f"A series has {longest:,} frames; max_frames is {recipe.max_frames:,}.")
    recipe.check_frames(recipe.max_frames or spare)
    return Timing(steps_per_frame=1, frames=0, max_frames=int(recipe.max_frames or spare))
