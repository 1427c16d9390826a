"""The bitstream that `record` reads: a sensor and a UART, with no model."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from eigenliquid.boards.building.build_report import table
from eigenliquid.boards.building.flow import Flow, Routed, placer_seeds
from eigenliquid.boards.building.wiring_picture import wiring_picture
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.clocks import listening_clocks, suited_clocks, uart_divisor
from eigenliquid.boards.plan.pinout import describe, sensor_pins, with_moves
from eigenliquid.boards.plan.target import Target
from eigenliquid.hw.tops.recorder import RecorderTop
from eigenliquid.model.contract.protocol import BAUD, USUAL_BAUDS
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.support.atomic import check_output_folder, write_outputs
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import Reported

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RecorderReport(Reported):
    board: Board
    setup: SensorSetup
    bitstream: Path
    wiring: Path
    pins: dict[str, str]
    baud: int
    clock_mhz: float
    routed: Routed

    json_keys = (
        *("board=board.name", "bitstream", "sensor=setup.sensor.name", "rate=setup.rate", "pins"),
        *("baud", "wiring", "clock_mhz", "fmax_mhz=routed.fmax_mhz", "*routed.used"),
    )

    def text(self) -> str:
        """The report for a person."""
        sensor, baud = self.setup.sensor, f" --baud {self.baud}" * (self.baud not in USUAL_BAUDS)
        lines = [
            f"{sensor.title}, {self.setup.rate:,g} readings a second",
            *(f"{name}: {describe(self.board, pin)}" for name, pin in self.pins.items()),
            *filter(None, [sensor.note, self.setup.scale, self.board.note]),
        ]
        then = f"Flash it, and run `eigenliquid record --port PORT{baud} -o DIR --class NAME`."
        return table(
            {
                "Recorder": self.bitstream,
                "Sensor": "\n".join(lines),
                "Wiring": self.wiring,
                "Next": then,
            }
        )


def build_recorder(
    setup: SensorSetup, target: Target, folder: Path, seed: int | None = None
) -> RecorderReport:
    """Write the bitstream into `folder`. It runs from the slowest clock that serves."""
    if target.lanes or target.spare or target.internal_clock or target.clock_mhz:
        raise InputError("A recorder has no core, and chooses its own clock.")
    board, moves = with_moves(target.board, target.pins)
    baud, seeds = target.baud or BAUD, placer_seeds(seed)
    of_sensor = sensor_pins(board, setup.pins, moves)
    wired = of_sensor | board.named_uart_pins
    clocks = suited_clocks(listening_clocks(board, None, internal=False), setup, baud)
    clock = min(clocks, key=lambda clock: (clock.uses_pll, clock.mhz))
    name = f"{board.name}-recorder{board.chip.suffix}"
    picture = f"{board.name}-recorder-wiring.svg"
    check_output_folder(folder, [name, picture])

    top = RecorderTop(setup, clock.mhz * 1e6, divisor=uart_divisor(clock, baud))
    _log.info("With no model, this builds a recorder for the %s.", board.title)
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        flow = Flow(top, wired, board, clock, Path(scratch))
        flow.synthesise()
        routed = flow.meet_timing(seeds)
        bitstream = flow.pack()
    drawn = wiring_picture(board, setup, of_sensor, board.named_uart_pins)
    path, wiring = write_outputs(folder, {name: bitstream, picture: drawn})
    return RecorderReport(
        board=board,
        setup=setup,
        bitstream=path,
        wiring=wiring,
        pins=wired,
        baud=baud,
        clock_mhz=clock.mhz,
        routed=routed,
    )
