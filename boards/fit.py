"""Whether a design is expected to fit a board, and with how many lanes."""

from dataclasses import dataclass
from typing import Any

from eigenliquid import hw
from eigenliquid.boards.catalogue import Board, find_board
from eigenliquid.boards.chips import Resources
from eigenliquid.boards.costs import estimate_resources
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design

_FULLEST = 0.85  # of the logic cells: beyond this, routing is slow and timing suffers
_WORTHWHILE = 0.95  # more lanes must cut the cycles to this share


@dataclass(frozen=True)
class Estimate:
    """What a build is expected to use. The rate assumes the board's usual clock."""

    board: Board
    lanes: int
    used: Resources
    samples_per_second: float

    @property
    def excess(self) -> list[str]:
        return self.used.beyond(self.board.chip.resources)

    @property
    def fits(self) -> bool:
        return not self.excess

    def fields(self) -> dict[str, Any]:
        """The estimate as JSON values."""
        return {
            "board": self.board.name,
            "fits": self.fits,
            "lanes": self.lanes,
            **self.used._asdict(),
            "clock_mhz": self.board.chip.clock_mhz,
            "samples_per_second": round(self.samples_per_second, 2),
        }


def estimate(
    design: Design, board: str | Board, lanes: int | None = None, **spare: int
) -> Estimate:
    """What `build` would use with the same arguments, in milliseconds and with no synthesis."""
    board = find_board(board)
    if lanes is None:
        lanes = choose_lanes(design, board, **spare)
    capacity = Capacity.of(design, lanes=lanes, **spare)
    rate = board.chip.clock_mhz * 1e6 / _cycles(design, capacity)
    return Estimate(board, lanes, estimate_resources(capacity, board.chip), rate)


def choose_lanes(design: Design, board: str | Board, **spare: int) -> int:
    """The most lanes that help and are expected to fit the board, and at least 1."""
    chip = find_board(board).chip
    room = chip.resources._replace(logic_cells=int(_FULLEST * chip.resources.logic_cells))
    for lanes in reversed(useful_lanes(design, **spare)):
        if not estimate_resources(Capacity.of(design, lanes=lanes, **spare), chip).beyond(room):
            return lanes
    return 1


def useful_lanes(design: Design, **spare: int) -> list[int]:
    """The lane counts, rising, that are each clearly faster than any smaller one."""
    useful, fastest = [], float("inf")
    for lanes in range(1, design.network.columns + 1):
        cycles = _cycles(design, Capacity.of(design, lanes=lanes, **spare))
        if cycles < _WORTHWHILE * fastest:
            useful.append(lanes)
            fastest = cycles
    return useful


def _cycles(design: Design, capacity: Capacity) -> int:
    return hw.cycles_per_sample(design, capacity, design.timing.max_frames)
