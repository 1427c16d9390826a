"""The filter bank: from readings to frames of log band energies.

Each band of each channel is two equal resonators in series. Neither can lengthen its vector
(real, imaginary), so a filter left alone comes to rest at exactly zero. A low band can run at a
half, a quarter or an eighth of the rate, behind as many half-band filters. The bank starts from
zero with each sample or, in a design with a hop, only at a restart.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, repeat
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers, check_array, saturate, zeros
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import (
    WORD_BITS,
    Bits,
    MemoryShape,
    bits_of,
    bits_of_fields,
    learned,
    numbers_of,
    padded,
)
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.support.errors import InputError

BAND_WORDS = 8  # per band: a coefficient for each clock of a resonator
FILTER_WORDS = 16  # per word of a frame: two resonators, the energy, and a half-band filter
HALVING_BITS = limits.MAX_HALVINGS.bit_length()
LOG_BITS = index_bits(formats.ENERGY_BITS) + formats.LOG_FRACTION_BITS  # unsigned, of a word

# A band's rate: its halvings, whether it is the last at that rate, and its readings in a frame.
RATE_WIDTHS = {"halvings": HALVING_BITS, "last": 1, "readings": limits.MAX_STRIDE.bit_length()}

# The `section` that halves the rate, for an even reading and for an odd one. Each kind passes an
# all-pass filter of its own, (a + 1/z) / (1 + a/z), and the output is the mean of the two. After an
# even reading, real is minus half its filter's output, and imaginary a quarter of the other's.
# After an odd one, real is the mean, and imaginary half the even filter's output.
_EVEN, _ODD = 23 / 32, 1 / 4  # a: flat to 0.21 of the rate, and at least 30 dB down from 0.3
HALF_BAND = np.ldexp(
    [
        [1 / 2, -1 / 2, 0, _EVEN, -1 / 2, -_EVEN / 2],
        [-1, 0, -1, -2 * _ODD, 1 / 2, _ODD / 2],
    ],
    formats.COEFFICIENT_SHIFT,
).astype(np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class FilterBank(Stage):
    """Turns every `stride` readings into one frame: each channel's log energy in each band.

    A frame's words go channel by channel, and within a channel band by band. The coefficients have
    formats.COEFFICIENT_SHIFT fraction bits, and a band's pole is cosine + i * sine. It runs at
    the rate over 2**halvings: the full rate for the last band, and for all if there are none.
    """

    stride: int
    cosine: Integers
    sine: Integers
    gain: Integers
    halvings: Integers | None = None

    title = "filter bank"

    def __post_init__(self) -> None:
        check_range("The filter bank's stride", self.stride, 1, limits.MAX_STRIDE)
        check_range("The number of bands", self.bands, 1, limits.MAX_BANDS)
        one = 1 << formats.COEFFICIENT_SHIFT
        for coefficients in (self.cosine, self.sine, self.gain):
            check_array("Filter coefficients", coefficients, (self.bands,), 1 - one, one - 1)
        if (self.cosine.astype(np.int64) ** 2 + self.sine.astype(np.int64) ** 2 >= one**2).any():
            raise InputError("A filter's pole must lie inside the unit circle.")
        if self.halvings is None:
            return
        check_array("The bands' halvings", self.halvings, (self.bands,), 0, limits.MAX_HALVINGS)
        if self.halvings[-1] or not np.isin(np.diff(self.band_halvings), (-1, 0)).all():
            raise InputError("A band must run at the rate of the next, or at half of it.")
        if self.stride % 2**self.most_halvings:
            raise InputError("A frame must have a whole number of readings at the lowest rate.")

    @property
    def bands(self) -> int:
        return self.cosine.size

    @property
    def band_halvings(self) -> Integers:
        return zeros(self.bands) if self.halvings is None else self.halvings.astype(np.int64)

    @property
    def most_halvings(self) -> int:
        return int(self.band_halvings[0])

    @property
    def terms(self) -> Integers:
        """Of each band's `section`: (bands, 6)."""
        cosine, sine, gain = self.cosine, self.sine, self.gain
        return np.stack([sine, cosine, cosine, -sine, -gain, gain], axis=1, dtype=np.int64)

    @property
    def floor(self) -> int:
        """What is added to an energy before its logarithm is taken."""
        return self.stride << formats.ENERGY_FLOOR_SHIFT

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"bands": self.bands, "filtered": context.words, "halvings": self.most_halvings}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        """For each band, its terms and its rate. Those of `HALF_BAND` follow the last possible."""
        halvings, capacity = self.band_halvings, geometry.capacity
        last_at_rate = np.diff(halvings, prepend=halvings[0]) < 0
        rates = {"halvings": halvings, "last": last_at_rate, "readings": self.stride >> halvings}
        packed = numbers_of(bits_of_fields(rates, RATE_WIDTHS), sum(RATE_WIDTHS.values()))
        rows = _rows(self.terms, packed)
        if capacity.halvings:
            rows = np.vstack([padded(rows, capacity.bands, BAND_WORDS), _rows(HALF_BAND, zeros(2))])
        return {"bands": bits_of(rows.ravel(), WORD_BITS)}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        endless = context.timing.hop > 0
        return {"last_band": self.bands - 1, "stride": self.stride, "endless": endless}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        if not (capacity := geometry.capacity).bands:
            return {}
        sections = capacity.bands + len(HALF_BAND) * bool(capacity.halvings)
        return {
            "bands": learned(WORD_BITS, BAND_WORDS * sections),
            "filters": MemoryShape(formats.ENERGY_BITS, FILTER_WORDS * capacity.filtered),
        }

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        if not (bands := geometry.capacity.bands):
            return {}
        return {
            "last_band": index_bits(bands),
            "stride": limits.MAX_STRIDE.bit_length(),
            "endless": int(geometry.cuts_samples),  # the filters run on from window to window
        }


def _rows(terms: Integers, rates: Integers) -> Integers:
    """The clock after each sum has no product, so the last word is free to hold the rate."""
    return np.column_stack([terms[:, :2], zeros(len(terms)), terms[:, 2:], rates])


def shrink(value: Integers) -> Integers:
    """Drop a coefficient's fraction bits, towards zero."""
    return saturate(np.sign(value) * (abs(value) >> formats.COEFFICIENT_SHIFT), formats.FILTER_BITS)


def section(terms: Iterable[Integers], signal: Integers) -> tuple[Integers, Integers]:
    """A filter of two states along a signal's first axis: real and imaginary after each reading."""
    real = imaginary = np.zeros_like(signal[0])
    two_before, states = np.concatenate([[real, real], signal]), []
    for (a, b, c, d, e, f), past, reading in zip(terms, two_before, signal, strict=False):
        real, imaginary = (
            shrink(c * real + d * imaginary + e * past + f * reading),
            shrink(a * real + b * imaginary),
        )
        states.append((real, imaginary))
    return tuple(np.array(states).swapaxes(0, 1))


def band_pass(terms: Integers, signal: Integers) -> Integers:
    """One resonator for each band's terms, along a signal of shape (readings, channels, bands)."""
    return section(repeat(terms.T), signal)[1]


def halved(signal: Integers) -> Integers:
    """The lower half of a signal's spectrum: a value for each even reading, from those before."""
    real, _ = section(cycle(HALF_BAND), signal)
    return np.concatenate([np.zeros_like(real[:1]), real[:-1]])[::2]


def logarithm(total: Integers) -> Integers:
    """log2 in fixed point, exact at powers of two and straight between them."""
    top = np.frexp(total)[1] - 1
    return ((top - 1) << formats.LOG_FRACTION_BITS) + (total << formats.LOG_FRACTION_BITS >> top)


def band_energies(bank: FilterBank, readings: Integers) -> Integers:
    """Frames of shape (frames, channels * bands), from raw words of shape (readings, channels)."""
    frames, words = len(readings) // bank.stride, list[Integers]()
    signal: Integers = (
        readings[: frames * bank.stride, :, None].astype(np.int64) << formats.READING_SHIFT
    )
    for halvings in range(bank.most_halvings + 1):
        terms = bank.terms[bank.band_halvings == halvings]
        filtered = band_pass(terms, band_pass(terms, signal.repeat(len(terms), axis=2)))
        size = abs(filtered) >> formats.ENERGY_SHIFT
        energy = size.reshape(frames, -1, *size.shape[1:]).sum(axis=1)
        for frame in range(1, frames):
            energy[frame] += energy[frame - 1] >> formats.ENERGY_LEAK_SHIFT
        words.insert(0, logarithm((energy << halvings) + bank.floor))
        signal = halved(signal)
    return np.concatenate(words, axis=2).reshape(frames, -1)
