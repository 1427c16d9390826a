"""The kinds of liquid that are worth trying on a data set, from its shape alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import LEAST_DRIVE_CLOCKS
from eigenliquid.model.training.budget import SIDES, Shape
from eigenliquid.model.training.front_ends import Framing
from eigenliquid.model.training.graded_wiring import GradedStyle
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.wiring import Style

TABLE_STEPS = 256
BINS = (1, 2, 4, 8)
_GRADED_STEPS = 4
_MOST_GRADED_INPUTS = 36  # with 256 neurons, their weights take 36 kbit
_GRADED_REACH = 0.6  # of a series' length
_SPECTRUM_LAG = 3  # frames
# Eight taps at every dilation that is a power of two.
_DILATED_LAGS = np.unique(np.outer(2 ** np.arange(6), np.arange(1, 9)))[:-1]
_MOST_LAGS = 7
_MOST_INPUTS = 32  # lags are added up to this many input neurons, which small chips can hold

TABLE_STYLES = (
    Style(aligned=0.5),
    Style(aligned=0.5, headroom=(1, 3), decays=(4,)),
    Style(drive=200, density=0.1, decays=(4,)),
    Style(drive=200, aligned=1.0, decays=(4,)),
)
# A frame lasts only a few input spikes, so slow synapses are needed to average them.
_LEVELS = Style(drive=150, headroom=(-1, 1), decays=(5, 6))
# A neuron that hears about two differences is a short, dilated filter with a threshold.
_CHANGES = Style(headroom=(-1, 1), density=0, decays=(4, 5, 6))
# In the order of preference: without a filter bank, and behind one.
_GRADED_STYLES = (GradedStyle(levels=0.1), GradedStyle(levels=0.35))
_SPECTRUM_STYLES = (GradedStyle(levels=0.35), GradedStyle(levels=0.7))


@dataclass(frozen=True, kw_only=True)
class Candidate:
    style: Style | GradedStyle
    shape: Shape  # as wanted, with its fewest bins. A board may cut its lattice and its steps.
    bins: tuple[int, ...]  # the choices, which all divide the last
    rank: int = 0  # among candidates of its kind, the lowest is preferred


def steps_for(wanted: int, plan: Plan, max_frames: int) -> int:
    """Steps a frame: the user's, or the nearest to `wanted` that the parts and counters allow."""
    parts = int((plan.bins or 1) * plan.looks)
    wanted = min(wanted, limits.MAX_STEPS // max_frames // parts * parts)
    return int(plan.steps or -(-wanted // parts) * parts)


def graded_lags(lengths: Integers, words: int, plan: Plan, banked: bool) -> list[tuple[int, ...]]:
    """The sets of lags to try, from the most wanted. Past a few, each input takes time."""
    length = float(np.median(lengths))
    choices = [max(_MOST_GRADED_INPUTS // words - 1, 2 * words <= limits.MAX_INPUTS)]
    if plan.deadline_us:
        choices.append(max(LEAST_DRIVE_CLOCKS // words - 1, 0))
    return list(dict.fromkeys(_dilated_lags(length, spare, banked) for spare in choices))


def _dilated_lags(length: float, spare: int, banked: bool) -> tuple[int, ...]:
    """0, and as many lags as there are inputs to spare."""
    if banked and spare == 1:
        return (0, _SPECTRUM_LAG)
    lags = _DILATED_LAGS[max(_GRADED_REACH * length, length > 1) >= _DILATED_LAGS]
    if len(lags) > spare:
        octaves = 2 ** np.arange(int(np.log2(max(lags[-1] / 4, 1))) + 1)
        lags = np.unique(octaves[np.linspace(0, len(octaves) - 1, spare).round().astype(int)])
    return (0, *lags.tolist())


def candidates(framing: Framing, plan: Plan) -> Iterator[Candidate]:
    """The random liquids to draw behind a front end. The user's options hold in all."""
    lengths, channels, banked = framing.lengths, framing.words, framing.bank is not None

    def timed(style: Style | GradedStyle, wanted: int, lags: tuple[int, ...] = (0,)) -> Candidate:
        graded = isinstance(style, GradedStyle)
        lattice = plan.lattice or (SIDES[0], SIDES[0]) if graded else plan.usual_lattice
        steps = steps_for(wanted, plan, framing.timing.max_frames)
        bins = bin_choices(steps, lattice, BINS[-2] if graded else BINS[-1])
        if plan.bins or lengths.max() == 1:
            bins = (plan.bins or 1,)
        timing = replace(framing.timing, steps_per_frame=steps, bins=bins[0], looks=plan.looks)
        shape = Shape(lattice=lattice, words=channels, lags=lags, timing=timing, graded=graded)
        return Candidate(style=style, shape=shape, bins=bins)

    if lengths.max() == 1:
        yield from (timed(style, TABLE_STEPS) for style in TABLE_STYLES)
        return
    length = float(np.median(lengths))
    steps = 32 if length < 64 else 16 if length < 512 else 8
    yield timed(_LEVELS, steps)
    yield timed(replace(_LEVELS, headroom=(-0.5, 2)), 2 * steps if length < 24 else steps)
    yield timed(replace(_LEVELS, decays=(4, 5, 6)), max(steps // 2, 8))
    for reach in (0.1, 0.4):
        lags = _lags(reach * length, min(_MOST_LAGS, _MOST_INPUTS // channels - 1))
        if len(lags) > 1:
            yield timed(_CHANGES, steps, lags)
            yield timed(_CHANGES, max(steps // 2, 8), lags)
    if plan.may_learn:
        steps = _GRADED_STEPS if length >= 64 else 2 * _GRADED_STEPS
        for lags in graded_lags(lengths, channels, plan, banked):
            for rank, style in enumerate(_SPECTRUM_STYLES if banked else _GRADED_STYLES):
                yield replace(timed(style, steps, lags), rank=rank)


def bin_choices(steps: int, lattice: tuple[int, int], most: int) -> tuple[int, ...]:
    most = min(most, limits.MAX_STATES // math.prod(lattice))
    return tuple(bins for bins in BINS if steps % bins == 0 and bins <= most)


def _lags(longest: float, count: int) -> tuple[int, ...]:
    """0, and up to `count` lags spread on a log scale from `longest` down towards 1."""
    spread = np.geomspace(np.clip(longest, 2, limits.MAX_LAG), 1, max(count, 0), endpoint=count > 3)
    return (0, *np.unique(spread.round().astype(int)).tolist())
