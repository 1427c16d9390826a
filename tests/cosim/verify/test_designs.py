import pytest

from eigenliquid.cosim.verify import designs
from eigenliquid.cosim.verify.cases import draw_case
from eigenliquid.hw.neuron import Neuron
from eigenliquid.model.support.errors import CheckFailed
from helpers.planting import rewrite
from helpers.tools import require

SEED = 0


def test_random_designs_match_under_cocotb_on_verilator():
    require("verilator")
    report = designs.verify_designs(20, SEED)
    assert (report.simulator, report.designs, report.failures) == ("verilator", 20, [])
    assert report.states_compared > 100_000
    report.check()


def test_a_design_that_fails_names_its_seed(monkeypatch):
    monkeypatch.setattr(designs, "draw_case", lambda seed, count: draw_case(seed, count, updates=1))
    rewrite(monkeypatch, Neuron, "_update_potential", "formats.RESET", "formats.RESET + 1")
    report = designs.verify_designs(1, SEED, "amaranth")
    assert report.mismatches == 1
    with pytest.raises(CheckFailed, match=f"Seed {SEED}, design 0, .* potential is"):
        report.check()
