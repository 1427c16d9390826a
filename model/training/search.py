"""The strategy `draw`: a few random liquids are tried, and the training data picks among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.batches import by_bin
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.prior import WeightPrior
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.support.errors import CheckFailed
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.budget import FOLDED, Budget, Shape
from eigenliquid.model.training.candidates import Candidate, candidates
from eigenliquid.model.training.front_ends import Framing, framings
from eigenliquid.model.training.graded_wiring import GradedStyle, draw_graded_liquid
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.readouts import laplacian_of
from eigenliquid.model.training.scaling import fit_scaler
from eigenliquid.model.training.shared_basis import must_share
from eigenliquid.model.training.states import Objective
from eigenliquid.model.training.subsets import spread_sample
from eigenliquid.model.training.target import Target
from eigenliquid.model.training.validation import Score
from eigenliquid.model.training.wiring import draw_liquid

_SEARCH_SAMPLES = (200, 2000)
_SEARCH_FRAMES = 200_000  # long series are tried on fewer samples


class _Preference(NamedTuple):
    """Lower is better, field by field. A liquid must beat those before it in validation."""

    spiking: bool  # input neurons are coarser than graded inputs
    banked: bool  # a bank drops the shape of a signal
    bins: int  # each has its own weights
    rank: int


class _Entry(NamedTuple):
    preference: _Preference
    score: Score
    reservoir: Reservoir
    frames: Samples
    usable: bool  # whether the basis that it would get is of a size that can serve


def best_drawn(
    encoder: Encoder,
    raw: Samples,
    targets: Sequence[Objective],
    plan: Plan,
    rng: np.random.Generator,
) -> tuple[Reservoir, Samples]:
    """The reservoir that validation keeps, and its frames of `raw`."""
    tried = framings(raw, plan)
    most = int(np.clip(_SEARCH_FRAMES / (raw.lengths.mean() / tried[0].stride), *_SEARCH_SAMPLES))
    some = spread_sample([target.labelling for target in targets], most)

    def searches(board: Target | None) -> list[_Search]:
        return [_Search(encoder, each, targets, plan, board, some) for each in tried]

    found = searches(plan.board)
    if plan.board and not any(search.sized for search in found):
        _refuse_if_required(plan.board, found)
        found = searches(None)
    # Sound that is listened for is always tuned, so the drawn liquid only helps to find its events.
    if plan.listens and plan.levelled and plan.may_learn and (only := found[0].unjudged(raw, rng)):
        return only
    entries = [entry for search in found for entry in search.entries(raw, rng)]
    entries = [entry for entry in entries if entry.usable] or entries
    entries.sort(key=lambda entry: (entry.preference, entry.score.losses.sum()))
    best = entries[0]
    for before, entry in pairwise(entries):  # of those that are equally preferred, only the first
        if entry.preference > before.preference and entry.score.beats(best.score):
            best = entry
    return best.reservoir, best.frames


def _refuse_if_required(board: Target, searches: Sequence["_Search"]) -> None:
    if board.deadline_us and (least := min(s.least_latency_us() for s in searches)) < math.inf:
        raise CheckFailed(
            f"No model of this data and these options decides within {board.deadline_us:g} "
            f"microseconds on the {board.name}. The least possible is --latency "
            f"{math.ceil(least * 10) / 10}, and a liquid that brief may learn little."
        )
    if board.required:
        raise CheckFailed(
            f"No model of this data and these options fits the {board.name}. Use fewer "
            "features, classes or bits, a shorter window, a smaller lattice or dimension, or a "
            "larger board."
        )


class _Search:
    """Tries candidates behind one framing, on `some` of the samples."""

    def __init__(
        self,
        encoder: Encoder,
        framing: Framing,
        targets: Sequence[Objective],
        plan: Plan,
        board: Target | None,
        some: Integers,
    ) -> None:
        self._encoder, self._framing, self._plan, self._some = encoder, framing, plan, some
        self._budget = Budget(framing.front_end(encoder), targets, plan, board)
        self._targets = [target.take(some) for target in targets]
        self._length = float(np.median(framing.lengths))
        self._wanted = list(candidates(framing, plan))
        self.sized = [sized for each in self._wanted for sized in self._sizes(each)]

    def least_latency_us(self) -> float:
        return min(self._budget.least_latency_us(c.shape, self._length) for c in self._wanted)

    def unjudged(self, raw: Samples, rng: np.random.Generator) -> tuple[Reservoir, Samples] | None:
        """The first candidate with graded inputs that fits, and its frames."""
        for candidate in self.sized:
            if candidate.shape.graded:
                frames = self._framing.frames(self._encoder, raw)
                return self._draw(candidate, frames.take(self._some), rng), frames
        return None

    def entries(self, raw: Samples, rng: np.random.Generator) -> Iterator[_Entry]:
        """Each candidate with each number of bins that fits."""
        if not self.sized:
            return
        frames = self._framing.frames(self._encoder, raw)
        trial = frames.take(self._some)  # a stream's scale comes from these: the rest is quiet
        for candidate in progress(self.sized, "Trying liquids"):
            reservoir = self._draw(candidate, trial if self._plan.listens else frames, rng)
            totals = reservoir.totals(trial)
            for bins in candidate.bins:
                shape, stride = candidate.shape.timed(bins=bins), candidate.bins[-1] // bins
                if (dimension := self._budget.dimension(shape)) is None:
                    continue
                if bins > candidate.bins[0] and not self._budget.is_modest(shape, FOLDED):
                    continue
                rates = by_bin(totals[:, stride - 1 :: stride]) / trial.lengths[:, None]
                seen, usable = self._as_read_out(rates, shape, dimension)
                banked, chosen = bool(reservoir.bank), replace(reservoir, timing=shape.timing)
                preference = _Preference(not shape.graded, banked, bins, candidate.rank)
                score = Score.left_out(seen, self._targets)
                yield _Entry(preference, score, chosen, frames, usable)

    def _sizes(self, candidate: Candidate) -> Iterator[Candidate]:
        """On the largest lattice that fits and, while a deadline cuts its steps, on the next."""
        for shape in self._budget.shapes(candidate.shape, self._length):
            steps = shape.timing.steps_per_frame
            bins = tuple(each for each in candidate.bins if each <= steps)
            whole = shape.timed(steps_per_frame=steps - steps % bins[-1])
            yield replace(candidate, shape=whole, bins=bins)
            if shape.timing == candidate.shape.timing:
                break

    def _as_read_out(self, rates: Floats, shape: Shape, dimension: int) -> tuple[Floats, bool]:
        """What the readout will have to work with, and whether its basis can serve.

        A shared basis is made from the labels, and loses little if it is ample. The basis of the
        counts knows no label, so a given dimension may cut off what matters.
        """
        given, shared = self._plan.dimension, must_share(shape, dimension, self._plan)
        if not isinstance(given, int):
            usable = dimension == FOLDED or dimension >= self._budget.ample_dimension
        elif shared:
            usable = given <= shape.neurons
        else:
            return rates @ laplacian_of(rates, self._plan)[:, :given], given <= rates.shape[1]
        if shape.graded:
            rates = WeightPrior.of(rates, shape.timing.bins).coloured(rates)
        return rates, usable

    def _draw(self, candidate: Candidate, frames: Samples, rng: np.random.Generator) -> Reservoir:
        """With its finest bins."""
        shape = candidate.shape
        scaler, codes = fit_scaler(frames, shape.lags, unclipped=shape.graded)
        if isinstance(style := candidate.style, GradedStyle):
            liquid = draw_graded_liquid(shape.lattice, style, scaler, codes, rng)
        else:
            steps = int(shape.timing.steps_per_frame * self._length)
            liquid = draw_liquid(shape.lattice, style, codes, steps, rng)
        return Reservoir(
            front_end=self._framing.front_end(self._encoder),
            scaler=scaler,
            liquid=liquid if self._plan.links else liquid.unlinked(),
            timing=replace(shape.timing, bins=candidate.bins[-1], looks=1),
        )
