"""The hosted top: a core that a computer feeds and reloads through a UART."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.boot import FLASH_PINS, forward_flash
from eigenliquid.hw.core.core import Core
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.link.link import Link
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.protocol import model_key


class BoardTop(wiring.Component):
    """A core that starts with `design`, behind a UART whose bits last `divisor` clocks.

    `rx` may be asynchronous. With a `flash_image`, the top has the flash's pins too, and is deaf
    until the core has read it once.
    """

    def __init__(
        self,
        capacity: Capacity,
        design: Design,
        *,
        divisor: int,
        placement: MemoryPlacement = IN_BLOCK_RAM,
    ) -> None:
        self._core = Core(capacity, design, placement=placement)
        self.flash_image, self.flash_address = self._core.flash_image, placement.flash_address
        self._link = Link(capacity, key=model_key(design), divisor=divisor)
        uart = {"rx": In(1, init=1), "tx": Out(1, init=1)}
        super().__init__(uart | (FLASH_PINS if self.flash_image else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.link = link = self._link
        wiring.connect(m, link.frames, core.frames)
        wiring.connect(m, core.results, link.results)
        wiring.connect(m, link.write, core.write)
        m.d.comb += [
            link.rx.eq(self.rx | core.booting),
            link.damaged.eq(core.damaged),
            self.tx.eq(link.tx),
            core.restart.eq(link.restart),
            link.idle.eq(core.idle),
        ]
        if self.flash_image:
            forward_flash(m, self, core)
            m.d.comb += core.loading.eq(link.loading)
        if core.capacity.learns:
            m.d.comb += core.lesson.eq(link.lesson)
        return m
