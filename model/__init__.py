"""Data, training and the golden model. The names in `__all__` are the public ones."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenliquid.model.anomaly_detector import LiquidAnomalyDetector
    from eigenliquid.model.classifier import LiquidClassifier
    from eigenliquid.model.contract.design import Design
    from eigenliquid.model.contract.samples import Decisions
    from eigenliquid.model.esn.estimators import EchoStateClassifier, EchoStateRegressor
    from eigenliquid.model.model_file import Model, load_model, save_model
    from eigenliquid.model.regressor import LiquidRegressor
    from eigenliquid.model.spikes import plot_raster
    from eigenliquid.model.support.errors import CheckFailed, InputError

__all__ = [
    "CheckFailed",
    "Decisions",
    "Design",
    "EchoStateClassifier",
    "EchoStateRegressor",
    "InputError",
    "LiquidAnomalyDetector",
    "LiquidClassifier",
    "LiquidRegressor",
    "Model",
    "load_model",
    "plot_raster",
    "save_model",
]

# Loaded on first use, so that the gateware and `--help` do not pay for scikit-learn.
_HOMES = {
    "CheckFailed": "support.errors",
    "Decisions": "contract.samples",
    "Design": "contract.design",
    "EchoStateClassifier": "esn.estimators",
    "EchoStateRegressor": "esn.estimators",
    "InputError": "support.errors",
    "LiquidAnomalyDetector": "anomaly_detector",
    "LiquidClassifier": "classifier",
    "LiquidRegressor": "regressor",
    "Model": "model_file",
    "load_model": "model_file",
    "plot_raster": "spikes",
    "save_model": "model_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
