"""The JSON file that says what an export's other files hold."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from eigenliquid.boards.exports.inputs import Inputs
from eigenliquid.boards.exports.rom import Rom
from eigenliquid.model.chip import formats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.stages.task import Task

_VERSION = 1
_TIMING = ("steps_per_frame", "frames", "max_frames", "hop", "bins", "looks")


def manifest(
    design: Design,
    inputs: Inputs,
    format: str,
    roms: list[tuple[Rom, str]],
    sizes: Mapping[str, Any],
) -> dict[str, Any]:
    """`roms` pairs each ROM with the name of its file. `sizes` are the core's or the C model's."""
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
            | ({"events": asdict(task.event_rule)} if task.events else {})
        )
        weights_start += task.weights.size
        biases_start += task.bias.size
    return {
        "version": _VERSION,
        "format": format,
        "model_hash": design.digest().hex(),
        "layout": design.layout,
        "bits": design.bits,
        "rom_bits": design.rom_bits,
        "states": design.states,
        "dimension": design.basis_rows,
        "timing": _named(design.timing, *_TIMING),
        **sizes,
        "channels": inputs.names,
        **({"fills": inputs.fills} if inputs.fills else {}),
        **({"rate": inputs.rate} if inputs.rate else {}),
        "tasks": tasks,
        "scales": _named(design.encoder, "origin", "step")
        | _named(design.scaler, "channel", "lag", "centre", "scale"),
        **_optional_stages(design),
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
    }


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


def _optional_stages(design: Design) -> dict[str, Any]:
    """A key for each optional stage that the design has."""
    stages: dict[str, Any] = {}
    if design.bank is not None:
        stages["bank"] = _named(design.bank, "stride", "bands", "cosine", "sine", "gain")
        stages["bank"]["halvings"] = design.bank.band_halvings.tolist()
    for name in ("level", "sleep"):
        if stage := getattr(design.front_end, name):
            stages[name] = _named(stage, *vars(stage))
    if design.network.graded is not None:
        stages["graded_inputs"] = _named(design.network.graded, "gain", "retention")
    if design.bypass is not None:
        stages["bypass"] = _named(design.bypass, "inputs", "limits", "shift", "liquid_shift")
    if design.timing.continuous:
        stages["continuous"] = True
    if design.stacked:  # `scales` are the first layer's, and `graded_inputs` the last's
        stages["layers"] = [
            {
                "scales": _named(layer.scaler, "channel", "lag", "centre", "scale"),
                "graded_inputs": _named(layer.network.graded, "gain", "retention"),
            }
            for layer in design.liquids
        ]
    return stages


def _named(part: object, *names: str) -> dict[str, Any]:
    return {name: np.asarray(getattr(part, name)).tolist() for name in names}
