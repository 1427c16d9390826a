"""`Plan`: what a sweep varies, as recipes to train."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from eigenliquid.model.studies.trial import WIDTHS
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.recipe import Recipe

NO_RULE = "none"
NO_LINKS = "no links"
FEWER_STEPS = (8, 4, 2, 1)  # divisors

_LARGEST_UNASKED = 256  # neurons

Variants = dict[Any, Recipe]  # by their names in a table


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each seed gives a split and a liquid, as it does to `train`."""

    seeds: range = range(5)
    bits: tuple[int, ...] = WIDTHS
    # The bit widths are measured at the largest. With none, that is the recipe's own choice, and
    # it is compared with a half, a quarter and an eighth of it.
    steps: tuple[int, ...] = ()
    # All else is measured on the first. With none, that is the recipe's own, and it is compared
    # with lattices of half and twice its sides.
    lattices: tuple[tuple[int, int], ...] = ()
    rules: tuple[str, ...] = ()  # of plasticity, each compared with having none

    @property
    def usual_bits(self) -> int:
        """The width at which everything else is compared: the nearest to the default."""
        return min(self.bits, key=lambda bits: (abs(bits - Recipe.bits), -bits))

    def usual(self, recipe: Recipe) -> Recipe:
        """The recipe that the variants differ from, each in one option."""
        if (recipe.layers or 1) > 1 or recipe.start:
            raise InputError(
                "A sweep compares the bases and roundings of one liquid, and a stack's are tuned "
                "with it. Leave --layers and --start out."
            )
        for steps in self.steps:
            replace(recipe, steps=steps)  # refuses now what would fail after hours
        lattice = self.lattices[0] if self.lattices else recipe.lattice
        most = max(self.steps, default=None)
        if self.rules:  # they act on the random liquid, so that is what they are compared with
            recipe = replace(recipe, epochs=recipe.epochs or 0)
        return replace(recipe, layers=1, bits=self.usual_bits, steps=most, lattice=lattice)

    def by_steps(self, usual: Recipe, chosen: int) -> Variants:
        """`chosen` is the steps that training took for the usual recipe."""
        parts = _parts(usual)
        fewer = {max(chosen // divisor // parts, 1) * parts for divisor in FEWER_STEPS}
        counts = self.steps or sorted(fewer)
        if len(counts) == 1 and usual.looks == 1:
            return {}
        return {count: replace(usual, steps=count) for count in counts}

    def by_rule(self, usual: Recipe) -> Variants:
        adapted = {rule: replace(usual, plasticity=rule) for rule in self.rules}
        return {NO_RULE: usual} | adapted if adapted else {}

    def by_liquid(self, usual: Recipe) -> Variants:
        """The usual liquid first, then the same with its links cut, then other sizes."""
        cut = {NO_LINKS: replace(usual, links=False)} if usual.links else {}
        sizes = [_resized(usual, lattice) for lattice in self.lattices[1:]]
        others = sizes if self.lattices else _neighbouring_sizes(usual)
        return {size_of(usual): usual} | cut | {size_of(recipe): recipe for recipe in others}


def size_of(recipe: Recipe) -> str:
    rows, columns = recipe.usual_lattice
    return f"{rows}x{columns}"


def _parts(recipe: Recipe) -> int:
    return (recipe.bins or 1) * recipe.looks


def _resized(recipe: Recipe, lattice: tuple[int, int]) -> Recipe:
    """A dimension that the user fixed shrinks to what this lattice is sure to have."""
    resized = replace(recipe, lattice=lattice)
    if isinstance(recipe.dimension, int) and resized.neurons < recipe.neurons:
        states = resized.neurons * (recipe.bins or 1)
        return replace(resized, dimension=min(recipe.dimension, states))
    return resized


def _neighbouring_sizes(recipe: Recipe) -> Iterator[Recipe]:
    """Those within the limits of size."""
    rows, columns = recipe.usual_lattice
    sizes = [(rows // 2, columns // 2)]
    if 4 * recipe.neurons <= _LARGEST_UNASKED:
        sizes.append((2 * rows, 2 * columns))
    for lattice in sizes:
        with suppress(InputError):
            yield _resized(recipe, lattice)
