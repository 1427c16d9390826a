"""The Iris liquid against Brian2's C++ standalone mode, in CPU time on one core.

Brian2 pays for each spike that it delivers, and runs the Iris liquid, which fires often, several
times slower than a quiet network of the same size. So it gets the quiet one, in several forms, and
the ratio is to the fastest. Its time is the simulation loop alone, with no monitor. Ours is the
whole call, with the inputs' scaling and the readout.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path

import brian2 as b2
import numba
import numpy as np
from common import Row, best_time
from detecting import ONE_LAYER, STRIDE, TIMING, keyword_model
from sklearn.datasets import load_iris

from eigenliquid.model import LiquidClassifier
from eigenliquid.model.kernel.golden import Stream

STEP = 0.5 * b2.ms
UPDATES = 10**8  # of neurons in a round, so that starting up does not count
NEURONS, LINKS = 68, 6  # of the quiet network, and to each of its neurons
# Brian2's precision, and the copies of the network that it runs at once.
BATCH_FORMS = ((np.float32, 30), (np.float32, 200))
LONE_FORMS = ((np.float32, 1), (np.float64, 1))
LONE = "Brian2 on one network"


def quiet_network(copies: int) -> tuple[b2.Network, b2.NeuronGroup]:
    """Izhikevich neurons under a steady current."""
    rng, size = np.random.default_rng(0), copies * NEURONS
    neurons = b2.NeuronGroup(
        size,
        """dv/dt = (v * (0.04 * v + 5) + steady - u + I) / ms : 1
        du/dt = (-0.002 * v - 0.02 * u) / ms : 1
        dI/dt = -I / (4 * ms) : 1
        steady : 1 (constant)""",
        threshold="v >= 30",
        reset="v = -55; u += 6",
        method="euler",
        dt=STEP,
    )
    neurons.v, neurons.u, neurons.steady = -65, 6.5, 140 + rng.uniform(20, 80, size)
    hearer = np.arange(size).repeat(LINKS)
    sender = hearer // NEURONS * NEURONS + rng.integers(NEURONS, size=len(hearer))
    order = np.argsort(sender, kind="stable")  # a spike's links then lie side by side
    links = b2.Synapses(neurons, neurons, "w : 1 (constant)", on_pre="I += w", dt=STEP)
    links.connect(i=sender[order], j=hearer[order])
    links.w = rng.uniform(-5, 10, len(hearer))
    return b2.Network(neurons, links), neurons


def brian_seconds(floats: type, copies: int) -> float:
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.device.reinit()
    b2.device.activate(build_on_run=False)
    b2.prefs.core.default_float_dtype = floats
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = []  # one compiler at a time
    network, neurons = quiet_network(copies)
    network.run(UPDATES // len(neurons) * STEP, namespace={})
    times = []
    with tempfile.TemporaryDirectory() as folder:
        b2.device.build(directory=folder, run=False, with_output=False)
        for _ in range(3):
            b2.device.run(directory=folder, with_output=False)
            times.append(b2.device._last_run_time)  # from C's clock(), so it is CPU time
    return min(times)


def our_seconds(call: Callable[[], object], rounds: int = 10) -> float:
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    seconds = best_time(call, rounds, time.process_time)
    numba.set_num_threads(threads)
    return seconds


def measure(_: Path) -> Iterator[Row]:
    X, y = load_iris(return_X_y=True)
    classifier = LiquidClassifier(random_state=0).fit(X, y)
    design = classifier.design_
    rows = np.resize(X, (UPDATES // design.neuron_updates(1), X.shape[1]))
    stream = Stream(design.replace(timing=replace(design.timing, hop=1, continuous=True)))
    batch, lone = (min(starmap(brian_seconds, forms)) for forms in (BATCH_FORMS, LONE_FORMS))
    for work, call, baseline, reach in (
        ("`predict` on a batch", partial(classifier.predict, rows), ("Brian2", batch), 1 / 12),
        ("`predict_float`", partial(classifier.predict_float, rows), ("Brian2", batch), None),
        (
            "one stream",
            partial(stream.feed, design.encoder.encode(rows)),
            (LONE, lone),
            1 / 10,
        ),
    ):
        yield Row(f"100 M neuron updates: {work}", our_seconds(call), *baseline, reach)

    clip = np.random.default_rng(0).integers(-999, 999, (1, 1, TIMING.frames * STRIDE), np.int16)
    spotter = keyword_model(**ONE_LAYER)
    for work, predict, sample, updates in (
        ("one Iris row", classifier.predict, X[:1], design.neuron_updates(1)),
        ("one clip, 16x16", spotter.predict, clip, spotter.design.neuron_updates(TIMING.frames)),
    ):
        seconds = our_seconds(partial(predict, sample), rounds=200)
        yield Row(f"`predict` on {work}", seconds, LONE, lone * updates / UPDATES, 1 / 10)
