"""The Laplacian basis F, which reduces a liquid's spike counts to what the next stage weighs."""

from dataclasses import dataclass
from typing import Any

from eigenliquid.model.chip.arrays import Integers, check_array
from eigenliquid.model.chip.formats import RAW_BITS, signed_range
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import Bits, MemoryShape, in_passes, padded, serial_bits
from eigenliquid.model.stages.base import Context, Stage


@dataclass(frozen=True, eq=False)
class Basis(Stage):
    """The states are spike counts, bin by bin: index = bin * neurons + neuron.

    The basis weighs each run of as many states as it has columns. That gives three layouts:
    factored, with a column for each state; shared, with one for each neuron, for every time bin in
    turn; and folded, with no weights, since the tasks' own have them multiplied in.
    """

    weights: Integers | None = None  # (dimension, states) or (dimension, neurons)

    @property
    def dimension(self) -> int:
        return 0 if self.weights is None else len(self.weights)

    def runs(self, states: int) -> int:
        """How often it is applied to so many states."""
        return 1 if self.weights is None else states // max(self.weights.shape[-1], 1)

    def width(self, states: int) -> int:
        """The values that it makes of so many states."""
        return self.dimension * self.runs(states) or states

    def layout(self, states: int) -> str:
        return "shared" if self.runs(states) > 1 else "factored" if self.dimension else "folded"

    def project(self, states: Integers) -> Integers:
        """Along the last axis."""
        if self.weights is None:
            return states
        projected = states.reshape(-1, self.weights.shape[1]) @ self.weights.T
        return projected.reshape(*states.shape[:-1], self.width(states.shape[-1]))

    def check(self, context: Context) -> None:
        if self.weights is not None:
            columns = context.neurons if self.runs(context.states) > 1 else context.states
            check_range("The dimension", self.dimension, 1, columns)
            shape = (self.dimension, columns)
            check_array("The basis", self.weights, shape, *signed_range(context.bits))

    def sizes(self, context: Context) -> dict[str, Any]:
        shared = context.layers > 1 or self.runs(context.states) > 1
        return {"dimension": self.dimension, "shared": shared}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        if self.weights is None:
            return {}
        serial = serial_bits(geometry, self.weights, None, True)
        rows = in_passes(geometry, serial, geometry.projecting_macs)
        if geometry.capacity.stacked and context.layer == context.layers - 1:
            rows = padded(rows, geometry.bases_rows - context.layer * len(rows), rows.shape[1])
        return {"readout": rows}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        counted_bins = 1 if geometry.capacity.shared else context.timing.bins
        return {
            "last_count": counted_bins * geometry.lattice_slots - 1,
            "factored": self.dimension > 0,
            "last_dimension": max(self.dimension - 1, 0),
            "last_projection": context.width - 1,
        }

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        capacity, rows = geometry.capacity, max(geometry.projections, 2)
        if capacity.shared:  # it reads the lattice's own tallies, bin by bin
            stream = {"stream": MemoryShape(RAW_BITS, max(capacity.dimension, 2))}
            bins = {"projection": MemoryShape(geometry.half_projection_bits, 2 * rows)}
            return bins | (stream if capacity.stacked else {})
        found = {"counts": MemoryShape(capacity.lanes * geometry.count_bits, geometry.count_rows)}
        if capacity.dimension:
            found["projection"] = MemoryShape(geometry.projection_bits, rows)
        return found

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        capacity = geometry.capacity
        return {
            "last_count": index_bits(geometry.count_rows),
            "factored": int(capacity.dimension > 0 and not capacity.shared),
            "last_dimension": index_bits(capacity.dimension) if capacity.dimension else 0,
            "last_projection": capacity.shared * index_bits(geometry.projections),
        }


FOLDED = Basis()
