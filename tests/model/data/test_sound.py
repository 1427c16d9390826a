"""Sound as recorders leave it gives the words that were heard."""

import json

import cbor2
import numpy as np
import pytest
import soundfile

from eigenliquid.model import InputError
from helpers.tables import cases, split_of

WORDS = np.random.default_rng(0).integers(-9000, 9000, 400).astype(np.int16)
PAYLOAD = {
    "protected": {"ver": "v1"},
    "payload": {
        "interval_ms": 0.125,
        "sensors": [{"name": "audio", "units": "wav"}],
        "values": WORDS.tolist(),
    },
}


def plain(path, words=WORDS):
    soundfile.write(path, words, 8000, format="WAV")


def edited(length=None, tail=b""):
    """Writes a WAV that states another length, or has more bytes after its sound."""

    def write(path):
        plain(path)
        whole = path.read_bytes()
        stated = whole[40:44] if length is None else length.to_bytes(4, "little")
        path.write_bytes(whole[:40] + stated + whole[44:] + tail)

    return write


SPELLINGS = {
    "no length.wav": edited(0),
    "stale length.wav": edited(256),
    "endless.wav": edited(2**32 - 1),
    "with a list.wav": edited(tail=b"LIST\x08\0\0\0INFOabcd"),
    "tagged.wav": edited(tail=b"TAG" + b"title".ljust(125)),
    "padded.wav": edited(tail=bytes(512)),
    "floats.wav": lambda path: soundfile.write(path, WORDS.astype(float), 8000, "FLOAT"),
    "cancelling.wav": lambda path: plain(path, np.c_[WORDS, -WORDS]),
    "edge.json": lambda path: path.write_text(json.dumps(PAYLOAD)),
    "edge.cbor": lambda path: path.write_bytes(cbor2.dumps(PAYLOAD)),
}


@pytest.fixture
def beside_two(tmp_path):
    for name in ("a_1.wav", "b_1.wav"):
        plain(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_same_words(name, beside_two):
    SPELLINGS[name](beside_two / name)
    assert cases(split_of(beside_two, holdout=0).train.samples) == [WORDS[:, None].tolist()] * 3


def test_empty_and_clipped_takes_are_named(beside_two, notices):
    plain(beside_two / "a_2.wav", WORDS[:0])
    (beside_two / "a_3.wav").touch()
    plain(beside_two / "b_2.wav", (WORDS * 8.0).clip(-(2**15), 2**15 - 1).astype(np.int16))
    assert len(split_of(beside_two, holdout=0).train.samples) == 3
    for said in ("a_2.wav, which is empty", "a_3.wav, which is empty", "b_2.wav is clipped in 5"):
        assert said in notices.text


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [("c_1.m4a", b"\0\0\0\x18ftypM4A ", "m4a"), ("c_1.wav", b"\x1aE\xdf\xa3\0", "webm")],
)
def test_a_format_that_is_not_read_is_named(name, content, kind, beside_two, save):
    save(content, name)
    with pytest.raises(InputError, match=f"the {kind} format.*ffmpeg"):
        split_of(beside_two)


def test_sound_that_is_overdriven_throughout_is_refused(beside_two):
    for name in ("a_1.wav", "b_1.wav"):
        plain(beside_two / name, (WORDS * 8.0).clip(-(2**15), 2**15 - 1).astype(np.int16))
    with pytest.raises(InputError, match=r"clipped in 5.*less gain"):
        split_of(beside_two)


def test_floats_of_no_known_scale_are_refused(beside_two):
    soundfile.write(beside_two / "b_2.wav", WORDS / 300, 8000, "FLOAT")
    with pytest.raises(InputError, match="where full scale is 1"):
        split_of(beside_two)
