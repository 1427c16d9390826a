"""cocotb tests of an exported core's wrappers. They run in the folder of the export."""

import ctypes
import pickle
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from eigenliquid.hw.bus.wishbone import Register, StatusBit

PATIENCE = {"timeout_time": 2, "timeout_unit": "ms"}
WISHBONE = {"cyc": "cyc_i", "stb": "stb_i", "we": "we_i", "adr": "adr_i", "ack": "ack_o"}
WISHBONE |= {"datwr": "dat_i", "datrd": "dat_o"}


def job():
    return pickle.loads(Path("job.pickle").read_bytes())


def stalls(seed):
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < 0.5] * rng.choice([1, 1, 2, 40])


async def pulse(clock, line, level):
    line.value = level
    await ClockCycles(clock, 1)
    line.value = not level


@cocotb.test(**PATIENCE)
async def axi_streams(dut):
    words, packets = job()["words"], job()["packets"]
    Clock(dut.aclk, 10, "ns", impl="gpi").start(start_high=False)
    wiring = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False, "byte_lanes": 1}
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **wiring)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **wiring)
    source.set_pause_generator(stalls(1))
    sink.set_pause_generator(stalls(2))
    await pulse(dut.aclk, dut.aresetn, False)

    # A reset in the middle of a sample must leave no trace of it, and must keep the model.
    await source.send([word & 0xFFFF for word in words[:3]])
    await ClockCycles(dut.aclk, 150)
    await pulse(dut.aclk, dut.aresetn, False)
    await ClockCycles(dut.aclk, 2)

    await source.send([word & 0xFFFF for word in words])
    for packet in packets:
        assert list((await sink.recv()).tdata) == [word & 0xFFFFFFFF for word in packet]
    await ClockCycles(dut.aclk, 100)
    assert sink.empty()


class Bus:
    """cocotbext-wishbone's master, which idles at random before each access."""

    def __init__(self, dut):
        self._dut, self._rng = dut, random.Random(3)

    async def start(self):
        dut = self._dut
        Clock(dut.clk, 10, "ns", impl="gpi").start(start_high=False)
        dut.rst.value = 1
        await ClockCycles(dut.clk, 1)
        self._master = WishboneMaster(dut, "wb", dut.clk, timeout=10, signals_dict=WISHBONE)
        await pulse(dut.clk, dut.rst, True)
        return self

    async def cycle(self, *accesses):
        """Each access is a register to read, or a register and a value to write."""
        operations = [WBOp(*access, idle=self._rng.choice([0, 0, 1, 7])) for access in accesses]
        return [int(reply.datrd) for reply in await self._master.send_cycle(operations)]

    async def read(self, register):
        return (await self.cycle((register,)))[0]

    async def write(self, register, value):
        await self.cycle((register, value))

    async def flag(self, bit):
        return await self.read(Register.STATUS) >> bit & 1


@cocotb.test(**PATIENCE)
async def wishbone_misuse(dut):
    bus = await Bus(dut).start()
    flood = [(Register.INPUT, 1)] * 40
    for accesses in ([(Register.RESULT,)], [(Register.LOAD_DATA, 0xFFFF)], flood):
        assert not await bus.flag(StatusBit.FAULT)
        await bus.cycle(*accesses)
        assert await bus.flag(StatusBit.FAULT)
        await bus.cycle((Register.CONTROL, 1), (Register.CONTROL, 0))
    assert not await bus.flag(StatusBit.RESULT) and not dut.irq.value


@bridge
def call(function, *arguments):
    """Run C in a thread, while the simulation serves its accesses."""
    return function(*arguments)


@cocotb.test(**PATIENCE)
async def wishbone_under_the_c_driver(dut):
    bus = await Bus(dut).start()
    read = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_int)(resume(bus.read))
    write = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_uint32)(resume(bus.write))

    for library, load, samples, expected in job()["runs"]:
        program = ctypes.CDLL(library)
        program.connect(read, write)
        assert await call(program.begin, load) == expected.get("begin", 0)
        for values, words in zip(samples, expected.get("results", ()), strict=True):
            result = (ctypes.c_int64 * len(words))()
            flat = (ctypes.c_double * values.size)(*values.ravel())
            assert await call(program.classify, flat, len(values), result) == 0
            assert list(result) == words


@cocotb.test(**PATIENCE)
async def wishbone_abandoned_cycle(dut):
    await Bus(dut).start()
    for dropped in (dut.wb_cyc_i, dut.wb_stb_i):
        await dut.clk.falling_edge
        dut.wb_cyc_i.value = dut.wb_stb_i.value = 1
        await dut.clk.falling_edge
        assert dut.wb_ack_o.value == 1
        dropped.value = 0
        await Timer(1, "ns")
        assert dut.wb_ack_o.value == 0
