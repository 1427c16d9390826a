"""Subsamples, for the choices that need not see all of the training data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.readout.time_resolved import Labelling

CHOOSING_SAMPLES = 5000  # for a readout's dimension and regularisation
_BLOCKS = 20  # that stand in for groups, where there are none or too few


def spread_sample(labellings: Sequence[Labelling], most: int) -> Integers:
    """About `most` labelled samples or fewer, spread evenly through every class of every task."""
    picked = []
    for labelling in labellings:
        labelled = np.flatnonzero(labelling.weight)
        by_class = labelled[np.argsort(labelling.index[labelled], kind="stable")]
        count = min(len(labelled), max(most // len(labellings), most // 4))
        picked.append(by_class[np.linspace(0, len(labelled) - 1, count).round().astype(int)])
    return np.unique(np.concatenate(picked))


def validation_mask(
    labellings: Sequence[Labelling], groups: Integers | None, share: float
) -> NDArray[np.bool_]:
    """Samples to validate on: some blocks of each class, since neighbours are often near copies.

    Groups stay whole, if that leaves every class on both sides.
    """
    index, every = labellings[0].index, round(1 / share)
    sizes = np.bincount(index)
    if groups is not None and 2 * len(np.unique(groups)) <= len(groups):
        held = np.unique(groups, return_inverse=True)[1] % every == every // 2
        kept = np.bincount(index[~held], minlength=len(sizes))
        if ((2 * kept >= sizes) & (kept < sizes))[sizes > 0].all():
            return held
    rank = np.argsort(np.argsort(index, kind="stable")) - (sizes.cumsum() - sizes)[index]
    size = sizes[index]
    block = rank * np.minimum(_BLOCKS, size) // size
    return (block % every == np.minimum(every // 2, size - 1)) & (size > 2)
