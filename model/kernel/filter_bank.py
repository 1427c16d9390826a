"""The golden model's filter bank: `band_energies`, compiled to run four bands side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.kernel.compilation import compiled, inner
from eigenliquid.model.kernel.doubles import LANES, larger, load, smaller, store, truncated
from eigenliquid.model.stages.filter_bank import HALF_BAND, FilterBank, logarithm

_FILTER_MIN, _FILTER_MAX = formats.signed_range(formats.FILTER_BITS)
_TOWARDS_ZERO = (1 << formats.COEFFICIENT_SHIFT) - 1
_EVEN, _ODD = map(tuple, HALF_BAND.tolist())
_RESONATOR_STATES, _HALF_BAND_STATES = 8, 4


class RunningBank:
    """A filter bank that keeps its state, and any readings short of a frame, between calls."""

    def __init__(self, bank: FilterBank, channels: int) -> None:
        self._bank, halvings = bank, bank.band_halvings
        # Each band's place among groups of bands that run at one rate, the fastest first.
        groups = -(-np.bincount(halvings) // LANES)
        within = np.arange(bank.bands) - np.searchsorted(-halvings, -halvings)
        self._places = LANES * (groups.cumsum() - groups)[halvings] + within
        self._halvings = np.arange(len(groups)).repeat(groups)
        table = np.zeros((3, groups.sum() * LANES))
        table[:, self._places] = bank.cosine, bank.sine, bank.gain
        table /= 1 << formats.COEFFICIENT_SHIFT
        self._coefficients = table.reshape(3, -1, LANES).swapaxes(0, 1).copy()
        self._resonators = np.zeros((channels, groups.sum(), _RESONATOR_STATES, LANES))
        self._half_bands = np.zeros((channels, len(groups), _HALF_BAND_STATES), np.int64)
        self._waiting = np.empty((0, channels), np.int16)

    def feed(self, readings: NDArray[np.int16]) -> NDArray[np.int16]:
        """The frames that raw words of shape (readings, channels) complete."""
        bank, readings = self._bank, np.concatenate([self._waiting, readings], casting="no")
        frames, channels = len(readings) // bank.stride, readings.shape[1]
        whole, self._waiting = np.split(readings, [frames * bank.stride])
        self._waiting = self._waiting.copy()
        energies = np.empty((frames, channels, len(self._halvings) * LANES))
        states = self._resonators, self._half_bands
        _filter(self._coefficients, self._halvings, bank.stride, whole, *states, energies)
        totals = energies[..., self._places].astype(np.int64) << bank.band_halvings
        return (
            logarithm(totals + bank.floor).astype(np.int16).reshape(frames, channels * bank.bands)
        )


def amplitudes_of(bank: FilterBank, words: NDArray[Any]) -> NDArray[np.float32]:
    """The band amplitudes, in steps of a reading, that a bank's words stand for."""
    one = 1 << formats.LOG_FRACTION_BITS
    octaves, fraction = np.divmod(np.arange(formats.ENERGY_BITS * one), one)
    energies = np.ldexp(1 + (fraction + 0.5) / one, octaves) - bank.floor
    return (energies.clip(0) / _energy_of_a_step(bank)).astype(np.float32)[words]


def words_of(bank: FilterBank, amplitudes: NDArray[Any]) -> NDArray[np.int16]:
    """The inverse of `amplitudes_of`, for amplitudes that training has distorted."""
    total = np.asarray(amplitudes * _energy_of_a_step(bank) + bank.floor, np.float32)
    # A float's exponent and first fraction bits are `logarithm`.
    single = np.finfo(np.float32)
    leading = total.view(np.int32) >> single.nmant - formats.LOG_FRACTION_BITS
    return (leading - (single.maxexp - 1 << formats.LOG_FRACTION_BITS)).astype(np.int16)


def _energy_of_a_step(bank: FilterBank) -> int:
    return bank.stride << formats.READING_SHIFT - formats.ENERGY_SHIFT


@compiled
def _filter(
    coefficients: Floats,
    halvings: Integers,
    stride: int,
    readings: NDArray[np.int16],
    resonators: Floats,
    half_bands: Integers,
    energies: Floats,
) -> None:
    """Frame by frame, so that the signal stays in the nearest cache."""
    signal = np.empty(stride, np.int32)
    for frame in range(len(energies)):
        for channel in range(readings.shape[1]):
            for at in range(stride):
                signal[at] = readings[frame * stride + at, channel] << formats.READING_SHIFT
            for group in range(len(halvings)):
                rate, state = halvings[group], resonators[channel, group]
                halves = group + 1 < len(halvings) and halvings[group + 1] > rate
                some, half_band = signal[: stride >> rate], half_bands[channel, rate]
                energy = _resonate(coefficients[group], some, state, halves, half_band)
                store(energies[frame, channel], group, energy)


@inner
def _shrunk(value: Any) -> Any:
    return smaller(larger(truncated(value), float(_FILTER_MIN)), float(_FILTER_MAX))


@inner
def _resonate(
    coefficients: Floats, signal: NDArray[np.int32], state: Floats, halves: bool, kept: Integers
) -> Any:
    """A group's energies after one more frame. If it `halves`, that is done to `signal` in place.

    Each filter waits on its own last step, so the two together take little longer than one.
    """
    real, imaginary, even, odd = kept[0], kept[1], kept[2], kept[3]
    cosine, sine, gain = load(coefficients, 0), load(coefficients, 1), load(coefficients, 2)
    real1, y1, real2, z1 = load(state, 0), load(state, 1), load(state, 2), load(state, 3)
    y2, x1, x2 = load(state, 4), state[6, 0], state[7, 0]
    energy = truncated(load(state, 5) * 0.5**formats.ENERGY_LEAK_SHIFT)
    for at in range(len(signal)):
        reading = signal[at]
        if halves and at & 1:
            (real, imaginary), odd = _step(_ODD, real, imaginary, odd, reading), reading
        elif halves:
            signal[at >> 1] = real
            (real, imaginary), even = _step(_EVEN, real, imaginary, even, reading), reading
        x = float(reading)
        y = _shrunk(sine * real1 + cosine * y1)
        real1 = _shrunk(gain * (x - x2) - sine * y1 + cosine * real1)
        z = _shrunk(sine * real2 + cosine * z1)
        real2 = _shrunk(cosine * real2 - sine * z1 + gain * (y - y2))
        x1, x2, y1, y2, z1 = x, x1, y, y1, z
        energy = energy + truncated(abs(z) * 0.5**formats.ENERGY_SHIFT)
    for row, values in enumerate((real1, y1, real2, z1, y2, energy)):
        store(state, row, values)
    state[6, 0], state[7, 0] = x1, x2
    kept[0], kept[1], kept[2], kept[3] = real, imaginary, even, odd
    return energy


@inner
def _shrink(value: int) -> int:
    rounded = value + (value >> 63 & _TOWARDS_ZERO) >> formats.COEFFICIENT_SHIFT
    return min(max(rounded, _FILTER_MIN), _FILTER_MAX)


@inner
def _step(terms: Any, real: int, imaginary: int, past: int, reading: int) -> tuple[int, int]:
    a, b, c, d, e, f = terms
    entering = e * past + f * reading
    return _shrink(c * real + d * imaginary + entering), _shrink(a * real + b * imaginary)
