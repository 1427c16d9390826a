"""The lanes: one pipeline that updates a slot of neurons every clock and never stalls."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.memories import Memories
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.hw.core.routing import REACH, ROUTING_LATENCY, InputRouter, TorusRouter
from eigenliquid.hw.core.sequencer import PLANNING_CLOCKS, token_layout
from eigenliquid.hw.core.synapse import EventSum, Synapse, events_latency
from eigenliquid.hw.pipeline import delayed, stage
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.geometry import Geometry, ceil_div

_STATES = ("synapses", "potentials", "recoveries", "tallies")


def probe_signature(capacity: Capacity) -> wiring.Signature:
    """One neuron's state after a step. Input neurons are numbered after the lattice's."""
    return wiring.Signature(
        {
            "valid": Out(1),
            "first": Out(1),  # the step is the first of its sample
            "neuron": Out(range(capacity.neurons + capacity.inputs)),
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
        return ROUTING_LATENCY + events_latency(self.geometry.capacity.inputs) - Synapse.EVENTS_AT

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
        rows_spare = (formats.DELAY - 1) * geometry.capacity.rows - REACH
        lattice_loop = self.firing + 1 - (rows_spare - 1) * geometry.row_slots
        input_loop = ceil_div(geometry.slots + self.firing - 1, formats.DELAY)
        return max(geometry.slots, state_loop, lattice_loop, input_loop, PLANNING_CLOCKS)


class Lanes(wiring.Component):
    """Runs each token's slot. `counted` pulses once the counts for the readout are in RAM.

    Each memory is read in the clock before its contents are needed, so only tokens are delayed.
    """

    def __init__(self, geometry: Geometry, memories: Memories) -> None:
        capacity = geometry.capacity
        self._geometry, self._at = geometry, Schedule(geometry)
        self._read = {n: memories.reader(n) for n in (*_STATES, "links", "gains", "offsets")}
        self._write = {name: memories.writer(name) for name in (*_STATES, "counts")}
        self._torus, self._layer = TorusRouter(geometry, memories), InputRouter(geometry)
        super().__init__(
            {
                "token": In(token_layout(geometry)),
                "counted": Out(1),
                "empty": Out(1),
                "probes": Out(probe_signature(capacity)).array(capacity.lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.torus, m.submodules.layer = self._torus, self._layer
        tokens = self._delay_tokens(m)
        self._address_reads(m, tokens)
        self._address_writes(m, tokens)
        for router in (self._torus, self._layer):
            m.d.comb += router.listening.eq(self.token)
            m.d.comb += router.speaking.eq(tokens[self._at.firing])
        for lane in range(self._geometry.capacity.lanes):
            self._add_lane(m, lane, tokens)
        self._name_probes(m, tokens[-1])
        m.d.comb += self.empty.eq(~Cat(token.lattice | token.layer for token in tokens).any())
        return m

    def _delay_tokens(self, m: Module) -> list[data.View]:
        layout, token = self.token.shape(), self.token.as_value()
        strobes = layout["first"].offset
        flags = delayed(m, token[:strobes], "strobes", self._at.end, reset=True)
        rest = delayed(m, token[strobes:], "token", self._at.end)
        return [data.View(layout, Cat(*halves)) for halves in zip(flags, rest, strict=True)]

    def _address_reads(self, m: Module, tokens: list[data.View]) -> None:
        geometry, at = self._geometry, self._at

        def address(name: str, needed: int, flag: str | None = None) -> None:
            token = tokens[needed - 2]
            row = token.slot if flag is None else Mux(token[flag], geometry.slots, token.slot)
            m.d.comb += self._read[name].addr.eq(stage(m, row, f"{name}_row"))

        address("gains", at.synapse)
        address("synapses", at.synapse + Synapse.EVENTS_AT, "first")
        address("potentials", at.neuron, "first")
        address("recoveries", at.neuron + Neuron.RECOVERY_AT, "first")
        address("tallies", at.firing, "fresh")

        # Input neurons have no row of links. Their gain is zero, so any row will do.
        token = tokens[ROUTING_LATENCY - 2]
        row = stage(m, Mux(token.lattice, token.slot, 0), "links_row")
        m.d.comb += self._read["links"].addr.eq(row)

        token = tokens[at.neuron + Neuron.RECOVERY_AT - 2]
        row = token.slot + Mux(token.layer & token.bank, geometry.input_slots, 0)
        m.d.comb += self._read["offsets"].addr.eq(stage(m, row, "offsets_row"))

    def _address_writes(self, m: Module, tokens: list[data.View]) -> None:
        for name in _STATES:
            clock = self._at.synapse + Synapse.LATENCY if name == "synapses" else self._at.end
            before, port = tokens[clock - 1], self._write[name]
            valid = Signal(name=f"{name}_valid")
            m.d.sync += valid.eq(before.lattice | before.layer)
            m.d.comb += [port.addr.eq(tokens[clock].slot), port.en.eq(valid)]

        counts, token = self._write["counts"], tokens[-1]
        dumping, row = Signal(), Signal(len(counts.addr))
        m.d.sync += [
            dumping.eq(tokens[-2].lattice & tokens[-2].dump),
            self.counted.eq(token.report),
        ]
        with m.If(dumping):
            m.d.sync += row.eq(Mux(token.report, 0, row + 1))
        m.d.comb += [
            counts.addr.eq(row),
            counts.data.eq(self._write["tallies"].data),
            counts.en.eq(dumping),
        ]

    def _add_lane(self, m: Module, lane: int, tokens: list[data.View]) -> None:
        capacity = self._geometry.capacity
        m.submodules[f"events_{lane}"] = events = EventSum(capacity.inputs)
        m.submodules[f"synapse_{lane}"] = synapse = Synapse(capacity.inputs)
        m.submodules[f"neuron_{lane}"] = neuron = Neuron()

        def share(word: Value) -> Value:
            return word.word_select(lane, len(word) // capacity.lanes)

        read = {name: share(port.data) for name, port in self._read.items()}
        write = {name: share(port.data) for name, port in self._write.items()}
        probe = self.probes[lane]
        m.d.comb += [
            events.links.eq(read["links"]),
            events.lattice_spikes.eq(self._torus.heard[lane]),
            events.input_spikes.eq(self._layer.heard),
            synapse.events.eq(events.events),
            Cat(synapse.gain, synapse.decay).eq(read["gains"]),
            synapse.synapse.eq(read["synapses"]),
            neuron.synapse.eq(synapse.next_synapse),
            neuron.offset.eq(read["offsets"]),
            neuron.potential.eq(read["potentials"]),
            neuron.recovery.eq(read["recoveries"]),
            write["synapses"].eq(synapse.next_synapse),
            write["potentials"].eq(neuron.next_potential),
            write["recoveries"].eq(neuron.next_recovery),
            write["tallies"].eq(stage(m, read["tallies"] + neuron.firing, f"tally_{lane}")),
            self._torus.spikes[lane].eq(neuron.firing),
            self._layer.spikes[lane].eq(neuron.firing),
        ]
        wait = Neuron.LATENCY - Neuron.SYNAPSE_AT
        late = delayed(m, synapse.next_synapse, f"probed_{lane}", wait)[-1]
        with m.If(tokens[-1].lattice | tokens[-1].layer):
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
        following = Signal(range(capacity.neurons + capacity.inputs + capacity.lanes))
        neuron = Mux(token.step_start, 0, following)
        m.d.sync += following.eq(neuron + Mux(token.row_end, in_last_group, capacity.lanes))
        for lane, probe in enumerate(self.probes):
            in_lattice = token.lattice & (~token.row_end | (lane < in_last_group))
            in_layer = token.layer & (neuron + lane < capacity.neurons + capacity.inputs)
            m.d.sync += [
                probe.valid.eq(in_lattice | in_layer),
                probe.first.eq(token.first),
                probe.neuron.eq(neuron + lane),
            ]
