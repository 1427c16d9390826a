"""Lattice's ECP5."""

from collections.abc import Mapping
from typing import Any, ClassVar

from amaranth import Instance, Module, Signal, Value
from amaranth.build import Attrs
from amaranth.lib import io

from eigenliquid.boards.families.base import Chip, RamMode, Resources, stated_io_type
from eigenliquid.boards.families.clocks import ClockPlan, PllRanges

_PLL = PllRanges(comparison=(10, 400), vco=(400, 800), slowest=10, output_dividers=range(2, 81))

# CSSPIN, MOSI and MISO in each package. Some platform classes swap the last two.
_FLASH_PINS = {
    "BG256": ("N8", "T8", "T7"),
    "MG285": ("U17", "U18", "T18"),
    "BG381": ("R2", "W2", "V2"),
    "BG554": ("AA2", "AE2", "AD2"),
    "BG756": ("AJ3", "AK2", "AJ2"),
}


class Ecp5(Chip):
    """nextpnr times its multipliers itself."""

    family = "ecp5"
    tools = ("yosys", "nextpnr-ecp5", "ecppack")

    ram_modes = tuple(
        RamMode(width, 16384 >> at, min(width, 9)) for at, width in enumerate((1, 2, 4, 9, 18, 36))
    )
    ram_worth = 256
    cell_costs: ClassVar[Mapping[str, float]] = {
        "fixed": 531.17,
        "lanes": 523.99,
        "inputs": 2.37,
        "lane_inputs": 5.22,
        "columns": 12.64,
        "result_bits": 4.6,
        "argmax_bits": 7.39,
        "accumulator_bits": 3.72,
        "series_bits": 2.45,
        "register_bits": 4.54,
        "multiplexer_bits": 0.34,
        "bypass": 0,  # within the fit's error
        "standalone": -450,
        "link": 810,
    }

    ram_cells = ("DP16KD", "PDPW16KD")
    multiplier_cells = ("MULT18X18D",)
    utilisation = ("TRELLIS_COMB", "DP16KD", "MULT18X18D")
    routed_option = "--textcfg"
    suffix = ".bit"
    comment = 2, b"%s\0"

    def pll_clocks(self, reference_mhz: float) -> list[ClockPlan]:
        return _PLL.plans(reference_mhz)

    def add_pll(
        self, m: Module, platform: Any, plan: ClockPlan, pad: Any, clock: Signal, locked: Signal
    ) -> None:
        m.submodules.oscillator = reference = io.Buffer("i", pad)
        # CLKOP only closes the loop, which leaves CLKOS free to be any fraction of the VCO.
        feedback = Signal()
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKI_DIV=plan.divide_in,
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=plan.multiply,
            p_CLKOP_CPHASE=plan.multiply - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=plan.divide_out,
            p_CLKOS_CPHASE=plan.divide_out - 1,
            i_CLKI=reference.i,
            i_CLKFB=feedback,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )

    def pin_attributes(self, platform: Any, pin: str) -> Attrs:
        return Attrs(IO_TYPE=stated_io_type(platform, pin), PULLMODE="UP")

    def flash_pins(self, platform: Any) -> tuple[str, ...]:
        has_flash = any(name.startswith("spi_flash") for name, _ in platform.resources)
        if not (has_flash and platform.package in _FLASH_PINS):
            return ()
        select, *data = _FLASH_PINS[platform.package]
        return select, "", *data

    def add_flash_clock(self, m: Module, clock: Value) -> None:
        m.submodules.flash_clock = Instance("USRMCLK", i_USRMCLKI=clock, i_USRMCLKTS=0)

    def takes(self, header: bytes) -> bool:
        return f"Part: {self.device}".encode() in header


CHIPS = (
    Ecp5("LFE5U-12F", Resources(12144, 32, 28), 80, bitstream_room=0x100000),
    *(
        Ecp5(f"LFE5{series}-{size}F", resources, 80, bitstream_room=room)
        for series in ("U", "UM", "UM5G")
        for size, resources, room in (
            (25, Resources(24288, 56, 28), 0x100000),
            (45, Resources(43848, 108, 72), 0x180000),
            (85, Resources(83640, 208, 156), 0x280000),
        )
    ),
)
