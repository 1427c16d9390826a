"""`fit` on ten times the rows. Only the larger table is tuned, which is what it is slower for."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from common import Row, best_time
from sklearn.datasets import make_classification

from eigenliquid.model import LiquidClassifier

FEW, MANY, TESTED, FEATURES = 5_000, 50_000, 20_000, 30


def measure(_: Path) -> Iterator[Row]:
    X, y = make_classification(
        MANY + TESTED, FEATURES, n_informative=10, n_classes=3, random_state=0
    )
    LiquidClassifier(epochs=1).fit(X[:100], y[:100])  # compiles
    classifier, times, accuracies = LiquidClassifier(random_state=0), [], []
    for rows, rounds in ((FEW, 3), (MANY, 1)):
        fit = partial(classifier.fit, X[:rows], y[:rows])
        times.append(best_time(fit, rounds, time.process_time))
        accuracies.append(classifier.score(X[MANY:], y[MANY:]))
    work = f"`fit`, {MANY:,} rows ({accuracies[1]:.1%} right)"
    yield Row(work, times[1], f"{FEW:,} rows ({accuracies[0]:.1%})", times[0], 12)
