"""The bench as a C++ program, through CXXRTL."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
from amaranth.back import rtlil

from eigenliquid.cosim.bench.checker import Checker, Outcome
from eigenliquid.cosim.bench.script import commands
from eigenliquid.cosim.bench.subject import Subject
from eigenliquid.cosim.cxxrtl import compile_sources
from eigenliquid.model.contract.capacity import Capacity

DRIVER = (resources.files("eigenliquid.cosim") / "templates/player.cpp").read_text()
_BYTES_AT_ONCE = 1 << 19


def simulate(
    subject: Subject, checker: Checker, waveform: Path | None, report: Callable[[int], None]
) -> Outcome:
    sources = {"top.il": rtlil.convert(subject.player(), emit_src=False)}
    program = compile_sources(sources, DRIVER, waveform=waveform is not None)
    return play([program], subject.capacity, checker, waveform, report)


def play(
    program: Sequence[str | Path],
    capacity: Capacity,
    checker: Checker,
    waveform: Path | None = None,
    report: Callable[[int], None] = lambda packets: None,
) -> Outcome:
    """Run a compiled bench, checking its records as they leave it."""
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        with (Path(scratch) / "commands").open("w+b") as script:
            script.writelines(words.tobytes() for words in commands(checker.runs, capacity))
            script.seek(0)
            process = subprocess.Popen(program, cwd=scratch, stdin=script, stdout=subprocess.PIPE)
        with process:
            assert process.stdout
            try:
                while not checker.finished and (page := process.stdout.read(_BYTES_AT_ONCE)):
                    checker.feed(np.frombuffer(page, np.uint64, len(page) // 8))
                    report(checker.packets)
            finally:
                process.kill()
        if waveform:
            shutil.copy(Path(scratch) / "waves.vcd", waveform)
    return checker.close()
