"""The `train` step as library calls: a data set in, a model and its held-out accuracy out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.sensors import Sensor, find_sensor
from eigenliquid.model.data.notices import listed
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.samples.ambient import AmbientFile, list_ambient
from eigenliquid.model.data.samples.input_scale import check_scale
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.data.splitting import summary
from eigenliquid.model.data.splitting.dataset import Dataset, Split
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.kernel.recordings import best_windows, decide_recordings
from eigenliquid.model.support.atomic import write_outputs
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.support.reports import Reported
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.front_ends import allowed_lengths
from eigenliquid.model.training.listening.classes import BACKGROUND, with_class_names
from eigenliquid.model.training.listening.findings import Findings
from eigenliquid.model.training.listening.takes import takes_of_part
from eigenliquid.model.training.listening.training import Recorded
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.planning import plan_for
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.scaling import fit_encoder
from eigenliquid.model.training.states import Objective, TaskResult
from eigenliquid.model.training.targets import objectives_of, with_background

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Fold(Reported):
    """One round of cross-validation."""

    groups: tuple[str, ...]  # that it held out, if --group names them
    tasks: tuple[TaskResult, ...] = ()
    failure: str | None = None  # why it has no results


@dataclass(frozen=True, kw_only=True)
class Reduction(Reported):
    """The same liquid with no basis."""

    unreduced_rom_bits: int
    unreduced_tasks: tuple[TaskResult, ...]

    def text(self, rom_bits: int, tasks: tuple[TaskResult, ...]) -> str:
        whole = self.unreduced_rom_bits
        costs = [
            task.against(other) for task, other in zip(tasks, self.unreduced_tasks, strict=True)
        ]
        size = f"Basis:    {rom_bits / whole:.0%} of the {whole:,} ROM bits with no reduction"
        return "; ".join([size, *filter(None, costs)])


@dataclass(frozen=True, kw_only=True)
class TrainReport(Reported):
    samples: int
    features: int
    lattice: tuple[int, int]
    layers: int  # liquids in the stack
    steps: int  # a frame
    bins: int
    bands: int  # of the filter bank; 0 for none
    inputs: str  # how the lattice gets them
    tuned: bool  # the liquid, by this training
    dimension: int
    bits: int
    layout: str
    rom_bits: int
    tasks: tuple[TaskResult, ...]
    reduction: Reduction | None  # None where the chip holds no basis, or had it already
    left_out: dict[str, str]  # each column's reason
    unit: str = "rows"  # what `samples` counts
    held_out_unit: str = "rows"  # and what each task's `held_out` does
    rate: float | None = None
    held_out_groups: tuple[str, ...] = ()
    folds: tuple[Fold, ...] = ()
    listening: Findings | None = None
    events: tuple[str, ...] = ()  # each task's rule, in words
    latency_us: float | None = None  # in the core, where there was a deadline
    added: bool = False  # whether the tasks were added to a model

    def text(self) -> str:
        rate = f" at {self.rate:g} Hz" if self.rate else ""
        bank = f", behind {self.bands} bands" * bool(self.bands)
        basis = "Basis:    folded into the weights, so it saves no ROM"
        if self.layout != "folded":
            basis = "Basis:    " + ("tuned with the liquid" if self.tuned else "the model's own")
        lattice = f"{self.layers} stacked, of " * (self.layers > 1) + "{}x{}".format(*self.lattice)
        origin = "the model's own" if self.added else "tuned" if self.tuned else "drawn"
        held_out = f"{self.held_out_unit} held out"
        lines = [
            f"Data:     {self.samples:,} {self.unit}{rate}, {self.features:,} features",
            *(self.listening.lines() if self.listening else ()),
            f"Liquid:   {lattice}, {origin}, "
            f"{self.inputs} inputs{bank}, {self.bins} time bin{'s' * (self.bins > 1)}",
            f"Readout:  dimension {self.dimension}, {self.bits}-bit weights, {self.layout}, "
            f"{self.rom_bits:,} ROM bits",
            self.reduction.text(self.rom_bits, self.tasks) if self.reduction else basis,
            *self._latency_lines(),
            *(task.text(held_out) for task in self.tasks),
            *(f"Events:   {rule}" for rule in self.events),
        ]
        if self.held_out_groups:
            lines.append(f"Held out: the groups {_quoted(self.held_out_groups)}")
        for number, fold in enumerate(self.folds, 1):
            lines.append(f"Fold {number}:   {_quoted(fold.groups)}".rstrip())
            lines += [f"  {task.text(held_out)}" for task in fold.tasks]
            lines += [f"  Failed:   {fold.failure}"] * bool(fold.failure)
        for results in zip(*(fold.tasks for fold in self.folds if fold.tasks), strict=True):
            if spread := results[0].summary(results):
                failed = len(self.folds) - len(results)
                lines.append(
                    f"Folds:    {spread}" + f", without {failed} that failed" * bool(failed)
                )
        return "\n".join(lines)

    def plot_beside(self, model: Path) -> None:
        """Show where the events were found, in MODEL-events.png, unless that is someone else's."""
        if self.listening and self.listening.located:
            try:
                (path,) = write_outputs(
                    model.parent, {f"{model.stem}-events.png": self.listening.plot()}
                )
                _log.info(f"Wrote {path}, which shows where the events were found.")
            except InputError as error:
                _log.warning(f"The events were not plotted. {error}")

    def _latency_lines(self) -> list[str]:
        if self.latency_us is None:
            return []
        return [f"Latency:  {self.latency_us:,.1f} us in the core, at {self.steps} steps a frame"]


def _quoted(names: tuple[str, ...]) -> str:
    return listed([repr(name) for name in names], 20)


def recipe_for(split: Split, recipe: Recipe) -> Recipe:
    """The recipe with what the data implies: a log's hop, and the rate of sound."""
    schema = split.schema
    if recipe.listens and schema.front_end:
        raise InputError(
            "The host computes log-mel bands, and a chip that listens needs its own filter bank. "
            "With --background or --sensor, leave --bands and --bank 0 out."
        )
    sound = round(schema.rate or 0) if schema.is_sound and not schema.front_end else None
    return replace(recipe, hop=schema.stream_hop, sound_rate=sound)


def train(
    dataset: Dataset, recipe: Recipe, seed: int = 0, base: Model | None = None
) -> tuple[Model, TrainReport]:
    """Train a model, or with a `base` add the data set's tasks to it."""
    if dataset.options.unlabelled is not None and not recipe.plasticity:
        raise InputError("--unlabelled data is used by plasticity only. Give --plasticity too.")
    split = dataset.split(seed)
    folds = dataset.folds(seed)
    recipe = recipe_for(split, recipe)
    if recipe.sensor:
        split = _for_sensor(split, find_sensor(recipe.sensor))
    summary.describe(dataset, split)
    samples = summary.rows_used(dataset, split)
    ambient = _ambient_beside(split, recipe.ambient, dataset.options.dialect)
    calibrates = bool(split.test.recordings) and dataset.options.test is None
    del dataset  # a long log takes more memory than the windows that are trained on
    train_one = partial(train_split, recipe=recipe, seed=seed, base=base, ambient=ambient)
    trained = train_one(split, calibrates=calibrates)
    design, schema = trained.design, _with_classes_of(trained.design, split.schema)
    for first, *_ in ambient:  # in other units it would set the thresholds at random
        check_scale(design, schema, next(first.read()).readings, str(first.path))
    points, reduction = trained.findings.operating_points if trained.findings else (), None
    if design.basis is not None and base is None and not trained.states.reservoir.layers:
        whole = trained.unreduced()
        results = held_out_results(replace(trained, design=whole), split)
        reduction = Reduction(unreduced_rom_bits=whole.rom_bits, unreduced_tasks=results)
    report = TrainReport(
        lattice=(design.network.rows, design.network.columns),
        layers=len(design.liquids),
        steps=design.timing.steps_per_frame,
        latency_us=round(recipe.board.latency_us(design), 2)
        if recipe.board and recipe.deadline_us
        else None,
        bins=design.timing.bins,
        bands=design.bank.bands if design.bank else 0,
        inputs="graded" if design.network.graded else "spiking",
        tuned=trained.states.tuned and base is None,
        added=base is not None,
        reduction=reduction,
        listening=trained.findings,
        events=tuple(line for point in points for line in point.lines()),
        samples=samples,
        features=design.frame_words if schema.is_sound else summary.features_used(split),
        dimension=trained.dimension,
        bits=design.bits,
        layout=design.layout,
        rom_bits=design.rom_bits,
        tasks=held_out_results(trained, split),
        left_out={field.title: field.reason for field in schema.fields if field.reason},
        unit=summary.unit_of_rows(schema),
        held_out_unit=summary.unit_of(schema),
        rate=schema.rate,
        held_out_groups=split.held_groups,
        folds=tuple(_fold(each, train_one) for each in progress(folds, "Folds")),
    )
    _warn_of_failure(trained, report.tasks)
    if recipe.board and recipe.board.required and not recipe.board.fits(design):
        _log.warning(
            f"The model does not fit the {recipe.board.name}. Leave --layout to training, or "
            "give a smaller --lattice."
        )
    return Model.of(design, schema, base.conventions if base else None), report


def _ambient_beside(
    split: Split, paths: Sequence[str], dialect: Dialect
) -> list[list[AmbientFile]]:
    """A take among the ambient data would be trained against itself."""
    channels = split.train.samples.values.shape[1]
    sources = [list_ambient([path], split.schema, dialect, channels) for path in paths]
    recordings = (*split.train.recordings, *split.test.recordings) if sources else ()
    seen = {Path(recording.file).resolve() for recording in recordings}
    for given, files in zip(paths, sources, strict=True):
        for twice in (file.path for file in files if file.path.resolve() in seen):
            raise InputError(
                f"{twice} is in --ambient {given}, and in the data or another --ambient too. "
                "Keep ambient data in a folder of its own, or name its class with --background."
            )
        seen |= {file.path.resolve() for file in files}
    return sources


def _fold(make_split: Callable[[], Split], train_one: Callable[[Split], pipeline.Trained]) -> Fold:
    """A fold that fails is reported, since the model itself is trained by now."""
    groups: tuple[str, ...] = ()
    try:
        split = make_split()
        groups = split.held_groups
        tasks = held_out_results(train_one(split), split)
    except (InputError, CheckFailed) as error:
        _log.warning(f"A fold failed, which does not affect the model. {error}")
        return Fold(groups=groups, failure=str(error))
    return Fold(groups=groups, tasks=tasks)


def _for_sensor(split: Split, sensor: Sensor) -> Split:
    """Refuse data that the sensor cannot give. Data with no rate is taken to have its usual one."""
    samples, schema = split.train.samples, split.schema
    rate = sensor.check_data(rate=schema.rate, channels=samples.values.shape[1])
    sensor.check_words(fit_encoder(samples), rate)
    if schema.rate is None:
        _log.warning(
            f"The data has no sample rate, so {rate:g} Hz is assumed. --rate gives another."
        )
    return replace(split, schema=replace(schema, rate=rate))


def train_split(
    split: Split,
    recipe: Recipe,
    seed: int,
    base: Model | None = None,
    ambient: Sequence[Sequence[AmbientFile]] = (),
    calibrates: bool = False,
) -> pipeline.Trained:
    """Train on a split, once its held-out samples are known to suit the model.

    If it `calibrates`, those set the thresholds of events. The user's own test data must not.
    """
    recipe, part, design = recipe_for(split, recipe), split.train, base.design if base else None
    targets: Sequence[Objective] = objectives_of(split, recipe)
    names = [*part.classes, ()][: len(targets)]
    background = recipe.background
    if ambient and not background and any(BACKGROUND in own for own in names):
        background = (BACKGROUND,)
    if base and any(field.extends is not None for field in split.schema.fields[-1:]):
        known = {name for task in base.design.tasks for name in task.classes}
        background += tuple(name for name in names[-1] if name in known)  # they have their own task
    targets, recorded = with_background(targets, names, background), None
    if pipeline.listens(recipe, design):
        if part.recordings:
            spare = calibrates and len(split.test.samples)
            recorded = Recorded(
                takes=takes_of_part(part, targets),
                rate=split.schema.rate,
                spare=takes_of_part(split.test, targets, only_classes=True) if spare else (),
                ambient=ambient,
                classes=names,
            )
    else:
        _check_held_out(split, plan_for(part.samples, targets, recipe, design), base)
    trained = pipeline.fit(
        part.samples,
        targets,
        recipe,
        pipeline.seeded_generator(seed),
        base=design,
        unlabelled=split.unlabelled,
        groups=part.groups,
        recorded=recorded,
    )
    return replace(trained, design=with_class_names(trained.design, names))


def _with_classes_of(design: Design, schema: Schema) -> Schema:
    """Training may have added a background class."""
    labels = schema.labels_by_task(design)
    levels = {
        labels[at].position: task.classes
        for at, task in enumerate(design.tasks)
        if task.kind == "class"
    }
    fields = [
        replace(each, levels=levels.get(each.position, each.levels)) for each in schema.fields
    ]
    return replace(schema, fields=tuple(fields))


def _check_held_out(split: Split, plan: Plan, base: Model | None) -> None:
    """Refuse now what the trained model could not be measured on."""
    if base is None:
        allowed = allowed_lengths(split.train.samples, plan)
    else:
        stride = base.design.stride
        allowed = range(stride, (base.design.timing.max_frames + 1) * stride)
    lengths, unit = split.test.samples.lengths, "frames" if allowed.start == 1 else "readings"
    if len(lengths) and lengths.max() >= allowed.stop:
        raise InputError(
            f"A held-out series has {lengths.max():,} {unit}, and the counters would hold "
            f"{allowed.stop - 1:,}." + " Give a larger --max-frames." * (base is None)
        )
    if len(lengths) and lengths.min() < allowed.start:
        raise InputError(
            f"A held-out series has {lengths.min():,} readings, and the filter bank needs "
            f"{allowed.start:,} for one frame. Leave it out, or give --bank 0."
        )


def held_out_results(trained: pipeline.Trained, split: Split) -> tuple[TaskResult, ...]:
    """Of the tasks that have just been trained."""
    design, targets, truth = trained.design, trained.states.targets, split.test.labels.to_numpy()
    truth = np.column_stack([truth, np.zeros(len(truth))])  # an anomaly score has no label
    chip: Floats = np.empty((0, len(targets)))
    exact = chip
    if len(truth):
        try:
            raw = best_windows(design, split.test.samples).encoded(design)
        except InputError as error:
            raise InputError(f"In the held-out data: {error}") from None
        chip = decide_recordings(design, split.test.samples).answers(design, raw.lengths)
        chip = chip[:, -len(targets) :]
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
