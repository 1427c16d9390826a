"""What a folder or a list means: its takes, each with its class, group, spans and side."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from eigenliquid.model.contract.class_folders import AMBIENT, AMBIENT_SPELLINGS, part_named
from eigenliquid.model.data.notices import listed, log
from eigenliquid.model.data.read import files, names, sensor_files
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.files import Take, stem_of, suffix_of
from eigenliquid.model.data.read.label_files import UNNAMED, read_labels
from eigenliquid.model.data.read.names import Names
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.data.tables import cells
from eigenliquid.model.support.errors import InputError

CLASS, GROUP = "class", "group"  # the columns that paths give

Labels = dict[Path, list[Take]]  # what each label file says


@dataclass(frozen=True)
class Layout:
    takes: list[Take]
    is_sound: bool
    label: str | None = None  # the column of classes
    weak: bool = False  # those are only the files' names, which yield to a column of labels
    passed: Sequence[Path] = ()  # other files
    meaning: str = ""
    verbatim: bool = False  # the columns come from the paths alone, and from no label file

    def sides(self) -> tuple[list[Take], list[Take]]:
        """The takes to train on and to test on. A validation part stands in for a test part."""
        held = "test" if any(take.part == "test" for take in self.takes) else "val"
        return [t for t in self.takes if t.part != held], [t for t in self.takes if t.part == held]


def layout_of(path: Path, expected: Expected) -> Layout | None:
    """The takes of a folder, of a list, or of a recording with timed labels."""
    if path.is_dir():
        return _of_folder(path, expected)
    if not path.is_file() or expected.table:
        return None
    return _of_list(path, expected) or _with_labels_beside(path, expected)


def alone(path: Path, expected: Expected) -> Layout:
    """One file, for what its name says."""
    return _named(path.parent, [Take(path)], expected, is_sound=False)


def takes_among(root: Path, found: Sequence[Path], is_sound: bool | None = None) -> Layout:
    """The sounds or the logs, whichever the folder mostly holds, with no labels yet."""
    sounds, logs = files.recordings_among(found)
    plain = [path for path in logs if not files.is_named_as_note(path)]
    sure = [path for path in plain if suffix_of(path) in files.READINGS]
    if is_sound is None:
        is_sound = len(sounds) >= max(1, len(sure), (len(plain) - len(sure)) / 2)
    if plain and len(plain) < len(logs) and not is_sound:
        shape, kept = _shape_of((sure or plain)[0]), set(plain)
        logs = [path for path in logs if path in kept or _shape_of(path) == shape]
    files.check_formats(root, found, sounds if is_sound else logs, is_sound)
    return Layout([*map(Take, sounds)] if is_sound else sensor_files.takes_of(logs, root), is_sound)


def _shape_of(path: Path) -> tuple[str, bytes]:
    """Recordings of one kind share a suffix and, if they are text, a first line but for digits."""
    with path.open("rb") as file:
        line = file.readline(2**12) * (path.suffix.lower() in {*files.LABELS, ".log", ".dat", ""})
    return path.suffix, re.sub(rb"[-+.e\d\s]", b"", line)


def _of_folder(root: Path, expected: Expected) -> Layout:
    found = files.under(root)
    noise = {path for path in found if AMBIENT_SPELLINGS & {*files.below(root, path)[:-1]}}
    if noise := noise if AMBIENT not in expected.words else set():
        log.info(f"{min(noise).parent} is no class. It is heard only if --ambient names it.")
    labels = _label_files([path for path in found if path not in noise], expected)
    layout = takes_among(root, [path for path in found if path not in noise and path not in labels])
    takes = _with_labels(root, layout.takes, labels)
    paths, parts = names.without_parts([files.below(root, take.path) for take in takes])
    if len({path[0] for path in paths if len(path) > 1}) > 1:  # loose files belong to no class
        loose = [len(p) == 1 and part == "train" for p, part in zip(paths, parts, strict=True)]
        takes = [take for take, out in zip(takes, loose, strict=True) if not out or take.columns]
    tops = {top for take in takes for top in files.below(root, take.path)[:1]}
    if "train" in map(part_named, tops):
        takes = [take for take in takes if take.path.parent != root]
    layout = _named(root, takes, expected, layout.is_sound)
    used = {p for take in layout.takes for p in (take.path, *take.sensors.values())}
    used |= {*labels, *noise}
    passed = [path for path in found if path not in used and path.with_suffix(".hea") not in used]
    return replace(layout, passed=passed)


def _of_list(path: Path, expected: Expected) -> Layout | None:
    """A list with timed labels, or with nothing but paths. Any other is a table, for --audio."""
    said = read_labels(path, expected, only_lists=True) or []
    bare = path.suffix == ".txt" and (expected.named or not expected.words)
    bare = bare and not any(take.columns for take in said)
    takes = _listed(path, said) if bare or any(take.timed for take in said) else []
    if not any(bare or take.timed for take in takes):
        return None
    return _named(path.parent, takes, expected, sound.is_named_as_sound(takes[0].path))


def _with_labels_beside(path: Path, expected: Expected) -> Layout | None:
    is_sound, near = sound.is_named_as_sound(path), sorted(path.parent.glob("*.*"))
    sole = is_sound and sum(each.suffix.lower() in sound.SUFFIXES for each in near) == 1
    for other in near:
        named = files.may_label(other, path) or (sole and files.is_named_as_labels(other.stem))
        found = named and other.is_file() and read_labels(other, expected, of_sound=is_sound)
        for take in found if found and len(found) == 1 else ():
            if take.timed and (is_sound or expected.signal or take.columns):
                layout = _named(path.parent, [replace(take, path=path)], expected, is_sound)
                return replace(layout, meaning=f"the classes are the timed labels of {other.name}")
    return None


def _label_files(found: Sequence[Path], expected: Expected) -> Labels:
    """Among logs, timed labels are looked for only where a file's name suggests them."""
    sounds, logs = files.recordings_among(found)
    suffixes, heard, labels = defaultdict(set), {*map(stem_of, sounds)}, Labels()
    for path in (*sounds, *logs):
        suffixes[stem_of(path)].add(path.suffix)
    for path in (p for p in found if p.suffix.lower() in files.LABELS and p.name[0] != "."):
        stem = files.labelled_stem(path)
        of_sound = stem in heard
        named = any(map(files.is_named_as_labels, (path.stem, path.parent.name)))
        has_namesake = stem != path.stem or bool(suffixes[stem] - {path.suffix})
        likely = named or has_namesake or 2 * len(sounds) >= len(logs)
        if entries := read_labels(path, expected, of_sound=of_sound, only_lists=not likely):
            labels[path] = entries
    # An empty file says that nothing happens only where others say that something does.
    timed = any(each.timed and each.columns for said in labels.values() for each in said)
    return {path: said for path, said in labels.items() if timed or said[0].path != UNNAMED}


def _with_labels(root: Path, takes: list[Take], labels: Labels) -> list[Take]:
    """Class folders outrank a list, unless it has times or is Edge Impulse's."""
    by_path, namesakes = {take.path: take for take in takes}, defaultdict(list)
    homes = defaultdict[Path, list[Path]](list)
    for take in takes:
        namesakes[stem_of(take.path)].append(take.path)
        homes[take.path if take.sensors and take.path.is_dir() else take.path.parent] += [take.path]
    classes = {f.name for f in homes if not (part_named(f.name) or re.search(r"\d", f.name))}
    classless = len(classes - {root.name}) < 2
    for path, said in labels.items():
        if said[0].path == UNNAMED:
            owners = _nearest(path, namesakes[files.labelled_stem(path)] or homes[path.parent])
            if said[0].columns and not owners and (classless or path.parent != root):
                raise InputError(f"{path} holds timed labels. Name it as its recording is named.")
            found = [replace(said[0], path=owner) for owner in owners]
        else:
            found = _listed(path, said)
        for take in (take for take in found if take.path in by_path):
            counts = take.timed or path.suffix == ".labels" or classless
            part = part_named(path.stem) or take.part
            labelled = replace(take if counts else Take(take.path), part=part)
            by_path[take.path] = by_path[take.path].labelled_as(labelled)
    return [*by_path.values()]


def _nearest(path: Path, takes: Sequence[Path]) -> list[Path]:
    """Of the takes that a label file may belong to, the nearest to it, if there is just one."""
    steps = [len(Path(os.path.relpath(take, path.parent)).parts) for take in takes]
    return [takes[steps.index(min(steps))]] if steps and steps.count(min(steps)) == 1 else []


def _listed(source: Path, said: Sequence[Take]) -> list[Take]:
    """A list gives paths from its own folder, or bare names of files in a folder near it."""
    takes = [replace(take, path=source.parent / take.path) for take in said]
    if not any(map(_is_there, takes)):
        around = [*files.under(source.parent.parent / "audio"), *files.under(source.parent)]
        sounds, logs = files.recordings_among(path for path in around if path != source)
        near = {key: each for each in (*logs, *sounds) for key in (each.name, each.stem)}
        takes = [replace(take, path=near.get(take.path.name, take.path)) for take in takes]
    there = [*filter(_is_there, takes)]
    if any(map(_is_cut_out, there[:50])):
        return [*map(_untimed, there)]
    if 0 < len(there) < len(takes):
        for take in (take for take in takes if take.timed and not _is_there(take)):
            raise InputError(f"There is no recording {take.path}, which {source} names.")
        log.info(f"{source} names {len(takes) - len(there):,} files that are not there.")
    return there


def _is_there(take: Take) -> bool:
    return os.path.isfile(take.path)  # noqa: PTH113, since Path raises for a name that is too long


def _is_cut_out(clip: Take) -> bool:
    """Whether its times only say where it lay in a longer recording, as UrbanSound's do."""
    if not (clip.timed and len(clip.timed.names) == 1 and sound.is_named_as_sound(clip.path)):
        return False
    start, end = clip.timed.times[0]
    return bool(start > 0.1 and abs(end - start - sound.seconds_in(clip.path)) < 0.05)


def _untimed(clip: Take) -> Take:
    named = zip(clip.columns, clip.timed.names[:1] if clip.timed else (), strict=False)
    return Take(clip.path, clip.columns | dict(named))


def _named(root: Path, takes: list[Take], expected: Expected, is_sound: bool) -> Layout:
    """Add to what label files say of each take what its path says."""
    relative = [files.below(root, take.path) for take in takes]
    paths, parts = _names_in(relative, root)
    pattern = re.compile(expected.name_pattern or "")
    label = next((name for name in pattern.groupindex if name.lower() in cells.LABEL_NAMES), None)
    asked = label or not pattern.groupindex.keys().isdisjoint(expected.labels)
    given = next((take.columns for take in takes if take.columns), {})
    known = {path[0] for path in paths} if asked or given else expected.words
    reading = names.read_names(paths, root.resolve().name, known, str(root))
    classes, weak = reading.classes, not (reading.by_folder or given or label)
    if weak:
        classes = _classes_by_name(classes, root, expected)
    marked = {name for name, take in zip(classes, takes, strict=True) if take.columns}
    title, named = label or next(iter(given), CLASS), []
    for at, take in enumerate(takes):
        in_class = len(paths[at]) > 1 and not (classes[at] in marked or names.is_group(classes[at]))
        if given and not (take.columns or take.timed or in_class):
            log.warning(f"Passed over {take.path}, which has no labels as the others have.")
            continue
        columns = _matched(pattern, take.path, "/".join(relative[at]))
        columns.setdefault(title, None if take.timed else classes[at])
        columns |= dict.fromkeys(given.keys() - {title}) | take.columns
        columns |= {GROUP: reading.groups[at]} if reading.groups and GROUP not in columns else {}
        named.append(replace(take, columns=columns, part=take.part or parts[at]))
    origin = "--name-pattern" if asked else "its labels" if given else None
    meaning = _meaning(takes, reading, origin)
    label = None if weak and expected.no_label else title
    return Layout(named, is_sound, label, weak, meaning=meaning, verbatim=not given)


def _names_in(relative: Sequence[Names], root: Path) -> tuple[list[Names], list[str]]:
    """Each take's folders and own name, and its part of a split."""
    own = root.resolve().name
    paths, parts = names.without_parts(
        [(*path[:-1], stem_of(Path(path[-1])) if path else own) for path in relative]
    )
    if all(len(path) == 2 and sensor_files.SENSOR.fullmatch(path[1]) for path in paths):
        paths = [path[:1] for path in paths]  # each folder is a take of one sensor
    return paths, parts


def _classes_by_name(classes: list[str], root: Path, expected: Expected) -> list[str]:
    """Those that only the files' names give."""
    if expected.one_class and not expected.words and names.names_no_class(classes):
        return [root.resolve().name] * len(classes)
    if len(set(classes)) > 1 and all(map(part_named, classes)):
        raise InputError(f"{root} holds the parts of a split. Give one as DATA, and one to --test.")
    return classes


def _matched(pattern: re.Pattern[str], path: Path, relative: str) -> dict[str, str | None]:
    spellings = (path.name, path.stem, relative)
    if not (found := next(filter(None, map(pattern.search, spellings)), None)):
        log.warning(f"--name-pattern does not match {path}.")
    return {name: found[name] if found else None for name in pattern.groupindex}


def _meaning(takes: Sequence[Take], reading: names.Reading, origin: str | None) -> str:
    kind = "the files of several sensors" if any(take.sensors for take in takes) else "a file"
    origin = origin or ("its subfolder" if reading.by_folder else "its name")
    groups = f"; {listed(sorted(set(reading.groups)), 4)} are groups" if reading.groups else ""
    return f"a take is {kind}, and its class comes from {origin}{groups}"
