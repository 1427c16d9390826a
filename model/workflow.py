"""The `train` step as library calls: a data set in, a model and its held-out accuracy out."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.data import summary
from eigenliquid.model.data.dataset import Dataset, Split
from eigenliquid.model.data.notices import listed
from eigenliquid.model.liquid import golden
from eigenliquid.model.model_file import Model
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.objectives.base import TaskResult
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.search import timing_for
from eigenliquid.model.training.targets import targets_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Fold:
    """One round of cross-validation."""

    groups: tuple[str, ...]  # that it held out, if --group names them
    tasks: tuple[TaskResult, ...]

    def fields(self) -> dict[str, Any]:
        return {"groups": list(self.groups), "tasks": [task.fields() for task in self.tasks]}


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
    unit: str = "rows"  # what `samples` counts
    held_out_unit: str = "rows"  # and what each task's `held_out` does
    rate: float | None = None
    held_out_groups: tuple[str, ...] = ()
    folds: tuple[Fold, ...] = ()

    def fields(self) -> dict[str, Any]:
        return vars(self) | {
            "tasks": [task.fields() for task in self.tasks],
            "held_out_groups": list(self.held_out_groups),
            "folds": [fold.fields() for fold in self.folds],
        }

    def text(self) -> str:
        rate = f" at {self.rate:g} Hz" if self.rate else ""
        lines = [
            f"Data:     {self.samples:,} {self.unit}{rate}, {self.features:,} features",
            f"Readout:  dimension {self.dimension}, {self.bits}-bit weights, {self.layout}, "
            f"{self.rom_bits:,} ROM bits",
            *map(self._line, self.tasks),
        ]
        if self.held_out_groups:
            lines.append(f"Held out: the groups {_quoted(self.held_out_groups)}")
        for number, fold in enumerate(self.folds, 1):
            lines.append(f"Fold {number}:   {_quoted(fold.groups)}".rstrip())
            lines += [f"  {self._line(task)}" for task in fold.tasks]
        for results in zip(*(fold.tasks for fold in self.folds), strict=True):
            fields = [result.fields() for result in results]
            if shares := [each["accuracy"] for each in fields if each.get("accuracy") is not None]:
                lines.append(
                    f"Folds:    mean {np.mean(shares):.1%}, from {min(shares):.1%} to "
                    f"{max(shares):.1%}, on {fields[0]['label']!r}"
                )
        return "\n".join(lines)

    def _line(self, task: TaskResult) -> str:
        return task.text().replace(" held out", f" {self.held_out_unit} held out", 1)


def _quoted(names: tuple[str, ...]) -> str:
    return listed([repr(name) for name in names], 20)


def recipe_for(split: Split, recipe: Recipe) -> Recipe:
    """The recipe with what the data implies: a log's hop."""
    return replace(recipe, hop=split.schema.stream_hop)


def train(
    dataset: Dataset, recipe: Recipe, seed: int = 0, base: Model | None = None
) -> tuple[Model, TrainReport]:
    """Train a model, or with a `base` add the data set's tasks to it."""
    if dataset.options.unlabelled is not None and not recipe.plasticity:
        raise InputError("--unlabelled data is used by plasticity only. Give --plasticity too.")
    split = dataset.split(seed)
    folds = dataset.folds(seed)
    summary.describe(dataset, split)
    trained = train_split(split, recipe, seed, base)
    design, schema = trained.design, split.schema
    report = TrainReport(
        samples=summary.rows_used(dataset, split),
        features=summary.features_used(split),
        dimension=trained.dimension,
        bits=design.bits,
        layout=design.layout,
        rom_bits=design.rom_bits,
        tasks=_results(trained, split),
        left_out={field.title: field.reason for field in schema.fields if field.reason},
        unit=summary.unit_of_rows(schema),
        held_out_unit=summary.unit_of(schema),
        rate=schema.rate,
        held_out_groups=split.held_groups,
        folds=tuple(
            Fold(
                groups=fold.held_groups, tasks=_results(train_split(fold, recipe, seed, base), fold)
            )
            for fold in progress(folds, "Folds", dataset.options.folds)
        ),
    )
    _warn_of_failure(trained, report.tasks)
    return Model.of(design, schema, base.conventions if base else None), report


def train_split(
    split: Split, recipe: Recipe, seed: int, base: Model | None = None
) -> pipeline.Trained:
    """Train on a split, once its held-out samples are known to suit the model."""
    recipe = recipe_for(split, recipe)
    samples, targets = split.train.samples, targets_of(split.train.labels, recipe.class_weight)
    _check_held_out(split, recipe, base)
    if base is None:
        rng = pipeline.seeded_generator(seed)
        trained = pipeline.train(samples, targets, recipe, rng, split.unlabelled)
    else:
        trained = pipeline.add_tasks(base.design, samples, targets, recipe)
    labels = zip(trained.design.tasks, split.schema.with_role("label"), strict=True)
    tasks = tuple(replace(task, classes=field.levels) for task, field in labels)
    return replace(trained, design=replace(trained.design, tasks=tasks))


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
