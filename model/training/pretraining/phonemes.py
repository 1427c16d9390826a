"""Teaching a stack to name the phonemes that it has just heard, however roughly they sound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.notices import few_of_each
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import LevelControl, levelled
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support import atomic
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.support.reports import Reported
from eigenliquid.model.training import bands
from eigenliquid.model.training.budget import Shape
from eigenliquid.model.training.pretraining.alignment import PHONEMES, RATE
from eigenliquid.model.training.pretraining.corpus import Corpus, aligned, corpus_of, transcribed
from eigenliquid.model.training.tuning import pretrained, rough, shapes
from eigenliquid.model.training.tuning.descent import BATCH, Start, Tuner
from eigenliquid.model.training.tuning.starts import drawn_start
from eigenliquid.model.training.tuning.threads import prefetched
from eigenliquid.model.training.tuning.twin import Singles

_BANDS = 16
BANK = bands.design_bank(bands.mel_edges(_BANDS, RATE), round(bands.sound_stride(RATE)))

_LEVEL, _BITS = LevelControl(), 4
_AGES = np.array([3, 8])  # of the phonemes to name, in frames
_FRAMES, _LEAD_IN = 80, 10  # of an excerpt, and of those that are not scored
_PACES = 0.7, 1.2  # a word by itself is spoken more slowly than one that is read
_HELD_SHARE, _LEAST_SECONDS = 0.02, 10
_SCALING_BATCHES = 16
_LARGEST_SCORE = 30  # whose exponential is still a single

SHAPE = Shape(
    lattice=shapes.STACK_LATTICES[0],
    words=BANK.bands,
    lags=shapes.SOUND_LAGS,
    timing=Timing(steps_per_frame=shapes.STEPS, hop=1, continuous=True),
    graded=True,
    stream=shapes.STREAM,
    deeper=shapes.DEEPER_LAGS[: shapes.USUAL_LAYERS - 1],
)
FRONT_END = FrontEnd(encoder=Encoder(origin=np.zeros(1), step=np.ones(1)), bank=BANK, level=_LEVEL)


@dataclass(frozen=True, kw_only=True)
class PretrainReport(Reported):
    hours: float
    batches: int
    accuracy: float  # of the phonemes in recordings held out, which are model-labelled
    baseline: float  # of always naming the commonest

    def text(self) -> str:
        return (
            f"After {self.batches:,} batches from {self.hours:.2g} hours of speech, it names "
            f"{self.accuracy:.1%} of held-out phonemes. The commonest takes {self.baseline:.1%}."
        )


def pretrain(
    folders: Sequence[Path],
    transcripts: Sequence[Path],
    output: Path,
    *,
    batches: int,
    seed: int = 0,
    credit: str = "",
) -> PretrainReport:
    rng = np.random.default_rng(seed)
    with few_of_each():
        corpus = corpus_of(aligned(transcribed(folders, transcripts)), BANK, rng)
    start, report = taught(corpus, batches, rng)
    with atomic.replacing(output) as scratch:
        scratch.write_bytes(pretrained.stored(start, RATE, credit))
    return report


def taught(corpus: Corpus, batches: int, rng: np.random.Generator) -> tuple[Start, PretrainReport]:
    seconds = len(corpus.frames) * BANK.stride / RATE
    if seconds < _LEAST_SECONDS:
        raise InputError(
            f"Only {seconds:.0f} s of speech could be aligned with a transcript, and pretraining "
            "wants hours. A line of a transcript is a recording's name, a space and its words."
        )
    held = max(int(_HELD_SHARE * len(corpus.frames)), _FRAMES)
    test = Corpus(corpus.frames[:held], corpus.phonemes[:held])
    corpus = Corpus(corpus.frames[held:], corpus.phonemes[held:])
    with threadpool_limits(1):
        outputs = [len(PHONEMES)] * len(_AGES)
        tuner = Tuner(_start(corpus, rng), outputs, batches, rng, rounds_readout=False)
        excerpts = prefetched(_excerpts(corpus, rng) for _ in range(batches))
        for frames, phonemes in progress(excerpts, "Pretraining", batches):
            tuner.learn(frames, partial(_slope, _wanted(phonemes)))
        scores = _by_age(tuner.scores(levelled(_LEVEL, test.frames)[None]))
    wanted = _wanted(test.phonemes[None])
    return tuner.reached, PretrainReport(
        hours=seconds / 3600,
        batches=batches,
        accuracy=float(np.mean(scores.argmax(axis=3) == wanted)),
        baseline=float(np.bincount(wanted.ravel()).max() / wanted.size),
    )


def _start(corpus: Corpus, rng: np.random.Generator) -> Start:
    usual = [each.T for _ in range(_SCALING_BATCHES) for each in _excerpts(corpus, rng)[0]]
    start = drawn_start(FRONT_END, SHAPE, Samples.of_series(usual), _BITS, rng)
    return replace(start, dropout=0.0)


def _excerpts(
    corpus: Corpus, rng: np.random.Generator
) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    first = rng.integers(len(corpus.frames) - 2 * _FRAMES, size=(BATCH, 1))
    places = first + np.arange(_FRAMES) * rng.uniform(*_PACES, (BATCH, 1))
    low, high = (corpus.frames[places.astype(int) + step] for step in (0, 1))
    paced = low + (high - low) * (places % 1).astype(np.float32)[..., None]
    frames = rough.roughened(paced, BANK, rng, corpus.frames)
    phonemes = corpus.phonemes[np.rint(places).astype(int)]
    return rough.levelled_in_a_stream(frames, _LEVEL, rng), phonemes


def _wanted(phonemes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(excerpts, scored frames, ages)."""
    return phonemes[:, np.arange(_LEAD_IN, phonemes.shape[1])[:, None] - _AGES]


def _by_age(scores: Floats) -> Floats:
    """A view of the scored frames: (excerpts, frames, ages, phonemes)."""
    return scores.reshape(*scores.shape[:2], len(_AGES), len(PHONEMES))[:, _LEAD_IN:]


def _slope(wanted: NDArray[np.uint8], scores: Singles) -> Singles:
    """Of the mean cross-entropy."""
    slope = np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE))
    slope[:, :_LEAD_IN], chances = 0, _by_age(slope)
    chances /= chances @ np.ones((len(PHONEMES), 1), np.float32)
    chances[(*np.indices(wanted.shape, sparse=True), wanted)] -= 1
    return slope / wanted.size
