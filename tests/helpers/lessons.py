"""Small random designs that learn."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import (
    random_design,
    random_samples,
    with_random_learning,
)


def learner_and_samples(sizes, count=6, seed=1):
    """No margin is wide enough to spare it a lesson."""
    rng = np.random.default_rng(seed)
    design = random_design(rng, rows=3, columns=3, **sizes)
    raw = random_samples(rng, design, count)
    states = golden.weighed_states(design, raw)[:, 0] / raw.lengths[:, None]
    design = with_random_learning(rng, design, states)
    tasks = tuple(replace(task, lesson_margin=design.bias_bound) for task in design.tasks)
    return design.replace(tasks=tasks, learning=replace(design.learning, spacing=2)), raw
