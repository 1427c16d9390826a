"""The `train` step as library calls: a data set in, a model and its held-out accuracy out."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.data import summary
from eigenliquid.model.data.dataset import Dataset, Split
from eigenliquid.model.liquid import golden
from eigenliquid.model.model_file import Model
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.objectives.base import TaskResult
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.search import timing_for
from eigenliquid.model.training.targets import targets_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrainReport:
    samples: int
    features: int
    dimension: int
    bits: int
    layout: str
    rom_bits: int
    tasks: tuple[TaskResult, ...]
    left_out: dict[str, str]  # each column's reason

    def fields(self) -> dict[str, Any]:
        return vars(self) | {"tasks": [task.fields() for task in self.tasks]}

    def text(self) -> str:
        lines = [
            f"Data:     {self.samples:,} rows, {self.features:,} features",
            f"Readout:  dimension {self.dimension}, {self.bits}-bit weights, {self.layout}, "
            f"{self.rom_bits:,} ROM bits",
        ]
        return "\n".join([*lines, *(task.text() for task in self.tasks)])


def recipe_for(split: Split, recipe: Recipe) -> Recipe:
    """The recipe with what the data implies: a log's hop."""
    return replace(recipe, hop=split.treatment.hop)


def train(
    dataset: Dataset, recipe: Recipe, seed: int = 0, base: Model | None = None
) -> tuple[Model, TrainReport]:
    """Train a model, or with a `base` add the data set's tasks to it."""
    if dataset.options.unlabelled is not None and not recipe.plasticity:
        raise InputError("--unlabelled data is used by plasticity only. Give --plasticity too.")
    split = dataset.split(seed)
    summary.describe(dataset, split)
    recipe = recipe_for(split, recipe)
    samples, targets = split.train.samples, targets_of(split.train.labels, recipe.class_weight)
    _check_held_out(split, recipe, base)
    if base is None:
        rng = pipeline.seeded_generator(seed)
        trained = pipeline.train(samples, targets, recipe, rng, split.unlabelled)
    else:
        trained = pipeline.add_tasks(base.design, samples, targets, recipe)
    design = trained.design
    labels = zip(design.tasks, split.treatment.with_role("label"), strict=True)
    design = replace(design, tasks=tuple(replace(t, classes=field.levels) for t, field in labels))
    report = TrainReport(
        samples=summary.rows_used(dataset, split),
        features=summary.features_used(split),
        dimension=trained.dimension,
        bits=design.bits,
        layout=design.layout,
        rom_bits=design.rom_bits,
        tasks=_results(replace(trained, design=design), split),
        left_out={field.title: field.reason for field in split.treatment.fields if field.reason},
    )
    _warn_of_failure(trained, report.tasks)
    return Model.of(design, split.treatment, base.conventions if base else None), report


def _check_held_out(split: Split, recipe: Recipe, base: Model | None) -> None:
    """Refuse now what the trained model could not be measured on."""
    timing = base.design.timing if base else timing_for(split.train.samples, recipe)
    longest = int(split.test.samples.lengths.max(initial=0))
    if longest > (most := timing.max_frames * (base.design.stride if base else 1)):
        raise InputError(
            f"A held-out series has {longest:,} frames, and the counters would hold {most:,}."
            + " Give a larger --max-frames." * (base is None)
        )


def _results(trained: pipeline.Trained, split: Split) -> tuple[TaskResult, ...]:
    design, targets, truth = trained.design, trained.states.targets, split.test.labels.to_numpy()
    chip: Integers = np.empty((0, len(targets)), np.int64)
    exact = chip
    if len(truth):
        try:
            raw = split.test.samples.encoded(design)
        except InputError as error:
            raise InputError(f"In the held-out data: {error}") from None
        chip = golden.decide(design, raw).classes[:, -len(targets) :]
        exact = trained.twin.answers(raw)
    return tuple(
        target.result(task, truth[:, at], chip[:, at], exact[:, at])
        for at, (target, task) in enumerate(
            zip(targets, design.tasks[-len(targets) :], strict=True)
        )
    )


def _warn_of_failure(trained: pipeline.Trained, results: tuple[TaskResult, ...]) -> None:
    """A task with nothing held out is judged by cross-validation."""
    validations = [] if all(result.held_out for result in results) else trained.validate()
    for at, result in enumerate(results):
        if warning := result.warning() if result.held_out else validations[at].warning:
            _log.warning(warning)
