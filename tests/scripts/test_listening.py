import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner

from eigenliquid.model import load_model
from eigenliquid.scripts.cli import main
from helpers.signals import chirp

pytestmark = pytest.mark.slow

NAMES = ("down", "quiet", "up")


def run(*arguments, code=0):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output if code else done.stdout


def detected(*arguments):
    rows = list(csv.reader(io.StringIO(run("detect", *arguments))))
    assert rows[0] == ["time_s", "task", "class"]
    return [float(row[0]) for row in rows[1:]], [row[2] for row in rows[1:]]


@pytest.fixture(scope="module", autouse=True)
def few_decoys():
    with pytest.MonkeyPatch.context() as patch:
        for name, count in (
            ("_DECOYS", 100),
            ("_CALIBRATING_DECOYS", 20),
            ("_BABBLE_FRAMES", 5000),
        ):
            patch.setattr(f"eigenliquid.model.training.listening.training.{name}", count)
        yield


@pytest.fixture(scope="module")
def chirps(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("chirps"), np.random.default_rng(0)
    for part, takes in (("train", 30), ("test", 6)):
        for name in NAMES:
            (folder / part / name).mkdir(parents=True)
            for take in range(takes):
                soundfile.write(folder / part / name / f"{take}.wav", chirp(name, rng), 4000)
    options = "--background", "quiet", "--lattice", "6x6", "--epochs", "12", "--json"
    report = run("train", folder / "train", "--test", folder / "test", "-o", folder / "m", *options)
    return folder, json.loads(report)


def test_recordings_train_a_liquid_that_runs_on(chirps):
    folder, report = chirps
    design = load_model(folder / "m").design
    assert design.timing.continuous
    assert design.timing.frames * design.stride == 2048  # the takes, in whole frames
    assert design.tasks[0].events.background == (1,)
    assert report["tasks"][0]["accuracy"] > 0.9


def test_the_default_bins_suit_the_steps_that_are_given(chirps, tmp_path):
    options = "--background", "quiet", "--lattice", "3x3", "--epochs", "0", "--steps", "6"
    run("train", chirps[0] / "test", "-o", tmp_path / "m", *options)
    timing = load_model(tmp_path / "m").design.timing
    assert (timing.steps_per_frame, timing.bins, timing.continuous) == (6, 6, True)


def test_detect_gives_one_event_for_each_chirp_of_a_stream(chirps, tmp_path):
    rng, played = np.random.default_rng(1), ["up", "up", "down", "up", "down"]
    parts = [chirp(name, rng) for word in played for name in ("quiet", word, "quiet")]
    soundfile.write(tmp_path / "stream.wav", np.concatenate(parts), 4000)
    times, names = detected(chirps[0] / "m", tmp_path / "stream.wav")
    assert names == played
    assert np.abs(np.array(times) - (1.1 + 1.5 * np.arange(5))).max() < 0.5


@pytest.mark.parametrize("many", [".", "demo-gestures"])
def test_detect_refuses_many_recordings(chirps, many):
    assert "takes one recording" in run("detect", chirps[0] / "m", many, code=2)


def test_evaluate_counts_events_and_plots_their_trade_off(chirps, tmp_path):
    folder, report = chirps
    found = json.loads(run("evaluate", folder / "m", folder / "test", "--json", "-o", tmp_path))
    assert found["tasks"][0]["accuracy"] == report["tasks"][0]["accuracy"]
    (events,) = found["events"]
    assert (events["occurrences"], events["hours"]) == (12, pytest.approx(18 * 0.5 / 3600))
    assert events["misses"] + events["false_events"] <= 1
    assert 0.2 < events["delay_s"] < 0.8
    assert pd.read_csv(tmp_path / "events-1.csv").misses.iloc[-1] > events["misses"]
    assert (tmp_path / "events-1.png").stat().st_size > 5000


def write_sound(path, names, rng):
    path.parent.mkdir(exist_ok=True, parents=True)
    soundfile.write(path, np.concatenate([chirp(name, rng) for name in names]), 4000)
    return path


def test_untrimmed_takes_are_played_whole_within_the_ambient_data(chirps, tmp_path):
    rng, model = np.random.default_rng(2), chirps[0] / "m"
    for take in range(4):  # the chirp is never in the middle
        write_sound(
            tmp_path / f"takes/up/{take}.wav", np.roll(["up", *["quiet"] * 4], -(take % 2)), rng
        )
    silent = write_sound(tmp_path / "takes/up/none.wav", ["quiet"] * 5, rng)
    room = write_sound(tmp_path / "room.wav", ["quiet"] * 30 + ["down"] + ["quiet"] * 9, rng)
    command = "evaluate", model, tmp_path / "takes", "--ambient", room, "--json"
    result = json.loads(run(*command, "-o", tmp_path / "page"))
    (events,) = result["events"]
    assert (events["occurrences"], events["misses"], events["false_events"]) == (5, 1, 1)
    assert result["tasks"][0]["accuracy"] == 4 / 5
    assert events["hours"] == pytest.approx((5 * 2.5 + 20) / 3600)
    assert list(events["distorted"]) == ["quieter", "louder", "noisier", "echoing"]

    miss, false = pd.read_csv(tmp_path / "page/mistakes-1.csv").itertuples(index=False)
    assert tuple(miss) == ("miss", "up", str(silent), 0)
    assert tuple(false) == ("false event", "down", str(room), pytest.approx(15.5, abs=0.4))
    clip, chirped = (
        soundfile.read(f, dtype="int16")[0] for f in (tmp_path / "page/mistakes-1-2.wav", room)
    )
    assert clip.tobytes() in chirped.tobytes() and abs(clip).max() == abs(chirped).max()
    assert (tmp_path / "page/index.html").read_text().count("<audio") == 2


def test_predict_refuses_a_recording_of_many_events(chirps, tmp_path):
    rng, model = np.random.default_rng(3), chirps[0] / "m"
    many = write_sound(tmp_path / "a/many.wav", ["up", "quiet", "quiet", "down", "quiet"] * 2, rng)
    long = write_sound(tmp_path / "b/long.wav", ["quiet"] * 70, rng)
    for data in (many, many.parent, long):
        assert "`detect` lists" in run("predict", model, data, code=2)
    assert run("predict", model, long.parent).splitlines()[1].startswith("quiet,")


def test_an_added_task_has_calibrated_events(chirps, tmp_path):
    folder, files = chirps[0], sorted((chirps[0] / "train").glob("*/*.wav"))
    heard = ["none" if file.parent.name == "quiet" else "chirp" for file in files]
    pd.DataFrame({"file": files, "heard": heard}).to_csv(tmp_path / "list.csv", index=False)
    old, new = folder / "m", tmp_path / "m"
    options = "--label", "heard", "--background", "none", "--add-to", old, "-o", new
    run("train", tmp_path / "list.csv", *options)
    first, added = load_model(new).design.tasks
    assert first.events == load_model(old).design.tasks[0].events
    assert added.events.background == (1,)
    assert added.events.votes + added.events.hold_off == first.events.votes + first.events.hold_off

    rng = np.random.default_rng(1)
    parts = [chirp(name, rng) for name in ["quiet", "up", "quiet", "quiet", "down", "quiet"]]
    soundfile.write(tmp_path / "stream.wav", np.concatenate(parts), 4000)
    assert sorted(detected(new, tmp_path / "stream.wav")[1]) == ["chirp", "chirp", "down", "up"]


def test_a_log_with_a_resting_class(tmp_path):
    rng, sizes = np.random.default_rng(0), {"rest": 20, "=grip": 300}
    for name, turns in (("train.csv", 40), ("new.csv", 6)):
        states = np.repeat(["rest", "=grip"] * (turns // 2), 200)
        emg = rng.normal(0, [sizes[state] for state in states]).round()
        pd.DataFrame({"emg": emg, "state": states}).to_csv(tmp_path / name, index=False)
    options = [
        "--label",
        "state",
        "--window",
        "32",
        "--hop",
        "8",
        "--rate",
        "100",
        "--lattice",
        "4x4",
        "-o",
    ]
    options = tmp_path / "train.csv", *options, tmp_path / "m"
    assert "only '=grip', 'rest'" in run("train", *options, "--background", "idle", code=2)
    run("train", *options, "--background", "rest")
    assert load_model(tmp_path / "m").design.timing.continuous

    times, names = detected(tmp_path / "m", tmp_path / "new.csv")
    assert names == ["'=grip"] * 3
    assert times == pytest.approx([2.3, 6.3, 10.3], abs=0.3)
    (events,) = json.loads(run("evaluate", tmp_path / "m", tmp_path / "new.csv", "--json"))[
        "events"
    ]
    assert (events["occurrences"], events["misses"], events["false_events"]) == (3, 0, 0)


def test_a_sensor_gives_the_rate_and_refuses_other_data_before_training(tmp_path):
    X, y = np.random.default_rng(0).integers(-99, 99, (20, 6, 16)), np.arange(20) % 2
    options = "--lattice", "3x3", "--epochs", "0", "-o", tmp_path / "m", "--sensor"
    for name, values in (("words", X), ("units", X / 7)):
        np.savez(tmp_path / name, X=values, y=y)
    assert "6 channels" in run("train", tmp_path / "words.npz", *options, "inmp441", code=2)
    assert "whole numbers" in run("train", tmp_path / "units.npz", *options, "mpu6050", code=2)
    run("train", tmp_path / "words.npz", *options, "mpu6050")
    model = load_model(tmp_path / "m")
    assert (model.schema.rate, model.design.timing.continuous) == (50, True)
    np.savetxt(tmp_path / "log.csv", X[0].T.repeat(4, axis=0), "%d", ",")
    assert set(detected(tmp_path / "m", tmp_path / "log.csv")[1]) in ({"0"}, {"1"}, {"0", "1"})


def test_a_model_of_whole_takes_refuses_a_long_recording(tmp_path):
    model = Path(__file__).parents[1] / "released/models/audio.npz"
    soundfile.write(tmp_path / "long.wav", np.random.default_rng(0).normal(0, 0.1, 480_000), 8000)
    assert "with `detect`" in run("predict", model, tmp_path / "long.wav", code=2)


def test_table_rows_have_no_events(tmp_path):
    assert "in time" in run("train", "iris", "--background", "setosa", "-o", tmp_path / "m", code=2)
    run("train", "iris", "--lattice", "3x3", "--steps", "16", "-o", tmp_path / "m")
    assert "--background" in run("detect", tmp_path / "m", "iris", code=2)


def write_beeps(folder, rng, **pitches):
    time = np.arange(2 * 16_000) / 16_000
    for name, hertz in pitches.items():
        (folder / name).mkdir(parents=True)
        for take in range(10):
            beep = np.sin(2 * np.pi * hertz * time) * (np.abs(time - rng.uniform(0.5, 1.5)) < 0.15)
            sound = 0.2 * beep + rng.normal(0, 0.002, len(time))
            soundfile.write(folder / name / f"{take}.wav", sound, 16_000)


@pytest.fixture(scope="module")
def beeps(tmp_path_factory):
    """Untrimmed takes with no decoys, so the pretrained start is tried against a random one."""
    folder = tmp_path_factory.mktemp("beeps")
    write_beeps(folder / "takes", np.random.default_rng(0), low=600, high=2400)
    run("train", folder / "takes", "--sensor", "inmp441", "--epochs", "20", "-o", folder / "m")
    return folder


@pytest.mark.parametrize("name", ["low", "high"])
def test_beeps_in_untrimmed_takes_are_told_apart(beeps, name):
    assert detected(beeps / "m", beeps / f"takes/{name}/0.wav")[1] == [name]


def test_a_readout_is_tuned_for_an_added_beep_and_the_stack_stays(beeps, tmp_path, monkeypatch):
    monkeypatch.setattr("eigenliquid.model.training.listening.tuning._UPDATES", (300, 300))
    rng = np.random.default_rng(1)
    write_beeps(tmp_path / "takes", rng, low=600, high=2400, middle=1200)
    old, new = beeps / "m", tmp_path / "m"
    soundfile.write(tmp_path / "room.wav", rng.normal(0, 0.002, 30 * 16_000), 16_000)
    run("train", tmp_path / "takes", "--add-to", old, "--ambient", tmp_path / "room.wav", "-o", new)
    assert load_model(new).design.tasks[1].events.votes == 1  # as only a tuned readout has
    for name in ("low", "middle", "high"):
        take = tmp_path / f"takes/{name}/0.wav"
        heard = detected(new, take, "--scores", tmp_path / "new.csv")[1]
        assert heard.count("middle") == (name == "middle")
    run("detect", old, take, "--scores", tmp_path / "old.csv")
    before, after = (pd.read_csv(tmp_path / f"{each}.csv") for each in ("old", "new"))
    pd.testing.assert_frame_equal(before, after[before.columns])


def test_a_beep_can_be_added_to_a_basis_that_spans_the_time_bins(beeps, tmp_path):
    rng, model = np.random.default_rng(1), tmp_path / "m"
    options = "--sensor", "inmp441", "--layout", "factored", "--epochs", "0", "--lattice", "3x3"
    run("train", beeps / "takes", *options, "-o", model)
    write_beeps(tmp_path / "takes", rng, middle=1200)
    soundfile.write(room := tmp_path / "room.wav", rng.normal(0, 0.002, 30 * 16_000), 16_000)
    report = run("train", tmp_path / "takes", "--add-to", model, "--ambient", room, "-o", model)
    assert "Liquid:   3x3, the model's own" in report
    assert "middle" in detected(model, tmp_path / "takes/middle/0.wav")[1]
