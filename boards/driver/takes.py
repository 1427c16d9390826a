"""Takes as files in a class folder, as `train` reads them."""

import csv
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from eigenliquid.model.support.atomic import replacing
from eigenliquid.model.support.spreadsheet import csv_text


def save_take(
    folder: Path, readings: NDArray[Any], rate: float, channels: Sequence[str], is_sound: bool
) -> Path:
    """Under the first number that is free there. `readings` are (readings, channels)."""
    is_wav = is_sound and rate % 1 == 0 and rate >= 1000
    folder.mkdir(parents=True, exist_ok=True)
    stems = {path.stem for path in folder.iterdir()}
    stem = next(stem for number in count(1) if (stem := f"{number:04}") not in stems)
    path = folder / f"{stem}.{'wav' if is_wav else 'csv'}"
    with replacing(path) as scratch:
        if is_wav:
            soundfile.write(scratch, readings, int(rate), "PCM_16", format="WAV")
            return path
        with scratch.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["time_s", *map(csv_text, channels)])
            for at, row in enumerate(readings):
                table.writerow([round(at / rate, 9), *row.tolist()])
    return path
