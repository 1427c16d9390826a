"""Choosing a part's range, and a shift, so that its words have the scale of a model's.

A model holds no units. But an accelerometer always feels gravity, so the size of the training
data's acceleration tells how many words made 1 g. Nothing tells that of another quantity.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.support.errors import InputError

_MOST_SHIFT = 10
# How far a scale may be from the one given, as ratios. Each pair is tried in turn.
_STATED = ((0.97, 1.03), (0.88, 1.14))  # parts differ by as much
_GRAVITY = ((0.85, 1.35),)  # movement adds to gravity
_OWN_GRAVITY = (0.7, 1.7)  # within this, the words are taken for the part's own
_STEADY_SHARE = 0.25  # of the acceleration; with a smaller mean, there may be no gravity in it


@dataclass(frozen=True, kw_only=True)
class MeasuringRange:
    words_per_unit: float
    bits: tuple[tuple[int, int], ...] = ()  # (register, bits to set in its write)


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """Channels that share a unit. The first range gives the part's own words."""

    name: str
    unit: str
    channels: tuple[str, ...]
    ranges: tuple[MeasuringRange, ...]
    words_before: int = 0  # in the burst, that are not wanted

    def __post_init__(self) -> None:
        check_range(f"The number of channels of {self.name}", len(self.channels), 1, 8)
        check_range("words_before", self.words_before, 0, 8)
        if not self.ranges or min(choice.words_per_unit for choice in self.ranges) <= 0:
            raise InputError(f"{self.name} needs a range, with a positive words_per_unit.")


@dataclass(frozen=True)
class ScaleChoice:
    quantity: Quantity
    range: MeasuringRange
    shift: int
    reason: str

    @property
    def words_per_unit(self) -> float:
        return self.range.words_per_unit / 2**self.shift

    @property
    def text(self) -> str:
        quantity = self.quantity
        scale = f"{self.words_per_unit:,.5g} words for 1 {quantity.unit}"
        return f"{quantity.name.capitalize()} is {scale}{self.reason}."


def choose_ranges(
    title: str, quantities: Sequence[Quantity], design: Design | None, stated: Mapping[str, float]
) -> list[ScaleChoice]:
    """For each quantity: the scale that is stated, or that gravity shows, or else its own."""
    levels = training_levels(design) if design else None
    choices, first = [], 0
    for quantity in quantities:
        own, part = quantity.ranges[0], slice(first, first + len(quantity.channels))
        first = part.stop
        if quantity.name in stated:
            choice = _nearest(title, quantity, stated[quantity.name], _STATED, ", as stated")
        elif levels and quantity.unit == "g" and len(quantity.channels) == 3:
            choice = _by_gravity(title, quantity, levels[0][part], levels[1][part])
        else:
            unknown = (
                ", as `record` saves it; a model does not show this scale, so for other data "
                "train with --units"
            )
            choice = ScaleChoice(quantity, own, 0, unknown if design else "")
        choices.append(choice)
    return choices


def _by_gravity(title: str, quantity: Quantity, means: Floats, deviations: Floats) -> ScaleChoice:
    """Gravity is at least the mean acceleration, and at most its root mean square."""
    own = quantity.ranges[0]
    least, most = float(np.linalg.norm(means)), float(np.linalg.norm([means, deviations]))
    reason = f", as gravity measures about {most:,.0f} in the training data"
    if _OWN_GRAVITY[0] <= most / own.words_per_unit <= _OWN_GRAVITY[1]:
        return ScaleChoice(quantity, own, 0, reason)
    if least < _STEADY_SHARE * most or least / _STATED[-1][1] <= own.words_per_unit <= most:
        raise InputError(
            f"Gravity does not show the scale of the model's {quantity.name}: the data moves too "
            "much, or gravity was subtracted from it. Give as --sensor a .toml file with the lines "
            f'base = "{title}" and model_scale = {{ {quantity.name} = WORDS_FOR_1_G }}. What '
            f"`record` saves has {own.words_per_unit:g}."
        )
    return _nearest(title, quantity, max(most, 1), _GRAVITY, reason)


def _nearest(
    title: str,
    quantity: Quantity,
    wanted: float,
    allowed: Sequence[tuple[float, float]],
    reason: str,
) -> ScaleChoice:
    """The widest range that gives about `wanted` words for a unit, after a shift."""
    choices = [
        ScaleChoice(quantity, candidate, shift, reason)
        for candidate in sorted(quantity.ranges, key=lambda choice: choice.words_per_unit)
        for shift in range(_MOST_SHIFT + 1)
    ]
    for (low, high), choice in product(allowed, choices):
        if low <= wanted / choice.words_per_unit <= high:
            return choice
    best = min(choices, key=lambda choice: abs(math.log(wanted / choice.words_per_unit)))
    raise InputError(
        f"The model's {quantity.name} has about {wanted:,.5g} words for 1 {quantity.unit}{reason}. "
        f"The nearest that the {title} gives is {best.words_per_unit:,.5g}. Multiply the data by "
        f"{best.words_per_unit / wanted:.3g}, round it and train again; or train on what `record` "
        "saves; or state the true scale as model_scale in a sensor file."
    )


def training_levels(design: Design) -> tuple[Floats, Floats] | None:
    """Each channel's mean and deviation in the training data, where the scaler shows them."""
    scaler = design.scaler
    if design.bank is not None or len(set(scaler.channel[scaler.lag == 0])) < design.channels:
        return None
    return scaler.training_levels(design.channels)
