"""Batches of frames for tuning, each sample shifted, stretched and distorted afresh."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import levelled
from eigenliquid.model.training.levelling import unlevelled
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.scaling import some_frames
from eigenliquid.model.training.tuning import rough
from eigenliquid.model.training.tuning.turning import Turner
from eigenliquid.model.training.tuning.twin import Singles

Words = NDArray[np.int16]

_COVERED_LENGTHS = 0.95  # the few longer series are compressed, since all in a batch cost alike
_SYLLABLE_FRAMES = 12


@dataclass(frozen=True, kw_only=True)
class Distortion:
    """Sizes are standard deviations of the frames' words, unless said."""

    shift: float = 0.0  # at most, as a share of the length
    stretch: float = 0.0  # likewise
    sway: float = 0.0  # in frames, by which each syllable comes early or late
    gain: float = 0.0  # of the logarithm of a factor
    loudness: float = 0.0  # added to all words alike, which is a gain where they are logarithms
    offset: float = 0.0  # added to each channel or band by itself
    noise: float = 0.0
    turn: float = 0.0  # of a motion sensor, in radians about each axis
    acoustic: bool = False  # another voice, microphone and room, in place of the sizes above
    rooms: rough.Rooms = rough.ANY_ROOMS


ROWS = Distortion(noise=0.1)
SIGNALS = Distortion(shift=0.05, stretch=0.15, gain=0.1, offset=0.05, noise=0.01)
STREAMS = replace(SIGNALS, turn=0.15)
SPECTRA = Distortion(shift=0.05, stretch=0.15, loudness=0.1, offset=0.05, noise=0.05)
SOUND = Distortion(shift=0.1, stretch=0.2, sway=1.5, acoustic=True)


def distortion_for(front_end: FrontEnd, frames: Samples, plan: Plan) -> Distortion:
    if front_end.bank:
        return SOUND if front_end.level else SPECTRA
    if plan.listens:
        return STREAMS
    return ROWS if frames.lengths.max() == 1 else SIGNALS


class Batch(NamedTuple):
    frames: Words  # (samples, frames, words), as the first liquid's scaler gets them
    lengths: Integers  # after the lead-in; frames past these are padding
    lead_in: int


class Augmenter:
    """Distorts samples of frames. With a `lead_in`, they are windows of a stream.

    `noise` is the filter bank's frames of ambient data, to be mixed into sound.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        frames: Samples,
        distortion: Distortion,
        lead_in: int = 0,
        noise: Words | None = None,
    ) -> None:
        frames = unlevelled(frames)
        self._front_end, self._frames, self._distortion = front_end, frames, distortion
        self._lead_in, self._noise = lead_in, noise
        words = frames.values[some_frames(frames, frames.values.shape[1])[0]].astype(np.float32)
        self._mean, self._spread = words.mean(axis=0), words.std(axis=0)
        self._turner = Turner.of(front_end.encoder, frames) if distortion.turn else None
        self._same_lengths = np.ptp(frames.lengths) == 0
        self.horizon = horizon(frames) + lead_in

    def batch(self, which: Integers, rng: np.random.Generator) -> Batch:
        words, lengths = self.excerpts(which, rng)
        return Batch(self.distorted(words, rng), lengths, self._lead_in)

    def excerpts(self, which: Integers, rng: np.random.Generator) -> tuple[Singles, Integers]:
        """The samples' frames, only shifted and stretched, and their lengths."""
        places, lengths = self._places(which, rng)
        return self._frames_at(places), lengths

    def _frames_at(self, places: Floats) -> Singles:
        """The frames at rows of the samples' `values`, which need not be whole."""
        values = self._frames.values
        places = places.clip(0, len(values) - 1)
        if not self._front_end.bank:  # blending two readings would dull their high frequencies
            return values[np.rint(places).astype(int)].astype(np.float32)
        low, high = values[places.astype(int)], values[np.ceil(places).astype(int)]
        return low + (high - low) * (places % 1).astype(np.float32)[..., None]

    def distorted(self, words: Singles, rng: np.random.Generator) -> Words:
        """Each of (samples, frames, words) in its own way."""
        bank, level = self._front_end.bank, self._front_end.level
        if bank and self._distortion.acoustic:
            frames = rough.roughened(words, bank, rng, self._noise, self._distortion.rooms)
        else:
            bounds = formats.signed_range(formats.RAW_BITS)
            frames = np.rint(self._recoloured(words, rng)).clip(*bounds).astype(np.int16)
        if level and self._lead_in:
            return rough.levelled_in_a_stream(frames, level, rng)
        return levelled(level, frames).astype(np.int16, copy=False) if level else frames

    def _places(self, which: Integers, rng: np.random.Generator) -> tuple[Floats, Integers]:
        frames, distortion, shape = self._frames, self._distortion, (len(which), 1)
        starts, before = frames.starts[which, None], frames.lengths[which, None]
        pace = 1 + distortion.stretch * rng.uniform(-1, 1, shape)
        after = before
        if not self._same_lengths:
            after = np.rint(before / pace).clip(1, self.horizon).astype(np.int64)
            pace = before / after
        at = (np.arange(self.horizon) - self._lead_in - (after - 1) / 2) * pace + (before - 1) / 2
        at = starts + at + distortion.shift * before * rng.uniform(-1, 1, shape)
        if distortion.sway:
            curves = rough.wandering((len(at), self.horizon, 1), _SYLLABLE_FRAMES, rng)
            at += distortion.sway * curves[..., 0]
        return at if self._lead_in else at.clip(starts, starts + before - 1), after[:, 0]

    def _recoloured(self, words: Singles, rng: np.random.Generator) -> Singles:
        distortion, (samples, _, width) = self._distortion, words.shape

        def normal(size: float, *shape: int) -> Singles | float:
            return size and size * rng.standard_normal(shape, np.float32)

        if self._turner:
            words = self._turner.turned(words, distortion.turn, rng)
        words = self._mean + (words - self._mean) * np.exp(normal(distortion.gain, samples, 1, 1))
        added = normal(distortion.offset, samples, 1, width) + normal(
            distortion.noise, *words.shape
        )
        louder = self._spread.mean() * normal(distortion.loudness, samples, 1, 1)
        return words + self._spread * added + louder


def horizon(frames: Samples) -> int:
    """The frames that every sample of a batch is given."""
    return int(np.quantile(frames.lengths, _COVERED_LENGTHS, method="higher"))
