"""`Geometry`: the loop counts and widths that follow from a capacity."""

from dataclasses import dataclass
from functools import cached_property

from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import dot_bound

_MOST_MACS_PER_TASK = 16


def ceil_div(amount: int, share: int) -> int:
    return -(-amount // share)


def index_bits(count: int) -> int:
    """The width of an index below `count`; never 0, which Verilog cannot declare."""
    return max(count - 1, 1).bit_length()


@dataclass(frozen=True)
class Geometry:
    """A slot is one clock of all lanes. A step is the lattice's slots, then the input layer's."""

    capacity: Capacity

    @property
    def row_slots(self) -> int:
        return ceil_div(self.capacity.columns, self.capacity.lanes)

    @property
    def lattice_slots(self) -> int:
        return self.capacity.rows * self.row_slots

    @property
    def input_slots(self) -> int:
        return ceil_div(self.capacity.inputs, self.capacity.lanes)

    @property
    def slots(self) -> int:
        return self.lattice_slots + self.input_slots

    @property
    def series(self) -> bool:
        """Whether length words, windows and lags are built."""
        return self.capacity.frames > 1

    @property
    def parts(self) -> int:
        return max(self.capacity.bins, self.capacity.looks)

    @property
    def history_bits(self) -> int:
        return index_bits(self.capacity.history)

    @property
    def count_bits(self) -> int:
        return self.capacity.steps.bit_length()

    @property
    def projection_bits(self) -> int:
        """The signed width of `basis @ states`."""
        capacity = self.capacity
        return dot_bound(capacity.neurons, capacity.steps, capacity.bits, 0).bit_length() + 1

    @property
    def score_bits(self) -> int:
        """A margin is the difference of two scores, so a score is one bit short of a result."""
        return self.capacity.result_bits - 1

    @property
    def bias_bits(self) -> int:
        return self.score_bits - 1

    @cached_property
    def macs_per_task(self) -> int:
        """A few, or as many more as let the readout finish before the next counts are due."""
        capacity = self.capacity
        most = min(capacity.classes, _MOST_MACS_PER_TASK)
        # Time bins multiply the weights, and so the RAM that idle MACs waste in the last pass.
        macs = min(most, 4 if capacity.bins == 1 else 2, max(8 // capacity.tasks, 1))
        between_counts = self.slots * capacity.steps // self.parts
        while macs < most and 5 * self._readout_rows(macs) > 4 * between_counts:
            macs += 1
        return ceil_div(capacity.classes, ceil_div(capacity.classes, macs))

    @property
    def macs(self) -> int:
        return self.capacity.tasks * self.macs_per_task

    @property
    def readout_rows(self) -> int:
        return self._readout_rows(self.macs_per_task)

    def _readout_rows(self, macs_per_task: int) -> int:
        capacity = self.capacity
        states = capacity.bins * self.lattice_slots * capacity.lanes * capacity.bits
        biases = capacity.looks * self.bias_bits
        passes = ceil_div(capacity.classes, macs_per_task)
        basis = ceil_div(capacity.dimension, capacity.tasks * macs_per_task) * states
        factored = basis + passes * (capacity.dimension * capacity.bits + biases)
        return max(passes * (states + biases), factored)
