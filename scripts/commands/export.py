"""`eigenliquid export`."""

from pathlib import Path
from typing import Any

import click

from eigenliquid.scripts.capacity_options import lanes_option, spare_options
from eigenliquid.scripts.output import folder_option, json_option, show


@click.command("export")
@click.argument("model", type=click.Path(path_type=Path))
@folder_option("The folder to write into.")
@click.option(
    "--format",
    type=click.Choice(["memh", "coe", "mif", "ihex", "bin", "c", "verilog"], case_sensitive=False),
    default="memh",
    show_default=True,
    help="A ROM format, or verilog for the whole core with its testbench and C driver.",
)
@click.option(
    "--prefix",
    default="eigenliquid",
    show_default=True,
    help="The start of every file, module and C name.",
)
@lanes_option
@spare_options
@json_option
def command(
    model: Path,
    output: Path,
    format: str,
    prefix: str,
    lanes: int | None,
    spare: dict[str, int],
    as_json: bool,
) -> None:
    """Write MODEL as ROM images, or as a Verilog core."""
    from eigenliquid.boards import export
    from eigenliquid.model.model_file import load_model

    sizes: dict[str, Any] = {"lanes": lanes or 1, **spare}
    paths = export(load_model(model), output, format, prefix=prefix, **sizes)
    files = [str(path) for path in paths]
    show({"format": format, "files": files}, "\n".join(files), as_json)
