"""Sound as another voice, microphone, room and distance would have given it.

The distortions work on the filter bank's frames, which is hundreds of times quicker than filtering
a distorted waveform. Unrelated sounds add in power, and so do a sound and its echoes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.kernel.filter_bank import amplitudes_of, words_of
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.level import PEAK_SHIFT, LevelControl, levelled
from eigenliquid.model.training.tuning.twin import Singles

OCTAVE = 1 << formats.LOG_FRACTION_BITS  # in a frame's words

# At most, as shares of the bands: all of them together, and each of a few regions besides.
_PITCH, _FORMANT, _FORMANTS = 1 / 16, 0.6 / 16, 4
_CONTRAST, _STRESS = (-0.18, 0.32), 0.2  # by which spectra are sharpened, and soft parts softened
_WANDER_OCTAVES, _WANDER_RIPPLES, _WANDER_FRAMES = 0.2, 6, 10  # each ripple's deviation and pace
_COLOUR_OCTAVES, _COLOUR_RIPPLES = 0.7, 3  # each ripple across the bands is at most this high
_REVERBERATION_FRAMES = (10, 45)  # in which an echo dies away by 60 dB
_LOUDEST_ECHO = 1.5  # its size over the direct sound
_GAIN_OCTAVES = (-5, 2)
# With ambient data, noise is made up, an excerpt of it, a crowd of excerpts, or made up in a
# crowd's colour. The last two cover the very bands that words are in.
_KINDS_OF_NOISE, _CROWD = (0.62, 0.08, 0.15, 0.15), 6
_AFTER_A_SOUND, _EARLIER_OCTAVES = 0.3, (-3, 2.5)  # the share, and that sound's peak over theirs
_MADE_UP_FRAMES, _FRAMES_OF_A_KIND = 2**15, 256
_LOUDEST_WORD = formats.ENERGY_BITS * OCTAVE - 1


class Rooms(NamedTuple):
    echoing: float  # the share of them
    noise_db: tuple[int, ...]  # below the loudest third of a sample; each range is as likely


ANY_ROOMS, QUIET_ROOMS = Rooms(0.5, (5, 14, 24, 40)), Rooms(0.2, (10, 30, 45, 60))


def roughened(
    frames: NDArray[np.number],
    bank: FilterBank,
    rng: np.random.Generator,
    noise: NDArray[np.int16] | None = None,
    rooms: Rooms = ANY_ROOMS,
) -> NDArray[np.int16]:
    """A bank's frames (samples, frames, words), each sample distorted in its own way.

    `noise` is the bank's frames of ambient data. Made-up noise is used too.
    """
    samples, length, words = frames.shape
    voiced = _in_other_voices(frames.reshape(samples, -1, bank.bands), words // bank.bands, rng)
    heard = amplitudes_of(bank, np.rint(voiced).clip(0, _LOUDEST_WORD).astype(np.intp))
    heard *= _colours(samples, bank.bands, rng)
    power = _with_echo(np.square(heard).reshape(frames.shape), rooms.echoing, rng)

    added = _noise(samples, length, words, bank, noise, rng)
    loudest = np.sort(power.sum(axis=2), axis=1)[:, -max(length // 3, 1) :].mean(axis=1)
    below = 10 ** (-np.quantile(rooms.noise_db, rng.random(samples)) / 10)
    size = loudest * below / (added.sum(axis=2).mean(axis=1) + 1e-9)
    power += added * size.astype(np.float32)[:, None, None]

    gain = np.exp2(rng.uniform(*_GAIN_OCTAVES, (samples, 1, 1))).astype(np.float32)
    return words_of(bank, np.sqrt(power) * gain)


def levelled_in_a_stream(
    frames: NDArray[np.int16], level: LevelControl, rng: np.random.Generator
) -> NDArray[np.int16]:
    """Some of the samples follow another sound, from whose peak the level control is recovering."""
    earlier = rng.uniform(*_EARLIER_OCTAVES, len(frames)) * OCTAVE
    peak = (frames.max(axis=(1, 2)) + earlier).astype(np.int64) << PEAK_SHIFT
    before = peak * (rng.random(len(frames)) < _AFTER_A_SOUND)
    return levelled(level, frames, before).astype(np.int16, copy=False)


def wandering(shape: tuple[int, int, int], period: float, rng: np.random.Generator) -> Singles:
    """Random curves of (samples, frames, curves), which take a new course every `period` frames."""
    samples, frames, curves = shape
    knots = rng.standard_normal((samples, int(frames / period) + 2, curves), np.float32)
    return _between(np.arange(frames) / period, knots.shape[1]).T @ knots


def _between(places: NDArray[np.number], count: int) -> Singles:
    """The shares of `count` rows that interpolate them at these places: (..., count, places)."""
    return (1 - np.abs(places - np.arange(count)[:, None])).clip(0).astype(np.float32)


def _in_other_voices(words: NDArray[np.number], channels: int, rng: np.random.Generator) -> Singles:
    """For (samples, frames and channels, bands). A few takes are otherwise learned by heart."""
    (samples, rows, bands), words = words.shape, words.astype(np.float32)

    def each(low: float, high: float) -> Singles:
        return rng.uniform(low, high, (samples, 1, 1)).astype(np.float32)

    levels = words @ np.full((bands, 1), 1 / bands, np.float32)
    spectra = words - levels
    words += each(*_CONTRAST) * (spectra - spectra.mean(axis=1, keepdims=True))
    words += each(-_STRESS, _STRESS) * (levels - levels.max(axis=1, keepdims=True))
    heights = wandering((samples, rows, _WANDER_RIPPLES), _WANDER_FRAMES * channels, rng)
    words += heights @ (_WANDER_OCTAVES * OCTAVE * _ripples(_WANDER_RIPPLES, bands))
    return words @ _pitch_shifts(samples, bands, rng)


def _ripples(count: int, bands: int) -> Singles:
    """Cosines across the bands, from a flat one."""
    return np.cos(np.pi * np.outer(np.arange(count), np.arange(bands)) / bands, dtype=np.float32)


def _pitch_shifts(samples: int, bands: int, rng: np.random.Generator) -> Singles:
    """Matrices that move the bands up or down."""
    regions = _between(np.linspace(0, _FORMANTS - 1, bands), _FORMANTS)
    moves = _PITCH * rng.uniform(-1, 1, (samples, 1, 1))
    moves = moves + _FORMANT * rng.uniform(-1, 1, (samples, 1, _FORMANTS)) @ regions
    return _between((np.arange(bands) + bands * moves).clip(0, bands - 1), bands)


def _colours(samples: int, bands: int, rng: np.random.Generator, size: float = 1) -> Singles:
    """Smooth gains across the bands: (samples, 1, bands)."""
    ripples = _ripples(1 + _COLOUR_RIPPLES, bands)[1:]
    heights = size * _COLOUR_OCTAVES * rng.uniform(-1, 1, (samples, 1, _COLOUR_RIPPLES))
    return np.exp2(heights @ ripples).astype(np.float32)


def _with_echo(power: Singles, share: float, rng: np.random.Generator) -> Singles:
    echoing = np.flatnonzero(rng.random(len(power)) < share)
    shape = len(echoing), 1
    lasting = (1e-6 ** (1 / rng.uniform(*_REVERBERATION_FRAMES, shape))).astype(np.float32)
    size = np.square(_LOUDEST_ECHO * rng.random(shape, np.float32))
    direct = power[echoing].swapaxes(0, 1)
    echo = direct * (size * (1 - lasting))
    for frame in range(1, len(echo)):
        echo[frame] += lasting * echo[frame - 1]
    power[echoing, 1:] += echo[:-1].swapaxes(0, 1)
    return power


def _noise(
    samples: int,
    length: int,
    words: int,
    bank: FilterBank,
    recorded: NDArray[np.int16] | None,
    rng: np.random.Generator,
) -> Singles:
    """Powers of any size."""

    def excerpts(source: NDArray[np.number], count: int) -> NDArray[np.number]:
        at = rng.integers(len(source), size=(count, 1)) + np.arange(length)
        return source.take(at, axis=0, mode="wrap")

    found = np.tile(excerpts(_made_up_noise(bank.bands), samples), words // bank.bands)
    colours = np.tile(_colours(samples, bank.bands, rng, 1.5), words // bank.bands)
    if recorded is None or not len(recorded):
        return np.square(found * colours)
    kind = rng.choice(len(_KINDS_OF_NOISE), samples, p=_KINDS_OF_NOISE)
    alone, crowd, steady = (np.flatnonzero(kind == each) for each in (1, 2, 3))
    found[alone] = amplitudes_of(bank, excerpts(recorded, len(alone)))
    found = np.square(found * colours)

    def crowds(count: int) -> Singles:
        voices = np.square(amplitudes_of(bank, excerpts(recorded, count * _CROWD)))
        voices /= voices.mean(axis=(1, 2), keepdims=True) + 1e-9
        return voices.reshape(count, _CROWD, length, words).sum(axis=1)

    found[crowd] = crowds(len(crowd))
    found[steady] /= found[steady].mean(axis=1, keepdims=True)
    found[steady] *= crowds(len(steady)).mean(axis=1, keepdims=True)
    return found


@cache
def _made_up_noise(bands: int) -> Singles:
    """Amplitudes of hiss and rumble, of which some swells, throbs or crackles: (frames, bands)."""
    rng, kinds = np.random.default_rng(0), _MADE_UP_FRAMES // _FRAMES_OF_A_KIND
    time, height = np.arange(_FRAMES_OF_A_KIND)[:, None], np.linspace(0, 1, bands)

    def each(low: float, high: float) -> NDArray[np.float64]:
        return rng.uniform(low, high, (kinds, 1, 1))

    tilt = each(-4, 2) * height
    # A narrow band holds few independent values in a frame, so its energy flickers more.
    flicker = rng.normal(0, 1, (kinds, len(time), bands)) * (0.3 - 0.2 * height)
    swell = each(-1, 1).clip(0) * np.sin(time * np.exp(each(-4, 0.5)))
    clicks = rng.exponential(2, (kinds, len(time), 1)) * (0.3 + 0.7 * height)
    clicks *= rng.random((kinds, len(time), 1)) < each(-0.2, 0.1)
    found = np.exp2(tilt + flicker + swell + clicks.clip(max=4))
    found /= np.sqrt(np.square(found).mean(axis=(1, 2), keepdims=True))
    return found.reshape(-1, bands).astype(np.float32)
