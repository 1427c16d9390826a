# amaranth: UnusedElaboratable=no
"""Damaged descriptions of sensors, and arrays of spike events."""

import json
import math
import tomllib
from importlib import resources
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from campaigns.fuzzing.damage import damaged_array, damaged_text, damaged_value
from eigenliquid.hw.frontend.sensors import sensor_reader
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.contract.sensors import SENSOR_NAMES, find_sensor
from eigenliquid.model.data.spike_events import SpikeBinning, binned, holds_events

_PARTS = resources.files("eigenliquid.model.contract.sensors") / "parts"


def sensors(rng: Random, folder: Path) -> None:
    """A description that is accepted must also give gateware."""
    text = (_PARTS / f"{rng.choice(SENSOR_NAMES)}.toml").read_text(encoding="utf-8")
    table = damaged_value(rng, tomllib.loads(text))
    lines = "\n".join(f"{key} = {_toml(value)}" for key, value in table.items())
    content = damaged_text(rng, text) if rng.random() < 0.2 else lines.encode()
    (folder / "part.toml").write_bytes(content)
    setup = find_sensor(folder / "part.toml").own_words()
    Listener.unpack(*Listener.of(setup, clock_hz=12e6, divisor=12).pack()), setup.cells
    reader = sensor_reader(setup, rng.choice([12e6, 48e6]))
    reader.elaborate(None)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return (
        str(value) if isinstance(value, float) and not math.isfinite(value) else json.dumps(value)
    )


def spike_events(rng: Random, folder: Path) -> None:
    sound = [
        _events(
            {name: np.arange(9) % size for name, size in zip("txyp", (9, 4, 3, 2), strict=True)}
        )
    ] * 2
    fields = {name: sound[0][name] for name in "txyp" if name in "tx" or rng.random() < 0.7}
    for name in rng.sample(list(fields), rng.choice([1, 1, 2])):
        fields[name] = damaged_array(rng, fields[name])
    odd = _events(fields)
    odd = rng.choice(
        [odd] * 8 + [odd[:0], odd[None], odd[:1].reshape(-1)[:1].squeeze(), None, [1, 2]]
    )
    X = rng.choice([[odd], [sound[0], odd]])
    binning = SpikeBinning.of(X if holds_events(X) and rng.random() < 0.6 else sound)
    samples = binned(X, binning)
    assert samples is X or np.isfinite(samples.values).all()


def _events(fields: dict[str, np.ndarray]) -> np.ndarray:
    fields = {name: np.atleast_1d(values) for name, values in fields.items()}
    count = min(map(len, fields.values()))
    events = np.zeros(count, [(name, a.dtype, a.shape[1:]) for name, a in fields.items()])
    for name, values in fields.items():
        events[name] = values[:count]
    return events
