"""What a folder means."""

import numpy as np
import pandas as pd
import pytest
import wfdb

from eigenliquid.model import InputError
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.read import read_table, small_files
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.sources import is_data
from eigenliquid.model.data.samples.ambient import list_ambient
from helpers.tables import cases, classes, read_like, split_of

KINDS = ("sit", "walk")
BY_NAME = r"(?P<group>[^/]+)/(?P<class>[^\d_./]+)"


@pytest.fixture
def folder(save, tmp_path):
    """Each file's readings start with its number, in the order given."""

    def write(*paths):
        for at, path in enumerate(paths):
            save(f"x,y\n{at},0.5\n7.5,2\n1,{at % 3}\n3,1\n", path)
        return tmp_path

    return write


def each(form, takes=(1, 2), kinds=KINDS):
    return [form.format(kind=kind, at=at) for kind in kinds for at in takes]


def numbers(part):
    return sorted(case[0][0] for case in cases(part.samples))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("{kind}/{at}.csv", "test/{kind}/{at}.csv"),
        ("{kind}/{at}.csv", "Testing/{kind}_{at}.csv"),
        ("training/{kind}.{at}a.csv", "testing/{kind}.{at}b.csv"),
        ("all/train_set/{kind}/{at}.csv", "all/val_set/{kind}/{at}.csv"),
        ("{kind}/train/{at}.csv", "{kind}/test/{at}.csv"),
    ],
)
def test_a_folders_own_split_is_used(train, test, folder):
    split = split_of(folder(*each(train), *each(test, [3]), *["loose.csv"] * ("all/" not in train)))
    assert (numbers(split.train), numbers(split.test)) == ([0, 1, 2, 3], [4, 5])
    assert split.test.classes == (KINDS,) == (tuple(classes(split.test)),)


@pytest.mark.parametrize(("name", "given"), [("testing_list.txt", False), ("mine.txt", True)])
def test_listed_takes_are_tested_and_not_trained_on(name, given, folder, save):
    root = folder(*each("{kind}/{at}.csv"), "_background_noise_/hum.csv")
    listing = save("gone/1.csv\r\nsit/2.csv\r\nwalk\\1.csv\r\n", name)
    split = split_of(root, test=str(listing) if given else None)
    assert (numbers(split.train), numbers(split.test)) == ([0, 3], [1, 2])


def test_a_train_may_be_a_class_but_a_test_is_none(folder):
    for root, other in (("a", "train"), ("b", "tram")):
        paths = each(root + "/{kind}/{at}.csv", kinds=("bus", other))
        folder(*paths, *[f"{root}/test/1.csv"] * (other == "tram"))
        assert split_of(folder() / root).train.classes == (("bus", other),)
    with pytest.raises(InputError, match="could be a class or"):
        split_of(folder("a/test/1.csv") / "a")


@pytest.mark.parametrize(
    "form",
    [
        "P0{at}/{kind}_R01.csv",
        "0{at}/0{at}_{kind}.csv",
        "P{at}_ann/{kind}.csv",
        "subject{at}/s{at}_{kind}.csv",
        "day {at}/{kind}/a.csv",
        "{kind}/user{at}/a.csv",
    ],
)
def test_numbered_folders_in_which_names_recur_are_groups(form, folder):
    split = split_of(folder(*each(form, (1, 2, 3))))
    assert (split.how, len(split.held_groups), *classes(split.test)) == ("whole groups", 1, *KINDS)


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("{kind}_{at}.csv", ("fan_1600rpm", "fan_800rpm")),
        ("{kind}_{at}.csv", ("pump_0.5hp", "pump_1.5hp")),
        ("{kind}.3f{at}.csv", ("index", "info", "label", "note")),
        ("{kind}_{at}nd.csv", KINDS),
        ("{kind}.csv", ("index", "thumb")),
        ("{kind}/take{at}.csv", ("1", "2")),
        ("{kind}/p{at}/1.csv", ("a01", "a02")),
        ("{kind}_{at}/Accelerometer.csv", KINDS),
        ("{kind}/{at}.csv", ("class1", "class2")),
        ("{kind}/imu{at}.csv", KINDS),
    ],
)
def test_no_class_is_lost(form, names, folder):
    root = folder(*each(form, kinds=names))
    assert split_of(root, holdout=0).train.classes == (names,)


@pytest.mark.parametrize(
    ("paths", "pattern", "names"),
    [
        (each("{kind}_{at}.csv", kinds=("a_800", "a_90")), "(?P<class>.+)[ _-]", ("a_800", "a_90")),
        (each("{at}/{kind}_1.csv", (0, 1)), "^(?P<class>[^/]+)/", ("0", "1")),
        (each("{at}/{kind}_1.csv", ("oksana", "tariq")), BY_NAME, KINDS),
        (each("subject_{at}/{kind}.csv", "AB", "xy"), BY_NAME, ("x", "y")),
        (each("{at}/{kind}/1.csv", ("kitchen", "office")), BY_NAME, KINDS),
        (each("{at}/{kind}.csv", ("Ann", "Bob"), ("alpha", "beta")), BY_NAME, ("alpha", "beta")),
        (each("{at}/{kind}.csv", ("ann", "bob")), "^(?P<class>[^/]+)/", ("ann", "bob")),
    ],
)
def test_two_likely_readings_are_refused_with_the_way_out(paths, pattern, names, folder):
    with pytest.raises(InputError, match="--name-pattern") as refusal:
        split_of(folder(*paths))
    assert pattern in str(refusal.value)
    assert split_of(folder(), name_pattern=pattern).train.classes == (names,)


@pytest.mark.parametrize(
    ("takes", "kinds"), [(("oksana", "tariq"), KINDS), (("ann", "bob"), ("alpha", "beta"))]
)
def test_class_folders_may_name_their_takes_after_people(takes, kinds, folder):
    root = folder(*each("{kind}/{at}_1.csv", takes, kinds))
    assert split_of(root, holdout=0).train.classes == (kinds,)


def test_a_list_in_the_folder_outranks_the_files_names(folder, save):
    rows = [f"{path},{'xy'[at % 2]}" for at, path in enumerate(each("{kind}_{at}.csv"))]
    save("\n".join(["file,label", *rows]), "overview.csv")
    assert classes(split_of(folder(*each("{kind}_{at}.csv")), holdout=0).train) == [*"xyxy"]


def test_an_anomaly_score_takes_no_classes_from_names_unasked(folder):
    root = folder(*each("{kind}_{at}.csv"))
    assert split_of(root, anomaly=True).train.classes == ()
    assert split_of(root, "class", anomaly=True).train.classes == (KINDS,)


def test_takes_of_one_class_have_their_folders_name(folder):
    root = folder("wake/001.csv", "wake/002.csv") / "wake"
    assert split_of(root, listens=True).train.classes == (("wake",),)


@pytest.mark.parametrize(
    ("form", "sensors"),
    [
        ("{kind}/2024-03-0{at}/{sensor}.csv", ("Accelerometer", "Gyroscope")),
        ("{kind}-{at}/{sensor}.csv", ("acc", "gyro")),
        ("{kind}/{kind}_{sensor}_{at}.csv", ("acc", "gyro")),
        ("{kind}/take{at}/{sensor}.csv", ("ankle", "wrist")),
        ("{kind}/session{at}/{sensor}.csv", ("imu1", "imu2")),
        ("{kind}_{at}/{sensor}.csv", ("Sensor_1", "Sensor_2")),
        ("{kind}/take{at}_{sensor}.csv", ("imu1", "imu2")),
        ("{kind}/{at}_{sensor}.csv", ("imu_left", "imu_right")),
        ("{kind}_{at}/{sensor}.csv", ("ankle", "wrist")),
        ("{kind}/{at}/{sensor}.csv", ("BMP280", "LSM6DS3")),
    ],
)
def test_the_files_of_a_takes_sensors_are_aligned_by_time(form, sensors, save, tmp_path):
    for sensor, times in zip(sensors, (np.arange(0, 400, 10), np.arange(35, 500, 20)), strict=True):
        table = pd.DataFrame({"time": 17 * 10**11 + times, "z": 0.5 * times, "x": 0.5 - times})
        for path in each(form.replace("{sensor}", sensor)):
            save(table, path)
    split, times = split_of(tmp_path, holdout=0), np.arange(40, 400, 10)
    assert (split.schema.rate, classes(split.train)) == (100, ["sit", "sit", "walk", "walk"])
    expected = np.transpose([0.5 - times, 0.5 * times] * 2)
    np.testing.assert_allclose(split.train.samples.frames(3), expected, atol=0.01)


@pytest.mark.parametrize(
    "form", ["ann/trial{at}/{kind}.csv", "ann/2024-03-0{at}/{kind}.csv", "s01/day{at}/{kind}_1.csv"]
)
def test_names_below_a_persons_trials_are_not_sensors_and_may_be_classes(form, folder):
    root = folder(*each(form), *each(form.replace("ann", "bob").replace("s01", "s02")))
    with pytest.raises(InputError, match="could be its folders") as refusal:
        split_of(root)
    split = split_of(root, name_pattern=str(refusal.value).split("'")[-2], holdout=0)
    assert sorted(classes(split.train)) == ["sit"] * 4 + ["walk"] * 4


def test_numbered_machines_are_takes_of_their_own(folder):
    assert len(split_of(folder(*each("{kind}/800rpm_unit{at}.csv")), holdout=0).train.samples) == 4


def test_each_small_file_has_the_rate_of_its_heading(save, tmp_path):
    for at, path in enumerate(each("{kind}/{at}.csv", range(6))):
        save(f"ecg @ {250 * (1 + at // 8)} Hz\n{at}.5\n7.5\n1.5\n3.5\n", path)
    table = read_table(tmp_path, Expected(dialect=Dialect(), signal=True))
    assert table.rates == {at: 250 * (1 + at // 8) for at in range(12)}


def test_with_series_each_row_of_a_folder_is_one(save, folder, tmp_path):
    rows = np.random.default_rng(0).integers(-99, 99, (2, 5, 12))
    for kind, own in zip(KINDS, rows, strict=True):
        save(pd.DataFrame(own), f"rows/{kind}.csv", sep=" ", header=False)
    split = split_of(tmp_path / "rows", series=True, holdout=0)
    assert cases(split.train.samples) == rows.reshape(10, 12, 1).tolist()
    assert cases(read_like(split, tmp_path / "rows")) == cases(split.train.samples)
    with pytest.raises(InputError, match="leave --series out"):
        split_of(folder(*each("logs/{kind}_{at}.csv")) / "logs", series=True)


@pytest.mark.parametrize("takes", [(1,), (1, 2)])
def test_rows_that_may_be_series_are_not_taken_for_channels(takes, save, tmp_path):
    phases = np.random.default_rng(0).uniform(0, 6, (12, 1))
    for path in each("{kind}_{at}.csv", takes):
        save(pd.DataFrame(np.sin(phases + np.arange(64) / 9)), path, header=False)
    with pytest.raises(InputError, match=r"could be a series of 64 readings.*--series"):
        split_of(tmp_path)
    assert split_of(tmp_path, window=2).train.samples.values.shape[1] == 64


@pytest.mark.parametrize("names", ["", "time_ms;x;y\r\n"])
def test_small_files_read_together_as_they_do_alone(names, save, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for at, path in enumerate(each("{kind}/{at}.csv", range(9))):
        lines = [f"{10 * t};{rng.random():.3f};{rng.random():.3f}" for t in range(20 + at)]
        lines[9] += "\r\n" * (at == 11) + ";1" * (at == 12)  # two takes, and a damaged line
        save(names * (at != 4) + names.upper() * (at == 4) + "\r\n".join(lines), path)
    read, together = small_files.read_together, []
    monkeypatch.setattr(small_files, "_BYTES_AT_ONCE", 1500)
    monkeypatch.setattr(
        small_files, "read_together", lambda *given: together.append(read(*given)) or together[-1]
    )
    fast = split_of(tmp_path, holdout=0).train
    assert sum(table is not None for table in together) > 1
    monkeypatch.setattr(small_files, "read_together", lambda *_: None)
    slow = split_of(tmp_path, holdout=0).train
    assert (cases(fast.samples), classes(fast)) == (cases(slow.samples), classes(slow))


def test_wfdb_records(tmp_path):
    signal = np.random.default_rng(0).integers(-99, 99, (30, 2))
    for name in ("sit_1", "walk_1"):
        scale = {"fmt": ["212"] * 2, "adc_gain": [200] * 2, "baseline": [0, 0]}
        wfdb.wrsamp(
            name, 360, ["mV"] * 2, ["I", "II"], d_signal=signal, write_dir=tmp_path, **scale
        )
    split = split_of(tmp_path, holdout=0)
    assert (split.schema.rate, cases(split.train.samples)) == (360, [(signal / 200).tolist()] * 2)


def test_ambient_logs_are_listed_by_group_and_read_in_part(folder):
    root = folder(*each("{kind}/deep/{at}.csv"))
    files = list_ambient([root, root / "sit"], split_of(root, dialect={"rate": 2}).schema)
    assert (len(files), {file.seconds for file in files}, files[3].group) == (
        4,
        {2},
        f"{root}/walk",
    )
    (part,) = files[3].read(0.5, 1)
    assert (part.readings.tolist(), part.start, part.spans) == ([[7.5, 2], [1, 0]], 0.5, ())


@pytest.mark.parametrize("name", ["quiet.csv", "quiet.ts"])
def test_a_model_of_series_takes_ambient_data(name, save):
    schema = split_of(save("@classLabel true\n@data\n1,2:3,4:a\n5,6:7,9:b\n", "a.ts")).schema
    text = "@data\n1,5,2:4,3,8\n" if name.endswith("ts") else "x,y\n1,4\n5,3\n2,8\n"
    (file,) = list_ambient([save(text, name)], schema)
    assert [piece.readings.tolist() for piece in file.read()] == [[[1, 4], [5, 3], [2, 8]]]
    with pytest.raises(InputError, match="has 2 channels, and the model has 3"):
        list_ambient([file.path], schema, channels=3)


def test_which_paths_are_data(folder):
    root = folder("sit/1.csv")
    assert all(is_data(root / name, root) for name in ("sit/1.csv", "new/2.wav", "sit/model"))
    assert not is_data(root / "model.npz", root) and not is_data(root / "a.csv", root / "sit")
    assert is_data(root / "sit/1.txt", root / "sit/1.csv")
