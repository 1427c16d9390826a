"""`eigenliquid record`."""

from pathlib import Path

import click

from eigenliquid.scripts.output import OUTPUT_FOLDER, json_option, show
from eigenliquid.scripts.port_options import baud_option, port_option


@click.command("record")
@port_option(required=True)
@click.option(
    "-o", "--output", type=OUTPUT_FOLDER, required=True, help="The folder of class folders."
)
@click.option(
    "--class", "name", default="unlabelled", show_default=True, help="What is being recorded."
)
@click.option("--seconds", default=10.0, show_default=True, help="The length of each take.")
@click.option("--takes", type=click.IntRange(min=1), default=1, show_default=True, help="How many.")
@baud_option
@json_option
def command(
    port: str, output: Path, name: str, seconds: float, takes: int, baud: int | None, as_json: bool
) -> None:
    """Save a sensor's own words as training data.

    The board may be listening with a model, or hold the recorder that `build --sensor NAME` makes
    when it is given none.
    """
    from eigenliquid.boards.driver.recording import record

    report = record(port, output, name, seconds=seconds, takes=takes, baud=baud)
    show(report.fields(), report.text(), as_json)
