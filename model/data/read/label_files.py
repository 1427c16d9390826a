"""Files that label recordings: label tracks, lists of files, and Edge Impulse's."""

import csv
import glob
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from eigenliquid.model.contract.class_folders import part_named
from eigenliquid.model.data.notices import listed
from eigenliquid.model.data.read import files
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.files import Take
from eigenliquid.model.data.read.heading import usual_width
from eigenliquid.model.data.read.separators import likely_separator
from eigenliquid.model.data.signals.clock import seconds_of, unit_in
from eigenliquid.model.data.tables import cells
from eigenliquid.model.data.tables.timed_labels import Label, TimedLabels
from eigenliquid.model.support.atomic import SCORES
from eigenliquid.model.support.errors import InputError

_MOST_BYTES = 2**26
_HEAD_BYTES = 2**12
_MOST_COLUMNS = 12  # of a list; a wider table holds features
_TIME = re.compile(
    r"-?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?( ?s)?"
    r"|([-\d]{10}[ T])?\d+(:\d\d){1,2}([.,]\d+)?(Z|[-+]\d\d:?\d\d)?"
)
# Words of a column's name, the likeliest first.
_START = (r"t?(start|onset|begin)\w*|from|tmin",)
_END = (r"t?(end|offset|stop|finish)\w*|to|until|tmax",)
_DURATION = ("dur(ation)?|length",)
_FILE = (r"\w*(file(name)?|path)|fname|recording|audio|wav|clip|segment",)
_FILE_WORDS = (b"file", b"path", b"fname", b"recording", b"audio", b"wav", b"clip", b"segment")
_SUFFIX = re.compile(rb"\.[a-z]")
_CLASS = ("labels?", "class(name)?", "event", "annotation|activity|category|tag", "name|text|type")

UNNAMED = Path()  # the recording of a label file that names none

Row = tuple[int, list[str]]  # with the number of its line


class _Roles(NamedTuple):
    """The place of each column that a file has."""

    file: int | None
    start: int | None
    end: int | None
    duration: int | None


def read_labels(
    path: Path, expected: Expected, *, of_sound: bool = False, only_lists: bool = False
) -> list[Take] | None:
    """The takes that it speaks of, with their paths as written. None if it holds no labels."""
    if path.suffix.lower() not in files.LABELS or path.stat().st_size > _MOST_BYTES:
        return None
    with path.open("rb") as file:
        opening = file.read(_HEAD_BYTES)
    if opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and path.suffix == ".labels":
        return list(_edge_impulse(path))
    if re.match(SCORES.signature, opening):  # `detect` wrote it, perhaps beside its recording
        return None
    # Most files of a large folder are readings, so look at their letters before anything slower.
    letters = opening.translate(None, b"\0").lower()
    if only_lists and not (any(word in letters for word in _FILE_WORDS) or _SUFFIX.search(letters)):
        return None
    head = _text_of(opening, expected)
    if not head.strip():
        return [Take(UNNAMED, timed=TimedLabels.of([]))]
    try:
        roles = (grid := _Grid(head)).roles(of_sound)
        if not roles or (only_lists and not grid.lists_recordings(roles, path.parent)):
            return None
        grid = _Grid(_text_of(path.read_bytes(), expected))
    except csv.Error:
        return None
    label = grid.class_column(path, roles, expected.labels)
    if roles.start is None and label is None and grid.width > 1:
        return None
    return _takes(path, grid, roles, label)


def _text_of(content: bytes, expected: Expected) -> str:
    encoding = files.encoding_of(content or b" ", expected.dialect)
    return content.decode(encoding or "ascii", "replace")


class _Grid:
    """A small table. Its rows start with the first that holds a time or a recording's name."""

    def __init__(self, text: str) -> None:
        # Audacity puts a label's frequencies on a line that starts with a backslash.
        text = "\n".join(re.sub(r"^(\\\t.*|```.*|#\s+)", "", line) for line in text.splitlines())
        separator = likely_separator(text)
        found = separator.records(separator.rewrite(text), single_lines=True)
        rows = [(line, [*map(cells.clean, row)]) for line, row in found if "".join(row).strip()]
        for _, row in rows if separator.is_white_space else ():
            if len(row) > 3 and all(map(_TIME.fullmatch, row[:2])) and row[-1].isalpha():
                row[2:] = [" ".join(row[2:])]  # a class of several words
        self.width = usual_width([row for _, row in rows] or [[]])
        data = (
            at
            for at, (_, row) in enumerate(rows)
            if any(map(files.names_recording, row))
            or (any(map(_TIME.fullmatch, row)) and len(row) >= self.width)
        )
        first = next(data, 1)
        above = [row for _, row in rows[:first] if self.width - 1 <= len(row) <= self.width + 1]
        self.titles = max(above, key=lambda row: len(set(row)), default=[])
        self.width = max(self.width, len(self.titles))
        self.rows: list[Row] = [
            (line, row + [""] * self.width) for line, row in rows[first:] if row != self.titles
        ]
        self.times = self._mostly(_TIME.fullmatch)
        self.words = self._mostly(lambda cell: not _TIME.fullmatch(cell))

    def _mostly(self, test: Callable[[str], Any]) -> list[int]:
        """The columns most of whose filled cells pass."""
        passes = ([bool(test(cell)) for cell in self._head(at)] for at in range(self.width))
        return [at for at, own in enumerate(passes) if 2 * sum(own) > len(own)]

    def _head(self, at: int) -> list[str]:
        return [row[at] for _, row in self.rows[:200] if row[at]]

    def title(self, at: int | None) -> str:
        return self.titles[at] if at is not None and at < len(self.titles) else ""

    def _titled(self, patterns: Sequence[str], among: Sequence[int]) -> int | None:
        words = {at: cells.words_of(self.title(at)) for at in among}
        found = (at for p in patterns for at in among if any(re.fullmatch(p, w) for w in words[at]))
        return next(found, None)

    def roles(self, of_sound: bool) -> _Roles | None:
        """By the columns' names, or else by their places. None if these are no labels."""
        named = self._mostly(files.names_recording)
        file = named[0] if named else self._titled(_FILE, self.words)
        times = self.times if self.rows else [*range(self.width)]
        start = self._titled(_START, times)
        if start is None and file is None and self._titled(_CLASS[:3], self.words) is not None:
            start = self._titled(["t|time|timestamp"], times)
        later = [at for at in times if at != start]
        end, duration = self._titled(_END, later), self._titled(_DURATION, later)
        points = len(times) == 1 and self.width == 2 + (file is not None)
        if start is not None and (end is not None or duration is not None or points):
            return _Roles(file, start, end, duration)
        if file is None:
            return self._placed(None, of_sound)
        fractions = set(self._mostly(lambda cell: not cell.isdecimal())) & set(times)
        if fractions and not self.titles and (placed := self._placed(file, of_sound)):
            return placed
        once_each = 2 * len(set(self._head(file))) > len(self._head(file))  # unlike in a log
        return _Roles(file, None, None, None) if once_each else None

    def _placed(self, file: int | None, of_sound: bool) -> _Roles | None:
        """A start and an end side by side. Unless it is named after a sound, it could be data."""
        if len(self.times) == 1 and self.width == 2 and of_sound and file is None:
            return _Roles(None, self.times[0], None, None)
        if len(self.times) < 2 or (start := self.times[0]) + 1 != self.times[1]:
            return None
        pairs = [[*map(_seconds, row[start : start + 2])] for _, row in self.rows[:200]]
        in_order = sum(0 <= a <= b for a, b in pairs) >= 0.75 * len(pairs)
        words = [at for at in self.words if at != file]
        if file is not None:
            fits = bool(words) and in_order
        elif of_sound:
            fits = bool(words) or self.times[2:] in ([], self._mostly(str.isdecimal)[-1:])
        else:
            fits = in_order and self.width <= 3 and bool(words or not self.titles)
            fits = fits and (len(self.times) == 2 or self.times[2] in self._mostly(str.isdecimal))
        return _Roles(file, start, start + 1, None) if fits else None

    def lists_recordings(self, roles: _Roles, folder: Path) -> bool:
        """A table of features may have such columns too, so a bare name must be that of a file."""
        if roles.file is None or self.width > _MOST_COLUMNS:
            return False
        name = self._head(roles.file)[0]
        places = (f"{top}{glob.escape(_path(name).name)}.*" for top in ("", "*/", "../audio/"))
        return files.names_recording(name) or any(any(folder.glob(each)) for each in places)

    def class_column(self, path: Path, roles: _Roles, wanted: Collection[str]) -> int | None:
        spare = [at for at in sorted(self.times + self.words) if at not in roles]
        words = [at for at in spare if at in self.words and self.title(at) != "View"]  # Raven's
        if not self.titles:  # DCASE has the scene before the times, and the source last
            after = [at for at in words if at > (roles.start or 0)]
            return next(iter(after or words or spare), None)
        asked = [at for at in spare if cells.loosely(self.title(at)) in map(cells.loosely, wanted)]
        named = [at for at in spare if not re.search(r"(?i)id$", self.title(at))]
        for at in (*asked, self._titled(_CLASS, named), self._titled(_CLASS[:2], spare)):
            if at is not None:
                return at
        if roles.start is not None and len(words) > 1:
            choice = listed([repr(self.title(at)) for at in words])
            raise InputError(f"The class in {path} could be {choice}. Choose with --label.")
        choices = words or spare * (len(spare) == 1)
        return choices[0] if choices and roles.start is not None else None


def _takes(path: Path, grid: _Grid, roles: _Roles, label: int | None) -> list[Take]:
    title = grid.title(label) or "class"
    others = [at for at in range(grid.width) if at not in (*roles, label) and grid.title(at)]
    counts = re.search(r"(?i)sample|row|index|idx|frame|reading", grid.title(roles.start))
    units = [None if counts else unit_in(grid.title(at)) for at in roles[1:]]
    spans: dict[str, list[Label]] = defaultdict(list)
    columns: dict[str, dict[str, str | None]] = {} if grid.rows else {"": {}}
    for line, row in grid.rows:
        place = f"line {line:,} of {path}"
        if any(row[grid.width :]):
            raise InputError(f"There are too many fields in {place}. Look for a stray separator.")
        file, *times, name = ("" if at is None else row[at] for at in (*roles, label))
        columns.setdefault(file, {title: None} | {grid.title(at): row[at] for at in others})
        if roles.start is None:
            columns[file] = {} if label is None else columns[file] | {title: name}
        elif any(times) or name:  # a list may name a recording in which nothing happens
            for cell in (c for c in (times[0], *filter(None, times)) if np.isnan(_seconds(c))):
                raise InputError(f"There is {cell!r} in {place}, where a time should be.")
            units[0] = 1.0 if ":" in times[0] else units[0]
            start, end, length = (
                _seconds(cell) * (1 if ":" in cell else unit or units[0] or 1)
                for cell, unit in zip(times, units, strict=True)
            )
            end = end if times[1] else start + length if times[2] else start
            spans[file].append(Label(start, end, name, place))
    unit: Any = "readings" if counts else "seconds" if units[0] else None
    timed = {file: TimedLabels.of(spans[file], unit) for file in columns if roles.start is not None}
    return [Take(_path(file), own, timed.get(file)) for file, own in columns.items()]


def _path(name: str) -> Path:
    return Path(name.replace("\\", "/"))


def _seconds(cell: str) -> float:
    """NaN if it is no time."""
    if not _TIME.fullmatch(cell):
        return np.nan
    if ":" not in cell:
        return float(cell.replace(",", ".").removesuffix("s"))
    return float(seconds_of(pa.array(["0:" * (cell.count(":") == 1) + cell]))[0])


def _edge_impulse(path: Path) -> Iterator[Take]:
    try:
        stored = json.loads(path.read_bytes())
        json.dumps(stored, ensure_ascii=False).encode()  # JSON can spell half a character
        timed = stored.get("structuredLabels", {}).items()
        for file in stored.get("files") or [{"path": p, "label": {"labels": s}} for p, s in timed]:
            label, name = file.get("label") or {}, str(file["path"])
            about = {"class": label.get("label")} | (file.get("metadata") or {})
            columns = {key: None if value is None else str(value) for key, value in about.items()}
            spans = [
                Label(s["startIndex"], s["endIndex"] + 1, s["label"], f"{path} for {name} ({at})")
                for at, s in enumerate(label.get("labels") or (), 1)
            ]
            labels = TimedLabels.of(spans, "readings or ms") if spans else None
            yield Take(_path(name), columns, labels, part_named(str(file.get("category"))))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is damaged, or holds no labels of Edge Impulse's.") from None
