"""`export` on models that `train` wrote, whose files name their channels."""

import json

import pytest
from click.testing import CliRunner

from eigenliquid.scripts.cli import main

COLOURS = ("red", "green", "blue")
TABLE = "mass,colour,kind\n" + "".join(
    f"{n * 7 % 11 + n % 2 * 20}.5,{COLOURS[n % 3]},{'ab'[n % 2]}\n" for n in range(30)
)
SERIES = "".join(f"{n % 2},{n % 5}.5,{n % 2 * 9 + n % 3}.5,{n % 7}.5\n" for n in range(30))


@pytest.mark.parametrize(
    ("rows", "options", "channels"),
    [
        (TABLE, ["--label", "kind"], ["mass", "colour=blue", "colour=green", "colour=red"]),
        (SERIES, ["--series", "--label", "1"], ["channel 1"]),
    ],
    ids=["table", "series"],
)
def test_manifest_names_each_input_word(tmp_path, monkeypatch, rows, options, channels):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(rows)
    small = ["--lattice", "3x3", "--steps", "16"]
    trained = CliRunner().invoke(main, ["train", "data.csv", "-o", "m.npz", *small, *options])
    assert trained.exit_code == 0, trained.output
    exported = CliRunner().invoke(main, ["export", "m.npz", "--json"])
    assert exported.exit_code == 0, exported.output
    *_, manifest = json.loads(exported.stdout)["files"]
    assert json.loads((tmp_path / manifest).read_bytes())["channels"] == channels
