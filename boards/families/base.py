"""`Chip`: all that planning, building and flashing ask of an FPGA."""

import math
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from amaranth import Module, Signal, Value
from amaranth.back import rtlil
from amaranth.build import Attrs
from amaranth.lib import wiring

from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.tools.toolchain import HIDE_ELEMENT_NAMES, is_installed, run_tool
from eigenliquid.model.contract.flash_slots import ERASED
from eigenliquid.model.support.errors import InputError

Cell = dict[str, Any]  # of a Yosys JSON netlist

# Yosys heeds `no_rw_check` only on read ports that it infers itself, and Amaranth's come ready
# made. Without this, every block RAM gets a bypass circuit: a fifth of a small design's logic.
_DROP_RAM_BYPASS = "proc; memory_collect; setparam -set RD_COLLISION_X_MASK 1'b1 a:no_rw_check"

_DATA_COMMENT = re.compile(rb"Flash data: (\d+) bytes from ([0-9a-f]+)")

_WIDE_LANES, _WIDE_SLOWDOWN = 16, 7 / 8


class Resources(NamedTuple):
    """Amounts of a chip. A logic cell is one four-input look-up table with its flip-flop."""

    logic_cells: int
    block_rams: int
    multipliers: int

    def beyond(self, available: "Resources") -> list[str]:
        """A phrase for each amount that exceeds what is available."""
        return [
            f"{need:,} {name.replace('_', ' ').replace('rams', 'RAMs')} of {have:,}"
            for name, need, have in zip(self._fields, self, available, strict=True)
            if need > have
        ]


class RamMode(NamedTuple):
    """One shape that a block RAM can take."""

    width: int
    depth: int
    enable_bits: int  # that share a write enable


class Commands(NamedTuple):
    """The tools' arguments, each with its program first."""

    synthesise: list[str]
    place: list[str]
    write_routed: list[str]  # apart from `place`, since it crashes a run that does not route
    pack: list[str]


class Power(NamedTuple):
    """In mW. `least` and `most` bound what a transition may cost."""

    likely: float
    least: float
    most: float


@dataclass(frozen=True)
class Chip(ABC):
    """One FPGA. Its family is a subclass, and the methods with a body suit most families.

    The amounts are the data sheet's, even where the die has more. Every build's top module and
    files are called `top`.
    """

    device: str
    resources: Resources
    clock_mhz: float  # which a build aims at, unless it is told otherwise
    single_port_rams: int = 0  # as in `hw.core.placement`; no bitstream can fill them
    bitstream_room: int = field(kw_only=True)  # bytes of a flash, in whole blocks of 64 KiB

    family: ClassVar[str]  # as in Yosys's `synth_FAMILY`, and our extra if its tools are one
    tools: ClassVar[tuple[str, ...]]  # the programs of a build
    clock_dividers: ClassVar[tuple[int, ...]] = (1, 2, 4, 8, 16)  # by a counter in the logic

    ram_modes: ClassVar[tuple[RamMode, ...]]
    ram_worth: ClassVar[int]  # bits of multiplexer that Yosys will spend to save one block RAM
    cell_costs: ClassVar[Mapping[str, float]]  # for each of the terms in `plan.costs`

    netlist: ClassVar[str] = "top.json"  # as the platform's script names it
    ram_cells: ClassVar[tuple[str, ...]]  # the types of cell in a netlist
    multiplier_cells: ClassVar[tuple[str, ...]]
    single_port_cell: ClassVar[str] = ""

    utilisation: ClassVar[tuple[str, str, str]]  # patterns of nextpnr's names for `Resources`
    routed_option: ClassVar[str]  # with which nextpnr writes its result
    timing_options: ClassVar[tuple[str, ...]] = ()  # for what `unreported_fmax_mhz` reads

    suffix: ClassVar[str]  # of a bitstream
    loader: ClassVar[tuple[str, ...]] = ()  # openFPGALoader's options for an unlisted board
    data_loader: ClassVar[tuple[str, ...]] = ()  # and to write data into the flash that it reads
    comment: ClassVar[tuple[int, bytes]]  # where a bitstream's file can take one, and its form
    always_in_flash: ClassVar[bool] = False  # a cable cannot configure it for one power-up only

    def is_on(self, platform: type) -> bool:
        """Whether an Amaranth platform class has this chip."""
        return getattr(platform, "device", None) == self.device

    @property
    def missing_tools(self) -> list[str]:
        return [tool for tool in self.tools if not is_installed(tool)]

    def check_installed(self) -> None:
        if missing := self.missing_tools:
            raise InputError(
                f"A build for the {self.device} needs {missing[0]}. "
                f"Install it with `pip install 'eigenliquid[{self.family}]'`."
            )

    # Clocks

    def usual_mhz(self, lanes: int) -> float:
        """A wide core is spread over the chip so that it routes, and its wires are then longer."""
        return self.clock_mhz * (_WIDE_SLOWDOWN if lanes > _WIDE_LANES else 1)

    @property
    def clock_limit(self) -> tuple[float, str]:
        """The MHz that no build may exceed, and why."""
        return 275, f"the {self.device} usually reaches {self.clock_mhz:g} MHz"

    def pll_clocks(self, reference_mhz: float) -> list[ClockPlan]:
        """Every setting of the PLL, the best of each rate first. Any needs `add_pll`."""
        return []

    def add_pll(
        self, m: Module, platform: Any, plan: ClockPlan, pad: Any, clock: Signal, locked: Signal
    ) -> None:
        """Drive `clock` and `locked` from the oscillator's port, which has no buffer yet."""
        raise NotImplementedError

    @property
    def internal_clocks(self) -> list[ClockPlan]:
        """Those of the chip's own oscillator. A family that has any needs `add_oscillator`."""
        return []

    def add_oscillator(self, m: Module, plan: ClockPlan, clock: Signal) -> None:
        raise NotImplementedError

    # Pins

    @abstractmethod
    def pin_attributes(self, platform: Any, pin: str) -> Attrs:
        """For a pin with a pull-up."""

    def flash_pins(self, platform: Any) -> tuple[str, ...]:
        """Select, clock, output and input, if there is a flash. Any "" needs `add_flash_clock`."""
        if ("spi_flash_1x", 0) not in platform.resources:
            return ()
        port = platform.request("spi_flash_1x", 0, dir="-")
        return tuple(line.io.metadata[0].name for line in (port.cs, port.clk, port.copi, port.cipo))

    def add_flash_clock(self, m: Module, clock: Value) -> None:
        raise NotImplementedError

    def led_driver_pins(self, platform: Any) -> tuple[str, ...]:
        """Where an LED may have no resistor. A family that has any needs `add_led_driver`."""
        return ()

    def add_led_driver(
        self, m: Module, platform: Any, leds: Mapping[str, tuple[Any, Value]]
    ) -> None:
        """For each of those pins that is in use, `leds` has its port and when it is lit."""
        raise NotImplementedError

    # Synthesis

    def synthesis_recipe(self, top: str = "top") -> tuple[str, str]:
        """The Yosys commands that follow reading a design, and the last `synth_*`'s options."""
        return f"{HIDE_ELEMENT_NAMES}; {_DROP_RAM_BYPASS}", ""

    def check_cell(self, name: str, cell: Cell) -> None:  # noqa: B027 - most need no check
        """Raise `CheckFailed` for a synthesised cell that could not be timed."""

    def relieve(self, netlist: Path) -> tuple[str, ...]:
        """Rewrite a netlist that nearly fills the chip at a slow clock. Gives nextpnr's options."""
        return ()

    def cell_models(self) -> str:
        """Verilog for every cell that a netlist may hold."""
        raise InputError(
            f"The {self.device}'s block RAM has no open model, so its netlist cannot be "
            "simulated. Choose an iCE40 board, or leave out --netlist."
        )

    def simulation_netlist(self, component: wiring.Component, name: str = "top") -> str:
        """Verilog of this chip's cells for a component, as in a build that fills the chip."""
        steps, options = self.synthesis_recipe(name)
        script = (
            f"read_rtlil in.il; {steps}\nsynth_{self.family} {options} -top {name}; "
            "rename -top top; write_json out.json"
        )
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "in.il").write_text(rtlil.convert(component, name=name, emit_src=False))
            (folder / "in.ys").write_text(script)
            run_tool("yosys", "-q", "in.ys", cwd=folder)
            self.relieve(folder / "out.json")
            # Icarus is faster on single nets that have one name each.
            writing = "read_json out.json; splitnets; opt_clean -purge; "
            writing += f"rename top {name}; write_verilog -noattr out.v"
            run_tool("yosys", "-q", "-p", writing, cwd=folder)
            return (folder / "out.v").read_text()

    # Place and route

    def commands(self, usual: Sequence[list[str]], clock: ClockPlan) -> Commands:
        """From Amaranth's. A fourth of those only prepares for the platform's own programmer."""
        yosys, nextpnr, pack = usual[:3]
        at = nextpnr.index(self.routed_option)
        place = nextpnr[:at] + nextpnr[at + 2 :]
        if clock.is_divided:  # synthesis may rename the net that `Shell` constrains
            place += ["--freq", str(clock.mhz)]
        return Commands(yosys, place, nextpnr[at : at + 2], pack)

    def unreported_fmax_mhz(self, folder: Path) -> float:
        """The limit that is set by paths that nextpnr leaves out, or takes to be too short."""
        return math.inf

    # The bitstream

    @abstractmethod
    def takes(self, header: bytes) -> bool:
        """Whether a file that starts so is a bitstream for this chip."""

    def with_flash_data(self, bitstream: bytes, data: bytes) -> bytes:
        """One file, from which `flash_data` gives back what belongs behind the bitstream.

        A programmer takes only the bitstream from such a file, so the data are in a comment.
        """
        (at, form), written = self.comment, data.rstrip(ERASED).hex()
        text = f"Flash data: {len(data)} bytes from {written}"
        return bitstream[:at] + form % text.encode() + bitstream[at:]

    def flash_data(self, content: bytes) -> bytes:
        found = _DATA_COMMENT.search(content)
        return bytes.fromhex(found[2].decode()).ljust(int(found[1]), ERASED) if found else b""

    def can_stop(self, platform: Any, clock: ClockPlan) -> bool:
        """Whether it can safely make such a clock several times, by `add_gated_clock`."""
        return False

    def add_gated_clock(
        self, m: Module, number: int, *, following: Value, level: Signal, clock: Signal
    ) -> None:
        """A flip-flop of the domain `reference`, and the global buffer from its `level`."""
        raise NotImplementedError

    def power(self, clock: ClockPlan, transitions: float, network_cycles: float) -> Power | None:
        """For so many millions of each a second. None where nothing is known."""
        return None


def stated_io_type(platform: Any, pin: str) -> str:
    """The `IO_TYPE` that a platform gives a pin of its UART or its LEDs, and otherwise 3.3 V."""
    for resource in platform.resources.values():
        if resource.name in ("uart", "led", "rgb_led"):
            lines = [getattr(part, "ios", [part])[0] for part in resource.ios]
            if any(pin in line.names for line in lines):
                return resource.attrs.get("IO_TYPE", "LVCMOS33")
    return "LVCMOS33"
