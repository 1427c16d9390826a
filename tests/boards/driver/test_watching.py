"""The stream of virtual boards that listen, and `record` on it."""

import json
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from eigenliquid.boards import Connection, Target
from eigenliquid.boards.driver import recording
from eigenliquid.cosim import VirtualBoard
from eigenliquid.cosim.sensors.bench import PinBench
from eigenliquid.cosim.virtual_board.listening import ListeningPins
from eigenliquid.hw.tops.recorder import RecorderTop
from eigenliquid.model import InputError
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.splitting.dataset import load_dataset
from eigenliquid.model.estimators.model_file import save_model
from eigenliquid.model.kernel import golden
from eigenliquid.scripts.cli import main
from helpers.listening import listener
from helpers.listening_board import BAUD, MOTION, connected, fresh_pins, model
from helpers.sensor_bench import tones
from helpers.tools import require

pytestmark = pytest.mark.slow


def watched(board, count, **options):
    with closing(board.watch(**options)) as stream:
        return list(islice(stream, count))


def readings_of(excerpts):
    return np.concatenate([each.readings for each in excerpts])


def results_of(excerpts):
    return np.array([result for each in excerpts for result in each.results])


def place_in(rows, run):
    windows = np.lib.stride_tricks.sliding_window_view(rows, run.shape)[:, 0]
    (place,) = np.flatnonzero((windows == run).all(axis=(1, 2)))[:1]
    return place


def test_sound_and_long_results_stream_at_a_higher_rate_and_change_no_decision():
    require("c++")
    noise = np.random.default_rng(0).normal(0, 4000, (24_000, 1))
    sound = (noise * np.linspace(0, 9, len(noise))[:, None]).clip(-32768, 32767).astype(np.int16)
    design = listener(sound, hop=8, classes=30, bands=2, stride=80)
    built = replace(Target("icebreaker", sensor="inmp441").standalone(design), link=True)
    top, clock_hz = built.component(), built.clock.mhz * 1e6
    words = PinBench(top, {}, built.setup, clock_hz, sound).words
    expected = golden.Stream(design).feed(words).words()
    with (
        closing(ListeningPins(top, built.setup, clock_hz, sound)) as pins,
        connected(pins, 115_200) as (board, line),
    ):
        line.sleep(0.7)
        with closing(board.watch()) as stream:
            first = list(islice(stream, 20))
            assert line.baudrate == clock_hz / top.link.fast_divisor == 500_000
        assert line.baudrate == 115_200
        second = watched(board, 30)
    assert (abs(readings_of(second)) > 32_000).mean() > 0.1
    for heard in (first, second):
        assert not any(each.gap or each.afresh or each.lacks_results for each in heard)
        assert place_in(words, readings_of(heard)) > 0 < place_in(expected, results_of(heard))
        assert len(results_of(heard)) >= 0.3 * len(heard)


def test_after_a_restart_the_golden_model_gives_the_same_results_and_the_pins_follow():
    with connected(fresh_pins()) as (board, line):
        line.sleep(1)
        heard = watched(board, 80, afresh=True)
        outputs = board.info().listener.outputs
    assert sum(each.afresh for each in heard) == 1 and not any(each.gap for each in heard)
    results = results_of(heard)
    expected = golden.Stream(model().design).feed(readings_of(heard)).words()
    assert len(results) > 50 and results.tolist() == expected[: len(results)].tolist()
    assert [(each.kind, each.index) for each in outputs] == [
        ("error", 0),
        ("class", 1),
        ("class", 2),
    ]
    assert {each.pins for each in heard} == {(0, 0, 0), (0, 1, 0), (0, 0, 1)}


@pytest.mark.parametrize("damage", ["a byte lost", "a bit flipped", "packets lost", "host late"])
def test_no_loss_goes_unseen(damage):
    with connected(fresh_pins()) as (board, line), closing(board.watch()) as stream:
        heard = list(islice(stream, 30))
        flags, start = [], line.to_host.carried

        def tamper(octet):
            flags.extend([octet] * (octet == 0x7E))
            is_hit = line.to_host.carried == start + 50
            if damage == "packets lost":
                return [octet] * (not 4 < len(flags) <= 10)
            return [octet ^ 4] * (damage == "a bit flipped") if is_hit else [octet]

        if damage == "host late":
            line.sleep(3)
        else:
            line.to_host.tamper = tamper
        heard += islice(stream, 150)
    (gap,) = (at for at, each in enumerate(heard) if each.gap)
    before, after = readings_of(heard[:gap]), readings_of(heard[gap:])
    played = np.tile(MOTION, (4, 1))
    missing = place_in(played, after) - place_in(played, before) - len(before)
    assert missing or damage.startswith("a b")  # that one may have hit a result
    assert any(each.lacks_results for each in heard)


def test_a_dead_sensor_shows_and_one_that_is_plugged_back_starts_afresh():
    with connected(pins := fresh_pins()) as (board, _), closing(board.watch()) as stream:
        list(islice(stream, 30))
        pins.plant(["dead-sensor"])
        *_, dead = islice(stream, 10)
        pins.plant([])
        back = next(each for each in stream if len(each.readings))
    assert (dead.status.state, dead.pins, len(dead.readings)) == ("absent", (1, 0, 0), 0)
    assert (back.gap, back.afresh, back.pins[0]) == ("The sensor stopped", True, False)


def test_the_rate_of_the_line_is_found(monkeypatch):
    monkeypatch.setattr("eigenliquid.boards.driver.channel.USUAL_BAUDS", (10**6, 115_200, BAUD))
    with connected(fresh_pins(), None) as (board, line):
        line.to_board.tamper = lambda octet: [octet if line.baudrate == BAUD else 0]
        assert board.info().model and board.baud == BAUD


def test_emulate_serves_a_recording_and_takes_faults(monkeypatch, tmp_path):
    monkeypatch.setattr(pins := fresh_pins(), "close", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    heard, listening = [], VirtualBoard.listening

    def compiled_already(plan, words, **options):
        pins.play(words)
        (virtual := listening(plan, words, **options))._power_up = lambda: pins
        return virtual

    def visit(virtual):
        with Connection(virtual.port, timeout=60) as board, closing(board.watch()) as stream:
            assert any(each.status.state == "absent" for each in islice(stream, 50))
            virtual.plant()
            heard.append(next(each.readings for each in stream if len(each.readings)))

    monkeypatch.setattr(VirtualBoard, "listening", compiled_already)
    monkeypatch.setattr(VirtualBoard, "wait", visit)
    save_model(model(), tmp_path / "model.npz")
    np.savetxt(tmp_path / "log.csv", MOTION[::-1], "%d", ",")
    words = f"emulate {tmp_path}/model.npz --sensor lis3dh {tmp_path}/log.csv --fault".split()
    done = CliRunner().invoke(main, [*words, "dead-sensor"], catch_exceptions=False)
    assert done.stdout.startswith("socket://127.0.0.1:")
    place_in(MOTION[::-1], *heard)
    done = CliRunner().invoke(main, [*words, "gremlins"])
    assert done.exit_code == 2 and "cannot have 'gremlins', only wrong-identity" in done.stderr


def record(folder, *options):
    arguments = ["record", "--port", "simulated", "-o", str(folder), "--json", *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]


def test_a_recorder_gives_sound_word_for_word_and_takes_no_model(tmp_path):
    require("c++")
    setup, sound = find_sensor("pmod-ad1").own_words(), tones(12_000, 1, size=32000) & ~15
    top = RecorderTop(setup, 2e6, divisor=4)
    with closing(ListeningPins(top, setup, 2e6, sound)) as pins, connected(pins) as (board, _):
        for _ in range(2):
            done = record(tmp_path, "--class", "hum", "--seconds", "0.1", "--takes", "2")
        with connected(pins) as (board, _), pytest.raises(InputError, match="holds a recorder"):
            board.load(model().design, model().vectors)
    assert json.loads(done.stdout)["breaks"] == 0
    takes = [soundfile.read(path, dtype="int16") for path in sorted(tmp_path.glob("hum/*"))]
    assert [(len(take), rate) for take, rate in takes] == [(1200, 12000)] * 4
    place_in(sound, np.concatenate([takes[0][0], takes[1][0]])[:, None])


def test_motion_is_saved_as_train_reads_it(tmp_path):
    with connected(fresh_pins()):
        for name in ("wave", "shake"):
            done = record(tmp_path, "--class", name, "--seconds", "0.5", "--takes", "4")
    assert json.loads(done.stdout)["identity"] == 0x33
    path = tmp_path / "wave/0001.csv"
    assert path.read_text().startswith("time_s,ax,ay,az\n0.0,")
    place_in(MOTION, table(path))
    schema = load_dataset(tmp_path, DataOptions()).split(0).schema
    assert (schema.rate, schema.channel_names()) == (100, ["ax", "ay", "az"])


def test_a_take_with_lost_bytes_starts_again(tmp_path):
    with connected(fresh_pins()) as (_, line):
        line.to_host.tamper = lambda octet: [octet] * (line.to_host.carried != 1500)
        done = record(tmp_path, "--seconds", "2")
    assert json.loads(done.stdout)["breaks"] == 1 and "Bytes were lost" in done.stderr
    (path,) = tmp_path.glob("unlabelled/*")
    assert place_in(MOTION, table(path)) > 20


def test_a_long_take_that_is_cut_short_is_kept_and_the_cause_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PATIENCE_SECONDS", 1)
    with connected(pins := fresh_pins()) as (_, line):
        line.to_host.tamper = lambda octet: (
            [pins.plant(["dead-sensor"]) or octet] if line.now > 6 else [octet]
        )
        done = record(tmp_path, "--seconds", "60")
    assert done.exit_code == 1 and "The LIS3DH does not answer" in done.stderr
    assert len(table(tmp_path / "unlabelled/0001.csv")) > 500


@pytest.mark.parametrize(
    "options", [("--class", "../up"), ("--class", "test"), ("--seconds", "nan")]
)
def test_what_cannot_be_recorded_is_refused(options, tmp_path):
    with connected(fresh_pins()):
        assert record(tmp_path, *options).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_a_line_that_is_too_slow_for_the_readings_leaves_them_out():
    setup = find_sensor("inmp441").own_words()
    quick = find_sensor("inmp441").own_words(44100)
    assert Listener.of(quick, clock_hz=12e6, divisor=12).has_readings
    with pytest.raises(InputError, match="Raise --baud"):
        RecorderTop(setup, 3e6, divisor=26)
    slow, fast = (Listener.of(setup, clock_hz=3e6, divisor=26, most_baud=b) for b in (0, 10**6))
    assert (slow.has_readings, fast.has_readings, fast.stream_baud) == (False, True, 500_000)


def test_build_with_no_model_makes_a_recorder(tmp_path):
    arguments = ["build", "--board", "icebreaker", "-o", str(tmp_path), "--json"]
    assert CliRunner().invoke(main, arguments).exit_code == 2
    done = CliRunner().invoke(main, [*arguments, "--sensor", "mpu6050", "--pin", "sda=43"])
    report = json.loads(done.stdout)
    assert report["pins"] == {"scl": "47", "sda": "43", "rx": "6", "tx": "9"}
    assert report["fmax_mhz"] > report["clock_mhz"] and report["block_rams"] == 1
    assert (tmp_path / "icebreaker-recorder.bin").stat().st_size > 100_000
