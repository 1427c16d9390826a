"""The paper's study on any data set: accuracy against bits, basis, rounding, steps and rules."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from eigenliquid.model.data import summary
from eigenliquid.model.data.dataset import Dataset, Split
from eigenliquid.model.studies.parallel import Workers, run_all
from eigenliquid.model.studies.sweep.measure import measure_recipe, measure_widths
from eigenliquid.model.studies.sweep.plan import NO_RULE, Plan
from eigenliquid.model.studies.sweep.results import Sweep
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.recipe import Recipe

_FEWER_STEPS = (8, 4, 2, 1)  # divisors


def sweep(dataset: Dataset, recipe: Recipe, plan: Plan, workers: Workers) -> Sweep:
    """Measure every variation of `recipe` that the plan asks for, on held-out samples."""
    if dataset.options.unlabelled is not None and not plan.rules:
        raise InputError("--unlabelled data is used by plasticity only. Give --plasticity too.")
    recipe = replace(recipe, bits=plan.usual_bits, steps=max(plan.steps, default=None)).resolved()
    _check(recipe, plan)
    first = _split(dataset, plan.seeds[0])
    summary.describe(dataset, first)

    jobs = ((_split(dataset, seed), recipe, seed, plan.bits) for seed in plan.seeds)
    measured = run_all(measure_widths, jobs, "Bit widths", workers, len(plan.seeds))
    steps = plan.steps or _fewer_steps(measured[0].steps, recipe)
    wanted = len(steps) > 1 or recipe.looks > 1
    by_steps = {count: replace(recipe, steps=count) for count in steps if wanted}
    by_rule = {rule: replace(recipe, plasticity=rule) for rule in plan.rules}
    by_rule = {NO_RULE: recipe} | by_rule if by_rule else {}
    return Sweep(
        source=dataset.records.table.source,
        samples=summary.rows_used(dataset, first),
        features=summary.features_used(first),
        recipe=recipe,
        plan=plan,
        measured=measured,
        by_steps=_compare(dataset, "steps", by_steps, plan, workers),
        by_rule=_compare(dataset, "plasticity", by_rule, plan, workers),
    )


def _check(recipe: Recipe, plan: Plan) -> None:
    """Refuse now what would otherwise fail after the first table."""
    for steps in plan.steps:
        if steps % _parts(recipe):
            raise InputError(f"{steps} steps cannot be cut into {_parts(recipe)} equal parts.")


def _split(dataset: Dataset, seed: int) -> Split:
    split = dataset.split(seed)
    if not len(split.test.samples):
        raise InputError("A sweep needs held-out samples. Give --test, or a larger --holdout.")
    return split


def _parts(recipe: Recipe) -> int:
    return (recipe.bins or 1) * recipe.looks


def _fewer_steps(steps: int, recipe: Recipe) -> tuple[int, ...]:
    parts = _parts(recipe)
    return tuple(sorted({max(steps // divisor // parts, 1) * parts for divisor in _FEWER_STEPS}))


def _compare(
    dataset: Dataset, column: str, recipes: Mapping[Any, Recipe], plan: Plan, workers: Workers
) -> pd.DataFrame | None:
    """Train each recipe on each seed. Its key goes into `column`."""
    if not recipes:
        return None
    splits = ((seed, _split(dataset, seed)) for seed in plan.seeds)
    jobs = ((split, recipe, seed) for seed, split in splits for recipe in recipes.values())
    count = len(plan.seeds) * len(recipes)
    tables = run_all(measure_recipe, jobs, column.capitalize(), workers, count)
    keyed = zip(tables, itertools.cycle(recipes))
    return pd.concat([table.assign(**{column: key}) for table, key in keyed], ignore_index=True)
