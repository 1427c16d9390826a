"""Samples from Python's arrays and tables."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.support.errors import InputError

_OTHER_ORDER = "If the axes are (cases, time, channels), as in Keras and tslearn, give time_axis=1."


def as_samples(X: Any, time_axis: int | None = None) -> Samples:
    """Table rows or series, in any form that an estimator takes, checked."""
    if not holds_series(X):
        return Samples.of_rows(_checked(X))
    samples = X if isinstance(X, Samples) else _joined_series(X, time_axis)
    return replace(samples, values=_checked(samples.values))


def validated_samples(estimator: Any, X: Any, *, reset: bool) -> Samples:
    """As `as_samples`, with scikit-learn's record of the features. `reset` is for `fit`."""
    if not holds_series(X):
        unnamed = not (reset or hasattr(estimator, "feature_names_in_"))
        clean = unnamed and _is_clean(X) and X.shape[1] == getattr(estimator, "n_features_in_", 0)
        return Samples.of_rows(X if clean else validate_data(estimator, X, reset=reset))
    samples = as_samples(X, estimator.time_axis)
    if reset:
        validate_data(estimator, samples.values, skip_check_array=True)
        channels, length = samples.values.shape[1], int(samples.lengths.max())
        named_axes = isinstance(X, Samples | pd.DataFrame) or estimator.time_axis is not None
        if channels > length and not named_axes:
            warnings.warn(
                f"X is read as series of {channels:,} channels and at most {length:,} readings. "
                f"{_OTHER_ORDER} If this is right, give time_axis=2.",
                stacklevel=4,
            )
    return samples


def _checked(X: Any) -> NDArray[Any]:
    return X if _is_clean(X) else check_array(X, input_name="X")


def _is_clean(X: Any) -> bool:
    """Whether scikit-learn would pass it as it is. Asking that takes longer than a sample does."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "iuf"
    return plain and X.size > 0 and bool(np.isfinite(X).all())


def holds_series(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):  # nested, as sktime has it: each cell is one channel's series
        return X.size > 0 and np.ndim(X.iloc[0, 0]) == 1
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", None) in (1, 3)
    return isinstance(X, Samples) or (listed and len(X) > 0 and np.ndim(next(iter(X))) == 2)


def _joined_series(X: Any, time_axis: int | None) -> Samples:
    """Checked one by one, so that an error can name its case."""
    if time_axis not in (None, 1, 2, -1, -2):
        raise InputError(f"time_axis must be 1 or 2, not {time_axis!r}.")
    if isinstance(X, pd.DataFrame):
        rows = X.itertuples(index=False)
        X, time_axis = [pd.DataFrame([np.asarray(cell) for cell in row]) for row in rows], 2
    hint = f" {_OTHER_ORDER}" * (time_axis is None)
    series: list[NDArray[Any]] = []
    for number, given in enumerate(X, 1):
        case = np.asarray(given)
        if case.ndim != 2:
            raise InputError(f"Series {number} has shape {case.shape}, and needs two axes.")
        case = case.T if time_axis in (1, -2) else case
        absent = pd.isna(case)
        if absent.all():
            raise InputError(f"Series {number} is empty.")
        length = np.flatnonzero(~absent.all(axis=0))[-1] + 1
        if absent[:, :length].any():
            raise InputError(f"Series {number} has NaN that is not padding at its end.{hint}")
        if series and len(case) != len(series[0]):
            raise InputError(
                f"Series {number} has {len(case)} channels, and the first has "
                f"{len(series[0])}.{hint}"
            )
        series.append(case[:, :length])
    return Samples.of_series(series)
