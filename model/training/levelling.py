"""Whether a model gets the level control, and frames that remember what it took away."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import levelled

_SAMPLES, _MOMENTS = 24, 128  # of each class, and of each sample, that are looked at
_MOMENT_S, _BANDS = 0.032, 8
_STEADY_OCTAVES = 1.0  # between the loud and the quiet moments of a hum, or of vibration
_APART = 3.0  # deviations between two classes' levels, which alone would tell them apart
_LEAST_DEVIATION = 0.1  # octaves


def level_is_incidental(
    sounds: Samples, rate: int, tasks: Sequence[tuple[Labelling, Sequence[int]]]
) -> bool:
    """Whether loudness says how far away a sound is, and not what it is.

    It may say what it is if the sound is steady, as a machine's is, or if two classes differ in
    loudness far more than in colour. Each task gives its labels and its background classes.
    """
    swings = []
    for labelling, background in tasks:
        classes = []
        for number in set(labelling.index[labelling.weight > 0].tolist()) - set(background):
            own = np.flatnonzero((labelling.index == number) & (labelling.weight > 0))
            some = own[:: -(-len(own) // _SAMPLES)]
            traits = np.array([_traits(sounds.frames(at), rate) for at in some])
            swings += traits[:, 0].tolist()
            classes += [traits[:, 1:]] * (len(some) > 2)
        for first, second in combinations(classes, 2):
            spread = np.sqrt((first.var(axis=0) + second.var(axis=0)) / 2).clip(_LEAST_DEVIATION)
            level, *colour = np.abs(first.mean(axis=0) - second.mean(axis=0)) / spread
            if level > max(_APART, 2 * max(colour)):
                return False
    return bool(swings and np.median(swings) > _STEADY_OCTAVES)


def _traits(readings: NDArray[np.number], rate: int) -> Floats:
    """In octaves: how far the level swings, its peak, and each band's share of the power."""
    size = min(round(_MOMENT_S * rate), len(readings))
    moments = readings[: len(readings) // size * size, 0].reshape(-1, size)
    moments = moments[:: -(-len(moments) // _MOMENTS)]
    power = np.square(np.abs(np.fft.rfft(moments, 2 * max(size, _BANDS))[:, 2:])) + 1e-30
    quiet, loud = np.log2(np.quantile(power.sum(axis=1), [0.1, 1])) / 2
    edges = np.geomspace(power.shape[1] / 64, power.shape[1] / 2, _BANDS - 1).astype(int)
    shares = np.add.reduceat(power.sum(axis=0), np.append(0, edges)) / power.sum()
    return np.array([loud - quiet, loud, *np.log2(shares) / 2])


@dataclass(frozen=True, eq=False)
class LevelledFrames(Samples):
    """Distortions apply to `bands`, the filter bank's own frames, row for row with `values`."""

    bands: NDArray[np.int16] = field(kw_only=True)


def training_frames(front_end: FrontEnd, hop: int, raw: Samples) -> Samples:
    """As `frames_of`, but that `unlevelled` can undo the level control."""
    bands = frames_of(replace(front_end, level=None), hop, raw)
    if not front_end.level:
        return bands
    restarts = (np.diff(raw.starts) != hop * front_end.stride) | (hop == 0)
    runs = np.split(bands.values, bands.starts[1:][restarts])
    values = np.concatenate([levelled(front_end.level, run) for run in runs])
    return LevelledFrames(values, bands.starts, bands.lengths, True, bands=bands.values)


def unlevelled(frames: Samples) -> Samples:
    if isinstance(frames, LevelledFrames):
        return Samples(frames.bands, frames.starts, frames.lengths, is_encoded=True)
    return frames
