import numpy as np
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.dataset import load_dataset
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.studies.sweep import controls


def test_controls_are_scikit_learns_on_the_same_split():
    split = load_dataset("wine", DataOptions(holdout=0.7)).split(1)
    X, y = load_wine(return_X_y=True)
    train, test = split.train.which, split.test.which
    expected = [
        make_pipeline(StandardScaler(), model).fit(X[train], y[train]).score(X[test], y[test])
        for model in (LogisticRegression(), SVC())
    ]
    assert [row["accuracy"] for row in controls.measure_controls(split)] == expected


def test_a_rare_class_survives_the_cap_on_training_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(controls, "MOST_SAMPLES", 1)
    path = tmp_path / "rare.csv"
    path.write_text("x,y\n" + "".join(f"{n % 7 + 0.5},a\n" for n in range(40)) + "50.5,b\n" * 5)
    split = load_dataset(path, DataOptions(labels=("y",))).split(0)
    assert [row["accuracy"] for row in controls.measure_controls(split)] == [1, 1]


def test_series_of_any_length_become_rows_of_one_length():
    series = [np.array([[0.0, 1, 2, 3], [4, 4, 8, 8]]), np.array([[7.0], [9]])]
    rows = controls.as_rows(Samples.of_series(series), points=2)
    assert rows.tolist() == [[0.5, 4, 2.5, 8], [7, 9, 7, 9]]
