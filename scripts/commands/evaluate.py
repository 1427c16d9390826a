"""`eigenliquid evaluate`."""

import logging
from pathlib import Path

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.scripts.commands.predict import deciding_on
from eigenliquid.scripts.data_options import ambient_option, dialect_options, name_pattern_option
from eigenliquid.scripts.output import json_option, output_folder, show
from eigenliquid.scripts.port_options import baud_option, port_option

_log = logging.getLogger(__name__)

_FILES = (
    "anomalies.[cp][sn][vg]",
    *(f"{name}-[0-9]*" for name in ("confusion", "groups", "events", "mistakes")),
)


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("data")
@ambient_option
@click.option("--group", metavar="COL", help="Score each group, such as a person, by itself too.")
@name_pattern_option
@port_option(required=False)
@baud_option
@click.option(
    "-o",
    "--output",
    type=output_folder("index.html", *_FILES),
    metavar="DIR",
    help="Write a page into this folder, with plots, each miss and false event, and the numbers.",
)
@dialect_options
@json_option
def command(
    model_path: Path,
    data: str,
    ambient: tuple[Path, ...],
    group: str | None,
    name_pattern: str | None,
    port: str | None,
    baud: int | None,
    output: Path | None,
    dialect: Dialect,
    as_json: bool,
) -> None:
    """Score MODEL on DATA that it has not seen, with the golden model or on a board.

    A model that listens is also played DATA as a stream, for its misses, delay and false events.
    DATA may then be a long recording, with timed labels or with none.
    """
    from eigenliquid.model.estimators.model_file import load_model
    from eigenliquid.model.evaluation.evaluate import evaluate

    model = load_model(model_path)
    with deciding_on(port, baud) as decide:
        result = evaluate(
            model,
            data,
            group,
            ambient=ambient,
            dialect=dialect,
            name_pattern=name_pattern,
            decide=decide,
            explain=output is not None,
        )
    if output:
        from eigenliquid.model.evaluation.page import page_of

        _log.info(f"Wrote {page_of(result).write(output, _FILES)}.")
    show(result.fields(), result.text(), as_json)
