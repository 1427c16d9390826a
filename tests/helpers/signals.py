"""Made-up signals whose classes differ in one known way."""

import numpy as np


def tones(count, length=512, seed=0, pitches=(0.11, 0.23, 0.37), size=150):
    """One channel of noise round a tone of the class's pitch, at any phase: (X, y)."""
    rng, y = np.random.default_rng(seed), np.arange(count) % len(pitches)
    phase = 2 * np.pi * (np.array(pitches)[y, None] * np.arange(length) + rng.random((count, 1)))
    return (size * np.sin(phase) + rng.normal(0, 400, phase.shape)).astype(np.int16)[:, None], y


def hidden_direction(count, channels=16, length=6, seed=0):
    """The class is the sign of a weak mix of channels, under a strong signal that they share."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    mix = np.where(np.arange(channels) % 2, 1, -1)[:, None]
    noise = rng.normal(0, 1, (count, channels, length)) + rng.normal(0, 2, (count, 1, length))
    sizes = rng.choice([-1, 1], count) * y
    return noise + 0.5 * sizes[:, None, None] * mix, y


def chirp(name, rng, rate=4000):
    """Half a second of sound: "up" and "down" sweep for a fifth of it, and "quiet" is only hiss."""
    sound, steps = rng.normal(0, 20, rate // 2), rate // 5
    if name != "quiet":
        pitch = np.linspace(0.05, 0.3, steps)[:: 1 if name == "up" else -1]
        start = rng.integers(len(sound) - steps)
        sound[start : start + steps] += rng.uniform(1000, 4000) * np.sin(2 * np.pi * pitch.cumsum())
    return sound.astype(np.int16)
