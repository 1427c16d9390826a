"""The cycle counts against simulation, and what they say of full-sized designs."""

from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.hw import Capacity, Core, cycles_per_sample, latency_cycles
from eigenliquid.hw.cycles import pace
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.timing import Timing
from helpers.core_bench import KINDS, example, run_core, words_of

IRIS, WDBC, DIGITS = (4, 3), (30, 2), (64, 10)  # features and classes


def full_sized(features, classes, tasks=1, side=8):
    return random_design(
        np.random.default_rng(0),
        rows=side,
        columns=side,
        channels=features,
        inputs=features,
        classes=[classes] * tasks,
        timing=Timing(steps_per_frame=256),
    )


def cycles(design, lanes):
    return cycles_per_sample(design, Capacity.of(design, lanes=lanes), 1)


def updates_per_clock_and_lane(design, lanes):
    return design.neuron_updates(1) / cycles(design, lanes) / lanes


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_counts_agree_with_simulation(kind):
    design, raw = example(kind)
    never_early = tuple(replace(task, early_margin=5000) for task in design.tasks)
    if kind == "looks":
        design = design.replace(tasks=never_early)
    raw = raw if design.timing.frames else raw.take([raw.lengths.argmax()] * 3)
    if design.bank:  # which takes longest over silence
        raw = replace(raw, values=0 * raw.values)
    capacity, frames = Capacity.of(design, lanes=2), int(raw.lengths[0]) // design.stride
    ends = run_core(Core(capacity, design), words_of(design, raw)).ends
    assert cycles_per_sample(design, capacity, frames) == pytest.approx(ends[2] - ends[1], rel=0.03)
    assert latency_cycles(design, capacity, frames) == pytest.approx(ends[0], abs=10)


@pytest.mark.parametrize("lanes", [1, 2, 4])
def test_on_iris_every_lane_updates_a_neuron_in_every_clock(lanes):
    assert updates_per_clock_and_lane(full_sized(*IRIS), lanes) == 1


def test_steps_overlap_when_a_row_is_one_clock():
    assert cycles(full_sized(*IRIS), lanes=8) == 256 * 11
    assert cycles(full_sized(*IRIS, side=16), lanes=16) == 256 * 17


@pytest.mark.parametrize("shape", [WDBC, DIGITS])
@pytest.mark.parametrize("lanes", [1, 2, 4, 8])
def test_wide_inputs_do_not_stall_the_lanes(shape, lanes):
    iris = updates_per_clock_and_lane(full_sized(*IRIS), lanes)
    assert updates_per_clock_and_lane(full_sized(*shape), lanes) >= 0.9 * iris


@pytest.mark.parametrize("shape", [IRIS, WDBC, DIGITS])
@pytest.mark.parametrize("lanes", [1, 8])
def test_sixteen_tasks_take_no_longer_than_one(shape, lanes):
    assert cycles(full_sized(*shape, tasks=16), lanes) == cycles(full_sized(*shape), lanes)


@pytest.mark.parametrize("kind", ["overlapping", "skipping", "continuous stages"])
def test_the_load_is_no_less_than_the_core_takes_flat_out(kind):
    design, _ = example(kind)
    capacity, timing = Capacity.of(design, lanes=2), design.timing
    period = cycles_per_sample(design, capacity, timing.frames) / (timing.hop * design.stride)
    # It counts the readout after the lanes even where the two overlap, which can double the time.
    assert 1 <= pace(design, capacity, period).load < 2
