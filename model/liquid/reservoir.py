"""`Reservoir`: all of a model that comes before its readouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.batches import parts_in
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.liquid import reference
from eigenliquid.model.liquid.lattice import Liquid
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.stack import summed_by_bin
from eigenliquid.model.stages.timing import Timing

_SETTLING_FRAMES = 12
_FLOAT_FRAMES = 2**14  # of a stack, run at once


@dataclass(frozen=True, eq=False, kw_only=True)
class Reservoir:
    """It runs samples of `frames` as the chip does or, with `rounded=False`, in floating point."""

    front_end: FrontEnd
    scaler: Scaler
    liquid: Liquid
    timing: Timing
    layers: tuple[Layer, ...] = ()  # where they have bases. `scaler` and `liquid` are the first's.

    @classmethod
    def of(cls, design: Design) -> Self:
        """The reservoir that rounds to a design's."""
        return cls.of_layers(design.front_end, design.liquids, design.timing)

    @classmethod
    def of_layers(cls, front_end: FrontEnd, layers: tuple[Layer, ...], timing: Timing) -> Self:
        return cls(
            front_end=front_end,
            scaler=layers[0].scaler,
            liquid=Liquid.of(layers[0].network),
            timing=timing,
            layers=layers if layers[0].basis.dimension else (),
        )

    @property
    def stacked(self) -> bool:
        """A stack's states are the values of its stream, in place of neurons' spike counts."""
        return len(self.layers) > 1

    @property
    def basis(self) -> Floats:
        """What takes the states to what the tasks weigh, if it has `layers`."""
        weights = np.array(self.layers[0].basis.weights, float)
        return np.eye(len(weights)) if self.stacked else weights.T

    @property
    def encoder(self) -> Encoder:
        return self.front_end.encoder

    @property
    def bank(self) -> FilterBank | None:
        return self.front_end.bank

    def frames(self, raw: Samples) -> Samples:
        """Encoded samples as the liquid gets them."""
        return frames_of(self.front_end, self.timing.hop, raw)

    def totals(self, raw: Samples, *, rounded: bool = True) -> Integers:
        """Running spike counts at the end of each part: (samples, parts, neurons).

        A continuous liquid first runs the frames before each window, so that it is not at rest.
        """
        timing, run = self.timing, self.simulator().totals if rounded else self._float_totals
        if not timing.continuous:
            return run(raw)
        lead = self.lead_in
        values = np.pad(raw.values, ((lead, 0), (0, 0)), mode="edge")
        totals = run(Samples(values, raw.starts, raw.lengths + lead))
        return totals[:, -timing.bins :] - totals[:, [-timing.bins - 1]]

    @property
    def lead_in(self) -> int:
        return lead_in_of([each.scaler for each in self.layers] or [self.scaler], self.timing)

    def raster(self, raw: Samples, *, rounded: bool = True) -> NDArray[np.bool_]:
        """The spikes of a few samples: (samples, steps of the longest, neurons + inputs).

        Steps past the end of a shorter sample mean nothing.
        """
        if rounded:
            return self.simulator().signals(raw, 1)[:, :, 0] > 0
        return reference.FloatSimulator(self.scaler, self.liquid, self.timing).raster(raw)

    def simulator(self) -> golden.StackSimulator:
        lone = Layer(scaler=self.scaler, network=self.liquid.quantised())
        return golden.StackSimulator(self.layers if self.stacked else [lone], self.timing)

    def _float_totals(self, raw: Samples) -> Integers:
        if not self.stacked:
            return reference.FloatSimulator(self.scaler, self.liquid, self.timing).totals(raw)
        timing, parts = self.timing, parts_in(self.timing, raw)
        totals = np.zeros((len(raw), parts, len(self.basis)), np.int64)
        size = _FLOAT_FRAMES // int(raw.lengths.max(initial=1)) + 1
        for first in range(0, len(raw), size):
            stream = self._float_stream(raw.take(slice(first, first + size)))
            for at in range(len(stream)):
                frames = stream.frames(at)
                bins = len(frames) // timing.hop if timing.continuous else parts
                whole = frames[: bins * timing.hop] if timing.continuous else frames
                totals[first + at, :bins] = summed_by_bin(whole, bins).reshape(bins, -1).cumsum(0)
        return totals

    def _float_stream(self, raw: Samples) -> Samples:
        each_frame = Timing(steps_per_frame=self.timing.steps_per_frame, hop=1, continuous=True)
        longest, stream = int(raw.lengths.max()), np.zeros(1)
        for layer in self.layers:
            simulator = reference.FloatSimulator(layer.scaler, Liquid.of(layer.network), each_frame)
            counts = np.diff(simulator.totals(raw), axis=1, prepend=0)
            counts[np.arange(longest) >= raw.lengths[:, None]] = 0
            basis = np.array(layer.basis.weights, float)
            stream = stream + counts.reshape(len(raw) * longest, -1) @ basis.T
            raw = replace(raw, values=stream.astype(np.int16), starts=np.arange(len(raw)) * longest)
        return raw


def lead_in_of(scalers: Sequence[Scaler], timing: Timing) -> int:
    """Frames, in whole bins, after which continuous liquids have forgotten how they started."""
    if not timing.continuous:
        return 0
    frames = max(
        sum(int(each.lag.max()) for each in scalers), int(scalers[0].lag.max()) + _SETTLING_FRAMES
    )
    return -(-frames // timing.hop) * timing.hop
