"""How training time and the memory of training and prediction grow with the number of rows.

Memory is the peak of what Python, NumPy and numba allocate during the call, beyond the data.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

from sklearn.datasets import make_classification

from eigenliquid.model import LiquidClassifier

FEATURES = 30
TRAINING_ROWS = (5_000, 50_000)
PREDICTED_ROWS = 1_000_000


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    X, y = make_classification(
        PREDICTED_ROWS, FEATURES, n_informative=10, n_classes=3, random_state=0
    )
    classifier, times = LiquidClassifier(random_state=0).fit(X[:50], y[:50]), []
    for rows in TRAINING_ROWS:
        fit = partial(classifier.fit, X[:rows], y[:rows])
        times.append(seconds(fit))
        states = rows * classifier.design_.timing.max_steps * classifier.design_.states
        print(
            f"fit, {rows:,} rows: {times[-1]:.1f} CPU s, {megabytes(fit):,.0f} MB "
            f"(at a byte a neuron and step: {states / 1e6:,.0f} MB)"
        )
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times as long.", flush=True)

    predict = partial(LiquidClassifier(random_state=0).fit(X[:500], y[:500]).predict, X)
    print(f"predict, {len(X):,} rows ({X.nbytes / 1e6:,.0f} MB): {megabytes(predict):,.0f} MB more")


if __name__ == "__main__":
    main()
