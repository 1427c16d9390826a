"""The filter bank's and the drive's arithmetic cannot wrap, and the bank's streams lose nothing."""

from dataclasses import replace

import numpy as np
from amaranth import Assert, Assume, Cat, Const, Mux, Signal, Value, signed
from amaranth.hdl import Fragment
from amaranth.lib import data

from eigenliquid.cosim.verify.formal.harness import Harness, saturated, signals_of
from eigenliquid.cosim.verify.formal.streams import assert_offer_stands
from eigenliquid.hw.core.drive import GradedDrive
from eigenliquid.hw.frontend.bands import BandFilters
from eigenliquid.hw.frontend.bank import BankEngine
from eigenliquid.hw.frontend.level import PeakFollower
from eigenliquid.hw.frontend.logarithm import Logarithm, logarithm_clocks
from eigenliquid.hw.frontend.resonator import MOST_TERMS, ShrunkSum
from eigenliquid.hw.frontend.sleeper import Sleeper
from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.graded_inputs import DRIVE_WIDTHS
from eigenliquid.model.stages.level import PEAK_SHIFT
from eigenliquid.model.stages.timing import Timing

_SHIFT = formats.COEFFICIENT_SHIFT
_LOUDEST = 1 << formats.FILTER_BITS - 1 - formats.ENERGY_SHIFT  # the energy of one reading
FAINTEST = 1 << formats.ENERGY_FLOOR_SHIFT
_LEAK = 1 << formats.ENERGY_LEAK_SHIFT
_MOST_ENERGY = limits.MAX_STRIDE * _LOUDEST * _LEAK // (_LEAK - 1)


def resonator() -> Harness:
    """Any sum of up to four products is rounded towards zero and saturated, and never wraps.

    The solver takes it in steps: the two parts make up the value, each part's sum is whole, and
    the result is `shrink` of the two sums together.
    """
    part = ShrunkSum()
    pipeline = Fragment.get(part, platform=None)
    harness = Harness(pipeline)
    harness.leave_free(part.coefficient, part.value, part.end)
    m, past = harness.module, harness.past
    inside = signals_of(pipeline)
    ends = [past(part.end, clocks) for clocks in range(MOST_TERMS + 1)]
    m.d.comb += Assume(Cat(ends).any() | ~past(Const(1), MOST_TERMS))
    with m.If(past(Const(1))):
        m.d.comb += Assert(
            inside["high_1"].shift_left(_SHIFT) + inside["low_1"] == past(part.value)
        )

    end_3 = past(part.end, 3)
    for name in ("low", "high"):
        total = inside[f"{name}s"]
        with m.If(past(~end_3) & past(Const(1), MOST_TERMS + 4)):
            m.d.comb += Assert(total == past(total + past(inside[f"{name}_3_parts"])))

    whole = past(inside["highs"].shift_left(_SHIFT) + inside["lows"], 2)
    shrunk = Mux(whole < 0, -((-whole).shift_right(_SHIFT)), whole.shift_right(_SHIFT))
    with m.If(past(Const(1), 2)):
        m.d.comb += Assert(part.result == saturated(shrunk, formats.FILTER_BITS))
    return harness


def energy() -> Harness:
    """A band's energy is the exact sum, and within what `logarithm` covers, at any stride.

    This is the step of an induction over readings. If the energy that was stored is within its
    bound for so many readings of a frame, then the next is within the bound for one more.
    """
    part = BandFilters(Capacity.of(random_design(np.random.default_rng(0), bands=1)))
    fragment = Fragment.get(part, platform=None)
    harness, inside = Harness(fragment), signals_of(fragment)
    m, past, turn, stored = harness.module, harness.past, part.turn, part.filters.read.data
    readings = Signal(range(limits.MAX_STRIDE))  # of this frame, so far
    harness.leave_free(
        part.phase, turn, part.taking, part.reading, part.bands.data, stored, readings
    )

    def bound(readings: Value) -> Value:
        return _MOST_ENERGY // _LEAK + readings.shift_left(_LOUDEST.bit_length() - 1)

    kept, size, counted = Signal.like(stored), Signal(formats.FILTER_BITS), Signal.like(readings)
    with m.If(part.phase[6] & turn.second):
        m.d.comb += Assume(stored <= Mux(turn.leaks, _MOST_ENERGY, bound(readings)))
        leaked = Mux(turn.leaks, stored.shift_right(formats.ENERGY_LEAK_SHIFT), stored)
        m.d.sync += [kept.eq(Mux(turn.has_state, leaked, 0)), counted.eq(readings)]
    with m.If(part.phase[2] & ~turn.second):
        imaginary = part.filters.write.data[: formats.FILTER_BITS].as_signed()
        m.d.sync += size.eq(abs(imaginary).shift_right(formats.ENERGY_SHIFT))
    total = inside["total"]
    m.d.comb += [
        Assert((inside["before"] == kept) & (kept <= bound(counted))),
        Assert((inside["size"] + inside["exact"] == size) & (size <= _LOUDEST)),
        Assert(total == past(kept + size)),
        Assert((total <= bound(past(counted) + 1)) & (total <= _MOST_ENERGY)),
    ]
    return harness


def drive() -> Harness:
    """A graded drive is its two products, summed, shifted and saturated, and fits beside its bias.

    A name ends in the clock of its value, counted back from the write.
    """
    part = GradedDrive(Geometry(Capacity.of(random_design(np.random.default_rng(0), graded=True))))
    fragment = Fragment.get(part, platform=None)
    harness, inside = Harness(fragment), signals_of(fragment)
    m, past, offsets = harness.module, harness.past, part.offsets
    harness.leave_free(part.scaled.valid, part.driven.ready, part.lanes_resting, part.first)
    harness.leave_free(part.codes.data, part.weights.data, part.drives.data, offsets.read.data)
    neuron = data.View(data.StructLayout(DRIVE_WIDTHS), part.drives.data)
    bias = neuron.bias.as_signed().shift_left(formats.BIAS_SHIFT)
    old_9 = past(Mux(part.first, 0, offsets.read.data.as_signed() - bias), 9)
    factor_5, term_5 = past(inside["factor_0_2"], 5), past(inside["term_0_2"], 5)
    product_3 = past(inside["product_0"], 3)
    total = (past(product_3) + product_3).shift_right(formats.DRIVE_SHIFT)
    with m.If(offsets.write.en):
        m.d.comb += [
            Assert(past(factor_5) == past(neuron.retention, 8)),
            Assert((past(term_5) == old_9) | (old_9 != saturated(old_9, formats.DRIVE_BITS))),
            Assert(factor_5 == past(neuron.gain, 7)),
            Assert(term_5 == past(inside["limited_0"], 7)),
            Assert(
                offsets.write.data.as_signed() == saturated(total, formats.DRIVE_BITS) + past(bias)
            ),
        ]
    return harness


def logarithm() -> Harness:
    """The word of any energy that a frame can reach, at any band's rate, and no later than said."""
    part = Logarithm()
    harness = Harness(part)
    harness.leave_free(part.total, part.halvings)
    m, fraction, clock = harness.module, formats.LOG_FRACTION_BITS, harness.count(Const(1), 63)
    given, total = Signal.like(part.total), Signal.like(part.total)
    most = _MOST_ENERGY + (limits.MAX_STRIDE << formats.ENERGY_FLOOR_SHIFT)
    m.d.comb += part.start.eq(clock == 0)
    with m.If(part.start):
        m.d.comb += Assume((part.total >= FAINTEST) & (part.total << part.halvings <= most))
        m.d.sync += [given.eq(part.total), total.eq(part.total << part.halvings)]

    word: Value = Const(0, signed(formats.RAW_BITS))
    for top in range(formats.ENERGY_BITS):
        below = total.shift_left(fraction)[top : top + fraction]
        word = Mux(total[top], (top << fraction) + below, word)
        with m.If((given >= 1 << top) & (clock == logarithm_clocks(1 << top))):
            m.d.comb += Assert(part.valid)
    with m.If(clock == logarithm_clocks(FAINTEST)):
        m.d.comb += Assert(part.word == word)
    m.d.comb += Assert(
        ~harness.past(part.valid) | part.valid & (part.word == harness.past(part.word))
    )
    return harness


def level() -> Harness:
    """From any peak, a word raises it, and is levelled, as the equation says."""
    part = PeakFollower()
    fragment = Fragment.get(part, platform=None)
    harness, peak = Harness(fragment), ~signals_of(fragment)["not_peak"]
    harness.leave_free(part.word, part.rise, part.fall, part.release, part.depth)
    m, past, word = harness.module, harness.past, part.word
    steady = past(Const(1), 2) & (past(word) == past(word, 2)) & (past(peak) == past(peak, 2))
    loudest = past(word).shift_left(PEAK_SHIFT)
    with m.If(steady & past(part.fall) & (past(peak) >= past(part.release))):
        m.d.comb += Assert(peak == past(peak) - past(part.release))
    with m.If(steady & past(part.rise & ~part.fall)):
        m.d.comb += Assert(peak == Mux(loudest > past(peak), loudest, past(peak)))
    whole = past(peak).shift_right(PEAK_SHIFT)
    height = past(word) - whole + past(part.depth).shift_left(formats.LOG_FRACTION_BITS)
    with m.If(steady & (past(word) <= whole)):
        m.d.comb += Assert(part.levelled == Mux(height < 0, 0, height))
    return harness


def bank_words() -> Harness:
    """With one band and a stride of one, each reading gives one word, under any stalls."""
    design = random_design(np.random.default_rng(0), channels=1, inputs=1, bands=1, stride=1)
    bank = BankEngine(Geometry(Capacity.of(design)))
    harness = Harness(bank)
    m, readings, words = harness.module, bank.readings, bank.words
    harness.leave_free(readings.valid, words.ready)
    m.d.comb += [bank.settings.stride.eq(1), bank.bands.data.eq(-1)]  # a floor ends the logarithm
    taken = harness.count(readings.valid & readings.ready, 3)
    passed = harness.count(words.valid & words.ready, 3)
    with m.If(readings.ready):
        m.d.comb += Assert(taken == passed)
    with m.If(words.valid):
        m.d.comb += Assert(taken == passed + 1)
    assert_offer_stands(harness, words)
    return harness


def sleep() -> Harness:
    """Each hop is either heard or repeated, in its turn, at any loudness and under any stalls.

    A hop is here one frame of one word, and the liquids fall asleep as soon as they can.
    """
    timing = Timing(steps_per_frame=1, hop=1, max_frames=1)
    design = random_design(np.random.default_rng(0), channels=1, bands=1, timing=timing)
    part = Sleeper(Geometry(replace(Capacity.of(design), held=1)))
    harness = Harness(part)
    m, past, words, heard, again = harness.module, harness.past, part.words, part.heard, part.again
    harness.leave_free(words.valid, part.unlevelled, heard.ready, again.ready)
    arriving = words.valid & words.ready
    m.d.comb += [part.ended.eq(past(arriving)), Assume(~(words.valid & part.ended))]
    taken = harness.count(arriving, 15)
    done = harness.count(heard.valid & heard.ready | again.valid & again.ready, 15)
    waiting = (taken - done)[:4]
    with m.If(part.idle):
        m.d.comb += Assert(waiting == 0)
    with m.If(heard.valid):
        m.d.comb += Assert((waiting > 0) & (waiting <= 2 ** len(part.held.write.addr)))
    with m.If(again.valid):
        m.d.comb += Assert((waiting == 1) & ~heard.valid)
    return harness
