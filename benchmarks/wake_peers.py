"""microWakeWord and openWakeWord, with their own models, on the sound of wake_words.py.

Their phrase is "hey jarvis", and the takes say "jarvis". It needs pymicro-wakeword, pyopen-wakeword
and soundfile, and not eigenliquid. DATA is as in rooms.py.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import rooms

WORD, OTHER_WORD = "jarvis", "snowboy"


def micro():
    """Its usual threshold, and a function from sound to probabilities."""
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    model, features = MicroWakeWord.from_builtin(Model.HEY_JARVIS), MicroWakeWordFeatures()

    def hear(sound):
        frames = features.process_streaming(sound.tobytes())
        return [model.process_streaming_prob(each) or 0 for each in frames]

    return model.probability_cutoff, hear


def open_():
    from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

    model = OpenWakeWord.from_builtin(Model.HEY_JARVIS)
    features = OpenWakeWordFeatures.from_builtin()

    def hear(sound):
        frames = features.process_streaming(sound.tobytes())
        return [found for each in frames for found in model.process_streaming(each)]

    return 0.5, hear


PEERS = {"microWakeWord": micro, "openWakeWord": open_}


def by_second(hear, sound):
    seconds = np.split(sound, range(rooms.RATE, len(sound), rooms.RATE))
    return np.array([max(hear(each), default=0) for each in seconds])


def peaks(probabilities):
    """Of each second, those above both neighbours: an event is not counted twice."""
    padded = np.pad(probabilities, 1)
    return probabilities[(probabilities > padded[:-2]) & (probabilities >= padded[2:])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=int, default=60, help="of speech, shared by the readers")
    parser.add_argument("--takes", type=int, help="of each word; by default all")
    parser.add_argument("--peer", choices=PEERS, action="append", help="by default both")
    arguments = parser.parse_args()
    data, each_reader = arguments.data, arguments.minutes * 60 * rooms.RATE // rooms.UNHEARD_READERS
    readers = sorted((data / "speech").iterdir())[-rooms.UNHEARD_READERS :]
    speech = np.concatenate([np.concatenate(rooms.sounds_in(r))[:each_reader] for r in readers])
    noises = rooms.steady_noises(*(data / "noise" / kind for kind in rooms.UNHEARD_NOISE))
    takes, others = (
        rooms.sounds_in(data / "wake/test" / word)[: arguments.takes] for word in (WORD, OTHER_WORD)
    )
    conditions = rooms.wake_conditions(takes, noises)
    hours = (len(speech) + sum(map(len, others))) / rooms.RATE / 3600
    for name in arguments.peer or PEERS:
        began, (usual, hear) = time.process_time(), PEERS[name]()
        false = peaks(np.concatenate([by_second(hear, each) for each in (speech, *others)]))
        best = {
            condition: np.array([by_second(hear, take).max() for take in own])
            for condition, own in conditions.items()
        }
        print(f"{name}, in {hours:.2f} hours and {time.process_time() - began:.0f} CPU-seconds:")
        for how, threshold in (("its own", usual), ("1 an hour", -np.sort(-false)[int(hours)])):
            missed = (f"{np.mean(own <= threshold):.1%} {each}" for each, own in best.items())
            print(
                f"  threshold {threshold:.3f} ({how}): {np.count_nonzero(false > threshold)} "
                f"false; missed {', '.join(missed)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
