"""A model's answers for samples, set against their labels: in all, and for each group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.data.columns.categories import MISSING
from eigenliquid.model.data.columns.matching import group_of
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.samples.records import Records
from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.data.splitting.summary import unit_of
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation import anomalies
from eigenliquid.model.evaluation.accuracy import Tally, TaskScore
from eigenliquid.model.metrics.anomalies import AnomalyResult
from eigenliquid.model.metrics.numbers import NumberResult
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import Reported


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleScores(Reported):
    json_keys = ("samples", "tasks=results", "accuracy")

    unit: str  # what the samples are: rows, windows, series or recordings
    samples: int = 0  # that have a label
    tasks: tuple[TaskScore, ...] = ()
    others: tuple[NumberResult | AnomalyResult, ...] = ()  # the tasks that have no classes
    alarms: Mapping[str, anomalies.ClassAlarms] = field(default_factory=dict)
    groups: Mapping[str, "SampleScores"] = field(default_factory=dict)

    @property
    def results(self) -> tuple[TaskScore | NumberResult | AnomalyResult, ...]:
        return (*self.tasks, *self.others)

    @property
    def accuracy(self) -> float | None:
        return self.tasks[0].accuracy if self.tasks else None

    def other_lines(self) -> list[str]:
        return [task.text(self.unit) for task in self.others]


@dataclass
class _Gathered:
    """Of one group, or of all. Keys are the tasks' numbers."""

    samples: int = 0
    tallies: dict[int, Tally] = field(default_factory=lambda: defaultdict(Counter))
    answers: dict[int, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    wanted: dict[int, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))


def score_samples(
    model: Model, decided: Iterable[tuple[Records, Decisions]], source: str, group: str | None
) -> SampleScores:
    """`group` is by default the column that the model was trained with."""
    gathered: dict[str | None, _Gathered] = defaultdict(_Gathered)
    for records, decisions in decided:
        members = _members(model, records, group)
        _gather(model, records, decisions, [(gathered[name], at) for name, at in members.items()])
    everything = gathered.pop(None, _Gathered())
    if not everything.samples:
        raise InputError(f"No sample of {source} has a label.")
    unit, normal = unit_of(model.schema, bool(records.table.files)), set[str]()
    for at, task in enumerate(model.design.tasks):
        if task.prototypes:
            known = {name for own in model.schema.with_role("label") for name in own.levels}
            normal = anomalies.normal_among(set(np.concatenate(everything.wanted[at])), known)
    result = _scored(model, everything, unit, normal)
    for task_score in result.tasks:
        _check_classes(task_score, source)
    groups = {
        str(name): _scored(model, own, unit, normal)
        for name, own in gathered.items()
        if own.samples
    }
    return replace(result, groups=groups)


def _members(model: Model, records: Records, group: str | None) -> dict[str | None, Integers]:
    """The samples of each group, and under None all of them."""
    members: dict[str | None, Integers] = {None: np.arange(len(records))}
    column = records.table.find(group) if group else group_of(model.schema, records.columns)
    if column and (group or not records.groups_are_series(model.schema)):
        found = records.groups(column)
        places = pd.Series(found.codes).groupby(found.codes).indices
        members |= {found.names[code]: places[code] for code in sorted(places)}
    return members


def _gather(
    model: Model, records: Records, decisions: Decisions, parts: list[tuple[_Gathered, Integers]]
) -> None:
    design, labels = model.design, model.schema.labels_by_task(model.design)
    truths = {at: records.labels(f) for at, f in labels.items() if f.position in records.columns}
    if not (truths or design.prototypes):
        names = listed([own.quoted for own in labels.values()])
        raise InputError(f"{records.source} lacks the label {names}. Without it, use `predict`.")
    labelled = np.full(len(records), bool(design.prototypes))
    for truth in truths.values():
        labelled |= truth.codes != MISSING
    answers = decisions.answers(design, records.lengths(model.schema))
    wanted = {at: records.quantities(labels[at]) for at in truths if labels[at].quantity}
    for at in (at for at, task in enumerate(design.tasks) if task.prototypes):
        wanted[at] = anomalies.classes_of(records, model.schema)
    for own, places in parts:
        own.samples += int(labelled[places].sum())
        for at, values in wanted.items():
            own.wanted[at].append(values[places])
            own.answers[at].append(answers[places, at])
        for at in truths.keys() - wanted.keys():
            codes, won = truths[at].codes[places].tolist(), decisions.classes[places, at].tolist()
            for (code, decided), count in Counter(zip(codes, won, strict=True)).items():
                if code != MISSING:
                    own.tallies[at][truths[at].names[code], decided] += count


def _scored(model: Model, own: _Gathered, unit: str, normal: set[str]) -> SampleScores:
    schema, design = model.schema, model.design
    independent = min(1, schema.hop / schema.window) if schema.window else 1
    labels = schema.labels_by_task(design)
    tallies = {at: _own_classes(schema, labels[at], own.tallies[at]) for at in sorted(own.tallies)}
    tasks = [TaskScore.of(labels[at], each, independent) for at, each in tallies.items() if each]
    others: list[NumberResult | AnomalyResult] = []
    alarms = {}
    for at in sorted(own.wanted):
        task = design.tasks[at]
        wanted, answers = np.concatenate(own.wanted[at]), np.concatenate(own.answers[at])
        if task.scale:
            others.append(NumberResult.of(task.label, wanted, answers))
            continue
        others.append(
            AnomalyResult.of(task.label, answers, ~np.isin(wanted, [*normal, ""]) & bool(normal))
        )
        alarms = anomalies.alarms_by_class(answers, wanted, normal, independent)
    # Folders such as normal/ and fault/ are for the anomaly score, and say nothing of other tasks.
    kept = tuple(task for task in tasks if task.shares_a_class or not design.prototypes)
    return SampleScores(
        unit=unit, samples=own.samples, tasks=kept, others=tuple(others), alarms=alarms
    )


def _own_classes(schema: Schema, label: Field, tally: Tally) -> Tally:
    """A word that was added later is in the same column as the others, but not in their task."""
    column = {label.position, label.extends} - {None}
    theirs = {name for f in schema.fields if {f.position, f.extends} & column for name in f.levels}
    theirs -= set(label.levels)
    return Counter({pair: count for pair, count in tally.items() if pair[0] not in theirs})


def _check_classes(task: TaskScore, source: str) -> None:
    others = listed([*map(repr, task.other_classes)])
    if not task.shares_a_class:
        raise InputError(
            f"{source} has no class of {task.label!r} in common with the model: it has {others}, "
            f"and the model has {listed([*map(repr, task.classes)])}."
        )
    if others:
        log.warning(
            f"The model lacks these classes of {task.label!r}, which count as wrong: {others}."
        )
