"""Runs each formal proof with a fault planted, and exits 1 if one still passes.

python -m campaigns.planted_faults [PROOF ...]
"""

import inspect
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from eigenliquid.cosim.verify.formal import settling
from eigenliquid.cosim.verify.formal.proofs import PROOFS, prove
from eigenliquid.hw.bus.axi_lite import AxiLiteCore
from eigenliquid.hw.bus.model_packet import PacketLoader
from eigenliquid.hw.bus.wishbone import WishboneCore
from eigenliquid.hw.core.argmax import Argmax
from eigenliquid.hw.core.distance import Distance
from eigenliquid.hw.core.drive import GradedDrive
from eigenliquid.hw.core.framer import Framer
from eigenliquid.hw.core.learner import Learner
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.hw.core.projection import StreamStore
from eigenliquid.hw.core.readout import ReadoutEngine
from eigenliquid.hw.core.routing import TorusRouter
from eigenliquid.hw.core.synapse import Synapse
from eigenliquid.hw.events.announcer import Announcer
from eigenliquid.hw.events.voter import VotingCircuit
from eigenliquid.hw.frontend.backlog import Backlog
from eigenliquid.hw.frontend.bands import BandFilters
from eigenliquid.hw.frontend.bank import BankEngine
from eigenliquid.hw.frontend.level import PeakFollower
from eigenliquid.hw.frontend.logarithm import Logarithm
from eigenliquid.hw.frontend.resonator import ShrunkSum
from eigenliquid.hw.frontend.sensors import SensorReader, filters
from eigenliquid.hw.frontend.sleeper import Sleeper

# For each proof: a function's owner and name, a piece of its source, and what takes its place.
FAULTS = {
    # No spike at exactly the threshold.
    "neuron": (Neuron, "_update_potential", "formats.THRESHOLD", "formats.THRESHOLD + 1"),
    # The current wraps.
    "synapse": (
        (
            Synapse,
            "elaborate",
            "saturate(total_4, formats.SYNAPSE_BITS)",
            "total_4[:16].as_signed()",
        )
    ),
    # A tie goes to the later class.
    "argmax": (
        Argmax,
        "_beats",
        "below(rival[:half], score[:half])",
        "rival[:half] <= score[:half]",
    ),
    # Rounding goes down, which lets a filter ring for ever.
    "resonator": (ShrunkSum, "elaborate", "floor_4[-1] & inexact_4", "0"),
    # The word is offered before the energy has been shifted all the way up.
    "logarithm": (Logarithm, "elaborate", "~total[_TOP]", "~total[_TOP - 1 :].any()"),
    # The next reading is taken while a word still waits.
    "bank words": (BankEngine, "elaborate", "(surveying | self.words.ready)", "1"),
    # A word that only equals the peak takes its fraction away.
    "level": (PeakFollower, "elaborate", "~over[-1]", "(~over[-1] | over.all())"),
    # Falling asleep strands the words that still wait.
    "sleep": (Sleeper, "elaborate", "m.Elif(empty)", "m.Else()"),
    # The carry from a bin's low half is lost.
    "stream": (StreamStore, "_add_to_bin", " + (total[-1] & high)", ""),
    # A sample hears the spikes of the one before.
    "turns": (TorusRouter, "elaborate", " | lap.row_end & self.turn.first_frame", ""),
    # A frame that is not taken at once is lost.
    "rows in": (Framer, "_frame_each_once", "m.If(self.frames.ready)", "m.If(1)"),
    # A frame that two windows share is taken from the port again.
    "windows in": (Framer, "_frame_series", "m.If(replaying)", "m.If(0)"),
    # A word is lost while the one before it waits.
    "results out": (ReadoutEngine, "_send", "m.If(~self.results.valid)", "m.If(1)"),
    # A word that waits is overwritten.
    "results held": (ReadoutEngine, "elaborate", ", when=~results.valid", ""),
    # Rounding down lengthens a negative part.
    "resonators rest": (settling, "resonators_rest", "-(-whole / one)", "whole / one"),
    # A negative retention would flip the drive at each frame.
    "low-passes settle": (settling, "low_passes_settle", "retention >= 0", "retention >= -1"),
    # The energy never leaks.
    "energy": (BandFilters, "_add_energy", "Mux(turn.leaks,", "Mux(0,"),
    # The drive wraps.
    "drive": (
        GradedDrive,
        "_filter",
        "saturate(total.shift_right(formats.DRIVE_SHIFT), formats.DRIVE_BITS)",
        "total[8:23].as_signed()",
    ),
    # The running mean is a bit too narrow.
    "dc filter": (filters, "remove_dc", "len(sample) + DC_SHIFT", "len(sample) + DC_SHIFT - 1"),
    # So are the sums.
    "decimator": (filters, "decimate", "signed(len(sample) +", "signed(len(sample) - 1 +"),
    # A new word takes the place of one that waits.
    "readings held": (SensorReader, "_offer", "m.If(arrives & ~waits)", "m.If(arrives)"),
    # A full register is overwritten.
    "backlog": (Backlog, "elaborate", "m.If(source.valid & ~held.valid)", "m.If(source.valid)"),
    # A margin at the threshold gets no vote.
    "voter": (VotingCircuit, "elaborate", ">= entry.threshold", "> entry.threshold"),
    # A byte does not wait.
    "lines held": (Announcer, "elaborate", "m.If(self.octets.ready)", "m.If(1)"),
    # The sum is a bit too narrow.
    "distance": (
        Distance,
        "elaborate",
        "len(self.least) + formats",
        "len(self.least) - 1 + formats",
    ),
    # A write clears the other columns.
    "learner ports": (Learner, "_rewrite", "port.read.data & ~column | ", ""),
    # A weight at the end of its range wraps.
    "learner ranges": (Learner, "_rewrite", "m.If(~full)", "m.If(1)"),
    # Words of a model may come three clocks apart.
    "wishbone": (WishboneCore, "elaborate", "waited == 2", "waited == 1"),
    # A response does not wait.
    "axi-lite": (AxiLiteCore, "elaborate", " | responding & ~self.s_axi_bready", ""),
    # A model is written while the core still drains.
    "model stream": (PacketLoader, "elaborate", "~pace.any() & ~draining", "~pace.any()"),
}


@contextmanager
def planted(name: str) -> Iterator[None]:
    owner, attribute, old, new = FAULTS[name]
    function = getattr(owner, attribute)
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(old) == 1, f"{old!r} is not in {attribute} exactly once"
    exec(source.replace(old, new), scope := dict(function.__globals__))
    sound, function.__code__ = function.__code__, scope[attribute].__code__
    try:
        yield
    finally:
        function.__code__ = sound


if __name__ == "__main__":
    passed = False
    for name in sys.argv[1:] or PROOFS:
        with planted(name):
            status = prove(PROOFS[name])
        print(f"{status:8}{name}", flush=True)
        passed |= status == "PASS"
    sys.exit(passed)
