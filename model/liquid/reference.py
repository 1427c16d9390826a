"""The float reference: Eq. 7 in millivolts and milliseconds, with nothing rounded.

It keeps one array row per neuron and one column per sample, so that the innermost loops run across
samples and compile to vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.batches import (
    Feed,
    centred_input,
    feed,
    parts_in,
    run_blocks,
)
from eigenliquid.model.kernel.compilation import compiled
from eigenliquid.model.liquid.lattice import BIAS_OFFSET, BIAS_UNIT, Liquid
from eigenliquid.model.stages.network import delays, senders
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.timing import Timing

DT = formats.STEP_MS
A = formats.A_NUMERATOR / 2**formats.A_SHIFT / DT
B = -3 / 32
C = -55.0
D = 6.0
PEAK = 30.0
# Below this potential an Euler step of 0.5 ms overshoots, and strong inhibition would cause spikes.
FLOOR = -87.5
INPUT_BIAS = formats.INPUT_BIAS * BIAS_UNIT - BIAS_OFFSET
CODE_UNIT = 2**formats.CODE_SHIFT / formats.CURRENT_SCALE

MAX_DRIVE = 2 ** (formats.DRIVE_BITS - 1) / formats.CURRENT_SCALE

_BLOCK = 128  # samples side by side: several vectors wide, with the state still in cache
_PLANES = 4  # steps of spikes that are kept: the one being written, and the longest delay
_LINKS_AT_ONCE = 4


class Links(NamedTuple):
    """The links that exist. Those of neuron n are first[n]:first[n + 1]."""

    first: Integers
    sender: Integers
    delay: Integers
    weight: NDArray[Any]


class Neurons(NamedTuple):
    """Parameters of the lattice neurons, then of the input neurons."""

    links: Links
    bias: Floats
    retention: Floats  # the share of the synaptic current that outlasts a step
    graded: Floats  # for each lattice neuron or for none: its drive's retention, then its weights
    constants: Floats  # for each neuron: a, b, c and d


def _list_links(liquid: Liquid, lattice_weights: Floats, input_weights: Floats) -> Links:
    """Links to the lattice neurons, followed by empty lists for the input neurons.

    Links of weight zero fill each list up to a multiple of _LINKS_AT_ONCE.
    """
    (neurons, inputs), multiple = input_weights.shape, _LINKS_AT_ONCE
    from_inputs = np.broadcast_to(neurons + np.arange(inputs), input_weights.shape)
    spare = ((0, 0), (0, multiple))
    sender = np.pad(np.hstack([senders(liquid.rows, liquid.columns), from_inputs]), spare)
    delay = np.full(sender.shape, formats.DELAY)
    delay[:, : len(formats.NEIGHBOURS)] = delays(liquid.rows, liquid.columns)
    weight = np.pad(np.hstack([lattice_weights, input_weights]), spare)
    keep = weight != 0
    keep[:, -multiple:] = np.arange(multiple) < -keep.sum(1, keepdims=True) % multiple
    first = np.pad(keep.sum(axis=1), (1, inputs)).cumsum()
    return Links(first, sender[keep], delay[keep], weight[keep])


@compiled
def izhikevich_step(
    v: float, u: float, current: float, a: float = A, b: float = B, c: float = C, d: float = D
) -> tuple[float, float, bool]:
    """One Euler step of Eq. 7: the next v and u, and whether the neuron spiked."""
    rising = max(v + DT * (0.04 * v * v + 5 * v + 140 - u + current), FLOOR)
    relaxed = u + DT * a * (b * v - u)
    spike = rising >= PEAK
    return c if spike else rising, relaxed + d if spike else relaxed, spike


@compiled
def input_code(value: float, scale: float) -> float:
    """The code of a centred raw value."""
    code = value * scale / 2**formats.SCALE_SHIFT + formats.CODE_MIDDLE
    return min(max(code, 0.0), formats.CODE_MAX)


@compiled
def _filter_drives(graded: Floats, codes: Floats, drives: Floats) -> None:
    for n, row in enumerate(graded):
        drive = drives[n]
        drive *= row[0]
        for index, weight in enumerate(row[1:]):
            for s in range(len(drive)):
                drive[s] += weight * (codes[index, s] - formats.CODE_MIDDLE)
        for s in range(len(drive)):
            drive[s] = min(max(drive[s], -MAX_DRIVE), MAX_DRIVE)


@compiled
def _padded_width(samples: int) -> int:
    """Columns to simulate. Idle columns cost less than a loop's scalar tail."""
    return samples if samples <= 4 else -(-samples // 32) * 32


@compiled
def _gather(links: Links, spikes: NDArray[Any], neuron: int, step: int, out: NDArray[Any]) -> None:
    """Sum the weights of a neuron's links that deliver a spike in this step."""
    for column in range(len(out)):
        out[column] = 0
    sender, delay, weight = links.sender, links.delay, links.weight
    for link in range(links.first[neuron], links.first[neuron + 1], _LINKS_AT_ONCE):
        a, wa = spikes[(step - delay[link]) % _PLANES, sender[link]], weight[link]
        b, wb = spikes[(step - delay[link + 1]) % _PLANES, sender[link + 1]], weight[link + 1]
        c, wc = spikes[(step - delay[link + 2]) % _PLANES, sender[link + 2]], weight[link + 2]
        d, wd = spikes[(step - delay[link + 3]) % _PLANES, sender[link + 3]], weight[link + 3]
        for column in range(len(out)):
            out[column] += wa * a[column] + wb * b[column] + wc * c[column] + wd * d[column]


@compiled
def _note_finished_parts(
    lengths: Integers, bin_frames: int, tick: int, counts: Integers, totals: Integers
) -> None:
    """Copy out the running counts of each sample whose part ends with this tick."""
    for sample, length in enumerate(lengths):
        part, rest = divmod(np.uint32(tick + 1), np.uint32(bin_frames or length))
        if rest == 0 and part <= totals.shape[1]:
            for neuron in range(totals.shape[2]):
                totals[sample, part - 1, neuron] = counts[neuron, sample]


@compiled
def _simulate(
    neurons: Neurons, feed: Feed, ticks: int, bin_frames: int, totals: Integers, raster: Any
) -> None:
    """A frame has as many `ticks` as a sample has parts, so a part is as many ticks as frames.

    With `bin_frames` above 0, a frame is one tick, and parts of that length follow without end.
    """
    steps_per_tick = feed.steps_per_frame // ticks
    samples, lattice, everyone = len(feed.starts), totals.shape[2], len(neurons.bias)
    shape = (everyone, _padded_width(samples))
    v, u = np.full(shape, FLOOR), np.full(shape, B * FLOOR)
    for n in range(everyone):
        u[n] = neurons.constants[n, 1] * FLOOR
    synapses, drives, kicks = np.zeros(shape), np.zeros(shape), np.zeros(shape[1])
    spikes, counts = np.zeros((_PLANES, *shape), np.float32), np.zeros(shape, np.int32)

    codes = np.zeros((len(feed.scale), shape[1]))
    for tick in range(feed.lengths.max() * ticks):
        if tick % ticks == 0:
            for index, scale in enumerate(feed.scale):
                for sample in range(samples):
                    frame = min(tick // ticks, feed.lengths[sample] - 1)  # a finished one idles
                    value = centred_input(feed, sample, frame, index)
                    codes[index, sample] = input_code(value, scale)
            for n in range(lattice, everyone):
                drives[n] = CODE_UNIT * codes[n - lattice]
            _filter_drives(neurons.graded, codes, drives)
        for step in range(tick * steps_per_tick, (tick + 1) * steps_per_tick):
            plane = spikes[step % _PLANES]
            for n in range(everyone):
                _gather(neurons.links, spikes, n, step, kicks)
                bias, retention = neurons.bias[n], neurons.retention[n]
                a, b, c, d = neurons.constants[n]
                for s in range(shape[1]):
                    synapses[n, s] = synapse = synapses[n, s] * retention + kicks[s]
                    current = synapse + bias + drives[n, s]
                    v[n, s], u[n, s], spike = izhikevich_step(v[n, s], u[n, s], current, a, b, c, d)
                    plane[n, s] = spike
                    counts[n, s] += spike
            if len(raster):
                for n, s in np.ndindex(everyone, samples):
                    raster[step, n, s] = plane[n, s] > 0
        _note_finished_parts(feed.lengths, bin_frames, tick, counts, totals)


class FloatSimulator:
    """The float liquid, ready to run encoded samples."""

    def __init__(self, scaler: Scaler, liquid: Liquid, timing: Timing) -> None:
        self._scaler, self._timing, self._lattice = scaler, timing, liquid.neurons
        gain, inputs = liquid.gain[:, None].astype(float), len(scaler.channel)
        from_inputs, graded = gain * liquid.input_weights, np.empty((0, 0))
        if (filters := liquid.graded) is not None:
            weights = (filters.gain * (1 - filters.retention))[:, None] * liquid.input_weights
            from_inputs, inputs = from_inputs[:, :0], 0
            graded = np.ascontiguousarray(np.column_stack([filters.retention, weights]))
        own = liquid.neuron or (A, B, C, D)
        # The chip's biases count from rest, which moves with b.
        bias = liquid.bias + (own[1] - B) * FLOOR
        self._neurons = Neurons(
            _list_links(liquid, gain * liquid.lattice_weights, from_inputs),
            np.append(bias, [INPUT_BIAS] * inputs),
            np.append(1 - 0.5**liquid.decay, [0.0] * inputs),
            graded,
            np.array([own] * liquid.neurons + [(A, B, C, D)] * inputs, float),
        )

    def totals(self, raw: Samples) -> Integers:
        """Running spike counts at the end of each part: (samples, parts, neurons)."""
        totals = np.empty((len(raw), parts_in(self._timing, raw), self._lattice), np.int32)

        def work(block: Integers) -> None:
            found = self._run(raw.take(block), 0)[0]
            totals[block, : found.shape[1]] = found

        run_blocks(work, raw, _BLOCK)
        return totals

    def raster(self, raw: Samples) -> NDArray[np.bool_]:
        """The spikes of a few samples: (samples, steps of the longest, neurons + inputs)."""
        return self._run(raw, raw.lengths.max() * self._timing.steps_per_frame)[1].transpose(
            2, 0, 1
        )

    def _run(self, raw: Samples, steps: int) -> tuple[Integers, NDArray[np.bool_]]:
        totals = np.empty((len(raw), parts_in(self._timing, raw), self._lattice), np.int32)
        raster = np.empty((steps, len(self._neurons.bias), len(raw)), np.bool_)
        timing = self._timing
        clock = (1, int(timing.hop)) if timing.continuous else (int(timing.parts), 0)
        block = feed(self._scaler, timing.steps_per_frame, raw)
        _simulate(self._neurons, block, *clock, totals, raster)
        return totals, raster
