"""One update of the usual stack, beside snnTorch on a network of the same size and steps.

Set TORCH_PYTHON to a Python that has snntorch, if this one lacks it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numba
import numpy as np
from common import Row, best_time
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.budget import Shape
from eigenliquid.model.training.tuning import shapes
from eigenliquid.model.training.tuning.descent import BATCH, Tuner
from eigenliquid.model.training.tuning.starts import drawn_start

FRAMES, BANDS, BINS, CLASSES, UPDATES = 64, 16, 8, 12, 20
PEER = Path(__file__).parents[1] / "peers" / "snntorch_step.py"


def our_step() -> float:
    rng = np.random.default_rng(0)
    frames = rng.normal(0, 20, (BATCH, FRAMES, BANDS)).cumsum(axis=1).astype(np.int16)
    shape = Shape(
        lattice=shapes.STACK_LATTICES[0],
        words=BANDS,
        lags=shapes.SOUND_LAGS,
        timing=Timing(steps_per_frame=shapes.STEPS, frames=FRAMES, max_frames=FRAMES, bins=BINS),
        graded=True,
        stream=shapes.STREAM,
        deeper=shapes.DEEPER_LAGS[: shapes.USUAL_LAYERS - 1],
    )
    front_end = FrontEnd(encoder=Encoder(origin=np.zeros(BANDS), step=np.ones(BANDS)))
    start = drawn_start(front_end, shape, Samples.of_series(list(frames.swapaxes(1, 2))), 4, rng)
    tuner = Tuner(start, [CLASSES], 1_000, rng)
    wanted = np.eye(CLASSES)[rng.integers(CLASSES, size=(BATCH, 1))]
    step = partial(tuner.learn, frames, lambda scores: (softmax(scores, axis=2) - wanted) / BATCH)
    with threadpool_limits(1):
        return best_time(step, UPDATES)


def measure(_: Path) -> Iterator[Row]:
    most = numba.get_num_threads()
    for threads in sorted({1, most}):
        numba.set_num_threads(threads)
        command = [os.environ.get("TORCH_PYTHON", sys.executable), str(PEER), str(threads)]
        theirs = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        yield Row(f"A tuning step, {threads} thread(s)", our_step(), "snnTorch", theirs, 0.5)
