"""What a part would send if it heard a recording: nearly the inverse of `words_of`."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eigenliquid.cosim.sensors.data_sheets import DataSheet
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import RAW_BITS, signed_range
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.contract.sensors.sampled import CONVERTER_BITS, Converter, Microphone

_FULL_SCALE = 1 << (RAW_BITS - 1)
_PDM_BITS = 32  # in a row
_SMOOTH_FACTOR = 4  # beyond this, straight lines between values are smooth enough for PDM


@dataclass(frozen=True)
class Playback:
    samples: Integers  # as `words_of` takes them
    rows: NDArray[np.uint32]  # the same as the part's model takes them, one row at a time
    rows_in_a_reading: int
    facts: dict[str, int]  # further parameters of the model
    clocks_in_a_row: int = 0  # of a microphone


def play(setup: SensorSetup, sheet: DataSheet, recording: Integers) -> Playback:
    """A recording of shape (readings, channels), after enough quiet for the sensor to settle."""
    part, settling = setup.sensor, setup.settling
    words = np.pad(recording.astype(np.int64), ((settling, 0), (0, 0)))
    if isinstance(part, Microphone):
        return _microphone(part, sheet, setup.rate, words[:, 0])
    if isinstance(part, Converter):
        middle = 1 << (CONVERTER_BITS - 1)
        codes = np.floor((words / _FULL_SCALE + sheet.offset + 1) * middle + 0.5).astype(np.int64)
        codes = codes.clip(0, 2 * middle - 1)
        codes[0] = 0xABC  # the first conversion after power-up is not valid
        rows = np.pad(codes, ((0, 0), (0, 2 - setup.channels))).astype("<u2")
        return Playback(codes, rows.view("<u4"), 1, {})
    return _registers(sheet, words << np.array(setup.shifts), setup.samples_in_a_reading or 1)


def _microphone(part: Microphone, sheet: DataSheet, rate: float, words: Integers) -> Playback:
    from scipy.signal import resample_poly  # slow to import, and every run under cocotb would

    factor = part.decimation(rate)
    smooth = factor if part.bus == "i2s" else _SMOOTH_FACTOR
    signal = resample_poly(words / (_FULL_SCALE * part.gain), smooth, 1) + sheet.offset
    if part.bus == "pdm":
        bits = _modulated(signal, factor // smooth)
        wake = math.ceil(sheet.wake_ms * rate * factor / 1000 / _PDM_BITS)
        bits[: wake * _PDM_BITS] = 0
        rows = np.packbits(bits, bitorder="little").view("<u4")[:, None]
        return Playback(bits[:, None], rows, factor // _PDM_BITS, {"WAKE": wake}, _PDM_BITS)
    # A microphone is never quite silent. This noise is less than one step of a word.
    width = sheet.facts["BITS"]
    step = max(2 ** (width - RAW_BITS) // part.gain, 1)
    noise = np.random.default_rng(0).integers(max(step, 2), size=len(signal))
    samples = (np.rint(signal * 2 ** (width - 1)).astype(np.int64) + noise).clip(
        *signed_range(width)
    )
    wake = sheet.wake_clocks // part.clocks_in_a_sample
    wake += math.ceil(sheet.wake_ms * rate * factor / 1000)
    samples[:wake] = 0
    return Playback(samples[:, None], samples.astype("<u4")[:, None], factor, {"WAKE": wake}, 64)


@njit
def _modulated(signal: Floats, factor: int) -> NDArray[np.uint8]:
    """A sigma-delta modulator of the second order, with `factor` bits for each value."""
    bits, first, second = np.empty(len(signal) * factor, np.uint8), 0.0, 0.0
    for at in range(len(signal)):
        slope = (signal[min(at + 1, len(signal) - 1)] - signal[at]) / factor
        for step in range(factor):
            level = 1.0 if second >= 0 else -1.0
            first += min(max(signal[at] + slope * step, -0.9), 0.9) - level
            second += first - level
            bits[at * factor + step] = level > 0
    return bits


def _registers(sheet: DataSheet, values: Integers, samples_in_a_reading: int) -> Playback:
    values = values.clip(*signed_range(sheet.word_bits)) >> sheet.unused_bits << sheet.unused_bits
    pairs = np.full((len(values), len(sheet.layout) + len(sheet.layout) % 2), 0x1234)
    for place, channel in enumerate(sheet.layout):
        if channel is not None and channel < values.shape[1]:
            pairs[:, place] = values[:, channel]
    rows = pairs.astype(">i2" if sheet.high_byte_first else "<i2").view("<u4")
    rows = rows.repeat(samples_in_a_reading, axis=0)
    return Playback(values, rows, samples_in_a_reading, {"LENGTH": 2 * len(sheet.layout)})
