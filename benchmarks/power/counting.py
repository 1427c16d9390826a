"""What a build switches in a second, by kind and by block, as it hears a sound."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from netlist import Netlist
from simulator import PINS, TAKEN, at_rest, run
from sounds import RATE

from eigenliquid.model.kernel import golden

OSCILLATOR_HZ = 12_000_000
_WORD_SHIFT = 4  # from the chip's word to the microphone's 24 bits

# A transition at one input of a cell counts 1. The others are assumed, from the energies of such
# blocks in 40 nm processes, where a transition takes about 0.07 pJ.
WEIGHTS = {"clock edges": 1, "transitions": 1, "block RAM": 40, "single-port RAM": 150, "DSP": 20}


class Listening:
    """The netlist in a folder, with the bitstream in its flash, from power-up."""

    def __init__(self, folder: Path) -> None:
        self._netlist = netlist = Netlist(folder / "top.json")
        self._circuit, self._words, self._carried = netlist.circuit(), np.zeros(1, int), []
        self._state = at_rest(self._circuit)
        self._state.values[netlist.pins.get("rx", 1)] = 1
        self._flash = np.fromfile(folder / "icebreaker.bin", np.uint8)
        clock_of = dict(netlist.clocked)
        streams = [self._named("sensor.readings__valid")[:1], self._named(".results__valid")[:1]]
        self._payload = self._named(".results__payload")
        self._watched = np.array(
            [[clock_of[netlist.drivers[valid]], valid, *self._payload] for (valid,) in streams]
        )

    @property
    def has_started(self) -> bool:
        """Whether the weights have been copied, and the microphone has settled."""
        return bool(self._carried)

    def _named(self, end: str) -> list[int]:
        return next(nets for name, nets in self._netlist.named.items() if name.endswith(end))

    def switching(self, sound: np.ndarray) -> pd.DataFrame:
        """Go on, with this sound. The table has millions a second."""
        taken, seconds = self._state.parts[TAKEN] + 1, len(sound) / RATE
        self._words = np.concatenate([self._words[:taken], sound, sound[-2:]]).round().astype(int)
        netlist, circuit, state = self._netlist, self._circuit, self._state
        for counts in (state.changes, state.edges, state.uses):
            counts[:] = 0
        pins, samples = np.array([netlist.pins[pin] for pin in PINS]), self._words << _WORD_SHIFT
        cycles = round(seconds * OSCILLATOR_HZ)
        self._carried += run(circuit, state, pins, cycles, samples, self._flash, self._watched)

        found = defaultdict(Counter)
        rising = dict(zip(circuit.clocks, state.edges, strict=True))
        for cell, clock in netlist.clocked:
            found["clock edges"][_block(cell)] += 2 * rising.get(clock, 0)
        for net, cell in netlist.drivers.items():
            found["transitions"][_block(cell)] += state.changes[net] * netlist.loads[net]
        uses = iter(state.uses)
        for kind, start in zip(list(WEIGHTS)[2:], ("SB_RAM40", "SB_SPRAM", "SB_MAC"), strict=True):
            for cell in netlist.of_type(start):
                found[kind][_block(cell)] += next(uses)
        table = pd.DataFrame(found).fillna(0) / seconds / 1e6
        self.clocks_mhz = sorted(state.edges / seconds / 1e6, reverse=True)
        return table.assign(weighted=table @ pd.Series(WEIGHTS))

    def matching_results(self, design) -> int:
        """How many results have come. They must be the golden model's."""
        streams, samples, payloads = np.array(self._carried).T
        bits = len(self._payload) - 1
        words = payloads[streams == 1] % 2**bits
        heard = self._words[samples[streams == 0][0] : samples[-1], None].astype(np.int16)
        expected = golden.Stream(design).feed(heard).words()
        assert words.tolist() == (expected.ravel()[: len(words)] % 2**bits).tolist()
        assert len(words) >= expected[:-1].size
        return len(words) // expected.shape[1]


def _block(cell: str) -> str:
    """By the name that synthesis gives a cell, which is that of a neighbouring signal."""
    path = [part for part in cell.split(".")[:-1] if part not in ("inner", "core", "memories")]
    return path[0] if path and path[0].isidentifier() else "other"
