"""Made-up phrases and the loss of a listener, none of which runs a liquid."""

import numpy as np
import pytest

from eigenliquid.model.training.listening.decoys import (
    Phrase,
    Splicer,
    stirring_classes,
    with_pauses,
    words_among,
)
from eigenliquid.model.training.listening.loss import Answers

QUIET = np.full((20, 16), 180, np.float32)


def takes(label, bands, rng, decay=0):
    """Each has a peak that moves through these bands."""
    found = []
    for group in range(10):
        peak = np.interp(np.linspace(0, 1, rng.integers(36, 48)), [0, 1], bands)[:, None]
        body = 320 - 6 * abs(np.arange(16) - peak) + rng.normal(0, 2, (len(peak), 16))
        body -= decay * np.arange(len(body))[:, None]
        found.append(Phrase(QUIET, body.astype(np.float32), QUIET, label, group))
    return found


def test_a_beep_and_a_knock_get_no_decoys():
    rng = np.random.default_rng(0)
    events = takes(0, (2, 13), rng) + takes(1, (7, 7), rng) + takes(2, (13, 2), rng, decay=12)
    assert {word.label for word in words_among(events)} == {0}


def test_a_chime_that_starts_with_a_click_and_dies_into_the_room_gets_no_decoys():
    rng = np.random.default_rng(0)
    chimes = takes(0, (7, 7), rng, decay=2)
    for chime in chimes:
        chime.body[:] = np.maximum(chime.body - 12 * abs(np.arange(16) - 7), 180)
        chime.body[0] = np.maximum(chime.body[0], 260)
    assert not words_among(chimes)


def test_a_sweep_of_a_few_bands_is_not_counted_on_to_wake_the_chip():
    rng = np.random.default_rng(0)
    faint = [each._replace(body=np.maximum(each.body - 110, 180)) for each in takes(1, (5, 8), rng)]
    assert stirring_classes(takes(0, (2, 13), rng) + faint) == {0}


def test_spliced_words_are_the_word_and_decoys_are_not():
    def is_the_word(phrase):
        peaks = phrase.body.argmax(axis=1)
        return np.abs(peaks - np.linspace(2, 13, len(peaks))).mean() < 1

    rng = np.random.default_rng(0)
    talk = (300 - 6 * abs(np.arange(16) - rng.integers(16, size=(300, 1)).repeat(6, 0))).astype(
        "i2"
    )
    splicer = Splicer(takes(0, (2, 13), rng), talk, rng)
    assert all(is_the_word(splicer.word(before_talk=True)) for _ in range(50))
    decoys = [splicer.decoy() for _ in range(200)]
    assert np.mean([is_the_word(each) for each in decoys]) < 0.02
    assert [each.body.max() for each in decoys] == pytest.approx([324] * 200, abs=16)


def test_talk_is_cut_into_phrases_that_die_away():
    talk = np.full((3, 1000, 16), 300, np.float32)
    talk[:, ::10] = 180
    cut = with_pauses(talk, np.random.default_rng(0))
    assert 0.2 < np.mean((cut == 180) & (talk == 300)) / 0.9 < 0.35
    assert np.mean((cut > 180) & (cut < 300)) > 0.03
    assert np.array_equal(cut[:, :30], talk[:, :30])


def test_only_an_events_best_window_and_a_backgrounds_worst_are_learned_from():
    """The classes are a word and two backgrounds, of which the second scores higher."""
    answers = Answers(
        allowed=np.array([[1, 1, 1]] * 3 + [[0, 1, 1]] * 3, bool),
        due=np.array([0, 0, 0, -1, -1, -1]),
        marked=np.full(6, -1),
        weight=np.ones(6),
        background=np.array([False, True, True]),
    )
    scores = np.tile([[-2.0, -1, 0], [1, -1, 0], [0, -1, 0]], (2, 1, 1))
    signs = np.sign(answers.slope(scores, np.arange(6).reshape(2, 3)))
    assert signs[:, 1].tolist() == [[-1, 0, 1], [1, 0, -1]]
    assert not signs[:, [0, 2]].any()
