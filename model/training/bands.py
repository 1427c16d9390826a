"""Designing the filter bank: where its bands lie, and how many readings make a frame."""

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.geometry import index_bits
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.sleep import HOP_BITS, LEAST_SHIFT, MOST_SHIFT, PATIENCE_BITS, Sleep
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.recipe import Recipe

_USUAL_BANDS = 16
_LEAST_BANDS = 4
_MOST_WORDS = 32  # a bank that nobody asked for gives frames of at most this many
_FINE_BANDS, _FINE_WORDS = 32, 48
_LONG_SERIES = 256  # readings, from which a bank is worth trying
_SOUND_FRAME_SECONDS = 0.016
_SHORTEST_WORD_SECONDS = 0.2
_FRAMES_IN_A_SIGNAL = 16
_STRIDE_LATITUDE = 4  # a stride that must divide the window and hop may be this far off
_HIGHEST = 0.47  # of the rate
_LOWEST_SOUND_HZ = 60
_SHAPE_SAMPLES, _SHAPE_READINGS = 200, 4096
_SHAPE_SHARE = 0.2  # of a channel's variance; windows of vibration average out to far less
_SHAPE_CLASS = 10  # samples, below which any class seems to have a shape
_STIR_SHIFT = 2  # 1.5 dB in each band: four deviations of steady noise. 3 dB loses faint onsets.
_PATIENCE_FRAMES = 384
_OVERLAP = 0.75  # a resonator's width, as a share of the distance between its two neighbours


def is_acoustic(lengths: Integers, recipe: Recipe) -> bool:
    """Windows of a sound file that are too short for a word are taken for vibration."""
    rate = recipe.sound_rate or 0
    short = recipe.banks_sound and np.median(lengths) < _SHORTEST_WORD_SECONDS * rate
    return bool(rate) and not short


def banks_to_try(
    lengths: Integers, channels: int, hop: int, recipe: Recipe, *, fine: bool = False
) -> list[FilterBank | None]:
    """The front ends that training chooses among, where None is no bank.

    An anomaly score wants `fine` bands, since it cannot know where a fault will show.
    """
    usual, words = (_FINE_BANDS, _FINE_WORDS) if fine else (_USUAL_BANDS, _MOST_WORDS)
    rate = recipe.sound_rate if is_acoustic(lengths, recipe) else None
    if recipe.bank == 0:
        return [None]
    if recipe.bank or (recipe.sound_rate and recipe.banks_sound):
        bands = recipe.bank or usual
        limits.check_range("Channels times bands", channels * bands, 1, limits.MAX_INPUTS)
        return [_wanted_bank(lengths, hop, rate, bands, fine)]
    bands = min(usual, words // channels)
    if np.median(lengths) < _LONG_SERIES or bands < _LEAST_BANDS or not (recipe.may_learn or fine):
        return [None]
    stride = stride_for(lengths, hop, rate)
    if not stride:
        return [None]
    return [None, design_bank(_edges(bands, None, fine), stride, multirate=False)]


def share_a_shape(raw: Samples) -> bool:
    """Whether the series have a waveform in common, which a bank would drop."""
    series = _openings(raw)
    series -= series.mean(axis=1, keepdims=True)
    return bool(np.any(series.mean(axis=0).var(axis=0) > _SHAPE_SHARE * series.var(axis=(0, 1))))


def only_vibrate(raw: Samples, classes: Integers) -> bool:
    """Whether a bank drops nothing that could tell the series apart: no level, and no shape."""
    series = _openings(raw)
    if np.any(series.mean(axis=1).var(axis=0) > _SHAPE_SHARE / 4 * series.var(axis=(0, 1))):
        return False
    large = np.flatnonzero(np.bincount(classes) >= _SHAPE_CLASS)
    return not any(share_a_shape(raw.take(classes == number)) for number in large)


def _openings(raw: Samples) -> Floats:
    """Of some of the series, at about unit size: (series, readings, channels)."""
    starts = raw.starts[:: len(raw) // _SHAPE_SAMPLES + 1]
    series = raw.values[starts[:, None] + np.arange(min(raw.lengths.min(), _SHAPE_READINGS))]
    return series / (np.abs(series, dtype=float).max(axis=(0, 1)) + np.finfo(float).tiny)


def _wanted_bank(
    lengths: Integers, hop: int, rate: int | None, bands: int, low: bool
) -> FilterBank:
    if lengths.max() == 1:
        raise InputError("A filter bank needs a signal in time: series, windows of a log or sound.")
    if not (stride := stride_for(lengths, hop, rate)):
        usual = _usual_stride(lengths, rate)
        window, step = (max(each // usual, 1) * usual for each in (lengths[0], hop))
        cause = (
            f"A window and its hop must both be whole frames: try --window {window} --hop {step}."
            if hop
            else f"The shortest series has {lengths.min():,}. Leave it out, or give --bank 0."
        )
        raise InputError(f"A filter bank makes a frame of about {usual} readings. {cause}")
    return design_bank(_edges(bands, rate, low), stride, multirate=bool(rate) and not low)


def sound_stride(rate: int) -> float:
    return min(rate * _SOUND_FRAME_SECONDS, limits.MAX_STRIDE)


def _usual_stride(lengths: Integers, sound_rate: int | None) -> int:
    wanted = 2 ** np.log2(np.median(lengths) / _FRAMES_IN_A_SIGNAL).round()
    if sound_rate:
        wanted = min(wanted, sound_stride(sound_rate))
    return int(np.clip(round(wanted), 1, limits.MAX_STRIDE))


def stride_for(lengths: Integers, hop: int, sound_rate: int | None) -> int | None:
    """The one nearest the usual that leaves every sample a frame, and cuts windows evenly."""
    strides = np.arange(1, min(lengths.min(), limits.MAX_STRIDE) + 1)
    if hop:
        strides = strides[np.gcd(hop, lengths[0]) % strides == 0]
    distance = np.abs(np.log(strides / _usual_stride(lengths, sound_rate)))
    return int(strides[distance.argmin()]) if distance.min() <= np.log(_STRIDE_LATITUDE) else None


def mel_edges(bands: int, rate: float) -> Floats:
    """For sound: the bands' centres with one more at each end, in cycles per reading."""
    low, high = np.log1p(np.array([_LOWEST_SOUND_HZ, _HIGHEST * rate]) / 700)
    return 700 * np.expm1(np.linspace(low, high, bands + 2)) / rate


def even_edges(bands: int) -> Floats:
    """For vibration, whose resonances are as likely at any frequency."""
    return np.linspace(0, _HIGHEST, bands + 2)


def _edges(bands: int, sound_rate: int | None, low: bool) -> Floats:
    """With `low`, two of the bands are the octaves below the rest, where an imbalance shows."""
    if low and bands > _LEAST_BANDS:
        centres = _edges(bands - 2, sound_rate, low=False)[1:]
        return np.concatenate([centres[0] * np.array([0, 0.25, 0.5]), centres])
    return mel_edges(bands, sound_rate) if sound_rate else even_edges(bands)


def design_bank(edges: Floats, stride: int, *, multirate: bool = True) -> FilterBank:
    """A `multirate` bank does half the work for sound, but a loud tone leaves aliases in it."""
    one, halvings = 2**formats.COEFFICIENT_SHIFT, _halvings(edges, stride) * multirate
    cosine, sine, gain = (
        np.trunc(one * values).clip(1 - one, one - 1).astype(np.int64)
        for values in _resonators(edges, halvings)
    )
    slowed = halvings if halvings.any() else None
    return FilterBank(stride=stride, cosine=cosine, sine=sine, gain=gain, halvings=slowed)


def _halvings(edges: Floats, stride: int) -> Integers:
    """A band runs at the lowest rate that holds the band above it, and at which its gain fits."""
    rates = np.arange(limits.MAX_HALVINGS + 1)[:, None]
    able = (edges[2:] * 2**rates <= 1 / 2) & (stride % 2**rates == 0)
    able &= _resonators(edges, rates * able)[2] < 1
    most = able[1:].cumprod(axis=0).sum(axis=0)
    halvings = np.zeros_like(most)
    for band in reversed(range(len(most) - 1)):
        halvings[band] = min(most[: band + 1].min(), halvings[band + 1] + 1)
    return halvings


def _resonators(edges: Floats, halvings: Integers) -> tuple[Floats, Floats, Floats]:
    """Their cosines and sines, and what gives them a gain of 1 at their centres."""
    centres = edges[1:-1] * 2**halvings
    # Near half its rate a resonator's lower skirt spreads, so there it is made narrower.
    narrowed = np.sinc(centres) / np.sinc(edges[1:-1]) * 2**halvings
    angle, width = 2 * np.pi * centres, 2 * np.pi * _OVERLAP * (edges[2:] - edges[:-2]) * narrowed
    pole, z = np.exp(-width / 2 + 1j * angle), np.exp(1j * angle)
    response = np.abs((z**2 - 1) * pole.imag / ((z - pole) * (z - pole.conj())))
    return pole.real, pole.imag, 1 / response


def sleep_for(design: Design) -> Sleep | None:
    """For a design that listens for words, if it can sleep.

    It waits while a level control's peak comes down by 36 dB, so that the room sounds much the same
    when the liquids wake as when they last heard it. A step there lowers the next word's score.
    """
    timing, words = design.timing, design.frame_words
    if not (design.bank and timing.continuous) or design.bypass or design.learning:
        return None
    shift = index_bits(words) + _STIR_SHIFT
    if timing.hop > 2**HOP_BITS or not LEAST_SHIFT <= shift <= MOST_SHIFT:
        return None
    patience = np.clip(_PATIENCE_FRAMES // timing.hop, timing.bins, 2**PATIENCE_BITS - 1)
    return Sleep(patience=int(patience), shift=shift)
