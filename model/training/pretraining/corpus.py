"""Speech with transcripts, as the filter bank's frames with what was said in each."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.data.read import files
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.kernel.filter_bank import RunningBank
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.training.pretraining.alignment import LABELS_A_SECOND, RATE, Aligner, Spoken

_log = logging.getLogger(__name__)

_LONGEST_S = 120  # of a recording; aligning takes memory for each frame times each phoneme
_PEAK = sound.FULL_SCALE / 4  # for all recordings, so that neighbours are alike in loudness
_LEAST_WORD_FRAMES = 10  # a shorter word is mostly slurred
_JUST = 8  # frames for which a word has just been said, though the next has begun

NO_WORD = -1

Utterance = tuple[NDArray[np.int16], Sequence[Spoken]]


class Corpus(NamedTuple):
    """Recordings end to end, in a random order."""

    frames: NDArray[np.int16]  # (frames, bands)
    phonemes: NDArray[np.int32]
    words: NDArray[np.int32]  # the number of the one that has just been said, or NO_WORD
    ages: NDArray[np.int32]  # the frames since it began

    def part(self, which: slice) -> "Corpus":
        return Corpus(*(each[which] for each in self))


def transcribed(folders: Sequence[Path], transcripts: Sequence[Path]) -> list[tuple[Path, str]]:
    """Each recording's text: a line that starts with its name or, failing that, its folder's name.

    The lines are in `transcripts`, or in text files among the recordings.
    """
    found = [path for folder in folders for path in files.under(folder)]
    said = {}
    for path in [*(each for each in found if each.suffix.lower() == ".txt"), *transcripts]:
        for line in path.read_text("utf-8-sig", "replace").splitlines():
            if len(parts := line.split(maxsplit=1)) == 2:
                said[parts[0]] = parts[1]
    recordings = [path for path in found if sound.is_named_as_sound(path) and path.name[0] != "."]
    if not recordings:
        raise InputError(f"There is no sound file in {' or '.join(map(str, folders))}.")
    for path in recordings:
        if sound.seconds_in(path) > _LONGEST_S:
            raise InputError(f"{path} lasts over {_LONGEST_S} s. Cut it into sentences.")
    return [
        (p, said.get(p.stem) or said.get(p.name) or p.absolute().parent.name) for p in recordings
    ]


def aligned(recordings: Sequence[tuple[Path, str]]) -> Iterator[Utterance]:
    aligner, failures = Aligner(), 0
    for path, text in progress(recordings, "Aligning"):
        readings = np.concatenate([*sound.words(path, RATE)])[:, 0]
        if spoken := aligner.align(readings, text):
            yield readings, spoken
        else:
            failures += 1
    if failures:
        _log.warning(
            f"{failures:,} of {len(recordings):,} recordings are left out: their text is missing, "
            "has a word that the English dictionary lacks, or does not match the sound."
        )


def corpus_of(
    utterances: Iterable[Utterance], bank: FilterBank, rng: np.random.Generator
) -> Corpus:
    numbers: dict[str, int] = {}
    parts = [_framed(readings, spoken, bank, numbers) for readings, spoken in utterances]
    none = Corpus(np.empty((0, bank.bands), np.int16), *np.empty((3, 0), np.int32))
    parts = [none, *(parts[at] for at in rng.permutation(len(parts)))]
    return Corpus(*map(np.concatenate, zip(*parts, strict=True)))


def _framed(
    readings: NDArray[np.int16], spoken: Sequence[Spoken], bank: FilterBank, numbers: dict[str, int]
) -> Corpus:
    """`numbers` gains the words that it lacks."""
    evened = readings * np.float32(_PEAK / max(np.abs(readings, dtype=np.float32).max(), 1))
    frames = RunningBank(bank, 1).feed(np.rint(evened).astype(np.int16)[:, None])
    # A label's own window starts at its time, and lasts two and a half labels.
    labels = ((np.arange(len(frames)) + 0.5) * bank.stride / RATE * LABELS_A_SECOND - 1).astype(int)
    phonemes = np.concatenate([np.repeat(each.phonemes, each.durations) for each in spoken])
    edges = labels.searchsorted(np.cumsum([0, *(sum(each.durations) for each in spoken)]))
    words, ages = np.full(len(frames), NO_WORD, np.int32), np.zeros(len(frames), np.int32)
    for at, each in enumerate(spoken):
        start, stop = edges[at : at + 2]
        if each.word and stop - start >= _LEAST_WORD_FRAMES:
            later = (edges[n] for n in range(at + 1, len(spoken)) if spoken[n].word)
            after = np.arange(stop, min(max(next(later, len(frames)), stop + _JUST), len(frames)))
            words[after], ages[after] = numbers.setdefault(each.word, len(numbers)), after - start
    return Corpus(frames, phonemes.take(labels, mode="clip").astype(np.int32), words, ages)
