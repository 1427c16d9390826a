"""Speech with transcripts, as the filter bank's frames with a phoneme for each."""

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
from eigenliquid.model.training.pretraining.alignment import LABELS_A_SECOND, RATE, Aligner

_log = logging.getLogger(__name__)

_LONGEST_S = 120  # of a recording; aligning takes memory for each frame times each phoneme
_PEAK = sound.FULL_SCALE / 4  # for all recordings, so that neighbours are alike in loudness

Utterance = tuple[NDArray[np.int16], NDArray[np.uint8]]  # readings, and their aligned phonemes


class Corpus(NamedTuple):
    """Recordings end to end, in a random order."""

    frames: NDArray[np.int16]  # (frames, bands)
    phonemes: NDArray[np.uint8]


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
        if len(phonemes := aligner.phonemes(readings, text)):
            yield readings, phonemes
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
    parts = []
    for readings, phonemes in utterances:
        evened = readings * np.float32(_PEAK / max(np.abs(readings, dtype=np.float32).max(), 1))
        frames = RunningBank(bank, 1).feed(np.rint(evened).astype(np.int16)[:, None])
        middles = (np.arange(len(frames)) + 0.5) * bank.stride / RATE * LABELS_A_SECOND
        # A label's own window starts at its time, and lasts two and a half labels.
        parts.append((frames, phonemes.take((middles - 1).astype(int), mode="clip")))
    parts = [parts[at] for at in rng.permutation(len(parts))]
    frames = np.concatenate([np.empty((0, bank.bands), np.int16), *(each[0] for each in parts)])
    return Corpus(frames, np.concatenate([np.empty(0, np.uint8), *(each[1] for each in parts)]))
