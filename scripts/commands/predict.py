"""`eigenliquid predict`."""

import io
import sys
from pathlib import Path

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.scripts.data_options import dialect_options
from eigenliquid.scripts.port_options import baud_option, port_option


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("data")
@port_option(required=False)
@baud_option
@click.option(
    "--margins",
    is_flag=True,
    help="Add each task's winning margin and, for a log, the row where each window ends.",
)
@click.option(
    "--reject",
    type=click.IntRange(0, 2**62),
    default=0,
    metavar="MARGIN",
    help="Leave the class empty when the winning margin is below this.",
)
@dialect_options
def command(
    model_path: Path,
    data: str,
    port: str | None,
    baud: int,
    margins: bool,
    reject: int,
    dialect: Dialect,
) -> None:
    """Print MODEL's classes for DATA as CSV, from the golden model or from a board.

    There is one column for each task, and one row for each row of DATA or each window of a log.
    """
    from eigenliquid.model.data.predictions import write_predictions
    from eigenliquid.model.data.records import read_records
    from eigenliquid.model.model_file import load_model

    model = load_model(model_path)
    records = read_records(data, model.treatment, dialect)
    raw = records.encoded(model.treatment, model.design)
    if port is None:
        from eigenliquid.model.liquid.golden import decide

        decisions = decide(model.design, raw)
    else:
        from eigenliquid.boards import Connection

        with Connection(port, baud=baud) as board:
            decisions = board.decide(model.design, raw)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a class may be in any script
    rows = None if records.windows is None else records.windows.last_rows
    write_predictions(
        sys.stdout, model.design, decisions, reject=reject, margins=margins, rows=rows
    )
