"""A share of the campaign that `python -m campaigns.link_faults` runs in full."""

from collections import Counter
from contextlib import closing

import pytest

from campaigns import stream_faults
from campaigns.link_faults import FAILURES, KINDS, power_up_learner, run_faults
from eigenliquid.boards.driver import watching
from eigenliquid.model.contract import messages
from helpers.small_board import fresh_pins
from helpers.tools import require


def test_no_fault_gives_a_wrong_result_or_a_hang_or_spoils_the_next_job():
    tally = run_faults(fresh_pins(), 3 * len(KINDS), seed=1)
    total = sum(tally.values(), Counter())
    assert total["faults"] == 3 * len(KINDS)
    assert not any(total[failure] for failure in FAILURES), tally
    for kind in ("dropped bytes", "flipped bit", "extra byte", "late bytes", "split replies"):
        assert tally[kind]["right"] == tally[kind]["faults"], kind


@pytest.mark.slow
def test_no_fault_in_a_stream_goes_unseen_unless_the_host_ignores_gaps(monkeypatch):
    tally = stream_faults.run_faults(len(KINDS))
    assert tally["gaps"] and not (tally["wrong"] or tally["hung"]), tally
    monkeypatch.setattr(watching._Gatherer, "_break", lambda *_, **__: iter(()))
    monkeypatch.setattr(stream_faults, "KINDS", ["dropped bytes"])
    assert stream_faults.run_faults(5)["wrong"]


def test_the_campaign_catches_a_driver_that_ignores_the_crc(monkeypatch):
    monkeypatch.setattr(messages, "checked", lambda packet: packet[:-4])
    tally = run_faults(fresh_pins(), 24, kinds=("flipped bit",))
    assert tally["flipped bit"]["wrong"]


@pytest.mark.slow
def test_nor_do_bursts_of_faults_on_a_board_that_learns(monkeypatch):
    require("c++")
    jobs = {"teach": 2, "read back": 2, "live": 1}
    monkeypatch.setattr("campaigns.link_faults._LEARNER_JOBS", jobs)
    with closing(power_up_learner()) as pins:
        total = sum(run_faults(pins, 60, learns=True, burst=4).values(), Counter())
    assert total["jobs"] < total["faults"] == 60 and total["teach"] and total["read back"]
    assert not any(total[failure] for failure in FAILURES), total
