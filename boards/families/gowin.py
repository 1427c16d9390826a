"""Gowin's LittleBee and Arora, through Apicula."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from amaranth.build import Attrs

from eigenliquid.boards.families.base import (
    Cell,
    Chip,
    Commands,
    RamMode,
    Resources,
    stated_io_type,
)
from eigenliquid.boards.families.clocks import ClockPlan
from eigenliquid.boards.families.delays import Delays
from eigenliquid.boards.families.ecp5 import Ecp5
from eigenliquid.model.support.errors import CheckFailed

_NEXTPNR = "nextpnr-himbaechel-gowin"

# The open tools know no delay for a multiplier. This is an allowance, and no data sheet's figure.
MULTIPLIER_PS = 15_000

# Gowin has withdrawn byte enables from its manual, and two full ports from the GW1NR-9's data
# sheet. Yosys uses both, so it is first offered a RAM with one port each way and whole words.
_USE_PLAIN_RAM = """
write_file plain_ram.txt <<END
ram block $__PLAIN_RAM_ {
    abits 14; widths 1 2 4 9 18 36 global; cost 128; init no_undef;
    port sr "R" { clock posedge; clken; }
    port sw "W" { clock posedge; }
}
END
write_file plain_ram.v <<END
module \\$__PLAIN_RAM_ (...);
    parameter INIT = 0;
    parameter WIDTH = 18;
    input PORT_R_CLK, PORT_R_CLK_EN, PORT_W_CLK, PORT_W_WR_EN;
    input [13:0] PORT_R_ADDR, PORT_W_ADDR;
    input [WIDTH-1:0] PORT_W_WR_DATA;
    output [WIDTH-1:0] PORT_R_RD_DATA;
    \\$__GOWIN_SDP_ #(.INIT(INIT), .PORT_R_WIDTH(WIDTH), .PORT_W_WIDTH(WIDTH)) _TECHMAP_REPLACE_ (
        .PORT_R_CLK(PORT_R_CLK), .PORT_R_CLK_EN(PORT_R_CLK_EN), .PORT_R_ADDR(PORT_R_ADDR),
        .PORT_R_RD_DATA(PORT_R_RD_DATA), .PORT_R_RD_SRST(1'b0), .PORT_R_RD_ARST(1'b0),
        .PORT_W_CLK(PORT_W_CLK), .PORT_W_CLK_EN(1'b1), .PORT_W_ADDR(PORT_W_ADDR),
        .PORT_W_WR_DATA(PORT_W_WR_DATA), .PORT_W_WR_EN(PORT_W_WR_EN), .PORT_W_WR_BE(4'b1111)
    );
endmodule
END
memory_libmap -lib plain_ram.txt a:ram_style=block a:no_rw_check; techmap -map plain_ram.v
"""


@dataclass(frozen=True)
class Gowin(Chip):
    """It runs straight from the board's crystal, since nextpnr checks no PLL's settings."""

    _: KW_ONLY
    die: str  # Apicula's name for it
    idcode: int
    bitstream_room: int = 0x100000

    family = "gowin"
    tools = ("yosys", _NEXTPNR, "gowin_pack")
    clock_dividers = (1,)  # nextpnr gives a counter's output no global net

    ram_modes = tuple(
        RamMode(width, 16384 >> at, width) for at, width in enumerate((1, 2, 4, 9, 18, 36))
    )
    ram_worth = 256
    cell_costs = Ecp5.cell_costs  # its logic is much alike

    netlist = "top.syn.json"
    ram_cells = ("SDPB", "SDPX9B")
    multiplier_cells = ("MULT9X9", "MULT18X18", "MULT36X36")
    utilisation = ("LUT4", "BSRAM", r"MULT\d+X\d+")
    routed_option = "--write"
    timing_options = ("--sdf", "top.sdf")
    suffix = ".fs"
    comment = 0, b"//%s\n"
    data_loader = ("--external-flash",)  # a GW1N has its bitstream in a flash of its own

    def is_on(self, platform: type) -> bool:
        return getattr(platform, "family", None) == self.device

    def pin_attributes(self, platform: Any, pin: str) -> Attrs:
        return Attrs(IO_TYPE=stated_io_type(platform, pin), PULL_MODE="UP")

    def synthesis_recipe(self, top: str = "top") -> tuple[str, str]:
        options = f"-family {self.device[:4].lower()}"
        coarse = f"synth_gowin {options} -top {top} -run :map_ram"
        steps = super().synthesis_recipe()[0], coarse, _USE_PLAIN_RAM
        return "\n".join(steps), f"{options} -run map_ram:"

    def check_cell(self, name: str, cell: Cell) -> None:
        if cell["type"] in ("DPB", "DPX9B"):
            raise CheckFailed(f"Synthesis gave the RAM {name} two full ports, which may not work.")

    def commands(self, usual: Sequence[list[str]], clock: ClockPlan) -> Commands:
        """Amaranth calls an older nextpnr."""
        yosys, old, _ = usual
        place = [_NEXTPNR, "--quiet", "--log", "top.tim", "--json", self.netlist]
        place += ["--device", old[old.index("--device") + 1], "--freq", str(clock.mhz)]
        place += ["--vopt", f"family={self.die}", "--vopt", "cst=top.cst"]
        pack = ["gowin_pack", "-d", self.die, "--mspi_as_gpio", "-o", "top.fs", "top.pnr.json"]
        return Commands(yosys, place, [self.routed_option, "top.pnr.json"], pack)

    def unreported_fmax_mhz(self, folder: Path) -> float:
        delays = Delays((folder / "top.sdf").read_text())
        delays.bridge(self.multiplier_cells, MULTIPLIER_PS)
        return 1e6 / delays.slowest()

    def takes(self, header: bytes) -> bool:
        """The file spells its bits out, a command to a line. Command 6 checks the chip's ID."""
        return f"\n{6 << 56 | self.idcode:064b}".encode() in header


CHIPS = (
    Gowin("GW1NR-9C", Resources(8640, 26, 20), 27, die="GW1N-9C", idcode=0x1100481B),
    Gowin("GW2AR-18C", Resources(20736, 46, 48), 27, die="GW2A-18C", idcode=0x0000081B),
)
