"""The stack that `eigenliquid pretrain` has taught the sounds of speech, as a start for tuning."""

import io
import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training import bands
from eigenliquid.model.training.tuning.descent import Start
from eigenliquid.model.training.tuning.layer import LayerStart

Stored = dict[str, np.ndarray]

SHIPPED = Path(__file__).with_name("speech.npz")

_FORMAT = "pretrained_stack"  # the first array, by which the file is known
_FRAME_LATITUDE = 1.5  # how much longer or shorter a frame may be than those that it heard


def stored(start: Start, rate: int, credit: str) -> bytes:
    """The file of a start for sound at this rate."""
    first, bank = start.layers[0].scaler, start.front_end.bank
    assert bank is not None
    arrays = {
        _FORMAT: np.array(1),
        "credit": np.array(credit),
        "hertz": _hertz(bank.bands, rate),
        "frame_s": np.array(bank.stride / rate),
        "centre": first.centre,
        "scale": first.scale,
    }
    for at, layer in enumerate(start.layers):
        arrays |= {
            f"{at}/{name}": each.astype(np.float16) for name, each in layer.parameters.items()
        }
        arrays[f"{at}/excitatory"] = layer.excitatory
        arrays[f"{at}/shape"] = _shape(layer)
    np.savez_compressed(file := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def opened(path: str | None) -> Stored:
    """The user's file, or else the one that is shipped."""
    try:
        with np.load(path or SHIPPED) as file:
            if file[_FORMAT] == 1:
                return dict(file)
    except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile, zlib.error):
        pass
    raise InputError(f"{path or SHIPPED} is not a file that `eigenliquid pretrain` wrote.")


def pretrained_layers(
    start: Start, rate: int | None, path: str | None
) -> tuple[LayerStart, ...] | None:
    """In place of a drawn start's, as far as their shapes agree. None, if it suits no layer."""
    front_end, bank = start.front_end, start.front_end.bank
    if not (rate and bank and front_end.level and front_end.channels == 1):
        return None
    known = opened(path)
    if abs(np.log(bank.stride / rate / known["frame_s"])) > np.log(_FRAME_LATITUDE):
        return None
    found = []
    for at, layer in enumerate(start.layers):
        if not np.array_equal(known.get(f"{at}/shape", ()), _shape(layer)):
            break
        parameters = {name: known[f"{at}/{name}"].astype(np.float32) for name in layer.parameters}
        found.append(replace(layer, parameters=parameters, excitatory=known[f"{at}/excitatory"]))
    if not found:
        return None
    first = _for_other_bands(found[0], known, _hertz(bank.bands, rate))
    return first, *found[1:], *start.layers[len(found) :]


def _for_other_bands(layer: LayerStart, known: Stored, hertz: Floats) -> LayerStart:
    """Each band that it was taught on is read from the nearest in pitch."""

    def blend(wanted: Floats, given: Floats) -> Floats:
        each = [np.interp(np.log(wanted), np.log(given), row) for row in np.eye(len(given))]
        return np.kron(np.eye(len(known["scale"]) // len(known["hertz"])), np.transpose(each))

    weights = layer.parameters["inputs"] @ blend(known["hertz"], hertz)
    weights *= (layer.parameters["inputs"].std(axis=1) / weights.std(axis=1))[:, None]
    centre, scale = (
        np.rint(blend(hertz, known["hertz"]) @ known[name]).astype(np.int16)
        for name in ("centre", "scale")
    )
    return replace(
        layer,
        scaler=replace(layer.scaler, centre=centre, scale=scale),
        parameters=layer.parameters | {"inputs": weights.clip(-1, 1).astype(np.float32)},
    )


def _hertz(count: int, rate: int) -> Floats:
    return bands.mel_edges(count, rate)[1:-1] * rate


def _shape(layer: LayerStart) -> np.ndarray:
    dimension = len(layer.parameters["basis"])
    return np.array([*layer.lattice, dimension, *np.unique(layer.scaler.lag)])
