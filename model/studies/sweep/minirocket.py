"""MiniROCKET's transform, from whichever optional library is installed."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

SHORTEST = 9  # readings: the length of its kernels
HOW_TO_GET = "MiniROCKET, a strong control, is not installed. To add it: pip install sktime"

_PLACES = (
    ("aeon.transformations.collection.convolution_based", "MiniRocket"),
    ("sktime.transformations.rocket", "MiniRocketMultivariate"),
    ("sktime.transformations.panel.rocket", "MiniRocketMultivariate"),  # in older releases
)


def installed() -> Callable[..., Any] | None:
    """The transformer's class. It takes arrays of shape (samples, channels, readings)."""
    for module, name in _PLACES:
        with suppress(ImportError):
            return getattr(importlib.import_module(module), name)
    return None
