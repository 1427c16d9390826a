"""Events: how a stream of results moves a pin. docs/events.md has a worked example."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.support.errors import InputError

NO_CLASS = formats.REJECTED
THRESHOLD_BITS = 30  # on the chip


class ClassRules(NamedTuple):
    """An `EventRule`'s entries for each class."""

    threshold: Integers
    background: NDArray[np.bool_]
    momentary: NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class EventRule(Stage):
    """How a task's results, one for each hop, become events. `after_result` is the rule itself."""

    votes: int = 3  # results that must agree
    threshold: int | tuple[int, ...] = 0  # the least margin of a vote: of all classes, or of each
    hold_off: int = 0  # results after an event in which the outputs keep still
    background: tuple[int, ...] = ()  # classes that raise no event, and vote at any margin
    momentary: tuple[int, ...] = ()  # classes that end by themselves; others last until replaced
    # For calibration alone: each class's margin that 1%, 2% and so on of training's decoys reached.
    decoy_margins: tuple[tuple[int, ...], ...] | None = None

    title = "events"

    def __post_init__(self) -> None:
        check_range("The number of votes", self.votes, 1, limits.MAX_VOTES)
        check_range("The hold-off, in hops,", self.hold_off, 0, limits.MAX_HOLD_OFF)

    def check_for(self, context: Context, classes: int) -> None:
        """Against its task, which has so many classes."""
        thresholds = self.threshold if isinstance(self.threshold, tuple) else (self.threshold,)
        if isinstance(self.threshold, tuple) and len(thresholds) != classes:
            raise InputError(f"There are {len(thresholds)} event thresholds for {classes} classes.")
        for threshold in thresholds:
            check_range("The event threshold", threshold, 0, context.widest_margin)
        if self.decoy_margins and len(self.decoy_margins) > classes:
            raise InputError(f"There are decoys' margins for more than the {classes} classes.")
        for kind, numbers in (("background", self.background), ("momentary", self.momentary)):
            for number in numbers:
                check_range(f"A {kind} class's number", number, 0, classes - 1)

    def extended(self, classes: int, more: int) -> Self:
        """From so many classes to `more`. The new ones raise events as the others usually do."""
        raising = [number for number in range(classes) if number not in self.background]
        own, new = self.by_class(classes).threshold.tolist(), range(classes, more)
        if not (new and raising):
            return self
        usual = int(np.median([own[number] for number in raising]))
        momentary = (
            (*self.momentary, *new) if 2 * len(self.momentary) > len(raising) else self.momentary
        )
        return replace(self, threshold=(*own, *[usual] * len(new)), momentary=momentary)

    def by_class(self, classes: int) -> ClassRules:
        """For so many classes. Entries beyond the task's own mean nothing."""
        numbers = np.arange(classes)
        return ClassRules(
            np.resize(np.array(self.threshold, np.int64), classes),
            np.isin(numbers, self.background),
            np.isin(numbers, self.momentary),
        )


class VoterState(NamedTuple):
    candidate: int = NO_CLASS
    tally: int = 0  # the candidate's votes
    wait: int = 0  # results of the hold-off that are left
    shown: int = NO_CLASS  # on the pins


def after_result(
    state: VoterState, winner: int, margin: int, votes: int, hold_off: int, classes: ClassRules
) -> VoterState:
    """The next state. A class's event is raised when `shown` changes to it."""
    candidate, tally, wait, shown = state
    is_vote = winner != NO_CLASS and (
        classes.background[winner] or margin >= classes.threshold[winner]
    )
    if is_vote and winner == candidate:
        tally = min(tally + 1, votes)
    elif is_vote and (tally <= 1 or classes.momentary[winner]):  # a word is too brief to wait
        candidate, tally = winner, 1
    else:
        tally = max(tally - 1, 0)

    if wait:
        wait -= 1
    elif tally < votes:
        if shown != NO_CLASS and classes.momentary[shown]:
            shown = NO_CLASS
    elif classes.background[candidate]:
        shown = NO_CLASS
    elif candidate != shown:
        shown, wait = candidate, hold_off
    return VoterState(candidate, tally, wait, shown)
