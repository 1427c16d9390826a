"""The golden model's filter bank: `specification`, compiled to run all bands side by side."""

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import FilterBank, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.batches import run_blocks
from eigenliquid.model.liquid.compilation import compiled

_FILTER_MIN, _FILTER_MAX = formats.signed_range(formats.FILTER_BITS)
_TOWARDS_ZERO = (1 << formats.COEFFICIENT_SHIFT) - 1
_STATES = 8  # of a band: each resonator's two, the first's output before, energy, and two inputs
_BLOCK = 256


class RunningBank:
    """A filter bank that keeps its state, and any readings short of a frame, between calls."""

    def __init__(self, bank: FilterBank, channels: int) -> None:
        self._stride = bank.stride
        self._coefficients = np.array([bank.cosine, bank.sine, bank.gain], np.int64)
        self._state = np.zeros((channels, _STATES, bank.bands), np.int64)
        self._waiting = np.empty((0, channels), np.int16)

    def feed(self, readings: NDArray[np.int16]) -> NDArray[np.int16]:
        """The frames that raw words of shape (readings, channels) complete."""
        readings = np.concatenate([self._waiting, readings], casting="no")
        channels, _, bands = self._state.shape
        frames = np.empty((len(readings) // self._stride, channels, bands), np.int16)
        _filter(self._coefficients, self._stride, readings, self._state, frames)
        self._waiting = readings[len(frames) * self._stride :].copy()
        return frames.reshape(len(frames), channels * bands)


def frames_of(bank: FilterBank, hop: int, raw: Samples) -> Samples:
    """Encoded samples as frames. With a `hop`, in frames, each run of windows is filtered once."""
    lengths, channels = raw.lengths // bank.stride, raw.values.shape[1]
    follows = (np.diff(raw.starts, prepend=raw.starts[:1]) == hop * bank.stride) & (hop > 0)
    firsts, run = np.flatnonzero(~follows), np.cumsum(~follows) - 1
    within = (raw.starts - raw.starts[firsts][run]) // bank.stride
    sizes = np.maximum.reduceat(within + lengths, firsts)
    runs, offsets = (
        Samples(raw.values, raw.starts[firsts], sizes * bank.stride),
        sizes.cumsum() - sizes,
    )
    frames = np.empty((sizes.sum(), channels * bank.bands), np.int16)

    def work(block: Integers) -> None:
        for index in block:
            filtered = RunningBank(bank, channels).feed(runs.frames(index))
            frames[offsets[index] : offsets[index] + sizes[index]] = filtered

    run_blocks(work, runs, _BLOCK)
    return Samples(frames, offsets[run] + within, lengths, is_encoded=True)


@compiled
def _shrink(value: int) -> int:
    rounded = value + (value >> 63 & _TOWARDS_ZERO) >> formats.COEFFICIENT_SHIFT
    return min(max(rounded, _FILTER_MIN), _FILTER_MAX)


@compiled
def _log_word(total: int) -> int:
    top = 0
    while total >> top + 1:
        top += 1
    one = 1 << formats.LOG_FRACTION_BITS
    return top * one + (total * one >> top) - one


@compiled
def _filter(
    coefficients: Integers, stride: int, readings: Integers, state: Integers, frames: Integers
) -> None:
    cosine, sine, gain = coefficients[0], coefficients[1], coefficients[2]
    for channel, own in enumerate(state):
        real1, imaginary1, real2, imaginary2 = own[0], own[1], own[2], own[3]
        earlier, energy, x1, x2 = own[4], own[5], own[6, 0], own[7, 0]
        for frame in range(len(frames)):
            for at in range(frame * stride, (frame + 1) * stride):
                x = np.int64(readings[at, channel]) << formats.READING_SHIFT
                for band in range(len(gain)):
                    c, s, g = cosine[band], sine[band], gain[band]
                    re, im = real1[band], imaginary1[band]
                    y = _shrink(s * re + c * im)
                    real1[band], imaginary1[band] = _shrink(c * re - s * im + g * (x - x2)), y
                    change, earlier[band] = y - earlier[band], im
                    re, im = real2[band], imaginary2[band]
                    z = _shrink(s * re + c * im)
                    real2[band], imaginary2[band] = _shrink(c * re - s * im + g * change), z
                    energy[band] += abs(z) >> formats.ENERGY_SHIFT
                x1, x2 = x, x1
            for band in range(len(gain)):
                total = energy[band] + (stride << formats.ENERGY_FLOOR_SHIFT)
                frames[frame, channel, band] = _log_word(total)
                energy[band] >>= formats.ENERGY_LEAK_SHIFT
        own[6, 0], own[7, 0] = x1, x2
