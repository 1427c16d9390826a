"""The lanes: one pipeline that updates a slot of neurons every clock and never stalls."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, next_below, stage, wrapping
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.hw.core.routing import ROUTING_LATENCY, TURN, InputRouter, TorusRouter
from eigenliquid.hw.core.sequencer import PLANNING_CLOCKS, token_layout
from eigenliquid.hw.core.synapse import EventSum, Synapse, events_latency
from eigenliquid.hw.ports import both_ports, lend, read_port, write_port
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry, ceil_div
from eigenliquid.model.contract import memory_map


def probe_signature(capacity: Capacity) -> wiring.Signature:
    """One neuron's state after a step. Input neurons, or the next layer's, follow the lattice's."""
    return wiring.Signature(
        {
            "valid": Out(1),
            "first": Out(1),  # the step is the first of its sample
            "neuron": Out(range(capacity.layers * capacity.neurons + capacity.inputs)),
            "potential": Out(formats.POTENTIAL_BITS),
            "recovery": Out(signed(formats.RECOVERY_BITS)),
            "synapse": Out(signed(formats.SYNAPSE_BITS)),
            "spike": Out(1),
        }
    )


@dataclass(frozen=True)
class Schedule:
    """The clocks, from a token's issue, at which its slot enters each part of a lane."""

    geometry: Geometry

    @property
    def synapse(self) -> int:
        return ROUTING_LATENCY + events_latency(self.geometry.input_neurons) - Synapse.EVENTS_AT

    @property
    def neuron(self) -> int:
        return self.synapse + Synapse.LATENCY - Neuron.SYNAPSE_AT

    @property
    def firing(self) -> int:
        return self.end - 1

    @property
    def end(self) -> int:
        return self.neuron + Neuron.LATENCY

    @property
    def period(self) -> int:
        """Clocks a step: its slots, or more where a result would be needed before it is made."""
        geometry = self.geometry
        state_loop = Neuron.LATENCY + 2
        rows_spare = (formats.DELAY - 1) * geometry.capacity.rows - formats.REACH
        lattice_loop = self.firing + 1 - (rows_spare - 1) * geometry.row_slots
        input_loop = ceil_div(geometry.slots + self.firing - 1, formats.DELAY)
        input_loop *= geometry.input_slots > 0
        return max(geometry.slots, state_loop, lattice_loop, input_loop, PLANNING_CLOCKS)


def _issued(token: data.View) -> Value:
    return token.lattice | token.layer


class _State(NamedTuple):
    """A slot's rows of the state memories, each at the clock at which the lanes need it."""

    synapses: Value
    potentials: Value
    recoveries: Value
    tallies: Value


class Lanes(wiring.Component):
    """Runs each token's slot. `counted` pulses once the counts for the readout are in RAM.

    Each memory is read in the clock before its contents are needed, so only tokens are delayed.
    While the lanes are `empty`, other blocks may read their offsets and tallies.
    """

    def __init__(self, geometry: Geometry) -> None:
        capacity, plan = geometry.capacity, memory_map.shapes(geometry.capacity)
        self._geometry, self._at = geometry, Schedule(geometry)
        self._torus = TorusRouter(geometry)
        self._layer = InputRouter(geometry) if geometry.input_neurons else None
        ports = {
            "token": In(token_layout(geometry)),
            "counted": Out(1),
            "empty": Out(1),
            "probes": Out(probe_signature(capacity)).array(capacity.lanes),
            "links": Out(read_port(plan["links"])),
            "gains": Out(read_port(plan["gains"])),
            "offsets": Out(read_port(plan["offsets"])),
            "synapses": Out(both_ports(plan["synapses"])),
            "potentials": Out(both_ports(plan["potentials"])),
            "recoveries": Out(both_ports(plan["recoveries"])),
            "tallies": Out(both_ports(plan["tallies"])),
            "spikes": Out(both_ports(plan["spikes"])),
        }
        if capacity.stacked:
            ports["turn"] = In(TURN)
        if capacity.graded:
            ports["lent_offsets"] = In(read_port(plan["offsets"]))
        if capacity.shared:
            ports["lent_tallies"] = In(read_port(plan["tallies"]))
        else:
            ports["counts"] = Out(write_port(plan["counts"]))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tokens = self._delay_tokens(m)
        wiring.connect(m, self._torus.ring, wiring.flipped(self.spikes))
        for name, router in (("torus", self._torus), ("layer", self._layer)):
            if router is not None:
                m.submodules[name] = router
                m.d.comb += router.listening.eq(self.token)
                m.d.comb += router.speaking.eq(tokens[self._at.firing])
        if self._geometry.capacity.stacked:
            m.d.comb += self._torus.turn.eq(self.turn)
        self._address_weights(m, tokens)
        self._address_writes(m, tokens)
        state = self._read_state(m, tokens)
        for lane in range(self._geometry.capacity.lanes):
            self._add_lane(m, lane, state, tokens[-1])
        self._name_probes(m, tokens[-1])
        m.d.comb += self.empty.eq(~Cat(map(_issued, tokens)).any())
        return m

    def _delay_tokens(self, m: Module) -> list[data.View]:
        """Synthesis keeps only the fields that are read, so each is made afresh at each clock.

        Slots come in order, and a counter then costs what one stage of a delay line does.
        """
        layout, token, end = self.token.shape(), self.token.as_value(), self._at.end
        strobes, slot = layout["first"].offset, layout["slot"].offset
        flags = delayed(m, token[:strobes], "strobes", end, reset=True)
        rest = delayed(m, token[strobes:slot], "token", end)
        tokens = [self.token]
        for clock in range(1, end + 1):
            counter = Signal.like(self.token.slot, name=f"slot_{clock}")
            tokens.append(data.View(layout, Cat(flags[clock], rest[clock], counter)))
            with m.If(_issued(tokens[-1])):
                m.d.sync += counter.eq(next_below(counter, self._geometry.slots))
        return tokens

    def _address_weights(self, m: Module, tokens: list[data.View]) -> None:
        geometry, at = self._geometry, self._at
        m.d.comb += self.gains.addr.eq(stage(m, tokens[at.synapse - 2].slot, "gains_row"))
        m.d.comb += self.gains.en.eq(_issued(tokens[at.synapse - 1]))

        # Input neurons have no row of links. Their gain is zero, so any row will do.
        token = tokens[ROUTING_LATENCY - 2]
        m.d.comb += self.links.addr.eq(stage(m, Mux(token.lattice, token.slot, 0), "links_row"))
        m.d.comb += self.links.en.eq(tokens[ROUTING_LATENCY - 1].lattice)

        clock = at.neuron + Neuron.RECOVERY_AT - 1
        token, now = tokens[clock - 1], tokens[clock]
        if geometry.capacity.graded:
            lend(m, self.offsets, self.lent_offsets, own=now.slot, busy=now.lattice)
        else:
            row = token.slot + Mux(token.layer & token.bank, geometry.input_slots, 0)
            m.d.comb += self.offsets.addr.eq(stage(m, row, "offsets_row"))
            m.d.comb += self.offsets.en.eq(_issued(now))

    def _read_state(self, m: Module, tokens: list[data.View]) -> _State:
        geometry, at = self._geometry, self._at

        def read(name: str, port: Any, needed: int, blank: str, guest: Any = None) -> Value:
            """The slot's row at the clock `needed`, or zeros if its token has the flag `blank`."""
            early, now = tokens[needed - 2 : needed]
            row, word = now.slot, port.data
            if geometry.zero_row:
                row = stage(m, Mux(early[blank], geometry.slots, early.slot), f"{name}_row")
            else:
                word &= (~tokens[needed][blank]).replicate(len(word))
            if guest is None:
                m.d.comb += [port.addr.eq(row), port.en.eq(_issued(now))]
            else:
                # The readout starts while input neurons still pass, whose tallies nobody needs.
                lend(m, port, guest, own=row, busy=now.lattice)
            return word

        guest = self.lent_tallies if geometry.capacity.shared else None
        return _State(
            read("synapses", self.synapses.read, at.synapse + Synapse.EVENTS_AT, "first"),
            read("potentials", self.potentials.read, at.neuron, "first"),
            read("recoveries", self.recoveries.read, at.neuron + Neuron.RECOVERY_AT, "first"),
            read("tallies", self.tallies.read, at.firing, "fresh", guest),
        )

    def _address_writes(self, m: Module, tokens: list[data.View]) -> None:
        for port, clock in (
            (self.synapses.write, self._at.synapse + Synapse.LATENCY),
            (self.potentials.write, self._at.end),
            (self.recoveries.write, self._at.end),
            (self.tallies.write, self._at.end),
        ):
            m.d.sync += port.en.eq(_issued(tokens[clock - 1]))
            m.d.comb += port.addr.eq(tokens[clock].slot)

        m.d.sync += self.counted.eq(tokens[-1].report)
        if not self._geometry.capacity.shared:
            counts = self.counts
            m.d.sync += counts.en.eq(tokens[-2].lattice & tokens[-2].dump)
            m.d.comb += counts.data.eq(self.tallies.write.data)
            last = tokens[-1].report
            if self._geometry.capacity.continuous:
                last &= tokens[-1].wraps
            with m.If(counts.en):
                m.d.sync += counts.addr.eq(wrapping(counts.addr, last))

    def _add_lane(self, m: Module, lane: int, state: _State, leaving: data.View) -> None:
        inputs, lanes = self._geometry.input_neurons, self._geometry.capacity.lanes
        m.submodules[f"events_{lane}"] = events = EventSum(inputs)
        m.submodules[f"synapse_{lane}"] = synapse = Synapse(inputs)
        m.submodules[f"neuron_{lane}"] = neuron = Neuron()

        def share(word: Value) -> Value:
            return word.word_select(lane, len(word) // lanes)

        if self._layer is not None:
            m.d.comb += events.input_spikes.eq(self._layer.heard)
            m.d.comb += self._layer.spikes[lane].eq(neuron.firing)
        tally = stage(m, share(state.tallies) + neuron.firing, f"tally_{lane}")
        probe = self.probes[lane]
        m.d.comb += [
            events.links.eq(share(self.links.data)),
            events.lattice_spikes.eq(self._torus.heard[lane]),
            synapse.events.eq(events.events),
            Cat(synapse.gain, synapse.decay).eq(share(self.gains.data)),
            synapse.synapse.eq(share(state.synapses)),
            neuron.synapse.eq(synapse.next_synapse),
            neuron.offset.eq(share(self.offsets.data)),
            neuron.potential.eq(share(state.potentials)),
            neuron.recovery.eq(share(state.recoveries)),
            share(self.synapses.write.data).eq(synapse.next_synapse),
            share(self.potentials.write.data).eq(neuron.next_potential),
            share(self.recoveries.write.data).eq(neuron.next_recovery),
            share(self.tallies.write.data).eq(tally),
            self._torus.spikes[lane].eq(neuron.firing),
        ]
        wait = Neuron.LATENCY - Neuron.SYNAPSE_AT
        late = delayed(m, synapse.next_synapse, f"probed_{lane}", wait)[-1]
        with m.If(_issued(leaving)):
            m.d.sync += [
                probe.synapse.eq(late),
                probe.potential.eq(neuron.next_potential),
                probe.recovery.eq(neuron.next_recovery),
                probe.spike.eq(neuron.spike),
            ]

    def _name_probes(self, m: Module, token: data.View) -> None:
        """Say which neuron each probe shows. Synthesis drops all this if nothing reads them."""
        capacity = self._geometry.capacity
        in_last_group = capacity.columns - (self._geometry.row_slots - 1) * capacity.lanes
        following = Signal(len(self.probes[0].neuron) + 1)
        layer = self.turn.layer if capacity.stacked else 0
        neuron = Mux(token.step_start, layer * capacity.neurons, following)
        with m.If(_issued(token)):
            m.d.sync += following.eq(neuron + Mux(token.row_end, in_last_group, capacity.lanes))
        for lane, probe in enumerate(self.probes):
            in_lattice = token.lattice & (~token.row_end | (lane < in_last_group))
            in_layer = token.layer & (neuron + lane < capacity.neurons + capacity.inputs)
            m.d.sync += [
                probe.valid.eq(in_lattice | in_layer),
                probe.first.eq(token.first),
                probe.neuron.eq(neuron + lane),
            ]
