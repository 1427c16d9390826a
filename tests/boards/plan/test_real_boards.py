"""Default pins, clocks and rates, against what the boards' makers and the data sheets say."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.model import save_model
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.timing import Timing
from eigenliquid.scripts.cli import main

NO_CRYSTAL = "amaranth_boards.upduino_v1:UpduinoV1Platform"


@pytest.fixture
def estimated(tmp_path):
    """The JSON of `estimate` for a small model that listens to a converter, or its refusal."""

    def estimate(board, *options, hop=64, **sizes):
        timing = Timing(steps_per_frame=2, frames=hop, max_frames=hop, hop=hop, continuous=True)
        sizes = {"rows": 3, "columns": 3, "channels": 2, "timing": timing} | sizes
        save_model(random_design(np.random.default_rng(0), **sizes), tmp_path / "model.npz")
        command = ["estimate", str(tmp_path / "model.npz"), "--board", board, "--json"]
        done = CliRunner().invoke(main, [*command, "--sensor", "pmod-ad1", *options])
        return done.stderr if done.exit_code else json.loads(done.stdout)["estimates"][0]

    return estimate


@pytest.mark.parametrize(
    ("board", "options", "row"),
    [
        ("icebreaker", (), "4 2 47 45"),
        ("icebreaker", ("--pin", "rx=3"), "43 38 34 31"),  # a Pmod could drive pin 3
        ("icesugar", (), "46 44 42 37"),  # PMOD1 has the UART and USB
        ("icebreaker-bitsy", (), "43 32 26 28"),  # the first Pmod has the UART
        ("pico-ice", (), "4 2 47 45"),
        ("ulx3s-25f", (), "C10 B10 A11 C11"),  # GN3 to GN0, and then ground and 3.3 V
    ],
)
def test_a_sensor_takes_the_upper_row_of_a_free_pmod(estimated, board, options, row):
    pins = estimated(board, *options)["pins"]
    assert [pins[name] for name in ("cs", "d0", "d1", "sck")] == row.split()


def test_no_output_is_on_the_sensors_pmod(estimated):
    pins = estimated("ulx3s-25f", classes=[12])["pins"]
    assert len(pins) > 16 and not {"B9", "A9", "A10", "B11"} & set(pins.values())


@pytest.mark.parametrize(
    ("board", "red"),
    [("upduino", "41"), ("pico-ice", "41"), ("orangecrab-25f", "K4"), ("ecpix5-45f", "T23")],
)
def test_error_is_the_red_of_a_lone_rgb_led(estimated, board, red):
    assert estimated(board)["pins"]["error"] == red


def test_the_text_is_as_fast_as_the_events(estimated):
    assert [estimated("ulx3s-25f", hop=hop)["baud"] for hop in (64, 8)] == [115_200, 230_400]


def test_a_filter_bank_runs_from_the_chips_oscillator_only_if_asked(estimated):
    bank = {"channels": 1, "bands": 2, "stride": 64, "hop": 4}
    assert "--internal-clock" in estimated(NO_CRYSTAL, **bank)
    assert estimated(NO_CRYSTAL, "--internal-clock", **bank)["fits"]
    assert estimated(NO_CRYSTAL)["fits"]


def test_a_sensors_limits_hold_over_the_whole_tolerance_of_the_chips_oscillator(estimated):
    """The SPH0645 needs 2.048 MHz, which is just what 16 kHz gives it."""
    microphone = "icebreaker", "--sensor", "sph0645"
    assert estimated(*microphone, channels=1)["fits"]
    assert "SPH0645" in estimated(*microphone, "--internal-clock", channels=1)
