"""`Anomaly`: how far a sample lies from the training samples, against a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Floats, Integers, zeros
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.metrics.anomalies import AnomalyResult
from eigenliquid.model.readout import prototypes
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.readout.prototypes import View
from eigenliquid.model.stages.bypass import Bypass
from eigenliquid.model.stages.prototypes import Prototypes, distances
from eigenliquid.model.stages.task import ANOMALY_CLASSES, Task
from eigenliquid.model.training.distance_weights import rounded_prototypes
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.reading_limits import fit_limits
from eigenliquid.model.training.states import Objective, States, Validation
from eigenliquid.model.training.subsets import spread_sample

_MOST_SAMPLES = 10_000
_SAMPLES_PER_DIRECTION = 3
# Where the inputs' means tell most of a sample, as behind a filter bank: the liquid's directions,
# and the weight of each. More of either lowered the AUC on vibration.
_MINOR_ROWS, _MINOR_WEIGHT = 8, 0.25
_CODE_NOISE = 0.1  # variance, from rounding
_COUNT_NOISE = 0.1  # of the mean variance of a state
_UNIT = 128  # that a deviation adds to the sum of residuals
_SPARE_PROTOTYPES = 2  # copies, which `adapt` can move to a new normal without a new bitstream
_NO_PREFERENCE = 1e-9  # a loss that leaves the choice of liquid to other tasks


@dataclass(frozen=True, eq=False, kw_only=True)
class Directions(Readout):
    """The states' principal directions. The score itself exists only in integers."""

    @property
    def roles(self) -> Floats:
        return self.folded / np.sqrt(len(self.weights))

    def scores(self, rates: Floats) -> Floats:
        return np.full((len(rates), len(ANOMALY_CLASSES)), np.nan)


@dataclass(frozen=True, eq=False, kw_only=True)
class Anomaly(Objective):
    """Every training sample is normal. With no faults to judge by, it does not guide the liquid."""

    normal: Samples  # as they were given, for the limits of their readings
    false_alarms: float
    guides = False

    @classmethod
    def of(
        cls, label: str, normal: Samples, false_alarms: float, like: Labelling | None = None
    ) -> Self:
        """`like` is a class task's, whose classes are the first choice of clusters."""
        index = zeros(len(normal))
        if like is not None and like.weight.all() and like.classes <= limits.MAX_PROTOTYPES:
            index = like.index
        labelling = Labelling(classes=int(index.max()) + 1, index=index, weight=np.ones(len(index)))
        return cls(label=label, labelling=labelling, normal=normal, false_alarms=false_alarms)

    @property
    def outputs(self) -> int:
        return len(ANOMALY_CLASSES)

    def outline(self, width: int, looks: int, words: int) -> Task:
        count, rows = limits.MAX_PROTOTYPES, min(limits.MAX_BYPASS_RESIDUALS, words)
        bypass = Bypass(
            weights=zeros(rows, words),
            bias=zeros(count, rows),
            limits=zeros(self.normal.values.shape[1], 2),
            shift=formats.BYPASS_WEIGHT_BITS,
            liquid_shift=formats.BYPASS_WEIGHT_BITS,
        )
        rows = min(_MINOR_ROWS if self._inputs_lead(words) else limits.MAX_RESIDUALS, width)
        near = Prototypes(weights=zeros(rows, width), bias=zeros(count, rows), bypass=bypass)
        return replace(super().outline(width, looks, words), prototypes=near)

    def loss_slope(self, scores: Floats, which: Integers) -> Floats:
        return np.zeros_like(scores)

    def held_out_scores(self, states: States, held: NDArray[np.bool_]) -> Floats:
        return np.zeros((np.count_nonzero(held), self.outputs))

    def loss(self, scores: Floats) -> float:
        return 0.0

    def quick_loss(self, rates: Floats) -> float:
        return _NO_PREFERENCE

    def errors_by_dimension(self, rates: Floats, basis: Floats) -> Floats:
        """The variance that is left out."""
        explained = (rates @ basis).var(axis=0).cumsum()
        return explained[-1] - explained

    def fit(self, states: States, basis: Floats, plan: Plan, like: Readout | None) -> Readout:
        centred, gram = states.rates - states.rates.mean(axis=0), basis.T @ basis
        gram += 1e-9 * (np.trace(gram) or 1) / len(gram) * np.eye(len(gram))
        reduced, width = centred @ basis, len(gram)
        most = (
            _MINOR_ROWS if self._inputs_lead(states.raw.values.shape[1]) else limits.MAX_RESIDUALS
        )
        rows = min(most, width, -(-len(centred) // _SAMPLES_PER_DIRECTION))
        axes = eigh(reduced.T @ reduced, gram, subset_by_index=(width - rows, width - 1))[1]
        return Directions(basis=basis, weights=axes.T, bias=np.zeros(rows), strength=0.0)

    def rounded(self, states: States, readout: Readout, plan: Plan, basis_rows: int) -> Task:
        some, reservoir = spread_sample([self.labelling], _MOST_SAMPLES), states.reservoir
        labelling, frames = self.labelling.take(some), states.raw.take(some)
        reduced = states.rates[some] @ readout.basis if basis_rows else states.rates[some]
        axes = (readout.weights if basis_rows else readout.folded).T
        words, lengths = frames.values.shape[1], frames.lengths[:, None]
        sums = golden.input_sums(reservoir.scaler, frames, words)

        noise = _COUNT_NOISE * prototypes.within_clusters(states.rates[some], labelling.index).var()
        lead = self._inputs_lead(words)
        inputs = View(sums / lengths, limits.MAX_BYPASS_RESIDUALS, _CODE_NOISE)
        liquid = View(reduced @ axes, axes.shape[1], noise or 1.0, _MINOR_WEIGHT if lead else 1.0)
        units = prototypes.independent_units(labelling.index, labelling.groups)
        members = prototypes.best_partition(inputs if lead else liquid, units, labelling.index)
        unseen = np.zeros(len(some), bool) if states.unseen is None else states.unseen[some]

        steps, neurons = reservoir.timing.steps_per_frame, reservoir.liquid.neurons
        bound = formats.dot_bound(neurons, steps, plan.bits, basis_rows)
        # At most half of what a reading beyond its limits adds.
        highest = min(bound, 1 << formats.STRAY_SHIFT - formats.DISTANCE_SHIFT - 1)
        rough = self._level((inputs, liquid), members, units, unseen)
        raw = replace(self.normal, values=reservoir.encoder.encode(self.normal.values))
        near, weight = rounded_prototypes(
            inputs,
            liquid,
            states=reduced,
            axes=axes,
            members=members,
            limits=fit_limits(raw, self.false_alarms),
            bits=plan.bits,
            bound=bound,
            unit=min(_UNIT, (highest << formats.DISTANCE_SHIFT - 1) / (rough or 1)),
        )

        views = inputs, liquid._replace(weight=weight)
        counts = np.rint(reduced * lengths).astype(np.int64)
        chip = distances(near, counts, frames.lengths, np.pad(sums, ((0, 0), (0, 1))))
        exact = prototypes.distances(views, members, views)
        unrounded = chip.min(axis=1) + 0.5
        scale = np.mean(unrounded / frames.lengths) / (exact.mean() or 1)
        threshold = int(np.ceil(scale * self._level(views, members, units, unseen)))
        return Task(
            label=self.label,
            classes=ANOMALY_CLASSES,
            weights=np.zeros((self.outputs, reduced.shape[1]), np.int8),
            bias=np.array([[np.clip(threshold, 1, highest), 0]]),
            prototypes=_with_spares(near, members.max() + 1 if plan.learn else 0),
        )

    @staticmethod
    def decide(scores: NDArray[Any]) -> NDArray[Any]:
        return scores[:, 1] / np.where(scores[:, 0] > 0, scores[:, 0], 1)

    def merit(self, scores: Floats) -> float:
        return 1.0

    def validate(self, states: States, readout: Readout, scores: Floats) -> Validation:
        return Validation(float(np.std(scores[:, 1])) or 1.0, None)

    def result(
        self, task: Task, truth: Floats, chip: NDArray[Any], exact: NDArray[Any]
    ) -> AnomalyResult:
        return AnomalyResult.of(task.label, chip)

    def _level(
        self, views: Sequence[View], members: Integers, units: Integers, unseen: NDArray[np.bool_]
    ) -> float:
        """Of an alarm. The samples that a tuned liquid has not seen may lie further out."""
        held_out = partial(prototypes.held_out_distances, views, members)
        level = prototypes.alarm_level(held_out, units, self.false_alarms)
        if unseen.any() and (apart := held_out(units)).any():
            level *= max(apart[unseen].mean() / apart.mean(), 1)
        return level

    def _inputs_lead(self, words: int) -> bool:
        """In a table, and behind a filter bank. The mean of a raw signal says little."""
        return self.normal.lengths.max() == 1 or words > self.normal.values.shape[1]


def _with_spares(near: Prototypes, spares: int) -> Prototypes:
    """With copies of its prototypes. A lesson moves the first of a tie, and the copy remembers."""
    assert near.bypass is not None
    count = len(near.bias)
    rows = np.arange(min(count + max(spares, _SPARE_PROTOTYPES), limits.MAX_PROTOTYPES)) % count
    bypass = replace(near.bypass, bias=near.bypass.bias[rows])
    return replace(near, bias=near.bias[rows], bypass=bypass)
