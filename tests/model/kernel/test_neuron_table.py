"""The tables that are kept between calls."""

from copy import deepcopy

import numpy as np
import pytest

from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design


@pytest.mark.parametrize(
    "array",
    [
        lambda layer: layer.network.lattice_weights,
        lambda layer: layer.network.graded.gain,
        lambda layer: layer.basis.weights,
    ],
)
def test_an_array_that_is_changed_in_place_changes_the_results(array):
    design = random_design(np.random.default_rng(0), layers=2, dimension=4, graded=True)
    raw = golden.make_vectors(design).raw
    before = golden.decide(design, raw).words()
    array(design.liquids[0])[:] = 0
    after = golden.decide(design, raw).words()
    assert (after != before).any()
    np.testing.assert_array_equal(after, golden.decide(deepcopy(design), raw).words())
