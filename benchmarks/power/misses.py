"""What sleep costs: the same takes, each after a long stillness, with sleep and without."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sounds import RATE, at_level, quiet_room

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import Detector

# The level of the word's loudest third of a second, in dB. The room's is 41.
LEVELS = {"Near": 71, "20 dB down, which is 10 dB above the room": 51}
_GAP_SECONDS = (7, 14)
_LATE = RATE  # readings after its take, in which an event still counts


def misses(design: Design, takes: Path) -> pd.DataFrame:
    """In per cent. `takes` has a folder for each of the design's words."""
    (task,) = design.tasks
    words = [
        (k, soundfile.read(file)[0])
        for k, name in enumerate(task.classes)
        for file in sorted((takes / name).glob("*"))
    ]
    rows = {}
    for name, level_db in LEVELS.items():
        readings, spans = _in_a_room([_scaled(take, level_db) for _, take in words])
        heard = len(golden.frames_heard(design, Samples.of_series([readings.T]))) * design.stride
        rows[name] = {"Takes": len(words), "Time asleep": 100 - 100 * heard / len(readings)}
        for column, each in (("Awake", design.replace(sleep=None)), ("With sleep", design)):
            _, at, _, winners = np.array(Detector(each).feed(readings)).T
            found = [
                k in winners[(start < at) & (at < end + _LATE)]
                for (k, _), (start, end) in zip(words, spans, strict=True)
            ]
            rows[name][column] = 100 - 100 * np.mean(found)
    return pd.DataFrame(rows).T


def _scaled(take: np.ndarray, level_db: float) -> np.ndarray:
    loudest = pd.Series(take).rolling(RATE // 3).std().max()
    return at_level(level_db, take) * take.std() / loudest


def _in_a_room(takes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One recording, and where each take lies in it."""
    gaps = np.random.default_rng(0).integers(*(RATE * each for each in _GAP_SECONDS), len(takes))
    ends = np.cumsum(gaps + [len(take) for take in takes])
    sound = np.resize(quiet_room(2**20).astype(np.float32), ends[-1] + _LATE)
    for take, end in zip(takes, ends, strict=True):
        sound[end - len(take) : end] += take
    spans = np.column_stack([ends - [len(take) for take in takes], ends])
    return sound.round(out=sound).clip(-32768, 32767, out=sound).astype(np.int16)[:, None], spans
