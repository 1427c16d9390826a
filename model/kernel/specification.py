"""What the chip computes for one sample: the stages' equations, joined.

It is written to be read beside the paper, and it is slow. The golden model and the gateware are
tested against it. Every array holds 64-bit integers, so nothing can wrap.
"""

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.stages.bypass import bypass_states
from eigenliquid.model.stages.layer import run_layer
from eigenliquid.model.stages.stack import run_stack, summed_by_bin
from eigenliquid.model.stages.task import task_scores, verdict


def result_packet(design: Design, frames: Integers, readings: Integers | None = None) -> list[int]:
    """The words that the core sends for one sample, at the first look that settles every task.

    For a continuous liquid, the frames are all since the restart, and the last window is read.
    The `readings` are those that a filter bank made the frames of.
    """
    by_look = states_by_look(design, frames)
    if design.timing.continuous:
        frames = frames[-design.timing.frames :]
    readings = frames if readings is None else readings[-len(frames) * design.stride :]
    bypassed = design.bypass and bypass_states(design.bypass, design.scaler, readings, frames)
    for look, states in enumerate(by_look):
        scores = [task_scores(task, states, len(frames), look, bypassed) for task in design.tasks]
        verdicts = [verdict(s, t.reject_margin) for s, t in zip(scores, design.tasks, strict=True)]
        if all(lead >= t.early_margin for (_, lead), t in zip(verdicts, design.tasks, strict=True)):
            break
    by_class = [int(s[k]) for k in range(max(map(len, scores))) for s in scores if k < len(s)]
    return [*by_class, *(word for pair in verdicts for word in pair), look + 1]


def states_by_look(design: Design, frames: Integers) -> list[Integers]:
    """What the tasks weigh."""
    timing, last = design.timing, design.liquids[-1]
    if design.stacked:
        *_, run = run_stack(design.liquids, frames, timing.steps_per_frame)
        return [summed_by_bin(run.stream[-timing.max_frames :], timing.bins)]
    steps = list(run_layer(last, frames, timing.steps_per_frame))[-timing.max_steps :]
    spikes = np.array([state.spike[: last.network.neurons] for state in steps])
    parts = spikes.reshape(timing.looks, timing.bins, -1, last.network.neurons)
    return [last.basis.project(counts.ravel()) for counts in parts.sum(axis=2).cumsum(axis=0)]


def neuron_states(design: Design, frames: Integers) -> Integers:
    """Every `NeuronState` of a sample: (4, steps, neurons), a stack's liquids side by side."""
    steps = design.timing.steps_per_frame
    if design.stacked:
        layers = [run.steps for run in run_stack(design.liquids, frames, steps)]
    else:
        layers = [list(run_layer(design.liquids[0], frames, steps))]
    return np.concatenate(layers, axis=2).swapaxes(0, 1)
