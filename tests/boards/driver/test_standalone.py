"""A standalone top at its UART: events as text, a host that swaps the model and keeps it."""

import re
from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.contract.event_map import event_line
from eigenliquid.model.contract.listener import PERIODS_OF_PATIENCE, period_bits
from eigenliquid.model.estimators.model_file import as_model
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import Detector
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.workflows.calibration import calibrate
from helpers.listening_board import BAUD, MOTION, connected, fresh_pins, model

READINGS = MOTION[:45]


def lines_from(design, start=0):
    events = Detector(design).feed(np.tile(READINGS, (20, 1))[start:])
    return [event_line(design, event.task, event.winner) for event in events][:8]


def lines_heard(pins, bits):
    octets = re.findall("0(.{8})1", pins.run("1" * bits))
    return bytes(int(octet[::-1], 2) for octet in octets).splitlines(keepends=True)[:8]


@pytest.mark.slow
def test_it_tells_its_events_before_and_after_a_host_keeps_another_model():
    first = model().design
    rule = EventRule(votes=1, hold_off=1, background=(2,))
    lax = first.replace(tasks=(replace(first.tasks[0], label="second", events=rule),))
    margins = golden.Stream(lax).feed(np.tile(READINGS, (4, 1))).margins
    stricter = {"class0": int(margins.max()) + 1}
    second = calibrate(as_model(lax), thresholds=stricter).model.design
    (pins := fresh_pins()).play(READINGS, from_power_up=True)
    assert len(lines_from(first)) == 8
    assert lines_heard(pins, 6 * BAUD) == lines_from(first)
    with connected(pins) as (board, _):
        narrow = random_design(
            np.random.default_rng(0),
            timing=first.timing,
            rows=3,
            columns=3,
            inputs=2,
            bits=3,
            channels=1,
        )
        with pytest.raises(InputError, match="gives 3 channels, and the model takes 1"):
            board.load(narrow, None)
        with pytest.raises(InputError, match="and the model takes 77"):
            board.load(second, None, rate=77)
        vectors = golden.make_vectors(second, 3)
        board.load(second, vectors, rate=100, scales={"acceleration": 4000}, keep=True)
    assert not lines_heard(pins, (PERIODS_OF_PATIENCE - 2) * period_bits(BAUD))
    afresh = [lines_from(second, start) for start in range(len(READINGS))]
    assert min(map(len, afresh)) == 8
    assert not any(lines_from(lax, start) in afresh for start in range(len(READINGS)))
    assert lines_heard(pins, 6 * BAUD) in afresh
    pins.restart()
    assert lines_heard(pins, 6 * BAUD) == afresh[0]
