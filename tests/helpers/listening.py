"""A tiny design that listens without end, and whose events follow what it hears."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.timing import Timing


def listener(recording, *, hop=2, classes=3, rescale=None, **sizes):
    """Each class wins about as often on `recording`, and the first is background."""
    channels = recording.shape[1]
    timing = Timing(
        steps_per_frame=4, frames=2 * hop, max_frames=2 * hop, hop=hop, bins=2, continuous=True
    )
    design = random_design(
        np.random.default_rng(1),
        rows=3,
        columns=3,
        channels=channels,
        inputs=2,
        classes=(classes,),
        bits=3,
        timing=timing,
        **sizes,
    )
    if rescale:
        design = design.replace(scaler=rescale(design.scaler))
    (task,), (scores,) = design.tasks, golden.Stream(design).feed(recording).scores
    bias = task.bias - np.rint(scores.mean(axis=0) / timing.frames).astype(np.int64)
    rule = EventRule(votes=2, hold_off=1, background=(0,))
    return design.replace(tasks=(replace(task, bias=bias, events=rule),))
