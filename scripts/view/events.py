"""The page's list: every event of a history and, where there are labels, whether it is right."""

from typing import NamedTuple

import numpy as np

from eigenliquid.model.data.samples.recording import Span
from eigenliquid.model.evaluation.detection import window_and_hop
from eigenliquid.model.evaluation.timeline import Timeline
from eigenliquid.model.metrics.occurrences import match_events
from eigenliquid.model.stages.events import NO_CLASS
from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view.history import History, Words, joined
from eigenliquid.scripts.view.lanes import score_key

EVENT, FOUND, FALSE, MISSED = "event", "found", "false", "missed"

_AROUND = 1.0  # windows that are kept on either side of a false event's own


class Entry(NamedTuple):
    time: float  # as `detect` prints it, or the start of a label that was missed
    lane: str
    name: str
    kind: str
    start: float  # of the window that raised it, or of the label
    end: float


def entries_of(history: History, labelled: Timeline | None = None) -> list[Entry]:
    """In order of time. They are judged as `evaluate` would, by a timeline of all the results."""
    design, blocks = history.design, [block for block in history.blocks if block.tasks]
    if not (design and blocks):
        return []
    window_s = window_and_hop(design)[0] / history.signal.rate
    times, entries = np.concatenate([block.times for block in blocks]).round(6), []
    for at, task in enumerate(design.tasks):
        own = joined([block.tasks[at] for block in blocks])
        results, kinds = np.flatnonzero(own.raised), {}
        if labelled and not task.scale:
            tracks, origins = labelled.truth(task)
            matches = match_events(results, own.shown[results], tracks, task.event_rule.background)
            kinds = {each.result: FOUND for each in matches.found}
            kinds |= {each.result: FALSE for each in matches.false}
            for each in matches.missed:
                start, end = origins[each.label, each.begins][1][:2]
                lane, name = score_key(at, each.label), task.classes[each.label]
                entries.append(Entry(start, lane, name, MISSED, start, end))
        for result in results.tolist():
            time, k = float(times[result]), own.shown[result]
            kind = kinds.get(result, EVENT)
            entries.append(
                Entry(time, score_key(at, k), task.classes[k], kind, time - window_s, time)
            )
    return sorted(entries, key=lambda entry: entry.time)


def pins_at(history: History, time: float) -> list[str]:
    """The lanes whose pins are on."""
    for block in reversed(history.between(time - history.block_seconds, time + 1e-9)):
        if results := block.times.searchsorted(time + 1e-6):
            shown = (task.shown[results - 1] for task in block.tasks)
            return [score_key(at, k) for at, k in enumerate(shown) if k != NO_CLASS]
        if block.restarts:
            break
    return []


def ambient_around(
    history: History, event: Entry, entries: list[Entry], spans: list[Span]
) -> Words:
    """What raised a false event, cut short of anything near it that may be a true one."""
    assert history.design
    raising = {
        name
        for task in history.design.tasks
        for k, name in enumerate(task.classes)
        if k not in task.event_rule.background
    }
    reach = _AROUND * (event.end - event.start)
    start, end = event.start - reach, event.end + reach
    for span in (span for span in spans if span.name in raising):
        if span.start < event.end and span.end > event.start:
            raise InputError(
                f"This event heard part of a labelled {span.name!r}, so it is no ambient data."
            )
    others = [(s.start, s.end) for s in spans if s.name in raising]
    others += [(each.start, each.end) for each in entries if each.kind == EVENT and each != event]
    for first, last in others:
        if first < event.start:
            start = max(start, min(last, event.start))
        else:
            end = min(end, max(first, event.end))
    return history.words(start, end)
