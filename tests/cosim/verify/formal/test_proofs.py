"""Every proof passes, and fails once a fault is planted."""

import pytest

from eigenliquid.cosim.verify.formal.proofs import PROOFS, ProofsReport, prove
from eigenliquid.hw.core.argmax import Argmax
from eigenliquid.hw.core.framer import Framer
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.hw.core.readout import ReadoutEngine
from eigenliquid.hw.core.synapse import Synapse
from eigenliquid.hw.frontend.bank import BankEngine
from eigenliquid.hw.frontend.logarithm import Logarithm
from eigenliquid.hw.frontend.resonator import ShrunkSum
from eigenliquid.model.support.errors import CheckFailed
from helpers.planting import rewrite

FAULTS = {
    # No spike at exactly the threshold.
    "neuron": (Neuron, "_update_potential", "formats.THRESHOLD", "formats.THRESHOLD + 1"),
    # The current wraps.
    "synapse": (
        (
            Synapse,
            "elaborate",
            "saturate(total_4, formats.SYNAPSE_BITS)",
            "total_4[:16].as_signed()",
        )
    ),
    # A tie goes to the later class.
    "argmax": (Argmax, "_beats", "[:half] < score", "[:half] <= score"),
    # Rounding goes down, which lets a filter ring for ever.
    "resonator": (ShrunkSum, "elaborate", "floor_4[-1] & inexact_4", "0"),
    # The word is offered before the faintest energy has been shifted up.
    "logarithm": (Logarithm, "elaborate", "self.LATENCY - 1", "self.LATENCY - 2"),
    # The next reading is taken while a word still waits.
    "bank words": (BankEngine, "elaborate", "words.valid & self.words.ready", "words.valid"),
    # A frame that is not taken at once is lost.
    "rows in": (Framer, "_frame_each_once", "m.If(self.frames.ready)", "m.If(1)"),
    # A frame that two windows share is taken from the port again.
    "windows in": (Framer, "_frame_series", "m.If(replaying)", "m.If(0)"),
    # A word is lost while the one before it waits.
    "results out": (ReadoutEngine, "_send", "m.If(~self.results.valid)", "m.If(1)"),
    # A word that waits is overwritten.
    "results held": (ReadoutEngine, "elaborate", ", when=~results.valid", ""),
}


@pytest.mark.parametrize("name", PROOFS)
def test_the_proof_passes(name):
    assert prove(PROOFS[name]) == "PASS"


@pytest.mark.parametrize("name", PROOFS)
def test_the_proof_fails_on_a_planted_fault(name, monkeypatch):
    rewrite(monkeypatch, *FAULTS[name])
    # A whole core's first result lies far past the proof's depth, so only its induction fails.
    assert prove(PROOFS[name]) == ("UNKNOWN" if name == "results held" else "FAIL")


def test_the_report_says_what_is_bounded_and_accepts_only_passes():
    report = ProofsReport({"neuron": "PASS", "argmax": "UNKNOWN", "rows in": "FAIL"})
    bounds = [proof["bound"] for proof in report.fields()["proofs"]]
    assert bounds == [None, None, PROOFS["rows in"].depth]
    with pytest.raises(CheckFailed, match=r"did not pass: argmax, rows in\."):
        report.check()
