import numpy as np
import pytest
from scipy import sparse

from eigenliquid.model import InputError
from eigenliquid.model.esn.network import EchoNetwork, spectral_radius


def network(seed=0, **options):
    defaults = {"units": 30, "channels": 2, "radius": 0.8, "input_scaling": 1.0}
    return EchoNetwork.random(np.random.default_rng(seed), **defaults | options)


@pytest.mark.parametrize(("units", "seed"), [(1, 0), (30, 0), (300, 0), (300, 1), (300, 2)])
def test_weights_are_scaled_to_the_spectral_radius(units, seed):
    eigenvalues = np.linalg.eigvals(network(seed, units=units).weights.toarray())
    assert np.abs(eigenvalues).max() == pytest.approx(0.8, rel=1e-6)


@pytest.mark.parametrize("size", [0.0, 0.5])
def test_the_radius_is_found_when_all_eigenvalues_are_equally_large(size):
    ring = sparse.csr_array(size * np.roll(np.eye(210), 1, axis=0))
    assert spectral_radius(ring) == pytest.approx(size)


def test_a_radius_far_below_the_size_of_the_weights_is_found():
    chain = sparse.csr_array(np.eye(210, k=1) + np.diag(np.r_[0.1, np.zeros(209)]))
    assert spectral_radius(chain) == pytest.approx(0.1)


def test_states_follow_the_state_equation():
    echo, drive = network(bias_scaling=0.3), np.random.default_rng(1).normal(size=(20, 2))
    state = np.zeros(30)
    for frame, ours in zip(drive, echo.run(drive), strict=True):
        state = np.tanh(echo.input_weights @ frame + echo.weights @ state + echo.bias)
        np.testing.assert_allclose(ours, state, atol=1e-12)


def test_diverging_states_are_an_error():
    with pytest.raises(InputError, match="states diverged"):
        network(activation="identity", radius=9).run(np.ones((500, 2)))
