"""`States`, a liquid's response to the training samples, and the `Objective`s fitted to it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.batches import by_bin
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.readout.prior import WeightPrior
from eigenliquid.model.readout.time_resolved import Moments, accumulate
from eigenliquid.model.stages.task import Task
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.plan import Plan


def rates_of(totals: Integers, lengths: Integers, timing: Timing) -> Floats:
    """The time average that a readout sees at the end: spikes per frame, (samples, states)."""
    return by_bin(totals[:, -timing.bins :]) / lengths[:, None]


@dataclass(frozen=True, eq=False)
class States:
    """The chip's states or, with `rounded=False`, the float reference's."""

    reservoir: Reservoir
    raw: Samples  # of frames
    targets: Sequence["Objective"]
    rounded: bool = True
    unseen: NDArray[np.bool_] | None = None  # of a tuned liquid: the samples kept from tuning
    taught: Sequence[Readout] | None = None  # and its readouts, if tuned at the chip's width

    @property
    def tuned(self) -> bool:
        return self.unseen is not None

    @property
    def labellings(self) -> list[Labelling]:
        return [target.labelling for target in self.targets]

    @cached_property
    def unreduced(self) -> dict[Hashable, list[Readout]]:
        """What `fit_unreduced` has found, by the options that a fit depends on."""
        return {}

    @cached_property
    def totals(self) -> Integers:
        return self.reservoir.totals(self.raw, rounded=self.rounded)

    @cached_property
    def rates(self) -> Floats:
        return rates_of(self.totals, self.raw.lengths, self.reservoir.timing)

    @cached_property
    def prior(self) -> WeightPrior | None:
        """None is a plain ridge, which suits the few and like neurons behind input neurons."""
        graded, bins = self.reservoir.liquid.graded, self.reservoir.timing.bins
        return WeightPrior.of(self.rates, bins) if graded else None

    @cached_property
    def moments(self) -> Moments:
        """The paper's time-resolved states, as Gram matrices."""
        return accumulate(self.reservoir, self.raw, self.labellings, rounded=self.rounded)


class Validation(NamedTuple):
    """What cross-validation on the training samples says of a trained task."""

    temperature: float  # see `Conventions.temperatures`
    warning: str | None  # if it has learned nothing


class TaskResult(Protocol):
    """How a task did on held-out samples."""

    @property
    def held_out(self) -> int: ...

    def fields(self) -> dict[str, Any]:
        """As JSON values."""

    def text(self, samples: str = "held out") -> str:
        """As one line of a report, in which `samples` follows their number."""

    @classmethod
    def summary(cls, folds: Sequence[Any]) -> str | None:
        """The mean and the range of several results of one task, if any was measured."""

    def against(self, other: Any) -> str | None:
        """How it differs from another model's result on the same samples, if measured."""

    def warning(self) -> str | None:
        """What to tell the user, if the task has learned nothing."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective(ABC):
    """Scores are of shape (samples, outputs), and rates of shape (samples, states)."""

    label: str
    labelling: Labelling  # each sample's weight, and the stratum that subsamples are spread over
    background: tuple[int, ...] = ()  # the strata that raise no event
    guides: ClassVar[bool] = True  # whether its losses can choose and tune a liquid
    keeps_taught: ClassVar[bool] = False  # whether a readout from tuning beats one fitted after
    selects_neurons: ClassVar[bool] = False  # whether choosing them one by one is worth it

    def take(self, which: Integers | NDArray[np.bool_]) -> Self:
        """The same task on some of the samples."""
        return replace(self, labelling=self.labelling.take(which))

    def grouped(self, groups: Integers | None) -> Self:
        """The same task, with samples that validation must keep together."""
        return replace(self, labelling=replace(self.labelling, groups=groups))

    @property
    def wanted(self) -> Floats:
        """What a least-squares readout would aim at: (samples, columns)."""
        return np.eye(self.labelling.classes)[self.labelling.index]

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many scores the task has."""

    def outline(self, width: int, looks: int, words: int) -> Task:
        """A task of the size that `rounded` may give, for frames of so many words, all zeros."""
        rows = max(self.outputs, 2)
        weights, bias = np.zeros((rows, width), np.int8), np.zeros((looks, rows), np.int8)
        return Task(label=self.label, classes=("",) * rows, weights=weights, bias=bias)

    @abstractmethod
    def loss_slope(self, scores: Floats, which: Integers) -> Floats:
        """The gradient of the mean loss that tuning lowers, at scores of the samples `which`."""

    @abstractmethod
    def held_out_scores(self, states: States, held: NDArray[np.bool_]) -> Floats:
        """The scores of some samples, from an unreduced readout that is fitted to the rest."""

    @abstractmethod
    def loss(self, scores: Floats) -> Floats | float:
        """Each sample's weighted loss from held-out scores, to compare whole models by."""

    @abstractmethod
    def quick_loss(self, rates: Floats) -> Floats | float:
        """As `loss`, from a leave-one-out fit that is quick enough to compare liquids by."""

    @abstractmethod
    def errors_by_dimension(self, rates: Floats, basis: Floats) -> Floats:
        """A held-out error for each leading part of an orthonormal basis."""

    @abstractmethod
    def fit(self, states: States, basis: Floats, plan: Plan, like: Readout | None) -> Readout:
        """Minimise the loss. `like` lends its regularisation, to save choosing again."""

    @abstractmethod
    def rounded(self, states: States, readout: Readout, plan: Plan, basis_rows: int) -> Task:
        """The integer task, which reads the states or, with `basis_rows`, the readout's basis."""

    @staticmethod
    @abstractmethod
    def decide(scores: NDArray[Any]) -> NDArray[Any]:
        """The decision rule: each sample's answer."""

    @abstractmethod
    def merit(self, scores: Floats) -> float:
        """The metric on the training samples, which is 1 at best. Scores are the chip's a frame."""

    @abstractmethod
    def validate(self, states: States, readout: Readout, scores: Floats) -> Validation:
        """Calibrate the chip's scores a frame, which `readout` was rounded to give."""

    @abstractmethod
    def result(
        self, task: Task, truth: Floats, chip: NDArray[Any], exact: NDArray[Any]
    ) -> TaskResult:
        """The metric on held-out samples, of `Decisions.answers` and of the float twin's."""
