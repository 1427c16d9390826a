"""`train` and `predict`, as a user runs them."""

import csv
import filecmp
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from eigenliquid.model import load_model
from eigenliquid.model.kernel.golden import decide
from eigenliquid.scripts.cli import main
from helpers.killing import contents
from helpers.tables import FILES, PLAIN, fruit, write_tone

SMALL = ("--lattice", "4x4")


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def train(*arguments):
    result = run("train", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def predict(*arguments):
    result = run("predict", *arguments)
    assert result.exit_code == 0, result.output
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("my models") / "fruit.npz"
    return path, train(PLAIN, "-o", path)


def test_the_report(trained):
    _, report = trained
    assert (report["samples"], report["features"], report["rom_bits"]) == (24, 4, 3 * 64 * 4)
    assert 1 <= report["dimension"] <= 64
    (task,) = report["tasks"]
    assert (task["label"], task["classes"]) == ("fruit", ["apple", "lime", "plum"])
    assert (task["accuracy"], task["float_accuracy"], task["held_out"]) == (1, 1, 5)


def test_predict_names_the_class_of_each_row(trained):
    fruit().iloc[:, 3::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    for data in (PLAIN, "new.csv", FILES / "fruit.xlsx", FILES / "no_header.data"):
        assert predict(trained[0], data) == [["fruit"], *([name] for name in fruit().fruit)]


def test_the_same_table_saved_another_way_gives_the_same_bytes(trained):
    train(FILES / "semicolons_decimal_commas.csv", "-o", "other.npz")
    assert filecmp.cmp("other.npz", trained[0], shallow=False)


def test_a_class_that_training_lacks_counts_as_wrong():
    wrong = fruit()
    wrong.loc[:5, "fruit"] = ["lime", "plum", "apple", "fig", None, None]
    wrong.to_csv("test.csv", index=False)
    (task,) = train(PLAIN, "--test", "test.csv", "-o", "m.npz")["tasks"]
    assert (task["held_out"], task["accuracy"]) == (22, 18 / 22)


def test_a_narrow_margin_is_rejected(trained):
    header, *rows = predict(trained[0], PLAIN, "--margins")
    assert header == ["fruit", "fruit margin"]
    least = sorted(int(margin) for _, margin in rows)[12]
    expected = [[name * (int(margin) >= least)] for name, margin in rows]
    assert [""] in expected
    assert predict(trained[0], PLAIN, "--reject", least)[1:] == expected
    train(PLAIN, "--reject", least, "-o", "m.npz")
    assert predict("m.npz", PLAIN)[1:] == expected


def test_any_text_stays_text_in_the_predictions():
    names = {"apple": '=SUM(A1) "x"', "lime": "*/ <script>\n梅", "plum": "-1"}
    fruit().replace(names).rename(columns={"fruit": "=a,b"}).to_csv("data.csv", index=False)
    train("data.csv", "-o", "m.npz")
    expected = ["'=a,b", '\'=SUM(A1) "x"', "*/ <script>\n梅", "-1"]
    assert predict("m.npz", "data.csv")[:4] == [[text] for text in expected]


def test_a_carriage_return_in_a_class_comes_back_from_standard_input():
    names = {"apple": "a\rb", "lime": "a\nb", "plum": "a\r\nb"}
    text = fruit().replace(names).to_csv(index=False, lineterminator="\r\n").encode()
    assert CliRunner().invoke(main, ["train", "-", "-o", "m.npz", *SMALL], text).exit_code == 0
    printed = CliRunner().invoke(main, ["predict", "m.npz", "-"], text).stdout_bytes.decode()
    assert list(csv.reader(io.StringIO(printed, newline="")))[1:4] == [[n] for n in names.values()]


@pytest.mark.parametrize("layout", ["folded", "factored"])
def test_an_added_task_leaves_the_others_scores_alone(layout):
    frame = fruit().assign(big=fruit().mass > 100)
    frame.to_csv("data.csv", index=False)
    train("data.csv", "--label", "fruit", "--ignore", "big", "--layout", layout, "-o", "one.npz")
    report = train("data.csv", "--label", "big", "--add-to", "one.npz", "-o", "two.npz")
    assert [task["label"] for task in report["tasks"]] == ["big"]
    one, two = (load_model(name) for name in ("one.npz", "two.npz"))
    before, after = (decide(model.design, model.read(PLAIN)) for model in (one, two))
    np.testing.assert_array_equal(after.scores[0], before.scores[0])
    expected = frame[["fruit", "big"]].astype(str)
    assert predict("two.npz", PLAIN) == [["fruit", "big"], *expected.to_numpy().tolist()]


def test_series_with_a_fixed_split():
    rng, ramp = np.random.default_rng(0), np.linspace(-1, 1, 12)
    labels = np.resize([-1, 1], 20)
    for name in ("train.tsv", "test.tsv"):
        rows = labels[:, None] * ramp + rng.normal(0, 0.1, (20, 12))
        np.savetxt(name, np.c_[labels, rows], delimiter="\t")
    report = train("train.tsv", "--series", "--label", 1, "--test", "test.tsv", *SMALL, "-o", "m")
    assert (report["samples"], report["features"], report["tasks"][0]["accuracy"]) == (20, 1, 1)
    assert predict("m", "test.tsv")[1:] == [[str(label)] for label in labels]
    np.savetxt("long.tsv", rng.normal(size=(2, 500)), delimiter="\t")
    result = run("predict", "m", "long.tsv")
    assert result.exit_code == 2 and "500 frames" in result.stderr


def test_a_log_gives_a_decision_at_every_hop():
    shaking = np.repeat([False, True] * 2, 80)
    noise = np.random.default_rng(0).integers(-20, 20, 320)
    frame = pd.DataFrame({"x": noise + 500 * shaking * (-1) ** np.arange(320), "state": shaking})
    frame.to_csv("log.csv", index=False)
    train("log.csv", "--window", 8, "--hop", 4, *SMALL, "-o", "m.npz")
    header, *rows = predict("m.npz", "log.csv", "--margins")
    assert header == ["state", "state margin", "last row"]
    assert [int(row[2]) for row in rows] == list(range(8, 321, 4))
    assert [row[0] for row in rows[::2]] == [str(state) for state in shaking[::8]]


def test_recordings_at_another_rate_and_in_stereo():
    pitches = {"low": 300, "high": 2000}
    rows = [(f"{name}{at}.wav", name) for name in pitches for at in range(6)]
    for at, (file, name) in enumerate(rows):
        write_tone(file, pitches[name] + 5 * at, seconds=0.1)
    pd.DataFrame(rows, columns=["file", "pitch"]).to_csv("sounds.csv", index=False)
    assert train("sounds.csv", "--audio", "file", *SMALL, "-o", "m.npz")["features"] == 16
    for at, (file, name) in enumerate(rows):
        write_tone(file, pitches[name] + 5 * at, rate=22_050, channels=2, seconds=0.1)
    assert predict("m.npz", "sounds.csv")[1:] == [[name] for _, name in rows]


@pytest.fixture
def spoiled(trained, tmp_path):
    """A folder of bad inputs beside a good model, and its contents."""
    shutil.copy(trained[0], "m.npz")
    shutil.copy(PLAIN, "fruit.csv")
    (tmp_path / ".empty").mkdir()
    (tmp_path / "cut.npz").write_bytes(trained[0].read_bytes()[:3000])
    fruit().assign(fruit="apple").to_csv("one_class.csv", index=False)
    fruit()[["width", "fruit"]].assign(width="NaN").to_csv("nan.csv", index=False)
    fruit().iloc[:, :3].to_csv("three.csv", index=False, header=False)
    fruit().assign(ripe=["yes", "no"] * 12).to_csv("more.csv", index=False)
    return contents(tmp_path)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train absent.csv", "no file absent.csv"),
        ("train .empty", "is a folder with no recordings"),
        ("train fruit.csv --test absent.csv", "no file absent.csv"),
        ("train one_class.csv", "only one class"),
        ("train one_class.csv --label fruit", "only one class"),
        ("train nan.csv", "both a label and features"),
        ("train fruit.csv --test three.csv", "reads 4 features"),
        ("train fruit.csv --label width", "continuous"),
        ("train fruit.csv --label fruit --ignore 5", "both --label and --ignore"),
        ("train fruit.csv --lattice 2x2", "lattice must be from 3 to 64"),
        ("train fruit.csv --lattice 1000x1000", "lattice must be from 3 to 64"),
        ("train fruit.csv --lattice big", "such as 8x8"),
        ("train fruit.csv --bits 9", "bits must be from 2 to 8"),
        ("train fruit.csv --steps 0", "steps must be from 1"),
        ("train fruit.csv --encoding runic", "runic"),
        ("train fruit.csv --unlabelled fruit.csv", "--plasticity"),
        ("train fruit.csv --add-to cut.npz --label fruit", "truncated"),
        ("train fruit.csv --add-to m.npz --label fruit", "already has the task"),
        ("train fruit.csv --add-to m.npz --label mass", "an input of the model"),
        ("train fruit.csv --add-to m.npz --label fruit --bits 3", "--bits cannot be given"),
        *(
            (f"train more.csv --add-to m.npz --label ripe {option}", f"{option.split()[0]} differs")
            for option in ("--window 3", "--series", "--ignore mass", "--group 1", "--audio 1")
        ),
        ("train fruit.csv -o fruit.csv", "fruit.csv is not a model that eigenliquid wrote"),
        ("train fruit.csv -o fruit.csv/m.npz", "fruit.csv is not a writable folder"),
        ("predict absent.npz fruit.csv", "no model file"),
        ("predict cut.npz fruit.csv", "truncated"),
        ("predict fruit.csv m.npz", "not a model file"),
        ("predict m.npz absent.csv", "no file absent.csv"),
        ("predict m.npz three.csv", "reads 4 features"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(command, cause, spoiled, tmp_path):
    output = ["-o", "m.npz"] * (command.startswith("train") and " -o " not in command)
    result = run(*command.split(), *output)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert contents(tmp_path) == spoiled


@pytest.mark.slow
def test_one_row_needs_no_compiler_and_is_decided_as_among_many(trained, tmp_path):
    (tmp_path / "row.csv").write_text("".join(PLAIN.read_text().splitlines(True)[:2]))
    code = "import sys, eigenliquid.scripts.cli as cli; sys.modules['numba'] = None; cli.main()"
    arguments = ["predict", trained[0], "row.csv", "--margins"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert [*csv.reader(printed.splitlines())] == predict(trained[0], PLAIN, "--margins")[:2]
