"""What the float and the integer simulation share: link lists, and blocks of samples on threads.

Both keep one array row per neuron and one column per sample, so that the innermost loops run
across samples and compile to vector instructions.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Integers, Scaler, Timing
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.lattice import delays, senders
from eigenliquid.model.support.progress import progress

BLOCK = 128  # samples side by side: several vectors wide, with the state still in cache
PLANES = 4  # steps of spikes that are kept: the one being written, and the longest delay
LINKS_AT_ONCE = 4

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class Links(NamedTuple):
    """The links that exist. Those of neuron n are first[n]:first[n + 1], padded with zeros."""

    first: Integers
    sender: Integers
    delay: Integers
    weight: NDArray[Any]


class Feed(NamedTuple):
    """A block of encoded samples, and how the input layer reads them."""

    values: NDArray[np.int16]
    starts: Integers
    lengths: Integers
    channel: Integers
    lag: Integers
    centre: Integers
    scale: Integers
    parts: int
    steps_per_tick: int  # a frame lasts `parts` ticks, so a part lasts as many ticks as frames


def list_links(
    rows: int, columns: int, lattice_weights: NDArray[Any], input_weights: NDArray[Any]
) -> Links:
    """Links to the lattice neurons, followed by empty lists for the input neurons."""
    neurons, inputs = input_weights.shape
    from_inputs = np.broadcast_to(neurons + np.arange(inputs), input_weights.shape)
    spare = ((0, 0), (0, LINKS_AT_ONCE))
    sender = np.pad(np.hstack([senders(rows, columns), from_inputs]), spare)
    delay = np.full(sender.shape, formats.DELAY)
    delay[:, : len(formats.NEIGHBOURS)] = delays(rows, columns)
    weight = np.pad(np.hstack([lattice_weights, input_weights]), spare)
    keep = weight != 0
    keep[:, -LINKS_AT_ONCE:] = (
        np.arange(LINKS_AT_ONCE) < -keep.sum(1, keepdims=True) % LINKS_AT_ONCE
    )
    first = np.pad(keep.sum(axis=1), (1, inputs)).cumsum()
    return Links(first, sender[keep], delay[keep], weight[keep])


def feed(scaler: Scaler, timing: Timing, raw: Samples) -> Feed:
    """A kernel's view of some samples. Fixed types keep it to one compiled version."""
    if raw.values.dtype != np.int16:
        raise TypeError(f"Samples must be encoded first; these hold {raw.values.dtype}.")
    arrays = (raw.starts, raw.lengths, scaler.channel, scaler.lag, scaler.centre, scaler.scale)
    starts, lengths, channel, lag, centre, scale = (array.astype(np.int64) for array in arrays)
    values = np.ascontiguousarray(raw.values).view()
    values.flags.writeable = False
    parts = int(timing.parts)
    ticks = int(timing.steps_per_frame) // parts
    return Feed(values, starts, lengths, channel, lag, centre, scale, parts, ticks)


def run_blocks(work: Callable[[Integers], None], raw: Samples) -> None:
    """Call `work` with the indices of each block, on as many threads as numba may use."""
    order = np.argsort(raw.lengths, kind="stable")  # a block runs as long as its longest sample
    blocks = [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]
    for _ in progress(_threaded(work, blocks), "Simulating", len(blocks)):
        pass


def _threaded(work: Callable[[Integers], None], blocks: list[Integers]) -> Iterator[None]:
    threads = min(numba.get_num_threads(), len(blocks))
    if threads <= 1:
        yield from map(work, blocks)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, blocks)


def by_bin(totals: NDArray[Any]) -> NDArray[Any]:
    """Running counts of shape (samples, bins, neurons) as states, (samples, bins * neurons)."""
    samples, bins, neurons = totals.shape
    counts = totals.copy()
    counts[:, 1:] -= totals[:, :-1]
    return counts.reshape(samples, bins * neurons)


@compiled
def padded_width(samples: int) -> int:
    """Columns to simulate. Idle columns cost less than a loop's scalar tail."""
    return samples if samples <= 4 else -(-samples // 32) * 32


@compiled
def centred_input(feed: Feed, sample: int, frame: int, neuron: int) -> int:
    """The raw value or difference that an input neuron reads, less its centre."""
    start, channel = feed.starts[sample], feed.channel[neuron]
    frame = min(frame, feed.lengths[sample] - 1)  # a finished sample idles on its last frame
    value = feed.values[start + frame, channel] - feed.centre[neuron]
    if feed.lag[neuron]:
        value -= feed.values[start + max(frame - feed.lag[neuron], 0), channel]
    return value


@compiled
def gather(links: Links, spikes: NDArray[Any], neuron: int, step: int, out: NDArray[Any]) -> None:
    """Sum the weights of a neuron's links that deliver a spike in this step."""
    for column in range(len(out)):
        out[column] = 0
    sender, delay, weight = links.sender, links.delay, links.weight
    for link in range(links.first[neuron], links.first[neuron + 1], LINKS_AT_ONCE):
        a, wa = spikes[(step - delay[link]) % PLANES, sender[link]], weight[link]
        b, wb = spikes[(step - delay[link + 1]) % PLANES, sender[link + 1]], weight[link + 1]
        c, wc = spikes[(step - delay[link + 2]) % PLANES, sender[link + 2]], weight[link + 2]
        d, wd = spikes[(step - delay[link + 3]) % PLANES, sender[link + 3]], weight[link + 3]
        for column in range(len(out)):
            out[column] += wa * a[column] + wb * b[column] + wc * c[column] + wd * d[column]


@compiled
def note_finished_parts(feed: Feed, tick: int, counts: Integers, totals: Integers) -> None:
    """Copy out the running counts of each sample whose part ends with this tick."""
    for sample, length in enumerate(feed.lengths):
        if (tick + 1) % length == 0 and tick < length * feed.parts:
            for neuron in range(totals.shape[2]):
                totals[sample, tick // length, neuron] = counts[neuron, sample]
