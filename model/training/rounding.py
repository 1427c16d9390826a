"""The integer stage: float readouts become a `Design`, in the folded or the factored layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenliquid.model.contract.design import Design, Floats, Integers, Task, dot_bound
from eigenliquid.model.contract.formats import signed_range
from eigenliquid.model.liquid import golden
from eigenliquid.model.readout import logistic, paper
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.readout.quantise import quantise
from eigenliquid.model.readout.time_resolved import Labelling
from eigenliquid.model.training.early import with_early_margins
from eigenliquid.model.training.readouts import fit_readouts
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.states import States

_TOLERATED_LOSS = 0.005  # of training accuracy, for the sake of a smaller ROM


def to_design(states: States, readouts: Sequence[Readout], recipe: Recipe) -> Design:
    """Round the readouts to `recipe.bits`. The recipe is resolved."""
    basis = readouts[0].basis
    outputs = sum(len(readout.weights) for readout in readouts)
    smaller = basis.size + basis.shape[1] * outputs < len(basis) * outputs
    if recipe.layout == "factored":
        design = _factored(states, readouts, recipe)
    else:
        design = _assemble(states, recipe, round_tasks(states, readouts, recipe, False), None)
        if recipe.layout == "auto" and smaller:
            factored = _factored(states, readouts, recipe)
            if (
                _accuracies(factored, states) >= _accuracies(design, states) - _TOLERATED_LOSS
            ).all():
                design = factored
    return with_early_margins(design, states.totals)


def round_tasks(
    states: States, readouts: Sequence[Readout], recipe: Recipe, factored: bool
) -> tuple[Task, ...]:
    """Integer tasks that read the states or, if `factored`, the readouts' own integer basis."""
    timing, tasks = states.reservoir.timing, []
    for target, readout in zip(states.targets, readouts, strict=True):
        weights = readout.weights if factored else readout.folded
        if recipe.quantiser == "paper":
            codes = paper.normalise_and_round(weights, recipe.bits)
            scale = 1 / paper.quantisation_scale(weights, recipe.bits)
        else:
            metric = _metric(states, target.labelling, readout, recipe)
            metric = readout.basis.T @ metric @ readout.basis if factored else metric
            codes, scale = quantise(weights, metric, recipe.bits)
        folded = codes @ readout.basis.T if factored else codes
        bias = _biases(states, target.labelling, readout, scale * folded, recipe) / scale
        dimension = codes.shape[1] if factored else 0
        neurons = states.reservoir.liquid.neurons
        largest = dot_bound(neurons, timing.steps_per_frame, recipe.bits, dimension)
        bias -= np.median(bias, axis=1, keepdims=True)
        tasks.append(
            Task(
                label=target.label,
                classes=tuple(str(name) for name in target.classes),
                weights=codes.astype(np.int8),
                bias=np.rint(bias.clip(-largest, largest)).astype(np.int64),
                reject_margin=min(int(recipe.reject), 4 * largest * timing.max_frames),
            )
        )
    return tuple(tasks)


def _factored(states: States, readouts: Sequence[Readout], recipe: Recipe) -> Design:
    """Round the basis, then fit again within the rounded one, which absorbs most of its error."""
    basis = readouts[0].basis
    if recipe.quantiser == "paper":
        codes = paper.normalise_and_round(basis, recipe.bits)
    else:
        low, high = signed_range(recipe.bits)
        codes = np.rint(basis * (high + 0.49) / np.abs(basis).max(axis=0)).clip(low, high)
    refitted = fit_readouts(states, codes.astype(float), recipe, like=readouts)
    tasks = round_tasks(states, refitted, recipe, True)
    return _assemble(states, recipe, tasks, codes.T.astype(np.int8))


def _metric(states: States, labelling: Labelling, readout: Readout, recipe: Recipe) -> Floats:
    if recipe.readout == "logistic":
        return logistic.sensitivity(states.rates, labelling, readout)
    return np.cov(states.rates.T, bias=True)


def _biases(
    states: States, labelling: Labelling, readout: Readout, rounded: Floats, recipe: Recipe
) -> Floats:
    """A bias per look that makes up for rounding, and for the counts that are still to come."""
    looks = states.reservoir.timing.looks
    if recipe.readout == "least-squares" and recipe.quantiser == "paper":
        return np.zeros((looks, labelling.classes))  # the paper has no intercept
    seen: list[Any] = [*(states.totals[:, look] for look in range(looks - 1)), states.rates]
    if recipe.readout == "logistic":
        return np.array([logistic.fit_bias(rates @ rounded.T, labelling) for rates in seen])
    wanted = readout.scores(states.rates.mean(axis=0))
    return np.array(
        [
            wanted * (look + 1) / looks - rounded @ rates.mean(axis=0)
            for look, rates in enumerate(seen)
        ]
    )


def _assemble(
    states: States, recipe: Recipe, tasks: tuple[Task, ...], basis: Integers | None
) -> Design:
    reservoir = states.reservoir
    return Design(
        encoder=reservoir.encoder,
        scaler=reservoir.scaler,
        network=reservoir.liquid.quantised(),
        timing=reservoir.timing,
        bits=int(recipe.bits),
        tasks=tasks,
        basis=basis,
    )


def _accuracies(design: Design, states: States) -> Floats:
    """On the training samples, at the last look, with nothing rejected."""
    scores = golden.scores_by_look(design, states.totals, states.raw.lengths)
    return np.array(
        [
            np.average(task[:, -1].argmax(axis=1) == labelling.index, weights=labelling.weight)
            for task, labelling in zip(scores, states.labellings, strict=True)
        ]
    )
