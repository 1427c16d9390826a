"""`VirtualBoard`: serves a simulated board top from a thread."""

import logging
import selectors
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Self

from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.cosim.compilation import find_compiler
from eigenliquid.cosim.simulators.catalogue import OTHER_NAMES
from eigenliquid.cosim.virtual_board.bridge import Bridge
from eigenliquid.cosim.virtual_board.listening import ListeningPins
from eigenliquid.cosim.virtual_board.pins import Child, CompiledPins, InterpretedPins, Pins
from eigenliquid.cosim.virtual_board.ports import SocketPort, TerminalPort
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)

_SIMULATORS: dict[str, Callable[[Capacity, Design], Pins]] = {
    "native": CompiledPins.keeping,
    "amaranth": InterpretedPins,
}
_NAP_SECONDS = 0.1  # between looks at the stop signal, while nothing happens
_BACKLOG_BYTES = 4096  # past this, hosts wait


class VirtualBoard:
    """The gateware of a bitstream, from its UART pins inward, served at `port` in a `with` block.

    The port is a `socket://` on loopback, at `tcp_port` or any free one, or else with `pty` a
    pseudo-terminal. `simulator` is "native" or "amaranth", by default the first that can run.
    """

    port: str

    def __init__(
        self,
        design: Design,
        capacity: Capacity | None = None,
        *,
        simulator: str | None = None,
        pty: bool = False,
        tcp_port: int = 0,
    ) -> None:
        simulator = simulator and OTHER_NAMES.get(simulator, simulator)
        if simulator not in (None, *_SIMULATORS):
            raise InputError(f"A virtual board runs in native or amaranth, not {simulator!r}.")
        if pty and tcp_port:
            raise InputError("A virtual board has a pseudo-terminal or a TCP port, not both.")
        self.simulator = simulator or ("native" if find_compiler() else "amaranth")
        if self.simulator == "amaranth" and not simulator:
            _log.warning("With no C++ compiler, the virtual board may take a minute a sample.")
        capacity = capacity or Capacity.of(design)
        capacity.check_holds(design)
        self._power_up: Callable[[], Pins] = partial(_SIMULATORS[self.simulator], capacity, design)
        self._pty, self._tcp_port = pty, tcp_port
        self._faults: Sequence[str] = ()

    @classmethod
    def listening(
        cls,
        plan: Standalone,
        recording: Integers,
        *,
        faults: Sequence[str] = (),
        pty: bool = False,
        tcp_port: int = 0,
    ) -> Self:
        """A standalone board whose sensor hears words of shape (readings, channels) over and over.

        It runs no faster than real time and, on a socket, only while a host is connected.
        """
        if not plan.baud:
            raise InputError(f"With this clock the {plan.board.title} has no UART to serve.")
        if not plan.link:
            _log.warning("A build would have no room for the link. The virtual board has it.")
        board = cls(plan.design, plan.capacity, simulator="native", pty=pty, tcp_port=tcp_port)
        clock_hz, linked = plan.clock.mhz * 1e6, replace(plan, link=True)
        board._power_up = lambda: ListeningPins(linked.component(), plan.setup, clock_hz, recording)
        board._faults = faults
        return board

    def plant(self, *faults: str) -> None:
        """Give a board that is listening just these faults, which `emulate --help` lists."""
        if not isinstance(self._pins, ListeningPins):
            raise InputError("Only a board that listens to a sensor can be given faults.")
        self._pins.plant(faults)

    def cycle_power(self) -> None:
        """Switch the board off and on. It starts with the model that its flash holds."""
        if not isinstance(self._pins, Child):
            raise InputError("Only a board in the native simulator can be switched off and on.")
        self._pins.restart()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            selector = stack.enter_context(selectors.DefaultSelector())
            port = TerminalPort(selector) if self._pty else SocketPort(selector, self._tcp_port)
            stack.callback(port.close)
            self._pins = pins = stack.enter_context(closing(self._power_up()))
            if self._faults:
                self.plant(*self._faults)
            stop = threading.Event()
            thread = stack.enter_context(ThreadPoolExecutor(1, "virtual-board"))
            stack.callback(stop.set)
            self._serving = thread.submit(_serve, Bridge(pins), port, selector, stop)
            self.port = port.name
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()
        self._serving.result()

    def wait(self) -> None:
        """Block until interrupted, or until the simulator fails."""
        self._serving.result()


def _serve(
    bridge: Bridge,
    port: SocketPort | TerminalPort,
    selector: selectors.BaseSelector,
    stop: threading.Event,
) -> None:
    due = time.monotonic()
    while not stop.is_set():
        resting = bridge.resting or (not port.has_host and bridge.turn_seconds > 0)
        wait = _NAP_SECONDS if resting else max(due - time.monotonic(), 0)
        if len(bridge.unsent) < _BACKLOG_BYTES:
            for key, _ in selector.select(wait):
                bridge.unsent += key.data()
        if not resting and (now := time.monotonic()) >= due:
            due = max(due, now - _NAP_SECONDS) + bridge.turn_seconds
            if octets := bridge.advance():
                port.send(octets)
