"""The core with AXI4-Stream ports."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.contract.formats import RAW_BITS


class AxiStreamCore(wiring.Component):
    """Gives a core's two streams their AXI names. It adds no latency, and the model is fixed.

    Result words are sign-extended to 32 bits, or to 64 where they need more. The reset is
    synchronous, and drops every sample in flight.
    """

    def __init__(self, core: Any) -> None:
        self._core = core
        result_bits = len(core.results.payload.data)
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis_tdata": In(RAW_BITS),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "m_axis_tdata": Out(32 if result_bits <= 32 else 64),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(local=True)
        m.submodules.core = core = self._core
        m.d.comb += [
            ClockSignal().eq(self.aclk),
            ResetSignal().eq(~self.aresetn),
            core.frames.payload.eq(self.s_axis_tdata),
            core.frames.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.frames.ready & self.aresetn),
            self.m_axis_tdata.eq(core.results.payload.data),
            self.m_axis_tlast.eq(core.results.payload.last),
            # AXI wants TVALID low for the whole of a reset, not only from its first clock edge.
            self.m_axis_tvalid.eq(core.results.valid & self.aresetn),
            core.results.ready.eq(self.m_axis_tready),
        ]
        return m
