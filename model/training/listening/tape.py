"""`Tape`: takes and ambient data played one after another, and the label of each of its windows.

A liquid that listens meets each event at every offset, after anything else, and with only part of
it in view. So it is trained on the windows of such a stream, one for each hop.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.metrics.occurrences import NO_LABEL, Occurrence, Track
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import LevelControl, levelled
from eigenliquid.model.training.levelling import LevelledFrames
from eigenliquid.model.training.listening.decoys import Phrase
from eigenliquid.model.training.listening.loss import Answers
from eigenliquid.model.training.listening.takes import Mark, Take
from eigenliquid.model.training.listening.window import Window
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.states import Objective

_HISS = (0.1, 300.0)  # the least and greatest deviation of a pause, in steps of a reading
_WHOLE, _PARTIAL = 0.95, 0.5  # a window with this share of an event is of its class, or background
_FILLED = 0.75  # the least share of a window that a longer mark must fill
_HOPS_AT_ONCE = 1024


class _Views(NamedTuple):
    """What each window has in view."""

    whole: Integers  # the label of the mark that it holds
    heard: Floats  # its share of any event or state
    partly: Integers  # the label of the event that it has most of


@dataclass(frozen=True, eq=False, kw_only=True)
class Tape:
    values: NDArray[Any]  # readings or, once framed, frames that have not been levelled
    window: Window
    takes: Sequence[Take]
    starts: Sequence[int]  # of the takes, in readings
    groups: Integers  # of each hop. Ambient data has negative ones.
    stride: int = 1  # readings in a frame
    level: LevelControl | None = None
    made_up: Sequence[Mark] = ()  # in hops, of what follows the takes
    decoys: Sequence[tuple[float, float]] = ()  # where each starts and stops, in hops

    @classmethod
    def of(
        cls,
        takes: Sequence[Take],
        window: Window,
        is_sound: bool,
        rng: np.random.Generator,
        apart: bool = False,
    ) -> Self:
        """In a random order, but for the pieces of one recording. Hiss follows each sound.

        It lasts a window if the sounds are to be `apart`, and else anything up to that.
        """
        rank = rng.permutation(max(take.number for take in takes) + 1)
        takes = sorted(takes, key=lambda take: (rank[take.number], take.offset))
        parts, starts, end = list[NDArray[Any]](), [], 0
        for take, follows in zip(takes, _following(takes), strict=True):
            spare = 0 if follows else max(window.length - len(take), 0)
            lead = spare // 2 + (0 if parts else window.length)
            if is_sound and parts and not follows:
                pause = window.length if apart else int(rng.integers(window.length))
                parts.append(_hiss(take.readings, pause, rng))
                end += len(parts[-1])
            after = spare - spare // 2 + window.length * (take is takes[-1])
            padded = lead or after
            parts.append(
                np.pad(take.readings, ((lead, after), (0, 0)), "edge") if padded else take.readings
            )
            starts.append(end + lead)
            end += len(parts[-1])
        hops = np.arange(end // window.hop) * window.hop
        playing = np.searchsorted(starts[1:], hops, "right")
        return cls(
            values=np.concatenate(parts)[: len(hops) * window.hop],
            window=window,
            takes=takes,
            starts=starts,
            groups=np.array([take.group for take in takes])[playing],
        )

    def with_ambient(self, excerpts: Iterable[tuple[int, NDArray[Any]]]) -> Self:
        """Followed by values like its own, each with the number of its group."""
        if not (found := list(excerpts)):
            return self
        values = np.concatenate([self.values, *(each for _, each in found)])
        ends = len(self.values) + np.cumsum([len(each) for _, each in found])
        hops = np.arange(len(self.groups), len(values) // self.hop) * self.hop
        groups = -1 - np.array([number for number, _ in found])[ends.searchsorted(hops, "right")]
        groups = np.append(self.groups, groups)
        return replace(self, values=values[: len(groups) * self.hop], groups=groups)

    def with_phrases(self, phrases: Sequence[Phrase], task: int, tasks: int) -> Self:
        """Followed by made-up words and decoys of one task. The others learn nothing from them."""
        parts = [part for each in phrases for part in (each.before, each.body, each.after)]
        ends = (len(self.values) + np.cumsum([len(part) for part in parts])) / self.hop
        spans = list(zip(phrases, ends[0::3].tolist(), ends[1::3].tolist(), strict=True))
        marks = [Mark(task, a, b, each.label) for each, a, b in spans if each.label is not None]
        marks += [Mark(at, len(self.groups), ends[-1], NO_LABEL) for at in {*range(tasks)} - {task}]
        playing = ends[2::3].searchsorted(np.arange(len(self.groups), int(ends[-1])), "right")
        groups = np.append(self.groups, np.array([each.group for each in phrases])[playing])
        values = np.concatenate([self.values, *(each.frames for each in phrases)])
        return replace(
            self,
            values=values[: len(groups) * self.hop],
            groups=groups,
            made_up=[*self.made_up, *marks],
            decoys=[*self.decoys, *((a, b) for each, a, b in spans if each.label is None)],
        )

    def framed(self, frames: NDArray[np.int16], front_end: FrontEnd) -> Self:
        stride, hop = front_end.stride, self.window.hop // front_end.stride
        groups = self.groups[: len(frames) // hop]
        values = frames[: len(groups) * hop]
        return replace(self, values=values, stride=stride, level=front_end.level, groups=groups)

    def phrases(self, task: int, classes: Collection[int]) -> list[Phrase]:
        """The events of these classes, each with half a window of its own take on either side."""
        found, reach = [], self.window.length // 2
        for take, offset in zip(self.takes, self.starts, strict=True):
            own = [mark for mark in take.marks if mark.task == task]
            for mark in (mark for mark in own if mark.label in classes):
                first = max([0, *(each.stop for each in own if each.stop <= mark.start)])
                end = min([len(take), *(each.start for each in own if each.start >= mark.stop)])
                times = np.arange(mark.start - reach, mark.stop + reach, self.stride)
                rows = (offset + _reflected(times, first, mark, end)).astype(int) // self.stride
                frames = self.values.take(rows, axis=0, mode="clip").astype(np.float32)
                parts = np.split(frames, times.searchsorted([mark.start, mark.stop]))
                found.append(Phrase(parts[0], parts[1], parts[2], mark.label, take.group))
        return found

    @property
    def hop(self) -> int:
        return self.window.hop // self.stride

    @property
    def span(self) -> float:
        """A window's length in hops."""
        return self.window.length / self.window.hop

    @cached_property
    def windows(self) -> Samples:
        found = Samples.of_log(self.values, self.window.length // self.stride, self.hop)
        if not self.level:
            return found
        values = levelled(self.level, self.values)
        return LevelledFrames(values, found.starts, found.lengths, bands=self.values)

    @cached_property
    def ambient(self) -> NDArray[Any]:
        return self.values[(self.groups < 0).repeat(self.hop)]

    @property
    def window_groups(self) -> Integers:
        return self.groups[int(self.span / 2) :][: len(self.windows)]

    def marks(self, task: int) -> list[Mark]:
        """In hops from the start, in the order in which they end."""
        found: list[Mark] = []
        cut: dict[int, int] = {}  # by label, the marks that reach the end of the take before
        for take, start, follows in zip(
            self.takes, self.starts, _following(self.takes), strict=True
        ):
            carried, cut = cut if follows else {}, {}
            for mark in (mark for mark in take.marks if mark.task == task):
                placed, at = mark.moved(start, self.window.hop), len(found)
                if not mark.start and mark.label in carried:
                    at = carried[mark.label]
                    found[at] = found[at]._replace(stop=placed.stop)
                else:
                    found.append(placed)
                if mark.stop == len(take):
                    cut[mark.label] = at
        found += (mark for mark in self.made_up if mark.task == task)
        return sorted(found, key=lambda mark: mark.stop)

    def labelled(self, targets: Sequence[Objective]) -> list[Objective]:
        """The tasks, with a label or none for every window."""
        return [self._labelled(task, target) for task, target in enumerate(targets)]

    def answers(self, task: int, target: Objective, pooled: Collection[int], hops: int) -> Answers:
        """An event of a `pooled` class is due in one of the first `hops` windows that hold it."""
        (labels, heard, partly), classes = self._views(task, target), np.arange(target.outputs)
        quiet, is_quiet = np.isin(classes, target.background), np.isin(labels, target.background)
        allowed = classes == labels[:, None]
        unclaimed = is_quiet | (labels == NO_LABEL)
        allowed[unclaimed] = (classes == partly[unclaimed, None]) & (heard > _PARTIAL)[
            unclaimed, None
        ]
        due = np.where(np.isin(labels, [*pooled]), labels, NO_LABEL)
        allowed[unclaimed | (due != NO_LABEL)] |= quiet
        allowed[unclaimed & (~quiet.any() | (heard > _PARTIAL) & (partly == NO_LABEL))] = True
        due[hops:][due[hops:] == due[:-hops]] = NO_LABEL
        return Answers(
            allowed=allowed,
            due=due,
            marked=np.where(is_quiet & (heard <= _PARTIAL), labels, NO_LABEL),
            weight=np.where(labels == NO_LABEL, 1, _class_weights(target)[labels]),
            background=quiet,
        )

    def track(self, task: int, momentary: Collection[int], background: Collection[int]) -> Track:
        """What a task should raise. A state that follows itself raises nothing new."""
        found: list[Occurrence] = []
        for mark in self.marks(task):
            begins, last = mark.start - self.span, int(mark.stop + self.span / 2)
            lasts = mark.label not in (*momentary, NO_LABEL)
            if lasts and found and found[-1].label == mark.label and begins < found[-1].last:
                found[-1] = found[-1]._replace(last=last)
            else:
                found.append(Occurrence(mark.label, begins, int(begins) + 1, last))
        return Track(0, len(self.windows), [each for each in found if each.label not in background])

    def _labelled(self, task: int, target: Objective) -> Objective:
        labels, heard, _ = self._views(task, target)
        groups = self.window_groups - self.groups.min()
        if not isinstance(target, Classification):
            windows = target.take(labels.clip(0))
            weight = windows.labelling.weight * (labels != NO_LABEL)
            labelling = replace(windows.labelling, weight=weight, groups=groups)
            return replace(windows, labelling=labelling)
        labels[np.isin(labels, target.background) & (heard > _PARTIAL)] = NO_LABEL
        if target.background:
            empty = (labels == NO_LABEL) & (heard <= _PARTIAL)
            labels[empty] = self._most_like(labels, target.background)[empty]
        labelling = Labelling(
            classes=target.outputs,
            index=labels.clip(0),
            weight=_class_weights(target)[labels] * (labels != NO_LABEL),
            groups=groups,
        )
        return replace(target, labelling=labelling)

    def _views(self, task: int, target: Objective) -> _Views:
        count, span, background = len(self.windows), self.span, target.background
        (labels, partly), (claims, events, states) = (
            np.full((2, count), NO_LABEL),
            np.zeros((3, count)),
        )
        filled = max(span - 1, _FILLED * span)
        for mark in self.marks(task):
            first, end = max(int(mark.start - span), 0), min(int(mark.stop) + 1, count)
            starts, near = np.arange(first, end), slice(first, end)
            overlap = (np.minimum(starts + span, mark.stop) - np.maximum(starts, mark.start)).clip(
                0
            )
            share, brief = overlap / min(mark.length, span), mark.length < filled
            if mark.label not in background:
                partly[near][share * brief > events[near]] = mark.label
                events[near] = np.maximum(events[near], share * brief)
                states[near] += share * (not brief)
            # An event goes before a state, and the later of two before the earlier.
            claim = (mark.label not in background) + np.where(brief, 2, share)
            wins = (overlap >= min(_WHOLE * mark.length, filled)) & (claim >= claims[near])
            if mark.label != NO_LABEL:
                labels[near][wins], claims[near][wins] = mark.label, claim[wins]
        return _Views(labels, np.maximum(events, states), np.where(states, NO_LABEL, partly))

    def _most_like(self, labels: Integers, background: Sequence[int]) -> Integers:
        """For each window, the background class that is nearest in level and in liveliness."""
        known = np.array([each for each in background if each in labels] or background[:1])
        if len(known) == 1:
            return known.repeat(len(labels))
        hops = self.values[: len(self.values) // self.hop * self.hop]
        hops = hops.reshape(-1, self.hop, hops.shape[1])
        blocks = np.split(hops, range(_HOPS_AT_ONCE, len(hops), _HOPS_AT_ONCE))
        moments = np.vstack([np.hstack([each.mean(axis=1), each.var(axis=1)]) for each in blocks])
        size = max(int(self.span), 1)
        moments = uniform_filter1d(moments, size, axis=0)[size // 2 :][: len(labels)]
        means, variances = np.hsplit(moments, 2)
        spread = np.sqrt(means.var(axis=0) + variances.mean(axis=0)) + np.finfo(float).tiny
        traits = np.hstack([means / spread, np.log(variances.clip(0) / spread**2 + 1e-6) / 2])
        typical = [np.median(traits[labels == each], axis=0) for each in known]
        return known[cdist(traits, typical).argmin(axis=1)]


def _class_weights(target: Objective) -> Floats:
    weights, given = np.ones(target.outputs), target.labelling.weight > 0
    weights[target.labelling.index[given]] = target.labelling.weight[given]
    return weights


def _reflected(times: Floats, first: float, event: Mark, end: float) -> Floats:
    """Times outside `first` and `end` go to and fro in the outer half of the quiet within."""
    for edge, inwards, room in ((first, 1, event.start - first), (end - 1, -1, end - event.stop)):
        beyond, half = (edge - times) * inwards, max(room / 2, 1)
        times = np.where(
            beyond > 0, edge + inwards * (half - abs(beyond % (2 * half) - half)), times
        )
    return times


def _following(takes: Sequence[Take]) -> list[bool]:
    """Whether each is the piece of a recording that comes next after the take before it."""
    pairs = pairwise(takes)
    return [False, *((a.number, a.offset + len(a)) == (b.number, b.offset) for a, b in pairs)]


def _hiss(like: NDArray[Any], length: int, rng: np.random.Generator) -> NDArray[Any]:
    """From none to that of a noisy room."""
    size = np.exp(rng.uniform(*np.log(_HISS))) * (like.dtype.kind == "i")
    return np.rint(size * rng.standard_normal((length, like.shape[1]), np.float32)).astype(
        like.dtype
    )
