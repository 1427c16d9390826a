import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.specification import result_packet
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.front_end import frames_heard
from eigenliquid.model.stages.level import LevelControl
from eigenliquid.model.stages.sleep import Sleep, Stillness, hops_heard
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.bands import design_bank, mel_edges, sleep_for

TIMING = Timing(steps_per_frame=8, frames=4, max_frames=4, hop=2, bins=2, continuous=True)


def sleeper():
    design = random_design(np.random.default_rng(0), channels=1, bands=2, stride=4, timing=TIMING)
    bank = design_bank(mel_edges(2, 8000), 4)
    return design.replace(bank=bank, level=LevelControl(), sleep=Sleep(patience=2, shift=8))


def two_bursts():
    """16 hops, of which the first and the twelfth end in noise."""
    readings = np.zeros((128, 1), np.int16)
    readings[4:8, 0] = readings[92:96, 0] = [9000, -7000, 2000, 5000]
    return readings


def test_a_hop_is_left_out_only_if_neither_it_nor_the_last_few_stirred():
    loudness = np.array([[500, 500], [500, 515], [484, 499], [499, 499], [499, 515], [500, 500]])
    heard, _ = hops_heard(Sleep(patience=1, shift=4), loudness, Stillness(usual=500, hops=0))
    assert heard.tolist() == [True, False, False, False, True, True]


@pytest.mark.parametrize(("slope", "stirs"), [(1, False), (5, True)])
def test_a_slow_drift_is_followed_and_a_quick_one_stirs(slope, stirs):
    loudness = 500 + slope * np.arange(80).reshape(-1, 2)
    assert hops_heard(Sleep(patience=1, shift=6), loudness, Stillness(500))[0][-1] == stirs


def test_every_window_has_the_result_of_the_frames_that_were_heard():
    design, readings = sleeper(), two_bursts()
    heard = [frames_heard(design.front_end, 2, readings[:end]) for end in range(16, 129, 8)]
    expected = [result_packet(design, frames) for frames in heard]
    assert len(heard[-1]) < 28 and len(heard[-1]) > len(heard[8])

    stream = golden.Stream(design)
    pieces = [stream.feed(piece).words() for piece in np.split(readings, [3, 40, 70, 75, 100])]
    assert np.vstack(pieces).tolist() == expected
    assert golden.decide(design, Samples.of_log(readings, 16, 8)).words().tolist() == expected


def test_the_liquids_are_seen_to_be_silent_while_they_sleep():
    spikes = golden.Stream(sleeper()).watch(two_bursts()).spikes
    by_hop = spikes.reshape(16, -1).any(axis=1)
    assert by_hop[11] and not by_hop[10]


def listener():
    timing = Timing(steps_per_frame=8, frames=16, max_frames=16, hop=8, bins=2, continuous=True)
    design = random_design(np.random.default_rng(0), channels=1, bands=16, timing=timing)
    design = design.replace(bank=design_bank(mel_edges(16, 16000), 256))
    return design.replace(sleep=sleep_for(design))


def heard_of(design, sound):
    readings = sound.round().astype(np.int16).reshape(1, -1)
    return golden.frames_heard(design, Samples.of_series([readings]))


def test_after_a_near_word_the_room_is_back_at_its_level_before_the_liquids_sleep():
    sound = np.random.default_rng(0).normal(0, 8, (100, 2048))
    sound[10:14] *= 50
    heard = heard_of(listener().replace(level=LevelControl()), sound)
    assert len(heard) < 80 * 8
    assert heard[-16:].mean() == pytest.approx(heard[16:80].mean(), abs=4)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_sound_3_db_above_the_room_wakes_the_liquids_however_quiet_the_room(size):
    design = listener()
    room = np.random.default_rng(0).normal(0, 4 * size, (120, 2048))
    sound = room.copy()
    sound[-1, -512:] *= 2**0.5
    assert len(heard_of(design, sound)) == len(heard_of(design, room)) + design.timing.hop


def test_liquids_that_start_each_window_from_rest_cannot_sleep():
    with pytest.raises(InputError, match="continuous"):
        sleeper().replace(timing=Timing(steps_per_frame=8, frames=4, max_frames=4, hop=2, bins=2))
