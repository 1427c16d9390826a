"""The bus wrappers keep their bus's rules and the core's, whatever a master and a core do."""

from typing import Any

from amaranth import Assert, Assume, Cat, ClockSignal, DomainRenamer, Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.verify.formal.harness import Harness
from eigenliquid.cosim.verify.formal.streams import assert_offer_stands
from eigenliquid.hw.bus.axi_lite import AxiLiteCore
from eigenliquid.hw.bus.model_packet import PacketLoader
from eigenliquid.hw.bus.registers import Register
from eigenliquid.hw.bus.wishbone import WishboneCore
from eigenliquid.hw.ports import LESSON, WRITE
from eigenliquid.model.chip.formats import RAW_BITS

_IDENTITY = 0x12345678
_CLOCKS_PER_WRITE = 4


class AnyCore(wiring.Component):
    """A core's ports, whose outputs the solver sets."""

    def __init__(self) -> None:
        super().__init__(
            {
                "frames": In(stream.Signature(signed(RAW_BITS))),
                "results": Out(
                    stream.Signature(data.StructLayout({"data": signed(40), "last": 1}))
                ),
                "write": In(WRITE),
                "restart": In(1),
                "idle": Out(1),
                "lesson": In(LESSON),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        return Module()


def wishbone() -> Harness:
    """Each access that is held gets one acknowledgement, within four clocks."""
    core = AnyCore()
    bus = WishboneCore(core, identity=_IDENTITY)
    harness = Harness(bus)
    m, past = harness.module, harness.past
    request = (bus.wb_we_i, bus.wb_adr_i, bus.wb_dat_i)
    harness.leave_free(bus.wb_cyc_i, bus.wb_stb_i, *request)
    asked = bus.wb_cyc_i & bus.wb_stb_i
    with m.If(past(asked & ~bus.wb_ack_o) & asked):
        m.d.comb += Assume(Cat(request) == past(Cat(request)))

    waiting = asked & ~bus.wb_ack_o
    m.d.comb += [
        Assert(~bus.wb_ack_o | asked & past(waiting)),
        Assert(~Cat(past(waiting, clocks) for clocks in range(4)).all()),
    ]
    with m.If(past(core.results.ready) & asked):
        m.d.comb += Assert(bus.wb_ack_o & (bus.wb_dat_o == past(core.results.payload.data[:32])))
    _assert_core_rules(harness, core, asked & ~bus.wb_we_i & (bus.wb_adr_i == Register.RESULT))
    return harness


def axi_lite() -> Harness:
    """Each request is taken within five clocks of a free channel, and gets one response."""
    core = AnyCore()
    bus = AxiLiteCore(core, identity=_IDENTITY)
    harness = Harness(DomainRenamer("axi")(bus))
    m, past = harness.module, harness.past
    m.d.comb += [bus.aclk.eq(ClockSignal()), bus.aresetn.eq(1)]

    def channel(name: str, *payload: str) -> tuple[Value, Value, Value]:
        valid, ready, *rest = (
            getattr(bus, f"s_axi_{name}{n}") for n in ("valid", "ready", *payload)
        )
        from_master = name in ("aw", "w", "ar")
        harness.leave_free(*[valid, *rest] if from_master else [ready])
        with m.If(past(valid & ~ready)):
            held = Cat(valid, *rest) == past(Cat(valid, *rest))
            m.d.comb += Assume(held) if from_master else Assert(held)
        return valid, ready, valid & ready

    aw, w, ar = channel("aw", "addr"), channel("w", "data", "strb"), channel("ar", "addr")
    b, r = channel("b", "resp"), channel("r", "data", "resp")
    m.d.comb += Assert(aw[2] == w[2])
    for offered, taken, (valid, ready, _), delay in (
        (aw[0] & w[0], w[2], b, 2),
        (ar[0], ar[2], r, 1),
    ):
        owed = valid | Cat(past(taken, clocks) for clocks in range(1, delay + 1)).any()
        ignored = offered & ~taken & ~owed
        m.d.comb += [
            Assert(valid == past(taken, delay) | past(valid & ~ready)),
            Assert(~(taken & owed)),
            Assert(~Cat(past(ignored, clocks) for clocks in range(5)).all()),
        ]
    with m.If(past(core.results.ready)):
        m.d.comb += Assert(r[0] & (bus.s_axi_rdata == past(core.results.payload.data[:32])))
    _assert_core_rules(harness, core, ar[2] & (bus.s_axi_araddr[2:] == Register.RESULT))
    return harness


def model_stream() -> Harness:
    """Any packet writes only to a core that is held, and that was idle when it was stopped."""
    loader = PacketLoader(identity=_IDENTITY)
    harness = Harness(loader)
    m, past, packet = harness.module, harness.past, loader.packet
    harness.leave_free(packet.valid, packet.payload, loader.idle)
    _assert_writes(harness, loader.write.valid, loader.restart)
    m.d.comb += Assert(loader.paused | ~loader.restart)
    with m.If(loader.restart & ~past(loader.restart)):
        m.d.comb += Assert(past(loader.idle & loader.paused))
    with m.If(~loader.restart & past(loader.restart)):
        m.d.comb += Assert(past(packet.valid & packet.ready & (packet.payload.data == 0)))
    return harness


def _assert_core_rules(harness: Harness, core: AnyCore, reads_result: Value) -> None:
    """An input word waits for the core, and only a read of RESULT takes a result."""
    m, results = harness.module, core.results
    harness.leave_free(core.frames.ready, results.valid, results.payload, core.idle)
    with m.If(~harness.past(core.restart)):
        assert_offer_stands(harness, core.frames)
    m.d.comb += Assert(~results.ready | results.valid & reads_result)
    _assert_writes(harness, core.write.valid, core.restart)


def _assert_writes(harness: Harness, valid: Signal, restart: Signal) -> None:
    recent = Cat(harness.past(valid, clocks) for clocks in range(1, _CLOCKS_PER_WRITE))
    with harness.module.If(valid):
        harness.module.d.comb += Assert(restart & ~recent.any())
