"""The options that name a board and say how to build for it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from eigenliquid.model.support.errors import InputError

if TYPE_CHECKING:
    from eigenliquid.boards import Board
    from eigenliquid.model.training.recipe import Recipe

board_option = click.option(
    "--board",
    required=True,
    metavar="BOARD",
    help="A name from `eigenliquid boards`, or an Amaranth platform class as module:Class.",
)
room_option = click.option(
    "--board", metavar="BOARD", help="Choose the most accurate model that fits this board."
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


def within(recipe: "Recipe", board: str | None) -> "Recipe":
    """The recipe, held to the board that `room_option` names."""
    if board is None:
        return recipe
    from eigenliquid.boards import find_board
    from eigenliquid.boards.budget import Room

    return replace(recipe, board=Room(find_board(board)))


def chosen_board(name: str, uart: str | None) -> "Board":
    """The board that `--board` and `--uart` describe."""
    from eigenliquid.boards import find_board

    board = find_board(name)
    if uart is None:
        return board
    if uart.count(",") != 1:
        raise InputError(f"--uart takes two pins as RX,TX, not {uart!r}.")
    return board.with_uart(*uart.split(","))
