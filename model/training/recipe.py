"""Every option of training, declared once. The flags and the estimators' parameters are these."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.esn import RULES
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.options import (
    Number,
    OneOf,
    Sides,
    Switch,
    Weighting,
    Whole,
    WholeOrRule,
    check_options,
    option,
    options_of,
)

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


@dataclass(eq=False, repr=False)
class LiquidOptions:
    """For every kind of task. None leaves a choice to the preset, or to the training data."""

    bits: int = option(
        4,
        Whole(limits.MIN_BITS, limits.MAX_BITS),
        "Bits in a readout weight, from 2 to 8.",
        "Common",
        "N",
        of_liquid=True,
    )
    lattice: tuple[int, int] = option(
        (8, 8), Sides(), "Rows and columns of neurons.", "Common", "RxC", of_liquid=True
    )
    steps: int | None = option(
        None,
        Whole(1, limits.MAX_STEPS),
        "Steps of 0.5 ms for each frame of a series, or for each table row (256 by default, and "
        "1,024 in the paper's preset).",
        "Common",
        "N",
        of_liquid=True,
    )
    _: KW_ONLY
    preset: str = option(
        "default",
        OneOf(tuple(_PRESETS)),
        "The default method, or that of Arena, Patanè and Spinosa's paper.",
        "Common",
    )
    links: bool = option(
        True,
        Switch(),
        "Without links between the lattice's neurons, the same training shows what they are worth.",
        "Liquid",
        of_liquid=True,
    )
    plasticity: str | None = option(
        None,
        OneOf(RULES),
        "Adapt the liquid with this rule before the readouts are trained.",
        "Liquid",
        of_liquid=True,
    )
    input_gain: float = option(
        1.0,
        Number(1e-3, 1e3),
        "Multiplies every neuron's gain once the liquid is chosen, to study a bad start.",
        "Liquid",
        "X",
        of_liquid=True,
    )
    bins: int | None = option(
        None,
        Whole(1, limits.MAX_PARTS),
        "Time bins, each with its own weights. Default: chosen on training data.",
        "Time",
        "N",
        of_liquid=True,
    )
    hop: int = option(
        0,
        Whole(0, limits.MAX_FRAMES),
        "Above 0, the core cuts an endless stream into windows as long as the training series.",
        "Time",
        flag=False,  # the data's --hop gives it
    )
    max_frames: int | None = option(
        None,
        Whole(1, limits.MAX_FRAMES),
        "The longest series to allow for. Default: 4 times the longest seen.",
        "Time",
        "N",
        of_liquid=True,
    )
    quantiser: str | None = option(
        None,
        OneOf(("error-feedback", "paper")),
        "How weights are rounded; the paper's is plain rounding (Eq. 14). Default: the preset's.",
        "Readout",
    )
    layout: str | None = option(
        None,
        OneOf(("auto", "folded", "factored")),
        "The ROM layout. Default: the smaller that keeps the accuracy.",
        "Readout",
        of_liquid=True,
    )
    dimension: int | str | None = option(
        None,
        WholeOrRule(Whole(1, limits.MAX_STATES), OneOf(("cross-validation", "hannan-quinn"))),
        "Eigenvectors to keep: a number, cross-validation or hannan-quinn. Default: the preset's.",
        "Laplacian basis",
        "D",
    )
    similarity: str = option(
        "euclidean", OneOf(("euclidean", "correlation")), "Between neurons.", "Laplacian basis"
    )
    percentile: float = option(
        35.0,
        Number(1, 100),
        "Of the distances between neurons, which sets the graph's k and sigma.",
        "Laplacian basis",
        "P",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class ClassOptions:
    """For tasks that choose among classes."""

    readout: str | None = option(
        None,
        OneOf(("logistic", "least-squares")),
        "The readout's loss; least squares is on time-resolved states. Default: the preset's.",
        "Readout",
    )
    tikhonov: float = option(
        0.0, Number(0, 1e12), "Regularisation of the least-squares readout.", "Readout", "H"
    )
    class_weight: str | Mapping[Any, float] | None = option(
        "auto",
        Weighting(("auto", "balanced", "none")),
        "How far to lift rare classes; auto is part of the way. Python takes a dict, too.",
        "Readout",
    )
    looks: int = option(
        1,
        Whole(1, limits.MAX_PARTS),
        "Read a table row out this many times, and stop once its margin is wide.",
        "Decision",
        "N",
        of_liquid=True,
    )
    reject: int = option(
        0,
        Whole(0, 2**62),
        "Give no class when the winning margin is below this.",
        "Decision",
        "MARGIN",
    )


@dataclass(unsafe_hash=True)
class Recipe(ClassOptions, LiquidOptions):
    """All of the options, checked as it is made. Change one with `dataclasses.replace`."""

    def __post_init__(self) -> None:
        check_options(self)
        states = self.neurons * (self.bins or 1)
        check_range("Neurons times time bins", states, 1, limits.MAX_STATES)
        self.check_frames(self.max_frames or 1)

    @property
    def neurons(self) -> int:
        return self.lattice[0] * self.lattice[1]

    def check_frames(self, frames: int) -> None:
        """Refuse options that samples of this many frames rule out."""
        if self.looks > 1 and (frames > 1 or (self.bins or 1) > 1):
            raise InputError("An early decision needs table rows and a single time bin.")
        if self.steps:
            what = f"The number of steps in a sample, at {self.steps:,} a frame,"
            check_range(what, self.steps * frames, 1, limits.MAX_STEPS)

    def resolved(self) -> Self:
        """This recipe with its preset's choices filled in."""
        preset = _PRESETS[self.preset]
        recipe = replace(self, **{k: v for k, v in preset.items() if getattr(self, k) is None})
        solves = recipe.readout == "least-squares" or recipe.dimension == "hannan-quinn"
        if recipe.tikhonov and not solves:
            raise InputError("tikhonov applies to the least-squares readout. Choose that too.")
        if (recipe.steps or 0) % (parts := (recipe.bins or 1) * recipe.looks):
            raise InputError(f"{recipe.steps} steps cannot be cut into {parts} equal parts.")
        return recipe


OPTIONS = options_of(Recipe)
CHOICES = {n: each.domain.words for n, each in OPTIONS.items() if isinstance(each.domain, OneOf)}
