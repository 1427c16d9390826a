"""`eigenliquid predict`."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.scripts.data_options import dialect_options
from eigenliquid.scripts.port_options import baud_option, port_option


@contextmanager
def deciding_on(port: str | None, baud: int | None) -> Iterator[Any]:
    """A board's `decide`, or None for the golden model's."""
    if port is None:
        yield None
        return
    from eigenliquid.boards import Connection

    with Connection(port, baud=baud) as board:
        yield board.decide


@contextmanager
def whole_output() -> Iterator[IO[str]]:
    """A file that is printed at the end, once all of the data has proved sound."""
    with tempfile.SpooledTemporaryFile(2**22, "w+", encoding="utf-8", newline="") as rows:
        yield rows
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # a class may hold any text
        rows.seek(0)
        shutil.copyfileobj(rows, sys.stdout)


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
    baud: int | None,
    margins: bool,
    reject: int,
    dialect: Dialect,
) -> None:
    """Print MODEL's classes for DATA as CSV, from the golden model or from a board.

    There is one column for each task, and one row for each row, window or recording of DATA.
    """
    from eigenliquid.model.estimators.model_file import load_model
    from eigenliquid.model.evaluation.decisions import decisions_for
    from eigenliquid.model.evaluation.predictions import write_predictions

    model = load_model(model_path)
    with whole_output() as rows, deciding_on(port, baud) as decide:
        decided = decisions_for(model, data, dialect, decide, unlabelled=True)
        write_predictions(rows, model, decided, reject=reject, margins=margins)
