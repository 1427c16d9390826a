"""`Classification`: the highest score wins, the loss is cross-entropy, and the metric accuracy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import dot_bound
from eigenliquid.model.metrics.spread import mean_and_range
from eigenliquid.model.readout import calibration, leave_one_out, logistic, paper
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.readout.quantise import STRONGER_RIDGES, quantise
from eigenliquid.model.stages.task import Task
from eigenliquid.model.support.reports import Reported
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import Objective, States, Validation
from eigenliquid.model.training.subsets import CHOOSING_SAMPLES, spread_sample
from eigenliquid.model.training.validation import Score

_VALIDATING_SAMPLES = 2000
_LABEL_SMOOTHING = 0.05
_NOTABLE_LOSS = 0.05  # of accuracy, from floating point to the chip
# Under a prior, choosing the strength gains nothing. A tuned liquid has seen the labels, so its
# training samples look easier than they are.
_DRAWN_STRENGTH, _PILOT_STRENGTH, _TUNED_STRENGTH = 2.0, 32.0, 128.0
_AMPLE_SAMPLES = 4000  # with fewer, the tuned strength would swamp the data


@dataclass(frozen=True, kw_only=True)
class ClassResult(Reported):
    """Shares of the held-out samples that have this label; None if there are none."""

    label: str
    classes: tuple[str, ...]
    accuracy: float | None  # a rejected sample counts as wrong
    float_accuracy: float | None
    rejected: float | None
    held_out: int
    baseline: float | None  # of always answering with training's commonest class

    def text(self, samples: str = "held out") -> str:
        result = "not measured"
        if self.held_out:
            result = f"{self.accuracy:.1%} of {self.held_out:,} {samples}"
            result += f", {self.rejected:.1%} rejected" * bool(self.rejected)
            result += f" (float: {self.float_accuracy:.1%})"
        return f"Accuracy: {result} on {self.label!r}, {len(self.classes)} classes"

    @classmethod
    def summary(cls, folds: Sequence[Self]) -> str | None:
        return mean_and_range((fold.accuracy for fold in folds), ".1%", folds[0].label)

    def against(self, other: "ClassResult") -> str | None:
        if self.accuracy is None or other.accuracy is None:
            return None
        return f"{100 * (self.accuracy - other.accuracy):+.1f} points on {self.label!r}"

    def warning(self) -> str | None:
        if self.accuracy is None or self.baseline is None:
            return None
        text = _no_better(self.label, self.accuracy, self.baseline, self.held_out)
        lost = (self.float_accuracy or 0) - self.accuracy - (self.rejected or 0)
        if not text and lost > max(_NOTABLE_LOSS, 4 / self.held_out):  # four samples may be luck
            return (
                f"On {self.label!r} the chip gets {self.accuracy:.1%} where floating point gets "
                f"{self.float_accuracy:.1%}. More --bits may close the gap."
            )
        return text and text + " A rejected sample counts as wrong." * bool(self.rejected)


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification(Objective):
    classes: NDArray[Any]  # in the order of their numbers in `labelling`
    keeps_taught = True

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def loss_slope(self, scores: Floats, which: Integers) -> Floats:
        right = self.labelling.index[which, None] == np.arange(self.outputs)
        wanted = (1 - _LABEL_SMOOTHING) * right + _LABEL_SMOOTHING / self.outputs
        return self.labelling.weight[which, None] * (softmax(scores, axis=1) - wanted) / len(which)

    def held_out_scores(self, states: States, held: NDArray[np.bool_]) -> Floats:
        rest = self.labelling.without(held)
        whole = np.eye(states.rates.shape[1])
        strength = _PILOT_STRENGTH if states.tuned else _DRAWN_STRENGTH
        readout = logistic.fit_logistic(states.rates, rest, whole, strength, states.prior)
        return readout.scores(states.rates[held])

    def loss(self, scores: Floats) -> Floats:
        return logistic.losses_at_best_temperature(scores, self.labelling)

    def quick_loss(self, rates: Floats) -> Floats:
        return leave_one_out.least_losses(rates, self.labelling)

    def errors_by_dimension(self, rates: Floats, basis: Floats) -> Floats:
        return leave_one_out.errors_by_dimension(rates, basis, self.labelling)

    def fit(self, states: States, basis: Floats, plan: Plan, like: Readout | None) -> Readout:
        labelling = self.labelling
        if plan.readout == "least-squares":
            equations = states.moments.tasks[states.targets.index(self)]
            weights = paper.least_squares(equations, basis, plan.tikhonov).T
            return Readout(basis=basis, weights=weights, bias=np.zeros(len(weights)), strength=0.0)
        rates, prior = states.rates, states.prior
        if like is not None or prior is not None:
            strength = (like and like.strength) or _strength(states)
        else:
            some = spread_sample([labelling], CHOOSING_SAMPLES)
            strength = logistic.choose_strength(rates[some], labelling.take(some), basis)
        return logistic.fit_logistic(rates, labelling, basis, strength, prior)

    def rounded(self, states: States, readout: Readout, plan: Plan, basis_rows: int) -> Task:
        """If rounding clearly adds errors, stronger ridges are rounded too. The best is kept."""
        reduced = states.rates @ readout.basis if basis_rows else states.rates

        def errors(scores: Floats) -> Score:
            return Score(self.labelling.weight * (self.decide(scores) != self.labelling.index))

        def on_chip(task: Task) -> Score:
            return errors(reduced @ task.weights.T + task.bias[-1])

        tasks = [self._rounded(states, readout, plan, basis_rows)]
        may_refit = plan.readout == "logistic" and plan.quantiser != "paper" and not readout.step
        if may_refit and errors(readout.scores(states.rates)).beats(on_chip(tasks[0])):
            for factor in STRONGER_RIDGES[1:]:
                like = replace(readout, strength=factor * readout.strength)
                refitted = self.fit(states, readout.basis, plan, like)
                tasks.append(self._rounded(states, refitted, plan, basis_rows))
        return min(tasks, key=lambda task: on_chip(task).losses.sum())

    def _rounded(self, states: States, readout: Readout, plan: Plan, basis_rows: int) -> Task:
        timing, factored = states.reservoir.timing, basis_rows > 0
        weights = readout.weights if factored else readout.folded
        if readout.step:
            codes, scale = np.rint(weights / readout.step), readout.step
        elif plan.quantiser == "paper":
            codes = paper.normalise_and_round(weights, plan.bits)
            scale = 1 / paper.quantisation_scale(weights, plan.bits)
        else:
            metric = self._rounding_metric(states, readout, plan)
            metric = readout.basis.T @ metric @ readout.basis if factored else metric
            codes, scale = quantise(weights, metric, plan.bits)
        folded = codes @ readout.basis.T if factored else codes
        bias = self._biases(states, readout, scale * folded, plan) / scale
        neurons = states.reservoir.liquid.neurons
        largest = dot_bound(neurons, timing.steps_per_frame, plan.bits, basis_rows)
        bias -= np.median(bias, axis=1, keepdims=True)
        return Task(
            label=self.label,
            classes=tuple(str(name) for name in self.classes),
            weights=codes.astype(np.int8),
            bias=np.rint(bias.clip(-largest, largest)).astype(np.int64),
            reject_margin=min(int(plan.reject), 4 * largest * timing.max_frames),
        )

    @staticmethod
    def decide(scores: NDArray[Any]) -> NDArray[Any]:
        return scores.argmax(axis=1)

    def merit(self, scores: Floats) -> float:
        right = self.decide(scores) == self.labelling.index
        return float(np.average(right, weights=self.labelling.weight))

    def validate(self, states: States, readout: Readout, scores: Floats) -> Validation:
        some, unseen = spread_sample([self.labelling], _VALIDATING_SAMPLES), states.unseen
        unseen = np.zeros(len(states.raw), bool) if unseen is None else unseen
        fitted = readout.basis, readout.strength, states.prior
        if spared := self.labelling.weight[unseen].any():
            some = np.flatnonzero(unseen & (self.labelling.weight > 0))
            if readout.strength:
                refitted = logistic.fit_logistic(
                    states.rates, self.labelling.without(unseen), *fitted
                )
                logits = refitted.scores(states.rates[some])
        elif readout.strength:  # one with none cannot be refitted, and is judged as it is
            logits = logistic.held_out_scores(
                states.rates[some], self.labelling.take(some), *fitted
            )
        labelling, rates, scores = self.labelling.take(some), states.rates[some], scores[some]
        if readout.strength:
            scores = logits * calibration.relative_size(scores, readout.scores(rates))
        accuracy = float(np.mean(self.decide(scores) == labelling.index))
        baseline = np.bincount(labelling.index).max() / len(some)
        # Samples that a readout was tuned on would make it look surer than it is.
        seen = readout.step and not spared
        return Validation(
            1 / readout.step if seen else calibration.best_temperature(scores, labelling.index),
            _no_better(self.label, accuracy, baseline, len(some)),
        )

    def result(
        self, task: Task, truth: Floats, chip: NDArray[Any], exact: NDArray[Any]
    ) -> ClassResult:
        present = ~np.isnan(truth)
        sizes = np.bincount(self.labelling.index[self.labelling.weight > 0])

        def share(outcomes: NDArray[np.bool_]) -> float | None:
            return float(outcomes[present].mean()) if present.any() else None

        return ClassResult(
            label=task.label,
            classes=task.classes,
            accuracy=share(chip == truth),
            float_accuracy=share(exact == truth),
            rejected=share(chip == formats.REJECTED),
            held_out=int(present.sum()),
            baseline=share(truth == self.classes[sizes.argmax()]),
        )

    def _rounding_metric(self, states: States, readout: Readout, plan: Plan) -> Floats:
        if plan.readout == "logistic":
            return logistic.sensitivity(states.rates, self.labelling, readout, states.prior)
        return np.cov(states.rates.T, bias=True)

    def _biases(self, states: States, readout: Readout, rounded: Floats, plan: Plan) -> Floats:
        """A bias per look that makes up for rounding, and for the counts that are still to come."""
        looks = states.reservoir.timing.looks
        if readout.step:
            return readout.bias[None]
        if plan.readout == "least-squares" and plan.quantiser == "paper":
            return np.zeros((looks, len(self.classes)))  # the paper has no intercept
        seen: list[Any] = [*(states.totals[:, look] for look in range(looks - 1)), states.rates]
        if plan.readout == "logistic":
            return np.array([logistic.fit_bias(each @ rounded.T, self.labelling) for each in seen])
        wanted = readout.scores(states.rates.mean(axis=0))
        return np.array(
            [
                wanted * (look + 1) / looks - rounded @ rates.mean(axis=0)
                for look, rates in enumerate(seen)
            ]
        )


def _strength(states: States) -> float:
    tuned = _TUNED_STRENGTH * min(len(states.raw) / _AMPLE_SAMPLES, 1)
    return max(tuned, _PILOT_STRENGTH) if states.tuned else _DRAWN_STRENGTH


def _no_better(label: str, accuracy: float, baseline: float, samples: int) -> str | None:
    """A lead of up to two standard errors is luck, unless it halves the errors."""
    luck = 2 * math.sqrt(baseline * (1 - baseline) / samples)
    if accuracy > baseline + min(luck, (1 - baseline) / 2):
        return None
    return (
        f"On {label!r} the model is no better than always giving the commonest class, within "
        f"chance: {accuracy:.1%} against {baseline:.1%}. Check that the labels are the right "
        "column and match their rows, and that a signal is given as windows or series. Then try "
        "more samples, a longer window or a larger lattice. `eigenliquid sweep` shows whether "
        "other models find anything in this data."
    )
