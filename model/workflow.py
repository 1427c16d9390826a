"""The `train` step as library calls: a data set in, a model and its held-out accuracy out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenliquid.model.classifier import seeded_generator
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Integers
from eigenliquid.model.data import summary
from eigenliquid.model.data.dataset import Dataset, Split
from eigenliquid.model.liquid import golden
from eigenliquid.model.model_file import Model
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.targets import targets_of


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """Shares of the held-out samples that have this label; None if there are none."""

    label: str
    classes: tuple[str, ...]
    accuracy: float | None  # a rejected sample counts as wrong
    float_accuracy: float | None
    rejected: float | None
    held_out: int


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
        tasks = [vars(task) | {"classes": list(task.classes)} for task in self.tasks]
        return vars(self) | {"tasks": tasks}

    def text(self) -> str:
        lines = [
            f"Data:     {self.samples:,} rows, {self.features:,} features",
            f"Readout:  dimension {self.dimension}, {self.bits}-bit weights, {self.layout}, "
            f"{self.rom_bits:,} ROM bits",
        ]
        for task in self.tasks:
            result = "not measured"
            if task.held_out:
                result = f"{task.accuracy:.1%} of {task.held_out:,} held out"
                result += f", {task.rejected:.1%} rejected" * bool(task.rejected)
                result += f" (float: {task.float_accuracy:.1%})"
            lines.append(f"Accuracy: {result} on {task.label!r}, {len(task.classes)} classes")
        return "\n".join(lines)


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
    if base is None:
        rng = seeded_generator(seed)
        design, twin = pipeline.train(samples, targets, recipe, rng, split.unlabelled)
    else:
        design, twin = pipeline.add_tasks(base.design, samples, targets, recipe)
    labels = zip(design.tasks, split.treatment.with_role("label"), strict=True)
    design = replace(design, tasks=tuple(replace(t, classes=field.levels) for t, field in labels))
    report = TrainReport(
        samples=summary.rows_used(dataset, split),
        features=summary.features_used(split),
        dimension=twin.readouts[0].basis.shape[1],
        bits=design.bits,
        layout=design.layout,
        rom_bits=design.rom_bits,
        tasks=_results(design, twin, split),
        left_out={field.title: field.reason for field in split.treatment.fields if field.reason},
    )
    return Model.of(design, split.treatment), report


def _results(design: Design, twin: pipeline.FloatModel, split: Split) -> tuple[TaskResult, ...]:
    truth = split.test.labels.to_numpy()
    count = truth.shape[1]
    chip: Integers = np.empty((0, count), np.int64)
    exact = chip
    if len(truth):
        try:
            raw = split.test.samples.encoded(design)
        except InputError as error:
            raise InputError(f"In the held-out data: {error} Give --max-frames.") from None
        chip, exact = golden.decide(design, raw).classes[:, -count:], twin.classes(raw)
    results = []
    for at, task in enumerate(design.tasks[-count:]):
        present = ~np.isnan(truth[:, at])
        outcomes = {
            "accuracy": chip[:, at] == truth[:, at],
            "float_accuracy": exact[:, at] == truth[:, at],
            "rejected": chip[:, at] == formats.REJECTED,
        }
        shares = {
            k: float(v[present].mean()) if present.any() else None for k, v in outcomes.items()
        }
        results.append(
            TaskResult(
                label=task.label, classes=task.classes, held_out=int(present.sum()), **shares
            )
        )
    return tuple(results)
