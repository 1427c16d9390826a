"""`predict`, the whole command, on one row, beside scikit-learn loading a forest to do the same."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib
from common import Row, best_time, eigenliquid, python
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

PREDICT = """import joblib, pandas, sys
print(joblib.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2], header=None)))"""


def measure(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        model, forest, row = (Path(scratch, name) for name in ("model.npz", "forest", "row.csv"))
        eigenliquid("train", "iris", "-o", model)
        joblib.dump(RandomForestClassifier().fit(*load_iris(return_X_y=True)), forest)
        row.write_text("5.1,3.5,1.4,0.2\n")

        def with_no_cache() -> None:
            empty = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
            eigenliquid("predict", model, row, env=os.environ | empty)

        theirs = best_time(lambda: python("-c", PREDICT, forest, row), 5)
        for work, call in (
            ("`predict` on one row", lambda: eigenliquid("predict", model, row)),
            ("The same, with a cold cache", with_no_cache),
        ):
            yield Row(work, best_time(call, 5), "scikit-learn's forest", theirs)
