"""Recordings as log-mel series. This front end runs on the host, never on the chip."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from eigenliquid.model.contract.design import Floats
from eigenliquid.model.data.series import check_length
from eigenliquid.model.data.table import Column, Table
from eigenliquid.model.data.treatment import MAX_RATE, MIN_RATE, FrontEnd
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress

_HIGHEST_RATE = 16_000  # enough for speech; above it, bands would be spent on little
_LOWEST_HZ = 40
_PASSBAND = 0.9  # of half the rate: resamplers differ above this
_FLOOR = 1e-9  # of a full-scale signal's power, just over the noise of 16-bit samples


def recording_paths(table: Table, column: Column) -> list[Path]:
    """The files that a column names, relative to the table's folder."""
    folder, paths = Path(table.source).parent, []
    for row in range(len(table)):
        if not (name := column.cell(row)):
            raise InputError(f"Data row {row + 1:,} of {table.source} names no recording.")
        paths.append(folder / name.replace("\\", "/"))
    return paths


def front_end_for(paths: Sequence[Path], bands: int = FrontEnd.bands) -> FrontEnd:
    """Settings for the commonest sample rate among some of the recordings."""
    rates: Counter[int] = Counter()
    for path in paths[:: len(paths) // 100 + 1]:
        with _opened(path) as sound:
            rates[sound.samplerate] += 1
    return FrontEnd(rate=min(rates.most_common(1)[0][0], _HIGHEST_RATE), bands=bands)


def read_recordings(paths: Sequence[Path], front_end: FrontEnd) -> list[Floats]:
    """Each recording as an array of shape (bands, frames)."""
    signals = (_read(path, front_end) for path in progress(paths, "Reading recordings"))
    return [log_mel(signal, front_end) for signal in signals]


def log_mel(signal: Floats, front_end: FrontEnd) -> Floats:
    """The logarithm of the power in each mel band, of shape (bands, frames)."""
    window = front_end.rate * front_end.window_ms // 1000
    hop = front_end.rate * front_end.hop_ms // 1000
    padded = np.pad(signal, (0, max(0, window - len(signal))))
    frames = sliding_window_view(padded, window)[::hop]
    taper = np.hanning(window + 1)[:-1]
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper) / taper.sum()
    return np.log(_mel_filters(front_end, window) @ (np.abs(spectra) ** 2).T + _FLOOR)


@cache
def _mel_filters(front_end: FrontEnd, window: int) -> Floats:
    """Triangles that are evenly spaced in mel: (bands, frequencies)."""
    span = np.log1p(np.array([_LOWEST_HZ, _PASSBAND * front_end.rate / 2]) / 700)
    edges = 700 * np.expm1(np.linspace(span[0], span[1], front_end.bands + 2))
    hertz = np.fft.rfftfreq(window, 1 / front_end.rate)
    return np.stack([np.interp(hertz, three, [0, 1, 0]) for three in sliding_window_view(edges, 3)])


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"There is no recording {path}. Paths are relative to the table's folder.")
    try:
        with soundfile.SoundFile(path) as sound:
            if not MIN_RATE <= sound.samplerate <= MAX_RATE:
                raise InputError(
                    f"{path} has a sample rate of {sound.samplerate:,} Hz, "
                    f"outside {MIN_RATE:,} to {MAX_RATE:,}."
                )
            yield sound
    except (soundfile.SoundFileError, TypeError) as error:
        reason = getattr(error, "error_string", error)
        raise InputError(f"{path} cannot be read as a recording: {reason}") from None


def _read(path: Path, front_end: FrontEnd) -> Floats:
    """One channel, at the front end's rate."""
    with _opened(path) as sound:
        rate = sound.samplerate
        check_length(str(path), 1000 * sound.frames // (rate * front_end.hop_ms))
        signal = sound.read(always_2d=True).mean(axis=1)
    if not len(signal) or not np.isfinite(signal).all():
        raise InputError(f"The recording {path} is empty, or holds NaN.")
    if rate == front_end.rate:
        return signal
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    common = math.gcd(rate, front_end.rate)
    return resample_poly(signal, front_end.rate // common, rate // common, padtype="mean")
