"""A tiny standalone board with an accelerometer and weights in its flash, compiled once.

Its clock is far slower than a real one, so a second of it takes a few hundredths to simulate.
"""

import atexit
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np

from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection, Target
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.cosim.virtual_board.listening import ListeningPins
from eigenliquid.cosim.virtual_board.pins import FLASH
from eigenliquid.model.chip import formats
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.estimators.model_file import as_model
from helpers.listening import listener
from helpers.placing import all_moved
from helpers.sensor_bench import tones
from helpers.tools import require

BAUD = 57_600
GRAVITY = np.array([0, 0, 4000], np.int16)
MOTION = (tones(400, 3) + GRAVITY) & ~15  # the part has 12 bits


@cache
def model():
    """Its inputs are scaled to `MOTION`, as training would scale them."""

    def fitted(scaler):
        channel, reach = np.array([0, 2]), formats.CODE_MIDDLE << formats.SCALE_SHIFT
        scale = np.full(2, reach // 3000)
        return replace(scaler, channel=channel, centre=GRAVITY[channel], scale=scale)

    return as_model(listener(MOTION, hop=4, rescale=fitted))


@cache
def plan():
    setup = find_sensor("lis3dh").own_words(100)
    usual = Target("icebreaker", sensor=setup, spare={"steps": 4096}).standalone(model())
    return replace(usual, clock=ClockPlan(4 * BAUD / 1e6), baud=BAUD, link=True)


@cache
def _pins():
    with mock.patch.object(Standalone, "placement", all_moved(plan().capacity)):
        top = plan().component()
    pins = ListeningPins(top, plan().setup, 4 * BAUD, MOTION)
    atexit.register(pins.close)
    return pins, pins.memory(FLASH)


def fresh_pins():
    require("c++")
    pins, flashed = _pins()
    pins.plant([])
    pins.set_memory(FLASH, flashed)
    pins.play(MOTION)
    pins.restart()
    return pins


@contextmanager
def connected(pins, baud=BAUD):
    """A connection in simulated time, and its line."""
    with SimulatedLine(pins).plugged_in() as line, Connection("simulated", baud=baud) as board:
        yield board, line
