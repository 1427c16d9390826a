"""Runs a `PinBench`, and gathers its records into a trace."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenliquid.boards.families.base import Chip
from eigenliquid.cosim.sensors.bench import CHANGE, PinBench, PinTrace
from eigenliquid.cosim.simulators.bench import Bench
from eigenliquid.cosim.simulators.launcher import launch
from eigenliquid.cosim.simulators.verilog import netlist_sources
from eigenliquid.model.support.errors import CheckFailed

_CLOCK_BITS = 24  # in a record
_SCHEDULE_BYTES = 5  # for each number of the first command
_ROWS_AT_ONCE = 1 << 16
_CLOCKS_IN_A_JOB = 100_000  # for Icarus, the slowest


def run_bench(
    bench: PinBench,
    simulator: str = "native",
    *,
    netlist_for: Chip | None = None,
    unplugged: tuple[int, int] = (0, 0),
) -> PinTrace:
    """Play the whole recording. The part is missing from one clock of `unplugged` to the other."""
    wired = wired_up(bench, unplugged)
    if netlist_for:
        netlist = netlist_sources(netlist_for, bench.probe, "probe")
        wired = replace(wired, components={}, verilog={**wired.verilog, **netlist})
    seconds = math.ceil(bench.clocks / bench.clock_hz)
    return PinTrace(bench, launch(simulator, wired, ChangeLog(bench), seconds))


def wired_up(bench: PinBench, unplugged: tuple[int, int]) -> Bench:
    """As templates/bench.v.jinja takes it."""
    rows, octets = bench.playback.rows, bench.command_bits // 8

    def commands() -> Iterator[NDArray[Any]]:
        schedule = (*unplugged, bench.clocks, bench.rows)
        first = b"".join(number.to_bytes(_SCHEDULE_BYTES, "little") for number in schedule)
        yield np.frombuffer(first.ljust(octets, b"\0"), np.uint8)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            spare = octets // rows.itemsize - rows.shape[1]
            yield np.pad(rows[start : start + _ROWS_AT_ONCE], ((0, 0), (0, spare)))

    return Bench(
        components={"probe": bench.probe},
        verilog=bench.sources("bench", slots=len(bench.slots)),
        commands=commands(),
        command_bits=bench.command_bits,
        slots=len(bench.slots),
        jobs=math.ceil(bench.clocks / _CLOCKS_IN_A_JOB),
    )


class ChangeLog:
    """A `Monitor` that only keeps the records. Its progress is in seconds."""

    failure = None

    def __init__(self, bench: PinBench) -> None:
        self._last_slot, self._clock_hz = len(bench.slots) - 1, bench.clock_hz
        self._pages: list[NDArray[np.void]] = []
        self._clock, self.finished = 0, False

    @property
    def progress(self) -> int:
        return int(self._clock / self._clock_hz)

    def feed(self, records: NDArray[np.uint64]) -> None:
        if not len(records):
            return
        page, high = np.empty(len(records), CHANGE), (records >> np.uint64(32)).astype(np.int64)
        steps = np.diff(high, prepend=self._clock) % (1 << _CLOCK_BITS)
        page["clock"] = self._clock + steps.cumsum()
        page["slot"], page["value"] = (high >> _CLOCK_BITS) - 1, records.astype(np.uint32)
        self._pages.append(page)
        self._clock, slot, value = page[-1].item()
        self.finished = slot == self._last_slot and value % 2 == 1

    def abandon(self, reason: str) -> None:
        raise CheckFailed(f"Near clock {self._clock:,}, {reason}.")

    def close(self) -> NDArray[np.void]:
        if not self.finished:
            self.abandon("the simulation ends early")
        return np.concatenate(self._pages)
