"""A linear readout's scores along a tape, which is far quicker than running each window alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.streams import Stream
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.readout.prior import WeightPrior
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import levelled
from eigenliquid.model.training.states import States, rates_of
from eigenliquid.model.training.tuning.readout import Linear

RUN = 64  # windows that are scored in one run of the liquid

_RIDGE = 0.1  # of a window's mean squared norm


def ridge(
    rates: Floats, labelling: Labelling, bins: int, used: NDArray[np.bool_] | bool = True
) -> Linear:
    """Towards 1 for the right class and 0 for the others. It is quick for a few windows."""
    used = used & (labelling.weight > 0)
    if not np.any(used):
        return Linear(np.zeros((rates.shape[1], labelling.classes)), np.zeros(labelling.classes))
    rates, wanted = rates[used], np.eye(labelling.classes)[labelling.index[used]]
    prior, mean = WeightPrior.of(rates, bins), rates.mean(axis=0)
    centred = prior.coloured(rates - mean)
    gram = centred @ centred.T
    gram += _RIDGE * (gram.diagonal().mean() or 1) * np.eye(len(gram))
    mixes = solve(gram, wanted - wanted.mean(axis=0), assume_a="pos")
    weights = prior.coloured(mixes.T @ centred).T
    return Linear(weights, wanted.mean(axis=0) - mean @ weights)


def quick_readout(states: States) -> Linear:
    """For every task that has a background. The others' scores are 0."""
    rates, bins = states.rates, states.reservoir.timing.bins
    return Linear.joined(
        [
            ridge(rates, replace(each.labelling, classes=each.outputs), bins, bool(each.background))
            for each in states.targets
        ]
    )


def scan(reservoir: Reservoir, windows: Samples, runs: Integers, readout: Linear) -> Floats:
    """The scores of windows that are a hop apart. Those outside the chosen `runs` are NaN."""
    scores = np.full((len(windows), len(readout.bias)), np.nan)
    for some in np.split(runs, range(WIDTH, len(runs), WIDTH)):
        which = (some[:, None] * RUN + np.arange(RUN)).ravel()
        inside = which < len(windows)
        found = _scores_of_runs(reservoir, windows, some, readout.weights)
        scores[which[inside]] = found[inside] + readout.bias
    return scores


def scores_of_phrases(
    design: Design, task: int, phrases: Sequence[NDArray[np.int16]]
) -> list[Integers]:
    """A task's scores during each of some runs of the filter bank's frames, played in a row."""
    words, timing, level = design.frame_words, design.timing, design.front_end.level
    unchanged = FrontEnd(encoder=Encoder(origin=np.zeros(words), step=np.ones(words)))
    frames = np.concatenate(phrases)
    stream = Stream(design.replace(front_end=unchanged, sleep=None))
    scores = stream.feed(levelled(level, frames).astype(np.int16) if level else frames).scores[task]
    ends = (np.cumsum([len(each) for each in phrases]) - timing.frames) // timing.hop + 1
    return [each for each in np.split(scores, ends.clip(0)) if len(each)]


def _scores_of_runs(
    reservoir: Reservoir, windows: Samples, runs: Integers, weights: Floats
) -> Floats:
    timing = reservoir.timing
    if not timing.continuous:
        each = windows.take(
            (runs[:, None] * RUN + np.arange(RUN)).ravel().clip(max=len(windows) - 1)
        )
        return rates_of(reservoir.totals(each), each.lengths, timing) @ weights
    simulator = reservoir.simulator()
    frames = np.arange(-reservoir.lead_in, (RUN - 1) * timing.hop + timing.frames)
    values = windows.values.take(windows.starts[runs * RUN, None] + frames, axis=0, mode="clip")
    totals = simulator.totals(Samples.of_series(list(values.swapaxes(1, 2))))
    counts = np.diff(totals[:, -RUN - timing.bins :], axis=1).astype(np.float32)
    by_bin = weights.reshape(timing.bins, -1, weights.shape[1]).astype(np.float32) / timing.frames
    scores = sum(counts[:, at : at + RUN] @ each for at, each in enumerate(by_bin))
    return np.reshape(scores, (len(runs) * RUN, -1))
