"""The boards that are known by name, and any other from its Amaranth platform class."""

import re
from typing import Any

from eigenliquid.boards.families.catalogue import chip_on
from eigenliquid.boards.plan.board import Board, import_platform
from eigenliquid.model.support.errors import InputError

_ICE40_LOADER = ("--board", "ice40_generic")
_COLORLIGHT = "amaranth_boards.colorlight_5a75b_r7_0:Colorlight_5A75B_R70Platform"
_COLORLIGHT_FACTS: dict[str, Any] = {
    "note": "Wire a 3.3 V serial adapter to J19: KEY+ receives and DATA_LED- sends.",
    "baud": 115_200,  # KEY+ is the button's line, and may have a capacitor
    "buffered_headers": True,
}
_BITSY_DFU = ("dfu-util", "-d", "1d50:6146")
_FOMU = {"loader": ("--board", "fomu"), "bootloader": "Plug it in again", "flash_start": 0x40000}

# By the name of a platform class. They also hold for classes that are derived from it.
_FLASHING: dict[str, dict[str, Any]] = {
    "FomuPVTPlatform": _FOMU,
    "FomuHackerPlatform": _FOMU,
    # Its bootloader takes 128 KiB into each of two zones, which lie side by side.
    "ICEBreakerBitsyPlatform": {
        "bootloader": "Hold its button down while you plug it in",
        "flash_start": 0x80000,
        "programmer": (*_BITSY_DFU, "-a", "0", "-R", "-D"),
        "weights_programmer": (*_BITSY_DFU, "-a", "1", "-D"),
    },
    "ICESugarPlatform": {"programmer": ("icesprog",)},
    "PicoIce": {"programmer": ("dfu-util", "-d", "1209:b1c0", "-a", "0", "-R", "-D")},
}

BOARDS = (
    Board(
        "icebreaker",
        "iCEBreaker",
        "amaranth_boards.icebreaker:ICEBreakerPlatform",
        _ICE40_LOADER,
        headers=(("pmod 0", "PMOD 1A"), ("pmod 1", "PMOD 1B"), ("pmod 2", "PMOD 2")),
        more_leds=tuple(
            (pin, f"snap-off LED {n}") for n, pin in enumerate(("26", "27", "25", "23", "21"), 1)
        ),
        buttons=("20", "19", "18"),
    ),
    Board(
        "hx8k",
        "iCE40-HX8K breakout",
        "amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform",
        _ICE40_LOADER,
    ),
    Board(
        "upduino",
        "UPduino v3",
        "amaranth_boards.upduino_v3:UpduinoV3Platform",
        (*_ICE40_LOADER, "--cable", "ft232"),
        uart=("2", "46"),
        note="Close the OSC jumper, and wire a 3.3 V serial adapter to the UART pins.",
    ),
    Board(
        "icesugar",
        "iCESugar",
        "amaranth_boards.icesugar:ICESugarPlatform",
        headers=tuple((f"pmod {number}", f"PMOD{number + 1}") for number in range(4)),
        **_FLASHING["ICESugarPlatform"],
    ),
    Board(
        "icebreaker-bitsy",
        "iCEBreaker-bitsy v1",
        "amaranth_boards.icebreaker_bitsy:ICEBreakerBitsyPlatform",
        uart=("47", "44"),
        note="Wire a 3.3 V serial adapter to the UART pins. 47 and 44 are marked 0 and 1.",
        **_FLASHING["ICEBreakerBitsyPlatform"],
    ),
    Board(
        "pico-ice",
        "pico-ice",
        "eigenliquid.boards.plan.platforms:PicoIce",
        uart=("21", "19"),  # the RP2040's own bridge, on 27 and 25, drops most of a long request
        note="Wire a 3.3 V serial adapter to the UART pins, on the Pmod that the RP2040 shares.",
        headers=(
            ("pmod 0", "the Pmod by the USB port"),
            ("pmod 1", "the Pmod by the LED"),
            ("pmod 2", "the RP2040's Pmod"),
        ),
        buttons=("27", "25"),
        **_FLASHING["PicoIce"],
    ),
    *(
        Board(
            f"ulx3s-{size}f",
            f"ULX3S {size}F",
            f"amaranth_boards.ulx3s:ULX3S_{size}F_Platform",
            ("--board", "ulx3s"),
            # The board may reboot unless wifi_gpio0 is high: L2 up to v3.0, F1 from v3.1.
            pull_ups=("L2", "F1"),
            # J1 starts with 3.3 V and ground, so a Pmod's pins count down towards GN0 and GP0.
            pmods=(("J1's Pmod at GN3-GN0", "C10 B10 A11 C11 B9 A9 A10 B11"),),
        )
        for size in (12, 25, 45, 85)
    ),
    *(
        Board(
            f"ecpix5{name}-{size}f",
            f"ECPIX-5 {title}{size}F",
            f"amaranth_boards.ecpix5:ECPIX5{size}Platform",
            ("--board", "ecpix5", *cable),
        )
        for name, title, cable in (("", "", ()), ("-r03", "r03 ", ("--cable", "ft4232")))
        for size in (45, 85)
    ),
    Board("colorlight-5a-75b", "Colorlight 5A-75B v7.0", _COLORLIGHT, **_COLORLIGHT_FACTS),
    # Of the pins that a build uses, only the button's and the LED's have moved.
    Board(
        "colorlight-5a-75b-v8",
        "Colorlight 5A-75B v8.0",
        _COLORLIGHT,
        uart=("R7", "T6"),
        **_COLORLIGHT_FACTS,
    ),
    *(
        Board(
            f"orangecrab-{size}f",
            f"OrangeCrab r0.2 {size}F",
            f"amaranth_boards.orangecrab_r0_2:OrangeCrabR0_2_{size}FPlatform",
            ("--board", "orangeCrab"),
            uart=("N17", "M18"),
            note="Wire a 3.3 V serial adapter to the UART pins. N17 and M18 are marked 0 and 1.",
            held_high=("V17",),  # wired to PROGRAMN, so a low level reloads the bootloader
            bootloader="Hold its button down while you plug it in",
        )
        for size in (25, 85)
    ),
    *(
        Board(
            f"tang-nano-{size}k",
            f"Tang Nano {size}K",
            f"eigenliquid.boards.plan.platforms:TangNano{size}k",
            ("--board", f"tangnano{size}k"),
            headers=(("header 0", "header"),),
            low_voltage=tuple(map(str, low_voltage)),
        )
        for size, low_voltage in ((9, (3, 4, *range(79, 87))), (20, ()))
    ),
)


def find_board(board: str | Board) -> Board:
    """The board of a listed name, or of an import path such as `package.module:Platform`."""
    if isinstance(board, Board):
        return board
    for known in BOARDS:
        if known.name == board.strip().lower():
            return known
    if not re.fullmatch(r"\w+([.:]\w+)+", board):
        raise InputError(
            f"Unknown board {board!r}. Choose from {', '.join(known.name for known in BOARDS)}, "
            "or give an Amaranth platform class as module:Class."
        )
    platform = import_platform(board)
    facts: dict[str, Any] = {"loader": chip_on(platform).loader}
    for known in BOARDS:
        if import_platform(known.platform_path) is platform:
            return known
    for ancestor in platform.__mro__:
        facts |= _FLASHING.get(ancestor.__name__, {})
    return Board(platform.__name__.lower(), platform.__name__, board, **facts)
