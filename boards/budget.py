"""`Room`: a board, as the limit within which training chooses a model."""

from dataclasses import dataclass

from eigenliquid.boards.catalogue import Board
from eigenliquid.boards.chips import Resources
from eigenliquid.boards.costs import estimate_resources, standalone_resources
from eigenliquid.boards.fit import routable
from eigenliquid.model.contract import event_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True)
class Room:
    """For `Recipe.board`."""

    board: Board
    required: bool = True
    sensor: str | None = None  # the model must fit beside it, if need be with no link

    @property
    def name(self) -> str:
        return self.board.name

    def fits(self, design: Design) -> bool:
        """Whether one lane is expected to fit, with cells to spare for routing."""
        try:
            used = self._used(design, Capacity.of(design))
        except InputError:  # more than any core can hold
            return False
        return not used.beyond(routable(self.board.chip))

    def _used(self, design: Design, capacity: Capacity) -> Resources:
        if self.sensor is None:
            return estimate_resources(capacity, self.board.chip)
        return standalone_resources(
            capacity,
            self.board.chip,
            sensor_cells=find_sensor(self.sensor).own_words().cells,
            backlog=design.channels,
            text_bytes=event_map.text_bytes(design, capacity),
            link=False,
        )
