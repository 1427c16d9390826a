"""Runs an iCE40 netlist between a microphone and a flash, and counts what switches.

Gates have no delay, so each net changes at most once at an edge, and glitches are not counted.
Only the gates whose inputs have changed are evaluated.
"""

from typing import NamedTuple

import numpy as np
from netlist import Circuit
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

PINS = ("clk12", "sck", "ws", "sd", "flash_cs_n", "flash_clk", "flash_copi", "flash_cipo")
TAKEN = 3  # the place in `parts` of the number of the microphone's latest sample
_READ = 0x03
_SAMPLE_BITS = 24

part = njit(_nrt=False, forceinline=True)


class State(NamedTuple):
    values: np.ndarray  # of each net
    changes: np.ndarray  # of each net, so far
    stale: np.ndarray  # a bit for each gate
    due: np.ndarray  # for each clock, how many gates have a flip-flop to change, and then those
    listed: np.ndarray  # whether each gate is among those
    updates: np.ndarray  # the nets that an edge is to change, after their count
    spram_rows: np.ndarray
    pipelines: np.ndarray  # each multiplier's operands, product and output
    edges: np.ndarray  # rising, of each clock
    uses: np.ndarray  # of each block RAM, single-port RAM and multiplier
    parts: np.ndarray  # the microphone's and the flash's own state


def at_rest(circuit: Circuit) -> State:
    nets, gates = len(circuit.first_reader), len(circuit.gates)
    stale = np.packbits(np.arange(gates + -gates % 64) < gates, bitorder="little")
    return State(
        values=(np.arange(nets) == 1).astype(np.uint8),
        changes=np.zeros(nets, np.int64),
        stale=stale.view(np.int64),
        due=np.zeros((len(circuit.clocks), gates + 1), np.int32),
        listed=np.zeros(gates, bool),
        updates=np.zeros(nets, np.int32),
        spram_rows=np.zeros((len(circuit.sprams), 2**14), np.int64),
        pipelines=np.zeros((len(circuit.dsps), 4), np.int64),
        uses=np.zeros(len(circuit.rams) + len(circuit.sprams) + len(circuit.dsps), np.int64),
        edges=np.zeros(len(circuit.clocks), np.int64),
        parts=np.zeros(8, np.int64),
    )


@part
def drive(c, s, net, value):
    if s.values[net] != value:
        s.values[net] = value
        s.changes[net] += 1
        for at in range(c.first_reader[net], c.first_reader[net + 1]):
            gate = c.readers[np.uint32(at)]
            s.stale[gate >> 6] |= 1 << (gate & 63)


@part
def _settle(c, s):
    gates, v, stale = c.gates, s.values, s.stale
    for word in range(len(stale)):
        while stale[word] != 0:
            bits = stale[word]
            stale[word] = bits & bits - 1
            g = np.uint32(64 * word + trailing_zeros(bits))
            case = v[gates[g, 0]] | v[gates[g, 1]] << 1 | v[gates[g, 2]] << 2 | v[gates[g, 3]] << 3
            value = gates[g, 5] >> case & 1
            if value != v[gates[g, 4]]:
                drive(c, s, gates[g, 4], value)
                if c.register[g, 0] and not s.listed[g]:
                    s.listed[g] = True
                    due = s.due[c.register[g, 1]]
                    due[0] += 1
                    due[due[0]] = g


@part
def _word(s, nets):
    word = 0
    for bit in range(len(nets)):
        word |= s.values[nets[bit]] << bit
    return word


@part
def _update(s, net, value):
    s.updates[0] += 1
    s.updates[s.updates[0]] = 2 * net + value


@part
def _update_word(s, nets, word):
    for bit in range(len(nets)):
        _update(s, nets[bit], word >> bit & 1)


@part
def _clock_rams(c, s, clock):
    """In a narrow mode a row holds several words, bit by bit, and a word uses only some pins."""
    for at in range(len(c.rams)):
        nets, rows = c.rams[at], c.ram_rows[at]
        if nets[0] == clock and s.values[nets[1]] and s.values[nets[2]]:
            address, words = _word(s, nets[6:17]), 1 << c.ram_modes[at, 0]
            row = rows[address & 255] >> (address >> 8) % words
            for bit in range(0, 16, words):
                _update(s, nets[60 + bit + (words - 1) // 2], row >> bit & 1)
            s.uses[at] += 1
        if nets[3] == clock and s.values[nets[4]] and s.values[nets[5]]:
            address, words = _word(s, nets[17:28]), 1 << c.ram_modes[at, 1]
            for bit in range(0, 16, words):
                if words > 1 or not s.values[nets[28 + bit]]:
                    place, new = bit + (address >> 8) % words, nets[44 + bit + (words - 1) // 2]
                    rows[address & 255] = (
                        rows[address & 255] & ~(1 << place) | s.values[new] << place
                    )
            s.uses[at] += 1


@part
def _clock_sprams(c, s, clock):
    for at in range(len(c.sprams)):
        nets, rows = c.sprams[at], s.spram_rows[at]
        if nets[0] == clock and s.values[nets[1]]:
            address = _word(s, nets[3:17])
            if s.values[nets[2]]:
                mask = 0
                for nibble in range(4):
                    mask |= 15 * s.values[nets[17 + nibble]] << 4 * nibble
                rows[address] = rows[address] & ~mask | _word(s, nets[21:37]) & mask
            else:
                _update_word(s, nets[37:], rows[address])
            s.uses[len(c.rams) + at] += 1


@part
def _clock_dsps(c, s, clock):
    """One is used in each clock in which an operand changes."""
    for at in range(len(c.dsps)):
        nets, stages = c.dsps[at], s.pipelines[at]
        if nets[0] != clock:
            continue
        if not s.values[nets[3]] and stages[3] != stages[2]:
            stages[3] = stages[2]
            _update_word(s, nets[36:], stages[3])
        stages[2], changed = stages[0] * stages[1], False
        for side in range(2):
            if not s.values[nets[1 + side]]:
                word = _word(s, nets[4 + 16 * side : 20 + 16 * side])
                word -= (word >> 15 & c.dsp_signs[at, side]) << 16
                changed, stages[side] = changed or word != stages[side], word
        s.uses[len(c.rams) + len(c.sprams) + at] += changed


@part
def _rise(c, s, number):
    """All take their inputs before any output changes."""
    due, clock = s.due[number], c.clocks[number]
    for gate in due[1 : due[0] + 1]:
        s.listed[gate] = False
        _update(s, c.register[gate, 0], s.values[c.gates[gate, 4]])
    due[0] = 0
    s.edges[number] += 1
    if not c.has_blocks[number]:
        return
    _clock_rams(c, s, clock)
    _clock_sprams(c, s, clock)
    _clock_dsps(c, s, clock)


@part
def _microphone(c, s, pins, samples):
    """I2S: the left channel's first bit follows the second falling edge with `ws` low."""
    was_high, was_right, slot, taken = s.parts[0], s.parts[1], s.parts[2], s.parts[3]
    high, right = s.values[pins[1]], s.values[pins[2]]
    if was_high and not high:
        slot = 0 if was_right and not right else slot + 1
        taken += slot == 0
        sample = samples[min(taken, len(samples) - 1)]
        drive(c, s, pins[3], sample >> _SAMPLE_BITS - slot & 1 if 0 < slot <= _SAMPLE_BITS else 0)
        s.parts[1], s.parts[2], s.parts[3] = right, slot, taken
    s.parts[0] = high


@part
def _flash(c, s, pins, contents):
    """It knows only the command to read."""
    high, bits, command = s.values[pins[5]], s.parts[5], s.parts[6]
    if s.values[pins[4]]:
        s.parts[5] = s.parts[6] = 0
    elif high and not s.parts[4]:
        s.parts[5], s.parts[6] = (
            bits + 1,
            command << 1 | s.values[pins[6]] if bits < 32 else command,
        )
    elif not high and bits >= 32 and command >> 24 == _READ:
        at = (command & 0xFFFFFF) + (bits - 32) // 8
        drive(c, s, pins[7], contents[at] >> 7 - bits % 8 & 1 if at < len(contents) else 1)
    s.parts[4] = high


@njit(cache=True)
def run(c, s, pins, cycles, samples, contents, watched):
    """So many cycles of the oscillator. It returns what the `watched` streams carried.

    Each of those is a row of nets: its clock, its valid and its payload. Each word comes with the
    number of its stream, and that of the microphone's latest sample.
    """
    levels, carried = s.values[c.clocks], []
    _settle(c, s)
    for edge in range(2 * cycles):
        drive(c, s, pins[0], 1 - edge % 2)
        while True:
            moved = False
            for number in range(len(levels)):
                level = s.values[c.clocks[number]]
                moved |= level != levels[number]
                if level > levels[number]:
                    _rise(c, s, number)
                    for at in range(len(watched)):
                        if watched[at, 0] == c.clocks[number] and s.values[watched[at, 1]]:
                            carried.append((at, s.parts[TAKEN], _word(s, watched[at, 2:])))
                levels[number] = level
            if not moved:
                break
            for update in s.updates[1 : s.updates[0] + 1]:
                drive(c, s, update >> 1, update & 1)
            s.updates[0] = 0
            _settle(c, s)
            _microphone(c, s, pins, samples)
            _flash(c, s, pins, contents)
        _settle(c, s)
    return carried
