"""What a chip that learns holds after some lessons. `stages.learning` is the rule."""

from collections.abc import Sequence
from typing import NamedTuple

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import front_end, golden
from eigenliquid.model.stages.learning import Learning, after_lesson
from eigenliquid.model.support.errors import InputError


class Lesson(NamedTuple):
    """Numbers from 0."""

    sample: int
    task: int
    answer: int  # the class


def rule_of(design: Design) -> Learning:
    if design.learning is None:
        raise InputError("This model's chip does not learn. Train it with --learn, or use `adapt`.")
    return design.learning


def taught(design: Design, raw: Samples, lessons: Sequence[tuple[int, int, int]]) -> Design:
    """What the chip holds after these lessons on encoded samples, each given after a restart."""
    rule = rule_of(design)
    raw.check_against(design)
    frames = front_end.frames_of(design.front_end, 0, raw)
    states, tasks = golden.weighed_states(design, frames)[:, 0], list(design.tasks)
    bypassed = golden.bypassed_states(design, frames, raw)
    for sample, at, answer in lessons:
        heard = states[sample], int(frames.lengths[sample]), bypassed[sample]
        tasks[at] = after_lesson(design.context, rule, tasks[at], answer, *heard)
    return design.replace(tasks=tuple(tasks))
