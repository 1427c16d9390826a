"""The optional stages as an UltraPlus runs them: in its multipliers and single-port RAMs."""

import pytest

from eigenliquid.boards.families.base import Chip
from eigenliquid.boards.families.ice40 import Ice40
from eigenliquid.boards.plan.costs import Footprint
from eigenliquid.boards.plan.memory_placing import single_port_choices
from eigenliquid.cosim import cosimulate, cosimulation
from helpers.core_bench import example
from helpers.tools import require


def most_in_single_port_ram(capacity, board):
    choices = single_port_choices(capacity, board.chip)
    return Footprint(max(choices, key=lambda choice: len(choice.moved)), used=None)


@pytest.mark.slow
def test_the_netlist_with_every_stage_matches(monkeypatch):
    require("iverilog")
    # Most clocks go into copying the weights from the flash, so there are few of them.
    design, raw = example("all stages", samples=1, rows=3, columns=3, classes=(2,), dimension=2)
    synthesise, netlists = Chip.simulation_netlist, []

    def keep(*arguments):
        netlists.append(synthesise(*arguments))
        return netlists[0]

    monkeypatch.setattr(Chip, "simulation_netlist", keep)
    monkeypatch.setattr(Ice40, "relieve", Chip.relieve)  # as in a build with room to spare
    monkeypatch.setattr(cosimulation, "hosted_footprint", most_in_single_port_ram)
    report = cosimulate(design, raw, "icarus", netlist=True)
    assert (report.samples, report.mismatches) == (1, 0), report.text()
    assert [netlists[0].count(cell) for cell in ("SB_SPRAM256KA ", "SB_MAC16 ")] == [4, 7]
