"""The cocotb test. It runs inside Icarus or Verilator, in the folder that holds its files."""

import pickle
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock

from eigenliquid.cosim.bench.checker import Checker
from eigenliquid.cosim.bench.messages import Fault, Tag, record
from eigenliquid.cosim.bench.script import Words


@cocotb.test()
async def core_matches_the_golden_model(harness: Any) -> None:
    checker: Checker = pickle.loads(Path("checker.pickle").read_bytes())
    clock = Clock(harness.clk, 10, "ns", impl="gpi")
    clock.start(start_high=False)
    await harness.clk.rising_edge  # by now `page` has its initial value
    while not checker.finished:
        await harness.page.value_change
        checker.feed(_read_page())
        Path("packets").write_text(str(checker.packets))
    outcome = checker.close()
    Path("outcome.pickle").write_bytes(pickle.dumps(outcome))
    assert outcome.first is None, str(outcome.first)


def _read_page() -> Words:
    """The records in the log, with a fault in place of the first that holds an X or a Z."""
    text = Path("records.hex").read_text().lower().replace("z", "x")
    known, unknown, _ = text.partition("x")
    records = np.frombuffer(bytes.fromhex(known.rpartition("\n")[0]), ">u8").astype(np.uint64)
    return np.append(records, np.uint64(record(Tag.FAULT, Fault.UNKNOWN))) if unknown else records
