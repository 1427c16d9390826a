import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.linear_model import Ridge

from eigenliquid.model.esn.network import EchoNetwork
from eigenliquid.model.studies.plasticity import tasks


def test_narma_follows_its_equation():
    u = np.random.default_rng(0).uniform(0, 0.5, 200)
    y = np.r_[0, tasks.narma(u)]
    for t in range(30, 200):
        wanted = 0.2 * y[t] + 0.04 * y[t] * y[t - 29 : t + 1].sum() + 1.5 * u[t - 29] * u[t] + 0.001
        assert y[t + 1] == pytest.approx(wanted)


def test_mackey_glass_obeys_its_differential_equation():
    x = tasks.mackey_glass(600)
    slope = (x[:-4] - 8 * x[1:-3] + 8 * x[3:-1] - x[4:]) / 12
    now, past = x[19:-2], x[2:-19]
    np.testing.assert_allclose(slope[17:], 0.2 * past / (1 + past**10) - 0.1 * now, atol=2e-4)
    assert np.ptp(x) > 0.8


@pytest.mark.parametrize("shape", [(), (3,)])
def test_the_readout_is_ridge_regression(shape):
    rng = np.random.default_rng(0)
    states, targets = rng.normal(2, 1, (300, 8)), rng.normal(5, 1, (300, *shape))
    theirs = Ridge(7.0).fit(states[tasks.WASHOUT : 260], targets[tasks.WASHOUT : 260])
    fitted, later = tasks.fit_and_predict(states, targets, 7.0, 260)
    np.testing.assert_allclose(fitted, theirs.predict(states[tasks.WASHOUT : 260]))
    np.testing.assert_allclose(later, theirs.predict(states[260:]))


def test_a_delay_line_remembers_as_many_past_inputs_as_it_has_links():
    line = EchoNetwork(np.eye(8, 1), sparse.csr_array(np.eye(8, k=-1)), np.zeros(8), "identity")
    noise = np.random.default_rng(0).uniform(-1, 1, 3000)
    assert tasks.memory_capacity(line, noise, 1000) == pytest.approx(7, abs=0.01)


def test_the_divergence_between_two_gaussians_has_its_closed_form():
    edges, target = tasks.target_shares("tanh", 0.0, 0.2)
    outputs = stats.norm(0.1, 0.2).ppf(np.linspace(0, 1, 50_002)[1:-1])[:, None]
    divergence = tasks.divergence(tasks.output_shares(outputs, edges), target)
    assert divergence == pytest.approx(0.1**2 / (2 * 0.2**2), rel=0.02)
