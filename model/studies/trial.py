"""`Trial`: a liquid's response to one split, simulated once and shared by any number of readouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from eigenliquid.model.classifier import seeded_generator
from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Design, Floats, Integers
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.liquid import golden
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.training.pipeline import prepare_states
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.rounding import to_design
from eigenliquid.model.training.states import States, rates_of
from eigenliquid.model.training.targets import targets_of

WIDTHS = tuple(range(limits.MIN_BITS, limits.MAX_BITS + 1))
FLOAT = "float"  # stands for the width of weights that are not rounded


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """Real-valued samples, with a column of labels for each task."""

    train: Samples
    train_labels: pd.DataFrame
    test: Samples
    test_labels: pd.DataFrame
    unlabelled: Samples | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """Its liquid is the one that `LiquidClassifier` draws for the same recipe and seed."""

    recipe: Recipe
    states: States
    test: Samples  # encoded
    truth: pd.DataFrame

    @classmethod
    def of(cls, split: Split, recipe: Recipe, seed: int) -> Self:
        recipe, rng = recipe.resolved(), seeded_generator(seed)
        targets = targets_of(split.train_labels, recipe.class_weight)
        states = prepare_states(split.train, targets, recipe, rng, split.unlabelled)
        test = replace(split.test, values=states.reservoir.encoder.encode(split.test.values))
        return cls(recipe=recipe, states=states, test=test, truth=split.test_labels)

    def in_floating_point(self) -> Self:
        """The same trial on the float reference."""
        return replace(self, states=replace(self.states, rounded=False))

    @cached_property
    def totals(self) -> Integers:
        """Of the held-out samples, as are `rates`."""
        return self.states.reservoir.totals(self.test, rounded=self.states.rounded)

    @cached_property
    def rates(self) -> Floats:
        return rates_of(self.totals, self.test.lengths, self.states.reservoir.timing)

    @cached_property
    def answers(self) -> Floats:
        """Each held-out class's index: NaN for no label, infinity for a class new to training."""
        columns = []
        for target, (_, labels) in zip(self.states.targets, self.truth.items(), strict=True):
            index = pd.Index(target.classes).get_indexer(labels.astype(object))
            columns.append(np.where(labels.isna(), np.nan, np.where(index < 0, np.inf, index)))
        return np.column_stack(columns)

    def accuracies(self, winners: Integers) -> Floats:
        """For each task, the share of its labelled samples that `winners` gets right."""
        labelled = (~np.isnan(self.answers)).sum(axis=0)
        return (winners == self.answers).sum(axis=0) / np.where(labelled, labelled, np.nan)

    def unrounded(self, readouts: Sequence[Readout]) -> Floats:
        """The accuracies of float weights."""
        winners = [readout.scores(self.rates).argmax(axis=1) for readout in readouts]
        return self.accuracies(np.column_stack(winners))

    def on_chip(self, readouts: Sequence[Readout], recipe: Recipe) -> tuple[Design, Decisions]:
        """Round the readouts, and decide the held-out samples as the chip would."""
        design = to_design(self.states, readouts, recipe)
        self.test.check_against(design)
        return design, golden.read_out(design, self.totals, self.test.lengths)
