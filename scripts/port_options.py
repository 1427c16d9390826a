"""The options that say where a board is."""

from collections.abc import Callable
from typing import Any

import click

baud_option = click.option(
    "--baud",
    type=click.IntRange(min=1),
    help="The rate that the bitstream was built with. Default: it is found, if `build` chose it.",
)


def port_option(*, required: bool) -> Callable[..., Any]:
    return click.option(
        "--port",
        required=required,
        metavar="PORT",
        help="The board's serial port (/dev/ttyUSB1, COM4), or the one that `emulate` prints.",
    )
