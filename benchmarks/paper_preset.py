"""The paper's preset: accuracy before quantisation, and the cost of ten times the samples.

python benchmarks/paper_preset.py accuracy
python benchmarks/paper_preset.py scaling
"""

import argparse
import time
import tracemalloc

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.model_selection import train_test_split

from eigenliquid.model import LiquidClassifier

SPLITS = 20
SIZES = (300, 3000)


def accuracy() -> None:
    for name, load in (("Iris", load_iris), ("WDBC", load_breast_cancer)):
        X, y = load(return_X_y=True)
        scores = []
        for seed in range(SPLITS):
            train, test, labels, truth = train_test_split(
                X, y, test_size=0.2, stratify=y, random_state=seed
            )
            model = LiquidClassifier(preset="paper", random_state=seed).fit(train, labels)
            scores.append([np.mean(model.predict_float(test) == truth), model.score(test, truth)])
        exact, chip = np.mean(scores, axis=0)
        print(f"{name}, {SPLITS} splits: {exact:.2%} in float, {chip:.2%} at 4 bits", flush=True)


def scaling() -> None:
    X, y = make_classification(max(SIZES), 8, n_informative=5, n_classes=3, random_state=0)
    model = LiquidClassifier(preset="paper", random_state=0).fit(X[:30], y[:30])  # compiles
    costs = []
    for size in SIZES:
        tracemalloc.start()
        start = time.process_time()
        model.fit(X[:size], y[:size])
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        costs.append((seconds, peak))
        states = 8 * size * model.design_.timing.steps_per_frame * model.design_.network.neurons
        print(
            f"{size:,} samples: {seconds:.1f} CPU s, peak {peak / 1e6:.1f} MB; "
            f"Z itself would take {states / 1e6:,.0f} MB",
            flush=True,
        )
    slower, larger = np.divide(costs[1], costs[0])
    print(f"{slower:.1f} times the time, and {larger:.2f} times the memory")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
