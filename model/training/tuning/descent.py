"""Gradient descent on a liquid, with a float readout that serves only to guide it."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from eigenliquid.model.contract import formats
from eigenliquid.model.contract.design import Floats, Integers, Scaler, Timing
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid import golden
from eigenliquid.model.liquid.lattice import Liquid
from eigenliquid.model.liquid.vectors import WIDTH
from eigenliquid.model.training.objectives.base import Objective
from eigenliquid.model.training.tuning import twin
from eigenliquid.model.training.tuning.augmentation import Batch
from eigenliquid.model.training.tuning.parameters import Parameters, Wiring, within_bounds

BATCH = WIDTH  # the golden model runs this many samples side by side

_PEAK_RATE = 0.025
_WARM_UP = 0.1  # of the updates
_DROPOUT = 0.15  # of the neurons
_READOUT_SIZE = 64.0  # scores for rates of one spike a step, before the root of the states
_LONGEST_TWIN_FRAME = 32  # steps; a longer frame is retraced in pieces


class Descent:
    """Adam, over one cycle of the learning rate that lasts `updates` batches."""

    def __init__(
        self,
        wiring: Wiring,
        timing: Timing,
        targets: Sequence[Objective],
        updates: int,
        rng: np.random.Generator,
    ) -> None:
        self._wiring, self._bins, self._targets, self._rng = wiring, timing.bins, targets, rng
        whole = timing.steps_per_frame
        longest = whole if wiring.remembers else min(whole, _LONGEST_TWIN_FRAME)
        self._steps = max(steps for steps in range(1, longest + 1) if whole % steps == 0)
        self._pieces = whole // self._steps
        outputs, states = sum(target.outputs for target in targets), wiring.neurons * timing.bins
        self._parameters = wiring.start(rng) | {
            "readout": np.zeros((states, outputs), np.float32),
            "offset": np.zeros(outputs, np.float32),
        }
        schedule = optax.cosine_onecycle_schedule(max(updates, 20), _PEAK_RATE, _WARM_UP)
        self._solver = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule))
        self._cpu = jax.devices("cpu")[0]
        with jax.default_device(self._cpu):
            self._moments = self._solver.init(self._parameters)
        self._compiled_update = jax.jit(self._update)

    @property
    def liquid(self) -> Liquid:
        return self._wiring.liquid(self._parameters)

    def learn(self, batch: Batch, which: Integers) -> None:
        """One update, from a batch made of the training samples `which`."""
        codes = batch.codes.repeat(self._pieces, axis=1)
        kept = self._rng.random((BATCH, 1, self._wiring.neurons)) > _DROPOUT
        frames = np.arange(codes.shape[1]) - batch.lead_in
        pooling = _pooling(batch.lengths * self._pieces, frames, self._bins) / self._steps
        given = codes, self._chip_run(codes), pooling, kept, which
        with jax.default_device(self._cpu):
            self._parameters, self._moments = self._compiled_update(
                self._parameters, self._moments, *given
            )

    def _chip_run(self, codes: Integers) -> Integers:
        samples, frames, inputs = codes.shape
        zero = np.zeros(inputs, np.int64)
        unit = zero + (1 << formats.SCALE_SHIFT)
        unchanged = Scaler(channel=np.arange(inputs), lag=zero, centre=zero, scale=unit)
        timing = Timing(steps_per_frame=self._steps)
        flat = codes.reshape(-1, inputs)
        raw = Samples(flat, np.arange(samples) * frames, np.full(samples, frames))
        return golden.Simulator(unchanged, self.liquid.quantised(), timing).by_frame(raw)

    def _update(self, parameters: Parameters, moments: Any, *given: Any) -> tuple[Parameters, Any]:
        change, moments = self._solver.update(jax.grad(self._loss)(parameters, *given), moments)
        return within_bounds(optax.apply_updates(parameters, change)), moments

    def _loss(
        self, parameters: Parameters, codes: Any, run: Any, pooling: Any, kept: Any, which: Any
    ) -> Any:
        counts = twin.spike_counts(parameters, self._wiring, self._steps, codes, run)
        rates = jnp.einsum("fns,sbf->sbn", counts, pooling) * kept / (1 - _DROPOUT)
        readout = parameters["readout"] * _READOUT_SIZE / len(parameters["readout"]) ** 0.5
        scores = rates.reshape(BATCH, -1) @ readout + parameters["offset"]
        by_task = jnp.split(scores, np.cumsum([t.outputs for t in self._targets])[:-1], axis=1)
        tasks = zip(self._targets, by_task, strict=True)
        return sum(target.batch_loss(jnp, each, which) for target, each in tasks)


def _pooling(lengths: Integers, frames: Integers, bins: int) -> Floats:
    """Each frame's share of each time bin's mean: (samples, bins, frames)."""
    width = lengths[:, None, None] / bins
    begins = width * np.arange(bins)[:, None]
    overlap = np.minimum(frames + 1, begins + width) - np.maximum(frames, begins)
    return (overlap.clip(0) / width).astype(np.float32)
