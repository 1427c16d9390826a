"""The options that say where a board is."""

from collections.abc import Callable
from typing import Any

import click

baud_option = click.option(
    "--baud",
    type=click.IntRange(min=1),
    default=1_000_000,
    show_default=True,
    help="Only for a BoardTop in a design of your own: `build` always uses the default.",
)


def port_option(*, required: bool) -> Callable[..., Any]:
    return click.option(
        "--port",
        required=required,
        metavar="PORT",
        help="The board's serial port (/dev/ttyUSB1, COM4), or the one that `emulate` prints.",
    )
