"""Rules from made-up scores, of background and two words, at ten results a second."""

import numpy as np
import pytest

from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.kernel.events import EventStream, leads
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.metrics.occurrences import Occurrence, Track
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.event_rules import TaskTruth, rules_for_rate, set_event_rules

TIMING = Timing(steps_per_frame=8, frames=8, max_frames=8, hop=1, bins=8, continuous=True)
DESIGN = random_design(np.random.default_rng(0), classes=(3,), timing=TIMING)
HOUR = 36_000


def decisions(scores):
    scores = np.rint(scores).astype(np.int64)
    margins = leads(scores).max(axis=1, keepdims=True)
    return Decisions((scores,), scores.argmax(axis=1)[:, None], margins, np.ones(len(scores), int))


def ambient(hours, seed):
    """The second word is three times as restless as the first."""
    noise = np.random.default_rng(seed).logistic(size=(int(hours * HOUR / 3), 3)).repeat(3, axis=0)
    return decisions(noise * [0, 30, 90] - [0, 100, 300])


def takes(*humps):
    """Each hump is a word's number and its score, result by result."""
    scores = np.tile([0.0, -500, -500], (20 * len(humps), 1))
    for at, (word, heights) in enumerate(humps):
        scores[20 * at + 2 :][: len(heights), word] = heights
    found = [Occurrence(word, 20 * at, 20 * at, 20 * at + 19) for at, (word, _) in enumerate(humps)]
    return decisions(scores), [Track(0, len(scores), found)]


def calibrated(momentary=(1, 2), **options):
    results, tracks = takes(*[(1, [900] * 4), (2, [2000] * 4)] * 3)
    truth = TaskTruth((0,), momentary, tracks)
    design, (point,) = set_event_rules(DESIGN, results, [truth], **{"rate": 10} | options)
    return design, point


def events(design, results):
    ((_, shown, raised),) = EventStream(design).feed(results)
    return np.bincount(shown[raised], minlength=3)[1:]


@pytest.mark.parametrize(("hours", "asked"), [(0.5, None), (2, 20)])
def test_each_class_keeps_to_the_rate_in_other_data_whether_counted_or_extrapolated(hours, asked):
    design, point = calibrated(ambient=[ambient(hours, 0)], false_events=asked)
    shares = events(design, ambient(20, 1)) / 20 / (asked or 1)
    assert shares.min() > 0.2 and shares.max() < 3
    assert (point.hours, point.extrapolated) == (pytest.approx(hours), asked is None)
    assert ("extrapolated from 30 minutes" if asked is None else "counted in 2 h") in point.lines()[
        -1
    ]


@pytest.mark.parametrize(("hours", "least"), [(0, [225, 500]), (0.01, [225, 500]), (1, [90, 200])])
def test_with_nothing_to_keep_out_a_threshold_follows_its_class_and_the_time_heard(hours, least):
    quiet = decisions(np.tile([0, -500, -500], (int(hours * HOUR), 1)))
    _, point = calibrated(ambient=[quiet] if hours else [])
    assert list(point.thresholds.values()) == least


def test_a_word_said_twice_raises_two_events_and_a_state_one():
    twice, _ = takes((1, [900] * 4 + [20] * 2 + [900] * 4), (2, [2000, 20, 2000, 2000]))
    assert events(calibrated()[0], twice).tolist() == [2, 1]
    assert events(calibrated(momentary=())[0], twice).tolist() == [1, 1]


def test_a_rate_needs_ambient_data_and_a_clock():
    with pytest.raises(InputError, match="Give --ambient"):
        calibrated(false_events=1)
    with pytest.raises(InputError, match="Give --rate"):
        calibrated(ambient=[ambient(0.01, 0)], rate=None)


def test_decoys_keep_a_threshold_up_in_a_quiet_room_unless_many_false_events_will_do():
    results, tracks = takes(*[(1, [900] * 4), (2, [2000] * 4)] * 3)
    decoys = [np.array([[0, height, -500]] * 2) for height in range(0, 801, 8)]
    truth = TaskTruth((0,), (1, 2), tracks, pooled=True, decoys=decoys)
    design, (point,) = set_event_rules(DESIGN, results, [truth], rate=10)
    assert (point.votes, *point.thresholds.values()) == (1, pytest.approx(761, abs=2), 500)

    quiet, rules = [decisions(np.tile([0, 5, -500], (99, 1)))], {0: [design.tasks[0].event_rule]}
    found = [rules_for_rate(design, rules, quiet, 10, rate)[0][0][0] for rate in (1, 10, 100)]
    assert [rule.threshold[1] for rule in found] == pytest.approx([761, 401, 6], abs=2)
