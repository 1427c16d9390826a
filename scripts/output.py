"""How a command prints its result."""

import json
from collections.abc import Mapping
from typing import Any

import click

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)


def show(fields: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a result on stdout, for a program or for a person."""
    click.echo(json.dumps(fields, allow_nan=False) if as_json else text)
