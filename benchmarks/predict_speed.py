"""`LiquidClassifier.predict` against Brian2's C++ standalone mode, on the same liquid, in one run.

Each figure is the best of several rounds. Brian2's is its own time for the simulation loop,
without code generation or compilation, at whichever batch size suits it best. Ours is the whole
call, with input checks, encoding and the readout.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import brian2 as b2
import brian_network
import numba
import numpy as np
from sklearn.datasets import load_iris

from eigenliquid.model import LiquidClassifier
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.reservoir import Reservoir

ROUNDS = 4
ROWS = 30_000
BRIAN_COPIES = (30, 150)
BRIAN_UPDATES = 5 * 10**7


def brian_timer(
    classifier: LiquidClassifier, rows: np.ndarray, folder: Path
) -> Callable[[], float]:
    """Compile one copy of the liquid per row. The result runs it and returns updates a second."""
    design = classifier.design_
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.device.reinit()
    b2.device.activate(build_on_run=False)
    raw = Samples.of_rows(rows).encoded(design)
    network, _, duration = brian_network.build(Reservoir.of(design), raw)
    updates = len(rows) * design.neuron_updates(1)
    repeats = BRIAN_UPDATES // updates  # a longer run, so that starting up does not count
    network.run(repeats * duration, namespace={})
    b2.device.build(directory=str(folder), run=False, with_output=False)

    def run() -> float:
        b2.device.run(directory=str(folder), with_output=False)
        return repeats * updates / b2.device._last_run_time

    return run


def our_rate(predict: Callable[[np.ndarray], object], rows: np.ndarray, threads: int) -> float:
    """Rows a second."""
    numba.set_num_threads(threads)
    start = time.perf_counter()
    predict(rows)
    return len(rows) / (time.perf_counter() - start)


def main() -> None:
    X, y = load_iris(return_X_y=True)
    classifier = LiquidClassifier(random_state=0).fit(X, y)
    rows, updates = np.resize(X, (ROWS, X.shape[1])), classifier.design_.neuron_updates(1)
    brian, one, two, floats = [], [], [], []
    for copies in BRIAN_COPIES:
        with tempfile.TemporaryDirectory() as folder:
            run_brian = brian_timer(classifier, X[:: len(X) // copies], Path(folder))
            for _ in range(ROUNDS):
                brian.append(run_brian())
                one.append(updates * our_rate(classifier.predict, rows, 1))
                two.append(updates * our_rate(classifier.predict, rows, 2))
            floats.append(updates * our_rate(classifier.predict_float, rows, 1))
    for name, rates in {
        "Brian2 standalone": brian,
        "predict_float, 1 thread": floats,
        "predict, 1 thread": one,
        "predict, 2 threads": two,
    }.items():
        print(f"{name:<26}{max(rates) / 1e6:>7,.0f} M updates/s{max(rates) / max(brian):>7.1f}x")
    print(f"Two threads give {max(two) / max(one):.2f} times one.")


if __name__ == "__main__":
    main()
