"""Leave-one-out errors of ridge regression on the classes, in closed form.

They are quick, smooth stand-ins for a readout's error, used to compare liquids and dimensions.
Each is a share of the error of predicting the class frequencies, so tasks can be averaged.
"""

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.readout.time_resolved import Labelling

_RIDGES = np.logspace(-4, 1.5, 12)  # times the mean energy of a state


def best_ridge(states: Floats, labelling: Labelling) -> tuple[float, float]:
    """The least error over a range of ridges, and the ridge that gives it."""
    rows, targets, share = _centred(states, labelling)
    energy, directions = _principal_directions(rows)
    projected, squares = directions.T @ targets, directions**2
    ridges = _RIDGES * ((energy.sum() / states.shape[1]) or 1)
    errors = []
    for ridge in ridges:
        kept = energy / (energy + ridge)
        fitted = directions @ (kept[:, None] * projected)
        errors.append(_error(targets, fitted, share + squares @ kept))
    return min(errors), float(ridges[np.argmin(errors)])


def errors_by_dimension(states: Floats, basis: Floats, labelling: Labelling) -> Floats:
    """The error as an orthonormal basis gains one column after another."""
    _, ridge = best_ridge(states, labelling)
    rows, targets, leverage = _centred(states @ basis, labelling)
    lower = cholesky(rows.T @ rows + ridge * np.eye(basis.shape[1]), lower=True)
    fitted, errors = np.zeros_like(targets), []
    for direction in solve_triangular(lower, rows.T, lower=True):
        fitted += np.outer(direction, direction @ targets)
        leverage = leverage + direction**2
        errors.append(_error(targets, fitted, leverage))
    return np.array(errors)


def _principal_directions(rows: Floats) -> tuple[Floats, Floats]:
    """Squared singular values and left vectors, from the smaller Gram matrix: an SVD is slower."""
    tall = len(rows) > rows.shape[1]
    energy, vectors = eigh(rows.T @ rows if tall else rows @ rows.T, driver="evd")
    keep = energy > 1e-10 * energy.max()
    energy, vectors = energy[keep], vectors[:, keep]
    return energy, rows @ vectors / np.sqrt(energy) if tall else vectors


def _centred(states: Floats, labelling: Labelling) -> tuple[Floats, Floats, Floats]:
    """The labelled rows and their targets, centred and weighted, and the intercept's leverage."""
    labelled = labelling.weight > 0
    share = labelling.weight[labelled] / labelling.weight.sum()
    rows, targets = states[labelled], np.eye(labelling.classes)[labelling.index[labelled]]
    root = np.sqrt(share)[:, None]
    return root * (rows - share @ rows), root * (targets - share @ targets), share


def _error(targets: Floats, fitted: Floats, leverage: Floats) -> float:
    left_out = (targets - fitted) / np.maximum(1 - leverage, 1e-9)[:, None]
    return float((left_out**2).sum() / ((targets**2).sum() or 1))
