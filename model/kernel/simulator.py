"""The integer liquids, from frames to spike counts and to the stream between them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import integer_kernel, neuron_table, row_kernel
from eigenliquid.model.kernel.batches import feed, parts_in, run_blocks
from eigenliquid.model.kernel.neuron_table import State
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.timing import Timing

_SAMPLES_AT_ONCE = 1024  # so that Python's share of the time is small
_MANY_ROWS = 128  # from which `row_kernel` is worth compiling
_FRAMES_AT_ONCE = 2**17  # which bounds the memory of a stream
_NO_FRAMES = np.empty((0, 0), np.int16)


class Progress(NamedTuple):
    """Where one liquid stands in an unbroken run."""

    state: State
    heard: NDArray[np.int16]  # its latest frames, as far back as a lag reaches


class StackSimulator:
    """Liquids that are ready to run samples of frames. Each takes a whole block in its turn.

    A run's `sums` are what the readout takes from each part of a sample: a lone liquid's spike
    counts, or the stream of a stack. With `streams`, a lone liquid is the start of a stack.
    """

    def __init__(self, liquids: Sequence[Layer], timing: Timing, streams: bool = False) -> None:
        self._liquids, self._timing = liquids, timing
        self._streams = streams or len(liquids) > 1
        self._width = liquids[0].basis.dimension if self._streams else liquids[0].network.neurons
        self._tables = [
            neuron_table.prepare(each.network, each.basis.weights if self._streams else None)
            for each in liquids
        ]

    def totals(self, raw: Samples) -> Integers:
        """Running `sums` at the end of each part, on every thread: (samples, parts, width)."""
        shape = len(raw), parts_in(self._timing, raw), self._width
        totals = np.zeros(shape, np.int64 if self._streams else np.int32)

        def work(block: Integers) -> None:
            found = running(self.sums(raw.take(block)))
            totals[block, : found.shape[1]] = found

        run_blocks(work, raw, block_size(raw))
        return totals

    def sums(self, raw: Samples, run: list[Progress] | None = None) -> Integers:
        """One block on this thread: (samples, parts, width).

        With a `run`, which changes, the one sample goes on from it.
        """
        timing, parts = self._timing, parts_in(self._timing, raw)
        if not self._streams:
            frames = np.full(len(raw), timing.hop) if timing.continuous else raw.lengths
            steps = frames * timing.steps_per_frame // (1 if timing.continuous else parts)
            rows = not timing.continuous and len(raw) >= _MANY_ROWS and raw.lengths.max() == 1
            if rows and self._rows:
                return self._rows.counts(raw, parts, steps[0])
            return self._run(raw, steps, parts, 1, run)[0][0][:, :, 0, : self._width]
        stream = self.stream(raw, run)
        # A frame counts in the time bin in which it ends.
        lengths, edges = raw.lengths[:, None], np.arange(parts + 1)
        edges = edges * timing.hop if timing.continuous else edges * lengths // parts
        totals = np.zeros((len(stream.values) + 1, self._width), np.int64)
        np.cumsum(stream.values, axis=0, out=totals[1:])
        return np.diff(totals[stream.starts[:, None] + np.minimum(edges, lengths)], axis=1)

    def stream(self, raw: Samples, run: list[Progress] | None = None) -> Samples:
        """After the last liquid, frame by frame."""
        stream = self._run(raw, raw.lengths * self._timing.steps_per_frame, 0, 1, run)[1]
        return replace(stream, values=stream.values[:, : self._width])

    def signals(self, raw: Samples, count: int, run: list[Progress] | None = None) -> Integers:
        """The first `count` of spike, potential, recovery and synapse, after every step.

        That is (samples, steps, count, neurons): each lattice in turn, and then any input neurons.
        """
        steps = int(raw.lengths.max(initial=0)) * self._timing.steps_per_frame
        notes = self._run(raw, np.ones_like(raw.lengths), steps, count, run, inputs=True)[0]
        table = self._tables[0]
        inputs = notes[0][..., len(table.links) * WIDTH :][..., : self._liquids[0].input_neurons]
        return np.concatenate([*(each[..., : table.neurons] for each in notes), inputs], axis=-1)

    def at_rest(self) -> list[Progress]:
        """The start of a run."""
        return [Progress(neuron_table.at_rest(each), _NO_FRAMES) for each in self._tables]

    @cached_property
    def _rows(self) -> row_kernel.RowSimulator | None:
        suits = row_kernel.takes(self._liquids[0], self._timing.steps_per_frame)
        return row_kernel.RowSimulator(self._liquids[0]) if suits else None

    def _run(
        self,
        raw: Samples,
        spans: Integers,
        parts: int,
        signals: int,
        run: list[Progress] | None,
        inputs: bool = False,
    ) -> tuple[list[Integers], Samples]:
        """Each liquid's notes, as `integer_kernel.simulate` gives them, and the last stream."""
        steps, found = self._timing.steps_per_frame, list[Integers]()
        columns = len(self._tables[0].basis) * WIDTH
        stream = np.zeros((raw.lengths.sum(), columns), np.int16)
        starts, spans = raw.lengths.cumsum() - raw.lengths, spans.astype(np.int64)
        for at, (layer, table) in enumerate(zip(self._liquids, self._tables, strict=True)):
            state, heard = run[at] if run else (neuron_table.at_rest(table), _NO_FRAMES)
            if run:
                frames = np.vstack([heard, raw.frames(0)]) if len(heard) else raw.frames(0)
                raw = Samples(frames, np.array([len(heard)]), raw.lengths)
                reach = min(int(layer.scaler.lag.max()), len(frames))
                run[at] = Progress(state, frames[len(frames) - reach :].copy())
            groups = len(table.parameters if inputs else table.links)
            notes = np.zeros((len(raw), parts, signals, groups, WIDTH), np.int32)
            stream, block = stream.copy(), feed(layer.scaler, steps, raw, len(heard))
            integer_kernel.simulate(table, state, block, spans, notes, stream)
            found.append(notes.reshape(len(raw), parts, signals, groups * WIDTH))
            raw = Samples(stream, starts, raw.lengths, is_encoded=True)
        return found, raw


def running(sums: Integers) -> Integers:
    """Add each part to the next, in place. `cumsum` is many times slower along so short an axis."""
    for part in range(1, sums.shape[1]):
        sums[:, part] += sums[:, part - 1]
    return sums


def block_size(raw: Samples) -> int:
    """The most of these samples that one call of the kernel should take."""
    return min(_SAMPLES_AT_ONCE, _FRAMES_AT_ONCE // int(raw.lengths.max(initial=1)) + 1)
