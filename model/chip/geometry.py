"""`Geometry`: the loop counts and widths that follow from a capacity."""

from dataclasses import dataclass
from functools import cached_property

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import dot_bound

LEAST_DRIVE_CLOCKS = 11  # what a neuron's low-pass filter takes, after its weighted sum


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
    def input_neurons(self) -> int:
        return 0 if self.capacity.graded else self.capacity.inputs

    @property
    def input_slots(self) -> int:
        return ceil_div(self.input_neurons, self.capacity.lanes)

    @property
    def inputs_a_clock(self) -> int:
        """Graded inputs that a lane weighs at once. A stack spends most of its clocks on them."""
        return 2 if self.capacity.stacked else 1

    @property
    def drive_clocks(self) -> int:
        """Clocks in which a slot weighs its graded inputs; 0 without them."""
        weighing = ceil_div(self.capacity.inputs, self.inputs_a_clock)
        return max(weighing, LEAST_DRIVE_CLOCKS) if self.capacity.graded else 0

    @property
    def zero_row(self) -> bool:
        """Whether state memories have one more row, which stays zero for a sample's first step.

        That saves gates, but would double the RAM of a lattice that fills it, as 16x16 does.
        """
        return not self.capacity.graded

    @property
    def slots(self) -> int:
        return self.lattice_slots + self.input_slots

    @property
    def series(self) -> bool:
        """Whether a sample can have several frames, and inputs a lag."""
        return self.capacity.frames > 1

    @property
    def cuts_samples(self) -> bool:
        """Whether series end, by a length word or as windows. A continuous run never does."""
        return self.series and not self.capacity.continuous

    @property
    def parts(self) -> int:
        return max(self.capacity.bins, self.capacity.looks)

    @property
    def history_bits(self) -> int:
        return index_bits(self.capacity.history)

    @property
    def counted_steps(self) -> int:
        """The most steps in one count of spikes. A stack counts each frame's by themselves."""
        return self.capacity.frame_steps if self.capacity.stacked else self.capacity.steps

    @property
    def count_bits(self) -> int:
        return self.counted_steps.bit_length()

    @property
    def count_rows(self) -> int:
        """Slots of counts that one pass of the readout takes."""
        return self.lattice_slots * (1 if self.capacity.shared else self.capacity.bins)

    @property
    def projections(self) -> int:
        return self.capacity.dimension * (self.capacity.bins if self.capacity.shared else 1)

    @property
    def ring_bits(self) -> int:
        """The width of a row's number in a continuous liquid's ring of time bins."""
        return index_bits(self.projections if self.capacity.shared else self.count_rows)

    @property
    def half_projection_bits(self) -> int:
        """A shared basis's projections are kept in halves, which fit a narrow RAM."""
        return ceil_div(self.projection_bits, 2)

    @property
    def projection_bits(self) -> int:
        """The signed width of `basis @ states`."""
        capacity, neurons = self.capacity, self.capacity.layers * self.capacity.neurons
        return dot_bound(neurons, capacity.steps, capacity.bits, 0).bit_length() + 1

    @property
    def bypass_residuals(self) -> int:
        return min(self.capacity.bypassed, limits.MAX_BYPASS_RESIDUALS)

    @property
    def sum_bits(self) -> int:
        """The signed width of a bypassed input's sum."""
        return formats.BYPASS_CODE_BITS + (self.capacity.frames - 1).bit_length()

    @property
    def sum_slots(self) -> int:
        """Totals kept: those of a window, one before it, and two that the scaler leads by."""
        return 1 << index_bits(3 + (self.capacity.bins if self.capacity.continuous else 1))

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
        if capacity.stacked:  # the fewest that score in the time of a frame's projections
            passes = max(self.bases_rows // (self.projections * capacity.bits + self.bias_bits), 1)
            return min(
                ceil_div(capacity.classes, passes), max(self._stream_macs // capacity.tasks, 1)
            )
        if capacity.shared:  # two a lane fill the narrowest RAM, at a small share of the time
            return min(capacity.classes, max(2 * capacity.lanes // capacity.tasks, 1))
        most = min(capacity.classes, 16)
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

    @property
    def _stream_macs(self) -> int:
        """A stack projects every layer in every frame, so it has four MACs a lane for that."""
        return min(4 * self.capacity.lanes, self.capacity.dimension) * self.capacity.stacked

    @property
    def projecting_macs(self) -> int:
        """Any beyond `macs` are only as wide as a stack's stream."""
        return self._stream_macs or self.macs

    @property
    def readout_columns(self) -> int:
        """Of the `readout` memory: one for each MAC of either kind."""
        return max(self.macs, self.projecting_macs)

    @property
    def bases_rows(self) -> int:
        """The first rows of a stack's `readout` memory, which are kept for its bases."""
        return self._bases_rows(self._stream_macs)

    def _bases_rows(self, macs: int) -> int:
        capacity = self.capacity
        passes = capacity.layers * ceil_div(capacity.dimension, macs)
        return passes * self.count_rows * capacity.lanes * capacity.bits

    def _readout_rows(self, macs_per_task: int) -> int:
        capacity = self.capacity
        states = self.count_rows * capacity.lanes * capacity.bits
        biases = capacity.looks * self.bias_bits
        passes = ceil_div(capacity.classes, macs_per_task)
        basis = self._bases_rows(self._stream_macs or capacity.tasks * macs_per_task)
        factored = basis + passes * (self.projections * capacity.bits + biases)
        folded = passes * (states + biases)
        measuring = ceil_div(capacity.residuals, capacity.tasks * macs_per_task)
        prototypes = capacity.prototypes * self.bias_bits
        folded += measuring * (states + prototypes)
        factored += measuring * (self.projections * capacity.bits + prototypes)
        bypass = ceil_div(self.bypass_residuals, capacity.tasks * macs_per_task)
        bypass *= capacity.bypassed * formats.BYPASS_WEIGHT_BITS + prototypes
        return bypass + (factored if capacity.shared else max(folded, factored))

    @property
    def weighed_states(self) -> int:
        """The most weights that a class has in the `readout` memory."""
        counts = 0 if self.capacity.shared else self.count_rows * self.capacity.lanes
        return max(counts, self.projections)
