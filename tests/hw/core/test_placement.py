"""Memories outside block RAM change no state, result or clock."""

from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.cosim.bench.subject import simulate
from eigenliquid.cosim.verify.cases import fill_case
from eigenliquid.hw import Capacity, Core, cycles_per_sample
from eigenliquid.hw.core.placement import (
    MemoryPlacement,
    pack_single_port,
    rows_in_a_word,
    single_port_phases,
)
from eigenliquid.model.chip.memories import MemoryShape
from eigenliquid.model.contract import memory_map
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.timing import Timing
from helpers.core_bench import expected, run_core, words_of
from helpers.placing import all_moved
from helpers.tools import require

TUNED = Capacity(
    rows=4, columns=5, lanes=1, inputs=3, tasks=1, classes=3, bits=4, steps=48, frames=6, bins=2,
    looks=2, dimension=3, history=12, graded=True, shared=True, bands=2, filtered=3,
)  # fmt: skip
STACK = replace(TUNED, layers=3, frame_steps=7, looks=1, history=48)


@pytest.mark.slow
@pytest.mark.parametrize(("capacity", "sharing"), [(TUNED, 3), (STACK, 4)])
def test_a_core_that_copies_its_weights_from_the_flash_equals_the_golden_model(
    capacity, sharing, monkeypatch
):
    require("c++")
    # In RAMs this small, the deepest memories' rows share words, as a large one's do.
    words = 1 << max(shape.depth for shape in memory_map.shapes(capacity).values()).bit_length()
    monkeypatch.setattr("eigenliquid.hw.core.placement.SINGLE_PORT_WORDS", words)
    placement = all_moved(capacity)
    assert "links" in placement.copied(capacity) and max(map(len, placement.rams)) == sharing
    case = fill_case(np.random.default_rng(1), capacity, designs=6, updates=4000)
    subject = replace(case.subject, placement=placement, sleeps=capacity.stacked)
    found = simulate("native", subject, case.runs)
    assert found.first is None and found.updates > 10_000


@pytest.mark.slow
def test_twin_counts_spare_the_lanes_a_wait_and_change_no_result():
    timing = Timing(steps_per_frame=8, frames=4, max_frames=4, bins=4)
    design = random_design(rng := np.random.default_rng(0), rows=3, columns=3, timing=timing)
    raw, capacity = random_samples(rng, design, 3), Capacity.of(design, lanes=3)
    twins = MemoryPlacement(twin_counts=True)
    run = run_core(Core(capacity, design, placement=twins), words_of(design, raw))
    assert run.packets == expected(design, raw)
    cycles = cycles_per_sample(design, capacity, 4, placement=twins)
    assert run.ends[2] - run.ends[1] == cycles < 0.9 * cycles_per_sample(design, capacity, 4)


def test_memories_share_a_ram_only_if_they_take_turns():
    phases = single_port_phases(TUNED)
    for ram in all_moved(TUNED).rams:
        turns = [phases[extent.memory] for extent in ram]
        assert len(ram) == 1 or (all(turns) and len(set(turns)) == len(turns))


def test_a_memory_that_is_too_deep_is_not_packed():
    narrow, wide = MemoryShape(4, 65536), MemoryShape(5, 65536)
    assert rows_in_a_word(narrow, None) == 4
    assert len(pack_single_port(["m"], {"m": narrow}, {"m": None})) == 1
    assert pack_single_port(["m"], {"m": wide}, {"m": None}) is None
