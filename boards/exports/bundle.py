"""`export`: gathers the files of one format and writes them together."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eigenliquid.boards.exports.c_header import c_header
from eigenliquid.boards.exports.manifest import manifest
from eigenliquid.boards.exports.rom import core_roms, readout_roms
from eigenliquid.boards.exports.rom_formats import WRITERS
from eigenliquid.boards.exports.take_away import take_away_files
from eigenliquid.boards.trained import Trained, design_of
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.samples import Vectors
from eigenliquid.model.support.atomic import check_writable, write_files
from eigenliquid.model.support.errors import InputError

FORMATS = (*WRITERS, "c", "verilog")


def export(
    design: Trained,
    folder: str | Path,
    format: str = "memh",
    vectors: Vectors | None = None,
    *,
    prefix: str = "eigenliquid",
    lanes: int = 1,
    channel_names: Sequence[str] = (),
    **spare: int,
) -> list[Path]:
    """Write a design's ROM images and their manifest, and return the paths.

    The format "verilog" adds the core itself, with a testbench if there are `vectors`. Every file,
    module and C name starts with `prefix`. `lanes` and `spare` size the core, as in `build`.
    `channel_names` tell the reader of the files what each input word is. Given a `Model` or a
    fitted estimator in place of a design, the vectors and the names are by default its own.
    """
    model: Any = design
    design = design_of(design)
    model = getattr(model, "model_", model)
    if hasattr(model, "vectors"):
        vectors = vectors or model.vectors
        channel_names = list(channel_names) or model.schema.channel_names()
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", prefix):
        raise InputError(
            f"The prefix must be a letter followed by up to 63 letters, digits or underscores, "
            f"not {prefix!r}."
        )
    channels = list(channel_names) or [f"channel {n + 1}" for n in range(design.channels)]
    if len(channels) != design.channels:
        raise InputError(f"The model has {design.channels} channels, not {len(channels)}.")
    check_writable(Path(folder))
    capacity = Capacity.of(design, lanes=lanes, **spare)
    roms = readout_roms(design) + core_roms(design, capacity)

    header = f"{prefix}_model.h"
    files: dict[str, str | bytes] = {}
    if format == "c":
        placed = [(rom, header) for rom in roms]
    else:
        ending, writer = WRITERS["memh" if format == "verilog" else format]
        placed = [(rom, f"{prefix}_{rom.name}{ending}") for rom in roms]
        files = {name: writer(rom) for rom, name in placed}
    if format in ("c", "verilog"):
        files[header] = c_header(design, channels, roms, prefix)
    if format == "verilog":
        files |= take_away_files(design, channels, capacity, vectors, prefix)

    encoded = {
        name: text.encode() if isinstance(text, str) else text for name, text in files.items()
    }
    listing = manifest(design, channels, capacity, format, placed, encoded)
    paths = write_files(Path(folder), {**encoded, f"{prefix}_manifest.json": listing})
    if format != "c" and design.basis is None:  # an earlier model's would pass for this one's
        Path(folder, f"{prefix}_basis{ending}").unlink(missing_ok=True)
    return paths
