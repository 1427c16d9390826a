"""Where a command writes its files, and how it prints its result."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)


def folder_option(help: str) -> Callable[[Any], Any]:
    """`-o`, for a command whose files go to `out` unless it is told otherwise."""
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("-o", "--output", type=folder, default="out", show_default=True, help=help)


def show(fields: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a result on stdout, for a program or for a person."""
    click.echo(json.dumps(fields, allow_nan=False) if as_json else text)
