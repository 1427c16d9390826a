"""What the golden model says of a run: its results, as it learns, and its event pins."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.kernel import golden, learning
from eigenliquid.model.kernel.events import EventStream
from eigenliquid.model.stages.learning import after_lesson

Lesson = tuple[int, int]  # a task and its class


def results_and_learned(
    design: Design, raw: Samples, lesson: Lesson | None
) -> tuple[Decisions, Design]:
    """For an unbroken run in which each sample is answered, and then learned as this lesson."""
    if lesson is None:
        return golden.decide(design, raw), design
    (at, answer), frames = lesson, golden.frames_of(design, raw)
    rule = learning.rule_of(design)
    totals, packets = running_counts(design, frames), []
    samples = totals, frames.lengths, golden.bypassed_states(design, frames, raw)
    for counts, length, bypassed in zip(*(each[:, None] for each in samples), strict=True):
        packets.append(golden.read_out(design, counts, length, bypassed).words())
        states, tasks = golden.reduced_states(design, counts)[0, 0], list(design.tasks)
        heard = states, int(length[0]), bypassed[0]
        tasks[at] = after_lesson(design.context, rule, tasks[at], answer, *heard)
        design = design.replace(tasks=tuple(tasks))
    return Decisions.from_words(design, np.vstack(packets)), design


def running_counts(design: Design, frames: Samples) -> Integers:
    """As `golden.totals_of`. The windows of a continuous liquid are parts of one long sample."""
    timing = design.timing
    simulator = golden.StackSimulator(design.liquids, timing)
    if not timing.continuous:
        return simulator.totals(frames)
    length = frames.starts[-1:] + frames.lengths[-1:] - frames.starts[:1]
    (running,) = simulator.totals(replace(frames, starts=frames.starts[:1], lengths=length))
    bins = np.diff(running, axis=0, prepend=0)
    return bins[np.arange(len(frames))[:, None] + np.arange(timing.bins)].cumsum(axis=1)


def raised_and_shown(design: Design, decisions: Decisions) -> tuple[Integers, Integers]:
    """Each (results, tasks): whether it raises an event, and the class on the pins or NO_CLASS."""
    _, shown, raised = zip(*EventStream(design).feed(decisions), strict=True)
    return np.array(raised, np.int64).T, np.array(shown).T
