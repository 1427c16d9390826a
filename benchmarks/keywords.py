"""Ten keywords for the iCEBreaker and its microphone, as they are and in three worse places.

DATA is as in rooms.py, and also holds keywords/train and keywords/test, with a folder for each
class and the names of Speech Commands. Training hears no ambient data.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

import ablations
import numpy as np
import rooms
from wake_words import BOARD, Sides, events_in, linked, missed

from eigenliquid.model import load_model
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.recordings import decide_recordings

BACKGROUND = "silence", "unknown"


def is_for_validation(path):
    speaker = path.stem.partition("_nohash")[0].rpartition("_")[2]
    return zlib.crc32(speaker.encode()) % 6 == 0


def accuracy(design, clips, names):
    samples = Samples.of_series([clip[None] for clip in clips])
    said = np.array(design.tasks[0].classes)[decide_recordings(design, samples).classes[:, 0]]
    return np.mean(said == names)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, help="it is trained unless it exists")
    parser.add_argument("--without", choices=ablations.PARTS, action="append", default=[])
    parser.add_argument("--validate", action="store_true", help="use no test data")
    arguments, options = parser.parse_known_args()
    options += ablations.remove(arguments.without)
    data, sides = arguments.data, Sides.of(arguments.data, 0, arguments.validate)
    trained, tested = (sorted(data.glob(f"keywords/{side}/*/*")) for side in ("train", "test"))
    if arguments.validate:
        tested = [*filter(is_for_validation, trained)]
        trained = sorted(set(trained) - set(tested))
    if not arguments.model.exists():
        with tempfile.TemporaryDirectory() as scratch:
            for name in {path.parent.name for path in trained}:
                linked(Path(scratch, name), (path for path in trained if path.parent.name == name))
            flags = [word for name in BACKGROUND for word in ("--background", name)]
            options += *flags, *BOARD, "--holdout", "0", "-o", arguments.model
            print(f"Trained in {ablations.train(scratch, *options)}")

    design, rng = load_model(arguments.model).design, np.random.default_rng(0)
    clips, names = rooms.read(tested), np.array([path.parent.name for path in tested])
    noises = rooms.steady_noises(*sides.test_noise)
    conditions = {
        "clean": clips,
        "24 dB down": [rooms.quieter(clip, 24) for clip in clips],
        "in noise": [rooms.noisy(clip, noises, rng, loud_s=1 / 3) for clip in clips],
        "in a room": [rooms.echoing(clip, rng) for clip in clips],
    }
    right = (f"{accuracy(design, own, names):.1%} {name}" for name, own in conditions.items())
    print(f"Of {len(clips)} clips, right: {', '.join(right)}")

    speech, words = rooms.sounds_in(*sides.test_readers), set(names) - set(BACKGROUND)
    hourly = len(events_in(design, speech)[0]) / (sum(map(len, speech)) / rooms.RATE / 3600)
    apart = [np.pad(clip, (0, rooms.RATE)) for clip in clips]
    misses = [missed(design, w, [apart[at] for at in np.flatnonzero(names == w)]) for w in words]
    print(
        f"As events: {np.mean(misses):.1%} missed, and {hourly:.0f} an hour in all on a read book"
    )


if __name__ == "__main__":
    main()
