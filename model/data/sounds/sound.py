"""A sound file as one channel at any rate."""

import io
import math
import mmap
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.data.notices import few_of_each, log
from eigenliquid.model.data.schema import MAX_RATE, MIN_RATE
from eigenliquid.model.data.sounds import edge_impulse
from eigenliquid.model.support.errors import InputError

SUFFIXES = {
    ".wav",
    ".wave",
    ".w64",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
    ".aif",
    ".aiff",
    ".au",
    ".caf",
}
UNREAD = {".m4a", ".mp4", ".aac", ".3gp", ".mov", ".webm", ".weba", ".mkv", ".mka", ".wma", ".amr"}
FULL_SCALE = 2**15

_READ = re.compile(rb"(?s)(RIFF|RF64)....WAVE|fLaC[\0\x80]|OggS\0|FORM....AIF|ID3[\2-\4]")
_UNREAD = {
    "m4a": rb"(?s)\0...ftyp",
    "webm": rb"\x1aE\xdf\xa3",
    "wma": rb"0&\xb2u",
    "amr": rb"#!AMR",
}
_CHUNK_HEAD = 8
_BLOCK = 2**20  # readings decoded at once
_SURVEYED = 2**22  # readings that show a file's scale, and whether its channels cancel
_HEADROOM = 16  # times full scale, which a loud moment in floats may reach
_SURVEYED_FILES = 9
_TOP = 1 - 1 / FULL_SCALE
_HEAVY_CLIPPING, _RUINOUS_CLIPPING = 0.01, 0.25  # of the readings


def is_named_as_sound(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or edge_impulse.is_sound(path)


def is_sound(head: bytes, path: Path) -> bool:
    _check_format(path, head)
    named = path.suffix.lower() in SUFFIXES and b"\0" in head
    return named or bool(_READ.match(head)) or edge_impulse.is_sound(path)


def unread(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path} is in the {kind} format, which is not read. Convert each recording to WAV or "
        f"FLAC, as with `ffmpeg -i NAME.{kind} NAME.wav`."
    )


def size_of(path: Path) -> tuple[int, int]:
    """Its readings, and its rate."""
    with _opened(path) as sound:
        return sound.frames, sound.samplerate


def seconds_in(path: Path) -> float:
    readings, rate = size_of(path)
    return readings / rate


def is_empty(path: Path) -> bool:
    """Such as a take that was aborted. It is passed over, so this says so."""
    size = path.stat().st_size if path.is_file() else math.inf
    if empty := not size or (size < 2**13 and not seconds_in(path)):
        log.warning(f"Passed over {path}, which is empty.")
    return empty


def check_clipping(paths: Sequence[Path]) -> None:
    """Refuse sound that is overdriven as a rule. One such take among good ones is only named."""
    some, shares = paths[:: len(paths) // _SURVEYED_FILES + 1], []
    for path in some:
        with few_of_each(0):
            head = next(blocks(path, size_of(path)[1]))
        shares.append(np.mean(np.abs(head) >= _TOP))
    if shares and np.median(shares) > _RUINOUS_CLIPPING:
        raise InputError(
            f"{some[shares.index(max(shares))]} is clipped in {max(shares):.0%} of its readings"
            f"{', like most of the takes' * (len(some) > 1)}. Record it again with less gain."
        )


def words(path: Path, rate: int, start: float = 0, block_s: float = 60) -> Iterator[np.ndarray]:
    """In blocks of shape (readings, 1), as a 16-bit converter would give it."""
    for block in blocks(path, rate, start, block_s, keep_words=True):
        if block.dtype != np.int16:
            block = np.rint(block * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
        yield block[:, None]


def blocks(
    path: Path, rate: int, start: float = 0, block_s: float = 60, *, keep_words: bool = False
) -> Iterator[np.ndarray]:
    """From `start` seconds on. Some codecs, such as GSM, can be read only by counted blocks.

    They are floats, or with `keep_words` the file's own 16-bit words if those need no change.
    """
    with _opened(path) as sound:
        common = math.gcd(rate, sound.samplerate)
        up, down = rate // common, sound.samplerate // common
        size = down * math.ceil(min(_BLOCK, block_s * sound.samplerate) / down)
        reach, first = down * (20 // min(up, down) + 1), round(start * sound.samplerate)
        if not sound.frames:
            raise InputError(f"The recording {path} is empty.")
        if first and sound.seekable():
            sound.seek(min(first, sound.frames))
        elif first:
            sound.read(first, "int16")
        plain = sound.channels == 1 and sound.subtype not in ("FLOAT", "DOUBLE")
        mix = None if plain else _mix(path, path.stat().st_mtime_ns)

        kept = keep_words and plain and up == down and sound.subtype == "PCM_16"

        def following() -> np.ndarray:
            read = sound.read(min(size, sound.frames), "int16" if kept else "float64", True)
            return np.asarray(read[:, 0] if plain else (read * mix).sum(axis=1))

        block, flat = following(), 0
        before = block[:0]
        while len(block):
            after, flat = following(), flat + _clipped(block)
            if not (kept or np.isfinite(block).all()):
                raise InputError(f"The recording {path} holds NaN.")
            if up == down:
                yield block
            else:
                from scipy.signal import resample_poly  # slow to import, and seldom needed

                around = np.concatenate([before, block, after[:reach]])
                resampled = resample_poly(around, up, down, padtype="mean")
                yield resampled[len(before) * up // down :][: -(-len(block) * up // down)]
            before, block = block[-reach:], after
        if flat > _HEAVY_CLIPPING * sound.frames:
            log.warning(
                f"{path} is clipped in {flat / sound.frames:.0%} of its readings, which changes "
                "its spectrum. Record it with less gain."
            )


def _clipped(block: np.ndarray) -> int:
    """How many readings stay at a loud block's very top or bottom, or lie beyond full scale."""
    full = FULL_SCALE if block.dtype == np.int16 else 1
    top = block.dtype.type(_TOP * full)
    extreme = (block[1:] >= min(block.max(), top)) | (block[1:] <= max(block.min(), -top))
    now, before = block[1:][extreme] / full, block[:-1][extreme] / full
    return int(np.count_nonzero(((now == before) & (abs(now) > 0.25)) | (abs(now) >= _TOP)))


@lru_cache(maxsize=2**14)
def _mix(path: Path, _changed: int) -> Floats:
    """Each channel's weight: the same for all, unless they would cancel."""
    with _opened(path) as sound:
        head = np.nan_to_num(
            sound.read(min(sound.frames, _SURVEYED // sound.channels), always_2d=True)
        )
    powers, peak = head.var(axis=0), np.abs(head).max()
    mix = np.full(len(powers), 1 / len(powers))
    if (head @ mix).var() < 0.5 * powers.mean() / len(powers):  # half what unrelated ones keep
        log.info(f"The channels of {path} cancel, so only channel {powers.argmax() + 1} is read.")
        mix = np.eye(len(powers))[powers.argmax()]
    whole = peak > 2 and np.array_equal(head, head.round())
    if peak <= _HEADROOM and powers.max() <= 1 and not whole:
        return mix
    if peak <= 1.5 * FULL_SCALE and (peak > 2**8 or whole):
        log.info(f"The floats of {path} are read as 16-bit words.")
        return mix / FULL_SCALE
    raise InputError(
        f"{path} reaches {peak:.4g}, where full scale is 1. Scale it, or save it as 16 bits."
    )


def _check_format(path: Path, head: bytes) -> None:
    for kind in (kind for kind, mark in _UNREAD.items() if re.match(mark, head)):
        raise unread(path, path.suffix[1:] if path.suffix in UNREAD else kind)
    if path.suffix.lower() in UNREAD and not _READ.match(head):
        raise unread(path, path.suffix[1:])


def _stale_length_at(path: Path, head: bytes) -> int | None:
    """Where a WAV states its length, if sound goes on beyond it: the recorder never came back."""
    if not (found := re.match(rb"(?s)RIFF....WAVE.*?data(....)", head)):
        return None
    stated = int.from_bytes(found[1], "little")
    if (rest := path.stat().st_size - found.end() - stated) <= _CHUNK_HEAD:
        return None
    with path.open("rb") as file:
        file.seek(found.end() + stated)
        beyond = file.read(2**16)
    chunk = re.match(rb"(?s)\0?[A-Za-z_][\w ]{3}(....)", beyond)
    if (chunk and int.from_bytes(chunk[1], "little") <= rest) or re.match(rb"ID3|TAG", beyond):
        return None
    return found.start(1) if any(beyond) or not stated else None  # zeros only pad a file


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile  # loads a system library

    if not path.is_file():
        raise InputError(f"There is no recording {path}. Paths are relative to the table's folder.")
    with path.open("rb") as file:
        _check_format(path, head := file.read(2**12))
    content: Any = path
    try:
        if edge_impulse.is_sound(path):
            payload, content = edge_impulse.payload_of(str(path), path.read_bytes()), io.BytesIO()
            scaled = payload.values / FULL_SCALE
            soundfile.write(
                content, scaled, round(np.nan_to_num(payload.rate)), "FLOAT", format="WAV"
            )
            content.seek(0)
        elif (at := _stale_length_at(path, head)) is not None:
            with path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            struct.pack_into("<I", content, at, min(len(content) - at - 4, 2**32 - 2) // 2 * 2)
        with soundfile.SoundFile(content) as sound:
            if not MIN_RATE <= sound.samplerate <= MAX_RATE:
                raise InputError(
                    f"{path} has a sample rate of {sound.samplerate:,} Hz, "
                    f"outside {MIN_RATE:,} to {MAX_RATE:,}."
                )
            yield sound
    except (soundfile.SoundFileError, TypeError, OverflowError) as error:
        reason = getattr(error, "error_string", error)
        raise InputError(f"{path} cannot be read as a recording: {reason}") from None
