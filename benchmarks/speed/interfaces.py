"""The other commands and calls, on a small and a large table, beside a forest doing the same.

Commands are timed whole, against a script. Those with no peer stand beside Python starting up.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from common import Row, best_time, eigenliquid, python
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from eigenliquid.model import LiquidClassifier, load_model

SIZES, FEATURES = (300, 20_000), 12
READ = "import joblib, pandas, sys; X = pandas.read_csv(sys.argv[1]); y = X.pop('label'); "
FIT = f"""{READ}from sklearn.ensemble import RandomForestClassifier as Forest
joblib.dump(Forest(n_jobs=-1).fit(X, y), sys.argv[2])"""
PREDICT = f"{READ}print(*joblib.load(sys.argv[2]).predict(X))"
SCORE = f"{READ}print(joblib.load(sys.argv[2]).score(X, y))"
FOREST = "scikit-learn's forest"


def on_a_table(rows: int, folder: Path) -> Iterator[Row]:
    X, y = make_classification(rows, FEATURES, n_informative=8, n_classes=3, random_state=rows)
    table, model, stored = folder / "table.csv", folder / "model.npz", folder / "forest"
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(table, index=False)
    rounds = 2 if rows == min(SIZES) else 1
    for command, script in (
        (("train", table, "-o", model), FIT),
        (("predict", model, table), PREDICT),
        (("evaluate", model, table), SCORE),
        (("adapt", model, table, "-o", folder / "adapted.npz"), FIT),
    ):
        ours = best_time(partial(eigenliquid, *command), rounds)
        theirs = best_time(partial(python, "-c", script, table, stored), rounds)
        yield Row(f"`{command[0]}`, {rows:,} rows", ours, FOREST, theirs)
    liquid, forest = LiquidClassifier(random_state=0), RandomForestClassifier(n_jobs=-1)
    for name, arguments in (("fit", (X, y)), ("predict_proba", (X,))):
        ours, theirs = (
            best_time(partial(getattr(each, name), *arguments), rounds) for each in (liquid, forest)
        )
        yield Row(f"`{name}()`, {rows:,} rows", ours, FOREST, theirs)
    yield Row(
        f"`load_model()`, of {rows:,} rows",
        best_time(partial(load_model, model)),
        FOREST,
        best_time(partial(pd.read_pickle, pickled(forest, folder))),
    )


def pickled(forest: RandomForestClassifier, folder: Path) -> Path:
    pd.to_pickle(forest, path := folder / "forest.pickle")
    return path


def measure(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for rows in SIZES:
            yield from on_a_table(rows, folder)
        model, start = folder / "model.npz", best_time(partial(python, "-c", "import numpy"))
        for command in (
            ("--help",),
            ("boards",),
            ("estimate", model, "--board", "icebreaker"),
            ("export", model, "-o", folder / "export"),
            ("cosim", model, folder / "table.csv"),
        ):
            seconds = best_time(partial(eigenliquid, *command), 2)
            yield Row(f"`{command[0]}`", seconds, "importing NumPy", start)
