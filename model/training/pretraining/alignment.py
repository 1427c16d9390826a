"""Which word and phoneme is spoken when, by PocketSphinx's forced alignment."""

import hashlib
import json
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.support.atomic import replacing
from eigenliquid.model.support.caches import cache_folder
from eigenliquid.model.support.errors import InputError

RATE = 16_000
LABELS_A_SECOND = 100
# The phonemes of the CMU dictionary, after silence.
PHONEMES = (  # noqa: SIM905
    "SIL AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW "
    "V W Y Z ZH"
).split()

# Scoring every other frame, on two Gaussians, takes half the time and moves a label in eleven.
_SETTINGS = {"samprate": RATE, "bestpath": False, "lm": None, "ds": 2, "topn": 2}


class Spoken(NamedTuple):
    """A word or a pause. Times are counted in labels."""

    word: str  # empty for a pause
    phonemes: list[int]  # indices into PHONEMES
    durations: list[int]


class Aligner:
    """Results are cached, since aligning takes a minute for each hour of speech."""

    def __init__(self) -> None:
        self._decoder: Any = None
        self._folder = cache_folder() / "alignments"

    def align(self, readings: NDArray[np.int16], text: str) -> list[Spoken]:
        """From end to end, or nothing where the text has an unknown word or does not match."""
        sound = readings.tobytes()
        name = hashlib.sha256(sound + f"{text}{_SETTINGS}".encode()).hexdigest()
        if not (path := self._folder / f"{name}.json").exists():
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(self._aligned(sound, text)))
        return [Spoken(*each) for each in json.loads(path.read_text())]

    def _aligned(self, sound: bytes, text: str) -> list[Spoken]:
        decoder = self._decoder = self._decoder or _new_decoder()

        def listen() -> None:
            decoder.start_utt()
            decoder.process_raw(sound, full_utt=True)
            decoder.end_utt()

        try:
            decoder.set_align_text(" ".join(re.findall(r"[\w']+", text.lower())))
            listen()  # for the words
            decoder.set_alignment()
            listen()  # for the phonemes within them
        except RuntimeError:
            return []
        numbers, found = {name: number for number, name in enumerate(PHONEMES)}, []
        for word in decoder.get_alignment():
            phonemes = [numbers.get(each.name, 0) for each in word]
            name = word.name.partition("(")[0]  # "the(2)" is its second pronunciation
            found.append(Spoken(name * any(phonemes), phonemes, [each.duration for each in word]))
        return found


def _new_decoder() -> Any:
    try:
        from pocketsphinx import Decoder
    except ImportError:
        raise InputError(
            "Pretraining needs PocketSphinx. Run: pip install 'eigenliquid[pretrain]'"
        ) from None
    return Decoder(loglevel="FATAL", **_SETTINGS)
