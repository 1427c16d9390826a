"""The cocotb test. It runs inside Icarus or Verilator, and wakes only to show its progress."""

from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer

_CLOCKS_AT_ONCE = 20_000


@cocotb.test()
async def recording_plays_to_its_end(harness: Any) -> None:
    stop = int(Path("schedule.hex").read_text().split()[-1], 16)
    Clock(harness.clk, 10, "ns", impl="gpi").start(start_high=False)
    for clock in range(0, stop, _CLOCKS_AT_ONCE):
        print("clock", clock, flush=True)
        await Timer(10 * min(_CLOCKS_AT_ONCE, stop - clock), "ns")
    await Timer(20, "ns")
    assert not {"x", "z"} & set(Path("log.hex").read_text().lower()), "Error: a pin is unknown."
