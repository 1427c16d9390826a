"""Whole standalone tops, from a sensor's pins to the output pins and the UART."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from eigenliquid.boards import Target
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.cosim.sensors.bench import PinTrace
from eigenliquid.cosim.sensors.comparison import Expectation, findings
from eigenliquid.cosim.sensors.cosimulation import cosimulate_sensor, standalone_bench
from eigenliquid.cosim.sensors.recording import one_stream, recordings_in
from eigenliquid.cosim.sensors.running import run_bench
from eigenliquid.model.contract.samples import Samples, packet_words
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.estimators.model_file import Model, save_model
from eigenliquid.scripts.cli import main
from helpers.listening import listener
from helpers.sensor_bench import tones
from helpers.tools import require

pytestmark = pytest.mark.slow

MOTION = tones(150, 6, size=3000)


@pytest.fixture(scope="module")
def plan():
    """An MPU-6050 at a clock far below a board's, which saves nearly all of the simulation."""
    usual = Target("icebreaker", sensor=find_sensor("mpu6050").own_words()).plan(listener(MOTION))
    return replace(usual, clock=ClockPlan(0.06), baud=15_000)


@pytest.fixture(scope="module")
def trace(plan):
    return run_bench(standalone_bench(plan, MOTION))


def test_the_pins_and_the_text_show_the_events(plan, trace):
    expected = Expectation.of(plan.design, MOTION)
    assert expected.events >= 5
    assert list(findings(plan, trace, expected)) == []


def test_the_whole_top_follows_a_part_that_paces_itself():
    motion, setup = MOTION[:, :3] // 16 * 16, find_sensor("lis3dh").own_words(100)
    usual = Target("icebreaker", sensor=setup).plan(listener(motion))
    plan = replace(usual, clock=ClockPlan(0.12), baud=30_000)
    expected, trace = Expectation.of(plan.design, motion), run_bench(standalone_bench(plan, motion))
    assert expected.events >= 5 and list(findings(plan, trace, expected)) == []


@pytest.mark.parametrize(
    ("slot", "bit", "text"),
    [
        ("readings", 2, "words are wrong"),
        ("results", 2, "scores are wrong"),
        ("outputs0", 2, "The pin 'class1'"),
        ("outputs0", 1, "The pin 'error'"),
        ("tx", 1, "The UART said"),
    ],
)
def test_one_wrong_bit_anywhere_is_a_mismatch(plan, trace, slot, bit, text):
    log = trace.log.copy()
    log["value"][np.flatnonzero(log["slot"] == trace.bench.slots.index(slot))[3]] ^= bit
    (_, said), *_ = findings(plan, PinTrace(trace.bench, log), Expectation.of(plan.design, MOTION))
    assert text in said


def test_another_event_rule_than_the_chips_is_a_mismatch(plan, trace):
    (task,) = plan.design.tasks
    other = plan.design.replace(tasks=(replace(task, events=replace(task.events, votes=1)),))
    said = [text for _, text in findings(plan, trace, Expectation.of(other, MOTION))]
    assert "The pin" in said[0] and "The UART" in said[-1]


def test_the_top_listens_afresh_after_its_sensor_is_plugged_back(plan):
    gone, back = 70_000, 80_000
    trace = run_bench(standalone_bench(plan, MOTION), unplugged=(gone, back))
    error_on, error_off = trace.at("outputs0", np.array([back, back + 10_000]))
    assert (error_on, error_off) == (1, 0)
    (word_clocks, words), (clocks, results) = trace.passed("readings"), trace.passed("results")
    expected = Expectation.of(plan.design, words[word_clocks > back][: 6 * 60].reshape(-1, 6))
    size = packet_words(plan.design)
    assert np.array_equal(results[clocks > back][: expected.packets.size], expected.packets.ravel())
    settled = clocks[clocks > back][size - 1 :: size][: len(expected.shown)] + 8
    assert expected.events and np.array_equal(
        trace.at("outputs0", settled), (1 << expected.shown[:, 0].clip(0)) & ~1
    )


@pytest.mark.parametrize(("simulator", "netlist"), [("icarus", False), ("verilator", True)])
def test_under_cocotb_and_on_the_netlist(simulator, netlist, monkeypatch):
    require({"icarus": "iverilog"}.get(simulator, simulator))
    # Optimising this netlist's C++ would take ten times as long as running it.
    monkeypatch.setenv("MAKEFLAGS", "--eval=Vtop__ALL.o:CXXFLAGS=-O0")
    signal = tones(40 if simulator == "icarus" else 120, 1, size=3000) // 16 * 16
    design = listener(tones(400, 1, size=3000))
    setup = find_sensor("pmod-ad1").own_words(1000)
    usual = Target("icebreaker", sensor=setup, pins={"strobe": "43"}).plan(design)
    plan = replace(usual, clock=ClockPlan(0.2), baud=50_000, link=False)
    report = cosimulate_sensor(plan, Samples.of_log(signal, 4, 2), simulator, netlist=netlist)
    assert (report.mismatches, report.first_mismatch) == (0, None)
    assert report.events and report.samples == len(signal) // 2 - 1


def test_the_command_plays_a_recording_and_agrees_with_detect(tmp_path):
    loudness = np.repeat(np.random.default_rng(0).uniform(0, 4, 20), 200)[:, None]
    sound = np.rint(np.random.default_rng(1).normal(size=(4000, 1)) * 8**loudness).astype(np.int16)
    design = listener(sound, bands=2, stride=32, graded=True)
    fields = (Field(name="file", position=0, role="audio"),)
    schema = Schema(
        kind="audio", fields=fields, width=1, header=True, window=128, hop=64, rate=16000
    )
    save_model(Model.of(design, schema), tmp_path / "m.npz")
    soundfile.write(tmp_path / "a.wav", sound, 16000)
    files = [str(tmp_path / "m.npz"), str(tmp_path / "a.wav")]
    rows = CliRunner().invoke(main, ["detect", *files]).stdout.splitlines()[1:]
    done = CliRunner().invoke(main, ["cosim", *files, "--sensor", "inmp441", "--json"])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["sensor"], report["mismatches"]) == (0, "inmp441", 0)
    assert report["events"] == len(rows) > 2 and report["seconds"] == 0.248


def test_many_recordings_share_the_time():
    design = listener(MOTION)
    values = np.repeat(np.arange(3), 100)[:, None]
    starts = np.concatenate([np.arange(at, at + 97, 2) for at in (0, 100, 200)])
    recordings = recordings_in(design, Samples(values, starts, np.full(len(starts), 4)))
    assert [len(each) for each in recordings] == [100] * 3
    assert np.bincount(one_stream(design, recordings, 90, 0).ravel()).tolist() == [30] * 3
