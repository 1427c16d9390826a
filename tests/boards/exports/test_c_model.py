"""The C model against the golden model, under sanitizers and the strictest warnings."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from campaigns.random_c_models import FLAGS, draw, features, mismatches
from eigenliquid.boards import export
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import Detector
from eigenliquid.model.kernel.golden import decide
from eigenliquid.model.liquid.random_design import random_samples
from eigenliquid.model.liquid.random_front_end import with_light_sleep, with_random_front_end
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from helpers.exported import compile_c, run, small_design, vectors_of

STREAM = Timing(steps_per_frame=4, frames=4, max_frames=4, hop=2, bins=2, continuous=True)
SEEDS = (1, 2, 7, 8, 9, 10, 12, 22, 28, 93)
NAMES = ('*/ "; abort(); //', "%s%n", "??/", "é\\", "$(shell false)")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_designs_give_the_golden_results_events_and_lessons(seed, tmp_path):
    assert mismatches(*draw(seed), tmp_path) == []


@pytest.mark.slow
def test_the_seeds_have_every_stage():
    assert set().union(*(features(draw(seed)[0]) for seed in SEEDS)) >= {
        *("filter bank", "graded inputs", "continuous", "looks", "folded", "factored", "shared"),
        *("number", "anomaly", "bypass", "events", "learning", "stack"),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "file", "old", "new", "kind"),
    [
        (22, "ip_liquid.c", "DELAY + wraps", "DELAY", "results"),
        (23, "ip_liquid.c", "streams[layer - 1]", "streams[0]", "results"),
        (22, "ip_liquid.c", "(above - below)", "(above + below)", "lessons"),
        (22, "ip_liquid.h", "voter->wait--", "voter->wait = 0", "events"),
    ],
)
def test_a_planted_fault_shows(seed, file, old, new, kind, tmp_path):
    def plant():
        text = (tmp_path / file).read_text()
        assert text.count(old) == 1
        (tmp_path / file).write_text(text.replace(old, new))

    assert kind in mismatches(*draw(seed), tmp_path, plant)


def make(design, folder):
    export(design, folder, "c-model", vectors_of(design), prefix="ip", channel_names=NAMES[:2])
    run(folder, "make", f"CFLAGS={FLAGS}")
    return folder


def demo(folder, text, *options):
    command = [*folder.glob("*_demo"), *options]
    return subprocess.run(command, cwd=folder, input=text, capture_output=True, encoding="utf-8")


def lines(samples, separator=" "):
    return "".join(separator.join(map(str, each.ravel().tolist())) + "\r\n" for each in samples)


def numbers(text):
    return [[int(word) for word in line.split()] for line in text.splitlines()]


@pytest.fixture(scope="module")
def design():
    series = Timing(steps_per_frame=6, frames=0, max_frames=3, bins=2)
    design = small_design(classes=(2, 2), timing=series, prototypes=2, residuals=2, number=True)
    (named,) = small_design(classes=(len(NAMES),), timing=series).tasks
    return design.replace(
        tasks=(*design.tasks, replace(named, label="\n".join(NAMES), classes=NAMES)),
        encoder=Encoder(origin=np.array([1.5, -2]), step=np.array([0.25, 2.0])),
    )


@pytest.fixture(scope="module")
def built(design, tmp_path_factory):
    return make(design, tmp_path_factory.mktemp("a c model"))


def test_demo_prints_class_numbers_for_a_line_of_words(design, built):
    vectors = vectors_of(design, 9)
    text = lines(map(vectors.raw.frames, range(9)))
    assert numbers(demo(built, text).stdout) == vectors.expected.classes.tolist()
    unended = demo(built, "\n" + text.rstrip(), "--packets")
    assert numbers(unended.stdout) == vectors.expected.words().tolist()


def test_demo_answers_in_the_users_units_and_names_stay_text(design, built):
    raw, encoder = vectors_of(design, 30).raw, design.encoder
    # Halves show the rounding, and the first reading saturates.
    values = (raw.values + 0.5) * encoder.step + encoder.origin
    values[0] = 1e300, -1e9
    measured = replace(raw, values=values, is_encoded=False)
    decisions = decide(design, measured.encoded(design))
    text = lines(map(measured.frames, range(30)), ", ")
    assert numbers(demo(built, text, "--values", "--packets").stdout) == decisions.words().tolist()
    rows = [
        row.split("\t") for row in demo(built, text, "--values", "--answers").stdout.split("\n")
    ]
    answers = decisions.answers(design, raw.lengths)
    assert np.array([row[:2] for row in rows[:-1]], float) == pytest.approx(answers[:, :2], 1e-13)
    assert [row[2] for row in rows[:-1]] == [NAMES[k] for k in decisions.classes[:, 2]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2 3", "each reading needs 2"),
        ("1 2 " * 4, "too long"),
        ("1 x", "not a number"),
        ("1 nan", "not a number"),
        ("1 " + "9" * 999, "not a number"),
        ("1,,2", "missing"),
        ("1 32768", "16 bits"),
        ("1 2.5", "--values"),
    ],
    ids=lambda text: text[:12],
)
def test_demo_names_a_bad_line(built, line, cause):
    done = demo(built, f"1 2\n{line}\n")
    assert done.returncode == 2 and done.stderr.startswith("Line 2") and cause in done.stderr


def test_self_check_passes_and_shows_a_wrong_weight(built, design, tmp_path):
    assert b"PASS: 0 of 3" in run(built, "make", "check")
    wrong = design.replace(network=replace(design.network, bias=design.network.bias + 40))
    export(wrong, tmp_path, "c-model", vectors_of(design))
    done = subprocess.run(["make", "check", "CFLAGS="], cwd=tmp_path, capture_output=True)
    assert done.returncode and b"FAIL: 3 of 3" in done.stdout


def test_the_model_calls_no_allocator_and_has_no_writable_global(built):
    compile_c(built, "-c", "-fno-pic", "-fno-stack-protector", "ip_liquid.c")
    symbols = [line.split()[-2:] for line in run(built, "nm", "ip_liquid.o").decode().splitlines()]
    assert {name for kind, name in symbols if kind == "U"} <= {"memset", "memcpy", "memmove"}
    assert {kind.lower() for kind, _ in symbols} <= {"t", "r", "u"}


def test_demo_takes_a_line_for_a_whole_stream(tmp_path):
    design = small_design(timing=STREAM, bands=2, graded=True, shared=True, dimension=3)
    vectors = vectors_of(design, 9)
    done = demo(make(design, tmp_path), lines([vectors.raw.values] * 2), "--packets")
    assert numbers(done.stdout) == vectors.expected.words().tolist() * 2
    assert "a window needs 32 words" in demo(tmp_path, "1 2").stderr
    events = Detector(design).feed(vectors.raw.values)
    done = demo(tmp_path, lines([vectors.raw.values] * 2), "--events")
    assert events and numbers(done.stdout) == [list(event[1:]) for event in events] * 2


def test_a_multirate_bank_is_levelled_and_the_liquid_sleeps_as_on_the_chip(tmp_path):
    timing = Timing(steps_per_frame=8, frames=4, max_frames=4, hop=2, bins=2, continuous=True)
    rng, design = np.random.default_rng(1), small_design(timing=timing, bands=5)
    design = with_random_front_end(rng, design, halvings=3, levelled=True, sleeps=True)
    raw = random_samples(rng, design, 100)
    design = with_light_sleep(design, raw)
    repeated = ~np.diff(golden.decide(design, raw).words(), axis=0).any(axis=1)
    assert np.diff(repeated).sum() > 4
    done = demo(make(design, tmp_path), lines([raw.values]), "--packets")
    assert numbers(done.stdout) == golden.decide(design, raw).words().tolist()


def test_a_bare_design_builds_with_no_self_check(tmp_path):
    export(small_design(1), tmp_path, "c-model", vectors_of(small_design(1)))
    assert sorted(export(small_design(), tmp_path, "c-model")) == sorted(tmp_path.glob("[!.]*"))
    assert not (tmp_path / "eigenliquid_check.c").exists()
    run(tmp_path, "make", "CFLAGS=")
    assert demo(tmp_path, "", "--check").returncode == 2


def test_no_prefix_can_turn_a_public_name_into_a_private_one(tmp_path):
    """As the prefix "step" would, if a private function were called step_liquid."""
    export(draw(22)[0], tmp_path, "c-model", prefix="ip")
    text = "".join(path.read_text() for path in tmp_path.glob("*.[ch]"))
    names = set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))
    public = {name for name in names if name.startswith(("ip_", "IP_"))}
    endings = tuple(name[2:] for name in public)
    assert [name for name in names - public if name.endswith(endings)] == []


def test_a_users_own_check_is_kept(tmp_path):
    (tmp_path / "eigenliquid_check.c").write_text("int mine;")
    export(small_design(), tmp_path, "c-model")
    assert (tmp_path / "eigenliquid_check.c").read_text() == "int mine;"


def test_only_its_own_makefile_is_replaced(tmp_path):
    for _ in range(2):
        export(small_design(), tmp_path, "c-model")
    with pytest.raises(InputError, match="not that of other"):
        export(small_design(), tmp_path, "c-model", prefix="other")
    (tmp_path / "Makefile").write_text("firmware:")
    with pytest.raises(InputError, match="another folder"):
        export(small_design(), tmp_path, "c-model")
    assert (tmp_path / "Makefile").read_text() == "firmware:"
