"""`Recipe`: every option of training. `LiquidClassifier` documents them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.esn import RULES
from eigenliquid.model.support.errors import InputError

CHOICES = {
    "preset": ("default", "paper"),
    "readout": ("logistic", "least-squares"),
    "quantiser": ("error-feedback", "paper"),
    "similarity": ("euclidean", "correlation"),
    "layout": ("auto", "folded", "factored"),
    "plasticity": RULES,
}
DIMENSION_RULES = ("cross-validation", "hannan-quinn")
CLASS_WEIGHT_RULES = ("auto", "balanced")

# What a preset fills in where the user has not chosen.
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "readout": "logistic",
        "dimension": "cross-validation",
        "quantiser": "error-feedback",
        "layout": "auto",
    },
    "paper": {
        "readout": "least-squares",
        "dimension": "hannan-quinn",
        "quantiser": "paper",
        "layout": "factored",
    },
}
_WHOLE_NUMBERS = {
    "bits": (limits.MIN_BITS, limits.MAX_BITS),
    "steps": (1, limits.MAX_STEPS),
    "bins": (1, limits.MAX_PARTS),
    "looks": (1, limits.MAX_PARTS),
    "hop": (0, limits.MAX_FRAMES),
    "max_frames": (1, limits.MAX_FRAMES),
    "reject": (0, 2**62),
}
_OPTIONAL = {"steps", "bins", "max_frames", "plasticity", *_PRESETS["default"]}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Checked as it is made. None leaves a choice to the preset, or to the training data."""

    bits: int = 4
    lattice: tuple[int, int] = (8, 8)
    steps: int | None = None
    preset: str = "default"
    readout: str | None = None
    dimension: int | str | None = None
    quantiser: str | None = None
    layout: str | None = None
    similarity: str = "euclidean"
    percentile: float = 35.0
    tikhonov: float = 0.0
    class_weight: str | Mapping[Any, float] | None = "auto"
    plasticity: str | None = None
    input_gain: float = 1.0
    bins: int | None = None
    looks: int = 1
    hop: int = 0
    max_frames: int | None = None
    reject: int = 0

    def __post_init__(self) -> None:
        given = {k: v for k, v in vars(self).items() if v is not None or k not in _OPTIONAL}
        for name, value in given.items():
            if name in CHOICES:
                _check_choice(name, value, CHOICES[name])
            elif name in _WHOLE_NUMBERS:
                _check_whole(name, value, *_WHOLE_NUMBERS[name])
        if not (isinstance(self.lattice, tuple | list) and len(self.lattice) == 2):
            raise InputError(f"The lattice must be (rows, columns), not {self.lattice!r}.")
        for side in self.lattice:
            _check_whole("Each side of the lattice", side, limits.MIN_SIDE, limits.MAX_SIDE)
        states = self.neurons * (self.bins or 1)
        check_range("Neurons times time bins", states, 1, limits.MAX_STATES)
        if isinstance(self.dimension, str):
            _check_choice("dimension, unless a number,", self.dimension, DIMENSION_RULES)
        elif self.dimension is not None:
            _check_whole("dimension", self.dimension, 1, limits.MAX_STATES)
        if not isinstance(self.class_weight, Mapping | None):
            _check_choice("class_weight", self.class_weight, CLASS_WEIGHT_RULES)
        _check_real("percentile", self.percentile, 1, 100)
        _check_real("tikhonov", self.tikhonov, 0, 1e12)
        _check_real("input_gain", self.input_gain, 1e-3, 1e3)

    @property
    def neurons(self) -> int:
        return self.lattice[0] * self.lattice[1]

    def resolved(self) -> Self:
        """This recipe with its preset's choices filled in."""
        preset = _PRESETS[self.preset]
        recipe = replace(self, **{k: v for k, v in preset.items() if getattr(self, k) is None})
        solves = recipe.readout == "least-squares" or recipe.dimension == "hannan-quinn"
        if recipe.tikhonov and not solves:
            raise InputError("tikhonov applies to the least-squares readout. Choose that too.")
        return recipe


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _check_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    check_range(name, int(value), low, high)


def _check_real(name: str, value: Any, low: float, high: float) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
