"""Compares a run's neuron updates with the golden model's, a few samples at a time."""

from dataclasses import dataclass

import numpy as np

from eigenliquid.cosim.bench.messages import STATE, STATE_BITS, UPDATE
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.compilation import compiled

_NEURON_MASK = (1 << UPDATE["neuron"]) - 1
_SIGNED = ("synapse", "recovery")


@dataclass(frozen=True)
class Difference:
    """A wrong, missing or surplus update. All three places count from 0."""

    sample: int
    step: int
    neuron: int
    signal: str
    found: int | str
    expected: int | str


class StateTracker:
    """Follows each neuron through the samples of one run. Neurons may come in any order.

    A continuous run is followed as one sample. A difference then belongs to the first window that
    holds its step, and the step counts from the restart.
    """

    def __init__(self, design: Design, raw: Samples, looks: Integers) -> None:
        if design.timing.continuous:
            raw, looks = Samples.of_series([golden.frames_heard(design, raw).T]), looks[:1]
        else:
            raw = golden.frames_of(design, raw)
        self._design, self._raw = design, raw
        self._replays = design.timing.hop > 0 and not design.timing.continuous
        self._most = raw.lengths.astype(np.int64) * design.timing.steps_per_frame
        # The core may run on past the look that decides a sample.
        self._least = self._most * looks // design.timing.looks
        neurons = len(design.liquids) * design.network.neurons + design.input_neurons
        self._sample, self._steps = np.full(neurons, -1), np.zeros(neurons, np.int64)
        self._traces: dict[int, Integers] = {}
        self.compared = 0
        self.lost: Difference | None = None  # once set, updates have no known place

    def compare(self, updates: Integers) -> list[Difference]:
        """The earliest difference of each sample among these updates."""
        # A core with room for more inputs also updates the spare ones, which nothing hears.
        updates = updates[updates >> STATE_BITS + 1 & _NEURON_MASK < len(self._sample)]
        bounds = self._least, self._most, self._replays
        sample, step, placed = _place(updates, self._sample, self._steps, *bounds)
        if placed < len(updates):
            self.lost = self._misplaced(int(updates[placed]))
        known = np.flatnonzero(sample[:placed] < len(self._raw))
        if not len(known):
            return []
        updates, sample, step = updates[known], sample[known], step[known]
        neuron = updates >> STATE_BITS + 1 & _NEURON_MASK
        expected = self._expected(sample, step, neuron)
        found = updates & (1 << STATE_BITS) - 1
        self.compared += len(found)
        wrong = np.flatnonzero(found != expected)
        wrong = wrong[np.lexsort((neuron[wrong], step[wrong], sample[wrong]))]
        earliest = wrong[np.unique(sample[wrong], return_index=True)[1]]
        return [
            self._difference(
                int(sample[i]), int(step[i]), int(neuron[i]), *_signal(found[i], expected[i])
            )
            for i in earliest
        ]

    def unfinished(self) -> Difference | None:
        """An update that is still due, if there is one."""
        last = len(self._raw) - 1
        behind = (self._sample < last) | (self._sample == last) & (self._steps < self._least[last])
        return self._missing(int(behind.argmax())) if behind.any() else None

    def _difference(
        self,
        sample: int,
        step: int,
        neuron: int,
        signal: str,
        found: int | str,
        expected: int | str,
    ) -> Difference:
        timing = self._design.timing
        if timing.continuous:
            sample = max(step // (timing.hop * timing.steps_per_frame) + 1 - timing.bins, 0)
        return Difference(sample, step, neuron, signal, found, expected)

    def _expected(self, sample: Integers, step: Integers, neuron: Integers) -> Integers:
        span = range(sample.min(), sample.max() + 1)
        self._traces = {
            index: self._traces[index] if index in self._traces else self._trace(index)
            for index in span
        }
        traces = list(self._traces.values())
        rows = np.cumsum([0, *map(len, traces)])[sample - span.start] + step
        return (np.concatenate(traces) if len(traces) > 1 else traces[0])[rows, neuron]

    def _trace(self, index: int) -> Integers:
        trace = golden.trace(self._design, self._raw.frames(index))
        packed = np.zeros(trace.spike.shape, np.int64)
        for name, width in reversed(STATE.items()):
            packed <<= width
            packed |= getattr(trace, name).astype(np.int32) & (1 << width) - 1
        return packed

    def _missing(self, neuron: int) -> Difference:
        sample, step = int(self._sample[neuron]), int(self._steps[neuron])
        if sample < 0 or step >= self._least[sample]:
            sample, step = sample + 1, 0
        return self._difference(sample, step, neuron, "update", "none", "one")

    def _misplaced(self, update: int) -> Difference:
        neuron, first = update >> STATE_BITS + 1 & _NEURON_MASK, update >> STATE_BITS & 1
        sample, step = max(int(self._sample[neuron]), 0), int(self._steps[neuron])
        if first and step < self._least[sample]:
            return self._missing(neuron)
        return self._difference(sample, step, neuron, "update", "one", "none")


@compiled
def _place(
    updates: Integers,
    sample_of: Integers,
    steps_of: Integers,
    least: Integers,
    most: Integers,
    endless: bool,
) -> tuple[Integers, Integers, int]:
    """The sample and step of each update, and how many come before one that is out of place.

    An `endless` core may start on windows that the log does not finish.
    """
    sample, step = np.empty_like(updates), np.empty_like(updates)
    for index, update in enumerate(updates):
        neuron, first = update >> STATE_BITS + 1 & _NEURON_MASK, update >> STATE_BITS & 1
        current, steps = sample_of[neuron], steps_of[neuron]
        if current < len(most):
            if first:
                cut_short = current >= 0 and steps < least[current]
                fits = not cut_short and (endless or current + 1 < len(most))
            else:
                fits = current >= 0 and steps < most[current]
            if not fits:
                return sample, step, index
        if first:
            current, steps = current + 1, 0
        sample[index], step[index] = current, steps
        sample_of[neuron], steps_of[neuron] = current, steps + 1
    return sample, step, len(updates)


def _signal(found: int, expected: int) -> tuple[str, int, int]:
    """The first signal in which two packed states differ, and its two values."""
    return next(
        (name, ours, theirs)
        for name, ours, theirs in zip(STATE, _unpack(found), _unpack(expected), strict=True)
        if ours != theirs
    )


def _unpack(state: int) -> list[int]:
    values = []
    for name, width in STATE.items():
        state, value = divmod(int(state), 1 << width)
        values.append(value - (value >> width - 1 << width) * (name in _SIGNED))
    return values
