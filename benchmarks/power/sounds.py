"""A quiet room and speech in it, as the words of an INMP441 at 16 kHz."""

from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
_AT_94_DB = 16 * 2**15 / 2**0.5 * 10 ** (-26 / 20)  # the data sheet's sensitivity, and our gain
_MICROPHONE_DB, _ROOM_DB, _SPEECH_DB = 33, 40, 65
_LOWEST = 60 / RATE  # the microphone's own high-pass
_PIECE = 4096


def at_level(level_db: float, sound: np.ndarray) -> np.ndarray:
    return sound / sound.std() * _AT_94_DB * 10 ** ((level_db - 94) / 20)


def quiet_room(readings: int) -> np.ndarray:
    """The microphone's hiss, and pink noise."""
    hiss, white = np.random.default_rng(0).normal(size=(2, readings))
    pitches = np.fft.rfftfreq(readings)
    pink = np.fft.irfft(np.fft.rfft(white) * np.sqrt(pitches / (pitches**2 + _LOWEST**2)), readings)
    return at_level(_MICROPHONE_DB, hiss) + at_level(_ROOM_DB, pink)


def speech(folder: Path, readings: int) -> np.ndarray:
    """A quarter of a second from each reader in turn, two seconds into their first file."""
    firsts = [min(reader.rglob("*.opus")) for reader in sorted(folder.iterdir())]
    openings = (soundfile.read(file, 4 * RATE)[0] for file in firsts[: readings // _PIECE + 1])
    return np.concatenate([at_level(_SPEECH_DB, each)[2 * RATE :][:_PIECE] for each in openings])[
        :readings
    ]
