"""`eigenliquid view`."""

import logging
from pathlib import Path

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.scripts.data_options import dialect_options
from eigenliquid.scripts.output import OUTPUT_FOLDER
from eigenliquid.scripts.port_options import baud_option, port_option

_log = logging.getLogger(__name__)


@click.command("view")
@click.argument("model", required=False, type=click.Path(path_type=Path))
@click.argument("recording", required=False, type=click.Path(path_type=Path))
@port_option(required=False)
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FOLDER,  # the default is not checked, so that a read-only folder can be viewed
    help="The folder for takes and saved models. The page writes nowhere else. Default: takes.",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@baud_option
@dialect_options
def command(
    model: Path | None,
    recording: Path | None,
    port: str | None,
    output: Path | None,
    no_browser: bool,
    baud: int | None,
    dialect: Dialect,
) -> None:
    """Watch MODEL listen, in the browser: to RECORDING, the microphone or a board.

    Drag its thresholds, and step through its mistakes. With or without a model, record takes into
    class folders. The page is served to this computer alone, until Ctrl-C.
    """
    import threading
    import webbrowser

    from eigenliquid.scripts.view.server import run
    from eigenliquid.scripts.view.session import Session

    def ready(address: str, single_use: str) -> None:
        click.echo(f"The page is at {address}")
        _log.info("Press Ctrl-C to end.")
        if not no_browser:  # one that runs in the terminal does not return
            threading.Thread(target=webbrowser.open, args=[single_use], daemon=True).start()

    folder = output or Path("takes")
    run(Session(folder, model, recording, port=port, baud=baud, dialect=dialect), ready)
