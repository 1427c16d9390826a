"""`Board`: an Amaranth platform, with the facts that it leaves out."""

import pkgutil
import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from amaranth.build import DiffPairs, Platform, Resource

from eigenliquid.boards.families.base import Chip
from eigenliquid.boards.families.catalogue import chip_on
from eigenliquid.hw.core.boot import FLASH_PINS
from eigenliquid.model.contract.protocol import BAUD
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import Reported

PACKAGE_PIN = re.compile("[A-Z]{0,2}[0-9]+")


@dataclass(frozen=True)
class Board(Reported):
    """A board, and how to reach it. Pins are named as on the FPGA's package."""

    name: str
    title: str
    platform_path: str
    loader: tuple[str, ...] = ()  # openFPGALoader's options; none where it needs --cable
    uart: tuple[str, str] | None = None  # (rx, tx), in place of the platform's own
    pull_ups: tuple[str, ...] = ()
    note: str = ""
    held_high: tuple[str, ...] = ()  # outputs that the board needs driven
    bootloader: str = ""  # how to enter it, where `loader` speaks to one in the board's flash
    headers: tuple[tuple[str, str], ...] = ()  # what is printed beside the platform's connectors
    more_leds: tuple[tuple[str, str], ...] = ()  # (pin, name), lit when high
    buttons: tuple[str, ...] = ()  # header pins that must not be driven
    low_voltage: tuple[str, ...] = ()  # pins of 1.8 V, but for its LEDs'
    buffered_headers: bool = False  # they are outputs only
    pmods: tuple[tuple[str, str], ...] = ()  # (name, pins 1 to 4 and 7 to 10), within a header
    baud: int = BAUD  # of a build with no sensor
    flash_start: int = 0  # the address at which a bootloader stores the file that it is sent
    programmer: tuple[str, ...] = ()  # a command that takes the file, in place of openFPGALoader
    weights_programmer: tuple[str, ...] = ()  # likewise, where the weights are sent apart

    json_keys = (
        *("name", "title", "device", "*chip.resources"),
        *("clock_mhz=chip.clock_mhz", "uart=named_uart_pins"),
    )

    def platform(self) -> Any:
        """A fresh platform: Amaranth uses one up in each build."""
        return import_platform(self.platform_path)()

    @property
    def device(self) -> str:
        return self.chip.device

    @cached_property
    def chip(self) -> Chip:
        return chip_on(import_platform(self.platform_path))

    @cached_property
    def flash_pins(self) -> dict[str, str]:
        """By the names of `FLASH_PINS`; none if the board has no flash, or its UART lies there."""
        pins = self.chip.flash_pins(self.platform())
        if not pins or (self.has_uart and set(pins) & set(self.uart_pins)):
            return {}
        return dict(zip(FLASH_PINS, pins, strict=True))

    @cached_property
    def flash_idle_pins(self) -> list[str]:
        """Its write-protect and hold pins, which must be high."""
        resources = self.platform().resources.values()
        parts = (part for each in resources if "spi_flash" in each.name for part in each.ios)
        return sorted({part.ios[0].names[0] for part in parts if part.name in ("wp", "hold")})

    @property
    def flash_data_at(self) -> int | None:
        """The address of what follows the bitstream in the flash, if `flash` can put it there."""
        if not self.flash_pins or (self.bootloader and not self.chip.always_in_flash):
            return None
        return self.flash_start + self.chip.bitstream_room

    @property
    def has_oscillator(self) -> bool:
        return any(resource.clock for resource in self.platform().resources.values())

    @property
    def oscillator(self) -> Resource:
        """The clock input. An oscillator inside the chip is too inexact for a UART."""
        platform = self.platform()
        clocks = [resource for resource in platform.resources.values() if resource.clock]
        if not clocks:
            raise InputError(f"{self.title} has no clock input, which the UART needs.")
        return max(clocks, key=lambda resource: resource.name == platform.default_clk)

    @property
    def oscillator_mhz(self) -> float:
        return self.oscillator.clock.frequency / 1e6

    @property
    def oscillator_pins(self) -> list[str]:
        (line,) = self.oscillator.ios
        return line.p.names + line.n.names if isinstance(line, DiffPairs) else line.names

    @property
    def has_uart(self) -> bool:
        return bool(self.uart) or ("uart", 0) in self.platform().resources

    @property
    def uart_pins(self) -> tuple[str, str]:
        """The FPGA's receive and transmit pins."""
        if self.uart:
            return self.uart
        platform = self.platform()
        if ("uart", 0) not in platform.resources:
            raise InputError(f"{self.title} has no UART of its own. Name two pins: --uart RX,TX.")
        port = platform.request("uart", 0, dir="-")
        return port.rx.io.metadata[0].name, port.tx.io.metadata[0].name

    @property
    def named_uart_pins(self) -> dict[str, str]:
        """By the names "rx" and "tx"."""
        return dict(zip(("rx", "tx"), self.uart_pins, strict=True))

    def with_uart(self, rx: str, tx: str) -> "Board":
        """This board with its UART on other pins."""
        pins = rx.strip().upper(), tx.strip().upper()
        if pins[0] == pins[1] or not all(map(PACKAGE_PIN.fullmatch, pins)):
            raise InputError(
                f"The UART needs two different package pins, such as 4,2 or N17,M18, "
                f"not {rx!r} and {tx!r}."
            )
        for pin in pins:
            self.check_free(pin)
        return replace(self, uart=pins)

    def check_free(self, pin: str) -> None:
        """Refuse a pin that the board needs for itself."""
        if self.has_oscillator and pin in self.oscillator_pins:
            raise InputError(f"Pin {pin} is the {self.title}'s clock input. Choose another.")
        if pin in self.low_voltage:
            raise InputError(f"Pin {pin} of the {self.title} is at 1.8 V. Choose one of 3.3 V.")
        if pin in self.held_high:
            raise InputError(f"Pin {pin} resets the {self.title}. Choose another.")


def import_platform(path: str) -> Any:
    # A user's own board file is likely to be in the folder that they work in.
    sys.path.append(str(Path.cwd()))
    try:
        platform = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"The board {path!r} cannot be imported: {error}.") from None
    finally:
        sys.path.pop()
    if not (isinstance(platform, type) and issubclass(platform, Platform)):
        raise InputError(f"The board {path!r} is not an Amaranth platform class.")
    return platform
