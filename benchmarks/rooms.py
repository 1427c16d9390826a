"""The sound of the wake-word and keyword benchmarks, and the same in worse places.

These are mixtures of waveforms, and owe nothing to the distortions that training uses. DATA holds
wake/train and wake/test with a folder for each word, speech with one for each reader, and noise
with one for each kind. All of it is at 16 kHz.
"""

import numpy as np
import soundfile

RATE = 16_000
UNHEARD_READERS, UNHEARD_NOISE = 12, ("helicopter", "sea")  # which no training may hear
REVERBERATION_S = 0.4


def read(paths):
    return [soundfile.read(path, dtype="int16")[0] for path in paths]


def sounds_in(*folders):
    return read(path for folder in folders for path in sorted(folder.iterdir()))


def steady_noises(*folders):
    """Those with no silent second in them."""
    found = [each[: len(each) // RATE * RATE].astype(np.float32) for each in sounds_in(*folders)]
    return [each for each in found if each.reshape(-1, RATE).std(axis=1).min() > 30]


def words(sound):
    return np.rint(sound).clip(-32768, 32767).astype(np.int16)


def quieter(sound, decibels):
    return words(sound * 10 ** (-decibels / 20))


def noisy(sound, noises, rng, loud_s):
    """With noise 10 dB below the loudest `loud_s` seconds."""
    moments = sound[: len(sound) // 256 * 256].reshape(-1, 256).astype(np.float32)
    power = np.sort(np.square(moments).mean(axis=1))[-round(loud_s * RATE / 256) :].mean()
    noise = noises[rng.integers(len(noises))]
    noise = noise.take(rng.integers(len(noise)) + np.arange(len(sound)), mode="wrap")
    return words(sound + noise / noise.std() * np.sqrt(power / 10))


def echoing(sound, rng):
    """With as much echo as direct sound."""
    length = round(REVERBERATION_S * RATE)
    echo = np.logspace(0, -3, length) * rng.standard_normal(length)
    response, size = np.append(1, echo / np.linalg.norm(echo)) / np.sqrt(2), len(sound) + length
    size = 1 << size.bit_length()
    return words(np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response, size))[: len(sound)])


def wake_conditions(takes, noises):
    """Each take with a second's pause after it, as it is and in two worse forms."""
    rng, takes = np.random.default_rng(0), [np.pad(take, (0, RATE)) for take in takes]
    return {
        "clean": takes,
        "20 dB down": [quieter(take, 20) for take in takes],
        "in noise": [noisy(take, noises, rng, loud_s=0.5) for take in takes],
    }
