import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from eigenliquid.model import load_model, save_model
from eigenliquid.scripts import flow
from eigenliquid.scripts.cli import main
from helpers.builds import assert_meets_timing_and_its_estimate
from helpers.exported import small_design
from helpers.killing import contents
from helpers.released import assert_released_keys
from helpers.tools import require

pytestmark = pytest.mark.slow

SMALL = ["iris", "--lattice", "3x3", "--steps", "48"]
QUICK = [*SMALL, "--board", "icebreaker", "--lanes", "1", "--sim", "amaranth", "--samples", "1"]


def in_new_process(*arguments, cwd, **variables):
    """With no environment activated: only the system's programs are on the path."""
    program = Path(sys.executable).with_name("eigenliquid")
    environment = os.environ | {"PATH": os.defpath} | variables
    return subprocess.check_output([program, *arguments], cwd=cwd, env=environment, text=True)


def with_earlier_model(folder):
    save_model(small_design(), folder / "model.npz")
    return (folder / "model.npz").read_bytes()


def test_one_command_goes_from_data_to_a_bitstream(tmp_path):
    require("iverilog")
    folder = tmp_path / "Zoë's $HOME & co"
    folder.mkdir()
    report = json.loads(in_new_process("run", *QUICK, "--clock", "24", "--json", cwd=folder))

    assert_released_keys("run", report)
    assert (report["cocotb"]["simulator"], report["cocotb"]["mismatches"]) == ("icarus", 0)
    assert report["train"]["tasks"][0]["accuracy"] > 0.7
    assert (report["cosim"]["samples"], report["cosim"]["mismatches"]) == (1, 0)
    design = load_model(folder / report["model"]).design
    assert_meets_timing_and_its_estimate(report["build"], folder, design, "icebreaker")
    assert report["build"]["clock_mhz"] == 24
    assert report["train"]["rom_bits"] == 4 * design.tasks[0].weights.size
    assert all((folder / name).stat().st_size for name in report["files"])


def test_two_processes_with_one_seed_write_the_same_bytes(tmp_path):
    for name, threads in (("a", "1"), ("b", "2")):
        varied = dict.fromkeys(["PYTHONHASHSEED", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"], threads)
        in_new_process("train", "wine", "-o", f"{name}/model.npz", cwd=tmp_path, **varied)
        in_new_process("export", f"{name}/model.npz", "-o", name, cwd=tmp_path, **varied)
    assert len(contents(tmp_path / "a")) > 3
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_mismatch_stops_the_run_before_any_rom_or_bitstream(tmp_path, monkeypatch):
    real = flow.cosimulate
    monkeypatch.setattr(flow, "cosimulate", lambda *a, **k: replace(real(*a, **k), mismatches=1))
    monkeypatch.setattr(flow, "build_plan", None)
    earlier = with_earlier_model(tmp_path)
    done = CliRunner().invoke(main, ["run", *QUICK, "-o", str(tmp_path)])

    assert done.exit_code == 1
    assert "differs from the golden model" in done.stderr
    assert sorted(contents(tmp_path)) == ["model.npz", "unbuilt.npz"]
    assert contents(tmp_path)["model.npz"] == earlier


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["iris", "--board", "icebraker"], "icebreaker"),
        (["iris", "--board", "amaranth_boards.tinyfpga_bx:TinyFPGABXPlatform"], "--uart"),
        (["nothing.csv", "--board", "icebreaker"], "nothing.csv"),
        (["iris", "--board", "icebreaker", "--lattice", "100x100"], "lattice"),
        ([*QUICK, "--lanes", "100000"], "lanes"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_earlier_outputs(tmp_path, arguments, cause):
    earlier = with_earlier_model(tmp_path)
    done = CliRunner().invoke(main, ["run", *arguments, "-o", str(tmp_path)])
    assert done.exit_code == 2
    assert cause in done.stderr
    assert contents(tmp_path) == {"model.npz": earlier}
