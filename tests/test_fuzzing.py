"""A short run of `campaigns.fuzz_parsers`, and each kind of fault that long runs have found."""

import json
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.boards.driver.reading_back import read_readouts
from eigenliquid.model import CheckFailed, InputError, load_model
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.contract.protocol import Bitstream
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.data.read.decorations import Affix, affixes_of, line_editor
from eigenliquid.model.data.spike_events import SpikeBinning
from helpers.tables import FILES, split_of

if sys.platform != "linux":
    pytest.skip("The caps on time and memory need Linux.", allow_module_level=True)

from campaigns import fuzz_parsers
from campaigns.fuzzing import boards, model_files


@pytest.mark.slow
@pytest.mark.parametrize("target", fuzz_parsers.TARGETS)
def test_damaged_input_is_read_or_refused(target):
    tally, failures = fuzz_parsers.fuzz(target, range(6))
    assert (failures, tally.total()) == ({}, 6)


def test_a_board_that_names_a_model_that_it_cannot_hold():
    design, _ = boards.small_model()
    capacity = replace(Capacity.of(design), rows=4)
    bitstream = Bitstream(payload_words=64, result_bytes=2, capacity=capacity)
    with pytest.raises(CheckFailed, match="cannot hold"):
        read_readouts(None, design, bitstream)


def test_numbers_past_the_range_of_a_float(tmp_path):
    (tmp_path / "part.toml").write_text('base = "pmod-ad1"\nbus_hz = 5e-324')
    with pytest.raises(InputError, match="bus_hz must be a number"):
        find_sensor(tmp_path / "part.toml")
    take = {"sensors": [{"name": "x"}], "values": [[10**400]]}
    (tmp_path / "take.json").write_text(json.dumps(take))
    with pytest.raises(InputError, match="no whole Edge Impulse"):
        split_of(tmp_path / "take.json")


def spin(rng, folder):
    while True:
        pass


def hides_its_appetite(rng, folder):
    try:
        np.ones(2 * fuzz_parsers.MORE_BYTES, np.uint8)
    except MemoryError:
        raise InputError("It is too large.") from None


@pytest.mark.parametrize(
    ("target", "error"),
    [(lambda rng, folder: [][0], "IndexError"), (spin, "TooSlow"), (hides_its_appetite, "Memory")],
)
def test_the_fuzzer_notices(target, error, monkeypatch):
    monkeypatch.setitem(fuzz_parsers.TARGETS, "planted", target)
    monkeypatch.setattr(fuzz_parsers, "CPU_SECONDS", 0.05)
    (place,) = fuzz_parsers.fuzz("planted", range(1))[1]
    assert error in place


@pytest.fixture
def stored(tmp_path):
    (path := tmp_path / "model.npz").write_bytes(model_files.later_models()[-1])
    return path, dict(np.load(path))


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (("schema", "fields", 0, "other"), []),
        (("schema", "fields", 0, "position"), -1),
        (("schema", "width"), 0.5),
        (("schema", "name_pattern"), "a{99999999999}"),
        (("design", "timing", "bins"), True),
        (("conventions", "label_types", 0, "one_hot"), ["0"]),
        (("conventions", "label_types", 0, "one_hot_dtype"), "text"),
        (("design", "readout", "tasks", 0, "classes", 0), "no number"),
        (("design", "readout", "tasks", 0, "label"), "\ud800"),
        (("conventions", "spike_binning", "width"), 1.5),
        (("conventions", "spike_binning", "duration"), 10**400),
        (("schema", "header"), float("inf")),
    ],
)
def test_a_header_that_would_fail_later_is_refused_at_once(keys, value, stored):
    path, arrays = stored
    holder = header = json.loads(arrays["header"].tobytes())
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError):
        load_model(path)


def test_an_unsigned_array_which_would_be_saved_as_another_model_is_refused(stored):
    path, arrays = stored
    name = "design.front_end.encoder.step"
    np.savez(path, **arrays | {name: arrays[name].astype("u1")})
    with pytest.raises(InputError, match="with a sign"):
        load_model(path)


def test_a_test_vector_must_name_a_class(stored):
    path, arrays = stored
    np.savez(path, **arrays | {"vectors_results": arrays["vectors_results"] + 2})
    with pytest.raises(InputError, match="test vectors"):
        load_model(path)


@pytest.mark.parametrize(("packing", "message"), [(0, "damaged"), (zipfile.ZIP_LZMA, "packed")])
def test_an_unclosed_array_header_and_a_strange_packing(packing, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.npz", "w", packing) as archive:
        archive.writestr("header.npy", b"\x93NUMPY\1\0\2\0{\n")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.npz")
    with pytest.raises(InputError, match="damaged"):
        split_of(tmp_path / "model.npz")


def test_a_workbook_with_a_misspelt_attribute(tmp_path):
    with (
        zipfile.ZipFile(FILES / "fruit.xlsx") as sound,
        zipfile.ZipFile(tmp_path / "fruit.xlsx", "w") as archive,
    ):
        for name in sound.namelist():
            archive.writestr(name, sound.read(name).replace(b"defaultRowHeight", b"faultRowHeight"))
    with pytest.raises(InputError, match="damaged"):
        split_of(tmp_path / "fruit.xlsx")


@pytest.mark.parametrize(
    "events",
    [
        np.zeros((2, 2), [("t", "i8"), ("x", "i8")]),
        np.zeros((), [("t", "i8"), ("x", "i8")]),
        np.zeros(2, [("t", "i8", 3), ("x", "i8")]),
        np.zeros(2, [("t", "U3"), ("x", "i8")]),
        np.array([(0, 0), (1e308, 0)], [("t", "f8"), ("x", "i8")]),
        np.array([(0, 2**62)], [("t", "i8"), ("x", "i8")]),
    ],
)
def test_malformed_spike_events_are_refused(events):
    with pytest.raises(InputError, match=r"[Rr]ecording 1"):
        SpikeBinning(duration=0.5, width=4, height=1, polarities=1).samples([events])


@pytest.mark.parametrize("change", [{"rate": float("inf")}, {"rate": 0}, {"period": 0}])
def test_a_senseless_description_of_a_sensor_is_a_failed_check(change):
    listener = Listener.of(find_sensor("pmod-ad1").own_words(), clock_hz=12e6, divisor=12)
    with pytest.raises(CheckFailed, match="makes no sense"):
        Listener.unpack(*replace(listener, **change).pack())


@pytest.mark.parametrize("run", ["1", ", "])
def test_a_long_run_of_one_thing_is_not_searched_again_from_each_place(run, monkeypatch):
    def edit(rng, folder):
        line_editor([line := run * 200_000 + "x;x"], signal=True)(line)

    monkeypatch.setitem(fuzz_parsers.TARGETS, "long", edit)
    assert fuzz_parsers.fuzz("long", range(1))[1] == {}


def test_a_column_of_infinities_spelt_in_many_ways(tmp_path):
    rows = (f"{at / 7},{at}.5e999,{'ab'[at // 24]}" for at in range(48))
    (tmp_path / "log.csv").write_text("\n".join(rows))
    assert split_of(tmp_path / "log.csv").train.classes == (("a", "b"),)


@pytest.mark.parametrize("width", [0, 9])
def test_a_board_whose_result_words_have_an_impossible_size(width):
    capacity = Capacity.of(boards.small_model()[0])
    with pytest.raises(CheckFailed, match=f"{width} bytes"):
        Bitstream.unpack(Bitstream(payload_words=64, result_bytes=width, capacity=capacity).pack())


def test_an_arff_cell_past_the_csv_limit(tmp_path):
    head = "@relation r\n@attribute a string\n@attribute b {x,y}\n@data\n"
    (tmp_path / "long.arff").write_text(head + "a" * 200_000 + ",x\n")
    with pytest.raises(InputError, match="not valid ARFF"):
        split_of(tmp_path / "long.arff")


@pytest.mark.parametrize(("length", "found"), [(20, {0: Affix("a" * 20 + ":")}), (40_000, {})])
def test_only_a_short_text_is_taken_for_the_name_before_a_number(length, found):
    rows = [[f"{'a' * length}:{at}.5"] for at in range(12)]
    assert affixes_of(rows, signal=True) == found
