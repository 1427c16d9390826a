"""Amaranth platforms for boards that amaranth-boards lacks, or describes wrongly."""

from amaranth.build import Attrs, Clock, Connector, Pins, Resource
from amaranth.vendor import GowinPlatform, SiliconBluePlatform
from amaranth_boards.resources import LEDResources, RGBLEDResource, SPIFlashResources, UARTResource

_3V3, _1V8 = Attrs(IO_TYPE="LVCMOS33"), Attrs(IO_TYPE="LVCMOS18")
_ICE40 = Attrs(IO_STANDARD="SB_LVCMOS")
_NANO_FLASH = SPIFlashResources(0, cs_n="60", clk="59", copi="61", cipo="62", attrs=_3V3)

# Header pins of 3.3 V that have no other use unless a display is plugged in. Their names are
# their numbers on the package.
_9K_HEADER = "25 26 27 28 29 30 33 34 40 35 41 42"
_20K_HEADER = "27 28 29 30 31 41 42 48"


class TangNano9k(GowinPlatform):
    part, family, default_clk = "GW1NR-LV9QN88PC6/I5", "GW1NR-9C", "clk27"
    resources = (
        Resource("clk27", 0, Pins("52", dir="i"), Clock(27e6), _3V3),
        UARTResource(0, rx="18", tx="17", attrs=_3V3),
        *LEDResources(pins="10 11 13 14 15 16", invert=True, attrs=_1V8),
        *_NANO_FLASH,
    )
    connectors = (Connector("header", 0, {pin: pin for pin in _9K_HEADER.split()}),)


class TangNano20k(GowinPlatform):
    part, family, default_clk = "GW2AR-LV18QN88C8/I7", "GW2AR-18C", "clk27"
    resources = (
        Resource("clk27", 0, Pins("4", dir="i"), Clock(27e6), _3V3),
        UARTResource(0, rx="70", tx="69", attrs=_3V3),
        *LEDResources(pins="15 16 17 18 19 20", invert=True, attrs=_3V3),
        *_NANO_FLASH,
    )
    connectors = (Connector("header", 0, {pin: pin for pin in _20K_HEADER.split()}),)


class PicoIce(SiliconBluePlatform):
    device, package, default_clk = "iCE40UP5K", "SG48", "clk12"
    resources = (
        Resource("clk12", 0, Pins("35", dir="i"), Clock(12e6), _ICE40),  # from the RP2040
        RGBLEDResource(0, r="41", g="39", b="40", invert=True, attrs=_ICE40),
        *SPIFlashResources(0, cs_n="16", clk="15", copi="14", cipo="17", attrs=_ICE40),
    )
    connectors = (
        Connector("pmod", 0, "4 2 47 45 - - 3 48 46 44 - -"),
        Connector("pmod", 1, "43 38 34 31 - - 42 36 32 28 - -"),
        Connector("pmod", 2, "27 25 21 19 - - 26 23 20 18 - -"),
    )
