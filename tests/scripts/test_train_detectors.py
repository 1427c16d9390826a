"""Untrimmed takes and ambient data, from files to events."""

import json
import logging
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.model import load_model
from eigenliquid.model.support import progress
from eigenliquid.model.workflows import workflow
from eigenliquid.scripts.cli import main

RATE, SMALL = 50, ("--lattice", "6x6", "--steps", "8", "--epochs", "0")


def run(*arguments, code=0):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def write(path, rng, seconds, lifts=(), knocks=()):
    """A lift is the event, and a knock is something stronger on the other channel."""
    times = np.arange(seconds * RATE) / RATE
    readings = rng.normal(0, 20, (len(times), 2))
    for channel, size, moments in ((0, 500, lifts), (1, 900, knocks)):
        for at in moments:
            readings[:, channel] += size * np.sin(12 * (times - at)) * (np.abs(times - at) < 0.4)
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([times, readings.round()])
    np.savetxt(path, table, ["%.2f", "%d", "%d"], ",", header="time_s,x,y", comments="")


def detected(model, log):
    return [float(line.split(",")[0]) for line in run("detect", model, log).stdout.split()[1:]]


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("room"), np.random.default_rng(0)
    moments = rng.uniform(1, 7, 16)
    for number, at in enumerate(moments):
        knocks = [(at + 4) % 8 - 0.1, (at + 4) % 8 + 0.1][: number < 2]
        write(folder / "takes" / "lift" / f"{number:02}.csv", rng, 8, [at], knocks)
    for day in range(2):
        write(folder / "ambient" / f"{day}.csv", rng, 120, knocks=rng.uniform(0, 120, 15))
    write(folder / "stream.csv", rng, 40, [5, 17, 30], [11, 24, 35])
    return folder, moments


@pytest.mark.slow
def test_one_class_of_untrimmed_takes_and_ambient_data_make_a_detector(room, monkeypatch):
    def train_once(*arguments):
        trained = train(*arguments)
        monkeypatch.setattr(workflow, "train", lambda *_: trained)
        return trained

    (folder, moments), train = room, workflow.train
    monkeypatch.setattr(workflow, "train", train_once)
    options = "--ambient", folder / "ambient", "--holdout", "0", *SMALL, "--json", "-o"
    found = json.loads(run("train", folder / "takes", *options, folder / "m.npz").stdout)
    found = found["listening"]
    (lift,) = found["classes"]
    middles = [(span["start"] + span["stop"]) / 2 / RATE for span in lift["spans"]]
    assert middles == pytest.approx(moments, abs=0.3)
    assert lift["moved"] >= 1  # energy alone takes the knock
    assert found["window_s"] < 2.2
    assert found["operating_points"][0]["hours"] == pytest.approx(120 / 3600, rel=0.05)
    assert load_model(folder / "m.npz").design.tasks[0].classes == ("lift", "background")
    assert detected(folder / "m.npz", folder / "stream.csv") == pytest.approx([6, 18, 31], abs=0.8)
    assert run("predict", folder / "m.npz", folder / "takes").stdout.count("background") == 0
    assert (folder / "m-events.png").read_bytes().startswith(b"\x89PNG")

    (folder / "mine-events.png").write_text("mine")
    assert "not plotted" in run("train", folder / "takes", *options, folder / "mine.npz").stderr
    assert (folder / "mine-events.png").read_text() == "mine"


@pytest.mark.slow
def test_a_few_seconds_of_ambient_data_set_no_rate(room, tmp_path):
    write(tmp_path / "kept.csv", np.random.default_rng(3), 5, knocks=[2])
    options = "--ambient", tmp_path / "kept.csv", *SMALL, "-o", tmp_path / "m"
    assert "false events: not measured" in run("train", room[0] / "takes", *options).stdout


def test_one_class_needs_something_to_be_told_from(room, tmp_path):
    options = "--false-events", "1", "-o", tmp_path / "m"
    assert "--ambient" in run("train", room[0] / "takes", *options, code=2).stderr
    refused = run("train", room[0] / "takes", "--ambient", room[0], *options, code=2).stderr
    assert "a folder of its own" in refused


@pytest.mark.slow
@pytest.mark.parametrize("half", [0.4, 0])
def test_time_between_labels_is_background(room, tmp_path, half):
    rng, moments = np.random.default_rng(1), np.arange(4, 240, 8)
    write(tmp_path / "day.csv", rng, 240, moments, moments[::2] + 4)
    lines = [f"{at - half}\t{at + half}\tlift\n" for at in moments]
    (tmp_path / "day.txt").write_text("".join(lines))
    options = "--false-events", "10", *SMALL, "-o", tmp_path / "m"
    assert "'lift' is where its" in run("train", tmp_path / "day.csv", *options).stdout
    assert detected(tmp_path / "m", room[0] / "stream.csv") == pytest.approx([6, 18, 31], abs=0.8)


def test_a_log_shows_the_time_left(caplog, monkeypatch):
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0)
    with caplog.at_level(logging.INFO, "eigenliquid"):
        logging.getLogger("eigenliquid").addHandler(caplog.handler)
        assert list(progress.progress(range(4), "Tuning")) == [0, 1, 2, 3]
    assert caplog.messages[-1].startswith("Tuning: 75%, 00:")


@pytest.fixture(scope="module")
def stack(room, tmp_path_factory):
    """A small one that knows lifts, and takes of knocks and of rest."""
    folder, rng = tmp_path_factory.mktemp("stack"), np.random.default_rng(2)
    for number, at in enumerate(rng.uniform(1, 7, 12)):
        write(folder / "more" / "knock" / f"{number:02}.csv", rng, 8, knocks=[at])
        write(folder / "rest" / "background" / f"{number:02}.csv", rng, 8)
    write(folder / "lifts.csv", rng, 120, lifts=range(5, 120, 10))
    options = (
        "--ambient",
        room[0] / "ambient",
        "--layers",
        "2",
        "--lattice",
        "4x8",
        "--epochs",
        "40",
    )
    report = json.loads(
        run("train", room[0] / "takes", *options, "--json", "-o", folder / "m").stdout
    )
    assert report["layers"] == 2 and report["listening"]["operating_points"][0]["votes"] == 1
    return folder


@pytest.mark.slow
def test_takes_of_another_event_are_added_to_a_stack_as_a_task_of_their_own(room, stack):
    one, two, stream = stack / "m", stack / "two", room[0] / "stream.csv"
    adding = "--add-to", one, "--ambient", stack / "lifts.csv", "-o", two
    assert "already has" in run("train", room[0] / "takes", *adding, code=2).stderr
    run("train", stack / "more", *adding)
    assert [task.label for task in load_model(two).design.tasks] == ["class", "knock"]
    assert set(detected(one, stream)) < set(detected(two, stream))
    assert detected(two, stream) == pytest.approx([6, 12, 18, 25, 31, 36], abs=0.9)
    scored = json.loads(run("evaluate", two, stack / "more", "--json").stdout)["events"]
    assert [each["occurrences"] for each in scored] == [0, 12]


@pytest.mark.slow
def test_adapt_finds_the_events_of_a_new_class_and_needs_background_beside_them(room, stack):
    takes = shutil.copytree(stack / "more", stack / "all")
    shutil.copytree(room[0] / "takes" / "lift", takes / "lift")
    assert "--add-to" in run("adapt", stack / "m", takes, "-o", stack / "new", code=2).stderr
    shutil.copytree(stack / "rest" / "background", takes / "background")
    run("adapt", stack / "m", takes, "-o", stack / "new")
    said = run("predict", stack / "new", stack / "more").stdout
    assert said.count("\nknock,") >= 11
