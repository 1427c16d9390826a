"""From the spikes that a neuron hears to its synaptic current."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.pipeline import saturate, stage
from eigenliquid.model.contract import formats
from eigenliquid.model.contract.geometry import index_bits
from eigenliquid.model.contract.memory_map import DECAY_BITS

LINKS = len(formats.NEIGHBOURS)


def links_layout(inputs: int) -> data.StructLayout:
    """One neuron's share of a row of the `links` memory."""
    return data.StructLayout(
        {
            "lattice": data.ArrayLayout(signed(formats.LATTICE_WEIGHT_BITS), LINKS),
            "inputs": data.ArrayLayout(signed(formats.INPUT_WEIGHT_BITS), inputs),
        }
    )


def events_shape(inputs: int) -> Shape:
    """Wide enough for every sender to spike at once through the most negative weight."""
    lattice = LINKS << (formats.LATTICE_WEIGHT_BITS - 1)
    layer = inputs << (formats.INPUT_WEIGHT_BITS - 1 + formats.INPUT_WEIGHT_SHIFT)
    return Shape.cast(range(-lattice - layer, lattice + layer))


def events_latency(inputs: int) -> int:
    """The depth of the deeper adder tree, and one more adder to join the two."""
    return index_bits(max(LINKS, inputs)) + 1


class EventSum(wiring.Component):
    """Sums the weights of the links that hear a spike, after `events_latency(inputs)` clocks."""

    def __init__(self, inputs: int) -> None:
        self._levels = events_latency(inputs) - 1
        super().__init__(
            {
                "links": In(links_layout(inputs)),
                "lattice_spikes": In(LINKS),
                "input_spikes": In(inputs),
                "events": Out(events_shape(inputs)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lattice = self._tree(m, "lattice", self.links.lattice, self.lattice_spikes)
        layer = self._tree(m, "layer", self.links.inputs, self.input_spikes)
        events = Signal(self.events.shape(), reset_less=True)
        m.d.sync += events.eq(lattice + layer.shift_left(formats.INPUT_WEIGHT_SHIFT))
        m.d.comb += self.events.eq(events)
        return m

    def _tree(self, m: Module, name: str, weights: data.View, spikes: Value) -> Value:
        terms = []
        for index in range(0, len(spikes), 2):
            term = Mux(spikes[index], weights[index], 0)
            if index + 1 < len(spikes):
                # A choice after an adder shares its cells; a gate before it would not.
                term = Mux(spikes[index + 1], term + weights[index + 1], term)
            terms.append(stage(m, term, f"{name}_1_{index // 2}"))
        for level in range(2, self._levels + 1):
            pairs = (terms[index : index + 2] for index in range(0, len(terms), 2))
            terms = [
                stage(m, sum(rest, first), f"{name}_{level}_{index}")
                for index, (first, *rest) in enumerate(pairs)
            ]
        return terms[0]


class Synapse(wiring.Component):
    """A decaying current that events charge: one update a clock, with one multiplier.

    `synapse`, `decay` (an index into DECAY_SHIFTS) and `gain` are taken at clock 0. `events` must
    come from a register, at `EVENTS_AT`. The result is due at `LATENCY`.
    """

    EVENTS_AT = 1
    LATENCY = 4

    def __init__(self, inputs: int) -> None:
        super().__init__(
            {
                "synapse": In(signed(formats.SYNAPSE_BITS)),
                "decay": In(DECAY_BITS),
                "gain": In(formats.GAIN_BITS),
                "events": In(events_shape(inputs)),
                "next_synapse": Out(signed(formats.SYNAPSE_BITS)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        loss = self.synapse.shift_right(formats.DECAY_SHIFTS[0]) >> self.decay
        not_synapse_1 = stage(m, ~self.synapse, "not_synapse_1")
        kept = ~(not_synapse_1 + stage(m, loss, "loss_1"))
        kept_2 = stage(m, kept[: formats.SYNAPSE_BITS].as_signed(), "kept_2")

        product = stage(m, self.gain, "gain_1") * self.events
        charge_2 = stage(m, product, "charge_2").shift_right(formats.GAIN_SHIFT)
        total_3 = stage(m, kept_2 + charge_2, "total_3")
        m.d.comb += self.next_synapse.eq(
            stage(m, saturate(total_3, formats.SYNAPSE_BITS), "synapse_4")
        )
        return m
