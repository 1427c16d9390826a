"""The clock, the link, the pins and the power of a bitstream that listens to a sensor."""

from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.boards import Target, find_board
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.families.ice40 import UP5K
from eigenliquid.boards.plan.power import switching
from eigenliquid.hw.cycles import Busy
from eigenliquid.model import CheckFailed, InputError
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.timing import Timing

ENDLESS = Timing(steps_per_frame=8, frames=64, max_frames=64, hop=8, bins=8, continuous=True)


def keywords(side=12, classes=12, dimension=20, timing=ENDLESS, bands=16):
    design = random_design(
        np.random.default_rng(0),
        **{"rows": side, "columns": side, "channels": 1, "inputs": 32, "max_lag": 3},
        **{"graded": True, "shared": True, "dimension": dimension, "classes": (classes,)},
        **{"bands": bands, "stride": 250, "timing": timing},
    )
    return design.replace(tasks=(replace(design.tasks[0], events=EventRule(background=(0,))),))


def plan_of(design, board="icebreaker", **options):
    return Target(board, sensor="inmp441", **options).plan(design)


def pins_of(design, board="icebreaker", **moves):
    plan = plan_of(design, board, pins=moves)
    return plan.fields()["pins"]


def test_it_takes_the_lowest_clock_that_keeps_up_and_refuses_a_lower_one():
    plan = plan_of(keywords())
    assert (plan.clock.mhz, plan.clock.uses_pll, plan.capacity.lanes) == (6, False, 1)
    assert 0.5 < plan.pace.load < 0.95
    with pytest.raises(CheckFailed, match=r"cannot keep up.*load is 143% at 3 MHz"):
        plan_of(keywords(), clock_mhz=3)


def test_a_part_that_paces_itself_is_planned_for_at_its_fastest():
    design = random_design(np.random.default_rng(0), channels=3, inputs=3, timing=ENDLESS)
    setup = find_sensor("adxl345").own_words()
    own, chips = (
        Target("icebreaker", sensor=each).plan(design)
        for each in (setup, replace(setup, samples_in_a_reading=0))
    )
    assert own.pace.load == pytest.approx(1.1 * chips.pace.load)
    assert own.backlog >= chips.backlog + 3


def test_the_link_goes_only_when_it_does_not_fit():
    assert plan_of(keywords(side=8, dimension=8)).link
    large = {"side": 32, "timing": replace(ENDLESS, hop=16, bins=4)}
    full, target = keywords(**large), Target(find_board("icebreaker"), sensor="inmp441")
    full = full.replace(tasks=tuple(replace(full.tasks[0], label=label) for label in "ab"))
    plan = plan_of(full)
    assert target.fits(full) and plan.estimate().fits and not plan.link
    assert "link does not fit" in plan.wiring()["UART"]
    assert not target.fits(keywords(**large, dimension=40))


def test_windows_that_run_again_need_a_longer_queue():
    again = keywords(side=8, timing=replace(ENDLESS, continuous=False))
    assert plan_of(again).backlog > 100
    assert plan_of(keywords(side=8)).backlog == 2


def test_the_internal_oscillator_has_no_uart_and_says_what_it_does_to_the_bands():
    plan = plan_of(keywords(), internal_clock=True)
    assert plan.clock.internal and not plan.link and "tx" not in plan.pins
    assert "0.15 octave" in plan.wiring()["Load"]


def test_a_model_with_no_hop_is_refused():
    with pytest.raises(InputError, match="Train it with --sensor inmp441"):
        plan_of(keywords(timing=replace(ENDLESS, hop=0, continuous=False)))


def test_classes_take_the_leds_and_then_a_header_and_can_be_moved():
    pins = pins_of(keywords())
    assert [pins[name] for name in ("ws", "sd", "sck", "error")] == ["4", "47", "45", "11"]
    assert [pins[f"class{k}"] for k in range(1, 8)] == ["37", "26", "27", "25", "23", "21", "43"]
    assert "class0" not in pins
    moved = pins_of(keywords(), class5="37", sd="2")
    assert (moved["class5"], moved["sd"], moved["class1"]) == ("37", "2", "26")
    assert len(set(moved.values())) == len(moved)


def test_classes_are_coded_when_pins_run_short_or_a_strobe_is_named():
    for pins in (pins_of(keywords(8, 16, 8)), pins_of(keywords(8, 3, 8), strobe="43")):
        assert {"strobe", "code0", "code1"} < pins.keys() and "class1" not in pins


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ({"sda": "2"}, "There is no pin 'sda'. Choose from 'ws'"),
        ({"sd": "4"}, "'ws' and 'sd' are both on pin 4"),
        ({"class1": "9"}, "'tx' and 'class1' are both on pin 9"),
        ({"error": "35"}, "clock input"),
        ({"error": "LED"}, "needs a package pin"),
    ],
)
def test_a_wrong_pin_is_named(moves, message):
    with pytest.raises(InputError, match=message):
        pins_of(keywords(), **moves)


@pytest.mark.parametrize(("mhz", "measured_ua"), [(6, 388), (12, 645), (24, 1162), (48, 2184)])
def test_the_power_of_a_lone_counter_is_within_an_eighth(mhz, measured_ua):
    power = UP5K.power(ClockPlan(mhz), transitions=0, network_cycles=mhz)
    assert power.likely == pytest.approx(1.2 * measured_ua / 1000, rel=0.125)


def test_what_waits_switches_only_where_its_clock_cannot_stop():
    def transitions(liquids, stops):
        return switching(3, Busy(0.8, liquids), cells=4000, link=True, stops=stops).transitions

    assert transitions(0, stops=True) < transitions(0.75, stops=True) / 2
    assert transitions(0, stops=False) > 0.9 * transitions(0.75, stops=False)


def test_the_clock_gives_an_adxl345_its_least_spi_clock():
    design = random_design(np.random.default_rng(0), rows=3, columns=3, channels=3, timing=ENDLESS)
    setups = (find_sensor("adxl345").own_words(rate) for rate in (100, 1600))
    assert [Target("icebreaker", sensor=s).plan(design).clock.mhz for s in setups] == [1.5, 12]
