"""What a file is before it is read: a take, labels or a note, and in which encoding."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import chardet

from eigenliquid.model.contract.class_folders import ARCHIVE_CLUTTER
from eigenliquid.model.data.notices import listed
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.data.tables.timed_labels import TimedLabels
from eigenliquid.model.support.errors import InputError

READINGS = {".csv", ".tsv", ".npy", ".mat", ".lvm", ".parquet", ".xlsx", ".cbor", ".hea"}
MAYBE_READINGS = {".txt", ".log", ".dat", ".data", ".json", ""}  # or notes and settings
LABELS = {".txt", ".csv", ".tsv", ".lab", ".ann", ".label", ".labels"}
RECORDINGS = sound.SUFFIXES | READINGS | MAYBE_READINGS
_UNREAD = {".h5", ".hdf5", ".tdms", ".edf", ".bdf", ".xls", ".ods", ".raw", ".pcm"}
PADDING = "\0\x1a"  # after a text: the rest of a preallocated log, or DOS's end of file

_LABELS = r"labels?([ _-]?track)?|annotations?|events|markers?|segments|(table\.\d+\.)?selections"
_NOTES = r"read_?me|licen[sc]e|info|meta(data)?|notes?|index|\w+_list"
# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@dataclass(frozen=True)
class Take:
    """A recording that is yet to be read, and what its path and its labels say of it."""

    path: Path  # its file, or what stands for the files of its sensors
    columns: dict[str, str | None] = field(default_factory=dict)  # a label file's class is first
    timed: TimedLabels | None = None
    part: str | None = None  # of a split
    sensors: dict[str, Path] = field(default_factory=dict)

    def labelled_as(self, other: Self) -> Self:
        columns, timed = other.columns or self.columns, other.timed or self.timed
        return replace(self, columns=columns, timed=timed, part=other.part or self.part)


def encoding_of(head: bytes, dialect: Dialect) -> str | None:
    """None if these bytes are no text."""
    if dialect.encoding:
        return dialect.encoding
    head = head.rstrip(PADDING.encode()) or head
    name = chardet.detect(head, max_bytes=len(head), include_encodings=_ENCODINGS)["encoding"]
    return "utf-8" if name == "ascii" else name  # a long text may go on in more than its head


def suffix_of(path: Path) -> str:
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122, for speed


def stem_of(path: Path) -> str:
    return os.path.splitext(path.name.removesuffix(".gz"))[0]  # noqa: PTH122, for speed


def below(root: Path, path: Path) -> tuple[str, ...]:
    """The names that lead from a folder to a path."""
    if path.parts[: (depth := len(root.parts))] == root.parts and ".." not in path.parts and depth:
        return path.parts[depth:]
    return Path(os.path.relpath(path, root)).parts


def names_recording(text: str) -> bool:
    return os.path.splitext(text.lower().removesuffix(".gz"))[1] in RECORDINGS - {""}  # noqa: PTH122


def under(root: Path) -> list[Path]:
    files, seen = [], set()
    for parent, folders, found in os.walk(root, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [name for name in folders if name[0] != "." and name != ARCHIVE_CLUTTER]
        if real in seen:  # a link leads back
            folders.clear()
            continue
        seen.add(real)
        files += [Path(parent, name) for name in found]
    return sorted(files)


def recordings_among(files: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The sounds, and the files that may be logs. A WFDB header stands for its namesakes."""
    files = [path for path in files if path.name[0] != "." and path.is_file()]
    if headed := {path.with_suffix("") for path in files if path.suffix == ".hea"}:
        files = [p for p in files if p.suffix == ".hea" or p.with_suffix("") not in headed]
    sounds = dict.fromkeys(filter(sound.is_named_as_sound, files))
    return [*sounds], [p for p in files if p not in sounds and suffix_of(p) in RECORDINGS]


def is_named_as_labels(name: str) -> bool:
    return bool(re.fullmatch(rf"(?i)({_LABELS}) ?\d*", name))


def is_named_as_note(path: Path) -> bool:
    """It may be a recording all the same, such as one of an index finger."""
    return is_named_as_labels(stem := stem_of(path)) or bool(re.fullmatch(f"(?i){_NOTES}", stem))


def labelled_stem(path: Path) -> str:
    """That of the recording which a label file would belong to."""
    stem = re.sub(rf"(?i)[ ._-]({_LABELS}|gt)$|^({_LABELS})[_-]", "", path.stem, count=1)
    return stem_of(Path(stem)) if names_recording(stem) else stem


def may_label(path: Path, recording: Path) -> bool:
    suits = path.suffix.lower() in LABELS and path != recording
    return suits and labelled_stem(path) == stem_of(recording)


def check_formats(
    root: Path, files: Sequence[Path], chosen: Sequence[Path], is_sound: bool
) -> None:
    """Recordings in a format that is not read must not be taken for notes, and vanish."""
    homes, converted = {p.parent for p in chosen}, {p.with_suffix("") for p in chosen}
    for path in (path for path in files if path.name[0] != "."):
        alone = path.parent not in homes and (path.parent != root or not chosen)
        if suffix_of(path) in sound.UNREAD and (alone or is_sound):
            if path.with_suffix("") not in converted:
                raise sound.unread(path, suffix_of(path)[1:])
        elif suffix_of(path) in _UNREAD and alone:
            raise InputError(
                f"{path} is a {suffix_of(path)} file, which is not read in a folder. Save each "
                "recording as CSV, .npy or WAV."
            )
    if not chosen:
        others = Counter(filter(None, map(suffix_of, files)))
        raise InputError(
            f"{root} is a folder with no recordings: delimited text, sound, .npy, .mat, .lvm, "
            f"WFDB or Edge Impulse's files.{f' It has {listed([*others])} files.' * bool(others)}"
        )
