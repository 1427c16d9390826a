"""`export`: gathers the files of one format and writes them together."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eigenliquid.boards.exports.c_header import c_header
from eigenliquid.boards.exports.c_model import CModel, check_makefile_is_ours
from eigenliquid.boards.exports.inputs import Inputs
from eigenliquid.boards.exports.manifest import manifest
from eigenliquid.boards.exports.rom import OPTIONAL_ROMS, core_roms, readout_roms
from eigenliquid.boards.exports.rom_formats import WRITERS
from eigenliquid.boards.exports.take_away import TESTBENCH_FILES, take_away_files
from eigenliquid.boards.trained import Trained, design_of
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.samples import Vectors
from eigenliquid.model.support.atomic import check_writable, write_outputs
from eigenliquid.model.support.errors import InputError

FORMATS = (*WRITERS, "c", "c-model", "verilog")

_log = logging.getLogger(__name__)


def export(
    design: Trained,
    folder: str | Path,
    format: str = "memh",
    vectors: Vectors | None = None,
    *,
    prefix: str = "eigenliquid",
    lanes: int = 1,
    capacity: Capacity | None = None,
    channel_names: Sequence[str] = (),
    **spare: int,
) -> list[Path]:
    """Write a design's ROM images and their manifest, and return the paths.

    The format "verilog" adds the core itself, and "c-model" writes the whole model in C instead.
    Each checks itself if there are `vectors`. Every module and C name starts with `prefix`, and
    every file but the C model's Makefile. `lanes` and `spare` size the core, as in `build`. To
    load the design into a core that exists already, give that core's `capacity` in their place.
    `channel_names` tell the reader of the files what each input word is. Given a `Model` or a
    fitted estimator in place of a design, the vectors and the names are by default its own.
    """
    model: Any = design
    design = design_of(design)
    model = getattr(model, "model_", model)
    if hasattr(model, "vectors"):
        vectors = vectors or model.vectors
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", prefix):
        raise InputError(
            f"The prefix must be a letter followed by up to 63 letters, digits or underscores, "
            f"not {prefix!r}."
        )
    is_sized = lanes != 1 or bool(spare)
    if capacity and is_sized:
        raise InputError("A capacity has every size of the core. Leave out --lanes and --max.")
    inputs = Inputs.of(design, getattr(model, "schema", None), channel_names)
    check_writable(Path(folder))
    if format == "c-model":
        if capacity or is_sized:
            _log.warning("Lanes and spare capacity size a core. They do not change the C model.")
        check_makefile_is_ours(Path(folder), prefix)
        c_model = CModel(design)
        sizes = {"ram_bytes": c_model.ram_bytes, "table_bytes": c_model.table_bytes}
        _log.info(
            f"The C model takes {c_model.ram_bytes:,} bytes of RAM, "
            f"and its tables {c_model.table_bytes:,} bytes of flash."
        )
        sources = c_model.files(inputs, vectors, prefix)
        listing = manifest(design, inputs, format, [], sizes)
        return _write(Path(folder), prefix, sources, listing, optional=["check.c"])

    if capacity:
        capacity.check_holds(design)
    capacity = capacity or Capacity.of(design, lanes=lanes, **spare)
    roms = readout_roms(design) + core_roms(design, capacity)
    header = f"{prefix}_model.h"
    files: dict[str, str | bytes] = {}
    optional: list[str] = []
    if format == "c":
        placed = [(rom, header) for rom in roms]
    else:
        ending, writer = WRITERS["memh" if format == "verilog" else format]
        placed = [(rom, f"{prefix}_{rom.name}{ending}") for rom in roms]
        files = {name: writer(rom) for rom, name in placed}
        optional += [f"{name}{ending}" for name in OPTIONAL_ROMS]
    if format in ("c", "verilog"):
        files[header] = c_header(design, inputs, roms, prefix)
    if format == "verilog":
        files |= take_away_files(design, inputs, capacity, vectors, prefix)
        optional += TESTBENCH_FILES

    listing = manifest(design, inputs, format, placed, {"capacity": asdict(capacity)})
    return _write(Path(folder), prefix, files, listing, optional)


def _write(
    folder: Path,
    prefix: str,
    files: Mapping[str, str | bytes],
    listing: dict[str, Any],
    optional: Sequence[str],
) -> list[Path]:
    """The files, and last the manifest, which gains their checksums.

    An earlier model's `optional` files, named without the prefix, would pass for this one's.
    """
    encoded = {
        name: text.encode() if isinstance(text, str) else text for name, text in files.items()
    }
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in encoded.items()}
    text = json.dumps(listing | {"sha256": sums}, indent=1, ensure_ascii=False, default=int)
    stale = [f"{prefix}_{name}" for name in optional]
    return write_outputs(folder, {**encoded, f"{prefix}_manifest.json": text + "\n"}, stale)
