"""Classifiers with no liquid, on the raw features, to show whether the liquid helps."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.dataset import Split
from eigenliquid.model.studies.trial import share_right
from eigenliquid.model.training.targets import spread_sample, targets_of

MOST_SAMPLES = 10_000  # an SVM's training time grows with their square
_MOST_FEATURES = 1024
_BATCH = 4096


def measure_controls(split: Split) -> Iterator[dict[str, Any]]:
    """scikit-learn's defaults, on standardised features."""
    train, test = split.train.samples, split.test.samples
    points = int(min(np.median(train.lengths), max(_MOST_FEATURES // train.values.shape[1], 1)))
    for task, target in enumerate(targets_of(split.train.labels, None)):
        index = target.labelling.index
        rarest_kept = [np.argmax(index == number) for number in range(target.labelling.classes)]
        some = np.union1d(spread_sample([target.labelling], MOST_SAMPLES), rarest_kept)
        some = some[target.labelling.weight[some] > 0]
        rows = as_rows(train.take(some), points)
        controls = {"logistic regression": LogisticRegression(max_iter=1000), "RBF SVM": SVC()}
        for name, control in controls.items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = make_pipeline(StandardScaler(), control).fit(rows, index[some])
            batches = (as_rows(test.take(part), points) for part in gen_batches(len(test), _BATCH))
            winners: Integers = np.concatenate([model.predict(batch) for batch in batches])
            accuracy = share_right(winners, split.test.labels.iloc[:, task].to_numpy())
            yield {"task": target.label, "control": name, "accuracy": float(accuracy)}


def as_rows(samples: Samples, points: int) -> Floats:
    """Each channel read at evenly spaced points of each sample, between frames if need be."""
    time = (np.arange(points) + 0.5) / points * samples.lengths[:, None] - 0.5
    time = time.clip(0, samples.lengths[:, None] - 1)
    before, after = (
        samples.values[samples.starts[:, None] + edge(time).astype(np.int64)]
        for edge in (np.floor, np.ceil)
    )
    share = (time % 1)[..., None]
    return ((1 - share) * before + share * after).reshape(len(samples), -1)
