"""The options that size a core: its lanes, and room for other models."""

import functools
from collections.abc import Callable
from typing import Any

import click

# By field of `Capacity`.
_SPARE = {
    "inputs": "inputs",
    "classes": "classes in a task",
    "tasks": "tasks",
    "bits": "bits in a readout weight",
    "steps": "steps in a sample",
    "frames": "frames in a series",
    "bins": "time bins",
    "looks": "looks for an early decision",
    "dimension": "rows of a basis",
    "history": "raw words kept for windows and differences",
    "bands": "bands in a filter bank",
    "prototypes": "prototypes of an anomaly score",
    "residuals": "residuals of each prototype",
}

lanes_option = click.option(
    "--lanes",
    type=click.IntRange(min=1),
    help="Neurons updated each clock. Default: the most that fit the board, or 1 with no board.",
)


def spare_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--max-inputs` and its like. The command gets those given as one dict, `spare`."""

    @functools.wraps(command)
    def with_spare(*arguments: Any, **options: Any) -> Any:
        sizes = {name: options.pop(f"max_{name}") for name in _SPARE}
        spare = {name: size for name, size in sizes.items() if size is not None}
        return command(*arguments, spare=spare, **options)

    decorated: Callable[..., Any] = with_spare
    for name, what in reversed(_SPARE.items()):
        decorated = click.option(
            f"--max-{name}", type=int, metavar="N", help=f"Leave room for N {what}."
        )(decorated)
    return decorated
