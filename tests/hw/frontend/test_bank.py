"""The filter bank alone, against the plain specification."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring

from eigenliquid.hw.core.memories import Memories
from eigenliquid.hw.frontend.bank import BankEngine, frame_clocks
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.filter_bank import FilterBank, band_energies, band_pass
from eigenliquid.model.stages.front_end import frames_from
from eigenliquid.model.stages.level import LevelControl
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.bands import design_bank, mel_edges
from helpers.core_bench import simulate

ENDLESS = Timing(steps_per_frame=1, frames=1, max_frames=1, hop=1)


def design_of(timing=ENDLESS, **sizes):
    return random_design(np.random.default_rng(3), timing=timing, **sizes)


def run_bank(design, words, count):
    """The first `count` words that come out, and the clock of each."""
    m, capacity = Module(), Capacity.of(design)
    m.submodules.memories = memories = Memories(capacity, design)
    m.submodules.bank = bank = BankEngine(Geometry(capacity))
    wiring.connect(m, bank.bands, memories.bands)
    wiring.connect(m, bank.filters, memories.filters)
    m.d.comb += [bank.settings.eq(memories.settings), bank.words.ready.eq(1)]
    waiting, found = [*map(int, words), 0], []

    async def bench(ctx):
        ctx.set(bank.readings.valid, 1)
        ctx.set(bank.readings.payload, waiting.pop(0))
        tick = ctx.tick().sample(bank.readings.ready, bank.words.valid, bank.words.payload)
        for clock in range(20_000):
            _, _, taken, valid, word = await tick
            if valid:
                found.append((word, clock))
            if len(found) == count:
                return
            if taken:
                ctx.set(bank.readings.payload, waiting.pop(0))

    simulate(m, bench)
    return [word for word, _ in found], [clock for _, clock in found]


@pytest.mark.parametrize(
    ("loudest", "halvings", "level"),
    [(2, [0, 0, 0], None), (30_000, [2, 1, 1, 0], LevelControl(release=15, depth=3))],
)
def test_words_and_clocks_of_faint_and_loud_signals(loudest, halvings, level):
    design = design_of(channels=2, bands=len(halvings), stride=3 + halvings[0] // 2)
    design = design.replace(bank=replace(design.bank, halvings=np.array(halvings)), level=level)
    readings = np.random.default_rng(0).integers(-loudest, loudest, (4 * design.stride, 2))
    readings[2 * design.stride :] //= 50
    expected = frames_from(design.front_end, readings).ravel().tolist()
    words, clocks = run_bank(design, readings.ravel(), len(expected))
    assert words == expected
    assert clocks[-1] - clocks[-1 - design.frame_words] <= frame_clocks(design.front_end)


def test_silence_takes_all_the_clocks_that_are_allowed_for():
    design = design_of(channels=2, bands=2, stride=3).replace(level=LevelControl())
    _, clocks = run_bank(design, [0] * 12, 8)
    assert clocks[-1] - clocks[-5] == frame_clocks(design.front_end)


def test_a_resonator_driven_to_both_rails_saturates():
    top = 2**formats.COEFFICIENT_SHIFT - 1
    bank = FilterBank(stride=4, cosine=np.array([0]), sine=np.array([top]), gain=np.array([top]))
    design = design_of(channels=1, bands=1).replace(bank=bank)
    readings = np.tile([32767, 32767, -32768, -32768], 4)[:, None]
    first = band_pass(bank.terms, readings[:, :, None] << formats.READING_SHIFT)
    assert first.min() < -(2**22) + 200 < 2**22 - 200 < first.max()
    expected = band_energies(bank, readings).ravel().tolist()
    assert run_bank(design, readings.ravel(), 4)[0] == expected


def test_lengths_pass_through_and_each_sample_starts_from_rest():
    timing = Timing(steps_per_frame=1, frames=0, max_frames=2)
    design = design_of(timing, channels=1, bands=2, stride=2)
    design = design.replace(level=LevelControl())
    readings = np.array([900, -4000, 77, 1234])
    frames = frames_from(design.front_end, readings[:, None]).ravel().tolist()
    expected = [2, *frames, 0, -5, 1, *frames[:2]]
    assert run_bank(design, [2, *readings, 0, -5, 1, *readings[:2]], len(expected))[0] == expected


def test_the_usual_front_end_for_speech_keeps_up_at_3_mhz():
    bank = design_bank(mel_edges(16, 16_000), 256)
    front_end = replace(design_of(channels=1).front_end, bank=bank, level=LevelControl())
    assert frame_clocks(front_end) / 256 < 0.85 * 3_000_000 / 16_000
