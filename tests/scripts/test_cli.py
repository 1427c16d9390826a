import subprocess
import sys

import pytest
from click.testing import CliRunner

from eigenliquid.model.support.progress import progress
from eigenliquid.scripts.cli import main

HEAVY = {"amaranth", "cocotb", "matplotlib", "numba", "numpy", "pandas", "scipy", "sklearn"}


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from eigenliquid.scripts.cli import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "eigenliquid.scripts.commands.sweep" in printed
    assert not HEAVY & set(printed)


@pytest.mark.filterwarnings("error")  # click only warns of two options with one name
def test_every_command_explains_itself():
    for name in main.list_commands(None):
        done = CliRunner().invoke(main, [name, "--help"])
        assert done.exit_code == 0
        assert done.stdout.startswith(f"Usage: eigenliquid {name}")


def test_every_output_that_cannot_be_written_is_refused_as_it_is_parsed():
    outputs = [
        (name, option)
        for name in main.list_commands(None)
        for option in main.get_command(None, name).params
        if option.name in ("output", "waveform")
    ]
    assert len(outputs) > 6
    for name, option in outputs:
        for path in ("/dev/full", "/dev/full/out"):
            done = CliRunner().invoke(main, [name, option.opts[-1], path])
            assert (name, done.exit_code, path in done.stderr) == (name, 2, True)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [("boards >&-", 2, "closed"), ("boards >/dev/full", 2, "No space"), ("boards 2>&-", 0, "")],
)
def test_a_stream_that_cannot_be_written_gives_no_traceback(words, status, cause):
    program = "from eigenliquid.scripts.cli import main; main()"
    command = ["sh", "-c", f'"$0" -c "$1" {words}', sys.executable, program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, bool(cause))
    assert cause in done.stderr


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_bars_are_for_terminals(terminal, monkeypatch, caplog):
    caplog.set_level("INFO", "eigenliquid")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert progress([], "Work").disable != terminal
