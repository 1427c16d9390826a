"""Each fault that `selftest` can name, planted in a virtual board."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.boards.driver.loading import erase
from eigenliquid.cosim.selftest import selftest
from eigenliquid.cosim.virtual_board.pins import FLASH
from eigenliquid.model.contract.protocol import model_key
from eigenliquid.model.estimators.model_file import as_model, save_model
from eigenliquid.scripts.cli import main
from helpers.listening_board import GRAVITY, MOTION, connected, fresh_pins, model

pytestmark = pytest.mark.slow


def named(report):
    """The first check that did not pass, which must also be the report's fault."""
    check = next(check for check in report.checks if check.outcome != "passed")
    assert (check.outcome, check.fault) == ("failed", report.fault)
    return check.name, check.fault, check.text


def test_a_sound_board_passes_every_check_and_goes_on_listening(tmp_path):
    save_model(model(), tmp_path / "model.npz")
    with connected(fresh_pins()) as (board, _):
        arguments = ["selftest", str(tmp_path / "model.npz"), "--port", "simulated", "--json"]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert board.info().sensor.state == "running"
    report = json.loads(done.stdout)
    assert (done.exit_code, report["fault"], report["vectors"]) == (0, None, 8)
    assert report["sensor"] == {"identity": 0x33, "state": "running"}
    passed = {check["name"]: check["text"] for check in report["checks"] if not check["fault"]}
    assert [*passed] == ["Link", "Weights", "Flash", "Sensor", "Rate", "Level", "Vectors", "Pins"]
    assert "results from the sensor" in passed["Vectors"]


@pytest.mark.parametrize(
    ("planted", "check", "fault", "words"),
    [
        ("cut-rx", "Link", "no_answer", "does not answer"),
        ("erased-flash", "Weights", "no_model", "flash lacks the weights"),
        ("dead-sensor", "Sensor", "absent", "LIS3DH does not answer"),
        ("wrong-identity", "Sensor", "wrong_identity", "identity 0x32"),
        ("stuck-registers", "Sensor", "set_up_failed", "does not keep its set-up"),
        ("slow-sensor", "Rate", "wrong_rate", "and not 100"),
        ("stuck-pin", "Pins", "stuck_pin", "'class2'"),
        ("bridged-pins", "Pins", "joined_pins", "'class1' and 'class2'"),
    ],
)
def test_a_fault_of_the_board_is_named(planted, check, fault, words):
    (pins := fresh_pins()).plant([planted])
    with connected(pins) as (board, _):
        *found, text = named(selftest(board, model()))
    assert found == [check, fault] and words in text


@pytest.mark.parametrize(
    ("fault", "heard"),
    [
        ("silence", np.tile(GRAVITY, (50, 1))),
        ("clipping", (MOTION * np.array([30, 1, 1])).clip(-32768, 32767)),
        ("scale", MOTION * 4),
    ],
)
def test_a_fault_of_the_signal_is_named(fault, heard):
    (pins := fresh_pins()).play(heard)
    with connected(pins) as (board, _):
        assert named(selftest(board, model()))[:2] == ("Level", fault)


def test_another_model_a_broken_load_and_a_model_that_is_too_slow_are_named():
    design = model().design
    slow = as_model(design.replace(timing=replace(design.timing, steps_per_frame=200)))
    with connected(fresh_pins()) as (board, _):
        assert named(selftest(board, slow))[:2] == ("Weights", "other_model")
        board.load(slow.design, slow.vectors)
        assert named(selftest(board, slow))[:2] == ("Sensor", "overrun")
        erase(board._session(), model_key(design))
        report = selftest(board, model())
    assert named(report)[:2] == ("Weights", "no_model")
    assert [check.outcome for check in report.checks[2:5]] == ["passed"] * 3


@pytest.mark.parametrize("fault", ["no_flash", "not_in_flash"])
def test_a_flash_that_fails_under_a_running_board_is_doubtful(fault):
    with connected(pins := fresh_pins()) as (board, _):
        board.info()
        if fault == "no_flash":
            pins.plant(["dead-flash"])
        else:
            pins.set_memory(FLASH, 0 * pins.memory(FLASH))
        report = selftest(board, model())
    assert report.fault is None
    assert [(c.outcome, c.fault) for c in report.checks if c.fault] == [("doubtful", fault)]


def test_wrong_weights_are_named():
    design = model().design
    other = design.replace(tasks=(replace(design.tasks[0], bias=design.tasks[0].bias + 1),))
    with connected(fresh_pins()) as (board, _):
        board._write(other, None, model_key(design))
        assert named(selftest(board, model()))[:2] == ("Vectors", "wrong_results")


def test_a_line_that_loses_bytes_is_named():
    with connected(fresh_pins()) as (board, line):
        line.to_host.tamper = lambda octet: [octet] * bool(line.to_host.carried % 500)
        *found, text = named(selftest(board, model()))
    assert found == ["Link", "lossy_link"] and "Bytes were lost" in text
