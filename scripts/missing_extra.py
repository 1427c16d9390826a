"""For `scripts/run`: prints the extra that the board in its arguments needs, if that is missing."""

import sys
from contextlib import suppress

import click

from eigenliquid.boards import find_board
from eigenliquid.model.support.errors import InputError


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    add_help_option=False,
)
@click.option("--board")
def command(board: str | None) -> None:
    with suppress(InputError):  # the command itself will say what is wrong
        if board and (chip := find_board(board).chip).missing_tools:
            click.echo(chip.family)


if __name__ == "__main__":
    with suppress(click.UsageError):
        command(sys.argv[1:], standalone_mode=False)
