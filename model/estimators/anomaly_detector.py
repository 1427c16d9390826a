"""`LiquidAnomalyDetector`: the scikit-learn face of the anomaly score."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.estimators.base import LiquidEstimator, documented
from eigenliquid.model.kernel import golden
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.objectives.anomaly import Anomaly
from eigenliquid.model.training.parameters import AnomalyOptions
from eigenliquid.model.training.targets import anomaly_beside


@documented
@dataclass(eq=False, repr=False)
class LiquidAnomalyDetector(OutlierMixin, AnomalyOptions, LiquidEstimator):
    """A spiking liquid that flags samples unlike those that it was fitted to, exactly as the chip.

    As in scikit-learn, lower scores are stranger, and `predict` gives -1 for an anomaly.
    """

    def fit(self, X: Any, y: Any = None, *, unlabelled: Any = None) -> Self:
        """Train on normal samples. y is ignored."""
        self._fit(X, None, unlabelled)
        self.offset_ = -1.0
        return self

    def score_samples(self, X: Any) -> Floats:
        """Minus the distance to the nearest prototype, in units of the threshold."""
        raw = self._encoded(X)
        return -golden.decide(self.design_, raw).answers(self.design_, raw.lengths)[:, 0]

    def decision_function(self, X: Any) -> Floats:
        """Negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:
        """1 for a normal sample and -1 for an anomaly."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _objectives(self, y: Any, samples: Samples) -> list[Anomaly]:
        if len(samples) < 2:
            raise InputError("An anomaly score cannot be fitted to 1 sample.")
        return [anomaly_beside((), samples, self._recipe())]
