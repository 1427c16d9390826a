"""Subsamples, for the choices that need not see all of the training data."""

from collections.abc import Sequence

import numpy as np

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.readout.time_resolved import Labelling

CHOOSING_SAMPLES = 5000  # for a readout's dimension and regularisation


def spread_sample(labellings: Sequence[Labelling], most: int) -> Integers:
    """About `most` labelled samples or fewer, spread evenly through every class of every task."""
    picked = []
    for labelling in labellings:
        labelled = np.flatnonzero(labelling.weight)
        by_class = labelled[np.argsort(labelling.index[labelled], kind="stable")]
        count = min(len(labelled), max(most // len(labellings), most // 4))
        picked.append(by_class[np.linspace(0, len(labelled) - 1, count).round().astype(int)])
    return np.unique(np.concatenate(picked))
