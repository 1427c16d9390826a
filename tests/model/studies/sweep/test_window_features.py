import numpy as np
import pytest
from scipy import stats

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.studies.sweep import window_features as features

NOISE = np.random.default_rng(0).exponential(2, (3, 4, 500))


def test_moments_are_scipys():
    kurtosis = stats.kurtosis(NOISE, axis=-1, fisher=False)
    expected = [NOISE.mean(-1), np.log(NOISE.std(-1)), stats.skew(NOISE, axis=-1), np.log(kurtosis)]
    np.testing.assert_allclose(features.moments(NOISE), np.stack(expected, -1), atol=1e-3)


def test_emg_features_are_those_worked_out_from_their_definitions():
    window = 100 + np.array([[[1.0, 3, -1, -2, -3, 2]]])
    expected = [np.log(12 / 6), np.log(13 / 6), 2 / 6, 2 / 6]
    np.testing.assert_allclose(features.emg_features(window)[0, 0], expected, atol=1e-3)


@pytest.mark.parametrize("length", [200, 1000])
def test_a_tones_power_falls_in_its_band(length):
    tone = 3 * np.sin(2 * np.pi * 8.5 / 32 * np.arange(length))
    powers = np.exp(2 * features.log_band_powers(tone[None, None])[0, 0])
    assert powers.argmax() == 11  # the ninth of 16 even bands, of which the first is cut in four
    assert 2 * powers.max() == pytest.approx(tone.var(), rel=0.01)


def test_correlations_are_numpys_and_few_even_for_many_channels():
    every = np.corrcoef(NOISE[0])[np.triu_indices(4, 1)]
    np.testing.assert_allclose(np.sort(features.correlations(NOISE)[0]), np.sort(every))
    assert features.correlations(np.ones((1, 1024, 5))).shape == (1, 1023)


def test_a_samples_row_is_finite_and_its_own_at_any_length():
    cases = [NOISE[0], NOISE[1, :, :1], np.zeros((4, 7)), NOISE[2, :, :2], NOISE[1]]
    rows = features.window_features(Samples.of_series(cases))
    assert np.isfinite(rows).all()
    for row, case in zip(rows, cases, strict=True):
        np.testing.assert_allclose(row, features.window_features(Samples.of_series([case]))[0])
