"""`LiquidEstimator`: what the scikit-learn estimators of every kind of task share."""

import inspect
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.data.arrays import validated_samples
from eigenliquid.model.data.spike_events import SpikeBinning, binned, holds_events
from eigenliquid.model.estimators.model_file import Model, as_model
from eigenliquid.model.estimators.spikes import spike_trains
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.recordings import best_windows, decide_recordings
from eigenliquid.model.storage.conventions import Conventions
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training import pipeline
from eigenliquid.model.training.options import OneOf, options_of
from eigenliquid.model.training.parameters import LiquidOptions
from eigenliquid.model.training.recipe import OPTIONS, Recipe
from eigenliquid.model.training.states import Objective, rates_of
from eigenliquid.model.training.targets import with_background

Estimator = TypeVar("Estimator", bound=type)

_SHARED_DOCUMENTATION = """\
time_axis : of an array of series: 2 for (cases, channels, time), or 1 for (cases, time, channels).
    None means 2, with a warning if the shape suggests 1.
random_state : seeds the liquid.

X is a table of raw features, an array of series, a list of series of any lengths, or a nested
DataFrame with a series in each cell. NaN at the end of a series is padding. X may also be a list
of spike events, each a structured array with the fields t and x, and perhaps y and p.

Attributes
----------
design_ : the `Design` that `eigenliquid.hw`, `.cosim` and `.boards` accept.
dimension_ : the number of Laplacian eigenvectors kept, or of values in a stack's stream.
conventions_ : the types of the labels and the calibration, which a saved model keeps.
"""


def documented(estimator: Estimator) -> Estimator:
    """Add an estimator's parameters to its docstring, from their declarations."""
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
    for name, declared in options_of(estimator).items():
        words = declared.domain.words if isinstance(declared.domain, OneOf) else ()
        choices = ", ".join(repr(declared.domain.parse(word)) for word in words)
        lines.append(f"{name} : {declared.help}" + f" One of {choices}." * bool(words))
    estimator.__doc__ = "\n".join([*lines, _SHARED_DOCUMENTATION])
    return estimator


@dataclass(eq=False, repr=False)
class LiquidEstimator(LiquidOptions, TransformerMixin, BaseEstimator):
    """A subclass is a dataclass too. It says what its tasks are, and adds `predict` and `score`."""

    _: KW_ONLY
    time_axis: int | None = None
    random_state: int | np.random.RandomState | None = None

    @abstractmethod
    def _objectives(self, y: Any, samples: Samples) -> Sequence[Objective]:
        """The tasks that y sets."""

    def fit(self, X: Any, y: Any, *, unlabelled: Any = None) -> Self:
        """Train from scratch. `unlabelled` is more data like X, for plasticity alone."""
        self._fit(X, y, unlabelled)
        return self

    def transform(self, X: Any) -> Floats:
        """The integer liquid's spikes a frame, in its basis, which the time bins may share."""
        raw = self._encoded(X)
        design = self.design_
        frames = golden.frames_of(design, raw)
        totals = golden.totals_of(design, frames)
        return rates_of(totals, frames.lengths, design.timing) @ self._basis

    def spikes(self, X: Any) -> Any:
        """The chip's spike trains, (samples, steps, neurons), or a list if the lengths differ."""
        raw = self._encoded(X)
        return spike_trains(self.design_, raw)

    @property
    def model_(self) -> Model:
        """What `save_model` would store."""
        check_is_fitted(self)
        return as_model(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "design_")

    def _fit(self, X: Any, y: Any, unlabelled: Any) -> Sequence[Any]:
        """Returns the objectives."""
        recipe, binning = self._recipe(), SpikeBinning.of(X) if holds_events(X) else None
        conventions = Conventions(time_axis=self.time_axis, spike_binning=binning)
        X, unlabelled = binned(X, binning), binned(unlabelled, binning)
        if unlabelled is not None and not self.plasticity:
            raise InputError("Unlabelled data is used by plasticity only. Choose a rule for it.")
        samples = validated_samples(self, X, reset=True)
        targets = self._checked_objectives(y, samples)
        names = [getattr(target, "classes", ()) for target in targets]
        targets = with_background(targets, names, recipe.background)
        extra = None if unlabelled is None else validated_samples(self, unlabelled, reset=False)
        rng = pipeline.seeded_generator(self.random_state)
        trained = pipeline.fit(samples, targets, recipe, rng, unlabelled=extra)
        self._float_model, self._basis = trained.twin, trained.readouts[0].basis
        self.dimension_ = trained.dimension
        self._adopt(trained, conventions)
        return targets

    def _add_tasks(self, samples: Samples, targets: Sequence[Objective]) -> None:
        rng = pipeline.seeded_generator(self.random_state)
        trained = pipeline.fit(samples, targets, self._recipe(), rng, base=self.design_)
        old, new = self._float_model, trained.twin
        self._float_model = replace(
            old, readouts=old.readouts + new.readouts, kinds=old.kinds + new.kinds
        )
        self._adopt(trained, self.conventions_)

    def _adopt(self, trained: pipeline.Trained, conventions: Conventions) -> None:
        validations = trained.validate()
        temperatures = (*conventions.temperatures, *(each.temperature for each in validations))
        self.design_ = trained.design
        self.conventions_ = replace(conventions, temperatures=temperatures)
        for warning in filter(None, (each.warning for each in validations)):
            warnings.warn(warning, stacklevel=4)

    def _recipe(self) -> Recipe:
        return Recipe(**{name: each for name, each in vars(self).items() if name in OPTIONS})

    def _checked_objectives(self, y: Any, samples: Samples) -> Sequence[Any]:
        targets = self._objectives(y, samples)
        if (labels := len(targets[0].labelling.index)) != len(samples):
            raise InputError(f"There are {len(samples):,} samples but {labels:,} labels.")
        return targets

    def _encoded(self, X: Any) -> Samples:
        check_is_fitted(self)
        return best_windows(self.design_, self._samples(X)).encoded(self.design_)

    def _samples(self, X: Any) -> Samples:
        return validated_samples(self, binned(X, self.conventions_.spike_binning), reset=False)

    def _decide(self, X: Any) -> Decisions:
        check_is_fitted(self)
        return decide_recordings(self.design_, self._samples(X))
