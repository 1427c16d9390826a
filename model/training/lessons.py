"""The constants of the chip's learning rule, from the spread of the training samples."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Learning, Task
from eigenliquid.model.liquid import golden
from eigenliquid.model.training.states import States

_THRESHOLD = 1.25  # standard deviations of a typical state
_MARGINS = {"class": 0.8, "anomaly": 0.5, "number": 0}  # of the median margin
_STEP = 1 / 6  # of a residual's mean size at the threshold


def with_learning(design: Design, states: States) -> Design:
    """A design that learns already keeps its constants, and gains those of its newest tasks."""
    lengths = states.raw.lengths
    fine = (
        golden.reduced_states(design, states.totals)[:, 0]
        / lengths[:, None]
        * 2**formats.CENTRE_SHIFT
    )
    low, high = formats.signed_range(formats.CENTRE_BITS)
    rule = design.learning or Learning(
        centres=np.rint(fine.mean(axis=0)).clip(low, high).astype(np.int64),
        threshold=int(np.clip(np.rint(_THRESHOLD * fine.var(axis=0).mean() ** 0.5), 1, high)),
    )
    margins = np.median(golden.read_out(design, states.totals, lengths).margins, axis=0)
    tasks = list(design.tasks)
    for at in range(len(tasks) - len(states.targets), len(tasks)):
        tasks[at] = replace(tasks[at], lesson_margin=int(_MARGINS[tasks[at].kind] * margins[at]))
    return replace(design, tasks=tuple(tasks), learning=replace(rule, step=max(map(_step, tasks))))


def _step(task: Task) -> int:
    if task.prototypes is None:
        return 0
    residual = (int(task.bias[0, 0]) << formats.DISTANCE_SHIFT) / len(task.prototypes.weights)
    return int(np.clip(round(_STEP * residual), 1, 2**formats.PROTOTYPE_STEP_BITS - 1))
