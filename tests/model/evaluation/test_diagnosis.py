from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.model.chip import formats
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.estimators.model_file import as_model
from eigenliquid.model.evaluation.diagnosis import diagnose
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.level import LevelControl
from helpers.listening import listener
from helpers.listening_board import MOTION, model

NOISE = np.random.default_rng(0).normal(size=(4000, 1))


def found(readings, *arguments, **options):
    words = np.rint(readings).clip(-32768, 32767).astype(np.int16)
    return [(each.name, each.is_fault) for each in diagnose(words, 100, *arguments, **options)]


@pytest.mark.parametrize(
    ("readings", "names"),
    [
        (NOISE * 3, []),
        (NOISE * 9000, []),
        (NOISE * 0.2, ["silence"]),
        (NOISE * 20_000, ["clipping"]),
        ((NOISE * 3000).clip(-4096, 4095), ["clipping"]),
        ((NOISE * 4 + 2040).clip(0, 2047), []),  # at rest, just under a power of two
        (NOISE[:3] * 0, []),
    ],
)
def test_silence_and_clipping_need_no_model(readings, names):
    assert [name for name, _ in found(readings)] == names


def test_a_rate_is_held_against_the_claim_and_against_the_training_data():
    assert not found(MOTION, measured_rate=110)
    assert found(MOTION, measured_rate=80) == [("wrong_rate", True)]
    slower = replace(model(), schema=replace(model().schema, rate=50))
    assert found(MOTION, slower) == [("wrong_rate", True)]


@pytest.mark.parametrize(
    ("factor", "findings"), [(1, []), (2, [True]), (0.5, [True]), ([1, 1, -1], [False])]
)
def test_gravity_shows_another_range_and_a_turned_sensor_is_no_fault(factor, findings):
    assert found(MOTION * factor, model()) == [("scale", each) for each in findings]


@pytest.mark.parametrize(("gain", "findings"), [(1, []), (10, [True]), (0.1, [False])])
def test_sound_is_held_against_the_loudness_of_the_training_data(gain, findings):
    sound = np.rint(NOISE * 12).astype(np.int16)
    design = listener(sound, bands=2, stride=40)
    usual = RunningFrontEnd(design.front_end).feed(sound).mean(axis=0).astype(int)
    octave = (formats.CODE_MIDDLE << formats.SCALE_SHIFT) // (3 << formats.LOG_FRACTION_BITS)
    scaler = replace(design.scaler, channel=np.arange(2), centre=usual, scale=np.full(2, octave))
    heard = found(sound * gain, as_model(design.replace(scaler=scaler)))
    assert heard == [("scale", each) for each in findings]
    levelled = design.replace(scaler=replace(scaler, centre=np.full(2, -99)), level=LevelControl())
    assert not found(sound * gain, as_model(levelled))


@pytest.mark.parametrize(("best", "text"), [(60, None), (40, "led by 30, of the 50"), (5, "never")])
def test_the_class_that_came_nearest_to_its_threshold_is_named(best, text):
    design = model().design
    rule = EventRule(threshold=(0, 500, 50), background=(0,))
    strict = as_model(design.replace(tasks=(replace(design.tasks[0], events=rule),)))
    scores = np.tile([10, 0, 0], (100, 1))
    scores[50, 2] = best
    decisions = Decisions((scores,), scores[:, :1], scores[:, :1], scores[:, 0])
    texts = [each.text for each in diagnose(MOTION, 100, strict, decisions=decisions)]
    assert [text in each and "'class2'" in each for each in texts] == [True] * bool(text)
