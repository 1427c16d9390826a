import numpy as np
import pytest

from eigenliquid.model.readout import paper
from eigenliquid.model.readout.time_resolved import Equations, Labelling, Moments, target_lead


def moments_of(z, index, weight=None):
    """Samples that hold the rows of `z` for 100 steps, with targets of 0 and 1."""
    weight = np.ones(len(z)) if weight is None else weight
    labelling = Labelling(classes=index.max() + 1, index=index, weight=weight)
    weighted = 100 * z.T * weight
    task = Equations(
        labelling=labelling, gram=weighted @ z, cross=weighted @ np.eye(labelling.classes)[index]
    )
    return Moments(gram=100 * z.T @ z, means=z, steps=np.full(len(z), 100), tasks=(task,))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_least_squares_is_the_pseudoinverse_even_of_dependent_columns(rng):
    z, index = rng.normal(size=(40, 6)), np.arange(40) % 3
    z[:, 5], z[:, 4] = z[:, 0], 0
    task = moments_of(z, index).tasks[0]
    for basis in (np.eye(6), rng.normal(size=(6, 3))):
        expected = np.linalg.pinv(z @ basis) @ np.eye(3)[index]
        np.testing.assert_allclose(paper.least_squares(task, basis), expected, atol=1e-10)


def test_tikhonov_equals_least_squares_with_rows_of_h_added(rng):
    z, index = rng.normal(size=(40, 6)), np.arange(40) % 3
    stacked = np.vstack([10 * z, 30 * np.eye(6)])
    expected = np.linalg.lstsq(stacked, np.vstack([10 * np.eye(3)[index], np.zeros((6, 3))]))[0]
    actual = paper.least_squares(moments_of(z, index).tasks[0], np.eye(6), 30)
    np.testing.assert_allclose(actual, expected)


def test_residuals_of_a_clear_win_a_tie_and_a_loss():
    outputs = np.array([[0.9, 0.2, 0.1], [0.5, 0.5, 0.5], [0.1, 0.9, 0.2]])
    residuals = paper.winner_takes_all_residuals(outputs, np.zeros(3, int), 0.05)
    np.testing.assert_allclose(residuals, [1 / 1.5, 10, 10])
    assert paper.residual_variance(np.array([1, 3.0])) == 5


def test_the_hannan_quinn_index_by_hand():
    penalty = 2 * (3 + 2) * np.log(np.log(1000)) / 1000
    index = paper.hannan_quinn_index(np.array([np.e, 1]), outputs=3, observations=1000)
    np.testing.assert_allclose(index, [1 + penalty, 2 * penalty])


@pytest.mark.parametrize("tikhonov", [0, 20])
def test_one_factorisation_gives_the_residuals_of_every_separate_fit(rng, tikhonov):
    z, index, basis = rng.normal(size=(40, 8)), np.arange(40) % 3, rng.normal(size=(8, 6))
    basis[:, 3] = basis[:, 1] * (tikhonov > 0)
    labelled = np.arange(40) % 5 > 0
    moments = moments_of(z, index, labelled * 1.0)
    nested = list(paper.residuals_by_dimension(moments, basis, tikhonov))
    assert len(nested) == 6
    for size, residuals in enumerate(nested, 1):
        part = basis[:, :size]
        outputs = z[labelled] @ part @ paper.least_squares(moments.tasks[0], part, tikhonov)
        least = paper.LEAST_LEAD * target_lead(100)
        expected = paper.winner_takes_all_residuals(outputs, index[labelled], least)
        np.testing.assert_allclose(residuals, expected, rtol=1e-6)


def test_hannan_quinn_stops_after_the_last_useful_direction(rng):
    z, index = rng.normal(size=(300, 12)), np.arange(300) % 2
    z[:, 0], z[:, 4] = 1, index + rng.normal(0, 0.05, 300)
    assert paper.hannan_quinn_dimension(moments_of(z, index), np.eye(12)) == 5


def test_rounding_fills_the_range_and_clips_its_top():
    weights = np.array([0.8, -0.8, 0.45, -0.11, 0.09])
    assert paper.normalise_and_round(weights, 3).tolist() == [3, -4, 2, -1, 0]
    assert paper.normalise_and_round(1e6 * weights, 3).tolist() == [3, -4, 2, -1, 0]
    assert not paper.normalise_and_round(np.zeros(3), 3).any()


@pytest.mark.parametrize(
    ("noise", "mean", "spread"), [("uniform", 3, 3 * 0.8 / 12**0.5), ("normal", 3 * 0.6, 3 * 0.8)]
)
def test_weight_noise_has_the_moments_that_its_equation_gives(rng, noise, mean, spread):
    weights = np.full(100_000, 3.0)
    assert (paper.noisy_weights(weights, 0, noise, rng) == weights).all()
    noisy = paper.noisy_weights(weights, 0.4, noise, rng)
    assert (noisy.mean(), noisy.std()) == pytest.approx((mean, spread), rel=0.02)


def test_the_condition_number_is_that_of_the_states_and_ignores_silent_neurons(rng):
    z = rng.normal(size=(30, 5))
    padded = np.pad(z, ((0, 0), (0, 2)))
    assert paper.condition_number(padded.T @ padded) == pytest.approx(np.linalg.cond(z))
