"""Which package pins a sensor and the outputs get, by default and as the user moves them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from amaranth.build import DiffPairs, Subsignal

from eigenliquid.boards.plan.board import PACKAGE_PIN, Board
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.outputs import (
    ERROR,
    Output,
    TeachPin,
    class_outputs,
    coded_outputs,
    teach_pins,
)
from eigenliquid.model.contract.sensors import SensorPin
from eigenliquid.model.support.errors import InputError

_UART = ("rx", "tx")
_PMOD_POSITIONS = ("1", "2", "3", "4", "7", "8", "9", "10")
_COLOURS = {"r": "red", "g": "green", "b": "blue"}


class _Place(NamedTuple):
    """A pin that a user can reach."""

    text: str
    active_low: bool = False


class _Header(NamedTuple):
    name: str
    pins: dict[str, str]  # by position
    is_pmod: bool


@dataclass(frozen=True)
class Pinout:
    """Package pins."""

    sensor: dict[str, str]
    outputs: dict[Output, str]
    teach: dict[TeachPin, str] = field(default_factory=dict)

    @property
    def is_coded(self) -> bool:
        return any(output.kind == "code" for output in self.outputs)


def with_moves(board: Board, moves: Mapping[str, str]) -> tuple[Board, dict[str, str]]:
    """The board with its UART where `moves` puts it, and the other moves as the tools spell them.

    A pin that the board cannot give is refused.
    """
    pins = {name: str(pin).strip().upper() for name, pin in moves.items()}
    for name, pin in pins.items():
        if not PACKAGE_PIN.fullmatch(pin):
            raise InputError(f"{name!r} needs a package pin, such as 4 or N17, not {pin!r}.")
        board.check_free(pin)
    if pins.keys() & _UART:
        uart = _uart_pins(board)
        board = board.with_uart(*(pins.pop(name, uart.get(name, "")) for name in _UART))
    return board, pins


def sensor_pins(
    board: Board, pins: Mapping[str, SensorPin], moves: Mapping[str, str]
) -> dict[str, str]:
    """Unless moved, a sensor's pins are at their positions on the first Pmod that is wholly free.

    With no such Pmod, they are free pins of the first header that has enough.
    """
    _refuse_unknown(moves, pins)
    free, rows = _free_pins(board), []
    for header in _headers(board):
        if not header.is_pmod:
            rows.append(dict(enumerate((p for p in header.pins.values() if p in free), 1)))
        elif all(pin in free for pin in header.pins.values()):
            rows.append({int(position): pin for position, pin in header.pins.items()})
    wanted = {name: pin.pmod for name, pin in pins.items() if name not in moves}
    row = next((row for row in rows if row.keys() >= set(wanted.values())), {})
    if wanted and not row:
        options = " ".join(f"--pin {name}=PIN" for name in pins)
        raise InputError(f"The {board.title} has no header for a sensor. Give {options}.")
    chosen = {name: moves.get(name) or row[wanted[name]] for name in pins}
    _refuse_shared(chosen | _uart_pins(board))
    return chosen


def pinout(
    board: Board,
    design: Design,
    capacity: Capacity,
    pins: Mapping[str, SensorPin],
    moves: Mapping[str, str],
) -> Pinout:
    """Outputs take the LEDs, and then header pins. If those run short, classes are coded.

    Moving a pin of the code also asks for it. A teach pin exists only if it is given a place.
    """
    moves = dict(moves)
    own = {name: moves.pop(name) for name in pins if name in moves}
    sensor, fixed = sensor_pins(board, pins, own), {*pins, *_UART, ERROR.name}
    direct = [ERROR, *class_outputs(design, capacity, fixed)]
    coded = [ERROR, *coded_outputs(design, capacity, fixed)]
    inputs = teach_pins(design)
    _refuse_unknown(
        moves,
        [*pins, *_UART, *(each.name for each in direct + coded), *(each.name for each in inputs)],
    )
    teach = {each: moves[each.name] for each in inputs if each.name in moves}
    moved = moves.keys() - {each.name for each in teach}

    taken = {*sensor.values(), *_uart_pins(board).values(), *moves.values()}
    for header in _headers(board):  # a Pmod may drive the other pins of its connector
        if header.is_pmod and set(sensor.values()) & set(header.pins.values()):
            taken.update(header.pins.values())
    places = _places(board)
    free = [pin for pin in places if pin not in taken]
    choices = [each for each in (direct, coded) if moved <= {output.name for output in each}]
    if not choices:
        raise InputError("Give pins either to classes, or to their code and its strobe.")
    for outputs in choices:
        unplaced = [output.name for output in outputs if output.name not in moves]
        if len(unplaced) <= len(free):
            defaults = iter(free)
            chosen = {output: moves.get(output.name) or next(defaults) for output in outputs}
            _refuse_shared(sensor | _uart_pins(board) | moves)
            wired = {_wired(output, pin, places): pin for output, pin in chosen.items()}
            return Pinout(sensor, wired, teach)
    raise InputError(
        f"The {board.title} has {len(free)} pins left for {len(unplaced)} outputs. "
        f"Give --pin NAME=PIN for more of {', '.join(map(repr, unplaced))}."
    )


def describe(board: Board, pin: str) -> str:
    """A pin, with where the user finds it."""
    place = (_header_pins(board) | leds(board)).get(pin)
    return f"pin {pin} ({place.text})" if place else f"pin {pin}"


def pmod_of(board: Board, pins: Iterable[str]) -> str | None:
    """The name of the Pmod that has all of these pins."""
    wanted = set(pins)
    pmods = (header for header in _headers(board) if header.is_pmod)
    return next((pmod.name for pmod in pmods if wanted <= set(pmod.pins.values())), None)


def _wired(output: Output, pin: str, places: Mapping[str, _Place]) -> Output:
    return replace(output, active_low=pin in places and places[pin].active_low)


def _uart_pins(board: Board) -> dict[str, str]:
    return board.named_uart_pins if board.has_uart else {}


def _refuse_unknown(moves: Mapping[str, str], names: Iterable[str]) -> None:
    names = list(dict.fromkeys(names))
    for name in moves:
        if name not in names:
            raise InputError(
                f"There is no pin {name!r}. Choose from {', '.join(map(repr, names))}."
            )


def _refuse_shared(pins: Mapping[str, str]) -> None:
    owners: dict[str, str] = {}
    for name, pin in pins.items():
        if owners.setdefault(pin, name) != name:
            raise InputError(f"{owners[pin]!r} and {name!r} are both on pin {pin}. Move one.")


def _places(board: Board) -> dict[str, _Place]:
    """In the order in which outputs take them."""
    return leds(board) | _free_pins(board)


@cache
def leds(board: Board) -> dict[str, _Place]:
    """The plain LEDs, and then the colours of each RGB LED, red first."""
    if board.buffered_headers:  # and on the Colorlight, the LED is the UART's
        return {}
    plain: dict[str, _Place] = {}
    coloured: dict[str, _Place] = {}

    def place(text: str, line: Any) -> dict[str, _Place]:
        return {line.names[0]: _Place(text + ", lit when low" * line.invert, line.invert)}

    for resource in board.platform().resources.values():
        if resource.name == "led":
            plain |= place(f"LED {resource.number}", resource.ios[0])
        elif resource.name == "rgb_led":
            for part in resource.ios:
                coloured |= place(f"RGB LED {resource.number}, {_COLOURS[part.name]}", part.ios[0])
    plain |= {pin: _Place(text) for pin, text in board.more_leds}
    return {pin: at for pin, at in plain.items() if pin not in coloured} | coloured


@cache
def _free_pins(board: Board) -> dict[str, _Place]:
    """The header pins that nothing else on the board uses."""
    used = {*leds(board), *board.buttons, *board.pull_ups, *board.held_high, *(board.uart or ())}
    for resource in board.platform().resources.values():
        if "gpio" not in resource.name:
            used |= {pin for line in _lines(resource) for pin in line.names}
    return {pin: place for pin, place in _header_pins(board).items() if pin not in used}


@cache
def _header_pins(board: Board) -> dict[str, _Place]:
    """One on a Pmod is described by that."""
    places: dict[str, _Place] = {}
    for header in _headers(board):
        for position, pin in header.pins.items():
            is_marked = position == pin and not header.is_pmod
            places.setdefault(pin, _Place(header.name + f", {position}" * (not is_marked)))
    return places


@cache
def _headers(board: Board) -> list[_Header]:
    """The Pmods, and then the other connectors."""
    if board.buffered_headers:
        return []
    headers = [
        _Header(name, dict(zip(_PMOD_POSITIONS, pins.split(), strict=True)), True)
        for name, pins in board.pmods
    ]
    connectors = board.platform().connectors.values()
    aliases = dict(pair for connector in connectors for pair in connector)  # as "edge_0:4"
    for connector in connectors:
        name = f"{connector.name} {connector.number}"
        pins = {position: aliases.get(pin, pin) for position, pin in connector.mapping.items()}
        is_pmod = connector.name == "pmod" and all(map(str.isdigit, pins))
        headers.append(_Header(dict(board.headers).get(name, name), pins, is_pmod))
    return sorted(headers, key=lambda header: not header.is_pmod)


def _lines(part: Any) -> Iterator[Any]:
    for line in part.ios:
        if isinstance(line, Subsignal):
            yield from _lines(line)
        else:
            yield from (line.p, line.n) if isinstance(line, DiffPairs) else (line,)
