"""`eigenliquid load`."""

from pathlib import Path

import click

from eigenliquid.scripts.output import json_option, show
from eigenliquid.scripts.port_options import baud_option, port_option

keep_option = click.option(
    "--keep", is_flag=True, help="Also store it in the board's flash, to outlast power-off."
)
KEPT = "It is in the board's flash, and the board will start with it."


@click.command("load")
@click.argument("model", type=click.Path(path_type=Path))
@port_option(required=True)
@baud_option
@keep_option
@json_option
def command(model: Path, port: str, baud: int, keep: bool, as_json: bool) -> None:
    """Put MODEL on a running board, without a new bitstream, and check it.

    Without --keep, it stays until the board loses power. A model that does not fit the bitstream
    is refused before anything is written; the --max options of `build` leave room.
    """
    from eigenliquid.boards import Connection
    from eigenliquid.model.estimators.model_file import load_model

    stored = load_model(model)
    schema = stored.schema
    with Connection(port, baud=baud) as board:
        board.load(
            stored.design, stored.vectors, rate=schema.rate, scales=schema.sensor_scales, keep=keep
        )
        info = board.info()
    vectors = len(stored.vectors.raw)
    verdict = f"Loaded {model}; all {vectors} test vectors match." + f"\n{KEPT}" * keep
    show(info.fields() | {"vectors": vectors, "kept": keep}, f"{verdict}\n{info.text()}", as_json)
