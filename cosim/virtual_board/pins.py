"""Simulators of a board's two pins: one level in or out for each bit time."""

import subprocess
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from numpy.typing import NDArray

from eigenliquid.boards.families.ice40 import UP5K
from eigenliquid.cosim.compilation import TEMPLATES, compile_simulator
from eigenliquid.cosim.flash import SerialFlash
from eigenliquid.hw import BoardTop
from eigenliquid.hw.link.keeper import start_up_cycles
from eigenliquid.hw.link.uart import MIN_DIVISOR
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.protocol import BAUD
from eigenliquid.model.support.errors import CheckFailed

_DIVISOR = MIN_DIVISOR  # the fewest clocks to simulate
FLASH = "flash.array"


class Pins(Protocol):
    octets_per_turn: int  # short enough that replies flow out evenly
    bit_seconds: float  # on rx, or 0 for a board that does nothing unless it is asked

    def run(self, levels: str) -> str:
        """The levels of tx, as 0s and 1s, while rx takes these."""

    def close(self) -> None: ...


def driver_of(**constants: int) -> str:
    defined = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return defined + (TEMPLATES / "virtual_board.cpp").read_text()


class Child:
    """A compiled virtual_board.cpp, in a process that ends when its input does."""

    octets_per_turn = 32
    bit_seconds = 0.0

    def __init__(self, *command: Path | str) -> None:
        self._command, self._lock = command, threading.RLock()
        self._child = self._start()

    def run(self, levels: str) -> str:
        return self._exchange(levels)

    def memory(self, name: str) -> NDArray[np.uint64]:
        """The rows of the memory whose name ends so, or none if there is no such memory."""
        return np.array([int(row, 16) for row in self._exchange(f"r {name}").split()], np.uint64)

    def set_memory(self, name: str, rows: NDArray[np.uint64]) -> None:
        self._exchange(" ".join(["w", name, *map("{:x}".format, rows.tolist())]))

    def restart(self) -> None:
        """Cut the power. The board starts again from its bitstream, and its flash is as it was."""
        with self._lock:
            flash = self._exchange(f"r {FLASH}")
            self._child.communicate()
            self._child = self._start()
            self._exchange(f"w {FLASH} {flash}")

    def close(self) -> None:
        self._child.communicate()

    def _start(self) -> subprocess.Popen[str]:
        # In a session of its own, the child is spared the Ctrl-C that is meant for its parent.
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def _exchange(self, request: str) -> str:
        with self._lock:
            assert self._child.stdin and self._child.stdout
            with suppress(BrokenPipeError):
                print(request, file=self._child.stdin, flush=True)
            if not (line := self._child.stdout.readline()):
                raise CheckFailed(f"The simulator stopped with status {self._child.wait()}.")
        return line.rstrip()


class _WithFlash(wiring.Component):
    def __init__(self, top: Any, clock_hz: float) -> None:
        self._top, self._clock_hz = top, clock_hz
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.top = top = self._top
        SerialFlash(top.flash_image, top.flash_address, self._clock_hz).attach(m, top)
        m.d.comb += [top.rx.eq(self.rx), self.tx.eq(top.tx)]
        return m


class CompiledPins(Child):
    """Any top with `rx` and `tx`, whose bits last `divisor` clocks. One with a flash gets that."""

    def __init__(
        self, top: wiring.Component, *, divisor: int = _DIVISOR, clock_hz: float = 12e6
    ) -> None:
        wired = _WithFlash(top, clock_hz) if "flash_cs_n" in top.signature.members else top
        super().__init__(compile_simulator(wired, driver_of(DIVISOR=divisor)))

    @classmethod
    def hosted(cls, capacity: Capacity, design: Design, *, divisor: int = _DIVISOR) -> Self:
        return cls(BoardTop(capacity, design, divisor=divisor), divisor=divisor)

    @classmethod
    def keeping(cls, capacity: Capacity, design: Design) -> Self:
        """A hosted board with slots in its flash, once it has started."""
        top = BoardTop(capacity, design, divisor=_DIVISOR, slots_at=UP5K.bitstream_room)
        pins = cls(top, clock_hz=_DIVISOR * BAUD)
        pins.run("1" * (2 * start_up_cycles(0) // _DIVISOR))
        return pins


class InterpretedPins:
    """Amaranth's own simulator, which needs no compiler and is several hundred times slower."""

    octets_per_turn = 2
    bit_seconds = 0.0

    def __init__(self, capacity: Capacity, design: Design) -> None:
        top = BoardTop(capacity, design, divisor=_DIVISOR)
        self._rx: deque[str] = deque()
        self._tx: list[str] = []

        async def bench(context: Any) -> None:
            while True:
                await context.tick()
                context.set(top.rx, int(self._rx.popleft()))
                await context.tick().repeat(_DIVISOR - 1)
                self._tx.append(str(context.get(top.tx)))

        self._simulator = Simulator(top)
        self._simulator.add_clock(1e-6)
        self._simulator.add_testbench(bench)

    def run(self, levels: str) -> str:
        self._rx.extend(levels)
        self._tx.clear()
        while len(self._tx) < len(levels):
            self._simulator.advance()
        return "".join(self._tx)

    def close(self) -> None:
        pass
