"""`Examples`: a few labelled samples for a trained model, from a file or from Python."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.columns.categories import MISSING
from eigenliquid.model.data.notices import listed
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.samples.records import read_records
from eigenliquid.model.estimators import inputs
from eigenliquid.model.kernel.learning import Lesson
from eigenliquid.model.storage.contents import Contents
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.listening.locating import windows_with_events


@dataclass(frozen=True, eq=False)
class Examples:
    """By the number of each task that has any. Every sample is normal to an anomaly score."""

    raw: Samples
    answers: Mapping[int, Floats]  # a class's number or a quantity, or NaN
    classes: Mapping[int, tuple[str, ...]]  # the model's, and then the new ones
    takes: Integers  # each sample's recording; a table's rows are each their own

    @classmethod
    def of(cls, model: Contents, X: Any, y: Any = None, dialect: Dialect | None = None) -> Self:
        """X is a path, whose data has its labels, or anything that `Model.predict` takes."""
        design, schema = model.design, model.schema
        labels, answers, classes = schema.labels_by_task(design), {}, {}
        if isinstance(X, str | Path) and y is None:
            records = read_records(X, schema, dialect)
            raw, takes = records.encoded(schema, design), records.recordings
            if any(task.event_rule.background for task in design.tasks):
                samples = records.samples(schema)
                raw = windows_with_events(design, samples, schema.rate, schema.is_sound).encoded(
                    design
                )
            for at, field in labels.items():
                if field.position in records.columns:
                    found = records.labels(field)
                    given = records.quantities(field) if field.quantity else found.codes
                    answers[at] = np.where(found.codes == MISSING, np.nan, given)
                    classes[at] = found.names
        else:
            raw = inputs.raw_words(model, X)
            takes = np.arange(len(raw))
            for at, column in _columns(model, y, len(raw)).items():
                answers[at], classes[at] = _numbered(model, at, column)
        answers = {at: own for at, own in answers.items() if not np.isnan(own).all()}
        answers |= {at: np.zeros(len(raw)) for at, t in enumerate(design.tasks) if t.prototypes}
        if not answers:
            names = listed([field.quoted for field in labels.values()])
            raise InputError(f"No sample has the label {names}, so there is nothing to learn.")
        return cls(raw, answers, classes, takes)._without_unused_classes(model)

    def lessons(self, design: Design, rounds: int) -> list[Lesson]:
        """Each class and each normal sample so many times, in an order that is always the same."""
        tasks, rng = design.tasks, np.random.default_rng(0)
        for at, names in self.classes.items():
            if new := names[len(tasks[at].classes) :]:
                raise InputError(
                    f"The chip cannot gain the classes {listed([*map(repr, new)])}. `adapt` can."
                )
        once = [
            Lesson(int(sample), at, int(answers[sample]))
            for at, answers in self.answers.items()
            for sample in np.flatnonzero(~np.isnan(answers))
            if tasks[at].teachable
        ]
        if not once:
            raise InputError(
                "The chip learns classes and what is normal. For a number, use `adapt`."
            )
        return [once[at] for _ in range(rounds) for at in rng.permutation(len(once))]

    def folds(self, strata: Floats, count: int) -> Integers:
        """Each sample's. Neighbours are near copies, so a stratum is cut into runs of samples.

        Its recordings stay whole, if it has several.
        """
        folds = np.zeros(len(strata), np.int64)
        for number, stratum in enumerate(np.unique(strata[~np.isnan(strata)])):
            own = np.flatnonzero(strata == stratum)
            units = np.unique(self.takes[own], return_inverse=True)[1]
            units = units if units.any() else np.arange(len(own))
            folds[own] = (units * count // (units.max() + 1) + number) % count
        return folds

    def _without_unused_classes(self, model: Contents) -> Self:
        """A new name in a log may be the class of no window."""
        answers, classes = dict(self.answers), {}
        for at, own in self.answers.items():
            if (task := model.design.tasks[at]).kind == "class":
                kept = np.union1d(np.arange(len(task.classes)), own[~np.isnan(own)]).astype(int)
                answers[at] = np.where(np.isnan(own), np.nan, kept.searchsorted(own))
                classes[at] = tuple(self.classes[at][number] for number in kept)
        return replace(self, answers=answers, classes=classes)


def _columns(model: Contents, y: Any, samples: int) -> dict[int, pd.Series]:
    """y's columns by task: by name if they have the tasks' names, and else in order."""
    if y is None:
        return {}
    tasks = {model.design.tasks[at].label: at for at in model.schema.labels_by_task(model.design)}
    table = pd.DataFrame(y)
    if len(table) != samples:
        raise InputError(f"There are {samples:,} samples but {len(table):,} labels.")
    types = model.conventions.label_types
    if len(tasks) == len(types) == 1 and table.shape[1] == len(types[0].one_hot) > 1:
        table = pd.DataFrame(np.array(types[0].one_hot)[table.to_numpy().argmax(axis=1)])
    if all(name in tasks for name in table.columns):
        return {tasks[str(name)]: column for name, column in table.items()}
    if table.shape[1] != len(tasks):
        raise InputError(f"y has {table.shape[1]} columns; the model has {len(tasks)} labels.")
    return dict(zip(tasks.values(), (column for _, column in table.items()), strict=True))


def _numbered(model: Contents, at: int, column: pd.Series) -> tuple[Floats, tuple[str, ...]]:
    task = model.design.tasks[at]
    if task.scale:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
        if not np.isfinite(numbers[column.notna()]).all():
            raise InputError(f"{task.label!r} must be given as finite numbers.")
        return numbers, ()
    typed = model.conventions.label_type(at, task.classes).classes(task.classes)
    known = {name: number for names in (typed, task.classes) for number, name in enumerate(names)}
    new = sorted(set(column.dropna().convert_dtypes()) - set(known), key=str)
    known |= {name: number for number, name in enumerate(new, len(task.classes))}
    numbers = np.array([np.nan if pd.isna(name) else known[name] for name in column], float)
    return numbers, (*task.classes, *map(str, new))
