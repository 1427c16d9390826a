"""What a board adds round the platform-free top: its clock, its wait after configuration, pins."""

from bisect import bisect_right
from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from eigenliquid.boards.catalogue import Board
from eigenliquid.boards.pll import Pll

# An iCE40's block RAM reads zero for about 3 microseconds after configuration.
WAIT_MICROSECONDS = 15


class StartUp(wiring.Component):
    """Raises `ready` once `locked` has been high for the wait. Its own domain needs no reset."""

    locked: In(1)  # type: ignore[valid-type]
    ready: Out(1)  # type: ignore[valid-type]

    def __init__(self, mhz: float) -> None:
        self._wait_bits = int(WAIT_MICROSECONDS * mhz).bit_length()
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        locked = Signal()
        timer = Signal(self._wait_bits + 1)
        m.submodules.lock = FFSynchronizer(self.locked, locked, o_domain="start_up")
        with m.If(~locked):
            m.d.start_up += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.start_up += timer.eq(timer + 1)
        m.d.start_up += self.ready.eq(timer[-1])
        return m


class Shell(Elaboratable):
    """Runs a component with `rx` and `tx` ports on a board, from a PLL."""

    def __init__(self, inner: Any, board: Board, pll: Pll) -> None:
        self._inner, self._board, self._pll = inner, board, pll

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.domains.start_up = ClockDomain(reset_less=True)
        m.submodules.start_up = start_up = StartUp(self._pll.mhz)
        clock = Signal(name="core_clock")
        self._make_clock(m, platform, clock, start_up.locked)
        m.d.comb += [
            ClockSignal().eq(clock),
            ClockSignal("start_up").eq(clock),
            ResetSignal().eq(~start_up.ready),
        ]

        rx_pin, tx_pin = self._board.uart_pins
        m.submodules.rx = rx = self._pin(platform, "rx", rx_pin, "i")
        m.submodules.tx = tx = self._pin(platform, "tx", tx_pin, "o")
        m.submodules.inner = inner = self._inner
        m.d.comb += [inner.rx.eq(rx.i), tx.o.eq(inner.tx)]
        for pin in self._board.pull_ups:
            if pin not in (rx_pin, tx_pin):
                m.submodules[f"pull_{pin}"] = self._pin(platform, f"pull_{pin}", pin, "i")
        return m

    def _pin(self, platform: Any, name: str, pin: str, direction: str) -> io.Buffer:
        """A pin with a pull-up, so that a loose wire is an idle line."""
        if self._board.chip.family == "ice40":
            attrs = Attrs(IO_STANDARD="SB_LVCMOS", PULLUP=1)
        else:
            attrs = Attrs(IO_TYPE=_io_type(platform, pin), PULLMODE="UP")
        platform.add_resources([Resource(f"link_{name}", 0, Pins(pin, dir=direction), attrs)])
        return io.Buffer(direction, platform.request(f"link_{name}", dir="-"))

    def _make_clock(self, m: Module, platform: Any, clock: Signal, locked: Signal) -> None:
        pll, oscillator = self._pll, self._board.oscillator
        port = platform.request(oscillator.name, oscillator.number, dir="-")
        family = self._board.chip.family
        # On these packages the PLL takes over pin 35's input, so it must read the pad itself.
        on_pad = platform.package == "SG48" and self._board.oscillator_pins == ["35"]
        if on_pad and not pll.bypassed:
            m.submodules.pll = _ice40_pll("SB_PLL40_PAD", pll, clock, locked, i_PACKAGEPIN=port.io)
            return
        m.submodules.oscillator = reference = io.Buffer("i", port)
        if pll.bypassed:
            m.d.comb += [clock.eq(reference.i), locked.eq(1)]
        elif family == "ice40":
            m.submodules.pll = _ice40_pll(
                "SB_PLL40_CORE", pll, clock, locked, i_REFERENCECLK=reference.i
            )
        else:
            m.submodules.pll = _ecp5_pll(pll, clock, locked, reference.i)


def _io_type(platform: Any, pin: str) -> str:
    """The voltage that the platform gives its own UART, if this is one of its pins."""
    uart = platform.resources.get(("uart", 0))
    if uart and any(pin in line.ios[0].names for line in uart.ios):
        return uart.attrs.get("IO_TYPE", "LVCMOS33")
    return "LVCMOS33"


def _ice40_pll(cell: str, pll: Pll, clock: Signal, locked: Signal, **reference: Any) -> Instance:
    comparison_mhz = pll.reference_mhz / pll.divide_in
    return Instance(
        cell,
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=pll.divide_in - 1,
        p_DIVF=pll.multiply - 1,
        p_DIVQ=pll.divide_out.bit_length() - 1,
        p_FILTER_RANGE=1 + bisect_right((17, 26, 44, 66, 101), comparison_mhz),
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTGLOBAL=clock,
        o_LOCK=locked,
        **reference,
    )


def _ecp5_pll(pll: Pll, clock: Signal, locked: Signal, reference: Signal) -> Instance:
    # CLKOP only closes the loop, which leaves CLKOS free to be any fraction of the VCO.
    feedback = Signal()
    return Instance(
        "EHXPLLL",
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_FEEDBK_PATH="CLKOP",
        p_CLKI_DIV=pll.divide_in,
        p_CLKFB_DIV=1,
        p_CLKOP_ENABLE="ENABLED",
        p_CLKOP_DIV=pll.multiply,
        p_CLKOP_CPHASE=pll.multiply - 1,
        p_CLKOS_ENABLE="ENABLED",
        p_CLKOS_DIV=pll.divide_out,
        p_CLKOS_CPHASE=pll.divide_out - 1,
        i_CLKI=reference,
        i_CLKFB=feedback,
        i_RST=0,
        i_STDBY=0,
        o_CLKOP=feedback,
        o_CLKOS=clock,
        o_LOCK=locked,
    )
