"""Graded inputs: once a frame, each neuron's weighted codes pass its low-pass filter."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, multiplied, saturate, stage
from eigenliquid.hw.core.scaler import codes_memory
from eigenliquid.hw.core.sequencer import sample_layout
from eigenliquid.hw.ports import both_ports, read_port
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import LEAST_DRIVE_CLOCKS, Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.graded_inputs import DRIVE_WIDTHS
from eigenliquid.model.stages.network import OFFSET_BITS
from eigenliquid.model.stages.scaler import SCALER_WORDS

# Clocks from the address of a slot's last input to its product, to the read of the slot's row of
# `drives`, to the filter's first operand and product, and to the write. That row holds until then.
# Where two products are added first, each of these comes a clock later.
_PRODUCT, _ROW, _RETAIN, _RETAINED, _WRITE = 4, 3, 5, 9, 13
assert _WRITE - _ROW < LEAST_DRIVE_CLOCKS


def drive_latency(geometry: Geometry) -> int:
    """Clocks from a frame on `scaled`, with the lanes at rest, to the same frame on `driven`."""
    return geometry.slots * geometry.drive_clocks + _WRITE + geometry.inputs_a_clock


class GradedDrive(wiring.Component):
    """Holds each frame back until every neuron's offset is its bias plus its new drive.

    A lane has a multiplier for each of its `inputs_a_clock`, and one for the filter. The work
    starts once `lanes_resting`, because the lanes read the same offsets. With `first`, the old
    drives count as zero.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, plan = geometry, memory_map.shapes(geometry.capacity)
        frames = stream.Signature(sample_layout(geometry))
        super().__init__(
            {
                "scaled": In(frames),
                "driven": Out(frames),
                "lanes_resting": In(1),
                "first": In(1),
                "busy": Out(1),
                "codes": Out(read_port(plan[codes_memory(geometry.capacity)])),
                "weights": Out(read_port(plan["input_weights"])),
                "drives": Out(read_port(plan["drives"])),
                "offsets": Out(both_ports(plan["offsets"])),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, write = self._geometry, self.offsets.write
        after_table = codes_memory(geometry.capacity) == "scaler"
        first_code = after_table * SCALER_WORDS * geometry.capacity.inputs
        last_code = first_code + geometry.drive_clocks - 1
        code, weight = Signal.like(self.codes.addr, init=first_code), self.weights.addr
        started, weighing, slot = self.busy, Signal(), Signal(range(geometry.slots))

        last_input, last_weight = Signal(), Signal()
        m.d.sync += [
            last_input.eq(code == last_code - 1),
            last_weight.eq(weight == geometry.slots * geometry.drive_clocks - 2),
            code.eq(Mux(weighing & ~last_input, code + 1, first_code)),
            weight.eq(Mux(weighing, weight + 1, 0)),
        ]
        adding = geometry.inputs_a_clock - 1
        at = delayed(m, last_input, "at", adding + _WRITE, reset=True)[adding:]
        with m.If(self.scaled.valid & self.lanes_resting & ~started):
            m.d.sync += [started.eq(1), weighing.eq(1)]
        with m.If(last_input & last_weight):
            m.d.sync += weighing.eq(0)
        last_slot = stage(m, slot == geometry.slots - 1, "last_slot")
        with m.If(at[_WRITE]):
            m.d.sync += [slot.eq(Mux(last_slot, 0, slot + 1)), self.driven.valid.eq(last_slot)]
        with m.If(self.driven.valid & self.driven.ready):
            m.d.sync += [self.driven.valid.eq(0), started.eq(0)]
            m.d.comb += self.scaled.ready.eq(1)

        m.d.comb += [
            self.driven.payload.eq(self.scaled.payload),
            self.codes.addr.eq(code),
            self.drives.addr.eq(slot),
            self.offsets.read.addr.eq(slot),
            Cat(self.codes.en, self.weights.en).eq(weighing.replicate(2)),
            Cat(self.drives.en, self.offsets.read.en).eq(at[_ROW].replicate(2)),
            write.addr.eq(slot),
            write.en.eq(at[_WRITE]),
        ]
        opening = delayed(m, last_input | ~weighing, "opening", 1 + adding + _PRODUCT)[-1]
        fetched = stage(m, weighing, "fetched")
        for lane in range(geometry.capacity.lanes):
            offset = self._filter(m, lane, self._weigh(m, lane, fetched, opening, at), at)
            m.d.comb += write.data.word_select(lane, OFFSET_BITS).eq(offset)
        return m

    def _weigh(
        self, m: Module, lane: int, fetched: Value, opening: Value, at: list[Value]
    ) -> Value:
        """A slot's weighted sum, from two clocks after `_PRODUCT` until the next slot's."""
        together, products = self._geometry.inputs_a_clock, []
        for place in range(together):
            index = lane * together + place
            operands = {
                "weight": self.weights.data.word_select(index, formats.GRADED_WEIGHT_BITS),
                "code": self.codes.data.word_select(place, formats.CODE_BITS),
            }
            weight, code = (
                stage(m, value.as_signed(), f"{name}_{index}", when=fetched)
                for name, value in operands.items()
            )
            products.append(multiplied(m, weight, code, f"weighed_{index}"))
        first, *others = products
        term = stage(m, sum(others, first), f"pair_{lane}") if others else first
        bits = len(term) + (self._geometry.drive_clocks - 1).bit_length()
        weighted = Signal(signed(max(bits, formats.WEIGHTED_BITS)), reset_less=True)
        m.d.sync += weighted.eq(Mux(opening, term, weighted + term))
        limited = saturate(weighted, formats.WEIGHTED_BITS)
        return stage(m, limited, f"limited_{lane}", when=at[_PRODUCT + 1])

    def _filter(self, m: Module, lane: int, weighted: Value, at: list[Value]) -> Value:
        """The slot's new offset, at `_WRITE`. The two products follow each other."""
        layout = data.StructLayout(DRIVE_WIDTHS)
        neuron = data.View(layout, self.drives.data.word_select(lane, layout.size))
        bias = neuron.bias.as_signed().shift_left(formats.BIAS_SHIFT)
        old = (self.offsets.read.data.word_select(lane, OFFSET_BITS) - bias)[: formats.DRIVE_BITS]
        old = stage(m, Mux(self.first, 0, old), f"old_{lane}", when=at[_ROW + 1]).as_signed()

        # The sign bit is set while unused: Yosys keeps a register with a constant out of the DSP.
        retaining = at[_RETAIN]
        factor = Cat(Mux(retaining, neuron.retention, neuron.gain), at[0]).as_signed()
        operands = (
            delayed(m, value, f"{name}_{lane}", 2)[-1]
            for name, value in (("factor", factor), ("term", Mux(retaining, old, weighted)))
        )
        product = multiplied(m, next(operands), next(operands), f"product_{lane}")
        total = Signal(signed(len(product) + 1), name=f"total_{lane}", reset_less=True)
        with m.If(at[_RETAINED] | at[_RETAINED + 1]):
            m.d.sync += total.eq(Mux(at[_RETAINED], product, total + product))
        drive = saturate(total.shift_right(formats.DRIVE_SHIFT), formats.DRIVE_BITS)
        return stage(m, stage(m, drive, f"drive_{lane}") + bias, f"offset_{lane}")
