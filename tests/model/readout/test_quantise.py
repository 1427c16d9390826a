import numpy as np
import pytest

from eigenliquid.model.readout.paper import normalise_and_round, quantisation_scale
from eigenliquid.model.readout.quantise import quantise


def score_error(states, weights, rounded):
    errors = states @ (weights - rounded).T
    return np.sqrt(errors.var(axis=1).mean())  # what all classes share moves no decision


@pytest.mark.parametrize("bits", [2, 3, 4, 8])
def test_error_feedback_moves_scores_far_less_than_plain_rounding(bits):
    rng = np.random.default_rng(bits)
    states = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 32)) + rng.normal(0, 0.1, (400, 32))
    weights = rng.normal(size=(3, 32))
    codes, scale = quantise(weights, states.T @ states, bits)
    plain = normalise_and_round(weights, bits) / quantisation_scale(weights, bits)

    assert -(2 ** (bits - 1)) <= codes.min() and codes.max() < 2 ** (bits - 1)
    assert score_error(states, weights, scale * codes) < score_error(states, weights, plain) / 3


def test_weights_that_decide_nothing_become_zeros():
    codes, _ = quantise(np.ones((2, 5)), np.zeros((5, 5)), 4)
    assert not codes.any()
