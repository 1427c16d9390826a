"""Which folders of takes `train` reads as classes. Whatever records takes must know it too."""

import re
from pathlib import Path

from eigenliquid.model.support.errors import InputError

AMBIENT = "_background_noise_"  # as in Speech Commands; it is no class, but is for --ambient
AMBIENT_SPELLINGS = frozenset({AMBIENT, "_background_noise"})
ARCHIVE_CLUTTER = "__MACOSX"  # which is passed over

_PARTS = {
    "train": "train(ing)?",
    "test": "test(ing)?|hold_?out",
    "val": r"val(id(ation)?)?|dev|eval(uation)?",
}


def part_named(name: str) -> str | None:
    """The part of a split that a folder or a list is named as."""
    spelled = re.sub(r"(?i)[ _-]?(set|data|split|files|list)$", "", name)
    return next((p for p, words in _PARTS.items() if re.fullmatch(f"(?i){words}", spelled)), None)


def check_class_folder(folder: Path, name: str) -> None:
    """Refuse a new class in `folder` whose takes `train` would not read as that class.

    "train" and "valid" may be classes, unless all the folders are named as parts of a split.
    """
    if not re.fullmatch(r"\w([\w .+-]{0,62}[\w+-])?", name) or name == ARCHIVE_CLUTTER:
        raise InputError(f"A class is a folder, so {name!r} cannot be its name. Use a plain word.")
    others = {path.name for path in folder.glob("[!.]*/")} - {name, *AMBIENT_SPELLINGS}
    if (part := part_named(name)) == "test" or (part and others and all(map(part_named, others))):
        raise InputError(
            f"`train` would take a folder called {name!r} for a part of a split, and not for a "
            f"class. Use another name, or record classes to test on into {folder / 'test'}."
        )
