"""`eigenliquid selftest`."""

from pathlib import Path

import click

from eigenliquid.scripts.output import json_option, show
from eigenliquid.scripts.port_options import baud_option, port_option


@click.command("selftest")
@click.argument("model", type=click.Path(path_type=Path), required=False)
@port_option(required=True)
@baud_option
@json_option
def command(model: Path | None, port: str, baud: int | None, as_json: bool) -> None:
    """Check a board part by part, and name the first thing that is wrong.

    It runs MODEL's stored test vectors and compares every score. On a board with a sensor it also
    checks that sensor's identity, rate and level, and switches each output pin on and off.
    """
    from eigenliquid.boards import Connection
    from eigenliquid.cosim.selftest import selftest
    from eigenliquid.model.estimators.model_file import load_model

    stored = load_model(model) if model else None
    with Connection(port, baud=baud) as board:
        report = selftest(board, stored)
    show(report.fields(), report.text(), as_json)
    report.check()
