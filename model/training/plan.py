"""`Plan`: a recipe with every choice closed that the data's shape can close."""

from dataclasses import dataclass

from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.training.recipe import Recipe


@dataclass(eq=False, kw_only=True)
class Plan(Recipe):
    """`planning.plan_for` makes it once, and no step of training changes it.

    The preset's choices are filled in, and so are the hop and the bins of a liquid that listens.
    What is still None is left to validation.
    """

    banks: tuple[FilterBank | None, ...]  # the front ends to choose among; None is no bank
    acoustic: bool  # whether it is sound in samples long enough for a word, and not vibration
    levelled: bool = False  # whether a level control follows the filter bank
    continuous: bool  # whether the liquid runs on from one window to the next
