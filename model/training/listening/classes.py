"""What kind each class of a liquid that listens is: background, an event, or a lasting state."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.contract.design import Design
from eigenliquid.model.metrics.occurrences import NO_LABEL
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.listening.takes import Take
from eigenliquid.model.training.listening.window import Window
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.states import Objective

BACKGROUND = "background"  # the name of the class that training adds

_UNLABELLED = 0.05  # of timed recordings; less is only the slack between neighbouring labels


def with_a_background(
    targets: Sequence[Objective], takes: Sequence[Take], has_ambient: bool
) -> list[Objective]:
    """A task with no background class gains one, if there is anything for it to stand for.

    That is ambient data, the time between timed labels, or the rest of takes that all hold events.
    """
    found = list(targets)
    for task, target in enumerate(targets):
        if not isinstance(target, Classification) or target.background:
            continue
        marks = [mark for take in takes for mark in take.marks if mark.task == task]
        timed = any(mark.origin == "user" for mark in marks)
        gaps = 1 - sum(mark.length for mark in marks) / sum(map(len, takes))
        only_events = target.outputs > 1 and all(mark.is_located for mark in marks)
        if has_ambient or only_events or (timed and gaps > _UNLABELLED):
            found[task] = _with_class_added(target)
        elif target.outputs < 2:
            raise InputError(
                f"{target.label!r} has only one class, so there is nothing to tell it from. Give "
                "--ambient with recordings in which it does not occur, or a --background class."
            )
    return found


def _with_class_added(target: Classification) -> Classification:
    return replace(
        target,
        classes=np.append(target.classes, target.classes.max() + 1),
        background=(target.outputs,),
        labelling=replace(target.labelling, classes=target.outputs + 1),
    )


def with_class_names(design: Design, names: Sequence[Sequence[str]]) -> Design:
    """For its last tasks, which know their classes by number. An added one is named here."""
    tasks = list(design.tasks)
    for at, given in enumerate(names, len(tasks) - len(names)):
        spare = (BACKGROUND + "_" * more for more in range(len(given) + 1))
        classes = (*given, next(name for name in spare if name not in given))
        if tasks[at].kind == "class":
            tasks[at] = replace(tasks[at], classes=classes[: len(tasks[at].classes)])
    return design.replace(tasks=tuple(tasks))


def pooled_classes(
    takes: Sequence[Take], targets: Sequence[Objective], window: Window
) -> list[tuple[int, ...]]:
    """For each task, the classes that were located in takes longer than a window.

    Such a take is judged by its best window, so only one need be right.
    """
    long = defaultdict(list)
    for take in takes:
        for mark in take.marks:
            long[mark.key].append(mark.is_located and len(take) > window.length + window.hop)
    return [
        tuple(n for n in range(target.outputs) if np.median(long[task, n] or [False]) > 0.5)
        * bool(target.background and window.continuous)
        for task, target in enumerate(targets)
    ]


def momentary_classes(
    takes: Sequence[Take], targets: Sequence[Objective], window: int
) -> list[tuple[int, ...]]:
    """For each task, the classes that were located in their takes or timed as brief."""
    brief = defaultdict(list)
    for mark in (mark for take in takes for mark in take.marks if mark.label != NO_LABEL):
        timed = mark.origin == "user" and mark.length < window
        brief[mark.task, mark.label].append(mark.is_located or timed)
    return [
        tuple(
            label
            for label in range(target.outputs if isinstance(target, Classification) else 0)
            if label not in target.background and np.median(brief[task, label] or [False]) > 0.5
        )
        for task, target in enumerate(targets)
    ]
