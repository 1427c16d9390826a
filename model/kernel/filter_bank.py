"""The golden model's filter bank: `specification`, compiled to run all bands side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.kernel.compilation import compiled
from eigenliquid.model.kernel.vectors import WIDTH, choose, load, store
from eigenliquid.model.stages.filter_bank import FilterBank, logarithm

_FILTER_MIN, _FILTER_MAX = formats.signed_range(formats.FILTER_BITS)
_TOWARDS_ZERO = (1 << formats.COEFFICIENT_SHIFT) - 1
_STATES = 8  # of a band: see `_filter`


class RunningBank:
    """A filter bank that keeps its state, and any readings short of a frame, between calls."""

    def __init__(self, bank: FilterBank, channels: int) -> None:
        self._bank, groups = bank, -(-bank.bands // WIDTH)
        table = np.zeros((3, groups * WIDTH), np.int64)
        table[:, : bank.bands] = bank.cosine, bank.sine, bank.gain
        self._coefficients = table.reshape(3, groups, WIDTH).swapaxes(0, 1).copy()
        self._state = np.zeros((channels, groups, _STATES, WIDTH), np.int64)
        self._waiting = np.empty((0, channels), np.int16)

    def feed(self, readings: NDArray[np.int16]) -> NDArray[np.int16]:
        """The frames that raw words of shape (readings, channels) complete."""
        readings = np.concatenate([self._waiting, readings], casting="no")
        (channels, groups, *_), stride, bands = (
            self._state.shape,
            self._bank.stride,
            self._bank.bands,
        )
        energies = np.empty((channels, groups, len(readings) // stride, WIDTH), np.int64)
        for channel, group in np.ndindex(channels, groups):
            signal, state = readings[:, channel].copy(), self._state[channel, group]
            _filter(self._coefficients[group], stride, signal, state, energies[channel, group])
        frames = energies.shape[2]
        self._waiting = readings[frames * stride :].copy()
        by_band = energies.transpose(2, 0, 1, 3).reshape(frames, channels, groups * WIDTH)
        words = logarithm(by_band[..., :bands] + _floor(self._bank))
        return words.astype(np.int16).reshape(frames, channels * bands)


def amplitudes_of(bank: FilterBank, words: NDArray[Any]) -> NDArray[np.float32]:
    """The band amplitudes, in steps of a reading, that a bank's words stand for."""
    one = 1 << formats.LOG_FRACTION_BITS
    octaves, fraction = np.divmod(np.arange(formats.ENERGY_BITS * one), one)
    energies = np.ldexp(1 + (fraction + 0.5) / one, octaves) - _floor(bank)
    return (energies.clip(0) / _energy_of_a_step(bank)).astype(np.float32)[words]


def words_of(bank: FilterBank, amplitudes: NDArray[Any]) -> NDArray[np.int16]:
    """The inverse of `amplitudes_of`, for amplitudes that training has distorted."""
    total = np.asarray(amplitudes * _energy_of_a_step(bank) + _floor(bank), np.float32)
    # A float's exponent and first fraction bits are `logarithm`.
    single = np.finfo(np.float32)
    leading = total.view(np.int32) >> single.nmant - formats.LOG_FRACTION_BITS
    return (leading - (single.maxexp - 1 << formats.LOG_FRACTION_BITS)).astype(np.int16)


def _floor(bank: FilterBank) -> int:
    return bank.stride << formats.ENERGY_FLOOR_SHIFT


def _energy_of_a_step(bank: FilterBank) -> int:
    return bank.stride << formats.READING_SHIFT - formats.ENERGY_SHIFT


@compiled
def _shrink(value: Any) -> Any:
    rounded = value + (value >> 63 & _TOWARDS_ZERO) >> formats.COEFFICIENT_SHIFT
    raised = choose(rounded >= _FILTER_MIN, rounded, _FILTER_MIN)
    return choose(raised >= _FILTER_MAX, _FILTER_MAX, raised)


@compiled
def _filter(
    coefficients: Integers, stride: int, signal: Integers, state: Integers, energies: Integers
) -> None:
    """WIDTH bands of one channel. `energies` receives each frame's."""
    cosine, sine, gain = load(coefficients, 0), load(coefficients, 1), load(coefficients, 2)
    real1, y1, real2, z1 = load(state, 0), load(state, 1), load(state, 2), load(state, 3)
    y2, energy, x1, x2 = load(state, 4), load(state, 5), state[6, 0], state[7, 0]
    for frame in range(len(energies)):
        for reading in signal[frame * stride : (frame + 1) * stride]:
            x = np.int64(reading) << formats.READING_SHIFT
            y = _shrink(sine * real1 + cosine * y1)
            real1 = _shrink(cosine * real1 - sine * y1 + gain * (x - x2))
            z = _shrink(sine * real2 + cosine * z1)
            real2 = _shrink(cosine * real2 - sine * z1 + gain * (y - y2))
            x1, x2, y1, y2, z1 = x, x1, y, y1, z
            energy = energy + (choose(z >= 0, z, 0 - z) >> formats.ENERGY_SHIFT)
        store(energies, frame, energy)
        energy = energy >> formats.ENERGY_LEAK_SHIFT
    for row, values in enumerate((real1, y1, real2, z1, y2, energy)):
        store(state, row, values)
    state[6, 0], state[7, 0] = x1, x2
