"""`StreamTraining`: the steps that a liquid that listens adds to training, in their order."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.kernel.streams import Stream
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.bands import sleep_for
from eigenliquid.model.training.event_rules import TaskTruth, set_event_rules
from eigenliquid.model.training.levelling import unlevelled
from eigenliquid.model.training.listening import locating
from eigenliquid.model.training.listening.ambient import Ambient
from eigenliquid.model.training.listening.classes import (
    momentary_classes,
    pooled_classes,
    with_a_background,
    with_class_names,
)
from eigenliquid.model.training.listening.decoys import Splicer, stirring_classes, words_among
from eigenliquid.model.training.listening.examples import Examples
from eigenliquid.model.training.listening.findings import Findings, events_found
from eigenliquid.model.training.listening.relocating import relocated
from eigenliquid.model.training.listening.scanning import quick_readout, scores_of_phrases
from eigenliquid.model.training.listening.takes import ENOUGH_TO_SPARE, Take, held_out
from eigenliquid.model.training.listening.tape import Tape
from eigenliquid.model.training.listening.tuning import tuned, tuned_readouts
from eigenliquid.model.training.listening.window import Window, sized_window
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.states import Objective, States
from eigenliquid.model.training.tuning.batches import distortion_for
from eigenliquid.model.training.validation import Score, held_for_validation

if TYPE_CHECKING:
    from eigenliquid.model.data.samples.ambient import AmbientFile

_log = logging.getLogger(__name__)

# Of ambient data: 3.3 hours of sound to train on, and twice that to calibrate on.
_AMBIENT_FRAMES, _AMBIENT_WORDS, _AMBIENT_READINGS = 750_000, 2**24, 2**28
_FIRST_AMBIENT_WINDOWS = 200  # end to end, for choosing among drawn liquids
_WINDOWS, _QUICK_WINDOWS = (4_000, 16_000), 1_500  # that a readout is fitted to
_SEARCHES, _RELOCATIONS = 2, 3
_DECOYS, _SPLICED_WORDS, _BEFORE_TALK = 4_000, 1_500, 0.25
_BABBLE_FRAMES = 200_000
_LEAST_TALK_S = 300  # of ambient data, with less of which babble stands in for talk
_LEAST_CALIBRATING_S = 60  # less, such as a false event that was kept, is all trained on
_CALIBRATING_DECOYS, _BABBLED_FRAMES = 500, 500
_LEAST_TUNED, _GOOD_ENOUGH = 1_000, 0.99  # windows; and a drawn liquid's merit that will do


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """What a data set tells beyond its samples."""

    takes: Sequence[Take]
    rate: float | None
    spare: Sequence[Take] = ()  # held out already. An accuracy does not depend on the thresholds.
    ambient: Sequence[Sequence["AmbientFile"]] = ()  # for each path that the user gave
    classes: Sequence[Sequence[str]] = ()  # each task's names. Without them, no class is added.


class StreamTraining:
    """Making one locates the events, sizes the window and sets the calibration data aside."""

    def __init__(
        self,
        recorded: Recorded,
        targets: Sequence[Objective],
        recipe: Recipe,
        window: Window | None,
        rng: np.random.Generator,
    ) -> None:
        self._rate, self._rng, self._is_sound = recorded.rate, rng, bool(recipe.sound_rate)
        self._false_events, own = recipe.false_events, len(recorded.takes)
        takes = [*recorded.takes, *(replace(t, number=own + t.number) for t in recorded.spare)]
        pace = locating.Pace.of(takes, self._rate, self._is_sound)
        self._envelopes = locating.envelopes_of(takes, pace)
        for task, target in enumerate(targets):
            if isinstance(target, Classification):
                takes = locating.with_events(takes, self._envelopes, task, target.background)
        if recorded.classes:
            targets = with_a_background(targets, takes, bool(recorded.ambient))
        self._targets, self._names = targets, recorded.classes
        self.window = window or sized_window(takes, targets, recipe, self._rate, pace.reach // 2)
        self._momentary = momentary_classes(takes, targets, self.window.length)
        self._is_tuned = False  # with its readouts
        self._stirring = 0  # classes that would wake a chip from its sleep
        self._splicers: dict[int, Splicer] = {}  # of the tasks of words
        self._pooled = pooled_classes(takes, targets, self.window)

        _check_rate_can_be_set(recorded, targets, recipe)
        least = 0 if recipe.false_events else _LEAST_CALIBRATING_S
        self._ambient, self._unseen_ambient = Ambient.divided(recorded.ambient, rng, least)
        self._has_talk = self._ambient.seconds >= _LEAST_TALK_S
        self._sets_rate_by_takes = bool(recipe.false_events and not recorded.ambient)
        kept = [piece for take in takes[:own] for piece in take.pieces(self.window.length)]
        self._unseen = takes[own:]
        if not self._unseen:
            kept, self._unseen = held_out(kept, targets, more_background=self._sets_rate_by_takes)
        seconds = _FIRST_AMBIENT_WINDOWS * self.window.length / (self._rate or 1)
        self._tape = Tape.of(kept, self.window, self._is_sound, rng).with_ambient(
            self._ambient.excerpts(seconds, "Sampling ambient data")
        )

    def first_windows(self) -> tuple[Samples, list[Objective], Integers | None]:
        """Every window so far, with the tasks and groups. A sample of them has labels."""
        examples = Examples(self._tape, self._targets, self._rng)
        chosen = np.isin(np.arange(len(examples.frames)), examples.sample(_WINDOWS[0]))
        targets = [
            replace(each, labelling=replace(each.labelling, weight=each.labelling.weight * chosen))
            for each in examples.targets
        ]
        return examples.frames, targets, targets[0].labelling.groups

    def improved(self, drawn: States, plan: Plan, base: Design | None = None) -> States:
        """From the states of `first_windows`, those that the readouts are to be fitted to.

        The liquids of a `base` stay as they are.
        """
        reservoir, rng = drawn.reservoir, self._rng
        self._tape = self._tape.framed(unlevelled(drawn.raw).values, reservoir.front_end)
        for _ in range(_RELOCATIONS):  # the models of a later round learn from fewer wrong places
            before = self._tape
            self._tape = relocated(before, self._targets, self._envelopes, reservoir, rng)
            if self._tape.takes == before.takes:
                break
        tape = self._with_decoys(self._tape.with_ambient(self._ambient_frames(reservoir)))
        examples = Examples(tape, self._targets, rng, self._pooled)
        distortion = distortion_for(reservoir.front_end, drawn.raw, plan)

        def refitted(reservoir: Reservoir, searches: int) -> States:
            for _ in range(searches if any(each.background for each in self._targets) else 0):
                few = examples.states(reservoir, _QUICK_WINDOWS, None)
                examples.search(reservoir, quick_readout(few))
            return examples.states(reservoir, int(np.clip(examples.size, *_WINDOWS)), distortion)

        tuner = None
        if plan.may_learn and (not base or (base.shares_basis and any(self._pooled))):
            states = examples.states(reservoir, _WINDOWS[0], distortion)
            if base:
                tuner = tuned_readouts(states, examples, plan, rng)
            elif plan.epochs or (plan.layers or 1) > 1 or self._is_worth_tuning(states):
                tuner = tuned(states, examples, plan, rng)
        if tuner is None:
            return refitted(reservoir, _SEARCHES)
        self._is_tuned = bool(tuner.taught)
        return tuner.states(states if tuner.taught else refitted(tuner.reservoir, 1))

    def _is_worth_tuning(self, drawn: States) -> bool:
        """Windows that are held out cannot show how a model will do in noise, or over hours."""
        if drawn.reservoir.front_end.level or any(self._pooled):
            return True
        enough = len(drawn.raw) >= _LEAST_TUNED
        return enough and Score.of(drawn, held_for_validation(drawn)).merit < _GOOD_ENOUGH

    def _with_decoys(self, tape: Tape) -> Tape:
        """For each task of words. Babble stands in for ambient data where there is little."""
        rng, talk = self._rng, tape.ambient if self._has_talk else None
        for task, classes in enumerate(self._momentary if tape.level else ()):
            words = words_among(tape.phrases(task, classes))
            if not (words and self._targets[task].background):
                continue
            self._stirring += len(stirring_classes(words))
            splicer = self._splicers[task] = Splicer(words, talk, rng)
            phrases = [splicer.decoy() for _ in range(_DECOYS)]
            if all(word.label in self._pooled[task] for word in words):
                before_talk = rng.random(_SPLICED_WORDS) < _BEFORE_TALK * (talk is not None)
                phrases += [splicer.word(before_talk=each) for each in before_talk]
            if talk is None:
                tape = tape.with_ambient([(0, splicer.babble(_BABBLE_FRAMES))])
            phrases = [phrases[at] for at in rng.permutation(len(phrases))]
            tape = tape.with_phrases(phrases, task, len(self._targets))
        return tape

    def _decoy_scores(self, design: Design, task: int) -> list[Integers]:
        """Of decoys that were not trained on."""
        if not (splicer := self._splicers.get(task)):
            return []
        phrases = [splicer.decoy().frames for _ in range(_CALIBRATING_DECOYS)]
        if not self._has_talk:
            phrases += [splicer.babble(_BABBLED_FRAMES) for _ in range(_CALIBRATING_DECOYS)]
        return scores_of_phrases(design, task - len(self._targets), phrases)

    def calibrated(self, design: Design) -> tuple[Design, Findings]:
        """With its event rules, from data that nothing was trained on."""
        # A class with no take to spare shows the size of its scores on its training takes.
        spared = {mark.key for take in self._unseen for mark in take.marks}
        lacking = {(task, n) for task, own in enumerate(self._momentary) for n in own} - spared
        known = [t for t in self._tape.takes if any(mark.key in lacking for mark in t.marks)]
        has_classes = any(isinstance(each, Classification) for each in self._targets)
        if has_classes and not self._unseen_ambient.seconds and (known or not self._unseen):
            _log.warning(
                "Too few takes to calibrate the events on unseen ones, so many may be missed. "
                f"Give at least {ENOUGH_TO_SPARE} of each class, or --ambient."
            )
        takes = [*self._unseen, *known] or self._tape.takes
        tape = Tape.of(takes, self.window, self._is_sound, self._rng, apart=True)
        truths = [self._truth(design, tape, task) for task in range(len(self._targets))]
        design = self._with_sleep(design)
        ambient_s = _ambient_readings(design) / (self._rate or 1)
        design, points = set_event_rules(
            with_class_names(design, self._names),
            Stream(design).feed(design.encoder.encode(tape.values)),
            truths,
            ambient=self._ambient_results(design, 2 * ambient_s),
            rate=self._rate,
            false_events=self._false_events,
        )
        tasks = design.tasks[-len(truths) :]
        return design, Findings(
            rate=self._rate,
            window=self.window.length,
            hop=self.window.hop,
            classes=events_found([*self._tape.takes, *self._unseen], tasks, self._envelopes),
            ambient_s=self._ambient.seconds + self._unseen_ambient.seconds,
            ambient_trained_s=min(self._ambient.seconds, ambient_s),
            operating_points=points,
        )

    def _truth(self, design: Design, tape: Tape, task: int) -> TaskTruth:
        target, momentary = self._targets[task], self._momentary[task]
        raising = target.outputs - len(target.background)
        return TaskTruth(
            target.background,
            momentary,
            [tape.track(task, momentary, target.background)],
            pooled=self._is_tuned and len(self._pooled[task]) == raising,
            decoys=self._decoy_scores(design, task),
        )

    def _with_sleep(self, design: Design) -> Design:
        """It sleeps through steady sound if all of its events would wake it."""
        raising = sum(each.outputs - len(each.background) for each in self._targets)
        is_new = len(design.tasks) == len(self._targets)
        if self._stirring < raising or not all(each.background for each in self._targets):
            return design.replace(sleep=None)
        return design.replace(sleep=sleep_for(design)) if is_new else design

    def _ambient_frames(self, reservoir: Reservoir) -> Iterator[tuple[int, NDArray[np.int16]]]:
        seconds = _ambient_readings(reservoir) / (self._rate or 1)
        front_end = RunningFrontEnd(replace(reservoir.front_end, level=None))
        for group, readings in self._ambient.excerpts(seconds, "Reading ambient data"):
            yield group, front_end.feed(reservoir.encoder.encode(readings))

    def _ambient_results(self, design: Design, seconds: float) -> Iterator[Decisions]:
        """Sounds are joined, so that no window goes unheard. A joint in motion would be a jolt."""
        parts: Iterator[NDArray[Any]]
        parts = (part for _, part in self._unseen_ambient.excerpts(seconds, "Calibrating"))
        if self._sets_rate_by_takes and any(each.background for each in self._targets):
            parts = (part for take in self._unseen for part in take.background(self._targets))
        stream = Stream(design)
        for part in parts:
            if not self._is_sound:
                stream.restart()
            yield stream.feed(design.encoder.encode(part))


def _check_rate_can_be_set(
    recorded: Recorded, targets: Sequence[Objective], recipe: Recipe
) -> None:
    if (recorded.ambient or recipe.false_events) and not recorded.rate:
        raise InputError("False events are counted by the hour. Give the sample rate with --rate.")
    if recipe.false_events and not any(target.background for target in targets):
        raise InputError("--false-events needs --ambient or a --background class to count in.")


def _stride(liquid: Reservoir | Design) -> int:
    return liquid.bank.stride if liquid.bank else 1


def _ambient_readings(liquid: Reservoir | Design) -> int:
    """The most that are trained on, which bounds the time and the memory."""
    words = liquid.encoder.origin.size * (liquid.bank.bands if liquid.bank else 1)
    frames = min(_AMBIENT_FRAMES, _AMBIENT_WORDS // words)
    if not liquid.timing.continuous:
        frames = frames * min(liquid.timing.hop, liquid.timing.frames) // liquid.timing.frames
    return min(frames * _stride(liquid), _AMBIENT_READINGS)
