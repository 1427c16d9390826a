"""Tuning a liquid that listens: on distorted excerpts of its tape, and on its own near mistakes."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.listening.examples import Examples
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import States
from eigenliquid.model.training.tuning.batches import Batch, Words, distortion_for
from eigenliquid.model.training.tuning.descent import BATCH, Start, Tuner, prefetched
from eigenliquid.model.training.tuning.stage import best_start, joined
from eigenliquid.model.training.tuning.starts import starts_for
from eigenliquid.model.training.validation import VALIDATION_SHARE

_log = logging.getLogger(__name__)

_UPDATES, _UPDATES_A_TAKE = (1_500, 12_000), 2  # unless --epochs says
_PRETRAINED_SHARE = 0.7  # of those
_MOST_WORK = 500_000_000  # neurons times frames times batches, likewise
_BATCHES_A_SEARCH, _MOST_SEARCHES = 250, 8
_JOINED = 0.15  # of the background, which follows other background at a random moment
_SCALING_BATCHES, _VALIDATING_BATCHES = 16, 32
# Batches that start from rest: after a reset, and more where a trimmed clip is scored by itself.
_FROM_REST, _CLIPS_FROM_REST = 0.1, 0.4


def tuned(
    drawn: States, examples: Examples, plan: Plan, rng: np.random.Generator, *, of_words: bool
) -> Tuner | None:
    """None if no liquid can be tuned. Anything but words is started as validation prefers."""
    course = _Course(drawn, examples, plan, rng)
    if not (starts := starts_for(drawn, plan, joined(course.usual_batches()), rng)):
        return None
    starts.sort(key=lambda each: len(each.layers) == 1)
    if examples.hops > 1:  # with no basis the readout is fitted afresh, which undoes the pooling
        kept = [each for each in starts if each.dimension] or starts
        starts = [replace(each, smoothed=True) for each in kept]
    start, held = starts[0], examples.held_out(VALIDATION_SHARE)
    if len(starts) > 1 and not of_words and held.any():
        start = best_start(starts, partial(course.piloted, held), course.updates(start))
    _log.info(f"Tuning {start} on {course.updates(start):,} batches.")
    return course.taught(start, course.updates(start))


class _Course:
    def __init__(
        self, drawn: States, examples: Examples, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._reservoir, self._examples, self._plan = drawn.reservoir, examples, plan
        self._rng, self._outputs = rng, [each.outputs for each in examples.targets]
        self._distortion = distortion_for(drawn.reservoir.front_end, drawn.raw, plan)

    def usual_batches(self) -> Iterator[Batch]:
        return (batch for batch, _ in self._batches(_SCALING_BATCHES, self._reservoir.lead_in))

    def updates(self, start: Start) -> int:
        if self._plan.epochs:
            return -(-self._plan.epochs * self._examples.size // BATCH)
        usual = np.clip(_UPDATES_A_TAKE * self._examples.occurrences, *_UPDATES)
        usual *= _PRETRAINED_SHARE if start.pretrained else 1
        return int(min(usual, _MOST_WORK // (start.neurons * start.timing.frames)))

    def taught(self, start: Start, updates: int) -> Tuner:
        tuner, examples = Tuner(start, self._outputs, updates, self._rng), self._examples
        every = max(_BATCHES_A_SEARCH, -(-updates // _MOST_SEARCHES))
        with progress(None, "Tuning", updates) as bar:
            for done in range(0, updates, every):
                if done:
                    examples.search(tuner.reservoir, tuner.readout)
                for batch, firsts in prefetched(
                    self._batches(min(every, updates - done), _lead_in(start))
                ):
                    tuner.learn(batch.frames, partial(examples.slope, firsts))
                    bar.update()
        return tuner

    def piloted(self, held: NDArray[np.bool_], start: Start, updates: int) -> Floats:
        """How far from right it gets the same distorted samples of the `held` windows."""
        tuner, slope = Tuner(start, self._outputs, updates, self._rng), self._examples.slope
        for batch, firsts in progress(
            self._batches(updates, _lead_in(start), ~held), "Trying", updates
        ):
            tuner.learn(batch.frames, partial(slope, firsts))
        same = np.random.default_rng(0)
        batches = self._batches(_VALIDATING_BATCHES, self._reservoir.lead_in, held, same)
        slopes = [slope(firsts, tuner.scores(batch.frames)) for batch, firsts in batches]
        return np.asarray(np.abs(np.concatenate(slopes)).sum(axis=(1, 2)))

    def _batches(
        self,
        count: int,
        lead_in: int,
        usable: NDArray[np.bool_] | bool = True,
        rng: np.random.Generator | None = None,
    ) -> Iterator[tuple[Batch, Integers]]:
        examples, rng = self._examples, rng or self._rng
        running, resting = (
            examples.augmenter(self._reservoir, self._distortion, each, examples.hops)
            for each in (lead_in, 0)
        )
        share = _FROM_REST if examples.hops > 1 else _CLIPS_FROM_REST
        for firsts in examples.batches(count, BATCH, usable, rng):
            batch = (resting if rng.random() < share else running).batch(firsts, rng)
            if not self._distortion.acoustic:
                _join_some(batch.frames, np.flatnonzero(examples.is_background(firsts)), rng)
            yield batch, firsts


def _join_some(frames: Words, among: Integers, rng: np.random.Generator) -> None:
    """A few takes show few of the ways in which one activity or posture can follow another."""
    for at in among[rng.random(len(among)) < _JOINED]:
        cut = rng.integers(frames.shape[1])
        frames[at, :cut] = frames[rng.choice(among), :cut]


def _lead_in(start: Start) -> int:
    """Half of what the liquid needs to forget its start, which leaves a trace in the oldest bin."""
    hop = start.timing.hop
    return -(-start.lead_in // (2 * hop)) * hop
