"""How long the bench runs."""

import pytest

from eigenliquid.cosim.sensors.running import run_bench
from eigenliquid.model.contract.sensors import find_sensor
from helpers.sensor_bench import Taker, reader_bench, tones


@pytest.mark.slow
def test_a_chip_that_starts_sooner_than_it_claims_does_not_hear_its_microphone_die(monkeypatch):
    monkeypatch.setattr(Taker, "start_up_cycles", 1_000_000, raising=False)
    bench = reader_bench(find_sensor("inmp441").own_words(), 12e6, tones(100, 1))
    trace = run_bench(bench)
    assert not trace.changes("error")[1].size
    assert trace.passed("readings")[1][:100].tolist() == bench.words[:, 0].tolist()
