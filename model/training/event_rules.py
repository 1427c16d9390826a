"""Choosing each task's event rule, on streams that training did not see."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.kernel.events import leads
from eigenliquid.model.metrics.false_events import ENOUGH_EVENTS, Peaks, held_for
from eigenliquid.model.metrics.occurrences import Track, count_events
from eigenliquid.model.stages.events import THRESHOLD_BITS, EventRule
from eigenliquid.model.stages.task import Task
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import Reported

_log = logging.getLogger(__name__)

DEFAULT_FALSE_EVENTS = 1.0  # an hour, for each class

_PHRASES_AN_HOUR = 20  # that are taken to be as much like a word as its decoys are
_CAUTION = 2  # training keeps only a few voices aside, and others are harder as often as not
_TELLING_HOURS = 0.1  # with less ambient data, the takes must keep false events out too
_VOTES = (1, 2, 3, 4, 5, 7)
_SHARES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6)  # of a class's strong margins, as thresholds
_STRONG = 0.9  # their quantile
_USUAL_SHARE = 0.25  # a lower one raises false events that a few takes cannot show
_HEADROOMS = (1, 1.25, 1.5)  # new takes may score lower, so misses count at these thresholds too
_COST_OF_FALSE_EVENTS = (20, 200), (1, 3)  # between so many events in the takes, so many misses
_COST_OF_DELAY = 0.01  # in misses, for each window by which an event is late
_COST_OF_ONE_VOTE = 2.5  # it lets stray results through, which a few takes cannot show
_RUN = 8192  # results of ambient data that are searched at once


class TaskTruth(NamedTuple):
    """What a task's classes are, and when each occurs in the takes."""

    background: tuple[int, ...]
    momentary: tuple[int, ...]  # events such as words, as against lasting states
    tracks: Sequence[Track]
    pooled: bool = False  # whether it was tuned to name each event in just one window
    decoys: Sequence[Integers] = ()  # the scores, (results, classes), of each made-up phrase


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Reported):
    """A task's rule, and the ambient data behind its thresholds."""

    label: str
    votes: int
    hold_off_hops: int
    hold_off_s: float | None
    thresholds: dict[str, int]  # of the classes that raise events
    background: tuple[str, ...]
    momentary: tuple[str, ...]
    hours: float  # of ambient data heard
    false_events_per_hour: float | None  # as asked for, where ambient data set thresholds
    extrapolated: bool

    @classmethod
    def of(
        cls,
        design: Design,
        task: Task,
        rate: float | None,
        hours: float,
        false_events: float | None,
    ) -> Self:
        rule, names = task.event_rule, task.classes
        thresholds = rule.by_class(len(names)).threshold.tolist()
        hourly = (false_events or DEFAULT_FALSE_EVENTS) if hours else None
        return cls(
            label=task.label,
            votes=rule.votes,
            hold_off_hops=rule.hold_off,
            hold_off_s=rule.hold_off * design.timing.hop * design.stride / rate if rate else None,
            thresholds={
                name: thresholds[k] for k, name in enumerate(names) if k not in rule.background
            },
            background=tuple(names[k] for k in rule.background),
            momentary=tuple(names[k] for k in rule.momentary),
            hours=hours,
            false_events_per_hour=hourly,
            extrapolated=bool(hourly and hourly * hours < ENOUGH_EVENTS),
        )

    def lines(self) -> list[str]:
        if not self.thresholds:
            return []
        hold_off = (
            f"{self.hold_off_hops} hops" if self.hold_off_s is None else f"{self.hold_off_s:.3g} s"
        )
        thresholds = ", ".join(f"{name!r} {value}" for name, value in self.thresholds.items())
        votes = f"{self.votes} vote{'s' * (self.votes > 1)}"
        lines = [
            f"an event of {self.label!r} takes {votes}, and holds for {hold_off}",
            f"thresholds: {thresholds}",
        ]
        if hourly := self.false_events_per_hour:
            heard = (
                f"{self.hours:.3g} hours" if self.hours > 1 else f"{60 * self.hours:.3g} minutes"
            )
            how = "extrapolated from" if self.extrapolated else "counted in"
            lines.append(
                f"false events: up to {hourly:g} an hour a class, {how} {heard} of ambient data"
            )
        elif self.background:
            lines.append(
                "false events: not measured, which takes a minute or more of --ambient data"
            )
        return lines


def check_false_events(false_events: float | None) -> None:
    if false_events is not None and not 0 < false_events < math.inf:
        raise InputError(f"--false-events must be a positive number an hour, not {false_events:g}.")


def set_event_rules(
    design: Design,
    takes: Decisions,
    truths: Sequence[TaskTruth],
    *,
    ambient: Iterable[Decisions] = (),
    rate: float | None,
    false_events: float | None = None,
) -> tuple[Design, tuple[OperatingPoint, ...]]:
    """Rules for the design's last tasks, one for each truth.

    Of those that keep to the rate in the ambient data, each misses and invents fewest in the takes.
    """
    window, tasks = -(-design.timing.frames // design.timing.hop), list(design.tasks)
    own = dict(enumerate(truths, len(tasks) - len(truths)))
    choices = {at: _rules_to_try(tasks[at], truth, window) for at, truth in own.items()}
    choices = {at: [_with_decoys(rule, own[at]) for rule in rules] for at, rules in choices.items()}
    choices, hours = rules_for_rate(design, choices, ambient, rate, false_events, _CAUTION)
    has_rate = hours > (0 if false_events else _TELLING_HOURS)
    for at, rules in choices.items():
        rule = rules[0]
        if tasks[at].kind == "class":  # the others have no events in the takes
            results = takes.classes[:, at], takes.margins[:, at]
            rule = _best(tasks[at], rules, *results, own[at].tracks, window, has_rate=has_rate)
        tasks[at] = replace(tasks[at], events=rule)
    points = tuple(OperatingPoint.of(design, tasks[at], rate, hours, false_events) for at in own)
    return design.replace(tasks=tuple(tasks)), points


def rules_for_rate(
    design: Design,
    rules: Mapping[int, list[EventRule]],
    ambient: Iterable[Decisions],
    rate: float | None,
    false_events: float | None,
    caution: float = 1,
) -> tuple[dict[int, list[EventRule]], float]:
    """Rules of some tasks with the least thresholds that keep to the rate, and the hours heard.

    With no ambient data, and no rate asked for, they stay as they are. A rate that has to be
    extrapolated is divided by up to `caution`.
    """
    check_false_events(false_events)
    hourly = false_events or DEFAULT_FALSE_EVENTS
    sizes, results = [len(task.classes) for task in design.tasks], 0
    peaks = {at: [Peaks(rule, sizes[at]) for rule in own] for at, own in rules.items()}
    for run in _long_runs(ambient):
        if not rate:
            raise InputError(
                "False events are counted by the hour, which needs a sample rate. Give --rate."
            )
        results += sum(map(len, run))
        for at, own in peaks.items():
            scores = leads(np.concatenate([part.scores[at] for part in run]))
            for each in own:
                each.add(scores)
    if not (results and rate):
        if false_events is not None:
            raise InputError(
                "--false-events needs long recordings in which nothing happens. Give --ambient."
            )
        return dict(rules), 0.0
    hours = results * design.timing.hop * design.stride / rate / 3600
    allowed = max(hours * hourly, math.ulp(0))
    allowed /= np.interp(allowed, (0, 1, ENOUGH_EVENTS), (1, caution, 1))

    def fitted(at: int, each: Peaks) -> EventRule:
        # Data in which a class never comes near says nothing of it, so by default it keeps its own.
        found = each.thresholds(allowed).items()
        thresholds = {k: max(value, 1) for k, value in found if value > 0 or false_events}
        floors = _above_decoys(each.rule, hourly)
        thresholds = {k: max(value, floors.get(k, 0)) for k, value in thresholds.items()}
        return with_thresholds(design, at, each.rule, thresholds)

    return {at: [fitted(at, each) for each in own] for at, own in peaks.items()}, hours


def with_thresholds(
    design: Design, task: int, rule: EventRule, thresholds: Mapping[int, int]
) -> EventRule:
    """A task's rule with these for some classes, brought within what its margins can be."""
    highest = min(design.context.widest_margin, 2**THRESHOLD_BITS - 1)
    found = rule.by_class(len(design.tasks[task].classes)).threshold.tolist()
    for k, threshold in thresholds.items():
        found[k] = min(max(threshold, 0), highest)
    return replace(rule, threshold=tuple(found))


def _with_decoys(rule: EventRule, truth: TaskTruth) -> EventRule:
    """It remembers how high they score, and keeps them out at the usual rate."""
    if not truth.decoys:
        return rule
    peaks = [held_for(rule.votes, leads(scores)).max(axis=0) for scores in truth.decoys]
    by_class = np.quantile(peaks, 1 - np.arange(1, 100) / 100, axis=0).astype(int).T.tolist()
    margins = [[each for each in own if each > 0] for own in by_class]
    margins = [own * (k not in rule.background) for k, own in enumerate(margins)]
    rule = replace(rule, decoy_margins=tuple(map(tuple, margins)))
    floors = _above_decoys(rule, DEFAULT_FALSE_EVENTS)
    return replace(rule, threshold=tuple(floors.get(k, 0) for k in range(len(margins))))


def _above_decoys(rule: EventRule, hourly: float) -> dict[int, int]:
    """Running speech and noise hold few lone phrases, which are what is most like a word."""
    place = max(int(100 * hourly / _PHRASES_AN_HOUR) - 1, 0)
    return {k: own[place] + 1 for k, own in enumerate(rule.decoy_margins or ()) if place < len(own)}


def _long_runs(pieces: Iterable[Decisions]) -> Iterator[list[Decisions]]:
    """Each cut between two runs may count a peak twice, so there should be few."""
    run, size = [], 0
    for piece in filter(len, pieces):
        run.append(piece)
        if (size := size + len(piece)) >= _RUN:
            yield run
            run, size = [], 0
    if run:
        yield run


def _rules_to_try(task: Task, truth: TaskTruth, window: int) -> list[EventRule]:
    """An event stays in view for a window, and must not be raised again meanwhile."""
    half = min(window // 2, limits.MAX_HOLD_OFF)
    if task.kind != "class":
        return [replace(task.event_rule, hold_off=half)]
    rule = EventRule(hold_off=half, background=truth.background, momentary=truth.momentary)
    if not truth.momentary:
        return [replace(rule, votes=votes) for votes in _VOTES]
    if truth.pooled:
        return [replace(rule, votes=1)]
    # The votes count towards the pause, or it would hide the dip before a word's repetition.
    return [
        replace(rule, votes=votes, hold_off=half + 1 - votes)
        for votes in _VOTES
        if votes <= max(half, 1)
    ]


def _best(
    task: Task,
    rules: list[EventRule],
    winners: Integers,
    margins: Integers,
    tracks: Sequence[Track],
    window: int,
    *,
    has_rate: bool,
) -> EventRule:
    """One of these rules, with thresholds that are no lower than its own, and never 0."""
    classes, background = len(task.classes), rules[0].background
    wins = [margins[winners == k] * (k not in background) for k in range(classes)]
    strong = np.array(
        [np.quantile(own if len(own) else np.append(margins, 0), _STRONG) for own in wins]
    )

    def with_floor(rule: EventRule, floor: Floats) -> EventRule:
        thresholds = np.maximum(rule.by_class(classes).threshold, np.ceil(floor).clip(min=1))
        return replace(rule, threshold=tuple(thresholds.astype(int).tolist()))

    def cost(rule: EventRule, share: float) -> float:
        stricter = [with_floor(rule, np.multiply(rule.threshold, each)) for each in _HEADROOMS]
        matches = [count_events(each, winners, margins, tracks) for each in stricter]
        events, false_events = matches[0].occurrences, matches[0].false_events
        # Takes hold far less background than a real day. But where they are few, a threshold that
        # is raised for one false event would cost misses that they cannot show.
        weight = np.interp(events, *_COST_OF_FALSE_EVENTS) if background and not has_rate else 1
        misses = np.mean([each.misses for each in matches])
        lateness = _COST_OF_DELAY * events * rule.votes / window
        prior = min(_COST_OF_ONE_VOTE, events / 4) * bool(rule.momentary and rule.votes == 1)
        if rule.momentary and background and not has_rate and share < _USUAL_SHARE:
            prior += min(_COST_OF_ONE_VOTE, events / 4)
        return float(misses + weight * false_events + lateness + prior)

    tried = [(with_floor(rule, share * strong), share) for rule, share in product(rules, _SHARES)]
    best = min(tried, key=lambda each: cost(*each))[0]
    matches = count_events(best, winners, margins, tracks)
    if 2 * matches.misses > matches.occurrences:
        _log.warning(
            f"{task.label!r} misses {matches.misses:,} of the {matches.occurrences:,} events that "
            "it was calibrated on. Give more takes and ambient data, or allow more --false-events."
        )
    return best
