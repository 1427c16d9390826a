"""Two wake words from a few untrimmed takes, with a third as a phrase that must raise nothing.

Each word is left out in turn. A model is trained with speech and noise as ambient data, and heard
as it is. It is then calibrated to one false event an hour on other readers and on the third word,
and its misses are counted. DATA is as in rooms.py.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import ablations
import numpy as np
import rooms

from eigenliquid.model import load_model
from eigenliquid.model.kernel.events import EventStream
from eigenliquid.model.kernel.streams import Stream
from eigenliquid.model.workflows.calibration import calibrate

BOARD = "--board", "icebreaker", "--sensor", "inmp441"
VALIDATING_READERS = 8


class Sides(NamedTuple):
    """Folders of ambient data to train on and to test with, and each word's test takes."""

    readers: list[Path]
    noise: list[Path]
    test_readers: list[Path]
    test_noise: list[Path]
    test_takes: dict[str, list[Path]]

    @classmethod
    def of(cls, data, takes, validate):
        """To `validate` is to leave the test data alone, and use the rest of the training data."""
        readers, kinds = (sorted((data / each).iterdir()) for each in ("speech", "noise"))
        readers, unheard = readers[: -rooms.UNHEARD_READERS], readers[-rooms.UNHEARD_READERS :]
        noise = [kind for kind in kinds if kind.name not in rooms.UNHEARD_NOISE]
        side, first = ("train", takes) if validate else ("test", 0)
        words = {
            w.name: sorted(w.iterdir())[first:] for w in sorted((data / "wake" / side).iterdir())
        }
        if validate:
            heard, unheard = readers[:-VALIDATING_READERS], readers[-VALIDATING_READERS:]
            return cls(heard, noise, unheard, [data / "noise/household"], words)
        return cls(readers, noise, unheard, [kind for kind in kinds if kind not in noise], words)


def linked(folder, paths):
    folder.mkdir(parents=True)
    for path in paths:
        if path.is_dir():
            linked(folder / path.name, path.iterdir())
        else:
            (folder / path.name).symlink_to(path.resolve())
    return folder


def train(data, sides, words, takes, *options):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for word in words:
            linked(scratch / "takes" / word, sorted((data / "wake/train" / word).iterdir())[:takes])
        speech, noise = (
            linked(scratch / "speech", sides.readers),
            linked(scratch / "noise", sides.noise),
        )
        ambient = "--ambient", speech, "--ambient", noise
        return ablations.train(scratch / "takes", *ambient, *options)


def train_in_turn(data, sides, words, takes, path, options):
    """The second word gets only a readout, on a stack that has never been taught it."""
    first = path.with_stem(words[0])
    if not first.exists():
        train(data, sides, words[:1], takes, *BOARD, *options, "-o", first)
    cost = train(data, sides, words, takes, "--add-to", first, *options, "-o", path)
    bits = [load_model(each).design.rom_bits for each in (first, path)]
    return f"{cost}, adding {bits[1] - bits[0]:,} bits to {bits[0]:,}"


def events_in(design, sounds):
    """Of the sounds played in a row: the number of each event's sound, and its class."""
    timing, played = design.timing, np.concatenate([np.zeros(2 * rooms.RATE, np.int16), *sounds])
    ends, numbers, names = np.cumsum([*map(len, sounds)]) + 2 * rooms.RATE, [], []
    results = Stream(design).feed(played[:, None])
    for task, found in zip(design.tasks, EventStream(design).feed(results), strict=True):
        times = (np.flatnonzero(found.raised) * timing.hop + timing.frames) * design.stride
        numbers += ends.searchsorted(times).tolist()
        names += [task.classes[each] for each in found.shown[found.raised]]
    return np.array(numbers, int), np.array(names, str)


def raising(design, words, sounds):
    numbers, names = events_in(design, sounds)
    return numbers[np.isin(names, words)]


def missed(design, word, takes):
    return 1 - len(set(raising(design, [word], takes))) / len(takes)


def halves(takes, others):
    """Each take with one of its halves, by energy, from a take of another word."""
    found = []
    for number, pair in enumerate(zip(takes, others, strict=False)):
        first, second = (each.astype(float) for each in pair[:: (-1) ** number])
        energies = [np.cumsum(each**2) for each in (first, second)]
        stop, start = (each.searchsorted(each[-1] / 2) for each in energies)
        second *= np.abs(first).max() / np.abs(second).max()
        found.append(np.concatenate([first[:stop], second[start:], np.zeros(rooms.RATE)]))
    return [*map(rooms.words, found)]


def judged(model, sides, words, other):
    """Shares of takes and rates an hour, each the mean over the words."""
    noises = rooms.steady_noises(*sides.test_noise)
    takes = {
        word: rooms.wake_conditions(rooms.read(sides.test_takes[word]), noises) for word in words
    }
    phrases = [np.pad(each, (0, rooms.RATE)) for each in rooms.read(sides.test_takes[other])]
    speech, design = rooms.sounds_in(*sides.test_readers), model.design
    hours = sum(map(len, speech)) / rooms.RATE / 3600
    found = {
        "as trained: false an hour": len(raising(design, words, speech)) / hours / len(words),
        "other phrase %": 100 * len(set(raising(design, words, phrases))) / len(phrases),
        "missed %": 100 * np.mean([missed(design, w, takes[w]["clean"]) for w in words]),
    }
    ambient = [*sides.test_readers, *sides.test_takes[other]]
    design = calibrate(model, ambient=ambient, false_events=1).model.design
    misses = {
        word: {condition: 100 * missed(design, word, own) for condition, own in takes[word].items()}
        for word in words
    }
    for word in words:
        false = len(raising(design, [word], [*speech, *phrases]))
        print(f"  {word}, calibrated: {false} false, missed % {line(misses[word])}")
    for number, condition in enumerate(takes[words[0]]):
        share = np.mean([misses[word][condition] for word in words])
        found["calibrated: missed % " * (not number) + condition] = share
    raised = [1 - missed(design, w, halves(takes[w]["clean"], phrases)) for w in words]
    return found | {"half a word raises %": 100 * np.mean(raised)}


def line(figures):
    return ", ".join(f"{name} {value:.1f}" for name, value in figures.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, help="a folder. Models that it has are not trained.")
    parser.add_argument("--takes", type=int, default=20)
    parser.add_argument("--readers", type=int, help="to train against; by default all")
    parser.add_argument("--leave-out", action="append", help="a word; by default each in turn")
    parser.add_argument("--without", choices=ablations.PARTS, action="append", default=[])
    parser.add_argument(
        "--add", action="store_true", help="add the second word to the first's stack"
    )
    parser.add_argument("--validate", action="store_true", help="use no test data")
    arguments, options = parser.parse_known_args()
    options += ablations.remove(arguments.without)
    sides, folds = Sides.of(arguments.data, arguments.takes, arguments.validate), []
    sides = sides._replace(readers=sides.readers[: arguments.readers])
    arguments.models.mkdir(parents=True, exist_ok=True)
    for other in arguments.leave_out or sides.test_takes:
        words = [word for word in sides.test_takes if word != other]
        path = arguments.models / f"{'-'.join(words)}.npz"
        given = arguments.data, sides, words, arguments.takes
        if not path.exists() and arguments.add:
            print(f"Added in {train_in_turn(*given, path, options)}")
        elif not path.exists():
            print(f"Trained in {train(*given, *BOARD, *options, '-o', path)}")
        folds.append(judged(load_model(path), sides, words[int(arguments.add) :], other))
        print(f"Without {other}, {line(folds[-1])}", flush=True)
    print(f"Mean, {line({name: np.mean([fold[name] for fold in folds]) for name in folds[0]})}")


if __name__ == "__main__":
    main()
