"""The stages of training, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.event_rules import TaskTruth, set_event_rules
from eigenliquid.model.training.lessons import with_learning
from eigenliquid.model.training.levelling import training_frames
from eigenliquid.model.training.listening.findings import Findings
from eigenliquid.model.training.listening.takes import takes_of_samples
from eigenliquid.model.training.listening.training import Recorded, StreamTraining
from eigenliquid.model.training.listening.window import given_window
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.planning import plan_for
from eigenliquid.model.training.readouts import fit_readouts, fit_unreduced
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.rounding import fit_design, fit_tasks, to_design, training_scores
from eigenliquid.model.training.states import Objective, States, Validation, rates_of
from eigenliquid.model.training.strategies import drawn_liquid, improved
from eigenliquid.model.training.tuning import pretrained


@dataclass(frozen=True, eq=False)
class FloatModel:
    """The float liquid, with unrounded readouts. A drawn one's are fitted on its own states."""

    reservoir: Reservoir
    readouts: tuple[Readout, ...]
    kinds: tuple[type[Objective], ...]

    def answers(self, raw: Samples) -> NDArray[Any]:
        """Each task's answer for encoded samples: (samples, tasks)."""
        frames = self.reservoir.frames(raw)
        totals = self.reservoir.totals(frames, rounded=False)
        rates = rates_of(totals, frames.lengths, self.reservoir.timing)
        tasks = zip(self.kinds, self.readouts, strict=True)
        return np.stack([kind.decide(readout.scores(rates)) for kind, readout in tasks], axis=1)


@dataclass(frozen=True, eq=False)
class Trained:
    """A design whose last tasks have just been fitted on the chip's own states."""

    design: Design
    twin: FloatModel  # of those tasks alone, as are the rest
    states: States
    readouts: list[Readout]
    plan: Plan
    findings: Findings | None = None  # of a liquid that listens

    @property
    def dimension(self) -> int:
        return self.design.basis_rows or self.readouts[0].basis.shape[1]

    def unreduced(self) -> Design:
        """The same liquid and tasks with no basis, to show what the reduction saves and costs."""
        plan = replace(self.plan, layout="folded")
        with threadpool_limits(1):
            return to_design(self.states, fit_unreduced(self.states, plan), plan)

    def validate(self) -> list[Validation]:
        scores = training_scores(self.design, self.states)[-len(self.readouts) :]
        tasks = zip(self.states.targets, self.readouts, scores, strict=True)
        with threadpool_limits(1):
            return [target.validate(self.states, readout, each) for target, readout, each in tasks]


def seeded_generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """The generator that training draws from for a seed."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def fit(
    samples: Samples,
    targets: Sequence[Objective],
    recipe: Recipe,
    rng: np.random.Generator,
    *,
    base: Design | None = None,
    unlabelled: Samples | None = None,
    groups: Integers | None = None,
    recorded: Recorded | None = None,
) -> Trained:
    """A new liquid with a readout for each objective in `targets`, or a `base` with more of them.

    One that listens is trained on what was `recorded`. By default each sample is a take.
    """
    window = stream = None
    if recipe.start:
        pretrained.opened(recipe.start)  # to refuse a bad file before any work
    if base:
        _check_new_tasks(base, targets, recipe)
    if listens(recipe, base):
        if samples.lengths.max() == 1:
            raise InputError(
                "Events and sensors need a signal in time. Give recordings, or a log with --window."
            )
        recorded = recorded or Recorded(
            takes=takes_of_samples(samples, targets), rate=recipe.sound_rate
        )
        window = given_window(int(samples.lengths[0]), recipe, base)
        has_classes = any(isinstance(target, Classification) for target in targets)
        if not has_classes and (recorded.ambient or recipe.false_events):
            raise InputError("--ambient and --false-events are for classes, and there are none.")
        if has_classes or not recipe.hop:
            stream = StreamTraining(recorded, targets, recipe, window, rng)
            window, (samples, targets, groups) = stream.window, stream.first_windows()
        assert window is not None
        unlabelled = unlabelled and unlabelled.centred_in(window.length)
    plan = plan_for(samples, targets, recipe, base, window)
    if base:
        trained = _add_tasks(base, samples, targets, plan, groups, stream)
    else:
        trained = train(samples, targets, plan, rng, unlabelled, groups, stream)
    if not (recorded and window):
        return trained
    if stream:
        design, findings = stream.calibrated(trained.design)
    else:  # numbers and anomaly scores have no events to calibrate on
        truths, none = (
            [TaskTruth((), (), [])] * len(targets),
            Decisions.from_words(trained.design, []),
        )
        design, points = set_event_rules(trained.design, none, truths, rate=recorded.rate)
        findings = Findings(
            rate=recorded.rate, window=window.length, hop=window.hop, operating_points=points
        )
    return replace(trained, design=design, findings=findings)


def listens(recipe: Recipe, base: Design | None) -> bool:
    return any(task.events for task in base.tasks) if base else recipe.listens


def train(
    samples: Samples,
    targets: Sequence[Objective],
    plan: Plan,
    rng: np.random.Generator,
    unlabelled: Samples | None = None,
    groups: Integers | None = None,
    stream: StreamTraining | None = None,
) -> Trained:
    """The part of `fit` that follows a plan for a new liquid."""
    # The order of a threaded sum varies with the thread count, and would change the weights.
    with threadpool_limits(1):
        states = drawn_liquid(samples, targets, plan, rng, unlabelled, groups)
        states = stream.improved(states, plan) if stream else improved(states, plan, rng)
        design, readouts = fit_design(states, plan)
        design = with_learning(design, states) if plan.learn else design
        return _trained(design, states, readouts, plan)


def _check_new_tasks(design: Design, targets: Sequence[Objective], recipe: Recipe) -> None:
    for target in targets:
        if target.label in (task.label for task in design.tasks):
            raise InputError(f"The model already has a task named {target.label!r}.")
    if design.front_end.level and not all(isinstance(each, Classification) for each in targets):
        raise InputError(
            "The model's level control removes the loudness, which a number or an anomaly score "
            "may need. Train all of the tasks together."
        )
    if design.stacked and not all(target.guides for target in targets):
        raise InputError(
            "An anomaly score needs a single liquid, and the model has a stack. "
            "Train all of the tasks together."
        )
    check_range("The number of tasks", len(design.tasks) + len(targets), 1, limits.MAX_TASKS)
    if recipe.listens and not listens(recipe, design):
        raise InputError(
            "The model does not listen, so a new task can have no background class, ambient data "
            "or rate of false events. Train all of the tasks together."
        )


def _add_tasks(
    design: Design,
    samples: Samples,
    targets: Sequence[Objective],
    plan: Plan,
    groups: Integers | None,
    stream: StreamTraining | None,
) -> Trained:
    """No other result changes."""
    with threadpool_limits(1):
        reservoir = Reservoir.of(design)
        frames = training_frames(design.front_end, design.timing.hop, samples.encoded(design))
        states = States(reservoir, frames, [target.grouped(groups) for target in targets])
        states = stream.improved(states, plan, design) if stream else states
        tasks, readouts = fit_tasks(design, states, plan)
        sleep = design.front_end.sleep if all(task.kind == "class" for task in tasks) else None
        design = design.replace(tasks=design.tasks + tasks, sleep=sleep)
        design = with_learning(design, states) if design.learning else design
        return _trained(design, states, readouts, plan)


def _trained(design: Design, states: States, readouts: list[Readout], plan: Plan) -> Trained:
    refitted = readouts  # a tuned liquid fires much alike in integers and in floating point
    if not (states.tuned or states.reservoir.stacked):
        exact = replace(states, rounded=False)
        refitted = fit_readouts(exact, readouts[0].basis, plan, like=readouts)
    twin = FloatModel(states.reservoir, tuple(refitted), tuple(map(type, states.targets)))
    return Trained(design, twin, states, readouts, plan)
