"""The stages of training, in order."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Design, Encoder, Integers
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.plasticity import adapt
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.readouts import choose_basis, fit_readouts
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.rounding import round_tasks, to_design
from eigenliquid.model.training.scaling import fit_encoder
from eigenliquid.model.training.search import choose_reservoir
from eigenliquid.model.training.states import States, rates_of
from eigenliquid.model.training.targets import Target


@dataclass(frozen=True, eq=False)
class FloatModel:
    """The float liquid, with unrounded readouts fitted on its own states."""

    reservoir: Reservoir
    readouts: tuple[Readout, ...]

    def classes(self, raw: Samples) -> Integers:
        """Each task's winner for encoded samples: (samples, tasks)."""
        totals = self.reservoir.totals(raw, rounded=False)
        rates = rates_of(totals, raw.lengths, self.reservoir.timing)
        return np.stack([readout.scores(rates).argmax(axis=1) for readout in self.readouts], axis=1)


def prepare_states(
    samples: Samples,
    targets: list[Target],
    recipe: Recipe,
    rng: np.random.Generator,
    unlabelled: Samples | None = None,
) -> States:
    """Choose and adapt a liquid for real-valued samples. Nothing here depends on the bit width."""
    channels = samples.values.shape[1]
    check_range("The number of features", channels, 1, limits.MAX_INPUTS)
    check_range("The number of samples", len(samples), 2, limits.MAX_ROWS)
    encoder = fit_encoder(samples)
    raw = _encoded(encoder, samples)
    reservoir = choose_reservoir(encoder, raw, targets, recipe, rng)
    reservoir = replace(reservoir, liquid=reservoir.liquid.amplified(recipe.input_gain))
    if recipe.plasticity:
        seen = raw if unlabelled is None else _joined(raw, _encoded(encoder, unlabelled))
        reservoir = adapt(reservoir, seen, recipe.plasticity, rng)
    return States(reservoir, raw, targets)


def train(
    samples: Samples,
    targets: list[Target],
    recipe: Recipe,
    rng: np.random.Generator,
    unlabelled: Samples | None = None,
) -> tuple[Design, FloatModel]:
    """The design, whose readouts are fitted on the chip's own states, and its float twin."""
    recipe = recipe.resolved()
    # The order of a threaded sum varies with the thread count, and would change the weights.
    with threadpool_limits(1):
        states = prepare_states(samples, targets, recipe, rng, unlabelled)
        readouts = fit_readouts(states, choose_basis(states, recipe), recipe)
        return to_design(states, readouts, recipe), _float_twin(states, readouts, recipe)


def add_tasks(
    design: Design, samples: Samples, targets: list[Target], recipe: Recipe
) -> tuple[Design, FloatModel]:
    """The design with more tasks, and the float twin of those alone. No other result changes."""
    for target in targets:
        if target.label in (task.label for task in design.tasks):
            raise InputError(f"The model already has a task named {target.label!r}.")
    recipe = replace(recipe.resolved(), bits=design.bits)
    with threadpool_limits(1):
        states = States(Reservoir.of(design), samples.encoded(design), targets)
        shared = design.basis
        basis = choose_basis(states, recipe) if shared is None else shared.T.astype(float)
        readouts = fit_readouts(states, basis, recipe)
        # Their early margins stay 0, or they would move the look at which a sample ends.
        tasks = round_tasks(states, readouts, recipe, factored=shared is not None)
        return replace(design, tasks=design.tasks + tasks), _float_twin(states, readouts, recipe)


def _float_twin(states: States, readouts: list[Readout], recipe: Recipe) -> FloatModel:
    twin = replace(states, rounded=False)
    refitted = fit_readouts(twin, readouts[0].basis, recipe, like=readouts)
    return FloatModel(states.reservoir, tuple(refitted))


def _encoded(encoder: Encoder, samples: Samples) -> Samples:
    channels = samples.values.shape[1]
    if channels != encoder.origin.size:
        raise InputError(
            f"The unlabelled data has {channels} features or channels, "
            f"and the labelled data {encoder.origin.size}."
        )
    return replace(samples, values=encoder.encode(samples.values))


def _joined(first: Samples, second: Samples) -> Samples:
    return Samples(
        np.concatenate([first.values, second.values]),
        np.concatenate([first.starts, second.starts + len(first.values)]),
        np.concatenate([first.lengths, second.lengths]),
    )
