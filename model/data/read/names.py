"""What the path of a recording says: its class, its person or session, and its side of a split."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from eigenliquid.model.contract.class_folders import part_named
from eigenliquid.model.data.read import vocabulary
from eigenliquid.model.data.tables import cells
from eigenliquid.model.support.errors import InputError

_PERSON = r"subj(ect)?|sub|person|participant|patient|user|volunteer|speaker|sess(ion)?|day"
_COUNT = r"take|trial|rep|run|sample|rec(ording)?|clip"
_GROUP = re.compile(rf"(?i)(({_PERSON})[ _-]?\d+|[psu][ _-]?\d\d+)")
_CLASS = re.compile(
    r"(?i)(class|label|category|gesture|activity|digit|fault|state|type|[cg])\W?_?\d+"
)
_NUMBERED = re.compile(rf"[^\W\d]*[ _-]?\d[-\d_ T:.]*|(?i:{_PERSON}|p)[ _-]?\d+[ _-].*")
# The first number that has no unit, as 800rpm has, begins what tells the takes of a class apart.
_UNIT = "rpm|k?hz|hp|k?g|lbs?|[cm]?m|mils?|db|bar|psi|deg|m?v|ma|k?w|nm|[km]ph|kmh|pct|percent|k|%"
_QUANTITY = rf"\d+(\.\d+)?({_UNIT}|[ _](?=\w\w)({_UNIT}))(?![^\W_])|\d+\.\d+(?=[ _-]\d)"
_TAKE = re.compile(
    rf"(?i)(?<=.)[ _(#-]+(?!{_QUANTITY})(({_COUNT}|{_PERSON})[ _-]?|[prstu](?=\d\d))?\d.*"
)
_DOT = re.compile(rf"(?i)((?:(?<![^\W_])(?:{_QUANTITY})|[^.])*)(\.?)")
_SETTING = r"[ _-](0|[1-9]\d{0,4})[A-Za-z]*[ _-]\D*(\d{1,3})"  # and then a take's number

Names = tuple[str, ...]  # a take's folders, and last its own name with no suffix


class Reading(NamedTuple):
    classes: list[str]
    groups: list[str] | None
    by_folder: bool  # the classes are the names of folders, and not of files


def without_parts(paths: Sequence[Names]) -> tuple[list[Names], list[str]]:
    """The paths less the folders of a split, and each one's part. A train can be a class too."""
    inside = defaultdict(set)
    for path in paths:
        for depth, folder in enumerate(path[:-1]):
            inside[path[:depth]].add(folder)
    parts: dict[Names, str] = {}
    for above, folders in inside.items():
        named = {folder: part_named(folder) for folder in folders}
        split = len(named) > 1 and all(named.values())
        for folder, part in named.items():
            if part and (split or part == "test" or (*above, folder) in inside):
                parts[(*above, folder)] = part
            elif part == "train" and "test" in named.values():
                raise InputError(
                    f"The folder {folder!r} could be a class or a part of a split. Give the "
                    "training data alone as DATA, and the rest to --test."
                )
    kept = [
        tuple(n for at, n in enumerate(p[:-1], 1) if p[:at] not in parts) + p[-1:] for p in paths
    ]
    sides = [[parts[p[:at]] for at in range(len(p)) if p[:at] in parts] for p in paths]
    return kept, [each[0] if each else "train" for each in sides]


def read_names(paths: Sequence[Names], root: str, known: Collection[str], source: str) -> Reading:
    """`known` are the classes of a model. `root` is the name of the folder that holds them all."""
    # An unpacked archive often holds the classes in one more folder.
    while all(len(p) > 2 and p[0] == paths[0][0] for p in paths) and paths[0][0] not in known:
        paths = [path[1:] for path in paths]
    groups: list[str] | None
    if _tops_are_groups(paths, known, source):
        groups, paths = [path[0] for path in paths], [*map(_below_top, paths)]
    else:
        groups = found if all(found := [_group_in(path) for path in paths]) else None
        if not known and all(len(path) > 2 for path in paths):
            _check_deep_names(paths, source)
    classes = [_class_of(path, root, known) for path in paths]
    by_folder = any(len(path) > 1 for path in paths)
    if not (by_folder or known):
        _check_settings([path[0] for path in paths], classes, source)
    return Reading(classes, groups, by_folder)


def class_in(name: str) -> str:
    """A file's name up to its take number, or up to the first dot as Edge Impulse has it."""
    stem, dot = _DOT.match(name).group(1, _DOT.groups)  # type: ignore[union-attr]
    bare = _TAKE.sub("", stem)
    return cells.clean(re.sub(r"(?<=\D)\d+$", "", stem) if bare == stem and not dot else bare)


def names_no_class(names: Collection[str]) -> bool:
    """Whether files are named only to tell them apart, as the takes of one class are."""
    counted = all(re.fullmatch(rf"(?i){_COUNT}|audio|\d*", name) for name in names)
    return counted or len(set(names)) > max(4, len(names) / 2)


def is_group(name: str) -> bool:
    return bool(_GROUP.fullmatch(name))


def is_class(name: str) -> bool:
    return bool(_CLASS.fullmatch(name))


def _class_of(path: Names, root: str, known: Collection[str]) -> str:
    *folders, stem = map(cells.clean, path)
    choices = folders or [stem, class_in(stem), cells.clean(root)]
    return next((name for name in choices if name in known), choices[0 if folders else 1])


def _group_in(path: Names) -> str:
    words = (word for name in path[len(path) > 1 :] for word in [name, *re.split(r"[ _.-]", name)])
    return next(filter(is_group, words), "")


def _tops_are_groups(paths: Sequence[Names], known: Collection[str], source: str) -> bool:
    """Numbered folders in which the same names recur are people or sessions."""
    tops = {path[0] for path in paths}
    if not all(len(path) > 1 for path in paths):
        return False
    numbered = all(map(_NUMBERED.fullmatch, tops))
    if known and not tops.isdisjoint(known):
        return False
    homes = defaultdict(set)
    for path in paths:
        name, *deeper = _below_top(path)
        homes[name if deeper else class_in(name)].add(path[0])
    if known:
        return not homes.keys().isdisjoint(known)
    recur = [name for name in homes if len(homes[name]) > 1 and not is_group(name)]
    kinds = {re.sub(r"\d", "", name) for name in recur}  # take1 and take2 are only counted
    counted = len(kinds) < 2 and not (all(map(is_group, tops)) and all(map(is_class, recur)))
    if counted or not recur or 2 * len(recur) < len(homes) or all(map(is_class, tops)):
        return False
    if numbered and not any(re.fullmatch(r"\d", top) for top in tops):  # as classes often are
        return True
    if numbered or may_be_occasions(tops, recur):
        raise _two_readings(source, min(tops), recur[0], "(?P<group>[^/]+)/")
    return False


def _check_deep_names(paths: Sequence[Names], source: str) -> None:
    """In ann/trial1/walk, the class may be in the file's name."""
    tops, homes = {path[0] for path in paths}, defaultdict(set)
    for path in paths:
        homes[class_in(path[-1])].add(path[0])
    recur = [name for name in homes if len(homes[name]) > 1 and not re.search(r"\d", name)]
    if len(recur) < max(2, len(homes) / 2):
        return
    if all(map(is_group, tops)) or may_be_occasions(tops, recur):
        raise _two_readings(source, min(tops), recur[0], "(?P<group>[^/]+)/.*/")


def _two_readings(source: str, folder: str, name: str, above_name: str) -> InputError:
    return InputError(
        f"The classes of {source} could be its folders, such as {folder!r}, or names such as "
        f"{name!r}, which recur in them. Give --name-pattern '^(?P<class>[^/]+)/' for the "
        f"folders, or for the names --name-pattern '{above_name}(?P<class>[^\\d_./]+)'."
    )


def may_be_occasions(folders: Collection[str], recurring: Collection[str]) -> bool:
    """Named folders are classes, unless the words point the other way, as in ann/walk_1."""
    if all(re.match(rf"(?i)({_PERSON})[ _-]", folder) for folder in folders):
        return True
    if vocabulary.speak_of_classes(folders) or vocabulary.are_occasions(recurring):
        return False
    classes = [name for name in recurring if vocabulary.speak_of_classes([name])]
    return vocabulary.are_occasions(folders) or 2 * len(classes) > len(recurring)


def _below_top(path: Names) -> Names:
    """A file's name often repeats that of its person's folder."""
    top, number = re.escape(path[0]), "".join(re.findall(r"[1-9]\d*", path[0])[:1])
    short = rf"(?i:{_PERSON}|[psu])?0*{number}[ _.-](?=\D)"
    repeat = rf"^{top}[ _.-]|^{short}|[ _-]{top}(?![^\W_])"
    return (*path[1:-1], re.sub(repeat, "", path[-1], count=1) if path[0][1:] else path[-1])


def _check_settings(stems: Sequence[str], classes: Sequence[str], source: str) -> None:
    """In fan_800_1 and fan_1600_1, the first number may set two classes apart."""
    numbers = defaultdict(list)
    for stem, name in zip(stems, classes, strict=True):
        if found := re.fullmatch(_SETTING, stem.removeprefix(name)):
            numbers[name].append((int(found[1]), found[2]))
    for name, each in numbers.items():
        distinct, takes = sorted({first for first, _ in each}), {take for _, take in each}
        if (
            len(distinct) > 1
            and len(takes) < len(each)
            and distinct[-1] - distinct[0] > 4 * len(distinct)
        ):
            raise InputError(
                f"In {source}, {name!r} with {distinct[0]} and with {distinct[-1]} could be one "
                "class or two. Give --name-pattern '(?P<class>.+)[ _-]' to part them, or "
                "--name-pattern '(?P<class>\\D+)[ _-]' to join them."
            )
