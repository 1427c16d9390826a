"""The JSON file that says what an export's other files hold."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from eigenliquid.boards.exports.rom import Rom
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design, Task

_VERSION = 1
_TIMING = ("steps_per_frame", "frames", "max_frames", "hop", "bins", "looks")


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
            | _kind(task)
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
        "timing": _named(design.timing, *_TIMING),
        "capacity": asdict(capacity),
        "channels": channels,
        "tasks": tasks,
        "scales": _named(design.encoder, "origin", "step")
        | _named(design.scaler, "channel", "lag", "centre", "scale"),
        **_later_stages(design),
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


def _kind(task: Task) -> dict[str, Any]:
    """Nothing for a class task."""
    if task.scale:
        return {"kind": task.kind, "scale": _named(task.scale, "origin", "step")}
    if task.prototypes:
        shape = task.prototypes.bias.shape
        return {
            "kind": task.kind,
            "prototypes_shape": shape,
            "distance_shift": formats.DISTANCE_SHIFT,
        }
    return {}


def _later_stages(design: Design) -> dict[str, Any]:
    """A key for each optional stage that the design has."""
    stages = {}
    if design.bank is not None:
        stages["bank"] = _named(design.bank, "stride", "bands", "cosine", "sine", "gain")
    if design.network.graded is not None:
        stages["graded_inputs"] = _named(design.network.graded, "gain", "retention")
    return stages


def _named(part: object, *names: str) -> dict[str, Any]:
    return {name: np.asarray(getattr(part, name)).tolist() for name in names}
