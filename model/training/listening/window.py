"""The window of a liquid that listens: long enough for its events, and no longer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.contract.design import Design
from eigenliquid.model.metrics.occurrences import NO_LABEL
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.bands import is_acoustic, sound_stride, stride_for
from eigenliquid.model.training.listening.takes import Take
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.states import Objective

_EVENT_BINS, _STATE_BINS = 8, 4  # where there are background classes, and where there are none
_SOUND_HOP = 8  # frames, which is about a syllable's worth
_COVERED = 0.9  # of a class's events
_CONTEXT_S = 1.0  # around an event, unless the event itself is shorter
_TRIMMED = 0.8  # a take that its window would fill so far is heard whole
_LONGEST_WHOLE_S, _STATE_S = 4.0, 2.5  # a window holds the second of anything over the first


class Window(NamedTuple):
    """In readings. One that is no small multiple of its hop is run from rest each time."""

    length: int
    hop: int
    bins: int | None
    continuous: bool


def given_window(length: int, recipe: Recipe, base: Design | None) -> Window | None:
    """That of a trained liquid, or of samples of this `length` that --window has cut."""
    if base:
        timing, stride = base.timing, base.stride
        return Window(timing.frames * stride, timing.hop * stride, timing.bins, timing.continuous)
    if not recipe.hop:
        return None
    bins, rest = divmod(length, recipe.hop)
    suits = not rest and bins <= limits.MAX_PARTS and recipe.bins in (None, bins)
    suits = suits and (recipe.steps or 0) % bins == 0 and recipe.neurons * bins <= limits.MAX_STATES
    return Window(length, recipe.hop, bins if suits else recipe.bins, continuous=suits)


def sized_window(
    takes: Sequence[Take],
    targets: Sequence[Objective],
    recipe: Recipe,
    rate: float | None,
    shortest: int,
) -> Window:
    """The longest that any class wants. An event is given at least the `shortest`."""
    found = defaultdict(list)
    for take in takes:
        for mark in take.marks:
            if mark.label not in (NO_LABEL, *targets[mark.task].background):
                label = mark.label if isinstance(targets[mark.task], Classification) else 0
                found[mark.task, label, mark.origin == "take"].append((mark.length, len(take)))
    events, states = list[float](), list[float]()
    for (*_, whole), sizes in found.items():
        usual, (long, take) = np.median(sizes, axis=0)[0], np.quantile(sizes, _COVERED, axis=0)
        if rate and usual > _LONGEST_WHOLE_S * rate:
            states.append(_STATE_S * rate)
        elif whole:
            (events if rate else states).append(long)
        else:
            context = min(usual, _CONTEXT_S * rate) if rate else usual
            length = max(usual + context, 1.1 * long, shortest)
            events.append(take if _TRIMMED * take < length else length)
    if not (wanted := events or states):
        raise InputError("No recording holds a class that raises events.")
    bins = recipe.bins or _bins_for(recipe, any(target.background for target in targets))
    if events and recipe.sound_rate and not (recipe.bins or recipe.steps) and bins == _EVENT_BINS:
        syllables = round(max(wanted) / sound_stride(recipe.sound_rate) / _SOUND_HOP)
        most = min(limits.MAX_PARTS, limits.MAX_STATES // recipe.neurons)
        bins = int(np.clip(syllables, bins, most))
    hop = _hop_for(max(wanted), bins, recipe, usual_frames=bool(events))
    return Window(hop * bins, hop, bins, continuous=True)


def _bins_for(recipe: Recipe, has_background: bool) -> int:
    """The usual number, or the most below it that the lattice and the steps allow."""
    fitting = 1 << (limits.MAX_STATES // recipe.neurons).bit_length() - 1
    most = min(_EVENT_BINS if has_background else _STATE_BINS, fitting)
    return max(bins for bins in range(1, most + 1) if (recipe.steps or 0) % bins == 0)


def _hop_for(length: float, bins: int, recipe: Recipe, *, usual_frames: bool) -> int:
    """A hop is whole frames of a filter bank: the usual ones, or ones that keep the length."""
    hop = max(round(length / bins), 1)
    if recipe.sound_rate and hop >= (stride := round(sound_stride(recipe.sound_rate))):
        frames = round(hop / stride)
        hop = frames * stride if usual_frames else hop - hop % frames
    if hop > limits.MAX_FRAMES:
        raise InputError(
            f"Recordings of {hop * bins:,} readings are too long to be heard as one window. "
            "Cut them with --window."
        )
    rate = recipe.sound_rate if is_acoustic(np.array([hop * bins]), recipe) else None
    while recipe.bank and not stride_for(np.array([hop * bins]), hop, rate):
        hop -= 1
    return hop
