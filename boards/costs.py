"""How much of a chip a whole board top takes, worked out from its sizes without synthesis."""

from typing import NamedTuple

from eigenliquid.boards.chips import Chip, Resources
from eigenliquid.hw.frontend.backlog import backlog_ram_words
from eigenliquid.model.contract import event_map, formats, memory_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.geometry import Geometry, ceil_div
from eigenliquid.model.contract.memory_plan import MemoryShape

_LINK_RAMS = 1  # the store for requests

# Logic cells for each unit of `cell_terms`. benchmarks/cell_costs.py checks them and fits new ones.
_CELLS = {
    "ice40": {
        "fixed": 1056.58,
        "lanes": 490.87,
        "inputs": 2.41,
        "lane_inputs": 7.93,
        "graded_lanes": 257,
        "bank": 644,
        "columns": 15.04,
        "result_bits": 7.74,
        "argmax_bits": 7.12,
        "accumulator_bits": 1.84,
        "series_bits": 12.27,
        "register_bits": 4.4,
        "multiplexer_bits": 0.43,
        "soft_multipliers": 463.97,
    },
    "ecp5": {
        "fixed": 531.17,
        "lanes": 523.99,
        "inputs": 2.37,
        "lane_inputs": 5.22,
        "graded_lanes": 257,  # this and the next are the iCE40's
        "bank": 644,
        "columns": 12.64,
        "result_bits": 4.6,
        "argmax_bits": 7.39,
        "accumulator_bits": 3.72,
        "series_bits": 2.45,
        "register_bits": 4.54,
        "multiplexer_bits": 0.34,
    },
}

# What a standalone top adds to a hosted one. `fixed` takes the link away.
_STANDALONE_CELLS = {
    family: {"fixed": fixed, "tasks": 90, "link": link, "rule_bits": 2}
    | {"backlog_words": 18, "backlog_ram": 90}
    for family, fixed, link in (("ice40", -660, 680), ("ecp5", -450, 700))
}

# One block RAM in each of its modes: (width, depth, bits that share a write enable).
_RAM_MODES = {
    "ice40": ((2, 2048, 2), (4, 1024, 4), (8, 512, 8), (16, 256, 1)),
    "ecp5": ((1, 16384, 1), (2, 8192, 2), (4, 4096, 4), (9, 2048, 9), (18, 1024, 9), (36, 512, 9)),
}
# How many bits of multiplexer Yosys will spend to save one block RAM.
_RAM_WORTH = {"ice40": 128, "ecp5": 256}


class _Mapping(NamedTuple):
    rams: int
    multiplexer_bits: int


def estimate_resources(capacity: Capacity, chip: Chip) -> Resources:
    """Block RAMs and multipliers are counted as synthesis does. Logic cells are a fit to builds."""
    terms = cell_terms(capacity, chip)
    cells = sum(weight * terms[name] for name, weight in _CELLS[chip.family].items())
    rams = _LINK_RAMS + sum(mapping.rams for mapping in _mappings(capacity, chip))
    return Resources(round(cells), rams, _products(capacity) if chip.resources.multipliers else 0)


def standalone_resources(
    capacity: Capacity, chip: Chip, *, sensor_cells: int, backlog: int, text_bytes: int, link: bool
) -> Resources:
    """The same core between a sensor and pins. With no `text_bytes` there is no UART."""
    hosted, costs = estimate_resources(capacity, chip), _STANDALONE_CELLS[chip.family]
    queue_words = backlog_ram_words(backlog)
    terms = {
        "fixed": 1,
        "tasks": capacity.tasks,
        "link": link,
        "rule_bits": link * event_map.rule_bits(capacity),
        "backlog_words": 0 if queue_words else backlog,
        "backlog_ram": queue_words > 0,
    }
    cells = hosted.logic_cells + sensor_cells + sum(costs[name] * terms[name] for name in costs)
    shapes = MemoryShape(formats.RAW_BITS, queue_words), MemoryShape(8, text_bytes)
    rams = sum(_best_mapping(shape, chip).rams for shape in shapes if shape.depth)
    rams += hosted.block_rams - _LINK_RAMS * (not link)
    return Resources(round(cells), rams, hosted.multipliers)


def cell_terms(capacity: Capacity, chip: Chip) -> dict[str, int]:
    """The sizes that logic grows with."""
    geometry, shapes = Geometry(capacity), memory_map.shapes(capacity).values()
    lanes, result_bits = capacity.lanes, capacity.result_bits
    return {
        "fixed": 1,
        "lanes": lanes,
        "inputs": geometry.input_neurons,
        "lane_inputs": lanes * geometry.input_neurons,
        "graded_lanes": lanes * capacity.graded,
        "bank": int(capacity.bands > 0),
        "columns": capacity.columns,
        "result_bits": result_bits,
        "argmax_bits": capacity.tasks * result_bits,
        "accumulator_bits": geometry.macs * result_bits,
        "series_bits": geometry.series * (geometry.history_bits + capacity.frames.bit_length()),
        "register_bits": sum(shape.width * shape.depth for shape in shapes if not shape.block),
        "multiplexer_bits": sum(m.multiplexer_bits for m in _mappings(capacity, chip)),
        "soft_multipliers": 0 if chip.resources.multipliers else _products(capacity),
    }


def _products(capacity: Capacity) -> int:
    """Two in each lane, two more for its graded inputs, the scaler's, and a filter bank's two."""
    return (4 if capacity.graded else 2) * capacity.lanes + 1 + (2 if capacity.bands else 0)


def _mappings(capacity: Capacity, chip: Chip) -> list[_Mapping]:
    return [
        _best_mapping(shape, chip)
        for shape in memory_map.shapes(capacity).values()
        if shape.block and not (shape.single_port and chip.single_port_rams)
    ]


def _best_mapping(shape: MemoryShape, chip: Chip) -> _Mapping:
    return min(
        (_mapping(shape, *mode) for mode in _RAM_MODES[chip.family]),
        key=lambda mapping: _RAM_WORTH[chip.family] * mapping.rams + mapping.multiplexer_bits,
    )


def _mapping(shape: MemoryShape, width: int, depth: int, enable_bits: int) -> _Mapping:
    """A memory deeper than the mode is cut into pages, which lie side by side across the RAMs."""
    slice_bits = shape.slice_bits or shape.width
    slices = [min(slice_bits, shape.width - start) for start in range(0, shape.width, slice_bits)]
    padded = sum(ceil_div(bits, enable_bits) * enable_bits for bits in slices)
    pages = ceil_div(shape.depth, depth)
    choosing = (pages - 1) * shape.width + (pages > 1) * pages * len(slices)
    return _Mapping(ceil_div(pages * padded, width), choosing)
