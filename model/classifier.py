"""`LiquidClassifier`: the scikit-learn face of training and of the golden model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.liquid import golden
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.targets import Target, targets_of


class LiquidClassifier(ClassifierMixin, BaseEstimator):
    """A spiking liquid with low-bit readouts. Its predictions are exactly the chip's.

    X is a table of raw features, an array of shape (cases, channels, time), or a list of
    (channels, time) arrays of any lengths. A 2-D y trains one task per column, where None or NaN
    marks a missing label. An option that is None is left to the preset or to the training data.

    Parameters
    ----------
    bits : the width of a readout weight, from 2 to 8.
    lattice : rows and columns of neurons.
    steps : steps of 0.5 ms for each table row (256; the paper's preset 1,024) or frame of a series.
    preset : "default", or "paper" for the method of Arena, Patanè and Spinosa.
    readout : "logistic", or "least-squares" on time-resolved states.
    dimension : how many Laplacian eigenvectors to keep, "cross-validation" or "hannan-quinn".
    quantiser : "error-feedback", or "paper" for plain rounding (Eq. 14).
    layout : "folded", "factored", or "auto" for the smaller that keeps the accuracy.
    similarity : "euclidean" or "correlation", between neurons.
    percentile : of the distances between neurons, which sets the graph's k and sigma.
    tikhonov : h, for the least-squares readout.
    class_weight : "auto" lifts rare classes part of the way; also "balanced", a dict or None.
    plasticity : "ip", "hebb", "anti-hebb", "anti-oja" or "bcm", applied before the readouts.
    input_gain : multiplies every neuron's gain once the liquid is chosen, to study a bad start.
    bins : time bins, each with weights of its own.
    looks : above 1, a table row is read out this many times and ends once its margin is wide.
    hop : above 0, the core cuts an endless stream into windows as long as the training series.
    max_frames : the longest series that the counters must hold; four times the longest seen.
    reject : a winning margin below this gives no class, which `predict` returns as None.
    random_state : seeds the liquid.

    Attributes
    ----------
    design_ : the `Design` that `eigenliquid.hw`, `.cosim` and `.boards` accept.
    classes_ : the classes, or with several tasks a list of them.
    dimension_ : the number of Laplacian eigenvectors kept.
    """

    def __init__(
        self,
        bits: int = 4,
        lattice: tuple[int, int] = (8, 8),
        steps: int | None = None,
        *,
        preset: str = "default",
        readout: str | None = None,
        dimension: int | str | None = None,
        quantiser: str | None = None,
        layout: str | None = None,
        similarity: str = "euclidean",
        percentile: float = 35.0,
        tikhonov: float = 0.0,
        class_weight: str | Mapping[Any, float] | None = "auto",
        plasticity: str | None = None,
        input_gain: float = 1.0,
        bins: int | None = None,
        looks: int = 1,
        hop: int = 0,
        max_frames: int | None = None,
        reject: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.bits = bits
        self.lattice = lattice
        self.steps = steps
        self.preset = preset
        self.readout = readout
        self.dimension = dimension
        self.quantiser = quantiser
        self.layout = layout
        self.similarity = similarity
        self.percentile = percentile
        self.tikhonov = tikhonov
        self.class_weight = class_weight
        self.plasticity = plasticity
        self.input_gain = input_gain
        self.bins = bins
        self.looks = looks
        self.hop = hop
        self.max_frames = max_frames
        self.reject = reject
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, unlabelled: Any = None) -> Self:
        """Train from scratch. `unlabelled` is more data like X, for plasticity alone."""
        recipe = self._recipe()
        if unlabelled is not None and not self.plasticity:
            raise InputError("Unlabelled data is used by plasticity only. Choose a rule for it.")
        samples = self._samples(X, reset=True)
        targets = self._targets(y, samples)
        extra = None if unlabelled is None else self._samples(unlabelled, reset=False)
        rng = seeded_generator(self.random_state)
        self.design_, self._float_model = pipeline.train(samples, targets, recipe, rng, extra)
        self.dimension_ = self._float_model.readouts[0].basis.shape[1]
        self._classes = [target.classes for target in targets]
        return self

    def add_task(self, X: Any, y: Any, label: str | None = None) -> Self:
        """Train one more readout on the same liquid. The other tasks' results do not change."""
        check_is_fitted(self)
        samples = self._samples(X, reset=False)
        targets = self._targets(y, samples)
        if len(targets) != 1:
            raise InputError(f"add_task takes one column of labels, not {len(targets)}.")
        if label is None and not hasattr(y, "name") and not hasattr(y, "columns"):
            label = f"label{len(self._classes) + 1}"
        targets = [replace(targets[0], label=label or targets[0].label)]
        self.design_, added = pipeline.add_tasks(self.design_, samples, targets, self._recipe())
        readouts = self._float_model.readouts + added.readouts
        self._float_model = replace(self._float_model, readouts=readouts)
        self._classes = [*self._classes, targets[0].classes]
        return self

    @property
    def classes_(self) -> Any:
        return self._classes[0] if len(self._classes) == 1 else self._classes

    def predict(self, X: Any) -> NDArray[Any]:
        """The integer model's classes: one per sample, or with several tasks a column for each."""
        return self._named(self._decide(X).classes)

    def predict_float(self, X: Any) -> NDArray[Any]:
        """As `predict`, from the float liquid with unrounded weights."""
        raw = self._encoded(X)
        return self._named(self._float_model.classes(raw))

    def task_scores(self, X: Any) -> list[Integers]:
        """The chip's scores: for each task, an array of shape (samples, classes)."""
        return list(self._decide(X).scores)

    @available_if(lambda self: len(getattr(self, "_classes", ())) < 2)
    def decision_function(self, X: Any) -> Floats:
        """A single task's scores; for two classes, the second's less the first's."""
        scores = self.task_scores(X)[0].astype(float)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the labels that are present, averaged over the tasks."""
        predicted = self.predict(X).reshape(-1, len(self._classes))
        truth = np.asarray(y, object).reshape(predicted.shape)
        weight = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight)
        weight = weight[:, None] * ~pd.isna(truth)
        right = np.where(weight > 0, truth, np.nan) == predicted
        return float(np.average(right, axis=0, weights=weight).mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "design_")

    def _recipe(self) -> Recipe:
        options = self.get_params()
        del options["random_state"]
        return Recipe(**options)

    def _samples(self, X: Any, *, reset: bool) -> Samples:
        """Any accepted form of X, checked."""
        if not (isinstance(X, Samples) or _holds_series(X)):
            return Samples.of_rows(validate_data(self, X, reset=reset))
        samples = as_samples(X)
        if reset:
            validate_data(self, samples.values, skip_check_array=True)
        return samples

    def _targets(self, y: Any, samples: Samples) -> list[Target]:
        if y is None:
            raise InputError("LiquidClassifier requires y to be passed, but the target y is None.")
        targets = targets_of(y, self.class_weight)
        labels = len(targets[0].labelling.index)
        if labels != len(samples):
            raise InputError(f"There are {len(samples):,} samples but {labels:,} labels.")
        return targets

    def _encoded(self, X: Any) -> Samples:
        check_is_fitted(self)
        return self._samples(X, reset=False).encoded(self.design_)

    def _decide(self, X: Any) -> Decisions:
        raw = self._encoded(X)
        return golden.decide(self.design_, raw)

    def _named(self, winners: Integers) -> NDArray[Any]:
        columns = [classes[won] for classes, won in zip(self._classes, winners.T, strict=True)]
        may_reject = any(task.reject_margin for task in self.design_.tasks)
        if may_reject or len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        named = np.column_stack(columns)
        if may_reject:
            named[winners == formats.REJECTED] = None
        return named[:, 0] if len(columns) == 1 else named


def seeded_generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """The generator that `fit` draws from, for studies that run its stages one by one."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def as_samples(X: Any) -> Samples:
    """Table rows or series, in any form that `fit` takes, checked."""
    if not (isinstance(X, Samples) or _holds_series(X)):
        return Samples.of_rows(check_array(X, input_name="X"))
    samples = X if isinstance(X, Samples) else _joined_series(X)
    return replace(samples, values=check_array(samples.values, input_name="X"))


def _joined_series(cases: Any) -> Samples:
    """Series of shape (channels, time), checked one by one so that an error can name its case."""
    series = [np.asarray(case) for case in cases]
    for number, case in enumerate(series, 1):
        if case.ndim != 2:
            raise InputError(f"Series {number} has shape {case.shape}, not (channels, time).")
        if case.size == 0:
            raise InputError(f"Series {number} is empty.")
        if len(case) != len(series[0]):
            raise InputError(
                f"Series {number} has {len(case)} channels, and the first has {len(series[0])}."
            )
    return Samples.of_series(series)


def _holds_series(X: Any) -> bool:
    listed = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim in (1, 3))
    return listed and len(X) > 0 and np.ndim(X[0]) == 2
