"""A stack of liquids, joined by a residual stream.

Once a frame, each liquid projects that frame's spike counts onto its basis, and adds the result to
the stream. The next liquid's scaler reads the stream as the first reads the front end's frames, and
the tasks weigh the last stream's sum over each time bin.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers, zeros
from eigenliquid.model.stages.layer import Layer, NeuronState, run_layer
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError


class LayerRun(NamedTuple):
    steps: list[NeuronState]
    stream: Integers  # (frames, dimension), with this layer's projection added


def check_stack(layers: Sequence[Layer], timing: Timing) -> None:
    """What two or more liquids must have in common."""
    if timing.max_frames == 1:
        raise InputError("A stack of liquids needs series or windows, not table rows.")
    if not all(each.network.graded for each in layers):
        raise InputError("Each liquid of a stack needs graded inputs.")
    if len({(each.network.rows, each.network.columns, each.network.neuron) for each in layers}) > 1:
        raise InputError("The liquids of a stack must have the same lattice and kind of neuron.")
    bases = [each.basis.weights for each in layers if each.basis.weights is not None]
    shape = (layers[0].basis.dimension, layers[0].network.neurons)
    if [basis.shape for basis in bases] != [shape] * len(layers):
        raise InputError("Each liquid of a stack needs a shared basis, all of one dimension.")
    if not stream_fits(bases, timing.steps_per_frame):
        raise InputError(
            f"The stream between these liquids could pass {formats.RAW_BITS} bits. "
            "Use fewer layers, neurons, steps a frame or bits."
        )


def stream_fits(bases: Sequence[Integers], steps_per_frame: int) -> bool:
    """Whether the stream is a word, whichever neurons fire at every step. It never saturates."""
    weights = np.hstack(bases).astype(np.int64) * steps_per_frame
    low, high = formats.signed_range(formats.RAW_BITS)
    least, most = weights.clip(max=0).sum(axis=1).min(), weights.clip(min=0).sum(axis=1).max()
    return bool(low <= least and most <= high)


def run_stack(
    layers: Sequence[Layer], frames: Integers, steps_per_frame: int
) -> Iterator[LayerRun]:
    """One sample, from rest. Nothing feeds back, so each liquid can run every frame in its turn."""
    stream = zeros(len(frames), layers[0].basis.dimension)
    for layer in layers:
        steps = list(run_layer(layer, frames, steps_per_frame))
        spikes = np.array([state.spike for state in steps])
        counts = spikes.reshape(len(frames), steps_per_frame, -1).sum(axis=1)
        frames = stream = stream + layer.basis.project(counts)
        yield LayerRun(steps, stream)


def summed_by_bin(stream: Integers, bins: int) -> Integers:
    """What the tasks weigh, bin by bin. A frame counts wholly in the time bin in which it ends."""
    sums, ends = zeros(bins, stream.shape[1]), np.arange(1, len(stream) + 1)
    np.add.at(sums, (ends * bins - 1) // len(stream), stream)
    return sums.ravel()
