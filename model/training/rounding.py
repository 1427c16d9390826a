"""The integer stage: float readouts become a `Design`, in one of its layouts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.kernel import golden
from eigenliquid.model.readout import paper
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.readout import Readouts
from eigenliquid.model.stages.task import Task
from eigenliquid.model.training import shared_basis
from eigenliquid.model.training.early import with_early_margins
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.readouts import choose_basis, fit_readouts
from eigenliquid.model.training.states import States

_TOLERATED_LOSS = 0.005  # of a task's merit, for the sake of a smaller ROM
_UNCLIPPED = 0.98  # of a shared basis vector's entries; the few largest would use up its range


def fit_design(states: States, plan: Plan) -> tuple[Design, list[Readout]]:
    """A new design, and the float readouts that were rounded to give it."""
    if states.taught or states.reservoir.stacked:
        layers = states.reservoir.layers
        readouts = _in_tuned_bases(states, plan)
        tasks = round_tasks(states, readouts, plan, layers[0].basis.dimension)
        return _assemble(states, plan, tasks, layers), readouts
    readouts = fit_readouts(states, choose_basis(states, plan), plan)
    return to_design(states, readouts, plan), readouts


def fit_tasks(design: Design, states: States, plan: Plan) -> tuple[tuple[Task, ...], list[Readout]]:
    """More tasks for a design, in the basis that it has.

    Their early margins stay 0, or they would move the look at which a sample ends.
    """
    if states.taught:
        readouts = _in_tuned_bases(states, plan)
    else:
        basis = choose_basis(states, plan) if design.basis is None else states.reservoir.basis
        readouts = fit_readouts(states, basis, plan)
    return round_tasks(states, readouts, plan, design.basis_rows), readouts


def to_design(states: States, readouts: Sequence[Readout], plan: Plan) -> Design:
    """Round the readouts to `plan.bits`."""
    basis = readouts[0].basis
    outputs = sum(len(readout.weights) for readout in readouts)
    smaller = basis.size + basis.shape[1] * outputs < len(basis) * outputs
    if shared_basis.shared_dimension(states, plan):
        design = _with_basis(states, readouts, plan, _shared_codes(readouts[0].block, plan))
    elif plan.layout == "factored":
        design = _with_basis(states, readouts, plan, _factored_codes(basis, plan))
    else:
        design = _assemble(
            states, plan, round_tasks(states, readouts, plan, 0), _lone(states, None)
        )
        if plan.layout == "auto" and smaller:
            factored = _with_basis(states, readouts, plan, _factored_codes(basis, plan))
            as_good = (_merits(factored, states) >= _merits(design, states) - _TOLERATED_LOSS).all()
            if as_good and plan.allows(factored):
                design = factored
    return with_early_margins(design, states.totals)


def round_tasks(
    states: States, readouts: Sequence[Readout], plan: Plan, basis_rows: int
) -> tuple[Task, ...]:
    """Integer tasks that read the states or, with `basis_rows`, the readouts' own integer basis."""
    tasks = zip(states.targets, readouts, strict=True)
    return tuple(target.rounded(states, readout, plan, basis_rows) for target, readout in tasks)


def training_scores(design: Design, states: States) -> list[Floats]:
    """Each task's scores a frame, at the last look."""
    lengths, bypassed = states.raw.lengths, golden.bypassed_states(design, states.raw, None)
    scores = golden.scores_by_look(design, states.totals, lengths, bypassed)
    return [task[:, -1] / lengths[:, None] for task in scores]


def _in_tuned_bases(states: States, plan: Plan) -> list[Readout]:
    """Those that were tuned with the liquids, where a task keeps them. The rest are fitted."""
    taught: Sequence[Readout | None] = states.taught or [None] * len(states.targets)
    block = states.reservoir.basis
    basis = np.kron(np.eye(states.reservoir.timing.bins), block)
    return [
        replace(
            own if own and each.keeps_taught else each.fit(states, basis, plan, None), block=block
        )
        for each, own in zip(states.targets, taught, strict=True)
    ]


def _with_basis(states: States, readouts: Sequence[Readout], plan: Plan, codes: Floats) -> Design:
    """Fit again within the rounded basis, which absorbs most of its error."""
    refitted = fit_readouts(states, codes.astype(float), plan, like=readouts)
    tasks = round_tasks(states, refitted, plan, codes.shape[1])
    return _assemble(states, plan, tasks, _lone(states, codes.T.astype(np.int8)))


def _factored_codes(basis: Floats, plan: Plan) -> NDArray[Any]:
    if plan.quantiser == "paper":
        return paper.normalise_and_round(basis, plan.bits)
    low, high = signed_range(plan.bits)
    return np.rint(basis * (high + 0.49) / np.abs(basis).max(axis=0)).clip(low, high)


def _shared_codes(basis: Floats | None, plan: Plan) -> Floats:
    assert basis is not None
    low, high = signed_range(plan.bits)
    size = np.quantile(np.abs(basis), _UNCLIPPED, axis=0, method="higher")
    size = np.maximum(size, np.abs(basis).max(axis=0) / 2)
    return np.rint(basis * high / size).clip(low, high)


def _lone(states: States, basis: Integers | None) -> tuple[Layer]:
    network = states.reservoir.liquid.quantised()
    return (Layer(scaler=states.reservoir.scaler, network=network, basis=Basis(basis)),)


def _assemble(
    states: States, plan: Plan, tasks: tuple[Task, ...], liquids: tuple[Layer, ...]
) -> Design:
    reservoir = states.reservoir
    return Design(
        front_end=reservoir.front_end,
        liquids=liquids,
        readout=Readouts(bits=int(plan.bits), tasks=tasks),
        timing=reservoir.timing,
    )


def _merits(design: Design, states: States) -> Floats:
    tasks = zip(states.targets, training_scores(design, states), strict=True)
    return np.array([target.merit(scores) for target, scores in tasks])
