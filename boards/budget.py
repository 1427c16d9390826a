"""`Room`: a board, as the limit within which training chooses a model."""

from dataclasses import dataclass, field

from eigenliquid.boards.catalogue import Board
from eigenliquid.boards.fit import routable
from eigenliquid.boards.tops import Hosted, Top
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True)
class Room:
    """For `Recipe.board`."""

    board: Board
    required: bool = True
    top: Top = field(default_factory=Hosted)

    @property
    def name(self) -> str:
        return self.board.name

    def fits(self, design: Design) -> bool:
        """Whether one lane is expected to fit, with cells to spare for routing."""
        try:
            used = self.top.resources(Capacity.of(design), self.board.chip)
        except InputError:  # more than any core can hold
            return False
        return not used.beyond(routable(self.board.chip))
