import numpy as np
import pytest
import soundfile

from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view.history import Signal
from eigenliquid.scripts.view.recorder import Recorder
from eigenliquid.scripts.view.takes import DELETED, Folder

SOUND = Signal(8000, ("sound",), True)


def take(value):
    return np.full((80, 1), value, np.int16)


def value_of(path):
    return soundfile.read(path, dtype="int16")[0][0]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside").mkdir()
    soundfile.write(tmp_path / "outside" / "0001.wav", take(9), 8000)
    folder = Folder(tmp_path / "takes")
    folder.save("yes", take(1), SOUND)
    yield folder
    assert files_in(tmp_path / "outside") == ["0001.wav"]
    assert value_of(tmp_path / "outside" / "0001.wav") == 9
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside", "takes"]


def test_no_take_is_replaced_or_lost_as_they_are_moved(folder):
    folder.save("no", take(2), SOUND)
    assert value_of(folder.relabel("no", "0001.wav", "yes")) == 2
    first = folder.delete("yes", "0001.wav").name
    assert folder.classes() == {"yes": 1}
    folder.save("yes", take(3), SOUND)
    second = folder.delete("yes", "0001.wav").name
    assert [value_of(folder.restore("yes", name)) for name in (first, second)] == [1, 3]
    assert sorted(value_of(folder.path / "yes" / name) for name in folder.takes("yes")) == [1, 2, 3]


@pytest.mark.parametrize(
    "name",
    [
        "",
        ".",
        "..",
        "../outside",
        "yes/..",
        "a\\b",
        "a\0",
        "a\n",
        DELETED,
        "x" * 300,
        "Test",
        "holdout",
        "link",
    ],
)
def test_a_class_is_a_plain_folder_that_train_takes_for_one(folder, name):
    (folder.path / "link").symlink_to("../outside")
    for call in (
        lambda: folder.save(name, take(2), SOUND),
        lambda: folder.relabel("yes", "0001.wav", name),
        lambda: folder.delete(name, "0001.wav"),
        lambda: folder.restore(name, "0001.wav"),
        lambda: folder.read(name, "0001.wav"),
    ):
        with pytest.raises(InputError):
            call()
    assert folder.classes() == {"yes": 1}


@pytest.mark.parametrize("file", ["../../outside/0001.wav", "link.wav", "", ".."])
def test_a_take_is_a_plain_file_in_its_class(folder, file):
    (folder.path / "yes" / "link.wav").symlink_to("../../outside/0001.wav")
    for call in (folder.read, folder.delete):
        with pytest.raises(InputError, match="no take"):
            call("yes", file)


def test_nothing_is_written_through_a_link(folder):
    (folder.path / "no").mkdir()
    (folder.path / "no" / "0001.wav").symlink_to("../../outside/new.wav")
    assert folder.save("no", take(2), SOUND).name == "0002.wav"
    assert folder.relabel("yes", "0001.wav", "no").name == "0001-2.wav"
    (folder.path / DELETED).symlink_to("../outside")
    with pytest.raises(InputError, match="link"):
        folder.delete("no", "0002.wav")


def test_a_class_that_is_there_may_have_any_name(folder):
    (folder.path / "<b>&[x]").mkdir()
    folder.relabel("yes", "0001.wav", "<b>&[x]")
    assert folder.classes() == {"<b>&[x]": 1}


def test_takes_follow_their_countdowns_and_start_again_after_a_break():
    saved, count = [], np.arange(100)[:, None]
    recorder = Recorder("yes", saved.append, 10, takes=2, seconds=1, countdown=0.5)
    recorder.feed(count[:3])
    assert recorder.fields()["countdown"] == 1
    recorder.feed(count[3:24])
    recorder.cut()
    recorder.feed(count[30:36])
    recorder.cut()  # with too little to keep
    recorder.feed(count[50:])
    assert [(each[0, 0], len(each)) for each in saved] == [(5, 10), (20, 4), (55, 10)]
    assert recorder.is_done
