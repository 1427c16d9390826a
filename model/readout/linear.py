"""`Readout`: one task's real-valued weights."""

from dataclasses import dataclass

from eigenliquid.model.chip.arrays import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Readout:
    """scores = rates @ basis @ weights.T + bias, where rates are spike counts per frame."""

    basis: Floats  # (states, dimension)
    weights: Floats  # (classes, dimension)
    bias: Floats
    strength: float  # of the regularisation
    block: Floats | None = None  # the basis as the chip would hold it; `basis` may repeat it
    step: float = 0.0  # above 0, the weights are whole multiples of it, and need no rounding

    @property
    def folded(self) -> Floats:
        """The weights with the basis multiplied in: (classes, states)."""
        return self.weights @ self.basis.T

    @property
    def roles(self) -> Floats:
        """Rows of folded weights, sized by how much they matter. What classes share does not."""
        return self.folded - self.folded.mean(axis=0)

    def scores(self, rates: Floats) -> Floats:
        return rates @ self.folded.T + self.bias
