"""A sweep in words, and as tables for a terminal."""

import math
from collections.abc import Iterator
from textwrap import fill

import pandas as pd

from eigenliquid.model.studies.intervals import in_points
from eigenliquid.model.studies.sweep.measure import LAPLACIAN, PCA, UNREDUCED
from eigenliquid.model.studies.sweep.results import Sweep
from eigenliquid.model.studies.trial import FLOAT

_WIDTH = 100


def findings(sweep: Sweep) -> Iterator[str]:
    """What the reduction and the liquid cost or gained."""
    ours, full = (sweep.at_usual_width(sweep.accuracy, basis) for basis in (LAPLACIAN, UNREDUCED))
    kept, every = ours.iloc[0], full.iloc[0]
    yield (
        f"The Laplacian basis keeps {kept.dimension:.0f} of {every.dimension:.0f} dimensions on "
        f"average. At {kept.bits} bits its ROM has {kept.rom_bits:,.0f} bits, against "
        f"{every.rom_bits:,.0f} with no reduction."
    )
    for row in ours.itertuples():
        if pd.isna(row.accuracy):
            yield f"No held-out sample has the label {row.task!r}."
            continue
        gains = sweep.gains[sweep.gains.task == row.task].set_index("over")
        changes = {name: _change(gain, interval) for name, _, gain, interval in gains.itertuples()}
        reduction, pca = changes.pop(UNREDUCED), changes.pop(PCA)
        liquid = ", and ".join(f"{change} against {name}" for name, change in changes.items())
        yield (
            f"{row.task!r} reaches {in_points(row.accuracy, row.interval)}% at {row.bits} bits. "
            f"The reduction {reduction} against none, and {pca} against PCA. The liquid {liquid}."
        )
    if len(sweep.plan.seeds) > 1:
        yield "A gain or cost that is smaller than its ± may be chance."


def terminal_text(sweep: Sweep) -> str:
    seeds = len(sweep.plan.seeds)
    over = f"mean ± 95% interval over {seeds} seeds" if seeds > 1 else "one seed"
    blocks = []
    for task, rows in sweep.accuracy.groupby("task", sort=False):
        controls = sweep.controls[sweep.controls.task == task]
        listed = ", ".join(controls.control + " " + percentages(controls))
        blocks.append(
            f"Held-out accuracy on {task!r} in %, {over}\n{_by_width(rows, percentages(rows))}\n"
            f"On the raw features: {listed}"
        )
    first = sweep.accuracy.drop_duplicates(["basis", "rounding", "bits"])
    rounded = first[first.bits != FLOAT]
    blocks.append(f"ROM bits\n{_by_width(rounded, rounded.rom_bits.map('{:,.0f}'.format))}")
    at = f"at {sweep.recipe.bits} bits"
    if (steps := sweep.steps) is not None:
        taken = steps.groupby("steps").steps_per_decision.first().map("{:,.0f}".format)
        cells, title = percentages(steps), "Accuracy against steps"
        if sweep.recipe.looks > 1:
            cells += [f" ({in_points(share, math.nan)})" for share in steps.accuracy_at_end]
            title += " (and with no early decision)"
        table = _by_task(steps, "steps", cells)
        if (steps.steps != steps.steps_per_decision).any():
            table.insert(0, "steps a decision", taken)
        blocks.append(f"{title}, {at}\n{_printed(table)}")
    if (rules := sweep.plasticity) is not None:
        gains = [in_points(row.gain, row.gain_interval, "+") for row in rules.itertuples()]
        table = _by_task(rules, "plasticity", percentages(rules) + " (" + gains + ")")
        blocks.append(f"Accuracy with plasticity (and the gain over none), {at}\n{_printed(table)}")
    return "\n\n".join([*blocks, "\n".join(fill(line, _WIDTH) for line in findings(sweep))])


def _change(gain: float, interval: float) -> str:
    return f"{'cost' if round(gain, 3) < 0 else 'gained'} {in_points(abs(gain), interval)} points"


def percentages(rows: pd.DataFrame) -> pd.Series:
    """Each row's accuracy and interval, as text."""
    return rows.accuracy.combine(rows.interval, in_points).astype(str)


def _by_width(rows: pd.DataFrame, cells: pd.Series) -> str:
    """A line for each width, and a column for each basis and rounding."""
    methods = rows.assign(cell=cells).groupby(["basis", "rounding"], sort=False)
    columns = {method: part.set_index("bits").cell for method, part in methods}
    return _printed(pd.DataFrame(columns).rename_axis("bits"))


def _by_task(rows: pd.DataFrame, key: str, cells: pd.Series) -> pd.DataFrame:
    tasks = rows.assign(cell=cells).groupby("task", sort=False)
    return pd.DataFrame({repr(task): part.set_index(key).cell for task, part in tasks})


def _printed(table: pd.DataFrame) -> str:
    levels = table.columns.nlevels
    flat = table.reset_index(col_level=levels - 1)
    return flat.to_string(index=False, justify="right", sparsify=False, col_space=6)
