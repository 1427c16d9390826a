"""`emulate` as a process, with `predict --port`, `load` and `selftest` against it."""

import json
import signal
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from click.testing import CliRunner

from campaigns.link_faults import capacity, cases
from eigenliquid.model import save_model
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.scripts.cli import main
from helpers.tools import require

pytestmark = pytest.mark.slow


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("my models"), np.random.default_rng(0)
    save_model(cases()["rows"].design, folder / "first.npz")
    save_model(random_design(rng, rows=3, columns=3, bits=3), folder / "second.npz")
    save_model(random_design(rng, rows=3, columns=3, classes=[5]), folder / "large.npz")
    rows = rng.integers(-3000, 3000, (30, 2))
    np.savetxt(folder / "rows.csv", rows, "%d", delimiter=",")
    return folder


@pytest.fixture
def emulator(folder):
    require("c++")
    room = ["--max-steps", "160", "--max-frames", "80", "--max-history", "16"]
    program = [sys.executable, "-c", "from eigenliquid.scripts.cli import main; main()"]
    command = [*program, "emulate", "first.npz", *room]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_session_with_a_virtual_board(folder, emulator):
    port = ("--port", emulator.stdout.readline().strip())
    first, second, data = folder / "first.npz", folder / "second.npz", folder / "rows.csv"

    def assert_board_predicts(model):
        on_board = run("predict", model, data, "--margins", *port)
        assert on_board.exit_code == 0, on_board.output
        assert on_board.stdout == run("predict", model, data, "--margins").stdout
        assert len(on_board.stdout.splitlines()) == 31

    assert_board_predicts(first)
    classes = run("predict", first, data).stdout.splitlines()[1:]
    rows = zip(data.read_text().splitlines(), classes, strict=True)
    (labelled := folder / "labelled.csv").write_text("\n".join(map(",".join, rows)))
    (task, *_) = json.loads(run("evaluate", first, labelled, *port, "--json").stdout)["tasks"]
    assert (task["accuracy"], task["held_out"]) == (1, 30)
    report = json.loads(run("selftest", *port, "--json").stdout)
    assert [check["outcome"] for check in report.pop("checks")] == [*["passed"] * 3, "skipped"]
    assert report.pop("host").startswith("eigenliquid ")
    assert report == {
        "fault": None,
        "baud": None,
        "protocol": 1,
        "capacity": asdict(capacity()),
        "model": cases()["rows"].design.digest().hex()[:32],
        "vectors": 0,
        "sensor": None,
    }

    for command in (("predict", second, data), ("selftest", second)):
        wrong = run(*command, *port)
        assert (wrong.exit_code, bool(wrong.stdout)) == (1, command[0] == "selftest")
        assert "holds another model" in wrong.stderr

    refused = run("load", folder / "large.npz", *port)
    assert refused.exit_code == 2
    assert "5 classes where it has 3" in refused.stderr
    assert "All 8 test vectors match" in run("selftest", first, *port).stdout

    assert json.loads(run("load", second, *port, "--keep", "--json").stdout)["vectors"] == 8
    assert_board_predicts(second)

    emulator.send_signal(signal.SIGTERM)
    assert emulator.wait(60) == 0
    assert emulator.stdout.read() == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["load", "first.npz", "--port", "absent"], "Cannot open the port absent"),
        (["load", "absent.npz", "--port", "absent"], "no model file"),
        (["selftest", "rows.csv", "--port", "absent"], "not a model file"),
        (["emulate", "first.npz", "--max-classes", "2"], "capacity of 3 classes"),
        (["emulate", "first.npz", "--lanes", "4"], "number of lanes"),
        (["emulate", "first.npz", "--lanes", "1", "--board", "breadboard"], "breadboard"),
    ],
)
def test_bad_input_exits_2(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
