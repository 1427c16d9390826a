import subprocess
import sys

import pytest
from click.testing import CliRunner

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
