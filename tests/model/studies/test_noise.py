import numpy as np
import pytest
from scipy.stats import norm

from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.studies import noise


def test_accuracy_follows_the_chance_that_noise_flips_a_weight(monkeypatch):
    monkeypatch.setattr(noise, "DRAWS", 400)
    readout = Readout(basis=np.eye(1), weights=np.array([[0.0], [1]]), bias=np.zeros(2), strength=0)
    table = noise.accuracy_under_noise(readout, np.ones((1, 1)), np.array([1]), seed=0)
    uniform, normal = (table[table.noise == kind] for kind in ("uniform", "normal"))
    assert uniform.phi.tolist() == pytest.approx(np.linspace(0, 1, 11))
    assert (uniform.accuracy == 1).all()  # uniform noise never changes a sign
    keeps_its_sign = norm.cdf((1 - normal.phi) / (2 * normal.phi))
    np.testing.assert_allclose(normal.accuracy, keeps_its_sign, atol=0.08)
