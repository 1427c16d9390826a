"""`train` refuses what it can before the long work, and says when the work was in vain."""

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.model.training import pipeline
from eigenliquid.scripts.cli import main

SMALL = "-o m.npz --lattice 3x3 --steps 32"


def invoke(command):
    return CliRunner().invoke(main, command.split())


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, frames in (("noise.csv", 4), ("long.csv", 17)):
        np.savetxt(name, np.c_[np.arange(200) % 4 == 0, rng.normal(size=(200, frames))], "%g", ",")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train absent.csv --window 64 --steps 16384 -o m.npz", "steps in a sample"),
        ("sweep absent.csv --window 8 --looks 2", "table rows"),
        ("train absent.csv --tikhonov 1 -o m.npz", "least-squares"),
        ("train absent.csv --unlabelled noise.csv -o m.npz", "--plasticity"),
        ("train iris -o /dev/full", "/dev/full"),
        (f"train noise.csv --series --label 1 --test long.csv {SMALL}", "--max-frames"),
    ],
)
def test_it_is_refused_before_the_data_is_read_or_trained_on(command, cause, monkeypatch):
    monkeypatch.setattr(pipeline, "train", lambda *_: pytest.fail("trained"))
    done = invoke(command)
    assert done.exit_code == 2 and cause in done.stderr


@pytest.mark.parametrize("holdout", [0.2, 0])
@pytest.mark.parametrize(("data", "warned"), [("noise.csv --label 1", True), ("iris", False)])
def test_a_model_no_better_than_the_commonest_class_is_warned_of(data, warned, holdout):
    done = invoke(f"-q train {data} --holdout {holdout} {SMALL}")
    assert done.exit_code == 0
    assert ("no better than always giving the commonest class" in done.stderr) == warned
