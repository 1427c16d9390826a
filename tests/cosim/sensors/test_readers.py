"""Each sensor's gateware at its pins, against a model of the part."""

import re
from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.cosim.sensors.data_sheets import data_sheet
from eigenliquid.cosim.sensors.running import run_bench
from eigenliquid.hw.frontend.sensors.microphone import MicrophoneReader
from eigenliquid.model.contract.sensors import SENSOR_NAMES, find_sensor
from eigenliquid.model.contract.sensors.registers import RateSetting
from helpers.planting import rewrite
from helpers.sensor_bench import reader_bench, sold_as_mpu6050, tones
from helpers.tools import require

pytestmark = pytest.mark.slow

CLOCK = 12e6


def usual(name):
    sensor = find_sensor(name)
    return sensor.own_words(None if sensor.is_sound else sensor.rate_range[1])


def wrong_words(trace):
    heard, expected = trace.passed("readings")[1], trace.bench.words.ravel()
    return len(heard) < len(expected) or (heard[: len(expected)] != expected).any()


def assert_exact(trace):
    assert trace.faults() + trace.rate_faults() == []
    assert not wrong_words(trace)
    assert trace.changes("restart")[1].tolist() == [1, 0]
    assert not trace.changes("error")[1].size
    assert not trace.changes("overrun")[1].size


@pytest.mark.parametrize("name", SENSOR_NAMES)
def test_a_sensor_gives_its_words_and_recovers_from_being_unplugged(name):
    setup = usual(name)
    settling = setup.waking + setup.settling
    heard, away = (300, 200) if setup.sensor.is_sound else (14, 3)
    retries = 2 if name == "inmp441" or setup.samples_in_a_reading else 1  # they wake slowly
    recording = tones(heard + away + retries * settling + heard, setup.channels)
    recording[heard - 8 : heard - 4] = np.array([[32767], [-32768], [32767], [-32768]])
    bench = reader_bench(setup, CLOCK, recording)
    period, waiting = bench.period, bench.first_sample * bool(setup.samples_in_a_reading)
    gone = waiting + int((settling + heard + 2.6) * period)
    back = gone + int(away * period)
    trace = run_bench(bench, unplugged=(gone, back))

    clocks, words = trace.passed("readings")
    assert trace.faults() == [] and not trace.changes("overrun")[1].size
    assert np.array_equal(words[: heard * setup.channels], bench.words[:heard].ravel())
    assert np.diff(clocks[:: setup.channels][:heard]).mean() == pytest.approx(
        period, rel=3e-2 if waiting else 1e-3
    )
    # The words are the recording, but for a filter's delay and the part's resolution.
    calm = np.arange(heard // 4, heard - 8 - heard // 8)
    assert min(np.abs(bench.words[calm + late] - recording[calm]).max() for late in range(3)) < 250

    (rose, fell), levels = trace.changes("error")
    assert gone < rose < back < fell and levels.tolist() == [1, 0]
    (_, _, stopped, resumed), _ = trace.changes("restart")
    assert stopped == rose and fell <= resumed
    assert not ((clocks > stopped + 2) & (clocks < resumed)).any()
    after = words[clocks > resumed][: 8 * setup.channels].reshape(8, -1)
    windows = np.lib.stride_tricks.sliding_window_view(bench.words[heard:], after.shape)[:, 0]
    assert np.abs(windows - after).max(axis=(1, 2)).min() <= getattr(setup.sensor, "removes_dc", 0)


@pytest.mark.parametrize(
    ("name", "rate", "clock_hz", "error"),
    [("lis3dh", 672, 1.5e6, 0.1), ("adxl362", 400, 4e5, -0.1), ("mpu6050", 200, 1e6, 0.03)],
)
def test_each_sample_is_read_once_whatever_the_parts_own_clock(name, rate, clock_hz, error):
    setup = find_sensor(name).own_words(rate)
    setup.check_clock(clock_hz)
    sheet = replace(data_sheet(setup), clock_error=error)
    ramp = 16 * np.arange(100)[:, None].repeat(setup.channels, axis=1)
    assert_exact(run_bench(reader_bench(setup, clock_hz, ramp, sheet=sheet)))
    if name == "adxl362":  # paced by the chip, it repeats a tenth of them
        built = replace(setup, samples_in_a_reading=0)
        trace = run_bench(reader_bench(setup, clock_hz, ramp, sheet=sheet, built=built))
        assert 8 <= (np.diff(trace.passed("readings")[1][::3][10:100]) == 0).sum() <= 10


def test_a_part_that_never_has_a_sample_is_a_fault():
    setup = find_sensor("adxl362").own_words(400)
    built = replace(setup, sensor=replace(setup.sensor, data_ready=(0x0C, 0)))
    trace = run_bench(reader_bench(setup, 4e5, tones(40, 3), built=built))
    assert trace.changes("set_up_failed")[1].tolist() == trace.changes("error")[1].tolist() == [1]
    assert not trace.passed("readings")[1].size


def test_a_part_that_loses_power_between_two_readings_is_set_up_again():
    setup = usual("adxl345")
    blink = int(20.9 * CLOCK / setup.rate)
    trace = run_bench(reader_bench(setup, CLOCK, tones(30, 3)), unplugged=(blink, blink + 10))
    assert trace.writes() == 2 * list(setup.writes)
    assert trace.changes("restart")[1].tolist() == [1, 0, 1, 0]


def test_an_i2c_part_recovers_wherever_in_a_transfer_it_is_pulled():
    setup, period = find_sensor("mpu6050").own_words(50), 1000
    bench = reader_bench(setup, 50 * period, tones(30, 6))
    for gone in range(19 * period, 20 * period, 67):
        trace = run_bench(bench, unplugged=(gone, gone + 25))
        clocks, words = trace.passed("readings")
        assert trace.writes() == 2 * list(setup.writes)
        assert (bench.words == words[clocks > trace.changes("restart")[0][-1]][:6]).all(1).any()


def test_a_wrong_part_shows_on_the_error_pin_and_is_never_written():
    require("iverilog")
    lis3dh, adxl345 = (find_sensor(name).own_words() for name in ("lis3dh", "adxl345"))
    trace = run_bench(reader_bench(lis3dh, 200e3, tones(2, 3), built=adxl345), "icarus")
    assert trace.changes("error")[1].tolist() == [1]
    assert trace.writes() == [] and not trace.passed("readings")[1].size


def sold_as(identity, *, slip=None, **facts):
    """A run with a module of this identity, which is sold as an MPU-6050."""
    setup, sheet = find_sensor("mpu6050").own_words(100), sold_as_mpu6050(identity)
    built = replace(setup, sensor=replace(setup.sensor, **slip or {}))
    sheet = replace(sheet, facts=sheet.facts | facts)
    return run_bench(reader_bench(setup, 100e3, tones(4, 6), built=built, sheet=sheet))


@pytest.mark.parametrize("identity", [0x70, 0x72, 0x98])
def test_a_module_sold_as_an_mpu6050_is_accepted_and_set_up(identity):
    trace = sold_as(identity)
    assert_exact(trace)
    assert trace.changes("identity")[1].tolist() == [identity]


def test_another_identity_is_refused_and_shown():
    trace = sold_as(0x69)
    shown = [trace.changes(port)[1].tolist() for port in ("identity", "error", "set_up_failed")]
    assert shown == [[0x69], [1], []] and trace.writes() == []


@pytest.mark.parametrize(
    ("slip", "facts"), [({}, {"STUCK": 0x1C}), ({}, {"STUCK": 0x1B}), ({"wake_ms": 0}, {})]
)
def test_a_range_that_was_not_taken_gives_no_reading(slip, facts):
    trace = sold_as(0x70, slip=slip, **facts)
    (failed, *_), _ = trace.changes("set_up_failed")
    assert not (trace.passed("readings")[0] < failed).any()
    assert bool(trace.passed("readings")[1].size) == bool(slip)  # a second try finds it awake


def test_a_set_up_is_judged_by_what_the_data_sheet_makes_of_it():
    assert "filter passes 460 Hz" in sold_as(0x70, STUCK=0x1D).faults()[0]
    setup = find_sensor("adxl362").own_words()
    claimed = replace(setup, rate=80, words_per_unit=(250,))
    uneven, scale = run_bench(reader_bench(claimed, 50e3, tones(2, 3))).faults()
    assert "unevenly" in uneven and "235 words" in scale


@pytest.mark.parametrize(
    ("name", "channels", "period"), [("pmod-ad1", 1, 64), ("pmod-ad1", 2, 64), ("adxl362", 3, 640)]
)
def test_a_long_stall_loses_whole_readings_and_says_so(name, channels, period):
    setup = replace(find_sensor(name).own_words(400), shifts=(0,) * channels)
    recording = 16 * np.arange(24 * channels).reshape(-1, channels)
    bench = reader_bench(
        setup, 400 * period, recording, ready=lambda at: (at < 15 * period) | (at >= 19 * period)
    )
    trace = run_bench(bench)
    assert trace.changes("overrun")[1].any()
    heard = trace.passed("readings")[1][: 14 * channels].reshape(14, channels)
    assert all((recording == reading).all(axis=1).any() for reading in heard)


def test_a_rate_that_does_not_divide_the_clock():
    setup = find_sensor("inmp441").own_words(44100)
    assert_exact(run_bench(reader_bench(setup, 25e6, tones(2000, 1))))


def test_a_users_own_part_runs_from_a_file(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'bus = "i2c"\naddress = 0x19\nusual_rate = 100\nbus_hz = 100e3\nburst_bits = 0x80\n'
        "identity = [[0x0F, 0x33]]\nwrites = [[0x20, 0x57]]\nawake = 0x20\ndata = 0x28\n"
        "high_byte_first = false\nrates = [{ up_to = 100 }]\n"
        '[[quantities]]\nname = "field"\nunit = "gauss"\nchannels = ["x", "y"]\n'
        "ranges = [{ words_per_unit = 1000 }]\n"
    )
    require("iverilog")
    setup = find_sensor(tmp_path / "mine.toml").own_words()
    assert_exact(run_bench(reader_bench(setup, 80e3, tones(5, 2)), "icarus"))


@pytest.mark.parametrize(
    ("name", "rate", "clock_hz", "slip", "broken_limit"),
    [
        ("lis3dh", 100, 50e3, {"high_byte_first": True}, None),
        ("lis3dh", 100, 50e3, {"burst_bits": 0}, None),
        ("mpu6050", 125, 125e3, {"settling_ms": 0}, None),
        ("adxl362", 100, 60e3, {"spi_mode": 3}, "idle level"),
        ("adxl345", 3200, 24e6, {"bus_hz": 12e6}, "too fast"),
        ("adxl345", 1600, 6e6, {"rates": (RateSetting(up_to=1600),)}, "too slow"),
        ("mpu6050", 1000, 1.6e6, {"bus_hz": 400e3}, "too briefly|set-up time"),
        ("sph0645", 16000, 6e6, {"least_duty": 0, "most_clock_hz": 6e6}, "duty cycle"),
    ],
)
def test_a_slip_in_a_description_is_seen(name, rate, clock_hz, slip, broken_limit, monkeypatch):
    setup = find_sensor(name).own_words(rate)
    built = replace(setup, sensor=replace(setup.sensor, **slip))
    bench = reader_bench(setup, clock_hz, tones(4, setup.channels), built=built)
    monkeypatch.setattr(
        type(bench), "clocks", min(bench.clocks, 11_000 + 12_000 * ("settling_ms" in slip))
    )
    if under_cocotb := setup.sensor.is_sound:  # the only test of a microphone's model in Icarus
        require("iverilog")
    trace = run_bench(bench, "icarus" if under_cocotb else "native")
    if broken_limit:
        assert re.search(broken_limit, " ".join(trace.faults()))
    else:
        heard = trace.passed("readings")[1][: 4 * setup.channels]
        assert (heard != bench.words.ravel()[: len(heard)]).any()


def test_reading_an_sph0645_just_after_the_rising_edge_is_seen(monkeypatch):
    rewrite(monkeypatch, MicrophoneReader, "elaborate", "edge & ~count[0]", "edge & count[0]")
    assert wrong_words(run_bench(reader_bench(usual("sph0645"), CLOCK, tones(100, 1))))


def test_a_wrong_rate_is_seen():
    setup = usual("pmod-ad1")
    built = replace(setup, rate=setup.rate * 1.01)
    trace = run_bench(reader_bench(setup, 600e3, tones(100, 1), built=built))
    assert "it was read 12,1" in trace.rate_faults()[0]
