"""Tuning a liquid that listens: on distorted excerpts of its tape, and on its own near mistakes."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.listening.decoys import with_pauses
from eigenliquid.model.training.listening.examples import Examples
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import States
from eigenliquid.model.training.tuning.batches import Batch, Words, distortion_for
from eigenliquid.model.training.tuning.descent import BATCH, Start, Tuner
from eigenliquid.model.training.tuning.learner import Learner, ReadoutTuner
from eigenliquid.model.training.tuning.rough import QUIET_ROOMS
from eigenliquid.model.training.tuning.stage import best_start, joined
from eigenliquid.model.training.tuning.starts import starts_for
from eigenliquid.model.training.tuning.threads import prefetched
from eigenliquid.model.training.validation import VALIDATION_SHARE

_log = logging.getLogger(__name__)

# Unless --epochs says. Words have so many distortions and decoys that they gain from more.
_UPDATES, _UPDATES_OF_WORDS, _UPDATES_A_TAKE = (1_500, 12_000), (4_000, 12_000), 2
_MOST_WORK = 500_000_000  # neurons times frames times batches, likewise
_BATCHES_A_SEARCH, _MOST_SEARCHES = 125, 12
_JOINED = 0.15  # of the background, which follows other background at a random moment
# Distorted talk in one search, the places that are kept of it, and how many of those a batch has.
_TALK_BATCHES, _TALK_HOPS, _KEPT_MISTAKES, _MISTAKES = 12, 160, 256, 10
_SCALING_BATCHES, _VALIDATING_BATCHES = 16, 32
# Batches that start from rest: after a reset, and more where a trimmed clip is scored by itself.
_FROM_REST, _CLIPS_FROM_REST = 0.1, 0.5


def tuned(
    drawn: States, examples: Examples, plan: Plan, rng: np.random.Generator
) -> Learner | None:
    """None if no liquid can be tuned. Anything but words is started as validation prefers."""
    course = _Course(drawn, examples, plan, rng)
    if not (starts := starts_for(drawn, plan, joined(course.usual_batches()), rng)):
        return None
    starts.sort(key=lambda each: len(each.layers) == 1)
    if examples.hops > 1:  # with no basis the readout is fitted afresh, which undoes the pooling
        kept = [each for each in starts if each.dimension] or starts
        starts = [replace(each, smoothed=True) for each in kept]
    start, held = starts[0], examples.held_out(VALIDATION_SHARE)
    if len(starts) > 1 and not examples.has_decoys and held.any():
        start = best_start(starts, partial(course.piloted, held), course.updates(start))
    updates = course.updates(start)
    _log.info(f"Tuning {start} on {updates:,} batches.")
    return course.taught(Tuner(start, course.outputs, updates, rng), updates)


def tuned_readouts(
    drawn: States, examples: Examples, plan: Plan, rng: np.random.Generator
) -> Learner:
    """The same course for tasks that are added, on liquids that must stay as they are."""
    course = _Course(drawn, examples, plan, rng)
    updates = course.updates(None)
    _log.info(f"Tuning a readout on {updates:,} batches.")
    tuner = ReadoutTuner(drawn.reservoir, course.outputs, plan.bits, updates, rng)
    return course.taught(tuner, updates)


class _Course:
    def __init__(
        self, drawn: States, examples: Examples, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._reservoir, self._examples, self._plan = drawn.reservoir, examples, plan
        self._rng, self.outputs = rng, [each.outputs for each in examples.targets]
        self._distortion = distortion_for(drawn.reservoir.front_end, drawn.raw, plan)
        self._mistakes: list[Words] = []  # in distorted talk
        has_talk = self._distortion.acoustic and len(examples.ambient) > 2 * _TALK_HOPS
        self._searches_talk = has_talk and examples.hops > 1

    def usual_batches(self) -> Iterator[Batch]:
        return (batch for batch, _ in self._batches(_SCALING_BATCHES, self._reservoir.lead_in))

    def updates(self, start: Start | None) -> int:
        if self._plan.epochs:
            return -(-self._plan.epochs * self._examples.size // BATCH)
        bounds = _UPDATES_OF_WORDS if self._examples.has_decoys else _UPDATES
        usual = np.clip(_UPDATES_A_TAKE * self._examples.occurrences, *bounds)
        most = _MOST_WORK // (start.neurons * start.timing.frames) if start else usual
        return int(min(usual, most))

    def taught(self, tuner: Learner, updates: int) -> Learner:
        examples = self._examples
        every = _BATCHES_A_SEARCH * (1 if self._searches_talk else 2)
        every = max(every, -(-updates // _MOST_SEARCHES))
        with progress(None, "Tuning", updates) as bar:
            for done in range(0, updates, every):
                if done and self._searches_talk:
                    self._search_talk(tuner)
                if done and not (self._searches_talk and done // every % 2):
                    examples.search(tuner.reservoir, tuner.readout)
                for batch, firsts in prefetched(
                    self._batches(min(every, updates - done), _lead_in(tuner))
                ):
                    tuner.learn(batch.frames, partial(examples.slope, firsts))
                    bar.update()
        return tuner

    def _search_talk(self, tuner: Learner) -> None:
        """A hard place is seldom hard once distorted. So distort first, and keep what is found.

        That also makes many voices of a few. The rooms are quiet, since a model is surest of clear
        talk, and its mistakes there would set a threshold that no word in noise could reach.
        """
        examples, rng = self._examples, self._rng
        hop, bins = tuner.timing.hop, tuner.timing.bins
        distortion = replace(self._distortion, rooms=QUIET_ROOMS)
        augmenter = examples.augmenter(self._reservoir, distortion, 0, _TALK_HOPS)
        firsts = rng.choice(examples.ambient[bins : -_TALK_HOPS - bins], _TALK_BATCHES * BATCH)
        talk = augmenter.excerpts(firsts, rng)[0]
        talk[::2] = with_pauses(talk[::2], rng)
        frames = augmenter.distorted(talk, rng)
        danger = examples.danger(firsts[:, None], tuner.scores(frames))
        danger[danger < maximum_filter1d(danger, bins, axis=1)] = -np.inf
        before = _lead_in(tuner) // hop + examples.hops // 2
        danger = danger[:, before : -examples.hops]
        worst = np.argsort(-danger, axis=None)[:_KEPT_MISTAKES]
        length = _lead_in(tuner) + (bins + examples.hops - 1) * hop
        places = zip(*np.unravel_index(worst, danger.shape), strict=True)
        self._mistakes += [frames[at, first * hop :][:length].copy() for at, first in places]

    def piloted(self, held: NDArray[np.bool_], start: Start, updates: int) -> Floats:
        """How far from right it gets the same distorted samples of the `held` windows."""
        tuner, slope = Tuner(start, self.outputs, updates, self._rng), self._examples.slope
        for batch, firsts in progress(
            self._batches(updates, _lead_in(tuner), ~held), "Trying", updates
        ):
            tuner.learn(batch.frames, partial(slope, firsts))
        same = np.random.default_rng(0)
        batches = self._batches(_VALIDATING_BATCHES, self._reservoir.lead_in, held, same)
        slopes = (slope(firsts, tuner.scores(batch.frames)) for batch, firsts in batches)
        return np.concatenate([np.abs(each).sum(axis=(1, 2)) for each in slopes])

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
            elif self._mistakes and batch.lead_in:
                chosen = rng.integers(len(self._mistakes), size=_MISTAKES)
                batch.frames[-_MISTAKES:] = [self._mistakes[at] for at in chosen]
                firsts[-_MISTAKES:] = examples.ambient[len(examples.ambient) // 2]
            yield batch, firsts


def _join_some(frames: Words, among: Integers, rng: np.random.Generator) -> None:
    """A few takes show few of the ways in which one activity or posture can follow another."""
    for at in among[rng.random(len(among)) < _JOINED]:
        cut = rng.integers(frames.shape[1])
        frames[at, :cut] = frames[rng.choice(among), :cut]


def _lead_in(tuner: Learner) -> int:
    """Half of what the liquid needs to forget its start, which leaves a trace in the oldest bin."""
    hop = tuner.timing.hop
    return -(-tuner.lead_in // (2 * hop)) * hop
