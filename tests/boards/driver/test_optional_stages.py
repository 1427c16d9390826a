"""The driver against a board top with a filter bank, graded inputs and a shared basis."""

from contextlib import closing

import numpy as np
import pytest

from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.cosim.virtual_board.pins import CompiledPins
from eigenliquid.hw import Capacity
from eigenliquid.model import InputError
from eigenliquid.model.kernel import golden
from helpers.core_bench import example
from helpers.tools import require

DESIGN, RAW = example("all stages", samples=40)
EXPECTED = golden.decide(DESIGN, RAW).words().tolist()
CAPACITY = Capacity.of(DESIGN, bands=3)


@pytest.fixture(scope="module")
def pins():
    require("c++")
    with closing(CompiledPins.hosted(CAPACITY, DESIGN)) as pins:
        yield pins


@pytest.fixture
def line(pins):
    pins.restart()
    with SimulatedLine(pins).plugged_in() as line:
        yield line


@pytest.mark.slow
def test_it_says_its_stages_and_takes_only_models_that_have_them(line):
    with Connection("simulated") as board:
        assert board.info().capacity == CAPACITY
        other, _ = example("all stages", seed=2)
        board.load(other, golden.make_vectors(other, 3))
        with pytest.raises(InputError, match="the bitstream has the stage 'filter bank'"):
            board.load(example("table")[0], None)


@pytest.mark.slow
def test_live_readings_give_each_window(line):
    with Connection("simulated") as board:
        decisions = list(board.stream(DESIGN, RAW.values[: RAW.starts[3] + RAW.lengths[3]]))
    assert np.vstack([each.words() for each in decisions]).tolist() == EXPECTED[:4]


def test_the_filters_history_survives_a_lost_reply(line):
    def spoil_the_second_batch(octet):
        if line.requests == 3 and octet == 0:
            line.to_host.tamper = None
            return [1]
        return [octet]

    line.to_host.tamper = spoil_the_second_batch
    with Connection("simulated") as board:
        assert board.decide(DESIGN, RAW).words().tolist() == EXPECTED
    assert line.to_host.tamper is None
