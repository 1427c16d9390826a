"""Finding the event in each untrimmed take by its energy, and telling events from states."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter1d, uniform_filter1d

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.recordings import best_windows
from eigenliquid.model.metrics.occurrences import NO_LABEL
from eigenliquid.model.training.listening.takes import Mark, Take, takes_of_samples

# An event ends this far up from the level beside it to its peak. A word's consonants are faint.
_EDGE, _SOUND_EDGE = 0.15, 0.04
_RIVAL = 0.5  # of an event's peak: another burst this strong may be an event too
_ACTIVE = 0.4  # of its peak, which a state keeps above
_LASTING = (0.5, 0.8)  # for this share of a long take, and of a short one
_FAINT = 1 / 8  # of the strongest class's peak: a weaker one is a still state, with fidgets in it
_LONGEST = 1.5  # times its class's usual length, beyond which an event has run into something else


class Pace(NamedTuple):
    """The time scales of a kind of signal, in readings."""

    drift: int  # what changes more slowly, such as gravity or rumble, has no energy
    step: int  # between values of the envelope
    reach: int  # the surroundings of an event that it must stand out from
    edge: float

    @classmethod
    def of(cls, takes: Sequence[Take], rate: float | None, is_sound: bool) -> Self:
        length = float(np.median([len(take) for take in takes]))
        reach = length / 3 if rate is None else min(rate * (1 if is_sound else 3), length)
        drift = rate / 400 if rate and is_sound else reach / 3
        edge = _SOUND_EDGE if is_sound else _EDGE
        return cls(max(round(drift), 3), max(round(reach / 64), 1), max(round(reach), 1), edge)


@dataclass(frozen=True, eq=False)
class Envelope:
    """How strong a take is from moment to moment. Its methods' times are in readings."""

    power: Floats  # one value for each step
    pace: Pace

    @cached_property
    def level(self) -> Floats:
        return self._amplitude(self.pace.reach / 12)

    @cached_property
    def broad(self) -> Floats:
        """The level on a scale at which a click counts for little."""
        return self._amplitude(self.pace.reach / 4)

    def _amplitude(self, over: float) -> Floats:
        return np.sqrt(uniform_filter1d(self.power, int(over / self.pace.step) | 1).clip(0))

    def burst(self, start: float, stop: float, longest: float = np.inf) -> tuple[int, int]:
        """The strongest one that peaks between two times."""
        step, level = self.pace.step, self.level
        first = int(np.clip(start // step, 0, len(level) - 1))
        end, reach = max(int(stop // step), first + 1), max(self.pace.reach // step, 1)
        middle = first + int(self.broad[first:end].argmax())
        near = max(middle - reach // 8, 0)
        peak = near + int(level[near : middle + reach // 8 + 1].argmax())
        begins = peak + 1 - _extent(level[peak::-1][: 2 * reach], reach, self.pace.edge)
        ends = peak + _extent(level[peak:][: 2 * reach], reach, self.pace.edge)
        if (ends - begins) * step > longest:
            size = max(int(longest // step), 1)
            begins += int(np.convolve(level[begins:ends], np.ones(size), "valid").argmax())
            ends = begins + size
        return begins * step, ends * step

    def rivals(self, start: float, stop: float) -> Iterator[tuple[int, int]]:
        """The stretches outside a burst that are nearly as strong."""
        step, broad, blur = self.pace.step, self.broad, self.pace.reach / 8
        own = slice(max(int((start - blur) // step), 0), int((stop + blur) // step) + 1)
        strong = broad > _RIVAL * broad[own].max()
        strong[own] = False
        for (found,) in find_objects(label(strong)[0]):
            yield found.start * step, found.stop * step


def _extent(level: Floats, reach: int, edge: float) -> int:
    """The steps for which a burst lasts from its peak, across pauses such as between syllables."""
    floor = np.quantile(level[:reach], 0.2)
    above = level - floor >= np.clip(floor, edge * (level[0] - floor), _EDGE * (level[0] - floor))
    pause = reach // 6 | 1
    ahead = maximum_filter1d(above, pause, mode="constant", origin=-(pause // 2))
    return max(int(np.append(ahead, False).argmin()), 1)


def envelopes_of(takes: Sequence[Take], pace: Pace) -> list[Envelope]:
    """Channels count alike whatever their units, but one that never varies in strength does not."""
    powers = []
    for take in takes:
        readings = take.readings.astype(np.float32)
        squares = np.square(readings - uniform_filter1d(readings, pace.drift, 0, mode="nearest"))
        starts = np.arange(0, len(take), pace.step)
        powers.append(np.add.reduceat(squares, starts, dtype=float) / pace.step)
    pooled = uniform_filter1d(np.concatenate(powers), max(pace.reach // pace.step // 3, 1), 0)
    mean = pooled.mean(axis=0) + np.finfo(float).tiny
    weights = (1 - np.quantile(pooled, 0.25, axis=0) / mean).clip(0.01) ** 2 / mean
    return [Envelope(power @ weights, pace) for power in powers]


def with_events(
    takes: Sequence[Take], envelopes: Sequence[Envelope], task: int, background: Collection[int]
) -> list[Take]:
    """The takes with a task's marks narrowed to their events. States keep the whole take."""
    members = defaultdict(list)
    for at, take in enumerate(takes):
        for mark in take.marks:
            if mark.task == task and mark.origin == "take" and mark.label != NO_LABEL:
                members[mark.label].append(at)
    peaks = {
        name: np.median([envelopes[at].broad.max() for at in own]) for name, own in members.items()
    }
    found = [_with_points_widened(*each, task) for each in zip(takes, envelopes, strict=True)]
    for name, own in members.items():
        faint = peaks[name] <= _FAINT * max(peaks.values())
        if name in background or _is_lasting([envelopes[at] for at in own], faint):
            continue
        usual = np.median([np.ptp(envelopes[at].burst(0, len(takes[at]))) for at in own])
        for at in own:
            start, stop = envelopes[at].burst(0, len(takes[at]), _LONGEST * usual)
            event = Mark(task, start, min(stop, len(takes[at])), name, "energy")
            found[at] = with_event(found[at], envelopes[at], event)
    return found


def with_event(take: Take, envelope: Envelope, event: Mark) -> Take:
    """In place of the take's other marks of that task."""
    others = [mark for mark in take.marks if mark.task != event.task]
    rivals = [
        event._replace(start=start, stop=min(stop, len(take)), label=NO_LABEL)
        for start, stop in envelope.rivals(event.start, event.stop)
    ]
    return replace(take, marks=(*others, event, *rivals))


def windows_with_events(
    design: Design, samples: Samples, rate: float | None, is_sound: bool
) -> Samples:
    """Long takes cut to the window where a model finds an event, or else to the strongest burst."""
    if (best := best_windows(design, samples)) is samples:
        return samples
    at, task = next(each for each in enumerate(design.tasks) if each[1].event_rule.background)
    winners = golden.decide(design, best.encoded(design)).classes[:, at]
    lost = np.flatnonzero(
        np.isin(winners, task.event_rule.background) & (best.lengths < samples.lengths)
    )
    if len(lost):
        takes = takes_of_samples(samples.take(lost), ())
        envelopes = envelopes_of(takes, Pace.of(takes, rate, is_sound))
        ends = [own.burst(0, len(take))[1] for own, take in zip(envelopes, takes, strict=True)]
        starts = np.add(ends, design.timing.hop * design.stride) - best.lengths[lost]
        best.starts[lost] = samples.starts[lost] + starts.clip(
            0, (samples.lengths - best.lengths)[lost]
        )
    return best


def _with_points_widened(take: Take, envelope: Envelope, task: int) -> Take:
    """A label at one moment stands for the burst that is there."""
    marks, near = list(take.marks), envelope.pace.reach / 4
    for at, mark in enumerate(marks):
        if mark.task == task and not mark.length:
            start, stop = envelope.burst(mark.start - near, mark.start + near, 4 * near)
            marks[at] = mark._replace(start=start, stop=min(stop, len(take)))
    return replace(take, marks=tuple(marks))


def _is_lasting(envelopes: Sequence[Envelope], faint: bool) -> bool:
    active, excess = _ACTIVE / 4 if faint else _ACTIVE, []
    for envelope in envelopes:
        level, pace = envelope.broad, envelope.pace
        needed = np.clip(1.25 * pace.reach / pace.step / len(level), *_LASTING)
        excess.append(np.mean(level >= active * level.max()) - needed)
    return bool(np.median(excess) > 0)
