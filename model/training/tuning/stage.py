"""Whether to tune, from which start, and for how long."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import Objective, States
from eigenliquid.model.training.tuning.batches import Augmenter, Batch, distortion_for
from eigenliquid.model.training.tuning.descent import BATCH, Start, Tuner
from eigenliquid.model.training.tuning.starts import starts_for
from eigenliquid.model.training.tuning.threads import prefetched
from eigenliquid.model.training.validation import VALIDATION_SHARE, Score, held_for_validation

_log = logging.getLogger(__name__)

# On fewer samples than these, a validation split is too small to show a gain.
_LEAST_SOUNDS, _LEAST_SERIES, _LEAST_ROWS = 200, 1_000, 10_000
_GOOD_ENOUGH = 0.99  # a drawn liquid's merit, above which tuning is not tried
_USUAL_EPOCHS, _UPDATES = 50, (1_000, 6_000)  # and the least and most batches, unless --epochs says
# Sound is distorted so much that it is worth more batches, and a table's rows need fewer.
_SOUND_FACTOR, _ROW_FACTOR = 1.6, 0.5
_MOST_WORK = 250_000_000  # neurons times frames times batches, unless --epochs says
_PILOT = 0.08  # of the batches, on which each start is tried
_SCALING_BATCHES = 16
_CALIBRATION_SHARE = 0.04
_LEAST_CALIBRATED = 50


def tuned(drawn: States, plan: Plan, rng: np.random.Generator) -> States:
    """The states of a tuned liquid, or `drawn` if tuning is not wanted or shows no gain."""
    frames, rough = drawn.raw, drawn.reservoir.front_end.level is not None
    least = _LEAST_ROWS if frames.lengths.max() == 1 else _LEAST_SOUNDS if rough else _LEAST_SERIES
    wanted = bool(plan.epochs or plan.start) or (plan.layers or 1) > 1
    if not plan.may_learn or (not wanted and len(frames) < least):
        return drawn
    held = held_for_validation(drawn)
    to_beat = None if wanted else Score.of(drawn, held)
    if to_beat and to_beat.merit >= _GOOD_ENOUGH and not rough:
        return drawn
    passes = _Passes(drawn, plan, rng)
    if not (starts := starts_for(drawn, plan, passes.usual_frames() if rough else frames, rng)):
        return drawn

    start = starts[0]
    if to_beat or (len(starts) > 1 and len(frames) >= least):
        tried = [passes.tried(each, held) for each in starts]
        start, score = tried[preferred([score for _, score in tried])]
        # Clean validation clips cannot show what rough training is for, so a tie goes to it.
        if to_beat and (to_beat.beats(score) if rough else not score.beats(to_beat)):
            _log.info("Tuning shows no gain in validation, so the drawn liquid stays.")
            return drawn
    unseen, updates = _for_calibration(held), passes.updates(start)
    _log.info(f"Tuning {start} on {updates:,} batches.")
    return passes.taught(start, updates, unseen, "Tuning").states(replace(drawn, unseen=unseen))


def preferred(scores: Sequence[Score]) -> int:
    """The first, unless a later one beats it."""
    best = 0
    for at, score in enumerate(scores):
        best = at if score.beats(scores[best]) else best
    return best


def best_start(
    starts: Sequence[Start], teach: Callable[[Start, int], Floats], updates: int
) -> Start:
    """By short pilots. `teach` trains for so many batches, and gives each validation loss."""
    return starts[preferred([Score(teach(each, int(_PILOT * updates))) for each in starts])]


def joined(batches: Iterable[Batch]) -> Samples:
    """Their frames, as samples."""
    return Samples.of_series([each.T for batch in batches for each in batch.frames])


def loss_slope(targets: Sequence[Objective], which: Integers, scores: Floats) -> Floats:
    """Of all the tasks' losses, for one window of each of the samples `which`."""
    by_task = np.hsplit(scores[:, 0], np.cumsum([each.outputs for each in targets])[:-1])
    tasks = zip(targets, by_task, strict=True)
    return np.hstack([target.loss_slope(each, which) for target, each in tasks])[:, None]


class _Passes:
    """Shuffled passes over the labelled samples."""

    def __init__(self, drawn: States, plan: Plan, rng: np.random.Generator) -> None:
        self._drawn, self._plan, self._rng = drawn, plan, rng
        front_end, frames = drawn.reservoir.front_end, drawn.raw
        self._augmenter = Augmenter(front_end, frames, distortion_for(front_end, frames, plan))
        self._labelled = np.any([labelling.weight > 0 for labelling in drawn.labellings], axis=0)

    def usual_frames(self) -> Samples:
        return joined(batch for batch, _ in self._batches(_SCALING_BATCHES, self._labelled))

    def updates(self, start: Start) -> int:
        epochs = self._plan.epochs
        batches = -(-(epochs or _USUAL_EPOCHS) * len(self._labelled) // BATCH)
        usual = np.clip(batches, *_UPDATES) * (_SOUND_FACTOR if start.front_end.level else 1)
        usual *= _ROW_FACTOR if start.timing.max_frames == 1 else 1
        most = _MOST_WORK // (start.neurons * self._augmenter.horizon)
        return batches if epochs else min(int(usual), most)

    def tried(self, start: Start, held: NDArray[np.bool_]) -> tuple[Start, Score]:
        """What a short pilot reaches, and how that does on the `held` samples."""
        tuner = self.taught(start, int(_PILOT * self.updates(start)) + 1, held, "Trying")
        targets = [target.take(held) for target in self._drawn.targets]
        rates = States(tuner.reservoir, self._drawn.raw.take(held), targets).rates
        weights, bias = tuner.readout
        score = Score.given(rates @ weights + bias, targets)
        _log.debug(f"A pilot of {start} has a merit of {score.merit:.3f}.")
        return tuner.reached, score

    def taught(self, start: Start, updates: int, held: NDArray[np.bool_], title: str) -> Tuner:
        targets = self._drawn.targets
        tuner = Tuner(start, [target.outputs for target in targets], updates, self._rng)
        batches = prefetched(self._batches(updates, self._labelled & ~held))
        for batch, which in progress(batches, title, updates):
            tuner.learn(batch.frames, partial(loss_slope, targets, which), batch.lengths)
        return tuner

    def _batches(self, count: int, usable: NDArray[np.bool_]) -> Iterator[tuple[Batch, Integers]]:
        some = np.flatnonzero(usable)
        passes = [self._rng.permutation(some) for _ in range(count * BATCH // len(some) + 1)]
        for which in np.concatenate(passes)[: count * BATCH].reshape(count, BATCH):
            yield self._augmenter.batch(which, self._rng), which


def _for_calibration(held: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A few samples that tuning never sees, where there are enough to spare."""
    unseen = held & (held.cumsum() % round(VALIDATION_SHARE / _CALIBRATION_SHARE) == 0)
    return unseen & (_CALIBRATION_SHARE * len(held) >= _LEAST_CALIBRATED)
