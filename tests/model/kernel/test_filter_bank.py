from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import filter_bank
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.liquid.random_design import random_bank
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import band_energies, halved, logarithm
from eigenliquid.model.stages.front_end import FrontEnd


@pytest.mark.parametrize(("stride", "loudest"), [(1, 3), (5, 3000), (8, 2), (16, 32767)])
def test_frames_are_the_specification_s(stride, loudest):
    rng = np.random.default_rng(stride)
    halvings = np.repeat([3, 2, 1, 0], [1, 9, 4, 5]) * (stride >= 8)
    bank = replace(random_bank(rng, 19, stride), halvings=halvings)
    readings = rng.choice([-loudest - 1, 0, loudest], (403, 2)).astype(np.int16)
    expected = band_energies(bank, readings)

    np.testing.assert_array_equal(filter_bank.RunningBank(bank, 2).feed(readings), expected)
    detuned = replace(bank, sine=bank.sine - 20)
    assert (filter_bank.RunningBank(detuned, 2).feed(readings) != expected).any()


def test_the_logarithm_is_exact_at_powers_of_two_and_straight_between():
    assert logarithm(np.array([8, 9, 1024, 1536, 2047])).tolist() == [*(48, 50, 160, 168, 175)]


def test_every_filter_comes_to_rest_after_the_loudest_noise():
    rng = np.random.default_rng(0)
    halvings = np.repeat([3, 2, 1, 0], 16)
    bank = filter_bank.RunningBank(replace(random_bank(rng, 64, 1024), halvings=halvings), 1)
    loud = bank.feed(rng.choice([-32768, 32767], (4096, 1)).astype(np.int16))
    quiet = bank.feed(np.zeros((480 * 1024, 1), np.int16))
    floor = logarithm(np.array(1024 << 3))
    assert loud.max() >= 16 * 29
    assert (quiet[-1] == floor).all()


def test_windows_of_a_run_share_their_frames_and_a_break_starts_afresh():
    rng = np.random.default_rng(1)
    bank, log = random_bank(rng, 3, 4), rng.integers(-999, 999, (100, 1), np.int16)
    channels = np.ones(log.shape[1])
    front_end = FrontEnd(encoder=Encoder(origin=channels, step=channels), bank=bank)
    frames = frames_of(front_end, 2, Samples(log, np.array([0, 8, 50]), np.full(3, 12)))
    np.testing.assert_array_equal(frames.frames(1), band_energies(bank, log)[2:5])
    np.testing.assert_array_equal(frames.frames(2), band_energies(bank, log[50:62]))


def test_an_unstable_filter_is_refused():
    bank = random_bank(np.random.default_rng(0), 1, 4)
    with pytest.raises(InputError, match="unit circle"):
        replace(bank, cosine=np.array([23171]), sine=np.array([23171]))


@pytest.mark.parametrize(
    ("halvings", "cause"),
    [([2, 0], "rate of the next"), ([1, 1], "rate of the next"), ([1, 0], "whole number")],
)
def test_rates_that_the_chip_cannot_keep_are_refused(halvings, cause):
    with pytest.raises(InputError, match=cause):
        replace(random_bank(np.random.default_rng(0), 2, 3), halvings=np.array(halvings))


@pytest.mark.parametrize(("pitch", "least", "most"), [(0.21, -0.2, 0.1), (0.3, -99, -30)])
def test_halving_keeps_the_lower_half_of_the_spectrum(pitch, least, most):
    tone = (1e6 * np.sin(2 * np.pi * pitch * np.arange(300))).astype(np.int64)
    assert least < 20 * np.log10(halved(tone)[50:].std() / tone.std()) < most
