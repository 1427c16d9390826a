"""`eigenliquid estimate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eigenliquid.scripts.board_options import clock_option
from eigenliquid.scripts.capacity_options import lanes_option, spare_options
from eigenliquid.scripts.output import json_option, show

if TYPE_CHECKING:
    from eigenliquid.boards import Estimate

_ROW = "{:<21}{:>6}{:>8}{:>6}{:>6}{:>7}{:>13}{:>11}  {}"
_HEADINGS = ("Board", "Lanes", "Cells", "RAMs", "DSPs", "MHz", "Latency, us", "Samples/s", "Fits")


@click.command("estimate")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--board",
    "names",
    multiple=True,
    metavar="BOARD",
    help="Give a row for each lane count on this board. Default: one row for every board.",
)
@lanes_option
@clock_option
@click.option(
    "--length",
    type=int,
    metavar="FRAMES",
    help="Give times for a series of this length. Default: the usual one.",
)
@spare_options
@json_option
def command(
    model: Path,
    names: tuple[str, ...],
    lanes: int | None,
    clock_mhz: float | None,
    length: int | None,
    spare: dict[str, int],
    as_json: bool,
) -> None:
    """Say which boards MODEL should fit and how fast it would run, without synthesis."""
    from eigenliquid.boards import BOARDS, estimate
    from eigenliquid.boards.fit import useful_lanes
    from eigenliquid.model.model_file import load_model

    design = load_model(model).design
    counts = [lanes] if lanes else useful_lanes(design, **spare)
    lines, fields = [_ROW.format(*_HEADINGS)], []
    for board in names or BOARDS:
        chosen, *rows = (
            estimate(design, board, count, clock_mhz=clock_mhz, length=length, **spare)
            for count in (lanes, *counts)
        )
        lines += (
            [_row(row, row == chosen and len(rows) > 1) for row in rows]
            if names
            else [_row(chosen)]
        )
        fields.append(chosen.fields() | {"by_lanes": [row.fields() for row in rows]})
    if not design.timing.frames:
        lines.append(
            f"Times are for series of {chosen.frames:,} frames. The model takes up to "
            f"{design.timing.max_frames:,}; --length chooses."
        )
    if not names:
        lines.append("Give --board for a row for each lane count.")
    show({"estimates": fields}, "\n".join(lines), as_json)


def _row(each: "Estimate", default: bool = False) -> str:
    verdict = "yes" if each.fits else f"no: {', '.join(each.excess)}"
    times = f"{each.clock_mhz:.4g}", f"{each.latency_us:,.1f}", f"{each.samples_per_second:,.0f}"
    row = _ROW.format(each.board.name, each.lanes, *each.used, *times, verdict)
    return row + " (the default)" * default
