"""Whole builds with the real tools: one for an ECP5, and ones that must fail.

The iCE40's is that of `run`, in scripts/test_run.py.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from eigenliquid.boards.building import bitstream
from eigenliquid.boards.plan import hosted
from eigenliquid.model.estimators.model_file import save_model
from eigenliquid.model.support.atomic import write_outputs
from eigenliquid.scripts.cli import main
from helpers.builds import assert_meets_timing_and_its_estimate
from helpers.exported import small_design
from helpers.killing import contents
from helpers.small_tops import Slow

pytestmark = pytest.mark.slow

DESIGN = small_design(rows=3, columns=3, classes=(2,))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds") / "Zoë's $HOME & co"
    folder.mkdir()
    save_model(DESIGN, folder / "my model.npz")
    return folder


def start_build(home, board, output, hash_seed):
    """The command, in a path with spaces and with no environment activated."""
    scratch = home / f"scratch {hash_seed}"
    scratch.mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    environment |= {"PATH": str(scratch), "TMPDIR": str(scratch), "PYTHONHASHSEED": hash_seed}
    program = [sys.executable, "-c", "from eigenliquid.scripts.cli import main; main()"]
    options = ["--board", board, "--lanes", "1", "--json", "-o", output]
    return subprocess.Popen(
        [*program, "build", "my model.npz", *options],
        cwd=home,
        env=environment,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def test_ecp5_build_meets_timing_and_its_estimate(home):
    process = start_build(home, "ulx3s-25f", "first out", "1")
    printed, _ = process.communicate(timeout=900)
    assert process.returncode == 0
    assert_meets_timing_and_its_estimate(json.loads(printed), home, DESIGN, "ulx3s-25f")
    assert not list((home / "scratch 1").iterdir())


def killed_in_synthesis(home, output, hash_seed):
    """All that a build had handed to the tools when it was killed."""
    with start_build(home, "icebreaker", output, hash_seed) as process:
        while not (logs := list(home.glob(f"scratch {hash_seed}/*/top.rpt"))):
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGKILL)
    names = ("top.il", "top.ys", "top.pcf", "build_top.json")
    return [logs[0].with_name(name).read_bytes() for name in names]


def test_two_processes_give_the_tools_the_same_input_and_a_kill_changes_nothing(home):
    """test_flow.py shows that the tools then write the same bitstream."""
    write_outputs(home / "out", {"icebreaker.bin": b"earlier"})
    first, second = (killed_in_synthesis(home, "out", seed) for seed in ("2", "3"))
    assert first == second
    assert contents(home / "out") == {"icebreaker.bin": b"earlier"}


def failure(home, output, *options):
    arguments = ["build", str(home / "my model.npz"), "-o", str(output), *options]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1 and isinstance(result.exception, SystemExit)
    return result.stderr


def test_missed_timing_exits_1_and_leaves_no_bitstream(home, tmp_path, monkeypatch):
    monkeypatch.setattr(hosted, "BoardTop", lambda *arguments, **options: Slow())
    monkeypatch.setattr(bitstream, "ones_in_block_ram", lambda *_: {})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    message = failure(home, tmp_path / "out", "--board", "hx8k", "--lanes", "1", "--clock", "120")
    fmax, advised, log = re.search(r"Fmax is (\S+) .*--clock (\d+).* in (.+)\.", message).groups()
    assert float(advised) < float(fmax) < 120
    assert "Critical path" in Path(log).read_text()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--board", "icebreaker", "--clock", "60"], "held to 48 MHz"),
        (["--board", "ulx3s-25f", "--clock", "1000"], "Lower --clock"),
        (["--board", "icebreaker", "--max-inputs", "900"], "block RAMs of 30"),
    ],
)
def test_hopeless_build_exits_1_and_keeps_earlier_outputs(home, tmp_path, options, advice):
    write_outputs(tmp_path, {"icebreaker.bin": b"earlier"})
    assert advice in failure(home, tmp_path, *options)
    assert contents(tmp_path) == {"icebreaker.bin": b"earlier"}
