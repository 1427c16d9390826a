"""Where a command writes its files, and how it prints its result."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from eigenliquid.model.support.atomic import check_output_file, check_writable


class _Output(click.Path):
    """A path that is refused before any work if it could not be written."""

    def __init__(self, *, folder: bool) -> None:
        super().__init__(file_okay=not folder, dir_okay=folder, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        (check_writable if self.dir_okay else check_output_file)(Path(value))
        return super().convert(value, param, ctx)


OUTPUT_FILE, OUTPUT_FOLDER = _Output(folder=False), _Output(folder=True)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)


def folder_option(help: str) -> Callable[[Any], Any]:
    """`-o`, for a command whose files go to `out` unless it is told otherwise."""
    return click.option(
        "-o", "--output", type=OUTPUT_FOLDER, default="out", show_default=True, help=help
    )


def show(fields: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a result on stdout, for a program or for a person."""
    click.echo(json.dumps(fields, allow_nan=False) if as_json else text)
