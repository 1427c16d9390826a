"""Runs the YoWASP programs of this Python environment, whether or not it is activated."""

import logging
import subprocess
import sys
from pathlib import Path

from eigenliquid.model.support.errors import CheckFailed

_log = logging.getLogger(__name__)

# Starts a console script by name, with no need for PATH.
_LAUNCH = (
    "import importlib.metadata as m, sys; del sys.argv[0]; "
    "sys.exit(m.entry_points(group='console_scripts')[sys.argv[0]].load()())"
)


class ToolFailed(CheckFailed):
    """A program ended with an error. `reason` is its own account of it."""

    def __init__(self, tool: str, output: str, status: int) -> None:
        lines = output.strip().splitlines() or [f"exit status {status}"]
        errors = [line.partition("ERROR:")[2] for line in lines if "ERROR:" in line]
        self.output = output
        self.reason = (errors or lines[-1:])[0].strip().rstrip(".")
        super().__init__(f"{tool} failed: {self.reason}.")


def run_tool(tool: str, *arguments: str, cwd: Path) -> str:
    """Run `yosys`, `nextpnr-ice40`, `ecppack` or the like, and return all that it printed.

    Name files relative to `cwd`: these programs see a private temporary folder, not the system's.
    """
    command = [sys.executable, "-P", "-c", _LAUNCH, f"yowasp-{tool}", *arguments]
    lines = []
    with subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                if line.startswith("Preparing to run"):
                    _log.info("Compiling %s for this machine, once. It can take minutes.", tool)
                else:
                    lines.append(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise ToolFailed(tool, "".join(lines), process.returncode)
    return "".join(lines)
