"""`Tuner`: gradient descent on one liquid or a stack of them, with the readouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.kernel.vectors import WIDTH
from eigenliquid.model.liquid.reservoir import Reservoir, lead_in_of
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.tuning.adam import Adam
from eigenliquid.model.training.tuning.layer import LayerStart, Traits, TunedLayer
from eigenliquid.model.training.tuning.learner import READOUT_RATE, Learner, Slope
from eigenliquid.model.training.tuning.readout import Linear, Pooling, TunedReadout
from eigenliquid.model.training.tuning.threads import Aside
from eigenliquid.model.training.tuning.twin import Singles

BATCH = WIDTH

# Of learning, at the peak. A few takes would spoil what the first pretrained layers know.
_RATE, _PRETRAINED_RATES = 0.02, (0.0015, 0.003, 0.005, 0.01)
_LONGEST_TWIN_FRAME = 32  # steps; a table row is retraced in pieces


@dataclass(frozen=True, eq=False, kw_only=True)
class Start:
    """What is to be tuned, and how hard."""

    front_end: FrontEnd
    layers: tuple[LayerStart, ...]
    timing: Timing
    bits: int
    linked: bool = True
    pretrained: bool = False
    smoothed: bool = False  # whether a continuous liquid's scores are means over two hops
    dropout: float  # the share of neurons that each sample does without

    @property
    def lead_in(self) -> int:
        return lead_in_of([each.scaler for each in self.layers], self.timing)

    @property
    def dimension(self) -> int:
        """Of the bases. A lone liquid may have none, and its readout is then only a guide."""
        return len(self.layers[0].parameters["basis"])

    @property
    def neurons(self) -> int:
        return sum(len(each.excitatory) for each in self.layers)

    def __str__(self) -> str:
        (rows, columns), count = self.layers[0].lattice, len(self.layers)
        kind = "pretrained " * self.pretrained + f"{rows}x{columns} liquid"
        return f"a stack of {count} {kind}s" if count > 1 else f"one {kind}"


class Tuner(Learner):
    """The learning rate's one cycle lasts `updates` batches. `outputs` has each task's number."""

    def __init__(
        self,
        start: Start,
        outputs: Sequence[int],
        updates: int,
        rng: np.random.Generator,
        *,
        rounds_readout: bool = True,
    ) -> None:
        self._start, self._outputs, self._rng = start, outputs, rng.spawn(1)[0]
        self.timing, self.lead_in = start.timing, start.lead_in
        timing, whole = start.timing, start.timing.steps_per_frame
        rows = timing.max_frames == 1 and not timing.continuous
        longest = min(whole, _LONGEST_TWIN_FRAME) if rows else whole
        steps = max(steps for steps in range(1, longest + 1) if whole % steps == 0)
        self._pieces, largest = whole // steps, signed_range(start.bits)[1]
        traits = Traits(
            steps=steps,
            largest_basis=min(largest, largest_basis_weight(start.neurons, whole)),
            linked=start.linked,
            remembers=not rows,
        )
        self._layers = [
            TunedLayer(each, traits, hears_stream=at > 0) for at, each in enumerate(start.layers)
        ]
        width = start.dimension or start.neurons
        rounded = largest if start.dimension and rounds_readout else 0
        self._readout = TunedReadout(
            width, timing.bins, outputs, rounded, self._rng, start.smoothed
        )
        self._parts: list[TunedLayer | TunedReadout] = [*self._layers, self._readout]
        rates = [_RATE] * len(self._parts)
        if start.pretrained:
            rates = [*_PRETRAINED_RATES[: len(self._layers)], READOUT_RATE]
        self._solver = Adam([part.parameters for part in self._parts], updates, rates)
        self._aside = Aside()

    def learn(
        self, frames: NDArray[np.number], slope: Slope, lengths: Integers | None = None
    ) -> None:
        """`lengths` are the samples' frames, where they differ."""
        of_scores = slope(self._forward(frames, lengths))
        of_readout, of_signal = self._readout.backward(of_scores)
        gradients = [each.backward(of_signal, self._aside) for each in reversed(self._layers)]
        self._aside.finish()
        self._solver.step([*reversed(gradients), of_readout])
        for part in self._parts:
            part.keep_within_bounds()

    @property
    def reached(self) -> Start:
        """For more tuning to start from."""
        return replace(self._start, layers=tuple(each.reached for each in self._layers))

    @property
    def reservoir(self) -> Reservoir:
        layers = tuple(each.layer for each in self._layers)
        return Reservoir.of_layers(self._start.front_end, layers, self._start.timing)

    @property
    def readout(self) -> Linear:
        if self._start.dimension:
            return super().readout
        weights, bias = self._readout.linear
        return Linear(weights / self._pieces, bias)

    @property
    def taught(self) -> list[Readout] | None:
        return super().taught if self._start.dimension else None

    def _forward(self, frames: NDArray[np.number], lengths: Integers | None) -> Singles:
        start, timing, pace = self._start, self.timing, self._pace
        signal = np.ascontiguousarray(frames.T.repeat(self._pieces, axis=1), np.float32)
        for layer, each in zip(self._layers, start.layers, strict=True):
            kept = self._rng.random((len(each.excitatory), BATCH), np.float32) >= start.dropout
            signal = layer.forward(signal, kept.astype(np.float32) / (1 - start.dropout), pace)
        if timing.continuous:
            pooling = Pooling.of_hops(signal.shape[1], timing.hop)
        else:
            lengths = np.full(BATCH, signal.shape[1]) if lengths is None else lengths * self._pieces
            whole = len(self._layers) > 1
            pooling = Pooling.of_parts(signal.shape[1], lengths, timing.bins, whole=whole)
        return self._readout.forward(signal, pooling, pace)


def largest_basis_weight(neurons: int, steps: int) -> int:
    """With which a stream stays a word, though all of a stack's neurons fire at every step."""
    return signed_range(formats.RAW_BITS)[1] // (neurons * steps)
