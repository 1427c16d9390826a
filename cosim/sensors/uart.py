"""Reads a UART's bytes from the changes of its pin."""

import numpy as np

from eigenliquid.cosim.sensors.bench import PinTrace
from eigenliquid.model.chip.arrays import Integers


def received(trace: PinTrace, pin: str, baud: float) -> tuple[Integers, bytes]:
    """The clock at which each byte starts, and the bytes. One with no stop bit is dropped."""
    clocks, levels = trace.changes(pin)
    bit_time, falls = trace.bench.clock_hz / baud, clocks[levels == 0]
    starts, free = [], 0.0
    for fall in falls[falls + 10 * bit_time < trace.end].tolist():
        if fall >= free:
            starts.append(fall)
            free = fall + 9.5 * bit_time
    first = np.array(starts, np.int64)
    bits = trace.at(pin, (first[:, None] + bit_time * np.arange(1.5, 10)).astype(np.int64))
    whole = bits[:, 8] == 1
    return first[whole], np.packbits(bits[whole, :8], axis=1, bitorder="little").tobytes()
