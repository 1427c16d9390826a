"""Compares the C models of random designs with the golden model, under sanitizers.

python -m campaigns.random_c_models [DESIGNS]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenliquid.boards import export
from eigenliquid.model.chip import formats
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import Voter
from eigenliquid.model.kernel.learning import after_lesson
from eigenliquid.model.liquid.random_design import (
    random_design,
    random_samples,
    with_random_events,
    with_random_learning,
)
from eigenliquid.model.liquid.random_front_end import with_light_sleep, with_random_front_end
from eigenliquid.model.stages.neuron import NeuronConstants
from eigenliquid.model.stages.timing import Timing

SAMPLES = 40
LARGE_EVERY = 25
TIMINGS = ("table", "looks", "series", "windows", "continuous", "fixed series")

FLAGS = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror"
FLAGS += " -fsanitize=address,undefined -fno-sanitize-recover=all"

# Runs the samples of job.h twice, the second time with a lesson after each. Then it votes
# on made-up results, which change class far more often than a random liquid's.
HARNESS = """
#include <stdio.h>
#include "ip_liquid.c"
#include "job.h"

static ip_liquid liquid;

static void pass(int teaching) {
    const int16_t *reading = job_words;
    const int *lesson = job_lessons;
    for (size_t run = 0; run < sizeof job_readings / sizeof *job_readings; run++) {
        if (IP_MIN_FRAMES < IP_MAX_FRAMES) ip_begin(&liquid, job_readings[run] / IP_STRIDE);
        for (int taken = 0; taken < job_readings[run]; taken++, reading += IP_CHANNELS) {
            ip_result result;
            int64_t packet[IP_PACKET_WORDS];
            if (!ip_feed(&liquid, reading, &result)) continue;
            ip_packet(&result, packet);
            printf("\\n%s", teaching ? "lessons" : "results");
            for (int i = 0; i < IP_PACKET_WORDS; i++) printf(" %lld", (long long)packet[i]);
#if LEARNS
            if (teaching) printf(" %d", ip_teach(&liquid, lesson[0], lesson[1]));
#endif
            lesson += 2;
        }
    }
}

int main(void) {
    printf("sizes %zu %zu", sizeof liquid, TABLE_BYTES);
    ip_init(&liquid);
    pass(0);
    for (int taken = 0; taken < 3; taken++) ip_feed(&liquid, job_words, &(ip_result){.looks = 0});
    ip_begin(&liquid, IP_MAX_FRAMES);
    if (LEARNS) pass(1);
#if IP_HOP
    for (int task = 0; task < IP_TASKS; task++) {
        ip_voter voter = IP_NEW_VOTER;
        for (size_t at = 0; at < sizeof job_votes / sizeof *job_votes; at += 2) {
            ip_result result;
            int winner = result.classes[task] = job_votes[at] % ip_class_counts[task];
            result.margins[task] = job_votes[at + 1];
            if (winner >= 0) result.margins[task] += ip_event_rules[task].threshold[winner];
            printf("\\nevents %d", ip_vote(&voter, task, &result));
            printf(" %d", ip_shown(&voter, task));
        }
    }
#endif
    return 0;
}
"""
BAD_LESSON = -5


def draw(seed):
    """A design and its samples. Seeds take each timing in turn, with each kind of input."""
    rng = np.random.default_rng(seed)
    while True:  # results that hardly change would hide a fault
        design, raw = _any_design(rng, seed)
        decisions = golden.decide(design, raw)
        varied = len(np.unique(decisions.words(), axis=0)) > SAMPLES // 2
        if varied and decisions.classes.std(axis=0).any():
            return design, raw


def _any_design(rng, seed):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    kind = TIMINGS[seed % len(TIMINGS)]
    timing, whole = _timing(rng, kind), kind != "looks"
    large = seed % LARGE_EVERY == LARGE_EVERY - 1  # so that sums need the wider C types
    stacked = kind not in TIMINGS[:2] and timing.max_frames > 1 and seed % 5 == 3
    layers = pick(2, 3, 4) if stacked else 1
    if stacked or kind == "continuous":  # which need no multiple of the time bins
        timing = replace(timing, steps_per_frame=timing.steps_per_frame - 1)
    design = random_design(
        rng,
        rows=pick(16, 32) if large else pick(3, 4, 5, 9),
        columns=pick(16, 32) if large else pick(3, 4, 7),
        channels=pick(1, 2, 3),
        inputs=(inputs := pick(40, 300) if large else pick(1, 3, 8)) + np.arange(layers),
        layers=layers,
        max_lag=pick(0, 2, 9),
        classes=[pick(2, 3, 6) for _ in range(pick(1, 2, 3))],
        bits=pick(2, 3, 4, 8),
        dimension=pick(0, 0, 1, 5),
        timing=timing,
        graded=seed // len(TIMINGS) % 2 == 0,
        shared=pick(False, True),
        bands=pick(0, 1, 3) + 3 * (seed % 4 == 0),
        stride=pick(1, 2, 7),
        prototypes=pick(0, 1, 3) * whole,
        residuals=pick(1, 4),
        bypassed=(seed % 3 != 1 and not stacked) * (inputs + 1) // 2,
        number=pick(False, whole),
    )
    if seed % 4 < 2:
        stages = {"levelled": pick(False, True), "sleeps": pick(False, True)}
        design = with_random_front_end(rng, design, halvings=pick(0, 1, 3), **stages)
    raw = random_samples(rng, design, SAMPLES)
    design = with_light_sleep(design, raw)
    if pick(False, False, True):
        design, raw = _at_the_limits(rng, design, raw)
    medians = np.median(golden.decide(design, raw).margins, axis=0)
    margins = np.minimum(medians, 2 * design.context.widest_margin).astype(int).tolist()
    tasks = (
        replace(task, reject_margin=pick(0, margin // 3), early_margin=margin // 2)
        for task, margin in zip(design.tasks, margins, strict=True)
    )
    widest = design.context.widest_margin  # of a threshold; a margin may be wider
    design = with_random_events(rng, design.replace(tasks=tuple(tasks)), min(*margins, widest))
    if whole and not design.front_end.sleep and pick(False, True, True):
        states, frames = _states(design, raw)
        design = with_random_learning(rng, design, states / frames[:, None])
    return design, raw


def _timing(rng, kind):
    parts, frames, hop = rng.integers(1, [5, 7, 8]).tolist()
    steps = parts * int(rng.integers(2, 9))
    return Timing(
        **{
            "table": {"steps_per_frame": 20 * steps, "bins": parts},
            "looks": {"steps_per_frame": 12 * steps, "looks": min(parts + 1, 4)},
            "series": {"frames": 0, "max_frames": frames + 1},
            "fixed series": {"frames": frames, "max_frames": frames},
            "windows": {"frames": frames, "max_frames": frames, "hop": hop},
            "continuous": {"frames": parts * hop, "max_frames": parts * hop, "hop": hop},
        }[kind]
        | ({} if kind in TIMINGS[:2] else {"steps_per_frame": steps, "bins": parts}),
        continuous=kind == "continuous",
    )


def _at_the_limits(rng, design, raw):
    """Gains, scales and readings from their whole ranges, so that every sum saturates."""

    def anywhere(like, bits, low=None):
        least, most = formats.signed_range(bits)
        drawn = rng.integers(least if low is None else low, most, np.shape(like), endpoint=True)
        return np.where(rng.random(drawn.shape) < 0.3, most, drawn)

    def widened(layer):
        network, lag = layer.network, layer.scaler.lag
        gains = network.graded and anywhere(network.gain, formats.GRADED_GAIN_BITS + 1, 0)
        network = replace(
            network,
            gain=anywhere(network.gain, formats.GAIN_BITS + 1, 0),
            bias=anywhere(network.bias, formats.GRADED_BIAS_BITS),
            graded=network.graded and replace(network.graded, gain=gains),
            neuron=neuron,
        )
        scaler = replace(layer.scaler, centre=anywhere(lag, 16), scale=anywhere(lag, 16))
        return replace(layer, network=network, scaler=scaler)

    constants = rng.integers([1, -2048, 0, 0], [2048, 2048, 9000, 9000]).tolist()
    neuron = NeuronConstants(*constants) if rng.random() < 0.5 else None
    loud = replace(raw, values=anywhere(raw.values, 16).astype(np.int16))
    return design.replace(liquids=tuple(map(widened, design.liquids))), loud


def _states(design, raw):
    """What the tasks weigh in each sample, and its frames."""
    frames = golden.frames_of(design, raw)
    heard = frames
    if design.timing.continuous:
        heard = replace(frames, starts=0 * frames.starts, lengths=frames.starts + frames.lengths)
    return golden.weighed_states(design, heard)[:, 0], frames.lengths


def _with_lessons(design, raw, lessons):
    """Each sample's packet, by the readouts that the lessons before it left."""
    bypassed = golden.bypassed_states(design, golden.frames_of(design, raw), raw)
    for at, (states, frames) in enumerate(zip(*_states(design, raw), strict=True)):
        so_far = raw.take(slice(0 if design.timing.hop else at, at + 1))
        (task, answer), tasks = lessons[at], list(design.tasks)
        status = 0 if answer < tasks[task].teachable else BAD_LESSON
        yield [*golden.decide(design, so_far).words()[-1].tolist(), status]
        heard = states, int(frames), bypassed[at]
        tasks[task] = after_lesson(design.context, design.learning, tasks[task], answer, *heard)
        design = design.replace(tasks=tuple(tasks))


def _events(design, votes):
    """Each vote is a class, or -1, and how far its margin is above the threshold."""
    for task in design.tasks:
        rule, winners = task.event_rule, np.fmod(votes[:, 0], len(task.classes))
        margins = rule.by_class(len(task.classes)).threshold[winners] + votes[:, 1]
        shown, raised = Voter(rule).feed(winners, margins)
        yield from np.c_[np.where(raised, shown, -1), shown].tolist()


def mismatches(design, raw, folder, before_compiling=lambda: None):
    """Which of results, events, lessons and sizes differ from what they should be."""
    *_, manifest = export(design, folder, "c-model", prefix="ip")
    listing, decisions = json.loads(manifest.read_text()), golden.decide(design, raw)
    rng = np.random.default_rng(0)
    tasks = rng.integers(len(design.tasks), size=len(raw)).tolist()
    lessons = [(task, int(rng.integers(len(design.tasks[task].classes)))) for task in tasks]
    winners = rng.integers(-1, 6, 200).repeat(rng.integers(1, 6, 200))
    votes = np.stack([winners, rng.integers(-1, 4, len(winners))], axis=1)
    expected = {
        "sizes": [[listing["ram_bytes"], listing["table_bytes"]]],
        "results": decisions.words().tolist(),
        "events": list(_events(design, votes)) if design.timing.hop else [],
        "lessons": list(_with_lessons(design, raw, lessons)) if design.learning else [],
    }

    readings = [len(raw.values)] if design.timing.hop else raw.lengths
    arrays = {"int16_t job_words": raw.values, "int job_readings": readings}
    job = [
        f"static const {name}[] = {{{str(np.ravel(values).tolist())[1:-1]}}};"
        for name, values in (arrays | {"int job_lessons": lessons, "int job_votes": votes}).items()
    ]
    declared = (folder / "ip_tables.h").read_text().split("static const ")[1:]
    sizes = " + ".join(f"sizeof {text.split()[1].partition('[')[0]}" for text in declared)
    job += [f"#define LEARNS {int(bool(design.learning))}", f"#define TABLE_BYTES {sizes}\n"]
    (folder / "job.h").write_text("\n".join(job))
    (folder / "harness.c").write_text(HARNESS)
    before_compiling()
    subprocess.run(["cc", *FLAGS.split(), "-o", "harness", "harness.c"], cwd=folder, check=True)
    printed = subprocess.check_output(["./harness"], cwd=folder, text=True)
    found = {kind: [] for kind in expected}
    for kind, *words in map(str.split, printed.splitlines()):
        found[kind].append([int(word) for word in words])
    return [kind for kind in expected if found[kind] != expected[kind]]


def features(design):
    stages = {*design.optional_stages, design.layout, *["looks"] * (design.timing.looks > 1)}
    return stages - (set() if design.timing.hop else {"events"})


def main(designs=200):
    covered, failed = Counter(), 0
    for seed in range(designs):
        design, raw = draw(seed)
        covered.update(features(design))
        with tempfile.TemporaryDirectory() as folder:
            if wrong := mismatches(design, raw, Path(folder)):
                failed += 1
                print(f"Seed {seed}: wrong {', '.join(wrong)}")
    print(f"{failed} of {designs} designs differ. They had: {dict(covered.most_common())}")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
