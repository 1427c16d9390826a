"""A UART: 8 data bits, no parity, one stop bit."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from eigenliquid.model.contract.listener import MIN_DIVISOR


def _check_divisor(divisor: int) -> int:
    if divisor < MIN_DIVISOR:
        raise ValueError(f"A bit must last at least {MIN_DIVISOR} clocks, not {divisor}.")
    return divisor


def _count_bit_times(m: Module, divisor: int, *, running: Value, first: int) -> Signal:
    """A strobe that comes `first` clocks after `running` rises, and then once in `divisor`."""
    timer = Signal(range(divisor))
    wrap, strobe = Signal(), Signal()
    m.d.sync += [
        timer.eq(timer + 1),
        wrap.eq(running & (timer == divisor - 2)),
        strobe.eq(running & (timer == first - 1)),
    ]
    with m.If(wrap | ~running):
        m.d.sync += timer.eq(0)
    return strobe


class Receiver(wiring.Component):
    """Samples each bit in its middle. A byte without a stop bit is dropped.

    `octets` is valid for one clock in the middle of the stop bit. `active` is high during a byte.
    """

    rx: In(1, init=1)
    octets: Out(stream.Signature(8, always_ready=True))
    active: Out(1)

    def __init__(self, *, divisor: int) -> None:
        self._divisor = _check_divisor(divisor)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal(init=1)
        was_high = Signal()
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        m.d.sync += was_high.eq(line)

        # `active` rises a clock after the start bit's edge is seen.
        divisor = self._divisor
        middle = _count_bit_times(m, divisor, running=self.active, first=divisor // 2 - 1)
        # Bits enter at the top, so the start bit reaches the bottom with the last data bit.
        bits = Signal(9, init=-1)
        started = Signal()

        m.d.comb += self.octets.payload.eq(bits[1:])
        m.d.sync += self.octets.valid.eq(0)
        with m.If(~self.active):
            m.d.sync += [self.active.eq(was_high & ~line), bits.eq(-1), started.eq(0)]
        with m.Elif(middle):
            with m.If(~bits[0]):
                m.d.sync += [self.active.eq(0), self.octets.valid.eq(line)]
            with m.Else():
                # A start bit that is over by its middle was a glitch.
                m.d.sync += [
                    bits.eq(Cat(bits[1:], line)),
                    started.eq(1),
                    self.active.eq(started | ~line),
                ]
        return m


class Transmitter(wiring.Component):
    """Sends bytes with no gap between them. `tick` is high for one clock in each bit time.

    While it is `fast`, the bits that it sends last `fast_divisor` clocks, and `tick` is unchanged.
    """

    octets: In(stream.Signature(8))
    fast: In(1)
    tx: Out(1, init=1)
    tick: Out(1)

    def __init__(self, *, divisor: int, fast_divisor: int | None = None) -> None:
        self._divisor = _check_divisor(divisor)
        self._fast_divisor = _check_divisor(fast_divisor or divisor)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        divisor, short = self._divisor, self._fast_divisor
        m.d.comb += self.tick.eq(_count_bit_times(m, divisor, running=Const(1), first=divisor - 1))
        step: Value = self.tick
        if short != divisor:
            quick = _count_bit_times(m, short, running=self.fast, first=short - 1)
            step = Mux(self.fast, quick, self.tick)

        bits = Signal(10)  # all zero once the stop bit is on the line
        sending = Signal()
        m.d.comb += self.octets.ready.eq(~sending)
        with m.If(~sending):
            m.d.sync += [bits.eq(Cat(0, self.octets.payload, 1)), sending.eq(self.octets.valid)]
        with m.Elif(step):
            m.d.sync += [self.tx.eq(bits[0]), bits.eq(bits[1:]), sending.eq(bits[1:].any())]
        return m
