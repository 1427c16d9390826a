"""Which samples are held out. `labels` is (samples, tasks), and each split is (train, test)."""

import numpy as np

from eigenliquid.model.contract.design import Integers
from eigenliquid.model.data.windows import Windows
from eigenliquid.model.support.errors import InputError

Parts = tuple[Integers, Integers]

_GROUP_DRAWS = 50


def stratified(labels: Integers, share: float, seed: int) -> Parts:
    """scikit-learn's split wherever it can be made. A class of one stays in training."""
    from sklearn.model_selection import train_test_split  # slow to import

    strata = _strata(labels)
    sizes = np.bincount(strata)
    alone, rest = np.flatnonzero(sizes[strata] < 2), np.flatnonzero(sizes[strata] >= 2)
    held = int(np.ceil(share * len(rest)))
    if len(rest) and min(held, len(rest) - held) >= np.sum(sizes >= 2):
        train, test = train_test_split(
            rest, test_size=share, stratify=strata[rest], random_state=seed
        )
        if len(np.unique(strata[train])) == np.sum(sizes >= 2):
            return np.concatenate([train, alone]), test
    order = np.random.default_rng(seed).permutation(len(strata))
    late = _last_of_each(strata[order], share)
    return order[~late], order[late]


def by_group(labels: Integers, groups: Integers, share: float, seed: int) -> Parts:
    """Whole groups: of a few seeded draws, the one nearest to `share` of every class."""
    names, groups = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise InputError("--group needs at least two groups, so that one can be held out.")
    rng, strata = np.random.default_rng(seed), _strata(labels)
    sizes = np.bincount(strata)
    count = int(np.clip(round(share * len(names)), 1, len(names) - 1))

    def fault(held: np.ndarray) -> tuple[int, float]:
        shares = np.bincount(strata, held) / sizes
        # Rounded, so that seeds are not all led to the one best draw.
        return int(np.sum(shares == 1)), round(float(np.abs(shares - share).mean()), 1)

    draws = ((rng.permutation(len(names)) < count)[groups] for _ in range(_GROUP_DRAWS))
    held = min(draws, key=fault)
    return np.flatnonzero(~held), np.flatnonzero(held)


def by_time(labels: Integers, windows: Windows, share: float) -> Parts:
    """The latest windows of each class. Those that share a frame with them go to neither side."""
    test = np.flatnonzero(_last_of_each(_strata(labels), share))
    return np.flatnonzero(windows.total(windows.covered(test) > 0) == 0), test


def _strata(labels: Integers) -> Integers:
    """Combinations of classes, taking in each task that does not leave many of them tiny."""
    strata = np.unique(labels[:, 0], return_inverse=True)[1]
    for column in labels.T[1:]:
        combined = strata * (column.max() + 2) + column + 1
        _, finer, sizes = np.unique(combined, return_inverse=True, return_counts=True)
        if sizes[sizes < 5].sum() < 0.05 * len(labels):
            strata = finer
    return strata


def _last_of_each(strata: Integers, share: float) -> np.ndarray:
    sizes, order = np.bincount(strata), np.argsort(strata, kind="stable")
    held = np.minimum(np.round(share * sizes), sizes - 1)
    late = np.empty(len(strata), bool)
    late[order] = np.arange(len(strata)) >= np.repeat(sizes.cumsum() - held, sizes)
    return late
