"""`--latency`: the liquid is sized to a deadline."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.boards import estimate
from eigenliquid.hw import Capacity, Core
from eigenliquid.model import load_model
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.simulator import StackSimulator
from eigenliquid.scripts.cli import main
from helpers.core_bench import run_core, words_of
from helpers.signals import tones

BOARD = "--board", "icebreaker"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = tones(60, length=32, size=1500)
    np.savez("tones.npz", X=X, y=y)


def call(*arguments, code=0):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def train(data, latency, *options):
    done = call("train", data, "-o", "m.npz", *BOARD, "--latency", latency, "--json", *options)
    report, design = json.loads(done.stdout), load_model("m.npz").design
    found = estimate(design, "icebreaker")
    assert found.fits and report["latency_us"] == round(found.latency_us, 2)
    assert found.latency_us <= latency
    return report, design


@pytest.mark.slow
def test_a_table_uses_the_time_that_it_has_and_the_core_keeps_within_it():
    report, design = train("iris", 15)
    assert report["latency_us"] > 14 and report["tasks"][0]["accuracy"] > 0.85
    capacity = Capacity.of(design, lanes=estimate(design, "icebreaker").lanes)
    raw = golden.make_vectors(design, 1).raw
    assert 14 < run_core(Core(capacity, design), words_of(design, raw)).ends[0] / 48 <= 15


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--epochs", 1), ("--layout", "shared", "--bins", 2)])
def test_a_series_keeps_within_its_deadline(options):
    assert train("tones.npz", 250, *options)[0]["tuned"] == ("--epochs" in options)


@pytest.mark.parametrize(("data", "options"), [("iris", ()), ("tones.npz", ("--steps", 4))])
def test_an_impossible_latency_is_refused_at_once_with_the_least(data, options, monkeypatch):
    command = "train", data, "-o", "m.npz", *BOARD, *options, "--latency"
    with monkeypatch.context() as patch:
        patch.delattr(StackSimulator, "totals")
        least = float(re.search(r"--latency ([\d.]+),", call(*command, 1, code=1).output)[1])
        call(*command, least - 0.1, code=1)
    assert train(data, least, *options)[0]["latency_us"] > least - 0.11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--latency", 50), "needs a --board"),
        ((*BOARD, "--latency", 0), "positive number"),
        ((*BOARD, "--latency", "nan"), "positive number"),
        ((*BOARD, "--latency", 50, "--preset", "paper"), "cannot go with"),
        ((*BOARD, "--latency", 50, "--dimension", 4), "cannot go with"),
        ((*BOARD, "--latency", 50, "--sensor", "inmp441"), "Leave --latency out"),
    ],
)
def test_bad_options_are_refused_before_the_data_is_read(options, message):
    assert message in call("train", "absent.csv", "-o", "m.npz", *options, code=2).output


def test_run_times_the_model_with_its_own_lanes_and_clock():
    def least(*options):
        done = call("run", "iris", *BOARD, "--latency", 1, *options, code=1)
        return float(re.search(r"--latency ([\d.]+),", done.output)[1])

    assert least("--lanes", 1, "--clock", 24) == pytest.approx(2 * least("--lanes", 1), abs=0.2)
    assert least("--lanes", 1) > least()
