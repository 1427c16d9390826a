"""`Readouts`: the tasks, which the MACs work out side by side."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry, ceil_div, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import (
    Bits,
    MemoryShape,
    bits_of_fields,
    by_lane,
    in_passes,
    learned,
    numbers_of,
    padded,
    serial_bits,
)
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.learning import Learning
from eigenliquid.model.stages.task import Task
from eigenliquid.model.support.errors import InputError

_MOST_TASKS_IN_REGISTERS = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Readouts(Stage):
    bits: int  # of each weight, in the basis too
    tasks: tuple[Task, ...]
    learning: Learning | None = None

    def __post_init__(self) -> None:
        check_range("The bit width", self.bits, limits.MIN_BITS, limits.MAX_BITS)
        check_range("The number of tasks", len(self.tasks), 1, limits.MAX_TASKS)
        if sum(task.kind == "anomaly" for task in self.tasks) > 1:
            raise InputError("A model can have only one anomaly score.")

    @property
    def most_classes(self) -> int:
        return max(len(task.classes) for task in self.tasks)

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"tasks": len(self.tasks), "bits": self.bits}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        """The scores go class by class, and within a class task by task."""
        tasks, classes, capacity = self.tasks, self.most_classes, geometry.capacity
        serial = [serial_bits(geometry, t.weights, t.bias, not context.dimension) for t in tasks]
        clocks = serial[0].shape[1]
        by_class = np.stack([padded(each, classes, clocks) for each in serial], axis=1)
        outputs = padded(by_class, classes, capacity.tasks, clocks).reshape(-1, clocks)
        fields = {
            "classes": [len(task.classes) for task in tasks],
            "reject_margin": [task.reject_margin for task in tasks],
            "early_margin": [task.early_margin for task in tasks],
            "measured": [task.prototypes is not None for task in tasks],
            "teachable": [task.teachable for task in tasks],
            "lesson_margin": [task.lesson_margin for task in tasks],
        }
        return {
            "readout": in_passes(geometry, outputs),
            "tasks": bits_of_fields(fields, task_widths(capacity)),
        }

    def read_back(self, context: Context, geometry: Geometry, rows: Bits) -> Self:
        """With the weights that a core holds, from the rows in use of its `readout` memory."""
        capacity, places = geometry.capacity, np.arange(1, context.width + 1)[None]
        real = by_lane(geometry, places, not context.dimension)[0] > 0

        def section(end: int, outputs: int, columns: int, width: int, biases: int) -> Any:
            """Where the passes that end there start, and their weights and biases."""
            passes, serial = ceil_div(outputs, geometry.macs), columns * width
            start = end - passes * (serial + biases * geometry.bias_bits)
            by_mac = rows[start:end].reshape(passes, -1, geometry.macs).swapaxes(1, 2)
            bits = by_mac.reshape(passes * geometry.macs, -1)[:outputs]
            weights = numbers_of(bits[:, :serial], width).astype(np.int8)
            return start, weights, numbers_of(bits[:, serial:], geometry.bias_bits).T

        outputs, tasks, row = capacity.tasks * self.most_classes, [], (len(real), capacity.bits)
        start, weights, bias = section(len(rows), outputs, *row, context.timing.looks)
        weights = weights[:, real]
        for at, task in enumerate(self.tasks):
            own = at + capacity.tasks * np.arange(len(task.classes))
            if (near := task.prototypes) is not None:
                start, whitening, centres = section(start, len(near.weights), *row, len(near.bias))
                near = replace(near, weights=whitening[:, real], bias=centres)
            if near and (bypass := near.bypass):
                shape = *bypass.weights.shape, formats.BYPASS_WEIGHT_BITS, len(bypass.bias)
                _, whitening, centres = section(start, *shape)
                near = replace(near, bypass=replace(bypass, weights=whitening, bias=centres))
            tasks.append(replace(task, weights=weights[own], bias=bias[:, own], prototypes=near))
        return replace(self, tasks=tuple(tasks))

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        return {"last_class": self.most_classes - 1}

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        tasks, width = geometry.capacity.tasks, sum(task_widths(geometry.capacity).values())
        return {
            "readout": learned(geometry.readout_columns, geometry.readout_rows),
            "tasks": learned(width, tasks, block=tasks > _MOST_TASKS_IN_REGISTERS),
        }

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        return {"last_class": index_bits(geometry.capacity.classes)}


def task_widths(capacity: Capacity) -> dict[str, int]:
    """The fields of a row of `tasks`. A task that is not in use has no classes."""
    margin = capacity.result_bits - 1
    return {
        "classes": capacity.classes.bit_length(),
        "reject_margin": margin,
        "early_margin": margin if capacity.looks > 1 else 0,
        "measured": int(capacity.prototypes > 0),  # its second score is the distance
        "teachable": capacity.learns * capacity.classes.bit_length(),
        "lesson_margin": capacity.learns * margin,
    }
