"""`Regression`: the score is a number, the loss its squared error, and the metrics RMSE and R2."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import dot_bound
from eigenliquid.model.metrics.numbers import NumberResult
from eigenliquid.model.readout import leave_one_out, ridge
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.readout.quantise import STRONGER_RIDGES, quantise
from eigenliquid.model.stages.task import NUMBER_CLASSES, NumberScale, Task
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import Objective, States, Validation
from eigenliquid.model.training.subsets import CHOOSING_SAMPLES, spread_sample

_STRATA = 8  # ranges of the number, over which subsamples are spread
_LEAST_TUNED_STRENGTH = 0.05  # a tuned liquid has seen the numbers, which flatters leave-one-out


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Objective):
    """Training works on (value - mean) / spread."""

    values: Floats  # standardised, and 0 where there is none
    mean: float
    spread: float
    selects_neurons = True

    @classmethod
    def of(cls, label: str, numbers: Floats) -> Self:
        """NaN marks a sample that has no number."""
        present = ~np.isnan(numbers)
        if (count := present.sum()) < 2:
            raise InputError(f"{label!r} has a number for {count} sample(s), and needs two.")
        size = np.abs(numbers[present]).max() or 1.0  # so that no square overflows
        known = numbers[present] / size
        mean, spread = known.mean(), known.std() or 1.0
        values = np.where(present, (numbers / size - mean) / spread, 0)
        edges = np.quantile(values[present], np.arange(1, _STRATA) / _STRATA)
        ranges, index = np.unique(edges.searchsorted(values), return_inverse=True)
        labelling = Labelling(classes=len(ranges), index=index, weight=present.astype(float))
        mean, spread = float(mean * size), float(spread * size)
        return cls(label=label, labelling=labelling, values=values, mean=mean, spread=spread)

    def take(self, which: Integers | NDArray[np.bool_]) -> Self:
        return replace(super().take(which), values=self.values[which])

    @property
    def wanted(self) -> Floats:
        return self.values[:, None]

    @property
    def outputs(self) -> int:
        return 1

    def loss_slope(self, scores: Floats, which: Integers) -> Floats:
        errors = scores - self.values[which, None]
        return 2 * self.labelling.weight[which, None] * errors / len(which)

    def held_out_scores(self, states: States, held: NDArray[np.bool_]) -> Floats:
        rest = replace(self, labelling=self.labelling.without(held))
        whole, strength = np.eye(states.rates.shape[1]), rest._cross_validate(states)[1]
        return rest._fit(states, whole, strength).scores(states.rates[held])

    def loss(self, scores: Floats) -> Floats:
        return self.labelling.weight * (scores[:, 0] - self.values) ** 2

    def quick_loss(self, rates: Floats) -> Floats:
        return leave_one_out.least_losses(rates, self.labelling, self.values)

    def errors_by_dimension(self, rates: Floats, basis: Floats) -> Floats:
        return leave_one_out.errors_by_dimension(rates, basis, self.labelling, self.values)

    def fit(self, states: States, basis: Floats, plan: Plan, like: Readout | None) -> Readout:
        return self._fit(states, basis, like.strength if like else self._cross_validate(states)[1])

    def rounded(self, states: States, readout: Readout, plan: Plan, basis_rows: int) -> Task:
        rates, values = self._labelled(states)
        space = readout.basis if basis_rows else np.eye(rates.shape[1])
        reduced = rates @ space
        metric = np.atleast_2d(np.cov(reduced.T, bias=True))
        metric += readout.strength * ridge.penalty(rates, space, states.prior)

        def weights_of(fitted: Readout) -> Floats:
            return fitted.weights if basis_rows else fitted.folded

        def rounding(factor: float) -> tuple[float, Integers, float]:
            fitted = self._fit(states, readout.basis, factor * readout.strength)
            codes, scale = quantise(weights_of(fitted), metric, plan.bits, compared=False)
            error = (scale * codes - weights_of(readout))[0]
            return error @ metric @ error, codes[0], scale

        _, codes, scale = min(map(rounding, STRONGER_RIDGES), key=lambda found: found[0])
        neurons, steps = states.reservoir.liquid.neurons, states.reservoir.timing.steps_per_frame
        largest, usual = (
            dot_bound(neurons, steps, plan.bits, basis_rows),
            (reduced @ codes).mean(),
        )
        bias = -int(np.clip(np.rint(usual), -largest, largest))
        origin = self.mean + self.spread * (values.mean() - scale * (usual + bias))
        return Task(
            label=self.label,
            classes=NUMBER_CLASSES,
            weights=np.stack([codes, np.zeros_like(codes)]).astype(np.int8),
            bias=np.array([[bias, 0]]),
            scale=NumberScale(origin=float(origin), step=self.spread * scale),
        )

    @staticmethod
    def decide(scores: NDArray[Any]) -> NDArray[Any]:
        return scores[:, 0]

    def merit(self, scores: Floats) -> float:
        """The share of the variance explained, at the best scale for the scores."""
        present = self.labelling.weight > 0
        moments = np.cov(scores[present, 0], self.values[present], bias=True)
        return float(moments[0, 1] ** 2 / (moments[0, 0] * moments[1, 1] or 1))

    def validate(self, states: States, readout: Readout, scores: Floats) -> Validation:
        count, r2 = np.count_nonzero(self.labelling.weight), 1 - self._cross_validate(states)[0]
        result = NumberResult(label=self.label, r2=r2, held_out=int(count))
        return Validation(1.0, result.warning())

    def result(
        self, task: Task, truth: Floats, chip: NDArray[Any], exact: NDArray[Any]
    ) -> NumberResult:
        return NumberResult.of(task.label, truth, chip, self.mean + self.spread * exact)

    def _labelled(self, states: States) -> tuple[Floats, Floats]:
        present = self.labelling.weight > 0
        return states.rates[present], self.values[present]

    def _fit(self, states: States, basis: Floats, strength: float) -> Readout:
        return ridge.fit_ridge(*self._labelled(states), basis, strength, states.prior)

    def _cross_validate(self, states: States) -> tuple[float, float]:
        """The least leave-one-out error, and the strength that gives it."""
        some = spread_sample([self.labelling], CHOOSING_SAMPLES)
        rates = states.prior.coloured(states.rates[some]) if states.prior else states.rates[some]
        error, strength = leave_one_out.least_squared_error(
            rates, self.labelling.take(some), self.values[some]
        )
        return error, max(strength, _LEAST_TUNED_STRENGTH * states.tuned)
