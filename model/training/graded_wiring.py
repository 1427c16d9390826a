"""Drawing a liquid with graded inputs, in which each neuron is a short filter with a threshold.

A neuron weighs a few of a signal's changes over similar lags, and fires hard while the sum is above
a level drawn from the data. Its count is then close to the share of time spent above that level.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.liquid.lattice import BIAS_UNIT, LINK_UNIT, InputFilters, Liquid, draw_links
from eigenliquid.model.stages.scaler import CODES_PER_DEVIATION, Scaler
from eigenliquid.model.training.wiring import LINK_CURRENT, ONSET

LARGEST_WEIGHT = signed_range(formats.GRADED_WEIGHT_BITS)[1]
LARGEST_LINK = signed_range(formats.LATTICE_WEIGHT_BITS)[1]
LARGEST_BIAS = signed_range(formats.GRADED_BIAS_BITS)[1] * BIAS_UNIT

_DRIVE = 1000.0  # the standard deviation of the current that the inputs cause
_THRESHOLD_QUANTILES = (0.4, 0.99)  # of that current, at which firing starts
_SLOWEST_FRAMES = 3.0  # time constant of an input filter
_MOST_TAPS = 8
_MOST_CHANNELS = 3  # that one neuron hears
_NOISE = 0.01  # a variance below this, in a sum of inputs, is mostly the codes' rounding
_STATISTICS_FRAMES = 8192


@dataclass(frozen=True, kw_only=True)
class GradedStyle:
    """The character of a liquid with graded inputs."""

    levels: float  # the share of neurons that hear channels' levels, and not their changes


def draw_graded_liquid(
    lattice: tuple[int, int],
    style: GradedStyle,
    scaler: Scaler,
    codes: Floats,
    rng: np.random.Generator,
) -> Liquid:
    """A liquid for the scaler's inputs, of which `codes` (frames, inputs) are a sample."""
    rows, columns = lattice
    neurons = rows * columns
    excitatory, signs = draw_links(rows, columns, rng)
    codes = codes[:: max(len(codes) // _STATISTICS_FRAMES, 1)]
    covariance = np.atleast_2d(np.cov(codes.T))
    weights = np.zeros((neurons, len(covariance)), np.int64)
    for row in weights:
        taps = _draw_taps(scaler, style, rng)
        row[taps] = _draw_weights(covariance[np.ix_(taps, taps)], rng)

    sums = np.sort(codes @ weights.T * CODES_PER_DEVIATION, axis=0)
    rank = (rng.uniform(*_THRESHOLD_QUANTILES, neurons) * len(sums)).astype(int)
    threshold = sums[rank, np.arange(neurons)]
    # Both the gain and the bias that goes with it must fit the chip.
    gain = 1 / np.maximum(
        np.maximum(sums.std(axis=0), 1) / _DRIVE, np.abs(threshold) / (LARGEST_BIAS - ONSET)
    )
    retention = 1 - _SLOWEST_FRAMES ** -rng.random(neurons)
    filters = InputFilters.of(InputFilters(gain=gain, retention=retention).quantised())
    levels = np.rint(rng.uniform(*LINK_CURRENT, signs.shape) / LINK_CURRENT[1] * LARGEST_LINK)
    return Liquid(
        rows=rows,
        columns=columns,
        excitatory=excitatory,
        input_weights=weights,
        lattice_weights=signs * levels * LINK_UNIT,
        gain=np.full(neurons, LINK_CURRENT[1] / LARGEST_LINK / LINK_UNIT),
        bias=ONSET - filters.gain * threshold,
        decay=np.full(neurons, formats.DECAY_SHIFTS[0]),
        graded=filters,
    )


def _draw_taps(scaler: Scaler, style: GradedStyle, rng: np.random.Generator) -> Integers:
    """The inputs that a neuron hears: a few channels, at multiples of one dilation."""
    lag, channels = scaler.lag, np.unique(scaler.channel)
    heard = rng.permutation(channels)[: rng.integers(1, _MOST_CHANNELS, endpoint=True)]
    if rng.random() < style.levels or not lag.any():
        suitable = (lag == 0) | (lag == rng.choice(lag))
    else:
        # The shortest lag that is a multiple of the dilation always qualifies.
        dilations = np.unique(lag & -lag)[1:]
        dilation = rng.choice(dilations[(4 * dilations <= lag.max()) | (dilations == dilations[0])])
        suitable = (lag > 0) & (lag % dilation == 0)
        suitable &= lag <= max(_MOST_TAPS * dilation, lag[suitable].min())
    taps = np.flatnonzero(suitable & np.isin(scaler.channel, heard))
    return rng.permutation(taps)[: rng.integers(1, _MOST_TAPS, endpoint=True)]


def _draw_weights(covariance: Floats, rng: np.random.Generator) -> Integers:
    """A direction after whitening. Neighbouring lags are alike, and would give only their slope."""
    variances, axes = eigh(covariance)
    direction = axes @ (rng.normal(size=len(axes)) / np.sqrt(variances + _NOISE))
    return np.rint(direction / np.abs(direction).max() * LARGEST_WEIGHT).astype(np.int64)
