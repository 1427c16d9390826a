"""`eigenliquid emulate`."""

import logging
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.board_options import target_options

if TYPE_CHECKING:
    from eigenliquid.boards import Target

_log = logging.getLogger(__name__)


@click.command("emulate")
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--board", metavar="BOARD", help="Use the lanes that `build` picks for this board.")
@target_options("lanes", "spare")
@click.option(
    "--sensor",
    "hearing",
    type=(str, str),
    metavar="NAME RECORDING",
    help="Be a standalone board, whose sensor hears this recording over and over.",
)
@click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="NAME",
    help="With --sensor, plant a fault: dead-sensor, wrong-identity, stuck-registers, slow-sensor, "
    "erased-flash, dead-flash, cut-rx, stuck-pin or bridged-pins. May be repeated.",
)
@click.option(
    "--sim",
    type=click.Choice(["native", "cxxrtl", "amaranth"]),
    help="The simulator. Default: native where there is a C++ compiler. cxxrtl is another "
    "name for native.",
)
@click.option("--pty", is_flag=True, help="Serve a pseudo-terminal, not a socket.")
@click.option(
    "--tcp-port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1. Default: any that is free.",
)
def command(
    model: Path,
    board: str | None,
    target: "Target",
    hearing: tuple[str, str] | None,
    faults: tuple[str, ...],
    sim: str | None,
    pty: bool,
    tcp_port: int,
) -> None:
    """Run MODEL's gateware as a virtual board, until interrupted.

    The first line printed is the port to give to `predict`, `load` and `selftest`, and with
    --sensor to `view` and `record`.
    """
    if faults and not hearing:
        raise InputError("--fault needs a --sensor.")
    if hearing and sim == "amaranth":
        raise InputError("A sensor's model is Verilog, so it needs the native simulator.")
    # A shell starts background jobs with SIGINT ignored, so it needs a handler too.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from eigenliquid.cosim import VirtualBoard
        from eigenliquid.cosim.sensors.recording import endless_stream
        from eigenliquid.model.estimators.model_file import load_model

        stored = load_model(model)
        if hearing:
            plan = replace(target, sensor=hearing[0]).standalone(stored)
            words = endless_stream(stored, hearing[1])
            virtual = VirtualBoard.listening(plan, words, faults=faults, pty=pty, tcp_port=tcp_port)
        else:
            design = stored.design
            capacity = target.capacity(design, None if board else target.lanes or 1)
            virtual = VirtualBoard(design, capacity, simulator=sim, pty=pty, tcp_port=tcp_port)
        with virtual:
            click.echo(virtual.port)
            _log.info("Serving %s in %s. Press Ctrl-C to stop.", model, virtual.simulator)
            virtual.wait()
