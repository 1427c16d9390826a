"""The one rule by which a liquid replaces another.

On samples that neither readout was fitted to, the challenger's loss must be lower by two standard
errors of the paired differences. The best of many draws is partly luck, so a tie keeps the holder.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.training.states import Objective, States
from eigenliquid.model.training.subsets import validation_mask

VALIDATION_SHARE = 0.2
_STANDARD_ERRORS = 2


def held_for_validation(states: States) -> NDArray[np.bool_]:
    return validation_mask(states.labellings, states.labellings[0].groups, VALIDATION_SHARE)


class Score(NamedTuple):
    """Each validation sample's loss, summed over the tasks, and the least of the tasks' merits."""

    losses: Floats
    merit: float = 0.0

    @classmethod
    def of(cls, states: States, held: NDArray[np.bool_]) -> Self:
        """Of the `held` samples, with readouts that are fitted to the rest."""
        losses, merits = np.zeros(held.sum()), []
        for target in states.targets:
            if target.labelling.weight[held].any() and target.labelling.weight[~held].any():
                scores = target.held_out_scores(states, held)
                losses += target.take(held).loss(scores)
                merits.append(target.take(held).merit(scores))
        return cls(losses, min(merits, default=1.0))

    @classmethod
    def given(cls, scores: Floats, targets: Sequence[Objective]) -> Self:
        """Of the scores of every task, side by side."""
        losses, merits = np.zeros(len(scores)), []
        by_task = np.hsplit(scores, np.cumsum([target.outputs for target in targets])[:-1])
        for target, each in zip(targets, by_task, strict=True):
            if target.labelling.weight.any():
                losses += target.loss(each)
                merits.append(target.merit(each))
        return cls(losses, min(merits, default=1.0))

    @classmethod
    def left_out(cls, rates: Floats, targets: Sequence[Objective]) -> Self:
        """Of each sample or group in turn, which suits a liquid that has seen no label."""
        losses = np.zeros(len(rates))
        for target in targets:
            losses += target.quick_loss(rates)
        return cls(losses)

    def beats(self, holder: Self) -> bool:
        gains = holder.losses - self.losses
        return bool(gains.sum() > _STANDARD_ERRORS * gains.std() * len(gains) ** 0.5)
