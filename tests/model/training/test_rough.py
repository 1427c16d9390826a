import numpy as np
import pytest

from eigenliquid.model.kernel.filter_bank import amplitudes_of, words_of
from eigenliquid.model.stages.filter_bank import band_energies, logarithm
from eigenliquid.model.training.bands import design_bank, mel_edges
from eigenliquid.model.training.tuning import rough

BANK = design_bank(mel_edges(16, 16_000), 256)
OCTAVE = 16


def test_adding_powers_gives_the_frames_of_a_real_mixture():
    rng = np.random.default_rng(0)
    hiss = rng.normal(0, 300, (2048, 1))
    rumble = np.convolve(rng.normal(0, 100, 2048), np.ones(16), "same")[:, None]
    first, second, both = (band_energies(BANK, np.rint(x)) for x in (hiss, rumble, hiss + rumble))
    added = np.hypot(amplitudes_of(BANK, first), amplitudes_of(BANK, second))
    assert np.abs(words_of(BANK, added) - both).mean() < OCTAVE / 8
    assert np.abs(first - both).mean() > OCTAVE / 2


def burst(samples):
    frames = np.full((samples, 60, 16), logarithm(np.array(2048)))
    frames[:, 20:40] += 10 * OCTAVE
    return frames


def test_each_sample_gets_its_own_gain_noise_and_echo():
    found = rough.roughened(burst(400), BANK, np.random.default_rng(0))
    decibels = 10 * np.log10(np.square(amplitudes_of(BANK, found)).sum(axis=2))
    before, loud, after = (
        np.median(decibels[:, part], axis=1) for part in np.s_[:20, 20:40, 40:43]
    )
    assert np.ptp(np.quantile(loud, [0.02, 0.98])) == pytest.approx(42, abs=6)
    assert np.quantile(loud - before, [0.05, 0.95]) == pytest.approx([7, 38], abs=5)
    assert 0.15 < np.mean(after > before + 10) < 0.5


def test_another_voice_moves_each_formant_by_itself_and_not_far():
    frames = burst(300)
    frames[:, 20:40, [3, 11]] += 4 * OCTAVE
    found = rough.roughened(frames, BANK, np.random.default_rng(0))[:, 20:40].mean(axis=1)
    low, high = found[:, :8].argmax(axis=1) - 3, found[:, 8:].argmax(axis=1) - 3
    assert np.mean((abs(low) <= 1) & (abs(high) <= 1)) > 0.9
    assert 0.12 < np.mean(low != high) < 0.5


def test_ambient_data_is_mixed_in():
    whistle = burst(1)[0, :20]
    whistle[:, 9] += 10 * OCTAVE

    def share_that_whistles(noise):
        quiet = rough.roughened(burst(200), BANK, np.random.default_rng(0), noise)[:, :20]
        return np.mean((quiet[..., 9] - quiet[..., 8]).min(axis=1) > OCTAVE)

    assert share_that_whistles(None) == 0
    assert share_that_whistles(whistle) == pytest.approx(0.38, abs=0.1)


def test_some_noise_is_a_crowd_with_no_pauses_although_each_voice_has_them():
    talk = burst(1)[0, :40]
    talk[20:, 9] += 5 * OCTAVE
    found = rough.roughened(burst(400), BANK, np.random.default_rng(0), talk)[:, :20]
    has_its_colour = (found[..., 9] - found[..., 4]) > 3 * OCTAVE
    assert np.mean(has_its_colour.all(axis=1)) == pytest.approx(0.3, abs=0.08)
