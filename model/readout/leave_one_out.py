"""Leave-one-out scores of ridge regression on classes or on a number, in closed form.

They give quick, smooth stand-ins for a readout's error, used to compare liquids and dimensions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.special import softmax

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.readout.time_resolved import Labelling

_RIDGES = np.logspace(-4, 1.5, 12)  # times the mean energy of a state
_SHARPNESS = 10  # turns scores near 0 and 1 into logits
_LEAST_CHANCE = 0.01  # one wrong label must not decide


class _Problem(NamedTuple):
    """The labelled rows and their targets, centred and weighted."""

    rows: Floats
    targets: Floats
    share: Floats  # of the weight, which is also the intercept's leverage
    members: Floats  # one-hot classes, or a column of numbers


def least_loss(states: Floats, labelling: Labelling) -> float:
    """The cross-entropy at the best ridge.

    Unlike the squared error, it does not hold it against a liquid when a class wins by too much.
    """
    problem = _problem(states, labelling)
    losses = []
    for _, residuals in _ridge_path(problem):
        scores = problem.members - residuals / np.sqrt(problem.share)[:, None]
        right = (softmax(_SHARPNESS * scores, axis=1) * problem.members).sum(axis=1)
        losses.append(-problem.share @ np.log((right + _LEAST_CHANCE) / (1 + _LEAST_CHANCE)))
    return min(losses)


def least_squared_error(
    states: Floats, labelling: Labelling, values: Floats
) -> tuple[float, float]:
    """A number's mean squared error at the best ridge, and that ridge over the mean variance."""
    problem = _problem(states, labelling, values)
    error, ridge = min(((left**2).sum(), ridge) for ridge, left in _ridge_path(problem))
    return float(error), float(ridge / ((problem.rows**2).sum() / states.shape[1] or 1))


def errors_by_dimension(
    states: Floats, basis: Floats, labelling: Labelling, values: Floats | None = None
) -> Floats:
    """The squared error as an orthonormal basis gains one column after another."""
    whole = _problem(states, labelling, values)
    _, ridge = min(((residuals**2).sum(), ridge) for ridge, residuals in _ridge_path(whole))
    rows, targets, leverage = whole.rows @ basis, whole.targets, whole.share
    lower = cholesky(rows.T @ rows + ridge * np.eye(basis.shape[1]), lower=True)
    fitted, errors = np.zeros_like(targets), []
    for direction in solve_triangular(lower, rows.T, lower=True):
        fitted += np.outer(direction, direction @ targets)
        leverage = leverage + direction**2
        errors.append((_left_out(targets - fitted, leverage) ** 2).sum())
    return np.array(errors)


def _problem(states: Floats, labelling: Labelling, values: Floats | None = None) -> _Problem:
    labelled = labelling.weight > 0
    share = labelling.weight[labelled] / labelling.weight.sum()
    wanted = np.eye(labelling.classes)[labelling.index] if values is None else values[:, None]
    rows, members = states[labelled], wanted[labelled]
    root = np.sqrt(share)[:, None]
    return _Problem(
        root * (rows - share @ rows), root * (members - share @ members), share, members
    )


def _ridge_path(problem: _Problem) -> Iterator[tuple[float, Floats]]:
    """Each ridge, with the residual of every sample in a fit without it."""
    energy, directions = _principal_directions(problem.rows)
    projected, squares = directions.T @ problem.targets, directions**2
    for ridge in _RIDGES * ((energy.sum() / problem.rows.shape[1]) or 1):
        kept = energy / (energy + ridge)
        fitted = directions @ (kept[:, None] * projected)
        yield ridge, _left_out(problem.targets - fitted, problem.share + squares @ kept)


def _principal_directions(rows: Floats) -> tuple[Floats, Floats]:
    """Squared singular values and left vectors, from the smaller Gram matrix: an SVD is slower."""
    tall = len(rows) > rows.shape[1]
    energy, vectors = eigh(rows.T @ rows if tall else rows @ rows.T, driver="evd")
    keep = energy > 1e-10 * energy.max()
    energy, vectors = energy[keep], vectors[:, keep]
    return energy, rows @ vectors / np.sqrt(energy) if tall else vectors


def _left_out(residuals: Floats, leverage: Floats) -> Floats:
    return residuals / np.maximum(1 - leverage, 1e-9)[:, None]
