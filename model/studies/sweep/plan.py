"""`Plan`: what a sweep varies."""

from dataclasses import dataclass

from eigenliquid.model.studies.trial import WIDTHS
from eigenliquid.model.training.recipe import Recipe

NO_RULE = "none"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each seed gives a split and a liquid, as it does to `train`."""

    seeds: range = range(5)
    bits: tuple[int, ...] = WIDTHS
    # The bit widths are measured at the largest. With none, that is the recipe's own choice, and
    # it is compared with a half, a quarter and an eighth of it.
    steps: tuple[int, ...] = ()
    rules: tuple[str, ...] = ()  # of plasticity, each compared with having none

    @property
    def usual_bits(self) -> int:
        """The width at which everything else is compared: the nearest to the default."""
        return min(self.bits, key=lambda bits: (abs(bits - Recipe.bits), -bits))
