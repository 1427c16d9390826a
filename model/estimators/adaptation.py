"""Fitting a trained model to a new user or machine: on the host, or by the chip's own rule.

Either way a task changes only if that helps on samples that were left out of the learning.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom
from threadpoolctl import threadpool_limits

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.data.notices import listed
from eigenliquid.model.estimators.examples import Examples
from eigenliquid.model.kernel import golden, learning
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.stages.task import Task
from eigenliquid.model.storage.contents import Contents
from eigenliquid.model.storage.conventions import LabelType
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import Reported
from eigenliquid.model.training import new_normal, refitting
from eigenliquid.model.training.early import with_early_margins

_log = logging.getLogger(__name__)

_FOLDS = 4
_LUCK = 0.05  # the chance of a gain that is taken for real, in a sign test
_MEASURES = {"class": "accuracy", "number": "rmse", "anomaly": "flagged"}

Stored = TypeVar("Stored", bound=Contents)
Mask = NDArray[np.bool_]
Learner = Callable[[int, Mask], Task]  # a task, by its number, after learning some of the samples


@dataclass(frozen=True, kw_only=True)
class TaskChange(Reported):
    """On the samples given, each scored by a readout that had not learned it."""

    label: str
    measure: str
    before: float
    after: float  # of the task that is saved
    new_classes: tuple[str, ...]
    unchanged_because: str | None

    def text(self) -> str:
        form = ".4g" if self.measure == "rmse" else ".1%"
        text = f"  {self.label!r}: {self.measure} {self.before:{form}}"
        if self.unchanged_because:
            return f"{text}, and left as it was. {self.unchanged_because}"
        return f"{text} before, {self.after:{form}} after"


@dataclass(frozen=True, kw_only=True)
class Change(Reported):
    samples: int
    tasks: tuple[TaskChange, ...]

    def text(self) -> str:
        samples = f"{self.samples:,} sample{'s' * (self.samples != 1)}"
        heading = f"On the {samples} given, each left out of the learning in turn:"
        return "\n".join([heading, *(task.text() for task in self.tasks)])


def adapted(model: Stored, examples: Examples) -> tuple[Stored, Change]:
    """The readouts refitted. The liquid and the basis stay, and the sizes but for new classes."""
    design, trial = model.design, _Trial(model.design, examples)
    by_look = golden.reduced_states(design, trial.totals) / trial.frames.lengths[:, None, None]

    def refitted(at: int, some: Mask) -> Task:
        task, answers = design.tasks[at], examples.answers[at][some]
        if task.scale:
            return refitting.refitted_number(design, task, task.scale, by_look[some, -1], answers)
        if task.prototypes:
            heard = by_look[some, -1], trial.frames.take(some), examples.raw.take(some)
            return new_normal.with_new_normal(design, task, *heard)
        rule = task.events and task.events.extended(len(task.classes), len(examples.classes[at]))
        task = replace(task, classes=examples.classes[at], events=rule)
        task = refitting.refitted_classes(design, task, by_look[some], answers.astype(np.int64))
        wanted = with_early_margins(_with_task(design, at, task), trial.totals[some]).tasks[at]
        # A few samples can show that a margin is too narrow, but not that a narrower one is safe.
        return replace(task, early_margin=max(wanted.early_margin, task.early_margin))

    with threadpool_limits(1):
        better, change = trial.validated(refitted)
    return with_design(model, better), change


def useful_lessons(
    design: Design, examples: Examples, rounds: int
) -> tuple[list[learning.Lesson], Change]:
    """Those of the tasks that a chip, which holds this design, would be the better for."""
    # A sample that is normal already would only drag a prototype away from the old normal.
    answers = golden.decide(design, examples.raw).answers(design, examples.raw.lengths)
    lessons = [
        each
        for each in examples.lessons(design, rounds)
        if not design.tasks[each.task].prototypes or answers[each.sample, each.task] > 1
    ]

    def taught(at: int, some: Mask) -> Task:
        own = [each for each in lessons if each.task == at and some[each.sample]]
        return learning.taught(design, examples.raw, own).tasks[at]

    teachable = {at: own for at, own in examples.answers.items() if design.tasks[at].teachable}
    better, change = _Trial(design, replace(examples, answers=teachable)).validated(taught)
    changed = [new is not old for new, old in zip(better.tasks, design.tasks, strict=True)]
    return [each for each in lessons if changed[each.task]], change


def with_design(model: Stored, design: Design) -> Stored:
    """The model with other readouts, which may have more classes."""
    schema, types = model.schema, list(model.conventions.label_types)
    fields = {field.position: field for field in schema.fields}
    for at, field in schema.labels_by_task(design).items():
        classes = design.tasks[at].classes
        if classes != model.design.tasks[at].classes:
            fields[field.position] = replace(field, levels=classes)
            if at < len(types):
                types[at] = LabelType.spelled(classes)
    return replace(
        model,
        design=design,
        schema=replace(schema, fields=tuple(fields.values())),
        vectors=golden.make_vectors(design),
        conventions=replace(model.conventions, label_types=tuple(types)),
    )


class _Trial:
    """Cross-validates a way of learning. The liquid hears the examples once."""

    def __init__(self, design: Design, examples: Examples) -> None:
        self._design, self._examples, reservoir = design, examples, Reservoir.of(design)
        self.frames = reservoir.frames(examples.raw)
        self.totals = reservoir.totals(self.frames)

    def validated(self, learn: Learner) -> tuple[Design, Change]:
        design, examples, changes = self._design, self._examples, []
        lacks = {at: self._lack(at) for at in examples.answers}
        if all(lacks.values()):
            raise InputError(" ".join(filter(None, lacks.values())))
        for at, lack in lacks.items():
            old, known = design.tasks[at], ~np.isnan(examples.answers[at])
            before = after = self._losses(at, old, known)
            new, objection = old, lack
            if not lack:
                new, after = learn(at, known), self._held_out_losses(at, learn, known)
                objection = self._objection(at, learn, new, before, after)
            if objection:
                new, after = old, before
            if gained := new.classes[len(old.classes) :]:
                names = listed([*map(repr, gained)])
                _log.info(f"{old.label!r} gains {names}. A board needs room: see --max-classes.")
            design = _with_task(design, at, new)
            changes.append(
                TaskChange(
                    label=old.label,
                    measure=_MEASURES[old.kind],
                    before=_figure(old, before),
                    after=_figure(old, after),
                    new_classes=gained,
                    unchanged_because=objection,
                )
            )
        return design, Change(samples=len(examples.raw), tasks=tuple(changes))

    def _lack(self, at: int) -> str | None:
        """With one class, a readout that gave it for everything would seem perfect."""
        if (task := self._design.tasks[at]).kind != "class":
            return None
        names, present = self._examples.classes[at], self._present(at)
        check_range(f"The number of classes of {task.label!r}", len(names), 2, limits.MAX_CLASSES)
        quiet = task.event_rule.background
        if quiet and len(names) > len(task.classes) and not np.isin(present, quiet).any():
            return (
                f"With no sample of {task.classes[quiet[0]]!r}, a new class would be raised by "
                "almost anything. Give some, or add it with `train --add-to` and --ambient."
            )
        if present[0] < len(task.classes) and len(present) > 1:
            return None
        return (
            f"The samples of {task.label!r} are only of {listed([repr(names[n]) for n in present])}"
            ". Give at least two classes to tell apart, with one of the model's among them: "
            f"{listed([*map(repr, task.classes)])}."
        )

    def _objection(
        self, at: int, learn: Learner, new: Task, before: Floats, after: Floats
    ) -> str | None:
        """Why the old task is to be kept, if it is."""
        old = self._design.tasks[at]
        if len(new.classes) > len(old.classes):
            return None
        better, worse, gain = (
            (after < before).sum(),
            (after > before).sum(),
            np.mean(before - after),
        )
        if gain <= 0:
            return "Learning did no better."
        if old.prototypes:  # no sample is ever the worse for a wider normal
            forgets = new_normal.forgets(old, new)
            return "Lessons would forget the old normal; `adapt` keeps it." if forgets else None
        if binom.sf(better - 1, better + worse, 0.5) > _LUCK:
            return f"Learning helped {better} and harmed {worse}, which may be luck. Give more."
        if old.kind == "class" and len(present := self._present(at)) < len(old.classes):
            absent = [repr(name) for n, name in enumerate(old.classes) if n not in present]
            if gain * len(present) <= self._harm_to_absent(at, learn, present) * len(absent):
                return f"It would lose more on {listed(absent)}. Give samples of every class."
        return None

    def _harm_to_absent(self, at: int, learn: Learner, present: Integers) -> float:
        """The rise in a class's errors when only the others are learned."""
        answers, rises = self._examples.answers[at], []
        for held in (answers == number for number in present[:_FOLDS]):
            tasks = learn(at, ~held & ~np.isnan(answers)), self._design.tasks[at]
            rises.append(np.subtract(*(self._losses(at, task, held).mean() for task in tasks)))
        return float(np.mean(rises))

    def _held_out_losses(self, at: int, learn: Learner, known: Mask) -> Floats:
        task, losses = self._design.tasks[at], np.zeros(len(known))
        strata = self._examples.answers[at] if task.kind == "class" else np.where(known, 0, np.nan)
        folds = self._examples.folds(strata, _FOLDS)
        for held in (known & (folds == fold) for fold in np.unique(folds[known])):
            rest = known & ~held
            losses[held] = self._losses(at, learn(at, rest) if rest.any() else task, held)
        return losses[known]

    def _losses(self, at: int, task: Task, some: Mask) -> Floats:
        """A squared error, or 1 for a wrong class or an alarm."""
        design, truth = _with_task(self._design, at, task), self._examples.answers[at][some]
        frames, raw = self.frames.take(some), self._examples.raw.take(some)
        bypassed = golden.bypassed_states(design, frames, raw)  # its limits may be new
        results = golden.read_out(design, self.totals[some], frames.lengths, bypassed)
        given = results.answers(design, raw.lengths)[:, at]
        if task.scale:
            return (given - truth) ** 2
        return (given > 1 if task.prototypes else given != truth).astype(float)

    def _present(self, at: int) -> Integers:
        answers = self._examples.answers[at]
        return np.unique(answers[~np.isnan(answers)]).astype(np.int64)


def _with_task(design: Design, at: int, task: Task) -> Design:
    return design.replace(tasks=(*design.tasks[:at], task, *design.tasks[at + 1 :]))


def _figure(task: Task, losses: Floats) -> float:
    mean = float(losses.mean())
    return {"class": 1 - mean, "number": mean**0.5, "anomaly": mean}[task.kind]
