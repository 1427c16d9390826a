import pytest

from eigenliquid.cosim.verify import mutants
from eigenliquid.cosim.verify.mutants import (
    Mutant,
    MutantsReport,
    buses,
    cores,
    dialogues,
    events,
    link,
    verify_mutants,
)
from eigenliquid.hw import Capacity
from eigenliquid.model.support.errors import CheckFailed
from helpers.tiny import tiny
from helpers.tools import require


@pytest.mark.slow
def test_planted_faults_are_switched_on_one_at_a_time(monkeypatch):
    require("c++")
    target = cores.CoreTarget(Capacity.of(tiny()[0]), {"core": ("core",)})
    monkeypatch.setattr(mutants, "TARGETS", [target])
    monkeypatch.setattr(cores, "BENCH_DESIGNS", 10)
    monkeypatch.setattr(cores, "LONG_DESIGNS", 10)
    report = verify_mutants(12)
    caught = [mutant for mutant in report.mutants if mutant.fate == "caught"]
    assert len(report.mutants) == 12 and len({mutant.evidence for mutant in caught}) >= 4
    assert any(mutant.source.startswith("hw/") for mutant in caught)


@pytest.mark.slow
def test_faults_in_the_event_block_show_at_its_pins(monkeypatch):
    require("c++")
    monkeypatch.setattr(mutants, "TARGETS", [events.EventTarget(Capacity.of(tiny()[0]))])
    monkeypatch.setattr(events, "BENCH_DESIGNS", 20)
    monkeypatch.setattr(events, "LONG_DESIGNS", 1)
    assert verify_mutants(10).fates["caught"] >= 7


@pytest.mark.slow
@pytest.mark.parametrize("target", mutants.TARGETS[-5:], ids=lambda target: type(target).__name__)
def test_the_sound_link_monitor_and_buses_pass_and_their_faults_show(target, monkeypatch):
    require("c++")
    monkeypatch.setattr(mutants, "TARGETS", [target])
    monkeypatch.setattr(dialogues, "LONGER", 1)
    monkeypatch.setattr(link, "JOBS", 6)
    monkeypatch.setattr(buses, "ACCESSES", 300)
    monkeypatch.setattr(buses, "PACKETS", 30)
    assert verify_mutants(4).fates["caught"] >= 2


def test_only_mutants_that_change_behaviour_count_towards_the_share():
    def report(**fates):
        return MutantsReport(
            [
                Mutant(
                    number=number,
                    block="core",
                    fault="a fault",
                    source="a line",
                    fate=fate,
                    evidence="",
                )
                for fate, count in fates.items()
                for number in range(count)
            ]
        )

    report(caught=19, retimed=1, unchanged=9).check()
    with pytest.raises(CheckFailed, match="missed 1"):
        report(caught=99, missed=1).check()
    short = report(caught=9, retimed=1, unchanged=20)
    assert len(short.fields()["survivors"]) == 21 == short.text().count("a fault")
    for failing, share in [(short, "90.0%"), (report(unchanged=5), "0.0%")]:
        with pytest.raises(CheckFailed, match=share):
            failing.check()
