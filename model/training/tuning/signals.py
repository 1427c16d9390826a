"""What lies between the twin's liquids, and the way back through each: scalers and time bins."""

import math

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.compilation import compiled
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.training.tuning.singles import at_least, floor, get, put, total, zeros
from eigenliquid.model.training.tuning.twin import Singles, saturated

_CACHE_LINE = 64


class Buffers:
    """Arrays that are kept from batch to batch, as fresh pages cost more than the arithmetic."""

    def __init__(self) -> None:
        self._kept: dict[str, np.ndarray] = {}

    def __call__(self, name: str, *shape: int, kind: type = np.float32) -> np.ndarray:
        """Of (*shape, WIDTH), with no row across more cache lines than it needs."""
        size = math.prod(shape) * WIDTH
        if name not in self._kept or len(self._kept[name]) < size:
            spare: np.ndarray = np.zeros(size + _CACHE_LINE, kind)
            self._kept[name] = spare[-spare.ctypes.data % _CACHE_LINE // spare.itemsize :]
        return self._kept[name][:size].reshape(*shape, WIDTH)


def flat(signal: Singles) -> Singles:
    """As a matrix, with a column for each frame of each sample."""
    return signal.reshape(len(signal), -1)


@compiled
def moments(signal: Singles) -> Singles:
    """Each row's mean and variance."""
    rows, frames, _ = signal.shape
    found = np.empty((2, rows), np.float32)
    for row in range(rows):
        sums, squares, origin = zeros(), zeros(), signal[row, frames // 2, 0]
        for at in range(row * frames, (row + 1) * frames):
            value = get(signal, at) - origin
            sums, squares = sums + value, squares + value * value
        mean = total(sums) / (frames * WIDTH)
        found[0, row] = origin + mean
        found[1, row] = max(total(squares) / (frames * WIDTH) - mean * mean, 0)
    return found


@compiled
def mix(signal: Singles, other: Singles, factors: Singles) -> None:
    """Each row of the signal becomes factors @ (itself, the other's row, 1)."""
    rows, frames, _ = signal.shape
    for row in range(rows):
        own, others, constant = factors[:, row]
        for at in range(row * frames, (row + 1) * frames):
            put(signal, at, get(signal, at) * own + get(other, at) * others + constant)


@compiled
def lagged(words: Singles, channel: Integers, lag: Integers, values: Singles) -> None:
    """Each input's level or change."""
    inputs, frames, _ = values.shape
    for row in range(inputs):
        first = channel[row] * frames
        for frame in range(frames):
            earlier = get(words, first + max(frame - lag[row], 0)) if lag[row] else zeros()
            put(values, row * frames + frame, get(words, first + frame) - earlier)


@compiled
def back_to_words(of_values: Singles, channel: Integers, lag: Integers, of_words: Singles) -> None:
    """Adds to `of_words`."""
    inputs, frames, _ = of_values.shape
    for row in range(inputs):
        first = channel[row] * frames
        for frame in range(frames):
            of_value = get(of_values, row * frames + frame)
            put(of_words, first + frame, get(of_words, first + frame) + of_value)
            if lag[row]:
                earlier = first + max(frame - lag[row], 0)
                put(of_words, earlier, get(of_words, earlier) - of_value)


@compiled
def encode(values: Singles, centre: Singles, scale: Singles, codes: Singles) -> None:
    """The scaler's codes, less their middle."""
    inputs, frames, _ = values.shape
    for row in range(inputs):
        factor = scale[row] * np.float32(0.5**formats.SCALE_SHIFT)
        for at in range(row * frames, (row + 1) * frames):
            value = saturated(get(values, at) - centre[row], formats.RAW_BITS)
            put(codes, at, saturated(floor(value * factor), formats.CODE_BITS))


@compiled
def back_through_clipping(of_codes: Singles, codes: Singles, values: Singles) -> Singles:
    """A code at either end passes no gradient. Returns the gradients of a factor and an offset."""
    inputs, frames, _ = values.shape
    found = np.empty((2, inputs), np.float32)
    for row in range(inputs):
        of_factor = of_offset = zeros()
        for at in range(row * frames, (row + 1) * frames):
            code = get(codes, at)
            clipped = at_least(at_least(code, -1 - code) - (formats.CODE_MIDDLE - 2), 0)
            of_code = get(of_codes, at) * (1 - clipped)
            of_factor, of_offset = of_factor + of_code * get(values, at), of_offset + of_code
            put(of_codes, at, of_code)
        found[0, row], found[1, row] = total(of_factor), total(of_offset)
    return found


@compiled
def pool(
    signal: Singles, sources: Integers, sinks: Integers, shares: Singles, out: Singles
) -> None:
    """In each row, every sink gets a share of a source. To go back, swap the two."""
    for row in range(len(out)):
        first = row * out.shape[1]
        for at in range(first, first + out.shape[1]):
            put(out, at, zeros())
        for pair, sink in enumerate(sinks):
            share = get(signal, row * signal.shape[1] + sources[pair]) * get(shares, pair)
            put(out, first + sink, get(out, first + sink) + share)
