"""The faults of `link_faults`, while a host watches a board that listens to its sensor.

    python -m campaigns.stream_faults [FAULTS] [SEED]

Between two gaps the readings must follow one another as the sensor gave them. Every result must be
the golden model's since power-up, in order, with none missing unless the stream says so. Exits 1 on
a wrong reading or result, or a hang.
"""

import random
import sys
from collections import Counter
from contextlib import closing
from itertools import cycle, islice

import numpy as np

from campaigns.link_faults import KINDS, Fault, HostStops
from campaigns.simulated_line import Overdue
from eigenliquid.model import CheckFailed
from eigenliquid.model.kernel import golden
from helpers.listening_board import MOTION, connected, fresh_pins, model

_EXCERPTS, _SECONDS = 50, 60
_TRAFFIC = {"to_host": 2500, "to_board": 120}  # bytes, roughly
_PLAYED = np.tile(MOTION, (_SECONDS * 100 // len(MOTION) + 1, 1))


def follows(pieces, whole):
    """Whether each piece, of a break and some rows, goes on from the one before in `whole`."""
    places = range(len(whole))
    for is_broken, rows in pieces:
        places = range(len(whole)) if is_broken else places
        if not (places := [at + len(rows) for at in places if whole[at : at + len(rows)] == rows]):
            return False
    return True


def trial(kind, rng, expected):
    heard, outcome = [], "right"
    with connected(fresh_pins()) as (board, line):
        line.sleep(1)
        line.deadline = _SECONDS
        name = "to_host" if kind == "split replies" else rng.choice([*_TRAFFIC])
        wire = getattr(line, name)
        wire.tamper = fault = Fault(kind, line, wire, rng.randrange(_TRAFFIC[name]), rng, 1)
        try:
            with closing(board.watch()) as stream:
                heard.extend(islice(stream, _EXCERPTS))
        except (CheckFailed, HostStops, Overdue) as error:
            outcome = {CheckFailed: "error", HostStops: "stopped", Overdue: "hung"}[type(error)]
    readings = [(each.gap, each.readings.tolist()) for each in heard]
    results = [(each.lacks_results, [row.tolist() for row in each.results]) for each in heard]
    if not (follows(readings, _PLAYED.tolist()) and follows(results, expected)):
        outcome = "wrong"
    return [outcome, *["gaps"] * any(each.gap for each in heard)] * bool(fault.struck)


def run_faults(count, seed=0):
    rng, tally = random.Random(seed), Counter()
    expected = golden.Stream(model().design).feed(_PLAYED).words().tolist()
    for kind in islice(cycle(KINDS), count):
        while not (outcomes := trial(kind, rng, expected)):
            pass
        tally.update(outcomes)
    return tally


if __name__ == "__main__":
    print(dict(found := run_faults(*map(int, sys.argv[1:] or [200]))))
    sys.exit(bool(found["wrong"] or found["hung"]))
