"""A cocotb bench in which cocotbext-uart is the host. It runs inside Icarus."""

import json
import logging
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from cocotbext.uart import UartSink, UartSource

_CLOCK_NS = 1000  # long, because the model rounds a bit time to whole nanoseconds


async def _exchange(dut, sent, bit_clocks, listen_clocks):
    """All that comes back to a host that sends bytes with no gap between them."""
    baud = 1e9 / (_CLOCK_NS * bit_clocks)
    dut.rst.value = 1
    source = UartSource(dut.rx, baud=baud)
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    sink = UartSink(dut.tx, baud=baud)
    for end in (source, sink):
        end.log.setLevel(logging.WARNING)
    await Timer(2300, "ns")
    await source.write(bytes.fromhex(sent))
    await source.wait()
    await Timer(listen_clocks * _CLOCK_NS, "ns")
    assert dut.tx.value == 1
    return sink.read_nowait().hex()


@cocotb.test()
async def play_exchanges(dut):
    Clock(dut.clk, _CLOCK_NS, "ns", impl="gpi").start()
    exchanges = json.loads(Path("exchanges.json").read_text())
    Path("received.json").write_text(json.dumps([await _exchange(dut, *e) for e in exchanges]))
