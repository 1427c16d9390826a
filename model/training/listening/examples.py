"""`Examples`: the windows of a tape that are worth training on.

Nearly all windows are background, and nearly all of those are easy. So training takes every event,
a sample of the background, and the places that the model so far has most nearly mistaken.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.metrics.occurrences import NO_LABEL
from eigenliquid.model.training.listening.scanning import RUN, scan
from eigenliquid.model.training.listening.tape import Tape
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.states import Objective, States
from eigenliquid.model.training.tuning.batches import Augmenter, Distortion
from eigenliquid.model.training.tuning.readout import Linear

POOLED_HOPS = 4  # in which an event of an untrimmed take is due, once all of it has been heard

# Shares of what is trained on; the rest is any background. Beyond a few classes, most mistakes
# are between events, so those take more.
_EVENTS, _HARD, _FEW_CLASSES = 0.4, 0.2, 3
_DECOYS = 1.5  # their weight, beside that of each other kind of background
_MARKED, _MARKS_A_WEIGHT = (1, 4), 100  # real background is worth more, where there is much of it
_FROM_REST = 7  # one window in so many
_SCANNED_FRAMES = 250_000  # in one search for hard places
_HARD_SHARE, _LEAST_HARD = 0.015, 100  # of the windows scanned, which a search keeps
_COPIES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class _SomeFromRest(States):
    """A liquid starts with a burst: after a reset, and in a clip that is scored by itself."""

    @cached_property
    def totals(self) -> Integers:
        reservoir = self.reservoir
        totals = reservoir.totals(self.raw, rounded=self.rounded)
        if reservoir.timing.continuous:
            some = slice(0, None, _FROM_REST)
            timing = replace(reservoir.timing, continuous=False)
            totals[some] = replace(reservoir, timing=timing).totals(
                self.raw.take(some), rounded=self.rounded
            )
        return totals


class Examples:
    """Its windows are numbered as on the tape. `pooled` has each task's classes of long takes."""

    def __init__(
        self,
        tape: Tape,
        targets: Sequence[Objective],
        rng: np.random.Generator,
        pooled: Sequence[Collection[int]] = (),
    ) -> None:
        self._tape, self._rng, self.frames = tape, rng, tape.windows
        self.hops = POOLED_HOPS if any(pooled) else 1  # windows in one sample of a batch
        self.targets: Sequence[Objective] = tape.labelled(targets)
        self.hard: Integers = np.empty(0, np.int64)
        self.occurrences = sum(len(take.marks) for take in tape.takes)
        self.has_decoys = bool(tape.decoys)
        self.chosen: Integers = self.hard  # by the latest call of `states`
        self._answers = {
            task: tape.answers(task, target, pooled[task] if pooled else (), self.hops)
            for task, target in enumerate(targets)
            if isinstance(target, Classification)
        }
        windows = np.arange(len(self.frames))
        self._firsts = windows - self.hops // 2  # of the sample that is to show each window
        self._events, is_quiet, is_marked = (
            np.zeros(len(windows)),
            *np.zeros((2, len(windows)), bool),
        )
        for task, target in enumerate(self.targets):
            labelling, given = target.labelling, target.labelling.weight > 0
            if answers := self._answers.get(task):
                is_due = answers.due != NO_LABEL
                given &= is_due | ~np.isin(labelling.index, [*pooled[task]] if pooled else [])
                begun = np.where(np.diff(answers.due, prepend=NO_LABEL), windows, 0)
                self._firsts[is_due] = np.maximum.accumulate(begun)[is_due]
                is_marked |= answers.marked != NO_LABEL
            quiet = given & np.isin(labelling.index, target.background)
            # A state has many windows, and an event few. This goes half-way to equal shares.
            sizes = np.bincount(labelling.index[given], minlength=labelling.classes).clip(1)
            self._events += (given & ~quiet) / np.sqrt(sizes[labelling.index])
            is_quiet |= quiet
        self._is_decoy = self._windows_with_decoys()
        self._background = self._weighed(is_quiet, is_marked)
        classes = max(each.outputs - len(each.background) for each in self.targets)
        more = max(classes / _FEW_CLASSES, 1)
        self._event_share = _EVENTS * more / (_EVENTS * more + 1 - _EVENTS)
        self._hard_share = _HARD * (1 - self._event_share) / (1 - _EVENTS)

    def _windows_with_decoys(self) -> NDArray[np.bool_]:
        found = np.zeros(len(self.frames), bool)
        for start, stop in self._tape.decoys:
            found[int(stop - self._tape.span) : int(start) + 1] = True
        return found

    def _weighed(self, is_quiet: NDArray[np.bool_], is_marked: NDArray[np.bool_]) -> Floats:
        """Hours of ambient data must not drown the other kinds of background."""
        kinds = np.select([self._is_decoy, self._tape.window_groups < 0, is_marked], [0, 1, 2], 3)
        sizes = np.bincount(kinds[is_quiet], minlength=4).clip(1)
        marks = (mark for take in self._tape.takes for mark in take.marks)
        marked = sum(mark.label in self.targets[mark.task].background for mark in marks)
        weights = np.array([_DECOYS, 1, np.clip(marked / _MARKS_A_WEIGHT, *_MARKED), 1])
        return is_quiet * weights[kinds] / sizes[kinds]

    @property
    def size(self) -> int:
        """Of one pass over the events, with their share of background."""
        events = np.count_nonzero(self._events)
        return int(events / (self._event_share if self._background.any() else 1))

    def augmenter(
        self, reservoir: Reservoir, distortion: Distortion, lead_in: int, hops: int = 1
    ) -> Augmenter:
        """For samples of so many windows, which are numbered by their first."""
        tape, frames = self._tape, self.frames.take(slice(len(self.frames) - hops + 1))
        length = int(frames.lengths[0]) + (hops - 1) * tape.hop
        frames = replace(frames, lengths=np.full(len(frames), length))
        if reservoir.timing.continuous:  # whole hops of shift are among the windows already
            distortion = replace(distortion, shift=tape.hop / length / 2)
        noise = tape.ambient if distortion.acoustic else None
        return Augmenter(reservoir.front_end, frames, distortion, lead_in, noise)

    def sample(self, most: int) -> Integers:
        """About so many windows or fewer, in order and each once."""
        parts = [self.hard[-int(self._hard_share * most) :]]
        for weights, share in (
            (self._events, self._event_share),
            (self._background, 1 - self._event_share - self._hard_share),
        ):
            count = int(share * most) if self._background.any() else most
            parts.append(
                _drawn(weights, min(count, int(np.count_nonzero(weights))), self._rng, False)
            )
        return np.unique(np.concatenate(parts))

    def states(self, reservoir: Reservoir, most: int, distortion: Distortion | None) -> States:
        """For a sample of the windows, of which some are distorted.

        Those make up the events' share where they are few, and are half of all for sound.
        """
        which = self.sample(most // 2 if distortion and distortion.acoustic else most)
        frames, targets = self.frames.take(which), [each.take(which) for each in self.targets]
        lacking = int(self._event_share * len(which)) - int(np.count_nonzero(self._events))
        if distortion and (lacking := len(which) // 2 if distortion.acoustic else lacking) > 0:
            # The background is distorted too, or the distortion would pass for the event.
            others = self._others(lacking, self._background, self._rng)
            copied = np.append(_drawn(self._events, lacking, self._rng), others)
            augmenter = self.augmenter(reservoir, distortion, reservoir.lead_in)
            blocks = np.split(copied, range(_COPIES_AT_ONCE, len(copied), _COPIES_AT_ONCE))
            copies = [np.vstack([*augmenter.batch(some, self._rng).frames]) for some in blocks]
            places = np.arange(len(copied)) * augmenter.horizon + reservoir.lead_in
            starts = np.append(frames.starts, places + len(frames.values))
            is_copy, which = np.arange(len(starts)) >= len(which), np.append(which, copied)
            order = which.argsort(kind="stable")  # validation keeps neighbours together
            which, values = which[order], np.concatenate([frames.values, *copies])
            frames = Samples(values, starts[order], self.frames.lengths[which])
            targets = [_for_copies(each.take(which), is_copy[order]) for each in self.targets]
        self.chosen = which
        return _SomeFromRest(reservoir, frames, targets)

    def search(self, reservoir: Reservoir, readout: Linear) -> None:
        """Add to `hard` the windows where a wrong event comes closest, in some of the tape.

        Decoys are left out, since the hardest of those are as good as the word itself.
        """
        if not self._background.any():
            return
        recorded = min(self._tape.decoys, default=(len(self.frames),))[0]
        runs = self._rng.permutation(-(-int(recorded) // RUN))
        timing = reservoir.timing
        cost = RUN * (timing.hop if timing.continuous else timing.frames)
        scores = scan(reservoir, self.frames, runs[: _SCANNED_FRAMES // cost + 1], readout)
        danger = self.danger(np.arange(len(scores)), scores)
        danger[np.isnan(danger) | self._is_decoy] = -np.inf
        peaks = np.flatnonzero((danger == maximum_filter1d(danger, 3)) & np.isfinite(danger))
        count = max(int(_HARD_SHARE * np.isfinite(danger).sum()), min(_LEAST_HARD, len(peaks) // 4))
        self.hard = np.append(self.hard, peaks[np.argsort(-danger[peaks])[:count]])

    def held_out(self, share: float) -> NDArray[np.bool_]:
        """The windows of some groups, or none if that would leave either side with no event."""
        groups = np.unique(self._tape.window_groups)
        held = np.isin(self._tape.window_groups, groups[:: round(1 / share)])
        return held & bool(self._events[held].any() and self._events[~held].any())

    def batches(
        self, count: int, size: int, usable: NDArray[np.bool_] | bool, rng: np.random.Generator
    ) -> Integers:
        """The first windows of their samples: (count, size)."""
        background = self._background * usable
        events = round(self._event_share * size) if background.any() else size
        drawn = (
            _drawn(self._events * usable, count * events, rng),
            rng.permutation(self._others(count * (size - events), background, rng)),
        )
        windows = np.hstack([each.reshape(count, -1) for each in drawn])
        return self._firsts[windows].clip(0, len(self.frames) - self.hops)

    @cached_property
    def ambient(self) -> Integers:
        """The windows of ambient data, which are all in a row."""
        return np.flatnonzero((self._tape.window_groups < 0) & (self._background > 0))

    def danger(self, windows: Integers, scores: Floats) -> Floats:
        """How far the best wrong event leads, for scores (..., outputs) of these windows."""
        by_task = self._by_task(scores)
        found = [own.danger(by_task[at], windows) for at, own in self._answers.items()]
        return np.asarray(np.max(found, axis=0))

    def is_background(self, firsts: Integers) -> NDArray[np.bool_]:
        """For each sample, whether all of its windows are."""
        return np.asarray(self._background[firsts[:, None] + np.arange(self.hops)].all(axis=1))

    def slope(self, firsts: Integers, scores: Floats) -> Floats:
        """The loss's gradient, for scores (samples, hops, outputs) that end with the samples'."""
        windows, slope = firsts[:, None] + np.arange(self.hops), np.zeros_like(scores)
        tasks = zip(
            *(self._by_task(each[:, -self.hops :]) for each in (scores, slope)), strict=True
        )
        for task, (given, own) in enumerate(tasks):
            if answers := self._answers.get(task):
                own[:] = answers.slope(given, windows)
            else:
                own[:, 0] = self.targets[task].loss_slope(given[:, 0], firsts)
        return slope

    def _by_task(self, scores: Floats) -> list[Floats]:
        return np.split(scores, np.cumsum([each.outputs for each in self.targets])[:-1], axis=-1)

    def _others(self, count: int, background: Floats, rng: np.random.Generator) -> Integers:
        """Background, of which a share is hard."""
        hard = int(count * self._hard_share / (1 - self._event_share)) if len(self.hard) else 0
        some = rng.choice(self.hard, hard)
        return np.append(some, _drawn(background, count - len(some), rng))


def _drawn(weights: Floats, count: int, rng: np.random.Generator, again: bool = True) -> Integers:
    if not weights.any():
        return np.empty(0, np.int64)
    return rng.choice(len(weights), count, replace=again, p=weights / weights.sum())


def _for_copies(target: Objective, is_copy: NDArray[np.bool_]) -> Objective:
    """A distortion keeps a window's class, but not its quantity or its being normal."""
    if isinstance(target, Classification):
        return target
    weight = target.labelling.weight * ~is_copy
    return replace(target, labelling=replace(target.labelling, weight=weight))
