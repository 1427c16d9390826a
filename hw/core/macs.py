"""The readout's dot products: parallel MACs that take their weights a bit at a time."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import choose, delayed, stage, wrapping
from eigenliquid.hw.core.sequencer import job_layout
from eigenliquid.hw.ports import read_port, settings_layout
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.contract import memory_map

# Clocks from a weight bit's issue to the state that it multiplies, and to the sums that hold it.
_STATE, _OPERAND, _SUMS = 2, 4, 5
PASS_OVERHEAD = _SUMS  # clocks from `start` to `done`, beyond one per row of weights


def counts_port(capacity: Capacity) -> wiring.Signature:
    """With a shared basis the counts are the lanes' own tallies, and have no copy."""
    plan = memory_map.shapes(capacity)
    return read_port(plan["tallies"] if capacity.shared else plan["counts"])


class Macs(wiring.Component):
    """One pass over the states for each pulse of `start`; `done` pulses when the sums are ready.

    A clock later, and a clock after `chosen` changes, `total` is that MAC's sum.

    All MACs share one operand: the state shifted to the place of the weight's bit, and negated for
    its sign bit. A MAC is then just an accumulator that the bit enables. A bias is one more
    weight, a wide one, whose state is the sample's length. Passes read on through the `readout`
    memory until `rewind`. The states are the counts, or the stored projection if `reduced`.

    `back` returns to the row at which `mark` last pulsed. In a stack, both go to the row behind its
    bases. A pass that is `measuring` has a bias for each prototype, and adds that of `prototype`.
    `origin` is where that bias lies in the memory or, after any other pass, where the pass began.
    One that is also `bypassing` has the inputs' sums for its states, and pulses `taken` for each.

    A continuous liquid's time bins lie in a ring, which is read from the row `oldest`: the counts,
    or the projections of a shared basis.

    If it `sleeps`, the weights of a count of zero are not read, and the operand keeps still.
    """

    def __init__(self, geometry: Geometry, *, sleeps: bool = False) -> None:
        self._geometry, self._sleeps = geometry, sleeps
        capacity, plan = geometry.capacity, memory_map.shapes(geometry.capacity)
        ports = {
            "job": In(job_layout(geometry)),
            "rewind": In(1),
            "start": In(1),
            "reduced": In(1),
            "biased": In(1),
            "done": Out(1),
            "chosen": In(range(geometry.readout_columns)),
            "total": Out(signed(geometry.score_bits)),
            "settings": In(settings_layout(capacity)),
            "weights": Out(read_port(plan["readout"])),
            "counts": Out(counts_port(capacity)),
        }
        if capacity.dimension:
            ports["projection"] = Out(read_port(plan["projection"]))
        if capacity.continuous:
            ports["oldest"] = In(geometry.ring_bits)
        if capacity.prototypes or capacity.learns or capacity.stacked or capacity.held:
            ports |= {"mark": In(1), "back": In(1)}
        if capacity.prototypes or capacity.learns:
            ports |= {"measuring": In(1), "prototype": In(range(capacity.prototypes or 1))}
            ports["origin"] = Out(index_bits(plan["readout"].depth))
        if capacity.bypassed:
            ports |= {"bypassing": In(1), "sum": In(signed(geometry.sum_bits)), "taken": Out(1)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, settings = self._geometry, self.settings
        capacity = geometry.capacity
        running, biasing, ending = Signal(), Signal(), Signal()
        bit, sign_bit = Signal(range(geometry.bias_bits)), Signal()
        lane = Signal(range(capacity.lanes))
        chosen_bias, last_bias = self.job.look, settings.last_look
        if capacity.prototypes:
            chosen_bias = stage(m, Mux(self.measuring, self.prototype, chosen_bias), "chosen_bias")
            last_bias = stage(
                m, Mux(self.measuring, settings.last_prototype, last_bias), "last_bias"
            )
        look = Signal.like(last_bias, reset_less=False)
        last_reduced = settings.last_projection if capacity.shared else settings.last_dimension
        last_state = Mux(self.reduced, last_reduced, settings.last_count)
        one_by_one, weight_end = self.reduced, bit == capacity.bits - 2
        if capacity.bypassed:
            last_state = Mux(self.bypassing, settings.last_bypassed, last_state)
            one_by_one |= self.bypassing
            weight_end = Mux(self.bypassing, bit == formats.BYPASS_WEIGHT_BITS - 2, weight_end)
        row = Signal(len(last_state))

        # A weight has two bits or more, so these have settled by the time of its sign bit.
        last_row = stage(m, row == last_state, "last_row")
        last_lane = stage(m, one_by_one | (lane == capacity.lanes - 1), "last_lane")
        last_look = stage(m, look == last_bias, "last_look")

        before_sign = Mux(biasing, bit == geometry.bias_bits - 2, weight_end)
        m.d.sync += [bit.eq(wrapping(bit, sign_bit | ~running)), sign_bit.eq(running & before_sign)]
        with m.If(sign_bit & biasing):
            m.d.sync += [look.eq(wrapping(look, last_look)), biasing.eq(~last_look)]
            m.d.comb += ending.eq(last_look)
        with m.Elif(sign_bit):
            m.d.sync += lane.eq(wrapping(lane, last_lane))
            with m.If(last_lane):
                m.d.sync += [row.eq(wrapping(row, last_row)), biasing.eq(last_row & self.biased)]
                m.d.comb += ending.eq(last_row & ~self.biased)
        m.d.sync += running.eq(self.start | running & ~ending)
        m.d.comb += self.done.eq(delayed(m, ending, "ending", _SUMS, reset=True)[-1])

        new_weight = stage(m, sign_bit | ~running, "new_weight")
        rows = row, row
        if capacity.continuous:
            turned = self._turn_ring(m, sign_bit & last_lane)
            rows = (row, turned) if capacity.shared else (turned, row)
        state, zero = self._fetch_state(m, *rows, lane == 0, running, new_weight, biasing)
        wanted = running & ~self.job.sample.void & (~biasing | (look == chosen_bias))
        self._accumulate(m, state, zero, running, wanted, new_weight, sign_bit)
        if capacity.bypassed:
            taking = self.bypassing & running & new_weight & ~biasing
            m.d.comb += self.taken.eq(delayed(m, taking, "taking", _STATE, reset=True)[-1])
        if capacity.learns:
            opens = Mux(
                self.measuring, biasing & wanted & new_weight, stage(m, self.start, "begun")
            )
            opened = delayed(m, opens, "opens", _OPERAND - 2)[-1]
            m.d.comb += self.origin.eq(stage(m, self.weights.addr, "origin", when=opened))
        return m

    def _turn_ring(self, m: Module, advance: Value) -> Signal:
        settings, row = self.settings, Signal.like(self.oldest, name="ring_row", reset_less=True)
        last = settings.last_projection if self._geometry.capacity.shared else settings.last_count
        wraps = stage(m, row == last, "ring_wraps")
        with m.If(self.start | advance):
            m.d.sync += row.eq(Mux(self.start, self.oldest, wrapping(row, wraps)))
        return row

    def _fetch_state(
        self,
        m: Module,
        row: Value,
        reduced_row: Value,
        new_row: Value,
        running: Value,
        new_weight: Value,
        biasing: Value,
    ) -> tuple[Value, Value]:
        """The state at its weight's first bit, and at each bit whether it is a count to skip."""
        counts, bits = self.counts, self._geometry.count_bits
        counting = running & new_weight & ~self.reduced
        m.d.comb += [counts.addr.eq(row), counts.en.eq(counting & new_row)]
        queue = Signal(len(counts.data), reset_less=True)
        advancing, loading = stage(m, counting, "advancing"), stage(m, new_row, "loading")
        with m.If(advancing):
            m.d.sync += queue.eq(Mux(loading, counts.data, queue[bits:]))
        late_biasing = delayed(m, biasing, "biasing", _STATE)[-1]
        state, other = queue[:bits], self.reduced | late_biasing
        if self._geometry.capacity.dimension:
            m.d.comb += self.projection.en.eq(running & self.reduced)
            state = Mux(self.reduced, self._fetch_projection(m, reduced_row, new_weight), state)
        if self._geometry.capacity.bypassed:
            state, other = Mux(self.bypassing, self.sum, state), other | self.bypassing
        zero = (queue[:bits] == 0) & ~other if self._sleeps else Const(0)
        return Mux(late_biasing, self.job.sample.length, state), zero

    def _fetch_projection(self, m: Module, row: Value, new_weight: Value) -> Value:
        port = self.projection
        earlier = stage(m, port.data, "projected")
        if not self._geometry.capacity.shared:
            m.d.comb += port.addr.eq(row)
            return earlier.as_signed()
        m.d.comb += port.addr.eq(Cat(~new_weight, row))  # the low half, then the high one
        return Cat(earlier, port.data).as_signed()

    def _accumulate(
        self,
        m: Module,
        state: Value,
        zero: Value,
        running: Value,
        wanted: Value,
        new_weight: Value,
        sign_bit: Value,
    ) -> None:
        reading = delayed(m, running, "running", _STATE, reset=True)[-1]
        wanted = delayed(m, wanted, "wanted", _STATE, reset=True)[-1] & ~zero
        live = delayed(m, wanted, "live", 1, reset=True)[-1]
        opening = delayed(m, new_weight, "new_weight", _STATE + 1)
        negate = delayed(m, sign_bit, "negate", _STATE + 1)[-1]

        state = stage(m, state, "fetched", when=wanted & opening[_STATE] if self._sleeps else None)
        operand = Signal(self._geometry.score_bits, reset_less=True)
        carry = Signal(reset_less=True)
        with m.If(live if self._sleeps else 1):
            shifted = Cat(0, operand[:-1]) ^ negate.replicate(len(operand))
            m.d.sync += [operand.eq(Mux(opening[-1], state, shifted)), carry.eq(negate)]

        address = Signal(len(self.weights.addr), reset_less=True)
        with m.If(self.rewind):
            m.d.sync += address.eq(0)
        with m.Elif(reading):
            m.d.sync += address.eq(address + 1)
        if self._geometry.capacity.stacked:
            with m.If(self.mark | self.back):
                m.d.sync += address.eq(self._geometry.bases_rows)
        elif "back" in self.signature.members:
            marked = Signal.like(address, name="marked")
            with m.If(self.rewind | self.mark):
                m.d.sync += marked.eq(Mux(self.rewind, 0, address))
            with m.If(self.back):
                m.d.sync += address.eq(marked)
        m.d.comb += [self.weights.addr.eq(address), self.weights.en.eq(reading & ~zero)]

        # Clearing counts as an enabled clock, because an iCE40 flip-flop resets only when enabled.
        clear = stage(m, self.start, "clear")
        bits = Mux(live, self.weights.data, 0)
        enables = stage(m, bits | self.start.replicate(len(bits)), "enables")
        wide, narrow = self._geometry.macs, min(formats.RAW_BITS, len(operand))
        sums = [
            Signal(len(operand) if index < wide else narrow, name=f"sum_{index}", reset_less=True)
            for index in range(len(enables))
        ]
        for total, enable in zip(sums, enables, strict=True):
            with m.If(enable):
                m.d.sync += total.eq(Mux(clear, 0, total + operand + carry))
        low = choose(m, [total[:narrow] for total in sums], self.chosen, "low")
        high = choose(m, [total[narrow:] for total in sums[:wide]], self.chosen, "high")
        m.d.comb += self.total.eq(Cat(low, high))
