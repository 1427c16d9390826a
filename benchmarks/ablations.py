"""`train`, in this process, as it is or without one of the parts that make it listen well."""

import resource
import sys
import time
from contextlib import redirect_stdout
from unittest.mock import patch

import numpy as np

from eigenliquid.model.stages.level import LevelControl
from eigenliquid.model.training.tuning import batches
from eigenliquid.scripts.cli import main

TRAINING = "eigenliquid.model.training"
FULL_SCALE_OCTAVES = 27
FLAGS = {"stack": ("--layers", "1"), "links": ("--no-links",)}
PATCHES = {
    # A peak that stays at full scale takes the same from every frame, so it controls nothing.
    "level-control": {
        f"{TRAINING}.front_ends.LevelControl": lambda: LevelControl(depth=15),
        "eigenliquid.model.stages.level.peaks": lambda _, frames, *before: np.full(
            frames.shape[:-1], FULL_SCALE_OCTAVES << 8
        ),
    },
    "rough-training": {f"{TRAINING}.tuning.batches.SOUND": batches.SPECTRA},
    "decoys": {f"{TRAINING}.listening.training.words_among": lambda events: []},
    "pretraining": {f"{TRAINING}.tuning.starts.pretrained_layers": lambda *_: None},
}
PARTS = (*FLAGS, *PATCHES)


def remove(parts):
    """For the rest of this process. Returns the options that `train` then needs."""
    for part in parts:
        for name, value in PATCHES.get(part, {}).items():
            patch(name, value).start()
    return [flag for part in parts for flag in FLAGS.get(part, ())]


def train(*arguments):
    """Returns its CPU time and the process's peak memory, in words."""
    began = time.process_time()
    with redirect_stdout(sys.stderr):
        main(["train", *map(str, arguments)], standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"{time.process_time() - began:.0f} CPU-seconds, {peak} MB"
