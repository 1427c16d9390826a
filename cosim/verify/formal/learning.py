"""The anomaly score's distance and the learner stay within their ranges."""

from dataclasses import replace

import numpy as np
from amaranth import Assert, Assume, Const, Mux, Signal
from amaranth.hdl import Fragment

from eigenliquid.cosim.verify.formal.harness import Harness, saturated, signals_of, states_of
from eigenliquid.cosim.verify.formal.streams import assert_offer_stands
from eigenliquid.hw.core.distance import Distance
from eigenliquid.hw.core.learner import Learner
from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.timing import Timing


def distance() -> Harness:
    """The sum of the most residuals never wraps, and `least` is the first least of the sums."""
    sizes = {"prototypes": limits.MAX_PROTOTYPES, "residuals": limits.MAX_RESIDUALS}
    part = Distance(_geometry(tasks=3, steps=100, bits=4, **sizes))
    fragment = Fragment.get(part, platform=None)
    harness, inside = Harness(fragment), signals_of(fragment)
    m, row, state = harness.module, inside["row"], states_of(harness, inside)
    harness.leave_constant(part.settings)
    harness.leave_free(part.begin, part.summed, part.residual, part.nudged, part.teaching)
    bits = len(part.residual) - 1
    m.d.comb += Assume(part.residual != -(1 << bits))  # a score is within twice its bias's bound

    total, least, nearest = Signal(bits + 8), Signal(bits + 8), Signal.like(part.prototype)
    shifted = total.shift_right(formats.DISTANCE_SHIFT)
    with m.If(state["open"]):
        m.d.sync += total.eq(0)
    with m.If(state["add"]):
        m.d.sync += total.eq(total + abs(harness.past(part.residual)))
    with m.If(state["close"] & ~part.teaching & ((part.prototype == 0) | (shifted < least))):
        m.d.sync += [least.eq(shifted), nearest.eq(part.prototype)]
    m.d.comb += [
        Assert((inside["total"] == total) & (part.least == least) & (inside["nearest"] == nearest)),
        Assert(row <= part.settings.last_residual),
        Assert(part.prototype <= part.settings.last_prototype),
        Assert(~part.done | (part.prototype == part.settings.last_prototype)),
    ]
    with m.If(state["idle"] | state["open"] | state["close"]):
        m.d.comb += Assert((row == 0) & (part.mac == 0))
    with m.Else():
        m.d.comb += Assert((total == 0) | (total < (row + state["next"]).shift_left(bits)))
    return harness


def learner_ports() -> Harness:
    """It writes only while busy and only its own column, and a row read back waits."""
    geometry = _geometry(tasks=3, dimension=2)
    part = Learner(geometry)
    fragment = Fragment.get(part, platform=None)
    harness = Harness(fragment)
    m, read, write = harness.module, part.weights.read, part.weights.write
    state = states_of(harness, signals_of(fragment))
    harness.leave_constant(part.settings)
    harness.leave_free(part.request, part.away, part.bias_only, part.origin, part.column)
    harness.leave_free(part.turn)
    harness.leave_free(part.frames, part.reduced, part.read_back, part.rows.ready, read.data)
    harness.leave_free(part.centres.data, part.counts.data, part.projection.data)
    with m.If(harness.past(~write.en & (read.addr == harness.past(read.addr)))):
        m.d.comb += Assume(read.data == harness.past(read.data))

    m.d.comb += Assert(part.busy == ~state["idle"])
    with m.If(write.en):
        others = ~(Const(1, geometry.macs) << harness.past(part.column))
        m.d.comb += Assert(part.busy & (write.addr == read.addr))
        m.d.comb += Assert((write.data ^ read.data) & others == 0)
    assert_offer_stands(harness, part.rows)
    return harness


def learner_ranges() -> Harness:
    """A weight moves one step and a bias by the whole drift, and neither leaves its range."""
    geometry = _geometry(bits=4, steps=100)
    part = Learner(geometry)
    fragment = Fragment.get(part, platform=None)
    harness, inside = Harness(fragment), signals_of(fragment)
    m, past, state = harness.module, harness.past, states_of(harness, inside)
    harness.leave_constant(part.settings)
    harness.leave_free(part.request, part.away, part.bias_only, part.frames, part.turn)
    harness.leave_free(part.centres.data, part.counts.data, part.weights.read.data)
    weight, bias, drift = inside["weight"].as_signed(), inside["bias"], inside["drift"]
    bound, sign = part.settings.bias_bound, Mux(inside["lower"], -1, 1)
    m.d.comb += Assume(bound <= 1 << geometry.bias_bits - 1)

    with m.If(past(state["change_weight"])):
        wanted = past(weight + sign)
        m.d.comb += Assert(weight == saturated(wanted, len(weight)))
        m.d.comb += Assert(state["drift"] == (weight == wanted))
    with m.If(past(state["change_bias"])):
        wanted = past(bias - drift.shift_right(formats.CENTRE_SHIFT))
        allowed = (-bound <= wanted) & (wanted < bound)
        m.d.comb += Assert((state["seek"] == allowed) & (~allowed | (bias == wanted)))

    # Each weight of a row adds its centre to the drift at most once.
    terms = Signal(len(part.centres.addr) + 2)
    m.d.sync += terms.eq(Mux(state["idle"], 0, terms + state["drift"]))
    m.d.comb += Assume(terms <= 1 << len(part.centres.addr))
    half, reach = 1 << formats.CENTRE_SHIFT - 1, terms.shift_left(formats.CENTRE_BITS - 1)
    with m.If(~state["idle"]):
        m.d.comb += Assert(abs(drift - half) <= reach)
    with m.If(past(state["drift"])):
        centre = inside["centre"]
        m.d.comb += Assert(drift == past(Mux(inside["lower"], drift - centre, drift + centre)))
    return harness


def _geometry(**sizes: int) -> Geometry:
    design = random_design(
        np.random.default_rng(0),
        rows=3,
        columns=3,
        classes=[2],
        bits=2,
        timing=Timing(steps_per_frame=1),
    )
    return Geometry(replace(Capacity.of(design), learns=True, **sizes))  # type: ignore[arg-type]
