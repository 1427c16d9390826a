"""The integer liquid's spike trains, and their raster plot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.support.errors import InputError

MAX_UPDATES = 2**31  # steps times neurons over all samples, which take a byte each
_UPDATES_AT_ONCE = 2**24


def spike_trains(design: Design, raw: Samples) -> Any:
    """The lattices' spikes, (samples, steps, neurons), or a list if the samples' lengths differ."""
    frames, neurons = golden.frames_of(design, raw), len(design.liquids) * design.network.neurons
    steps = frames.lengths * design.timing.steps_per_frame
    if (updates := int(steps.sum()) * neurons) > MAX_UPDATES:
        raise InputError(
            f"These spike trains would take {updates:,} bytes; the limit is {MAX_UPDATES:,}. "
            "Ask for fewer samples at a time."
        )
    simulator = golden.StackSimulator(design.liquids, design.timing)
    size = max(1, _UPDATES_AT_ONCE // design.neuron_updates(int(frames.lengths.max())))
    trains: list[NDArray[np.bool_]] = []
    for part in (slice(start, start + size) for start in range(0, len(frames), size)):
        history = simulator.signals(frames.take(part), 1)
        trains += [history[at, :end, 0, :neurons] > 0 for at, end in enumerate(steps[part])]
    return np.stack(trains) if np.ptp(steps) == 0 else trains


def plot_raster(spikes: Any, ax: Any = None) -> Any:
    """Draw one sample's spikes, of shape (steps, neurons), and return the Matplotlib axes."""
    from matplotlib import pyplot, ticker  # slow to import

    spikes = np.asarray(spikes)
    if spikes.ndim != 2:
        raise InputError(f"A raster shows one sample, such as spikes[0], not shape {spikes.shape}.")
    ax = ax or pyplot.subplots(figsize=(8, 4), layout="constrained")[1]
    steps, neurons = np.nonzero(spikes)
    ax.vlines((steps + 0.5) * formats.STEP_MS, neurons - 0.4, neurons + 0.4, "black", linewidth=0.7)
    ax.set(xlim=(0, len(spikes) * formats.STEP_MS), ylim=(-1, spikes.shape[1]))
    ax.set(xlabel="The liquid's time (ms)", ylabel="Neuron")
    ax.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    return ax
