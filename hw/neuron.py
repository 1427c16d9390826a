"""The Izhikevich neuron of the paper's Eq. 7, in the number formats of `formats`."""

from typing import Any

from amaranth import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.pipeline import at_least, delayed, stage, times
from eigenliquid.model.contract import formats

OFFSET_BITS = formats.BIAS_BITS + formats.BIAS_SHIFT


class Neuron(wiring.Component):
    """One update a clock, with one multiplier.

    `potential`, `synapse` (already updated) and `offset` (the shifted bias and code) are taken at
    clock 0, and `recovery` at `RECOVERY_AT`. The results are due at `LATENCY`; `firing` is `spike`
    a clock early.
    """

    RECOVERY_AT = 1
    LATENCY = 5

    potential: In(formats.POTENTIAL_BITS)
    synapse: In(signed(formats.SYNAPSE_BITS))
    offset: In(signed(OFFSET_BITS))
    recovery: In(signed(formats.RECOVERY_BITS))

    firing: Out(1)
    spike: Out(1)
    next_potential: Out(formats.POTENTIAL_BITS)
    next_recovery: Out(signed(formats.RECOVERY_BITS))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._update_potential(m)
        self._update_recovery(m)
        return m

    def _update_potential(self, m: Module) -> None:
        potential_1 = stage(m, self.potential, "potential_1")
        square_2 = stage(m, potential_1 * potential_1, "square_2")

        # a - b is ~(~a + b). An inverter after an adder is free; one before it costs a cell a bit.
        not_current_1 = stage(m, ~(self.synapse + self.offset), "not_current_1")
        not_scaled = not_current_1.shift_left(formats.CURRENT_SHIFT) | (
            2**formats.CURRENT_SHIFT - 1
        )
        drive_2 = stage(m, ~(not_scaled + self.recovery), "drive_2")
        y_3 = stage(m, square_2[formats.SQUARE_SHIFT :] + drive_2, "y_3")

        negative = y_3[-1]
        firing_4 = stage(m, ~negative & at_least(y_3[:-1], formats.THRESHOLD), "firing_4")
        y_4 = stage(m, Mux(negative, 0, y_3[: formats.POTENTIAL_BITS]), "y_4")
        m.d.comb += [
            self.firing.eq(firing_4),
            self.spike.eq(stage(m, firing_4, "spike_5")),
            self.next_potential.eq(stage(m, Mux(firing_4, formats.RESET, y_4), "potential_5")),
        ]

    def _update_recovery(self, m: Module) -> None:
        bits = formats.RECOVERY_BITS
        coupled = times(self.potential, formats.B_NUMERATOR)[formats.B_SHIFT :]
        push_2 = stage(m, stage(m, coupled, "coupled_1") + self.recovery, "push_2")

        # The pull is -push, and -x >> k is ~(x >> k), plus one where the shift drops only zeros.
        # The numerator is odd, so those are the cases in which `push` itself ends in zeros.
        drift_3 = stage(
            m, ~times(push_2, formats.A_NUMERATOR).shift_right(formats.A_SHIFT), "drift_3"
        )
        exact_3 = stage(m, push_2[: formats.A_SHIFT] == 0, "exact_3")
        recovery_3 = delayed(m, self.recovery, "recovery", 2)[-1]
        recovery_4 = stage(m, (recovery_3 + drift_3 + exact_3)[:bits], "recovery_4")
        jumped = recovery_4 + Mux(self.firing, formats.JUMP, 0)
        m.d.comb += self.next_recovery.eq(stage(m, jumped[:bits], "recovery_5"))
