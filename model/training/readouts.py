"""The float stage: the Laplacian basis, its dimension, and a readout per task within it."""

from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.readout import leave_one_out, logistic, paper
from eigenliquid.model.readout.eigenmap import laplacian_eigenmap
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.states import States
from eigenliquid.model.training.targets import spread_sample

_CHOOSING_SAMPLES = 5000
_TOLERANCE = 0.005  # the rise in error that a smaller dimension may cost


def choose_basis(states: States, recipe: Recipe) -> Floats:
    """F: the leading Laplacian eigenvectors, (states, dimension). The recipe is resolved."""
    if recipe.readout == "least-squares":
        basis = paper.eigenmap_of(states.moments, recipe.percentile, recipe.similarity).embedding
    else:
        centred = states.rates - states.rates.mean(axis=0)
        eigenmap = laplacian_eigenmap(centred.T @ centred, recipe.percentile, recipe.similarity)
        # Each leading part spans what it did, and orthonormal columns round better.
        basis = np.linalg.qr(eigenmap.basis).Q

    if recipe.dimension == "hannan-quinn":
        return basis[:, : paper.hannan_quinn_dimension(states.moments, basis, recipe.tikhonov)]
    if recipe.dimension == "cross-validation":
        return basis[:, : _validated_dimension(states, np.linalg.qr(basis).Q)]
    dimension = int(recipe.dimension or 0)
    check_range("The dimension", dimension, 1, len(basis))
    return basis[:, :dimension]


def fit_readouts(
    states: States, basis: Floats, recipe: Recipe, like: Sequence[Readout] | None = None
) -> list[Readout]:
    """A readout per task in any basis. `like` lends its regularisation, to save choosing again."""
    if recipe.readout == "least-squares":
        return [
            Readout(
                basis=basis,
                weights=paper.least_squares(equations, basis, recipe.tikhonov).T,
                bias=np.zeros(equations.labelling.classes),
                strength=0.0,
            )
            for equations in states.moments.tasks
        ]
    readouts = []
    for task, labelling in enumerate(states.labellings):
        if like is None:
            some = spread_sample([labelling], _CHOOSING_SAMPLES)
            strength = logistic.choose_strength(states.rates[some], labelling.take(some), basis)
        else:
            strength = like[task].strength
        readouts.append(logistic.fit_logistic(states.rates, labelling, basis, strength))
    return readouts


def _validated_dimension(states: States, basis: Floats) -> int:
    """The smallest dimension that every task finds as good as its best."""
    enough = 1
    for labelling in states.labellings:
        some = spread_sample([labelling], _CHOOSING_SAMPLES)
        errors = leave_one_out.errors_by_dimension(states.rates[some], basis, labelling.take(some))
        enough = max(enough, int(np.argmax(errors <= errors.min() * (1 + _TOLERANCE))) + 1)
    return enough
