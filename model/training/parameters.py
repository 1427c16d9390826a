"""Every option that an estimator takes, declared once. Its flag, help and checks follow."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from eigenliquid.model.chip import limits
from eigenliquid.model.liquid import RULES
from eigenliquid.model.training.options import (
    Names,
    Number,
    Numbers,
    OneOf,
    Sides,
    Switch,
    Text,
    Weighting,
    Whole,
    WholeOrRule,
    option,
)

liquid_option = partial(option, of_liquid=True)

# What a preset fills in where the user has not chosen.
PRESETS: dict[str, dict[str, Any]] = {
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

    bits: int = liquid_option(
        4,
        Whole(limits.MIN_BITS, limits.MAX_BITS),
        "Bits in a readout weight, from 2 to 8.",
        "Common",
        "N",
    )
    lattice: tuple[int, int] | None = liquid_option(
        None,
        Sides(),
        "Rows and columns of neurons. Default: 8x8 for a table, and up to 16x16 for series.",
        "Common",
        "RxC",
    )
    steps: int | None = liquid_option(
        None,
        Whole(1, limits.MAX_STEPS),
        "Steps of 0.5 ms for each frame of a series, or for each table row (256 by default, and "
        "1,024 in the paper's preset).",
        "Common",
        "N",
    )
    _: KW_ONLY
    preset: str = option(
        "default",
        OneOf(tuple(PRESETS)),
        "The default method, or that of Arena, Patanè and Spinosa's paper.",
        "Common",
    )
    epochs: int | None = liquid_option(
        None,
        Whole(0, 10_000),
        "Passes over the data that train the liquid itself by gradient; 0 keeps the random liquid "
        "with input neurons. Default: up to 50, where there is enough data to validate a gain.",
        "Common",
        "N",
    )
    layers: int | None = liquid_option(
        None,
        Whole(1, limits.MAX_LIQUIDS),
        "Liquids in a stack, each of which hears the one before. Default: the deepest stack, up to "
        "3, that fits the board, where it validates better than one liquid.",
        "Common",
        "N",
    )
    start: str | None = liquid_option(
        None,
        Text(),
        "A stack from `pretrain`, for sound to be tuned from. Default: the one in the package, "
        "where it validates no worse than a random one.",
        "Liquid",
        "FILE",
    )
    bank: int | None = liquid_option(
        None,
        Whole(0, limits.MAX_BANDS),
        "Bands of a filter bank on the chip, for each channel; 0 for none. Default: 16 for sound, "
        "and tried on series of 256 readings or more.",
        "Time",
        "N",
    )
    sensor: str | None = liquid_option(
        None,
        Text(),
        "Train a liquid that listens to this sensor without end, and calibrate its events.",
        "Time",
        "NAME",
    )
    sound_rate: int | None = option(
        None,
        Whole(1_000, 384_000),
        "The series are sound at this rate in Hz, so the bank's bands follow the mel scale.",
        "Time",
        flag=False,  # the data gives it
    )
    links: bool = liquid_option(
        True,
        Switch(),
        "Without links between the lattice's neurons, the same training shows what they are worth.",
        "Liquid",
    )
    inhibitory: float | None = liquid_option(
        None,
        Number(0, 1),
        "The share of inhibitory neurons in the random liquid, which is usually 0.25.",
        "Liquid",
        "SHARE",
    )
    link_density: float | None = liquid_option(
        None,
        Number(0, 10),
        "Multiplies the chance of each link in the random liquid (Eq. 8); at 10 all 12 exist.",
        "Liquid",
        "X",
    )
    neuron: tuple[float, float, float, float] | None = liquid_option(
        None,
        Numbers(
            {"a": Number(0.001, 1), "b": Number(-1, 1), "c": Number(-87.5, 0), "d": Number(0, 100)}
        ),
        "Izhikevich's a, b, c and d for the random lattice. No chip can then run the model.",
        "Liquid",
        "A,B,C,D",
    )
    plasticity: str | None = liquid_option(
        None,
        OneOf(RULES),
        "Adapt the liquid with this rule before the readouts are trained.",
        "Liquid",
    )
    input_gain: float = liquid_option(
        1.0,
        Number(1e-3, 1e3),
        "Multiplies every neuron's gain once the liquid is chosen, to study a bad start.",
        "Liquid",
        "X",
    )
    bins: int | None = liquid_option(
        None,
        Whole(1, limits.MAX_PARTS),
        "Time bins, each with its own weights. Default: chosen on training data.",
        "Time",
        "N",
    )
    hop: int = option(
        0,
        Whole(0, limits.MAX_FRAMES),
        "Above 0, the core cuts an endless stream into windows as long as the training series.",
        "Time",
        flag=False,  # the data's --hop gives it
    )
    max_frames: int | None = liquid_option(
        None,
        Whole(1, limits.MAX_FRAMES),
        "The longest series to allow for. Default: 4 times the longest seen.",
        "Time",
        "N",
    )
    learn: bool = liquid_option(
        False,
        Switch(),
        "Let the chip go on learning from a teach pin or from `teach`, at the cost of more logic.",
        "Readout",
    )
    quantiser: str | None = option(
        None,
        OneOf(("error-feedback", "paper")),
        "How weights are rounded; the paper's is plain rounding (Eq. 14). Default: the preset's.",
        "Readout",
    )
    layout: str | None = liquid_option(
        None,
        OneOf(("auto", "folded", "factored", "shared")),
        "The ROM layout; shared has one basis for all time bins. Default: the smallest that keeps "
        "the accuracy.",
        "Readout",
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
    background: tuple[Any, ...] = option(
        (),
        Names(),
        "A class that raises no event; repeat it for several. The liquid then listens without "
        "end, and its events are calibrated.",
        "Decision",
        "CLASS",
    )
    false_events: float | None = option(
        None,
        Number(1e-3, 1e5),
        "The false events an hour that each class may raise, which sets its threshold. The liquid "
        "then listens without end.",
        "Decision",
        "PER_HOUR",
    )
    looks: int = liquid_option(
        1,
        Whole(1, limits.MAX_PARTS),
        "Read a table row out this many times, and stop once its margin is wide.",
        "Decision",
        "N",
    )
    reject: int = option(
        0,
        Whole(0, 2**62),
        "Give no class when the winning margin is below this.",
        "Decision",
        "MARGIN",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class AnomalyOptions:
    """For an anomaly score."""

    false_alarms: float = option(
        0.01,
        Number(0, 0.5),
        "The share of normal samples that the anomaly score may flag, which sets its threshold.",
        "Decision",
        "SHARE",
    )
