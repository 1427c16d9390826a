"""Takes that are recorded under a name are read back as that class, or the name is refused."""

import numpy as np
import pytest

from eigenliquid.boards.driver.takes import save_take
from eigenliquid.model import InputError
from eigenliquid.model.contract.class_folders import AMBIENT, check_class_folder
from helpers.tables import classes, split_of


def record(folder, name, channels="xyz", is_sound=False):
    check_class_folder(folder, name)
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(3):
        readings = rng.integers(0, 900, (800 if is_sound else 20, len(channels)), np.int16)
        save_take(folder / name, readings, 8000 if is_sound else 100, channels, is_sound)


@pytest.mark.parametrize("sensor", [("xyz", False), ("xy", False), ("x", False), ("x", True)])
@pytest.mark.parametrize(
    "names",
    [
        ("bus", "train"),
        ("valid", "invalid"),
        ("walk", "null", "NA", "nan"),
        ("1", "2", "missing"),
        ("events", "labels", "notes"),
        ("acc", "gyro"),
        ("wrist", "ankle"),
        ("user1", "user2"),
        ("a.csv", "b.wav"),
    ],
    ids=" ".join,
)
def test_each_take_is_read_as_its_class(names, sensor, tmp_path):
    for name in names:
        record(tmp_path, name, *sensor)
    assert sorted(classes(split_of(tmp_path, holdout=0).train)) == sorted(3 * names)


@pytest.mark.parametrize(
    "names",
    [["test"], ["walk", "Hold_out data"], ["train", AMBIENT, "val"], ["dev", "eval"], ["__MACOSX"]],
)
def test_a_name_that_would_be_no_class_is_refused(names, tmp_path):
    for name in names[:-1]:
        record(tmp_path, name)
    with pytest.raises(InputError, match=names[-1]):
        record(tmp_path, names[-1])
