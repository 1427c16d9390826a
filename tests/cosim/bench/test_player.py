"""The bench stalls both streams, and notices a core that breaks their rules."""

import numpy as np
import pytest

from eigenliquid.cosim.bench.script import Run
from eigenliquid.cosim.bench.subject import Subject, simulate
from eigenliquid.hw import Capacity, Core
from eigenliquid.hw.core.framer import Framer
from eigenliquid.hw.core.readout import ReadoutEngine
from helpers.planting import rewrite
from helpers.tiny import tiny

pytestmark = pytest.mark.slow

# Each is harmless until one side of a stream has to wait.
HIDDEN_WITHOUT_STALLS = {
    "a word is taken that was not offered": (
        (
            Framer,
            "_frame_each_once",
            "m.d.comb += self.history.en.eq(self.words.valid)",
            "m.d.comb += self.history.en.eq(1)\n"
            '            with m.If(channel): self._fsm.go("STORED")',
        ),
        None,
    ),
    "a result does not wait": (
        (ReadoutEngine, "elaborate", "m.If(results.ready)", "m.If(1)"),
        "the core changes a result that has not been taken",
    ),
}
BROKEN = {
    "the core hangs": (Core, "_join_readout", "eq(lanes.counted)", "eq(0)"),
    "the core offers a result after it claimed to be idle": (
        (Core, "elaborate", " & ~sequencer.busy & ~self.results.valid", "")
    ),
    "a result packet has the wrong length": (
        ReadoutEngine,
        "_finish",
        "_closing.eq(1)",
        "_closing.eq(0)",
    ),
}


def play(stalls=None):
    design, raw = tiny(samples=2, channels=6)
    run = Run(design=design, raw=raw, numbers=np.arange(2), stalls=stalls)
    return simulate("amaranth", Subject(Capacity.of(design), design), [run], fail_fast=True)


@pytest.mark.parametrize(
    ("fault", "detail"), HIDDEN_WITHOUT_STALLS.values(), ids=HIDDEN_WITHOUT_STALLS
)
def test_stalls_expose_what_a_run_back_to_back_hides(fault, detail, monkeypatch):
    rewrite(monkeypatch, *fault)
    assert play().first is None
    wrong = play(stalls=0).first
    assert wrong and detail in (None, wrong.detail)


@pytest.mark.parametrize("detail", BROKEN)
def test_a_broken_rule_is_named(detail, monkeypatch):
    rewrite(monkeypatch, *BROKEN[detail])
    assert play().first.detail == detail
