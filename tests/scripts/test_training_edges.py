"""Small and awkward data, through `train`, `detect` and `evaluate`."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner

from eigenliquid.model import LiquidClassifier, load_model
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.scripts.cli import main
from helpers.signals import tones

SMALL = "--lattice", "3x3", "-o", "m"
LISTENING = "--label", "state", "--window", "16", "--hop", "4", "--background", "rest", *SMALL


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, code=0):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def grips(turns=6):
    states = np.repeat(["rest", "grip"] * turns, 100)
    level = np.random.default_rng(0).normal(300 * (states == "grip"), 20).round()
    return pd.DataFrame({"level": level, "state": states})


def clips(folder, readings, rate=8000):
    for name, size in (("quiet", 0.001), ("loud", 0.2)):
        (folder / name).mkdir(parents=True)
        for take in range(2):
            noise = np.random.default_rng(take).normal(0, size, readings)
            soundfile.write(folder / name / f"{take}.wav", noise, rate)
    return folder


@pytest.mark.slow
def test_the_events_of_groups_whose_rows_take_turns():
    both = pd.concat([grips().assign(arm=arm) for arm in ("left", "right")])
    both.sort_index(kind="stable").to_csv("log.csv", index=False)
    run("train", "log.csv", "--group", "arm", "--test", "log.csv", *LISTENING)
    (events,) = json.loads(run("evaluate", "m", "log.csv", "--json").stdout)["events"]
    assert (events["occurrences"], events["misses"], events["false_events"]) == (12, 0, 0)
    assert run("detect", "m", "log.csv").stdout.count("grip") == 12


@pytest.mark.slow
def test_events_are_scored_for_every_task_but_a_number():
    log = grips().assign(force=lambda log: log.level / 3)
    log.to_csv("log.csv", index=False)
    run("train", "log.csv", "--anomaly", "--target", "force", "--layout", "shared", *LISTENING)
    log.assign(held=lambda log: log.state == "grip").to_csv("log.csv", index=False)
    added = run("train", "log.csv", "--label", "held", "--add-to", "m", "-o", "more").stdout
    assert "folded" not in added
    found = json.loads(run("evaluate", "more", "log.csv", "--json").stdout)
    assert [events["label"] for events in found["events"]] == ["state", "anomaly", "held"]


@pytest.mark.slow
def test_a_window_of_sound_may_have_more_readings_than_a_series_has_frames(tmp_path):
    folder = clips(tmp_path / "clips", 40_000)
    trained = run("train", folder, "--background", "quiet", "--bank", "2", "--epochs", "0", *SMALL)
    assert "Too few takes to calibrate" in trained.stderr
    assert run("detect", "m", folder / "loud" / "0.wav").stdout.startswith("time_s")


def test_long_recordings_of_a_state_get_a_short_window(tmp_path):
    folder = clips(tmp_path / "clips", 300_000)
    options = "--background", "quiet", "--epochs", "0", *SMALL
    assert "Window:   2.5 s" in run("train", folder, *options).stdout


@pytest.mark.parametrize("option", [("--bank", "0"), ("--bands", "8")])
def test_a_model_cannot_listen_through_the_host_s_spectrogram(tmp_path, option):
    options = clips(tmp_path / "clips", 2000), "--background", "quiet", *option, *SMALL
    assert "own filter bank" in run("train", *options, code=2).stderr


def test_a_window_that_no_frame_divides_is_refused_with_one_that_works(tmp_path):
    options = "train", clips(tmp_path / "clips", 4000), "--epochs", "0", *SMALL
    advice = run(*options, "--window", "1103", code=2).stderr.split(": try ")[1]
    run(*options, *advice.strip(".\n").split())


def test_a_hop_that_training_chooses_suits_the_bank():
    X, y = tones(12, length=4 * 89)
    fitted = LiquidClassifier(lattice=(3, 3), bank=2, bins=4, background=[0], epochs=0).fit(X, y)
    assert fitted.design_.timing.hop * fitted.design_.stride == 88


@pytest.mark.slow
def test_a_model_that_the_options_push_past_its_board_is_refused():
    X, y = tones(12, length=16)
    np.savez("tones.npz", X=X, y=y)
    options = "train", "tones.npz", "--board", "hx8k", "--bins", "1", "-o", "m"
    options += "--lattice", "14x14", "--layout", "shared", "--dimension"
    assert "does not fit" not in run(*options, 4).stderr
    assert "fits the hx8k" in run(*options, 196, code=1).stderr
    assert load_model("m").design.basis_rows == 4


def test_numpy_s_integers_mean_what_python_s_do():
    X, y = tones(12, length=16)
    options = {"lattice": (3, 3), "layout": "shared", "bins": 2, "epochs": 0}
    assert LiquidClassifier(dimension=np.int64(7), **options).fit(X, y).dimension_ == 7
    assert type(Recipe(lattice=tuple(np.array([3, 4]))).neurons) is int


def test_constant_series_get_a_shared_basis_and_a_warning():
    np.savez("flat.npz", X=np.ones((12, 1, 8)), y=np.arange(12) % 2)
    assert "no better" in run("train", "flat.npz", "--layout", "shared", *SMALL).stderr


def test_sweep_refuses_a_liquid_that_listens_before_any_work():
    assert "leave --background" in run("sweep", "absent.csv", "--background", "rest", code=2).stderr
