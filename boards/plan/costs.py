"""How much of a chip a whole board top takes, worked out from its sizes without synthesis."""

from typing import NamedTuple

from eigenliquid.boards.families.base import Chip, Resources
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.memory_placing import (
    block_mappings,
    place_memories,
    placement_cells,
    with_twin_counts,
)
from eigenliquid.boards.plan.ram_mapping import best_mapping
from eigenliquid.hw.core.placement import MemoryPlacement
from eigenliquid.hw.frontend.backlog import backlog_ram_words
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.chip.memories import MemoryShape
from eigenliquid.model.contract import event_map, memory_map

_LINK_RAMS = 1  # the store for requests

# Logic cells for a unit of each term, where a family's `cell_costs` has none of its own. These were
# measured on the iCE40. benchmarks/cell_costs.py checks them all, and fits new ones.
_USUAL_COSTS = {
    "graded_lanes": 210,
    "stack": 40,
    "bank": 520,
    "halvings": 70,
    "level": 60,
    "sleep": 130,
    "distance": 87,
    "bypass": 240,
    "learner": 447,
    "soft_multipliers": 0,
    "voters": 90,
    "rule_bits": 2,
    "backlog_words": 18,
    "backlog_ram": 25,
}

_FULLEST = 0.85  # of the logic cells: beyond this, routing is slow and timing suffers
_FULLEST_WHEN_SLOW = 0.91


class Footprint(NamedTuple):
    """Block RAMs and multipliers are counted as synthesis does. Logic cells are a fit to builds."""

    placement: MemoryPlacement
    used: Resources

    def routes_on(self, chip: Chip, *, slow: bool = False) -> bool:
        """Whether it fits with cells to spare. A `slow` clock needs fewer of those."""
        cells = int((_FULLEST_WHEN_SLOW if slow else _FULLEST) * chip.resources.logic_cells)
        return not self.used.beyond(chip.resources._replace(logic_cells=cells))


def hosted_footprint(capacity: Capacity, board: Board) -> Footprint:
    """The core behind its link."""
    placement = place_memories(capacity, board, _LINK_RAMS)
    placement = with_twin_counts(placement, capacity, board.chip, _LINK_RAMS)
    return _footprint(capacity, board, placement, _LINK_RAMS, {})


def standalone_footprint(
    capacity: Capacity,
    board: Board,
    *,
    sensor_cells: int,
    backlog: int,
    text_bytes: int,
    link: bool,
) -> Footprint:
    """The same core between a sensor and pins. With no `text_bytes` there is no UART."""
    queue_words = backlog_ram_words(backlog)
    shapes = [MemoryShape(formats.RAW_BITS, queue_words), MemoryShape(8, text_bytes)]
    shapes += [event_map.table_shape(capacity)] * link  # with no link, thresholds are logic
    rams = _LINK_RAMS * link + sum(best_mapping(s, board.chip).rams for s in shapes if s.depth)
    terms = {
        "standalone": 1,  # takes the link away
        "link": link,
        "voters": capacity.tasks,
        "rule_bits": link * event_map.rule_bits(capacity),
        "backlog_words": 0 if queue_words else backlog,
        "backlog_ram": queue_words > 0,
    }
    placement = place_memories(capacity, board, rams)
    return _footprint(capacity, board, placement, rams, terms, sensor_cells)


def _footprint(
    capacity: Capacity,
    board: Board,
    placement: MemoryPlacement,
    other_rams: int,
    other_terms: dict[str, int],
    other_cells: int = 0,
) -> Footprint:
    chip = board.chip
    costs = {**_USUAL_COSTS, **chip.cell_costs}
    terms = cell_terms(capacity, chip, placement) | other_terms
    cells = other_cells + sum(costs[name] * units for name, units in terms.items())
    cells += placement_cells(placement, memory_map.shapes(capacity))
    rams = other_rams + sum(mapping.rams for mapping in block_mappings(placement, capacity, chip))
    multipliers = _products(capacity) if chip.resources.multipliers else 0
    return Footprint(placement, Resources(round(cells), rams, multipliers))


def cell_terms(capacity: Capacity, chip: Chip, placement: MemoryPlacement) -> dict[str, int]:
    """The sizes that logic grows with."""
    geometry, shapes = Geometry(capacity), memory_map.shapes(capacity).values()
    lanes, result_bits = capacity.lanes, capacity.result_bits
    narrow_macs = geometry.readout_columns - geometry.macs
    return {
        "fixed": 1,
        "lanes": lanes,
        "inputs": geometry.input_neurons,
        "lane_inputs": lanes * geometry.input_neurons,
        "graded_lanes": lanes * capacity.graded,
        "stack": int(capacity.stacked),
        "bank": int(capacity.bands > 0),
        "halvings": int(capacity.halvings > 0),
        "level": int(capacity.levelled),
        "sleep": int(capacity.held > 0),
        "distance": int(capacity.prototypes > 0),
        "bypass": int(capacity.bypassed > 0),
        "learner": int(capacity.learns),
        "columns": capacity.columns,
        "result_bits": result_bits,
        "argmax_bits": capacity.tasks * result_bits,
        "accumulator_bits": geometry.macs * result_bits + formats.RAW_BITS * narrow_macs,
        "series_bits": geometry.series * (geometry.history_bits + capacity.frames.bit_length()),
        "register_bits": sum(shape.width * shape.depth for shape in shapes if not shape.block),
        "multiplexer_bits": sum(
            m.multiplexer_bits for m in block_mappings(placement, capacity, chip)
        ),
        "soft_multipliers": 0 if chip.resources.multipliers else _products(capacity),
    }


def _products(capacity: Capacity) -> int:
    """Two in each lane, those of its graded inputs, the scaler's, and a filter bank's two."""
    graded = capacity.graded * (Geometry(capacity).inputs_a_clock + 1)
    return (2 + graded) * capacity.lanes + 1 + (2 if capacity.bands else 0)
