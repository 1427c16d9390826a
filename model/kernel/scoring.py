"""The golden model's readout, from spike counts to decisions."""

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers, zeros
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.kernel.batches import by_bin, run_blocks
from eigenliquid.model.kernel.simulator import StackSimulator, block_size, running
from eigenliquid.model.stages.bypass import strays, wide_codes
from eigenliquid.model.stages.prototypes import distances
from eigenliquid.model.stages.scaler import Scaler

_CODES_AT_ONCE = 2**20


def decide_samples(
    design: Design, simulator: StackSimulator, raw: Samples, bypassed: Integers
) -> Decisions:
    """Samples of frames, each from rest."""
    count, tasks = len(raw), design.tasks
    result = Decisions(
        scores=tuple(np.empty((count, len(task.classes)), np.int64) for task in tasks),
        classes=np.empty((count, len(tasks)), np.int16),
        margins=np.empty((count, len(tasks)), np.int64),
        looks=np.empty(count, np.int8),
    )

    def work(block: Integers) -> None:
        totals = running(simulator.sums(raw.take(block)))
        read = read_out(design, totals, raw.lengths[block], bypassed[block])
        for scores, part in zip(result.scores, read.scores, strict=True):
            scores[block] = part
        result.classes[block], result.margins[block] = read.classes, read.margins
        result.looks[block] = read.looks

    run_blocks(work, raw, block_size(raw))
    return result


def reduced_states(design: Design, totals: Integers) -> Integers:
    """What the tasks weigh, from `StackSimulator.totals`: (samples, looks, readout width)."""
    return projected(design, totals if design.timing.bins == 1 else by_bin(totals)[:, None])


def projected(design: Design, sums: Integers) -> Integers:
    """Through the basis, along the last axis. A stack's stream has been through it already."""
    if design.stacked or (basis := design.basis) is None:
        return sums.astype(np.int64)
    runs = _product(sums.reshape(-1, basis.shape[1]), basis)
    return runs.reshape(*sums.shape[:-1], sums.shape[-1] // basis.shape[1] * len(basis))


def _product(values: Integers, weights: Integers) -> Integers:
    """`values @ weights.T`. For integers, `einsum` is vectorised and `@` is not."""
    return np.einsum("...w,cw->...c", values.astype(np.int64, copy=False), weights.astype(np.int64))


def bypassed_states(design: Design, frames: Samples, raw: Samples | None) -> Integers:
    """Each sample's `bypass_states`, or no columns. Without the `raw` readings, none strays."""
    if (bypass := design.bypass) is None:
        return zeros(len(frames), 0)
    strayed = zeros(len(frames))
    if raw is not None:
        wild = np.flatnonzero(strays(bypass, raw.values))
        ends = raw.starts + frames.lengths * design.stride
        strayed += wild.searchsorted(ends) > wild.searchsorted(raw.starts)
    return np.column_stack([input_sums(design.scaler, frames, bypass.inputs), strayed])


def input_sums(scaler: Scaler, frames: Samples, inputs: int) -> Integers:
    """The sums of the first inputs' wide codes over each sample: (samples, inputs)."""
    sums, share = zeros(len(frames), inputs), _CODES_AT_ONCE // (len(frames.values) + 1) + 1
    for some in (slice(first, min(first + share, inputs)) for first in range(0, inputs, share)):
        totals = np.pad(wide_codes(scaler, frames.values, some).cumsum(axis=0), ((1, 0), (0, 0)))
        sums[:, some] = totals[frames.starts + frames.lengths] - totals[frames.starts]
    return sums


def scores_by_look(
    design: Design, totals: Integers, lengths: Integers, bypassed: Integers | None = None
) -> list[Integers]:
    """Each task's scores, (samples, looks, classes), from running counts and lengths in frames."""
    return _scores(design, reduced_states(design, totals), lengths, bypassed)


def _scores(
    design: Design, states: Integers, lengths: Integers, bypassed: Integers | None
) -> list[Integers]:
    frames = lengths[:, None, None].astype(np.int64)
    scores = [_product(states, task.weights) + task.bias * frames for task in design.tasks]
    for task, own in zip(design.tasks, scores, strict=True):
        if task.prototypes is not None:
            own[:, 0, 1] = distances(task.prototypes, states[:, 0], lengths, bypassed).min(axis=1)
    return scores


def read_out(
    design: Design, totals: Integers, lengths: Integers, bypassed: Integers | None = None
) -> Decisions:
    """Scores, winners and margins at the look where each sample ends."""
    return decide_states(design, reduced_states(design, totals), lengths, bypassed)


def decide_states(
    design: Design, states: Integers, lengths: Integers, bypassed: Integers | None = None
) -> Decisions:
    """As `read_out`, from `reduced_states`."""
    scores = _scores(design, states, lengths, bypassed)
    margins = np.stack([winning_margin(task) for task in scores], axis=2)

    settled = np.all(margins >= [task.early_margin for task in design.tasks], axis=2)
    settled[:, -1] = True
    sample, look = np.arange(len(states)), settled.argmax(axis=1)
    scores, margins = [task[sample, look] for task in scores], margins[sample, look]
    winners = np.stack([task.argmax(axis=1) for task in scores], axis=1)
    rejected = margins < [task.reject_margin for task in design.tasks]
    return Decisions(
        tuple(scores), np.where(rejected, formats.REJECTED, winners), margins, look + 1
    )


def winning_margin(scores: Integers) -> Integers:
    """The best score less the second best, along the last axis."""
    ranked = np.sort(scores, axis=-1)
    return ranked[..., -1] - ranked[..., -2]
