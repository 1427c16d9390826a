"""The hosted top: a core that a computer feeds and reloads through a UART."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.core.boot import FLASH_PINS, forward_flash
from eigenliquid.hw.core.core import Core
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.link.keeper import InFlash
from eigenliquid.hw.link.link import Link
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.protocol import model_key


class BoardTop(wiring.Component):
    """A core that starts with `design`, behind a UART whose bits last `divisor` clocks.

    `rx` may be asynchronous. The top has the flash's pins too if it has a `flash_image`: with
    `slots_at`, the address at which it keeps models, or with weights in single-port RAM.
    """

    def __init__(
        self,
        capacity: Capacity,
        design: Design,
        *,
        divisor: int,
        placement: MemoryPlacement = IN_BLOCK_RAM,
        slots_at: int | None = None,
    ) -> None:
        self._core = Core(capacity, design, placement=placement, boots=False)
        in_flash = InFlash.of(design, capacity, placement, slots_at)
        self._link = Link(capacity, key=model_key(design), divisor=divisor, in_flash=in_flash)
        self.flash_image = self._link.flash_image
        self.flash_address = in_flash.address if in_flash else 0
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
            link.rx.eq(self.rx),
            self.tx.eq(link.tx),
            core.restart.eq(link.restart),
            link.idle.eq(core.idle),
        ]
        if self.flash_image:
            forward_flash(m, self, link)
        if core.capacity.learns:
            m.d.comb += core.lesson.eq(link.lesson)
        return m
