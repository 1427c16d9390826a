"""`Reservoir`: all of a model that comes before its readouts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.liquid import reference
from eigenliquid.model.liquid.lattice import Liquid
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.timing import Timing

_SETTLING_FRAMES = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class Reservoir:
    """It runs samples of `frames` as the chip does or, with `rounded=False`, in floating point."""

    front_end: FrontEnd
    scaler: Scaler
    liquid: Liquid
    timing: Timing

    @classmethod
    def of(cls, design: Design) -> Self:
        """The reservoir that rounds to a design's."""
        liquid = Liquid.of(design.network)
        return cls(
            front_end=design.front_end,
            scaler=design.scaler,
            liquid=liquid,
            timing=design.timing,
        )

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
        timing = self.timing
        exact = None if rounded else reference.FloatSimulator(self.scaler, self.liquid, timing)
        if not timing.continuous:
            return (exact or self._golden()).totals(raw)
        lead = self.lead_in
        values = np.pad(raw.values, ((lead, 0), (0, 0)), mode="edge")
        totals = (exact or self._golden()).totals(Samples(values, raw.starts, raw.lengths + lead))
        return totals[:, -timing.bins :] - totals[:, [-timing.bins - 1]]

    @property
    def lead_in(self) -> int:
        """Frames, in whole bins, after which a continuous liquid has forgotten how it started."""
        if not self.timing.continuous:
            return 0
        frames = int(self.scaler.lag.max()) + _SETTLING_FRAMES
        return -(-frames // self.timing.hop) * self.timing.hop

    def raster(self, raw: Samples, *, rounded: bool = True) -> NDArray[np.bool_]:
        """The spikes of a few samples: (samples, steps of the longest, neurons + inputs).

        Steps past the end of a shorter sample mean nothing.
        """
        if rounded:
            return self._golden().signals(raw, 1)[:, :, 0] > 0
        return reference.FloatSimulator(self.scaler, self.liquid, self.timing).raster(raw)

    def _golden(self) -> golden.Simulator:
        return golden.Simulator(self.scaler, self.liquid.quantised(), self.timing)
