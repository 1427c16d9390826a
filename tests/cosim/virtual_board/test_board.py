import socket

import numpy as np
import pytest
import serial
from link_faults import capacity, cases
from sklearn.datasets import load_iris, load_wine

from eigenliquid.boards import Connection
from eigenliquid.cosim import VirtualBoard
from eigenliquid.hw import Capacity
from eigenliquid.model import InputError, LiquidClassifier
from eigenliquid.model.classifier import as_samples
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid import golden
from helpers.tools import require


def waves(count, lengths):
    """Series of two channels, whose class is whether they rise or fall."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    ramps = [np.linspace(-1, 1, rng.choice(lengths)) * (2 * label - 1) for label in y]
    return [ramp + rng.normal(0, 0.2, (2, len(ramp))) for ramp in ramps], y


def test_one_board_gives_the_golden_scores_on_iris_wine_two_tasks_series_and_a_stream():
    require("c++")
    iris, species = load_iris(return_X_y=True)
    wine, grower = load_wine(return_X_y=True)
    two_labels = np.column_stack([species, iris[:, 1] > 3])
    series, windows = waves(24, range(3, 9)), waves(24, [6])
    log = np.hstack(windows[0]).T
    brief = {"steps": 16, "bins": 1, "max_frames": 8, "random_state": 0}
    jobs = [
        (LiquidClassifier(random_state=0).fit(iris, species), as_samples(iris)),
        (LiquidClassifier(random_state=0).fit(wine, grower), as_samples(wine)),
        (LiquidClassifier(steps=64, random_state=0).fit(iris, two_labels), as_samples(iris[::5])),
        (LiquidClassifier(**brief).fit(*series), as_samples(series[0])),
        (
            LiquidClassifier(**brief | {"hop": 4, "max_frames": None}).fit(*windows),
            Samples.of_log(log, 6, 4),
        ),
    ]
    first = jobs[0][0].design_
    room = Capacity.of(first, inputs=13, tasks=2, frames=16, history=64)
    with VirtualBoard(first, room) as virtual, Connection(virtual.port, timeout=60) as board:
        assert virtual.simulator == "cxxrtl"
        for classifier, samples in jobs:
            design = classifier.design_
            if design is not first:
                board.load(design, golden.make_vectors(design, 2))
            raw = samples.encoded(design)
            expected = golden.decide(design, raw)
            assert board.decide(design, raw).words().tolist() == expected.words().tolist()
            assert len(np.unique(expected.classes)) > 1


def test_without_a_compiler_amaranths_simulator_serves(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    case = cases()["rows"]
    with VirtualBoard(case.design) as virtual, Connection(virtual.port, timeout=120) as board:
        assert virtual.simulator == "amaranth"
        board.selftest(case.design, case.jobs[2])


@pytest.mark.parametrize("pty", [False, True])
def test_hosts_come_and_go_and_may_leave_a_frame_open(pty):
    require("c++")
    case = cases()["rows"]
    with VirtualBoard(case.design, capacity(), pty=pty) as virtual:
        assert virtual.port.startswith("/dev/" if pty else "socket://127.0.0.1:")
        for job in case.jobs[1:3]:
            with serial.serial_for_url(virtual.port) as careless:
                careless.write(b"\x7e\x02\x00\x7d")
            with Connection(virtual.port, timeout=60) as board:
                board.selftest(case.design, job)


def test_bad_settings_are_refused_before_anything_is_compiled():
    design = cases()["rows"].design
    with pytest.raises(InputError, match="cxxrtl or amaranth, not 'icarus'"):
        VirtualBoard(design, simulator="icarus")
    with pytest.raises(InputError, match="not both"):
        VirtualBoard(design, pty=True, tcp_port=7000)
    with pytest.raises(InputError, match="does not fit"):
        VirtualBoard(cases()["series"].design, Capacity.of(design))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        virtual = VirtualBoard(design, tcp_port=taken.getsockname()[1])
        with pytest.raises(InputError, match="Address already in use"), virtual:
            pass
