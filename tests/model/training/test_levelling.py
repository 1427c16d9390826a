from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.training.front_ends import framings
from eigenliquid.model.training.levelling import unlevelled
from eigenliquid.model.training.planning import plan_for
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.targets import targets_of

RATE, TIME = 8000, np.arange(4000) / 8000


def planned(pitches, sizes, *, steady=False):
    """Two classes of tones, each about so loud."""
    rng, names = np.random.default_rng(0), np.arange(12) % 2
    shape = 1 if steady else np.exp(-(((TIME - 0.25) / 0.06) ** 2))
    sounds = [
        sizes[name] * rng.uniform(0.8, 1.2) * shape * np.sin(2 * np.pi * pitches[name] * TIME)
        for name in names
    ]
    samples = Samples.of_series([np.rint(x + rng.normal(0, 1, (1, len(x)))) for x in sounds])
    return samples, plan_for(samples, targets_of(names, None), Recipe(sound_rate=RATE))


@pytest.mark.parametrize(
    ("pitches", "sizes", "steady", "expected"),
    [
        ((400, 1500), (3000, 3000), False, True),
        ((400, 1500), (1000, 8000), False, True),  # one was recorded from further away
        ((400, 400), (1000, 8000), False, False),  # a soft knock and a hard one
        ((400, 1500), (3000, 3000), True, False),  # a machine
    ],
)
def test_sound_is_levelled_unless_its_loudness_may_be_its_class(pitches, sizes, steady, expected):
    assert planned(pitches, sizes, steady=steady)[1].levelled == expected


@pytest.mark.parametrize("hop", [0, 2])
def test_training_gets_the_chips_frames_and_the_banks(hop):
    samples, plan = planned((400, 1500), (3000, 3000))
    (framing,), encoder = framings(samples, plan), Encoder(origin=np.zeros(1), step=np.ones(1))
    words = encoder.encode(samples.values)
    raw = replace(samples, values=words)
    if hop:
        timing = replace(framing.timing, hop=hop, frames=8, max_frames=8, longest_seen=0)
        framing = framing._replace(timing=timing)
        raw = Samples.of_log(words, 8 * framing.stride, hop * framing.stride).take(
            np.r_[:20, 40:60]
        )
    frames, front_end = framing.frames(encoder, raw), framing.front_end(encoder)
    assert np.array_equal(frames.values, frames_of(front_end, hop, raw).values)
    bare = frames_of(replace(front_end, level=None), hop, raw)
    assert np.array_equal(unlevelled(frames.take([3])).frames(0), bare.frames(3))
