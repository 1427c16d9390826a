"""`deploy`, with a stand-in for the build, and the calls that take whatever was trained."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from eigenliquid import boards
from eigenliquid.boards.families.base import Resources
from eigenliquid.cosim import cosimulate, deploy, sample_counts
from eigenliquid.hw import Capacity, cycles_per_sample
from eigenliquid.model import LiquidClassifier, load_model
from eigenliquid.model.estimators.model_file import as_model
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.scripts import flow
from helpers.tiny import tiny
from helpers.tools import require

pytestmark = pytest.mark.slow

ROWS = pd.DataFrame({"width": [0.0, 1, 2, 3]})


@pytest.fixture(scope="module")
def fitted():
    return LiquidClassifier(4, (3, 3), 16, dimension=1).fit(ROWS, list("aabb"))


@pytest.fixture(scope="module")
def good():
    """The report of a cosimulation that passed."""
    return cosimulate(*tiny(samples=1), "amaranth")


@pytest.fixture(autouse=True)
def quick_build(monkeypatch):
    def build_plan(plan, folder):
        paths = [folder / name for name in flow.output_names(plan.board, has_sensor=True)]
        for path in paths:
            path.write_text("bits")
        routed = {"fmax_mhz": 50, "seed": 1, "used": Resources(1, 1, 1)}
        return boards.BuildReport(plan=plan, bitstream=paths[0], timing_log=paths[1], **routed)

    monkeypatch.setattr(flow, "build_plan", build_plan)


def deployed(fitted, folder):
    return deploy(fitted, ROWS, "icebreaker", folder, simulator="amaranth", samples=1, lanes=1)


def test_an_estimator_is_deployed_and_checked_under_cocotb_too(fitted, tmp_path):
    require("iverilog")
    report = deployed(fitted, tmp_path)
    assert (report.cocotb.simulator, report.cocotb.samples) == ("icarus", 3)
    assert "Amaranth's simulator ran" in report.text() and "cocotb on Icarus ran" in report.text()
    assert report.build.bitstream.read_text() == "bits" and report.model.exists()


def test_a_mismatch_under_cocotb_alone_stops_the_run(fitted, good, tmp_path, monkeypatch):
    require("iverilog")
    monkeypatch.setattr(
        flow, "cosimulate", lambda *a, **k: replace(good, mismatches=int(a[2] == "icarus"))
    )
    with pytest.raises(CheckFailed, match="differs"):
        deployed(fitted, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["unbuilt.npz"]


def test_a_build_that_misses_the_latency_fails_and_keeps_the_model(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "_cosimulate", lambda *arguments: (None, None))
    target = boards.Target("icebreaker", 1, deadline_us=0.1)
    with pytest.raises(CheckFailed, match=r"not 0\.1\. .*--clock 48 --lanes 1"):
        flow._deploy(as_model(fitted), None, target, tmp_path, None)
    assert [path.name for path in tmp_path.iterdir()] == ["unbuilt.npz"]


def test_run_reads_its_data_for_the_recipes_sensor(tmp_path, monkeypatch):
    def load_dataset(data, reading):
        raise InputError(f"Read for {reading.sensor}")

    monkeypatch.setattr("eigenliquid.model.data.splitting.dataset.load_dataset", load_dataset)
    with pytest.raises(InputError, match="for mpu6050"):
        flow.run("log.csv", "icebreaker", tmp_path, recipe=Recipe(sensor="mpu6050"))


def test_run_writes_nothing_among_its_data(tmp_path):
    with pytest.raises(InputError, match="among the data"):
        flow.run(tmp_path, "icebreaker", tmp_path / "wave")


def test_an_interrupted_check_keeps_the_model(fitted, tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(flow, "cosimulate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        deployed(fitted, tmp_path)
    assert load_model(tmp_path / "unbuilt.npz").design.digest() == fitted.design_.digest()


def test_with_no_simulator_for_cocotb_it_says_how_to_get_one(fitted, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    report = deployed(fitted, tmp_path)
    assert report.fields()["cocotb"] is None and "apt install iverilog" in report.text()


@pytest.mark.parametrize(
    ("in_icarus", "verilator", "chosen"),
    [(10, True, "icarus"), (9, True, "verilator"), (1, False, "icarus"), (0, False, None)],
)
def test_icarus_gets_only_what_it_can_finish(
    in_icarus, verilator, chosen, fitted, good, tmp_path, monkeypatch
):
    monkeypatch.setattr(flow, "cosimulate", lambda *a, **k: replace(good, simulator=a[2]))
    monkeypatch.setattr(flow, "affordable", lambda *a: in_icarus)
    monkeypatch.setattr(flow, "lacking", {"verilator": None if verilator else "Verilator"}.get)
    report = deployed(fitted, tmp_path)
    assert (report.cocotb and report.cocotb.simulator) == chosen
    assert ("samples this long need Verilator" in report.text()) == (chosen is None)


def test_an_estimator_a_model_and_a_design_are_all_taken(fitted, tmp_path):
    names = []
    for trained in (fitted, as_model(fitted), fitted.design_):
        assert boards.estimate(trained, "hx8k") == boards.estimate(fitted.design_, "hx8k")
        names.append(json.loads(boards.export(trained, tmp_path)[-1].read_text())["channels"])
    assert names == [["width"], ["width"], ["channel 1"]]
    assert cosimulate(fitted, ROWS, "amaranth", samples=1).mismatches == 0
    for wrong, fault in ((LiquidClassifier(), "not fitted"), ("model.npz", "not a model")):
        with pytest.raises(InputError, match=fault):
            boards.export(wrong, tmp_path)


@pytest.mark.parametrize(("paid_for", "samples", "timed"), [(0, 1, False), (2, 2, True)])
def test_default_samples_follow_a_budget_of_clocks(monkeypatch, paid_for, samples, timed):
    design, raw = tiny()
    clocks = paid_for * cycles_per_sample(design, Capacity.of(design), 1)
    monkeypatch.setitem(sample_counts._BUDGETS, ("amaranth", False), sample_counts._Budget(clocks))
    report = cosimulate(design, raw, "amaranth")
    assert (report.samples, bool(report.cycles_per_sample)) == (samples, timed)
    assert report.states_compared and not report.mismatches
