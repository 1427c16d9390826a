"""The options that say how to train. Each is an argument of `LiquidClassifier`."""

import functools
import re
from collections.abc import Callable, Collection
from typing import Any

import click

from eigenliquid.model.training.recipe import CHOICES, CLASS_WEIGHT_RULES, Recipe

Command = Callable[..., Any]


def _lattice(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", text)):
        raise ValueError(f"{text!r} is not ROWSxCOLUMNS, such as 8x8.")
    return int(sides[1]), int(sides[2])


def _dimension(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


# By field of `Recipe`: the type, the word for the value, and the help.
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "bits": (int, "N", "Bits in a readout weight, from 2 to 8. Default: 4."),
    "lattice": (_lattice, "RxC", "Rows and columns of neurons. Default: 8x8."),
    "steps": (int, "N", "Steps for each table row (256 by default) or each frame of a series."),
    "preset": (None, None, "The default recipe, or the paper's."),
    "plasticity": (None, None, "Adapt the liquid with this rule before the readouts are trained."),
    "layout": (None, None, "The ROM layout. Default: the smaller that keeps the accuracy."),
    "looks": (int, "N", "Read a table row out N times, and stop once its margin is wide."),
    "bins": (int, "N", "Time bins, each with its own weights. Default: chosen on training data."),
    "reject": (int, "MARGIN", "Give no class when the winning margin is below this."),
    "max_frames": (int, "N", "The longest series to allow for. Default: 4 times the longest seen."),
    "class_weight": (
        click.Choice([*CLASS_WEIGHT_RULES, "none"]),
        None,
        "How far to lift rare classes. Default: auto, which is part of the way.",
    ),
    "dimension": (
        _dimension,
        "D",
        "Eigenvectors to keep: a number, cross-validation or hannan-quinn.",
    ),
    "readout": (None, None, "The readout's loss. Default: the preset's."),
    "quantiser": (None, None, "How weights are rounded. Default: the preset's."),
    "similarity": (None, None, "Between neurons, for the Laplacian. Default: euclidean."),
    "percentile": (
        float,
        "P",
        "Of the neurons' distances, for the graph's k and sigma. Default: 35.",
    ),
    "tikhonov": (float, "H", "Regularisation of the least-squares readout. Default: 0."),
    "input_gain": (float, "X", "Multiplies the lattice's input drive. Default: 1."),
}

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Seeds the split and the liquid. Default: 0.",
)


def training_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Add the options, but for some fields. The command gets them as `recipe`, a `Recipe`."""
    names = [name for name in _OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_recipe(*arguments: Any, **options: Any) -> Any:
            given = {name: value for name in names if (value := options.pop(name)) is not None}
            if given.get("class_weight") == "none":
                given["class_weight"] = None
            return command(*arguments, recipe=Recipe(**given), **options)

        decorated: Command = with_recipe
        for name in reversed(names):
            kind, word, text = _OPTIONS[name]
            flag, kind = "--" + name.replace("_", "-"), kind or click.Choice(CHOICES[name])
            decorated = click.option(flag, type=kind, metavar=word, help=text)(decorated)
        return decorated

    return decorate
