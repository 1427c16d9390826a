"""A model that listens, on whole recordings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples, packet_words
from eigenliquid.model.kernel import golden

Decide = Callable[[Design, Samples], Decisions]  # for encoded samples, as a board does


def decide_recordings(
    design: Design, samples: Samples, decide: Decide = golden.decide
) -> Decisions:
    """One result for each recording of real values, of any length: that of its best window."""
    if not len(long := _long_ones(design, samples)):
        return decide(design, samples.encoded(design))
    words = np.empty((len(samples), packet_words(design)), np.int64)
    words[long] = _best(design, samples.take(long), decide)[1]
    if len(short := np.setdiff1d(np.arange(len(samples)), long)):
        words[short] = decide(design, samples.take(short).encoded(design)).words()
    return Decisions.from_words(design, words)


def best_windows(design: Design, samples: Samples) -> Samples:
    """Long recordings cut to the windows that `decide_recordings` judges them by."""
    if not len(long := _long_ones(design, samples)):
        return samples
    windows = _best(design, samples.take(long), golden.decide)[0]
    chosen = replace(samples, starts=samples.starts.copy(), lengths=samples.lengths.copy())
    chosen.starts[long], chosen.lengths[long] = windows.starts, windows.lengths
    return chosen


def _long_ones(design: Design, samples: Samples) -> Integers:
    """Any other is judged by its middle, which `Samples.encoded` takes."""
    timing = design.timing
    listens = timing.continuous and any(task.event_rule.background for task in design.tasks)
    long = samples.lengths > (timing.frames + timing.hop) * design.stride
    return np.flatnonzero(long & (listens and not samples.is_encoded))


def _best(design: Design, samples: Samples, decide: Decide) -> tuple[Samples, Integers]:
    """The window where an event leads most or, if none ever does, that with the widest margin."""
    window, hop = design.timing.frames * design.stride, design.timing.hop * design.stride
    counts = (samples.lengths - window) // hop + 1
    firsts = counts.cumsum() - counts
    starts = (samples.starts - firsts * hop).repeat(counts) + np.arange(counts.sum()) * hop
    windows = Samples(samples.values, starts, np.full(len(starts), window))
    results = decide(design, windows.encoded(design))
    at, task = next(each for each in enumerate(design.tasks) if each[1].event_rule.background)
    raises = ~np.isin(results.classes[:, at], [formats.REJECTED, *task.event_rule.background])
    recording = np.arange(len(samples)).repeat(counts)
    best = np.lexsort((-results.margins[:, at], ~raises, recording))[firsts]
    return windows.take(best), results.words()[best]
