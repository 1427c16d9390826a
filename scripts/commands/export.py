"""`eigenliquid export`."""

from pathlib import Path
from typing import Any

import click

from eigenliquid.scripts.capacity_options import spare_options
from eigenliquid.scripts.output import folder_option, json_option, show

_FORMATS = ("memh", "coe", "mif", "ihex", "bin", "c", "verilog", "c-model")


@click.command("export")
@click.argument("model", type=click.Path(path_type=Path))
@folder_option("The folder to write into.")
@click.option(
    "--format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    default="memh",
    show_default=True,
    help="A ROM format; verilog for the core with its buses, testbench, C driver, and LiteX "
    "and FuseSoC files; or c-model for the whole model in C99.",
)
@click.option(
    "--prefix",
    default="eigenliquid",
    show_default=True,
    help="The start of every file, module and C name.",
)
@click.option(
    "--lanes",
    type=click.IntRange(min=1),
    help="Neurons that the core updates each clock. Results do not depend on it. Default: 1.",
)
@spare_options
@click.option(
    "--capacity",
    metavar="SIZES",
    help="Export for a core that exists already. Its PREFIX_ports.md gives SIZES.",
)
@json_option
def command(
    model: Path,
    output: Path,
    format: str,
    prefix: str,
    lanes: int | None,
    spare: dict[str, int],
    capacity: str | None,
    as_json: bool,
) -> None:
    """Write MODEL as ROM images, as a Verilog core, or as C source."""
    from eigenliquid.boards import export
    from eigenliquid.boards.exports.capacity_text import read_capacity
    from eigenliquid.model.estimators.model_file import load_model

    sizes: dict[str, Any] = {"lanes": lanes or 1, **spare}
    if capacity is not None:
        sizes["capacity"] = read_capacity(capacity)
    paths = export(load_model(model), output, format, prefix=prefix, **sizes)
    files = [str(path) for path in paths]
    show({"format": format, "files": files}, "\n".join(files), as_json)
