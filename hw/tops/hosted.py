"""The hosted top: a core that a computer feeds and reloads through a UART."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.core import Core
from eigenliquid.hw.link.link import Link
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.protocol import model_key


class BoardTop(wiring.Component):
    """A core that starts with `design`, behind a UART whose bits last `divisor` clocks.

    `rx` may be asynchronous.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)

    def __init__(self, capacity: Capacity, design: Design, *, divisor: int) -> None:
        self._core = Core(capacity, design)
        self._link = Link(capacity, key=model_key(design), divisor=divisor)
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.link = link = self._link
        wiring.connect(m, link.frames, core.frames)
        wiring.connect(m, core.results, link.results)
        wiring.connect(m, link.write, core.write)
        m.d.comb += [
            link.rx.eq(self.rx),
            self.tx.eq(link.tx),
            core.restart.eq(link.restart),
            link.idle.eq(core.idle),
        ]
        if core.capacity.learns:
            m.d.comb += core.lesson.eq(link.lesson)
        return m
