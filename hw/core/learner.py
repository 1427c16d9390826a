"""Learning on the chip: rewrites one column of the bit-serial `readout` memory in place."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage, wrapping
from eigenliquid.hw.core.macs import counts_port
from eigenliquid.hw.ports import both_ports, read_port, settings_layout
from eigenliquid.hw.state_machine import OneHotMachine, one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry, ceil_div, index_bits
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.protocol import READ_BACK_COLUMNS

_HALF = 1 << formats.CENTRE_SHIFT - 1


class Learner(wiring.Component):
    """Holds the memories' ports while it is `busy`. Its inputs must hold until `done` pulses.

    On `request` it changes the class whose weights lie in `column` from the row `origin`: towards
    the states, or `away` from them. With `bias_only` it moves just the bias that lies there, by a
    prototype's step: down, or up if `away`. It is small rather than quick, at about twice the
    width of `frames` plus 17 clocks a weight, and 4 more for each bit of one that changes.

    On `read_back` it offers every row of the memory, lowest columns first, until it is reset.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, capacity = geometry, geometry.capacity
        plan = memory_map.shapes(capacity)
        ports = {
            "settings": In(settings_layout(capacity)),
            "request": In(1),
            "away": In(1),
            "bias_only": In(1),
            "turn": In(formats.SPACING_BITS),  # from which the states that stand out are counted
            "origin": In(index_bits(plan["readout"].depth)),
            "column": In(range(geometry.macs)),
            "frames": In(range(capacity.frames + 1)),
            "reduced": In(1),
            "oldest": In(geometry.ring_bits),  # the row of the first state
            "busy": Out(1),
            "done": Out(1),
            "read_back": In(1),
            "rows": Out(stream.Signature(READ_BACK_COLUMNS)),
            "weights": Out(both_ports(plan["readout"])),
            "centres": Out(read_port(plan["centres"])),
            "counts": Out(counts_port(capacity)),
        }
        if capacity.dimension:
            ports["projection"] = Out(read_port(plan["projection"]))
        super().__init__(ports)
        self._address = Signal.like(self.origin, name="address")
        self._move = Signal.like(self.origin, name="move")  # so that the address has one adder
        self._row = Signal(
            max(index_bits(geometry.count_rows), index_bits(geometry.projections)), name="row"
        )
        self._lane = Signal(range(capacity.lanes), name="lane")
        self._lower = Signal(
            name="lower"
        )  # the bound that is being tried, and then the change's sign
        self._turn = Signal.like(self.turn, name="own_turn", reset_less=True)
        self._biasing = Signal(name="biasing")
        # The sum of the changes times their centres, which the bias makes up for.
        self._drift = Signal(
            signed(formats.CENTRE_BITS + len(self.centres.addr) + 1), name="drift", reset_less=True
        )
        self._centre = Signal(signed(formats.CENTRE_BITS), name="centre", reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.weights.read.addr.eq(self._address),
            self.weights.write.addr.eq(self._address),
            self.centres.en.eq(self.busy),
        ]
        step = self.settings.prototype_step.shift_left(formats.CENTRE_SHIFT)
        m.d.sync += self._centre.eq(Mux(self.bias_only, step, self.centres.data))
        m.d.sync += self._address.eq(self._address + self._move)
        with one_hot(m) as fsm:
            with fsm.state("IDLE"):
                m.d.sync += [
                    self._address.eq(Mux(self.read_back, 0, self.origin)),
                    self._row.eq(self.oldest),
                    self._drift.eq(_HALF),
                    self._turn.eq(self.turn),
                    self._biasing.eq(0),
                    self._lower.eq(self.away & self.bias_only),
                    self.busy.eq(self.request | self.read_back),
                ]
                with m.If(self.read_back):
                    fsm.go("SEEK_ROW")
                with m.Elif(self.request & self.bias_only):
                    fsm.go("DRIFT")
                with m.Elif(self.request):
                    fsm.go("FETCH")
            self._compare(m, fsm, self._fetch(m, fsm))
            self._rewrite(m, fsm)
            self._advance(m, fsm)
            self._offer_rows(m, fsm)
        return m

    def _fetch(self, m: Module, fsm: OneHotMachine) -> Value:
        """The state, in a register."""
        geometry, high = self._geometry, Signal()
        m.d.comb += self.counts.addr.eq(self._row)
        given = self.counts.data.word_select(self._lane, geometry.count_bits)
        if geometry.capacity.dimension:
            port, shared = self.projection, geometry.capacity.shared
            m.d.comb += port.addr.eq(Cat(high, self._row) if shared else self._row)
            projected = Cat(stage(m, port.data, "low"), port.data) if shared else port.data
            given = Mux(self.reduced | shared, projected.as_signed(), given)
        state = Signal(given.shape(), reset_less=True)
        with fsm.state("FETCH"):
            fsm.go("FETCH_HIGH")
        with fsm.state("FETCH_HIGH"):
            m.d.comb += high.eq(1)
            fsm.go("TAKE")
        with fsm.state("TAKE"):
            m.d.sync += state.eq(given)
            fsm.go("BOUND")
        return state

    def _compare(self, m: Module, fsm: OneHotMachine, state: Value) -> None:
        """With the centre plus the threshold, and then minus it, each times the frames."""
        bits, lower, threshold = len(self.frames), self._lower, self.settings.learning_threshold
        bound = Signal(signed(formats.CENTRE_BITS + 1), reset_less=True)
        high, low = Signal.like(bound), Signal(bits, reset_less=True)
        clock = Signal(range(bits))
        product = Cat(low, high).as_signed()
        above = stage(m, state > product.shift_right(formats.CENTRE_SHIFT), "above")
        due = stage(m, (self._turn | ~self.settings.last_turn).all(), "due")
        with fsm.state("BOUND"):
            reach = Mux(lower, ~Cat(threshold, 0).as_signed(), threshold)
            m.d.sync += [bound.eq(self._centre + reach + lower), high.eq(0), low.eq(self.frames)]
            fsm.go("MULTIPLY")
        with fsm.state("MULTIPLY"):
            total = high + Mux(low[0], bound, 0)
            m.d.sync += [
                Cat(low, high).eq(Cat(low[1:], total)),
                clock.eq(wrapping(clock, clock == bits - 1)),
            ]
            with m.If(clock == bits - 1):
                fsm.go("COMPARE")
        with fsm.state("COMPARE"):
            fsm.go("JUDGE")
        with fsm.state("JUDGE"):
            with m.If(above ^ lower):
                fsm.go("TAKE_TURN")
            with m.Elif(lower):
                fsm.go("SKIP")
            with m.Else():
                m.d.sync += lower.eq(1)
                fsm.go("BOUND")
        with fsm.state("TAKE_TURN"):
            m.d.sync += [lower.eq(lower ^ self.away), self._turn.eq(self._turn + 1)]
            fsm.go("SKIP")
            with m.If(due):
                fsm.go("SEEK")
        with fsm.state("SKIP"):
            m.d.comb += self._move.eq(self._geometry.capacity.bits)
            fsm.go("NEXT")

    def _rewrite(self, m: Module, fsm: OneHotMachine) -> None:
        """Read a weight or a bias bit by bit, and write it back changed unless it overflows."""
        geometry, move, lower, biasing = self._geometry, self._move, self._lower, self._biasing
        bits, port = geometry.capacity.bits, self.weights
        weight = Signal(bits, reset_less=True)
        bias = Signal(signed(geometry.bias_bits), reset_less=True)
        bit, writing = Signal(range(geometry.bias_bits)), Signal()
        last_bit = stage(m, bit == Mux(biasing, geometry.bias_bits - 1, bits - 1), "last_bit")
        full = stage(m, weight == Cat((~lower).replicate(bits - 1), lower), "full")
        wanted = stage(m, bias - self._drift.shift_right(formats.CENTRE_SHIFT), "wanted")
        allowed = stage(
            m, Mux(wanted[-1], ~wanted, wanted)[:-1] < self.settings.bias_bound, "allowed"
        )
        column = Const(1, geometry.macs) << self.column
        column = stage(m, column[: geometry.macs], "chosen_column")
        held = (port.read.data & column).any()
        m.d.comb += port.write.data.eq(
            port.read.data & ~column | Mux(Mux(biasing, bias[0], weight[0]), column, 0)
        )

        with fsm.state("SEEK"):
            fsm.go("SHIFT")
        with fsm.state("SHIFT"):
            m.d.comb += [port.write.en.eq(writing), move.eq(1)]
            m.d.sync += [
                weight.eq(Cat(weight[1:], held)),
                bias.eq(Cat(bias[1:], held)),
                bit.eq(wrapping(bit, last_bit)),
            ]
            fsm.go("SEEK")
            with m.If(last_bit):
                m.d.sync += writing.eq(0)
                with m.If(writing):
                    fsm.go("NEXT")
                with m.Elif(biasing):
                    fsm.go("SUBTRACT")
                with m.Else():
                    fsm.go("CHECK_WEIGHT")
        with fsm.state("CHECK_WEIGHT"):
            fsm.go("CHANGE_WEIGHT")
        with fsm.state("CHANGE_WEIGHT"):
            fsm.go("NEXT")
            with m.If(~full):
                m.d.sync += [weight.eq(weight + Mux(lower, -1, 1)), writing.eq(1)]
                m.d.comb += move.eq(-bits)
                fsm.go("DRIFT")
        with fsm.state("DRIFT"):
            m.d.sync += self._drift.eq(
                self._drift + Mux(lower, ~self._centre, self._centre) + lower
            )
            m.d.sync += biasing.eq(self.bias_only)
            fsm.go("SEEK")
        with fsm.state("SUBTRACT"):
            fsm.go("CHECK")
        with fsm.state("CHECK"):
            fsm.go("CHANGE_BIAS")
        with fsm.state("CHANGE_BIAS"):
            fsm.go("NEXT")
            with m.If(allowed):
                m.d.sync += [bias.eq(wanted), writing.eq(1)]
                m.d.comb += move.eq(-geometry.bias_bits)
                fsm.go("SEEK")

    def _advance(self, m: Module, fsm: OneHotMachine) -> None:
        """To the next state, round the ring if there is one, and after the last to the bias."""
        settings, capacity, index = self.settings, self._geometry.capacity, self.centres.addr
        last_reduced = settings.last_projection if capacity.shared else settings.last_dimension
        last_state = stage(m, index == settings.last_centre, "last_state")
        last_lane = stage(m, self.reduced | (self._lane == capacity.lanes - 1), "last_lane")
        wraps = stage(m, self._row == Mux(self.reduced, last_reduced, settings.last_count), "wraps")
        with fsm.state("NEXT"):
            with m.If(self._biasing):
                m.d.comb += self.done.eq(1)
                m.d.sync += self.busy.eq(0)
                fsm.go("IDLE")
            with m.Else():
                m.d.sync += [
                    index.eq(wrapping(index, last_state)),
                    self._lane.eq(wrapping(self._lane, last_lane)),
                    self._lower.eq(0),
                    self._biasing.eq(last_state),
                ]
                with m.If(last_lane):
                    m.d.sync += self._row.eq(wrapping(self._row, wraps))
                fsm.go("FETCH")
                with m.If(last_state):
                    fsm.go("SEEK")

    def _offer_rows(self, m: Module, fsm: OneHotMachine) -> None:
        parts = ceil_div(self._geometry.macs, READ_BACK_COLUMNS)
        part = Signal(range(parts))
        m.d.comb += self.rows.payload.eq(
            self.weights.read.data.word_select(part, READ_BACK_COLUMNS)
        )
        with fsm.state("SEEK_ROW"):
            fsm.go("OFFER")
        with fsm.state("OFFER"):
            m.d.comb += self.rows.valid.eq(1)
            with m.If(self.rows.ready):
                m.d.sync += part.eq(wrapping(part, part == parts - 1))
                fsm.go("NEXT_PART")
        with fsm.state("NEXT_PART"):
            m.d.comb += self._move.eq(part == 0)
            fsm.go("SEEK_ROW")
