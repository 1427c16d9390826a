import numpy as np
import pytest
from scipy.signal import lfilter

from eigenliquid.model import InputError, LiquidClassifier
from eigenliquid.model.kernel.filter_bank import RunningBank
from eigenliquid.model.training import bands
from eigenliquid.model.training.recipe import Recipe
from helpers.signals import tones


def float_bank(bank, signal):
    """Log energies from SciPy's filters in floating point, in the words' units."""
    words = []
    for cosine, sine, gain in np.array([bank.cosine, bank.sine, bank.gain]).T / 2**15:
        zeros, poles = np.array([0, 1, 0, -1]) * gain * sine, [1, -2 * cosine, cosine**2 + sine**2]
        size = np.abs(lfilter(zeros, poles, lfilter(zeros, poles, 64.0 * signal))) / 4
        energy = lfilter([1], [1, -0.25], size.reshape(-1, bank.stride).sum(axis=1))
        words.append(16 * np.log2(energy + 8 * bank.stride))
    return np.array(words).T


def test_the_integer_bank_is_within_its_logarithm_s_error_of_floating_point():
    bank = bands.design_bank(bands.mel_edges(16, 16000), 256, multirate=False)
    signal = np.random.default_rng(0).normal(0, 3000, 4096).astype(np.int16)
    words = RunningBank(bank, 1).feed(signal[:, None])
    assert np.abs(float_bank(bank, signal) - words).max() < 2.5
    assert np.abs(float_bank(bank, 1.2 * signal) - words).min() > 2.5


@pytest.mark.parametrize("size", [10, 3000])
def test_a_multirate_bank_is_within_2_db_of_one_at_the_full_rate(size):
    edges, signal = bands.mel_edges(16, 16000), np.random.default_rng(0).normal(0, size, 8192)
    bank, full = (bands.design_bank(edges, 256, multirate=each) for each in (True, False))
    words = RunningBank(bank, 1).feed(signal.round().astype(np.int16)[:, None])
    assert bank.halvings.tolist() == [3] * 4 + [2] * 4 + [1] * 4 + [0] * 4
    assert np.abs((float_bank(full, signal) - words).mean(axis=0)).max() < 2 * 16 / 6.02


@pytest.mark.parametrize(
    "edges",
    [bands.mel_edges(*sizes) for sizes in [(16, 16000), (5, 8000), (64, 48000)]]
    + [bands.even_edges(8)],
)
def test_a_full_scale_tone_is_loudest_in_its_own_band_and_at_one_level(edges):
    bank, found = bands.design_bank(edges, 512), []
    for pitch in edges[1:-1]:
        tone = (32767 * np.sin(2 * np.pi * pitch * np.arange(2048) + 0.3)).astype(np.int16)
        found.append(RunningBank(bank, 1).feed(tone[:, None])[-1])
    assert np.argmax(found, axis=1).tolist() == list(range(bank.bands))
    assert np.ptp(np.diag(found)) <= 2


@pytest.mark.parametrize(
    ("length", "options", "strides"),
    [
        (128, {}, [None]),
        (1024, {}, [None, 64]),
        (1024, {"epochs": 0}, [None]),
        (1024, {"preset": "paper"}, [None]),
        (1024, {"bank": 0, "sound_rate": 8000}, [None]),
        (1000, {"bank": 8, "hop": 500}, [50]),
        (1021, {"hop": 511}, [None]),
        (16000, {"sound_rate": 16000}, [256]),
    ],
)
def test_which_banks_are_tried(length, options, strides):
    recipe = Recipe(**options)
    banks = bands.banks_to_try(np.full(2, length), 1, recipe.hop, recipe)
    assert [bank and bank.stride for bank in banks] == strides


@pytest.mark.parametrize(("length", "even"), [(1024, True), (12000, False)])
def test_short_windows_of_a_sound_file_get_evenly_spaced_bands(length, even):
    (bank,) = bands.banks_to_try(np.array([length]), 1, 0, Recipe(sound_rate=12000))
    assert (np.ptp(np.diff(np.arctan2(bank.sine, bank.cosine))) < 1e-3) == even


@pytest.mark.parametrize(("length", "hop", "cause"), [(1, 0, "in time"), (1021, 511, "whole")])
def test_a_bank_that_cannot_be_is_refused(length, hop, cause):
    with pytest.raises(InputError, match=cause):
        bands.banks_to_try(np.array([length]), 1, hop, Recipe(bank=4))


@pytest.mark.slow
def test_a_bank_hears_tones_that_the_random_liquid_alone_does_not():
    (X, y), test = tones(45), tones(90, seed=1)
    options = {"lattice": (4, 4), "epochs": 0, "steps": 8, "random_state": 0}
    assert LiquidClassifier(bank=8, **options).fit(X, y).score(*test) > 0.9
    assert LiquidClassifier(**options).fit(X, y).score(*test) < 0.8
