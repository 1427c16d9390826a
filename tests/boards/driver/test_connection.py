"""The driver against the real board top, in simulated time."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from campaigns.link_faults import capacity, cases, run_job
from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.boards.driver import inference
from eigenliquid.model import CheckFailed, InputError
from eigenliquid.model.contract import loads, protocol
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.timing import Timing
from helpers.small_board import fresh_pins


@pytest.fixture
def line():
    with SimulatedLine(fresh_pins()).plugged_in() as line:
        line.deadline = 300
        yield line


@pytest.fixture
def board(line):
    with Connection("simulated") as board:
        yield board


@pytest.fixture
def rows():
    return cases()["rows"]


def assert_right(board, case):
    job = case.jobs[0]
    assert run_job(board, case.design, job.raw).tolist() == job.expected.words().tolist()


def load_random(board, timing, count, **sizes):
    rng = np.random.default_rng(1)
    design = random_design(rng, rows=3, columns=3, timing=timing, **sizes)
    board.load(design, golden.make_vectors(design, 2))
    return design, random_samples(rng, design, count)


@pytest.mark.slow
def test_info(board, rows):
    info = board.info()
    assert (info.protocol, info.capacity) == (1, capacity())
    assert info.model == rows.design.digest().hex()[:32]
    assert info.model in info.text()


def test_rows_go_in_batches_and_a_repeated_row_gives_the_same_result(line, board, rows):
    raw = rows.jobs[0].raw.take([0, 1, 0, *range(20), *range(20)])
    words = board.decide(rows.design, raw).words()
    assert words.tolist() == golden.decide(rows.design, raw).words().tolist()
    assert len({tuple(packet) for packet in words.tolist()}) > 10
    assert line.requests == 1 + 4
    assert len(board.decide(rows.design, raw.take([]))) == 0


def test_a_packet_can_span_replies(board, rows, monkeypatch):
    monkeypatch.setattr(inference, "REPLY_BYTES", 12)
    job = rows.jobs[1]
    assert board.decide(rows.design, job.raw).words().tolist() == job.expected.words().tolist()


def test_a_series_can_span_requests(board):
    timing = Timing(steps_per_frame=2, frames=0, max_frames=80)
    design, _ = load_random(board, timing, 1, channels=3, max_lag=3)
    values = np.random.default_rng(2).integers(-3000, 3000, (151, 3), np.int16)
    raw = Samples(values, np.array([0, 80, 81]), np.array([80, 1, 70]))
    assert board.decide(design, raw).words().tolist() == golden.decide(design, raw).words().tolist()


@pytest.mark.parametrize("hop", [0, 1, 4, 6])
def test_windows_are_right_from_a_log_and_from_live_frames(board, hop):
    timing = Timing(steps_per_frame=6, frames=4, max_frames=4, hop=hop)
    design, raw = load_random(board, timing, 6, max_lag=2)
    expected = golden.decide(design, raw).words()
    assert board.decide(design, raw).words().tolist() == expected.tolist()
    broken = [4, 5, 0, 2, 3]
    assert board.decide(design, raw.take(broken)).words().tolist() == expected[broken].tolist()
    endless = itertools.chain(raw.values.tolist(), itertools.repeat([0, 0]))
    live = itertools.islice(board.stream(design, endless), 6)
    assert [decision.words()[0].tolist() for decision in live] == expected.tolist()


def test_a_live_stream_survives_other_work_and_a_load_of_another_model_stops_it(board, rows):
    case = cases()["stream"]
    board.load(case.design, case.jobs[-1])
    live, expected = board.stream(case.design, case.jobs[0].raw.values), case.jobs[0].expected
    next(live)
    board.selftest(case.design, case.jobs[1])
    assert next(live).words()[0].tolist() == expected.words()[1].tolist()
    board.load(rows.design, rows.jobs[-1])
    with pytest.raises(CheckFailed, match="holds another model"):
        next(live)


def test_the_wrong_model_never_answers(board, rows):
    task, *others = rows.design.tasks
    renamed = rows.design.replace(tasks=(replace(task, classes=task.classes[::-1]), *others))
    with pytest.raises(CheckFailed, match=r"holds another model .* `eigenliquid load`"):
        board.decide(renamed, rows.jobs[0].raw)


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ({"inputs": 4}, "4 inputs where it has 3"),
        ({"classes": (4, 2, 2)}, "3 tasks where it has 2, 4 classes where it has 3"),
        ({"rows": 4}, "4 rows where it has 3"),
        ({"timing": Timing(steps_per_frame=161)}, "161 steps where it has 160"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_before_any_write(line, board, rows, sizes, named):
    design = random_design(np.random.default_rng(0), **{"rows": 3, "columns": 3} | sizes)
    with pytest.raises(InputError, match=f"{named}.* --max options"):
        board.load(design, rows.jobs[0])
    assert line.requests == 1
    assert_right(board, rows)


def test_another_protocol_is_refused(board, monkeypatch):
    monkeypatch.setattr(protocol, "VERSION", 2)
    with pytest.raises(CheckFailed, match="version 1 of the protocol, and this eigenliquid has 2"):
        board.info()


def test_a_load_that_stops_at_any_request_leaves_a_whole_model_or_none(line, board, rows):
    new, write, held = cases()["stream"], line.write, []

    def stop_after(requests):
        def stopping(octets):
            if not next(left, False):
                raise KeyboardInterrupt
            write(octets)

        left = itertools.repeat(True, requests)
        return stopping

    for requests in itertools.count(1):
        line.write = stop_after(requests)
        with pytest.raises(KeyboardInterrupt):
            board.load(new.design, new.jobs[-1])
        line.write = write
        held.append(board.info().model)
        if held[-1] is None:
            with pytest.raises(CheckFailed, match="holds no model: a load did not finish"):
                board.decide(rows.design, rows.jobs[0].raw)
        elif requests > 1:
            break
    hashes = [case.design.digest().hex()[:32] for case in (rows, new)]
    assert held == [hashes[0], *[None] * (len(held) - 2), hashes[1]]
    assert len(held) > 5
    assert_right(board, new)


def test_a_bitstream_with_no_slots_refuses_to_keep_before_it_loads(board, rows):
    other = cases()["series"]
    with pytest.raises(InputError, match=r"cannot keep.*flash --keep"):
        board.load(other.design, other.jobs[1], keep=True)
    board.selftest(rows.design, rows.jobs[1])


def test_a_load_whose_checksum_differs_leaves_no_model(board, rows, monkeypatch):
    monkeypatch.setattr(loads, "load_checksum", lambda writes: 1)
    with pytest.raises(CheckFailed, match="damaged inside the board"):
        board.load(rows.design, rows.jobs[0])
    assert board.info().model is None


def test_a_load_that_fails_its_vectors_leaves_no_model(board, rows, monkeypatch):
    writes = loads.memory_map.writes
    task, *others = rows.design.tasks
    spoiled = rows.design.replace(tasks=(replace(task, bias=task.bias + 1), *others))
    monkeypatch.setattr(loads.memory_map, "writes", lambda _, size: writes(spoiled, size))
    with pytest.raises(CheckFailed, match="failed 2 of 2 test vectors: result word 1 of vector 1"):
        board.load(rows.design, rows.jobs[1])
    assert board.info().model is None


def test_a_selftest_compares_scores_and_not_only_classes(board, rows):
    job = rows.jobs[1]
    board.selftest(rows.design, job)
    first, second = job.expected.scores
    off_by_one = replace(job.expected, scores=(first, second + np.array([[0, 0], [0, 1]])))
    with pytest.raises(CheckFailed, match="failed 1 of 2 test vectors: result word 4 of vector 2"):
        board.selftest(rows.design, replace(job, expected=off_by_one))


def test_a_slow_line_is_learned(rows):
    with SimulatedLine(fresh_pins(), latency=0.7).plugged_in() as line:
        board, series = Connection("simulated"), cases()["series"]
        board.load(series.design, series.jobs[-1])
        before = line.requests
        assert_right(board, series)
        assert line.requests - before <= 3


def test_a_load_ends_although_requests_keep_stalling_on_their_way(line, board):
    write, case = line.write, cases()["stream"]

    def stalling(octets):
        if line.requests % 5 == 4:
            line.to_board.held_until = line.now + 0.6
        write(octets)

    line.write = stalling
    board.load(case.design, case.jobs[-1])
    assert_right(board, case)


def test_a_silent_board_fails_at_the_time_out_and_can_come_back(line, rows):
    board = Connection("simulated", timeout=3)
    line.to_board.tamper = lambda octet: []
    with pytest.raises(CheckFailed, match="on simulated failed: it does not answer"):
        board.info()
    assert 3 <= line.now < 3.2
    line.to_board.tamper = None
    assert_right(board, rows)


@pytest.mark.parametrize("chatter", [b"$GPGGA,,,,\r\n", b"\x7f", b"\x7e\x7d", bytes(range(256))])
def test_another_device_that_never_stops_talking_does_not_hang_the_driver(line, board, chatter):
    def read(size):
        line.sleep(0.01)
        return chatter * 10

    line.write, line.read = lambda octets: None, read
    with pytest.raises(CheckFailed, match="that it runs an eigenliquid bitstream"):
        board.info()
    assert line.now < 60


def test_rows_and_series_are_taken_as_fit_takes_them(board, rows):
    job = rows.jobs[1]
    table = job.raw.values * rows.design.encoder.step + rows.design.encoder.origin
    for X in (table, table.tolist(), pd.DataFrame(table)):
        assert board.decide(rows.design, X).words().tolist() == job.expected.words().tolist()

    design, job = cases()["series"].design, cases()["series"].jobs[1]
    board.load(design, job)
    X = [(job.raw.frames(n) * design.encoder.step + design.encoder.origin).T for n in range(2)]
    assert board.decide(design, X).words().tolist() == job.expected.words().tolist()


def test_bad_samples_are_refused(board, rows):
    for X in ([], [1, 2], [["a", "b"]], [[1, 2], [3]], "rows.csv"):
        with pytest.raises(InputError, match="rows of features"):
            board.decide(rows.design, X)
    with pytest.raises(InputError, match="raw integers"):
        board.decide(rows.design, Samples.of_rows(np.array([[0.5, 1.0]])))
    with pytest.raises(InputError, match="raw integers"):
        next(board.stream(rows.design, [[0, 40_000]]))
    with pytest.raises(InputError, match="has 3 features"):
        board.decide(rows.design, Samples.of_rows(np.zeros((1, 3), np.int16)))
    with pytest.raises(InputError, match=r"Frame 2 has shape \(1,\)"):
        list(board.stream(rows.design, [[0, 0], 0]))
    with pytest.raises(InputError, match="fixed window"):
        next(board.stream(cases()["series"].design, []))


def test_a_closed_connection_stays_closed(board):
    board.close()
    with pytest.raises(InputError, match="has been closed"):
        board.info()
