"""What the float and the integer simulation share: their input, and blocks on threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.compilation import inner
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.progress import progress

_BLOCKS_PER_THREAD = 4  # at least, so that threads finish together


class Feed(NamedTuple):
    """A block of encoded samples, and how the input layer reads them."""

    values: NDArray[np.int16]
    starts: Integers
    lengths: Integers
    channel: Integers
    lag: Integers
    centre: Integers
    scale: Integers
    steps_per_frame: int
    history: int  # frames before each start that a lag may reach


def feed(scaler: Scaler, steps_per_frame: int, raw: Samples, history: int = 0) -> Feed:
    """A kernel's view of some samples. Fixed types keep it to one compiled version."""
    if raw.values.dtype != np.int16:
        raise TypeError(f"Samples must be encoded first; these hold {raw.values.dtype}.")
    arrays = (raw.starts, raw.lengths, scaler.channel, scaler.lag, scaler.centre, scaler.scale)
    starts, lengths, channel, lag, centre, scale = (array.astype(np.int64) for array in arrays)
    values = np.ascontiguousarray(raw.values).view()
    values.flags.writeable = False
    return Feed(values, starts, lengths, channel, lag, centre, scale, int(steps_per_frame), history)


def parts_in(timing: Timing, raw: Samples) -> int:
    """The most that any of these samples has. For a continuous liquid, a sample is a whole run."""
    return int(raw.lengths.max(initial=0)) // timing.hop if timing.continuous else timing.parts


def run_blocks(work: Callable[[Integers], None], raw: Samples, largest: int) -> None:
    """Call `work` with the indices of each block, on as many threads as numba may use."""
    if len(raw) == 1:
        return work(np.zeros(1, np.int64))
    share = len(raw) // (_BLOCKS_PER_THREAD * numba.get_num_threads())
    size = min(largest, max(share // WIDTH, 1) * WIDTH)
    order = np.argsort(raw.lengths, kind="stable")  # a block runs as long as its longest sample
    blocks = [order[start : start + size] for start in range(0, len(order), size)]
    for _ in progress(threaded(work, blocks, len(blocks)), "Simulating", len(blocks)):
        pass


def threaded(work: Callable[[Any], Any], items: Sequence[Any], most: int) -> Iterator[Any]:
    """`map`, on at most so many other threads, if numba may use more than one."""
    if (threads := min(numba.get_num_threads(), len(items))) <= 1:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(min(threads, most)) as pool:
            yield from pool.map(work, items)


def by_bin(totals: NDArray[Any]) -> NDArray[Any]:
    """Running counts of shape (samples, bins, neurons) as states, (samples, bins * neurons)."""
    samples, bins, neurons = totals.shape
    counts = totals.copy()
    counts[:, 1:] -= totals[:, :-1]
    return counts.reshape(samples, bins * neurons)


@inner
def centred_input(feed: Feed, sample: int, frame: int, neuron: int) -> int:
    """The raw value or difference that an input neuron reads, less its centre."""
    start, channel = feed.starts[sample], feed.channel[neuron]
    value = feed.values[start + frame, channel] - feed.centre[neuron]
    if feed.lag[neuron]:
        value -= feed.values[start + max(frame - feed.lag[neuron], -feed.history), channel]
    return value
