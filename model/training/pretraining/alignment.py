"""Which phoneme is spoken when, by PocketSphinx's forced alignment. Such labels are a model's."""

import hashlib
import re
from typing import Any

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


class Aligner:
    """Results are cached, since aligning takes a minute for each hour of speech."""

    def __init__(self) -> None:
        self._decoder: Any = None
        self._folder = cache_folder() / "alignments"

    def phonemes(self, readings: NDArray[np.int16], text: str) -> NDArray[np.uint8]:
        """Indices into PHONEMES, or none where the text has an unknown word or does not match."""
        sound = readings.tobytes()
        path = self._folder / hashlib.sha256(sound + f"{text}{_SETTINGS}".encode()).hexdigest()
        if not path.exists():
            with replacing(path) as scratch:
                scratch.write_bytes(self._aligned(sound, text))
        return np.frombuffer(path.read_bytes(), np.uint8)

    def _aligned(self, sound: bytes, text: str) -> bytes:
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
            return b""
        numbers = {name: number for number, name in enumerate(PHONEMES)}
        found = [(each.name, each.duration) for word in decoder.get_alignment() for each in word]
        return b"".join(bytes([numbers.get(name, 0)]) * length for name, length in found)


def _new_decoder() -> Any:
    try:
        from pocketsphinx import Decoder
    except ImportError:
        raise InputError(
            "Pretraining needs PocketSphinx. Run: pip install 'eigenliquid[pretrain]'"
        ) from None
    return Decoder(loglevel="FATAL", **_SETTINGS)
