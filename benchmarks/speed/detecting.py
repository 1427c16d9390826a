"""`detect` on an hour of speech, against reading the same file and taking SciPy's spectrogram.

The time does not depend on the weights, so the models are random ones of the usual sizes. The
spectrogram has the filter bank's hop, frames of twice that, and single precision.
"""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from common import Row, best_time
from scipy import signal

from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.detection import detect
from eigenliquid.model.evaluation.predictions import write_detections
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.level import LevelControl
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.bands import design_bank, mel_edges

RATE, STRIDE, BANDS, SECONDS = 16_000, 256, 16, 3600
TIMING = Timing(steps_per_frame=8, frames=64, max_frames=64, hop=8, bins=8, continuous=True)
ONE_LAYER = {"rows": 16, "inputs": 64, "dimension": 20, "graded": True, "shared": True}
STACK = {"layers": 3, "rows": 8, "inputs": (64, 96, 96), "dimension": 32}


def keyword_model(**sizes: Any) -> Model:
    sizes |= {"columns": 16, "channels": 1, "bands": BANDS, "max_lag": 8, "classes": (12,)}
    design = random_design(np.random.default_rng(0), timing=TIMING, **sizes)
    task = replace(design.tasks[0], events=EventRule(votes=3, hold_off=16, background=(0, 1)))
    bank = design_bank(mel_edges(BANDS, RATE), STRIDE)
    design = design.replace(bank=bank, level=LevelControl(), tasks=(task,))
    label = Field(name=task.label, position=1, role="label", levels=task.classes, in_name=True)
    fields = label, Field(name="file", position=0, role="audio")
    return Model.of(design, Schema(kind="audio", fields=fields, width=1, header=True, rate=RATE))


def write_hour(data: Path, path: Path) -> None:
    """Some minutes of speech, repeated."""
    takes = sorted((data / "speech").glob("*/*"))[:30]
    speech = np.concatenate([soundfile.read(take, dtype="int16")[0] for take in takes])
    soundfile.write(path, np.resize(speech, SECONDS * RATE), RATE)


def spectrogram(path: Path) -> None:
    sound, _ = soundfile.read(path, dtype="float32")
    signal.spectrogram(sound, RATE, "hann", 2 * STRIDE, STRIDE, detrend=False)


def events(model: Model, path: Path) -> None:
    write_detections(io.StringIO(), model.design, detect(model, path))


def measure(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_hour(data, path := Path(folder) / "hour.wav")
        baseline = "SciPy's spectrogram of it", best_time(partial(spectrogram, path))
        for name, sizes, reach in (("one 16x16 liquid", ONE_LAYER, 1.5), ("a stack", STACK, 3)):
            seconds = best_time(partial(events, keyword_model(**sizes), path))
            yield Row(f"`detect` on an hour of sound, {name}", seconds, *baseline, reach)
