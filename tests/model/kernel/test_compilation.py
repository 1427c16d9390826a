import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eigenliquid.model

pytestmark = pytest.mark.slow

PROGRAM = """from eigenliquid.model.kernel import compilation, integer_kernel
print(compilation.compiled(integer_kernel.input_code.py_func)(1024, 1))"""


@pytest.fixture
def code(tmp_path):
    """Runs one small kernel in a fresh process, from a copy of the model."""
    ignored = shutil.ignore_patterns("__pycache__")
    source = Path(eigenliquid.model.__file__).parent
    shutil.copytree(source, tmp_path / "eigenliquid" / "model", ignore=ignored)

    def run(cache=tmp_path / "cache"):
        settings = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", PROGRAM]
        return int(subprocess.check_output(command, env=os.environ | settings, cwd=tmp_path))

    return run


def test_a_change_to_anything_that_is_folded_in_is_noticed(code, tmp_path):
    model, versions = tmp_path / "eigenliquid" / "model", tmp_path / "cache" / "kernels"
    assert code() == 129
    before = set(versions.rglob("*.nbi"))
    with (model / "stages" / "__init__.py").open("a") as source:
        source.write("# changed\n")
    assert code() == 129 and before < set(versions.rglob("*.nbi"))

    formats = model / "chip" / "formats.py"
    formats.write_text(formats.read_text().replace("SCALE_SHIFT = 10", "SCALE_SHIFT = 9"))
    assert code() == 130


def test_kernels_run_with_nowhere_to_keep_them(code, tmp_path):
    (tmp_path / "file").touch()
    assert code(tmp_path / "file" / "cache") == 129
    assert not list(tmp_path.rglob("*.nbi"))
