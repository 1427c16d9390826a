"""Teaching a board top through its UART, reading it back, and restoring it."""

from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.cosim.teaching import teach_and_compare
from eigenliquid.cosim.virtual_board.pins import CompiledPins
from eigenliquid.hw import Capacity
from eigenliquid.model import CheckFailed, save_model
from eigenliquid.model.kernel import golden, learning
from eigenliquid.model.stages import learning as rule
from eigenliquid.model.stages.timing import Timing
from eigenliquid.scripts.cli import main
from helpers.lessons import learner_and_samples
from helpers.tools import require

pytestmark = pytest.mark.slow

_RAGGED = Timing(steps_per_frame=6, frames=0, max_frames=4, bins=2)
SIZES = {
    "classes": (2, 5, 4),
    "prototypes": 3,
    "residuals": 4,
    "bypassed": 3,
    "timing": _RAGGED,
    "bits": 3,
}
DESIGN, RAW = learner_and_samples(SIZES, count=40)
_TASKS = np.random.default_rng(0).integers(3, size=len(RAW)).tolist()
LESSONS = [(n, task, n % DESIGN.tasks[task].teachable) for n, task in enumerate(_TASKS)]


def run(*arguments, code=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert result.exit_code == code, result.output or result.exception
    return result.output


@pytest.fixture(scope="module")
def line():
    require("c++")
    pins = CompiledPins.keeping(Capacity.of(DESIGN, lanes=2, tasks=5, prototypes=4), DESIGN)
    with closing(pins), SimulatedLine(pins).plugged_in() as line:
        yield line


@pytest.fixture(scope="module")
def board(line):
    with Connection("simulated") as board:
        yield board


def test_it_learns_as_the_golden_model_does_until_it_is_restored(board):
    assert board.read_back(DESIGN).digest() == DESIGN.digest()
    teach_and_compare(board, DESIGN, RAW, LESSONS[:20])
    learned, few = teach_and_compare(board, DESIGN, RAW, LESSONS[20:]), RAW.take(slice(4))

    assert learned.digest() == learning.taught(DESIGN, RAW, LESSONS).digest() != DESIGN.digest()
    assert (
        board.decide(DESIGN, few).words().tolist() == golden.decide(learned, few).words().tolist()
    )
    board.load(DESIGN, golden.make_vectors(DESIGN, 2))
    assert board.read_back(DESIGN).digest() == DESIGN.digest()


def test_a_lesson_is_learned_once_wherever_a_reply_is_lost(board, line):
    vectors, wanted = golden.make_vectors(DESIGN, 1), learning.taught(DESIGN, RAW, LESSONS[:6])
    before = line.to_host.carried
    board.teach(DESIGN, RAW, LESSONS[:6])
    for place in np.linspace(1, line.to_host.carried - before, 16, dtype=int):
        line.to_host.tamper = None
        board.load(DESIGN, vectors)
        lost = line.to_host.carried + place
        line.to_host.tamper = lambda octet, lost=lost: [octet] * int(line.to_host.carried != lost)
        assert board.teach(DESIGN, RAW, LESSONS[:6]).digest() == wanted.digest(), place
    line.to_host.tamper = None
    board.load(DESIGN, vectors)


def test_what_teach_keeps_passes_the_selftest_after_a_loss_of_power(board, line, tmp_path):
    first, new, port = tmp_path / "first.npz", tmp_path / "new.npz", ("--port", "simulated")
    save_model(DESIGN, first)
    board.teach(DESIGN, RAW, LESSONS[:10])  # as its pins would
    assert "as lessons change them" in run("selftest", first, *port, code=1)

    run("teach", first, *port, "-o", new, "--keep")
    line.cycle_power()
    assert "test vectors match" in run("selftest", new, *port)
    run("load", first, *port)


def test_another_rule_is_noticed(board, monkeypatch):
    monkeypatch.setattr(rule, "moved", lambda bias, change, bound: bias + change + 1)
    with pytest.raises(CheckFailed, match="other weights than the golden model"):
        teach_and_compare(board, DESIGN, RAW, LESSONS[:2])
    board.load(DESIGN, golden.make_vectors(DESIGN, 2))
