"""The options that name a board and say how to build for it."""

from typing import TYPE_CHECKING

import click

from eigenliquid.model.support.errors import InputError

if TYPE_CHECKING:
    from eigenliquid.boards import Board

board_option = click.option(
    "--board",
    required=True,
    metavar="BOARD",
    help="A name from `eigenliquid boards`, or an Amaranth platform class as module:Class.",
)
uart_option = click.option(
    "--uart", metavar="RX,TX", help="Package pins on which the FPGA receives and sends."
)
clock_option = click.option(
    "--clock",
    "clock_mhz",
    type=float,
    metavar="MHZ",
    help="The core's clock. Default: the board's usual one, lowered if timing needs it.",
)


def chosen_board(name: str, uart: str | None) -> "Board":
    """The board that `--board` and `--uart` describe."""
    from eigenliquid.boards import find_board

    board = find_board(name)
    if uart is None:
        return board
    if uart.count(",") != 1:
        raise InputError(f"--uart takes two pins as RX,TX, not {uart!r}.")
    return board.with_uart(*uart.split(","))
