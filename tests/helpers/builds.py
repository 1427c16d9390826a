"""What must hold of any whole build with the real tools."""

import pytest

from eigenliquid.boards import estimate, find_board
from eigenliquid.boards.building.programmer import _check_made_for


def assert_meets_timing_and_its_estimate(fields, folder, design, board):
    """`fields` are the report of a build with one lane, which was started in `folder`."""
    expected = estimate(design, board, lanes=1).used
    assert fields["fmax_mhz"] >= fields["clock_mhz"] and fields["lanes"] == 1
    assert (fields["block_rams"], fields["multipliers"]) == expected[1:]
    assert expected.logic_cells == pytest.approx(fields["logic_cells"], rel=0.15)
    _check_made_for(folder / fields["bitstream"], find_board(board))
