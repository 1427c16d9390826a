"""The filter bank's arithmetic cannot wrap, and its streams lose nothing.

With `shrink` proved exact, the chip's filters come to rest as `formats` argues.
"""

import numpy as np
from amaranth import Assert, Assume, Cat, Const, Mux, Signal, Value, signed
from amaranth.hdl import Fragment

from eigenliquid.cosim.verify.formal.harness import Harness
from eigenliquid.cosim.verify.formal.streams import assert_offer_stands
from eigenliquid.hw.frontend.bank import BankEngine
from eigenliquid.hw.frontend.logarithm import Logarithm
from eigenliquid.hw.frontend.resonator import MOST_TERMS, ShrunkSum
from eigenliquid.model.contract import formats, limits
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.geometry import Geometry
from eigenliquid.model.liquid.random_design import random_design

_SHIFT = formats.COEFFICIENT_SHIFT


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
    inside = {s.lhs.name: s.lhs for s in pipeline.statements["sync"] if hasattr(s, "lhs")}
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
    low, high = formats.signed_range(formats.FILTER_BITS)
    with m.If(past(Const(1), 2)):
        m.d.comb += Assert(part.result == Mux(shrunk < low, low, Mux(shrunk > high, high, shrunk)))
    return harness


def logarithm() -> Harness:
    """The word of any energy that a frame can reach, at any stride."""
    part = Logarithm()
    harness = Harness(part)
    harness.leave_free(part.energy, part.stride)
    m, fraction = harness.module, formats.LOG_FRACTION_BITS
    loudest = limits.MAX_STRIDE << formats.FILTER_BITS - 1 - formats.ENERGY_SHIFT
    reach = loudest * 2**formats.ENERGY_LEAK_SHIFT // (2**formats.ENERGY_LEAK_SHIFT - 1)
    total = Signal(formats.ENERGY_BITS + 1)
    m.d.comb += part.start.eq(~harness.past(Const(1)))
    with m.If(part.start):
        m.d.comb += Assume((part.energy <= reach) & (part.stride >= 1))
        m.d.sync += total.eq(part.energy + part.stride.shift_left(formats.ENERGY_FLOOR_SHIFT))

    word: Value = Const(0, signed(formats.RAW_BITS))
    for top in range(len(total)):
        below = total.shift_left(fraction)[top : top + fraction]
        word = Mux(total[top], (top << fraction) + below, word)
    m.d.comb += Assert(part.words.valid == harness.past(Const(1), part.LATENCY))
    with m.If(part.words.valid):
        m.d.comb += Assert(part.words.payload == word)
    return harness


def bank_words() -> Harness:
    """With one band and a stride of one, each reading gives one word, under any stalls."""
    design = random_design(np.random.default_rng(0), channels=1, inputs=1, bands=1, stride=1)
    bank = BankEngine(Geometry(Capacity.of(design)))
    harness = Harness(bank)
    m, readings, words = harness.module, bank.readings, bank.words
    harness.leave_free(readings.valid, words.ready)
    m.d.comb += bank.settings.stride.eq(1)
    taken = harness.count(readings.valid & readings.ready, 3)
    passed = harness.count(words.valid & words.ready, 3)
    with m.If(readings.ready):
        m.d.comb += Assert(taken == passed)
    with m.If(words.valid):
        m.d.comb += Assert(taken == passed + 1)
    assert_offer_stands(harness, words)
    return harness
