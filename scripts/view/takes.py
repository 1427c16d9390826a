"""`Folder`: the one place where the page writes. It holds class folders that `train` reads."""

import os
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from eigenliquid.boards.driver.takes import save_take
from eigenliquid.model.contract.class_folders import check_class_folder
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.estimators.model_file import Model, save_model
from eigenliquid.model.support.atomic import check_writable
from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view.history import Signal

DELETED = ".deleted"  # `train` passes over hidden folders

_SUFFIXES = {*sound.SUFFIXES, ".csv"}
_MOST_SECONDS = 60  # of a take, to play or draw


class Folder:
    """It follows no symbolic link and replaces no file. A take is named by its class and file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def classes(self) -> dict[str, int]:
        """With the number of takes in each."""
        found = self.path.iterdir() if self.path.is_dir() else ()
        names = sorted(p.name for p in found if p.name[0] != "." and _is_plain_folder(p))
        return {name: size for name in names if (size := len(_takes_in(self.path / name)))}

    def takes(self, name: str) -> dict[str, float]:
        """With the time of each, since a name may come to mean another take."""
        folder = self._class_folder(name)
        return {file: (folder / file).stat().st_mtime for file in _takes_in(folder)}

    def check(self, name: str) -> None:
        """Before a take is recorded."""
        check_writable(self._class_folder(name))

    def save(self, name: str, readings: Any, signal: Signal) -> Path:
        folder = self._class_folder(name)
        return save_take(folder, readings, signal.rate, signal.channels, signal.is_sound)

    def read(self, name: str, file: str) -> tuple[Any, int | None]:
        """The start of a take as (readings, channels), and its rate if it is sound."""
        path = _take(self._class_folder(name), file)
        if path.suffix.lower() == ".csv":
            import pandas as pd

            try:
                table = pd.read_csv(path, nrows=100_000).drop(columns="time_s", errors="ignore")
            except ValueError as error:
                raise InputError(f"{path} cannot be read: {error}") from None
            return np.nan_to_num(table.select_dtypes("number").to_numpy(float)), None
        rate = sound.size_of(path)[1]
        return next(sound.words(path, rate, block_s=_MOST_SECONDS)), rate

    def relabel(self, name: str, file: str, to: str) -> Path:
        return _move(_take(self._class_folder(name), file), self._class_folder(to))

    def delete(self, name: str, file: str) -> Path:
        return _move(_take(self._class_folder(name), file), self._deleted(name))

    def restore(self, name: str, file: str) -> Path:
        """`file` is the name that `delete` gave it."""
        return _move(_take(self._deleted(name), file), self._class_folder(name))

    def save_model(self, model: Model, stem: str) -> Path:
        check_writable(self.path)
        path = _claim(self.path, stem, ".npz")
        try:
            save_model(model, path)
        except BaseException:
            path.unlink()
            raise
        return path

    def _class_folder(self, name: str) -> Path:
        if not (_is_plain_name(name) and os.path.isdir(self.path / name)):  # noqa: PTH112 - never raises
            check_class_folder(self.path, name)
        return _inside(self.path, name)

    def _deleted(self, name: str) -> Path:
        return _inside(_inside(self.path, DELETED), self._class_folder(name).name)


def _is_plain_name(name: str) -> bool:
    return name == Path(name).name and name[:1] not in ("", ".") and "\0" not in name


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if path.is_symlink() or path.is_file():
        raise InputError(f"{path} is a link or a file, and takes go only into plain folders.")
    return path


def _takes_in(folder: Path) -> list[str]:
    found = (p for p in folder.glob("[!.]*") if p.suffix.lower() in _SUFFIXES)
    return sorted(path.name for path in found if path.is_file() and not path.is_symlink())


def _take(folder: Path, file: str) -> Path:
    if file not in _takes_in(folder):
        raise InputError(f"There is no take {file!r} in {folder}.")
    return folder / file


def _claim(folder: Path, stem: str, suffix: str) -> Path:
    """A new empty file: STEM, or else STEM-2 and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path
    raise AssertionError


def _move(path: Path, folder: Path) -> Path:
    if folder == path.parent:
        return path
    return path.replace(_claim(folder, path.stem, path.suffix))
