from concurrent.futures import ThreadPoolExecutor

import pytest

from eigenliquid.boards import toolchain
from eigenliquid.boards.toolchain import ToolFailed, run_tool


def test_first_runs_at_once_compile_a_tool_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(tmp_path / "cache"))
    compiled = []
    monkeypatch.setattr(toolchain._log, "info", lambda notice, tool: compiled.append(tool))
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run_tool, "icepll", "-o", "48", cwd=tmp_path) for _ in range(2)]
        assert all("DIVF" in run.result() for run in runs)
    assert compiled == ["icepll"]


def test_a_failure_gives_the_tools_own_reason(tmp_path):
    with pytest.raises(ToolFailed, match="yosys failed: No such command: frobnicate"):
        run_tool("yosys", "-q", "-p", "frobnicate", cwd=tmp_path)
