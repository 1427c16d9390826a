"""The JSON file that says what an export's other files hold."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict

from eigenliquid.boards.exports.rom import Rom
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design

_VERSION = 1


def manifest(
    design: Design,
    channels: list[str],
    capacity: Capacity,
    format: str,
    roms: list[tuple[Rom, str]],
    files: Mapping[str, bytes],
) -> str:
    """`roms` pairs each ROM with the name of its file."""
    tasks, weights_start, biases_start = [], 0, 0
    for task in design.tasks:
        tasks.append(
            {
                "label": task.label,
                "classes": task.classes,
                "weights_start": weights_start,
                "weights_shape": task.weights.shape,
                "biases_start": biases_start,
                "biases_shape": task.bias.shape,
                "early_margin": int(task.early_margin),
                "reject_margin": int(task.reject_margin),
            }
        )
        weights_start += task.weights.size
        biases_start += task.bias.size
    content = {
        "version": _VERSION,
        "format": format,
        "model_hash": design.digest().hex(),
        "layout": design.layout,
        "bits": design.bits,
        "rom_bits": design.rom_bits,
        "states": design.states,
        "dimension": design.basis_rows,
        "timing": asdict(design.timing),
        "capacity": asdict(capacity),
        "channels": channels,
        "tasks": tasks,
        "scales": {
            name: array.tolist()
            for name, array in (asdict(design.encoder) | asdict(design.scaler)).items()
        },
        "roms": {
            rom.name: {
                "file": file,
                "width": rom.width,
                "depth": len(rom.values),
                "signed": rom.signed,
                "order": rom.order,
            }
            for rom, file in roms
        },
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    return json.dumps(content, indent=1, ensure_ascii=False, default=int) + "\n"
