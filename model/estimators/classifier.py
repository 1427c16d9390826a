"""`LiquidClassifier`: the scikit-learn face of training and of the golden model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.estimators import answers
from eigenliquid.model.estimators.base import LiquidEstimator, documented
from eigenliquid.model.kernel.recordings import decide_recordings
from eigenliquid.model.storage.conventions import LabelType
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.parameters import ClassOptions
from eigenliquid.model.training.targets import targets_of, with_background


@documented
@dataclass(eq=False, repr=False)
class LiquidClassifier(ClassifierMixin, ClassOptions, LiquidEstimator):
    """A spiking liquid with low-bit readouts. Its predictions are exactly the chip's.

    A 2-D y trains one task per column, where None or NaN marks a missing label; a one-hot y is one
    task. `classes_` holds the classes, or with several tasks a list of them. An option that is None
    is left to the preset or to the training data.
    """

    def fit(self, X: Any, y: Any, *, unlabelled: Any = None) -> Self:
        """Train from scratch. `unlabelled` is more data like X, for plasticity alone."""
        self._classes = [target.classes for target in self._fit(X, y, unlabelled)]
        types = tuple(map(LabelType.of, self._classes))
        if (hot := _one_hot(y)) is not None:
            columns, dtype = tuple(map(str, hot.columns)), hot.to_numpy().dtype.name
            types = (replace(types[0], one_hot=columns, one_hot_dtype=dtype),)
        self.conventions_ = replace(self.conventions_, label_types=types)
        return self

    def add_task(self, X: Any, y: Any, label: str | None = None) -> Self:
        """Train one more readout on the same liquid. The other tasks' results do not change."""
        check_is_fitted(self)
        samples = self._samples(X)
        target, *others = self._checked_objectives(y, samples)
        if others:
            raise InputError(f"add_task takes one column of labels, not {len(others) + 1}.")
        if label is None and not hasattr(y, "name") and not hasattr(y, "columns"):
            label = f"label{len(self._classes) + 1}"
        target, names = replace(target, label=label or target.label), [*map(str, target.classes)]
        background = [name for name in self._recipe().background if str(name) in names]
        self._add_tasks(samples, with_background([target], [names], background))
        self._classes = [*self._classes, target.classes]
        types = tuple(map(LabelType.of, self._classes))
        self.conventions_ = replace(self.conventions_, label_types=types)
        return self

    @property
    def classes_(self) -> Any:
        return self._classes[0] if len(self._classes) == 1 else self._classes

    def predict(self, X: Any) -> NDArray[Any]:
        """The integer model's classes, in the form of y. A rejected sample has None."""
        return self._labels(self._decide(X).classes)

    def predict_float(self, X: Any) -> NDArray[Any]:
        """As `predict`, from the float liquid with unrounded weights."""
        raw = self._encoded(X)
        return self._labels(self._float_model.answers(raw))

    def predict_proba(self, X: Any) -> Any:
        """The chip's scores as probabilities, calibrated by cross-validation on the training data.

        The likeliest class is the one that `predict` gives. Several tasks give a list of arrays.
        """
        raw = self._encoded(X)
        decisions = decide_recordings(self.design_, self._samples(X))
        return answers.probabilities(decisions, raw, self.design_, self.conventions_)

    def task_scores(self, X: Any) -> list[Integers]:
        """The chip's scores: for each task, an array of shape (samples, classes)."""
        return list(self._decide(X).scores)

    @available_if(lambda self: len(getattr(self, "_classes", ())) < 2)
    def decision_function(self, X: Any) -> Floats:
        """A single task's scores; for two classes, the second's less the first's."""
        scores = self.task_scores(X)[0].astype(float)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the labels that are present, averaged over the tasks that have any."""
        predicted = np.asarray(self.predict(X), object)
        predicted = predicted.reshape(len(predicted), -1)
        truth = np.asarray(y.toarray() if sparse.issparse(y) else y, object)
        if truth.size != predicted.size:
            raise InputError(f"y has shape {truth.shape}, and the predictions {predicted.shape}.")
        truth = truth.reshape(predicted.shape)
        present = ~pd.isna(truth)
        right = np.where(present, truth, np.nan) == predicted
        if self.conventions_.label_types[0].one_hot:
            right, present = right.all(axis=1, keepdims=True), present.all(axis=1, keepdims=True)
        weight = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight)
        weight = weight[:, None] * present
        if not (scored := weight.any(axis=0)).any():
            raise InputError("There is nothing to score: no sample has both a label and a weight.")
        return float(np.average(right[:, scored], axis=0, weights=weight[:, scored]).mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _objectives(self, y: Any, samples: Samples) -> list[Classification]:
        if y is None:
            raise InputError("LiquidClassifier requires y to be passed, but the target y is None.")
        if (hot := _one_hot(y)) is None:
            return targets_of(y, self.class_weight)
        names, weights = hot.columns.to_numpy(), self.class_weight
        if isinstance(weights, dict):
            weights = {at: weights.get(name, 1) for at, name in enumerate(names)}
        (target,) = targets_of(hot.to_numpy().argmax(axis=1), weights)
        return [replace(target, classes=names[target.classes])]

    def _labels(self, winners: Integers) -> NDArray[Any]:
        return answers.labels_of(winners, self.design_, self.conventions_, self._classes)


def _one_hot(y: Any) -> pd.DataFrame | None:
    """y as a table, if each of its rows marks exactly one of several columns."""
    y = y.toarray() if sparse.issparse(y) else y
    marks = np.asarray(y)
    if marks.ndim != 2 or marks.shape[1] < 2 or marks.dtype.kind not in "biuf":
        return None
    return pd.DataFrame(y) if np.isin(marks, (0, 1)).all() and (marks.sum(1) == 1).all() else None
