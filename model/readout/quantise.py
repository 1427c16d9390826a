"""Rounding weights so that the scores change as little as possible.

The cost of an error E = weights - scale * codes is trace(E' H E') over the classes, in the metric
H of the states. An error that all classes share costs nothing, as it cannot move the argmax.
"""

import numpy as np
from scipy.linalg import cholesky, lapack

from eigenliquid.model.contract.design import Floats, Integers
from eigenliquid.model.contract.formats import signed_range

_CLIPPINGS = np.geomspace(0.3, 1.3, 16)  # where the largest code falls, against the largest weight
_SHIFTS = np.linspace(-1, 1, 12, endpoint=False)  # of all classes together, in codes
_SWEEPS = 6
_BIAS_ONLY_SCALE = 1 / 64  # where all weights are zero, fine enough that the biases still decide


def quantise(weights: Floats, metric: Floats, bits: int) -> tuple[Integers, float]:
    """Codes for weights of shape (classes, states), and the scale that they share."""
    weights = weights - (weights.max(axis=0) + weights.min(axis=0)) / 2
    largest = np.abs(weights).max()
    if largest == 0:
        return np.zeros(weights.shape, np.int64), _BIAS_ONLY_SCALE
    metric = metric + 1e-6 * (np.trace(metric) or 1) / len(metric) * np.eye(len(metric))
    limits = signed_range(bits)
    scales = _CLIPPINGS * largest / (2 ** (bits - 1) - 0.5)
    targets = weights / scales[:, None, None]
    codes = _descend(_feed_errors_forward(targets, metric, limits), targets, metric, limits)
    errors = _unshared(targets - codes)
    best = np.argmin(scales**2 * ((errors @ metric) * errors).sum(axis=(1, 2)))
    return codes[best].astype(np.int64), float(scales[best])


def _feed_errors_forward(targets: Floats, metric: Floats, limits: tuple[int, int]) -> Floats:
    """Round one state at a time, the weightiest first, and let the rest make up for its error."""
    order = np.argsort(-np.diag(metric), kind="stable")
    inverse, _ = lapack.dpotri(cholesky(metric[np.ix_(order, order)]))  # its upper triangle
    spread = cholesky(inverse)
    codes, carried = np.zeros_like(targets), np.zeros((len(order), *targets.shape[:2]))
    for rank, state in enumerate(order):
        wanted = targets[..., state] - np.tensordot(spread[:rank, rank], carried[:rank], 1)
        codes[..., state] = _nearest(wanted, limits)
        carried[rank] = _unshared(wanted - codes[..., state]) / spread[rank, rank]
    return codes


def _descend(codes: Floats, targets: Floats, metric: Floats, limits: tuple[int, int]) -> Floats:
    """Coordinate descent: round each state again, given all the others."""
    errors = targets - codes
    for _ in range(_SWEEPS):
        before = codes.copy()
        for state, row in enumerate(metric):
            codes[..., state] = _nearest(codes[..., state] + errors @ row / row[state], limits)
            errors[..., state] = targets[..., state] - codes[..., state]
        if (codes == before).all():
            break
    return codes


def _nearest(wanted: Floats, limits: tuple[int, int]) -> Floats:
    """For each row of (scales, classes), the codes whose differences match it best."""
    middle = (wanted.max(axis=1, keepdims=True) + wanted.min(axis=1, keepdims=True)) / 2
    options = np.rint(wanted - middle - 0.5 + _SHIFTS[:, None, None]).clip(*limits)
    best = (options - wanted).var(axis=2).argmin(axis=0)
    return options[best, np.arange(len(wanted))]


def _unshared(errors: Floats) -> Floats:
    return errors - errors.mean(axis=1, keepdims=True)
