"""Moving each event that energy has misplaced, by the scores of a model that has not seen it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.metrics.occurrences import NO_LABEL
from eigenliquid.model.training.listening.examples import Examples
from eigenliquid.model.training.listening.locating import Envelope, with_event
from eigenliquid.model.training.listening.scanning import RUN, ridge, scan
from eigenliquid.model.training.listening.takes import Mark, Take
from eigenliquid.model.training.listening.tape import Tape
from eigenliquid.model.training.states import Objective
from eigenliquid.model.training.tuning.readout import Linear

_FOLDS, _WINDOWS = 4, 2_000
_CLEARLY = 0.25  # of a class's usual score: the lead that another place needs


def relocated(
    tape: Tape,
    targets: Sequence[Objective],
    envelopes: Sequence[Envelope],
    reservoir: Reservoir,
    rng: np.random.Generator,
) -> Tape:
    """The tape is of frames. Only takes with room for another window can hide their event."""
    takes, window = list(tape.takes), tape.window
    events = [
        (at, mark)
        for at, take in enumerate(takes)
        for mark in take.marks
        if mark.is_located and mark.label != NO_LABEL and len(take) > 1.5 * window.length
    ]
    if not events:
        return tape
    examples = Examples(tape, targets, rng)
    states = examples.states(reservoir, _WINDOWS, None)
    middles = examples.chosen * window.hop + window.length // 2
    folds = np.searchsorted(tape.starts[1:], middles, "right") % _FOLDS
    firsts = np.array(tape.starts) - window.length // 2  # of windows whose middle is in a take
    ends = np.minimum((firsts + list(map(len, takes))) // window.hop + 1, len(tape.windows))
    firsts = firsts // window.hop
    runs = np.unique([run // RUN for at, _ in events for run in range(firsts[at], ends[at])])
    for task in {mark.task for _, mark in events}:
        labelling, bins = states.targets[task].labelling, reservoir.timing.bins
        fits = [ridge(states.rates, labelling, bins, folds != fold) for fold in range(_FOLDS)]
        scores = scan(reservoir, tape.windows, runs, Linear.joined(fits))
        scores = scores.reshape(len(scores), _FOLDS, -1)
        own = [(at, mark) for at, mark in events if mark.task == task]
        curves = [scores[firsts[at] : ends[at], at % _FOLDS, mark.label] for at, mark in own]
        peaks, labels = np.array([each.max() for each in curves]), [mark.label for _, mark in own]
        usual = {label: np.median(peaks[np.equal(labels, label)]) for label in set(labels)}
        for (at, mark), curve in zip(own, curves, strict=True):
            starts = np.arange(firsts[at], ends[at]) * window.hop - tape.starts[at]
            found = _better_place(mark, starts, window.length, curve / abs(usual[mark.label]))
            if found is not None:
                takes[at] = _moved(
                    takes[at], envelopes[takes[at].number], mark, found, window.length
                )
    return replace(tape, takes=takes)


def _better_place(event: Mark, starts: Floats, window: int, scores: Floats) -> float | None:
    """The start of a window that misses the event, and clearly beats all that touch it."""
    touches = (starts < event.stop) & (event.start < starts + window)
    best = int(scores.argmax())
    clear = scores[best] > max(scores[touches].max(initial=0), _CLEARLY) + _CLEARLY
    return float(starts[best]) if clear else None


def _moved(take: Take, envelope: Envelope, event: Mark, start: float, window: int) -> Take:
    start, stop = envelope.burst(start + window / 8, start + window * 7 / 8, window * 3 / 4)
    moved = event._replace(start=start, stop=min(stop, len(take)), origin="scores")
    return with_event(take, envelope, moved)
