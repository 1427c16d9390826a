"""Decisions as CSV: one row for each sample, and one column for each task."""

import csv
from typing import Any, TextIO

import numpy as np

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Design, Integers
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.support.spreadsheet import csv_text

_BLOCK = 65_536


def write_predictions(
    file: TextIO,
    design: Design,
    decisions: Decisions,
    *,
    reject: int = 0,
    margins: bool = False,
    rows: Integers | None = None,
) -> None:
    """A rejected sample has an empty class. `rows` are where a log's windows end, from 0."""
    columns: list[tuple[str, Any]] = []
    for task, won, margin in zip(
        design.tasks, decisions.classes.T, decisions.margins.T, strict=True
    ):
        names = np.array([*map(csv_text, task.classes), ""], object)
        columns.append((task.label, names[np.where(margin < reject, formats.REJECTED, won)]))
    if margins:
        pairs = zip(design.tasks, decisions.margins.T, strict=True)
        columns += [(f"{task.label} margin", margin) for task, margin in pairs]
        columns += [] if rows is None else [("last row", rows + 1)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(csv_text(title) for title, _ in columns)
    for start in range(0, len(decisions), _BLOCK):
        block = (cells[start : start + _BLOCK].tolist() for _, cells in columns)
        writer.writerows(zip(*block, strict=True))
