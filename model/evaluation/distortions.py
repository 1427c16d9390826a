"""The same signal in a worse place: quieter, louder, noisier and, for sound, echoing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eigenliquid.model.chip.arrays import Floats

# In decibels. A voice is nearer or further by much more than a gesture is stronger or weaker.
_SOUND = {"quieter": -20, "louder": 12, "noise": -10}
_MOTION = {"quieter": -3, "louder": 3, "noise": -10}
_REVERBERATION_S = 0.4  # in which an echo falls by 60 dB
_STEADY_WINDOWS = 4  # what changes more slowly than this, such as gravity, is not made louder
_PINK_POLES = (0.99, 0.95, 0.75, 0.0)  # equal powers through these fall about 3 dB an octave
_PARTS_OF_A_WINDOW = 16


class Distortion(NamedTuple):
    name: str
    how: str
    # Given the next readings and their `loudness`. It keeps its state from piece to piece.
    apply: Callable[[Floats, Floats], Floats]


def distortions(*, sound: bool, rate: float, window: int) -> list[Distortion]:
    decibels, rng = _SOUND if sound else _MOTION, np.random.default_rng(0)

    def noisier(readings: Floats, level: Floats) -> Floats:
        return readings + level * _ratio(decibels["noise"]) * noise(readings.shape, sound, rng)

    found = [
        Distortion(name, f"by {abs(decibels[name])} dB", _Gain(_ratio(decibels[name]), window))
        for name in ("quieter", "louder")
    ]
    found += [Distortion("noisier", f"noise {-decibels['noise']} dB below", noisier)]
    if sound:
        found += [Distortion("echoing", f"for {_REVERBERATION_S} s", _Echo(rate, rng))]
    return found


def loudness(readings: Any, window: int, quantile: float = 0.9) -> Floats:
    """Each channel's deviation in a loud moment or, by the quantile, in a quiet one."""
    size = min(max(window // _PARTS_OF_A_WINDOW, 8), len(readings))
    moments = readings[: len(readings) // size * size].reshape(-1, size, readings.shape[1])
    return np.quantile(moments.std(axis=1, dtype=np.float32), quantile, axis=0)


def noise(shape: tuple[int, ...], pink: bool, rng: np.random.Generator) -> Floats:
    """With a deviation of 1: pink, as in a room, or white, as in a sensor."""
    from scipy.signal import lfilter  # slow to import

    poles = _PINK_POLES if pink else (0.0,)
    parts = (lfilter([np.sqrt(1 - p**2)], [1, -p], rng.standard_normal(shape), 0) for p in poles)
    return sum(parts) / np.sqrt(len(poles))


def _ratio(decibels: float) -> float:
    return 10 ** (decibels / 20)


class _Gain:
    def __init__(self, factor: float, window: int) -> None:
        self._factor, self._kept = factor, 1 - 1 / (_STEADY_WINDOWS * window)
        self._state: Floats | None = None

    def __call__(self, readings: Floats, level: Floats) -> Floats:
        from scipy.signal import lfilter

        kept = self._kept
        if self._state is None:
            self._state = kept * readings.mean(axis=0, keepdims=True)
        steady, self._state = lfilter([1 - kept], [1, -kept], readings, 0, self._state)
        return steady + self._factor * (readings - steady)


class _Echo:
    """As much echo as direct sound, and together as loud as before."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        decay = np.logspace(0, -3, round(_REVERBERATION_S * rate))
        echo = decay * rng.standard_normal(len(decay))
        self._response = np.append(1, echo / np.linalg.norm(echo))[:, None] / np.sqrt(2)
        self._ringing = np.zeros((len(echo), 1))

    def __call__(self, readings: Floats, level: Floats) -> Floats:
        from scipy.signal import oaconvolve

        heard = oaconvolve(readings, self._response, axes=0)
        heard[: len(self._ringing)] += self._ringing
        self._ringing = heard[len(readings) :]
        return heard[: len(readings)]
