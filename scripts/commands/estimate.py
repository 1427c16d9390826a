"""`eigenliquid estimate`."""

from pathlib import Path

import click

from eigenliquid.scripts.capacity_options import lanes_option, spare_options
from eigenliquid.scripts.output import json_option, show

_ROW = "{:<19}{:>6}{:>8}{:>6}{:>6}{:>11}  {}"


@click.command("estimate")
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--board", "names", multiple=True, metavar="BOARD", help="Default: every board.")
@lanes_option
@spare_options
@json_option
def command(
    model: Path, names: tuple[str, ...], lanes: int | None, spare: dict[str, int], as_json: bool
) -> None:
    """Say which boards MODEL should fit, without synthesis."""
    from eigenliquid.boards import BOARDS, estimate
    from eigenliquid.model.model_file import load_model

    design = load_model(model).design
    estimates = [estimate(design, board, lanes, **spare) for board in names or BOARDS]
    lines = [_ROW.format("Board", "Lanes", "Cells", "RAMs", "DSPs", "Samples/s", "Fits")]
    for each in estimates:
        verdict = "yes" if each.fits else f"no: {', '.join(each.excess)}"
        rate = f"{each.samples_per_second:,.0f}"
        lines.append(_ROW.format(each.board.name, each.lanes, *each.used, rate, verdict))
    if design.timing.max_frames > 1:
        lines.append(f"Rates are for samples of {design.timing.max_frames:,} frames, the longest.")
    show({"estimates": [each.fields() for each in estimates]}, "\n".join(lines), as_json)
