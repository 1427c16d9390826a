"""A picture of how a sensor and the outputs are wired to a board, as SVG."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.pinout import describe, leds, pmod_of
from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.model.contract.sensors import SensorSetup

# In pixels. The font has one width, so that a text's length is known.
_FONT, _LETTER, _ROW, _PAD, _WIRE = 14, 8.5, 26, 14, 90
_LONGEST_NAME = 40  # characters
_INK, _SIGNAL, _SUPPLY, _LIGHT = "#222", "#1f6fb5", "#c62828", "#f9a825"
_SENSOR_FILL, _BOARD_FILL = "#fdf3dc", "#e6f2e6"
_GROUND = "ground", 5, _INK  # with its place on a Pmod
_SUPPLIES = ("GND", *_GROUND), ("VCC", "3.3 V", 6, _SUPPLY)
_TIED = re.compile(r"Tie (\S+) to ground")  # as a sensor's note says it


class _Wire(NamedTuple):
    name: str  # of its far end
    place: str  # on the board
    direction: str = ""  # seen from the FPGA: "i", "o" or "io"
    colour: str = _SIGNAL
    is_led: bool = False  # on the board, so there is nothing to connect


def picture_name(board: Board) -> str:
    return f"{board.name}-wiring.svg"


def standalone_picture(plan: Standalone) -> str:
    pinout = plan.pinout
    others = [(output.name, pin, "o") for output, pin in pinout.outputs.items()]
    others += [(f"{teach.name}, held low", pin, "i") for teach, pin in pinout.teach.items()]
    return wiring_picture(plan.board, plan.setup, pinout.sensor, plan.uart_pins or {}, others)


def wiring_picture(
    board: Board,
    setup: SensorSetup,
    sensor_pins: Mapping[str, str],
    uart_pins: Mapping[str, str],
    others: Iterable[tuple[str, str, str]] = (),
) -> str:
    """`others` has the name, the package pin and the direction of each further pin."""
    left = [
        _Wire(name, describe(board, pin), setup.pins[name].direction)
        for name, pin in sensor_pins.items()
    ]
    pmod, tied = pmod_of(board, sensor_pins.values()), _TIED.findall(setup.sensor.note)
    for name, supply, position, colour in (*((name, *_GROUND) for name in tied), *_SUPPLIES):
        left.append(_Wire(name, f"{supply} ({pmod}, {position})" if pmod else supply, "", colour))

    right = [
        _Wire(name, describe(board, pin), direction, is_led=pin in leds(board))
        for name, pin, direction in others
    ]
    notes = [setup.sensor.note, "A pin's number is that of the FPGA's package."]
    notes += ["A dot is an LED on the board."] * any(wire.is_led for wire in right)
    if uart_pins and board.uart:
        for name, pin in uart_pins.items():
            far, direction = ("TX", "i") if name == "rx" else ("RX", "o")
            right.append(_Wire(f"{far} of a 3.3 V serial adapter", describe(board, pin), direction))
        right.append(_Wire("GND of the adapter", "ground", "", _INK))
    if uart_pins and (board.note or not board.uart):
        notes.append(board.note or "The UART is the board's own serial port, and needs no wire.")
    return _drawn(setup.sensor.title, board.title, left, right, [note for note in notes if note])


def _drawn(
    sensor: str, board: str, left: Sequence[_Wire], right: Sequence[_Wire], notes: Sequence[str]
) -> str:
    sensor_edge = _PAD + _width(map(_short, [sensor, *(wire.name for wire in left)])) + 2 * _PAD
    near = sensor_edge + _WIRE
    places = (_width(wire.place for wire in side) for side in (left, right))
    far = near + max(sum(places) + 3 * _PAD, _width([board])) + 2 * _PAD
    width = far + _WIRE + _width(_short(wire.name) for wire in right) + 2 * _PAD
    bottom = _row(max(len(left), len(right)))
    lines = [line for note in notes for line in textwrap.wrap(note, int(width / _LETTER) - 4)]
    height = bottom + _ROW * (len(lines) + 1)

    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg")
    _set(svg, viewBox=f"0 0 {width} {height}", width=width, height=height)
    _set(svg, font_family="DejaVu Sans Mono, Menlo, Consolas, monospace", font_size=_FONT)
    _add(svg, "title").text = _printable(f"How to wire the {sensor} to the {board}")
    _add(svg, "rect", width=width, height=height, fill="white")
    for title, start, end, last, fill in (
        (sensor, _PAD, sensor_edge, _row(len(left)), _SENSOR_FILL),
        (board, near, far, bottom, _BOARD_FILL),
    ):
        box = _add(svg, "rect", x=start, y=_PAD, width=end - start, height=last - _PAD)
        _set(box, rx=6, fill=fill, stroke=_INK)
        _set(_text(svg, _short(title), (start + end) // 2, _PAD + 20, "middle"), font_weight="bold")
    for y, wire in zip(map(_row, range(len(left))), left, strict=True):
        _text(svg, _short(wire.name), sensor_edge - _PAD, y, "end")
        _text(svg, wire.place, near + _PAD, y, "start")
        _draw_wire(svg, wire, near, sensor_edge, y)
    for y, wire in zip(map(_row, range(len(right))), right, strict=True):
        _text(svg, wire.place, far - _PAD, y, "end")
        if wire.is_led:
            _add(svg, "circle", cx=far, cy=y, r=6, fill=_LIGHT, stroke=_INK)
        else:
            _draw_wire(svg, wire, far, far + _WIRE, y)
        _text(svg, _short(wire.name), far + _PAD + (0 if wire.is_led else _WIRE), y, "start")
    for number, line in enumerate(lines, 1):
        _text(svg, line, _PAD, bottom + number * _ROW, "start")
    return ElementTree.tostring(svg, encoding="unicode") + "\n"


def _draw_wire(svg: ElementTree.Element, wire: _Wire, board: int, other: int, y: int) -> None:
    """With an arrowhead at each end that receives."""
    _add(svg, "line", x1=board, x2=other, y1=y, y2=y, stroke=wire.colour, stroke_width=2)
    for letter, tip, tail in (("i", board, other), ("o", other, board)):
        if letter in wire.direction:
            back = tip + (11 if tail > tip else -11)
            points = f"{tip},{y} {back},{y - 5} {back},{y + 5}"
            _add(svg, "polygon", points=points, fill=wire.colour)


def _row(number: int) -> int:
    return _PAD + _ROW * (number + 2)


def _text(svg: ElementTree.Element, text: str, x: int, y: int, anchor: str) -> ElementTree.Element:
    element = _add(svg, "text", x=x, y=y + _FONT // 3, text_anchor=anchor, fill=_INK)
    element.text = _printable(text)
    return element


def _add(svg: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    _set(element := ElementTree.SubElement(svg, tag), **attributes)
    return element


def _set(element: ElementTree.Element, **attributes: object) -> None:
    element.attrib |= {name.replace("_", "-"): str(value) for name, value in attributes.items()}


def _printable(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _width(texts: Iterable[str]) -> int:
    """Of the longest. An East Asian letter takes two places."""
    places = (sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text) for text in texts)
    return round(_LETTER * max(places, default=0))
