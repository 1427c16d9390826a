"""`cosimulate` in every simulator, on sound gateware and on planted faults."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import groupby

import numpy as np
import pytest
from vcd.reader import TokenKind, tokenize

from eigenliquid.boards.families.base import Chip
from eigenliquid.cosim import cosimulate, cosimulation
from eigenliquid.hw import Capacity, cycles_per_sample
from eigenliquid.hw.core.neuron import Neuron
from eigenliquid.model.chip import formats
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import CheckFailed, InputError
from helpers.planting import build_with, flip_weight_bit, rewrite
from helpers.tiny import INPUTS, NEURONS, STEPS, tiny
from helpers.tools import require

PROGRAMS = {"native": "c++", "icarus": "iverilog"}


def run(simulator, design, raw, **options):
    if simulator in PROGRAMS:
        require(PROGRAMS[simulator])
    return cosimulate(design, raw, simulator, **options)


def values_in(waveform, name, *, whole=True):
    """Each value that a wire takes in a VCD file, as another library reads it.

    That is slow, so unless it is to read the `whole` file, it is spared the other wires' changes.
    """
    head, mark, changes = waveform.read_bytes().partition(b"$enddefinitions $end")
    comment, *tokens = tokenize(BytesIO(head + mark + b"\n"))
    assert comment.comment.strip() == "eigenliquid"
    code, *_ = (
        t.var.id_code for t in tokens if t.kind is TokenKind.VAR and t.var.reference == name
    )
    lines = [line for line in changes.splitlines() if whole or line.endswith(f" {code}".encode())]
    tokens = tokenize(BytesIO(b"\n".join([*lines, b""])))
    vectors = (t.vector_change for t in tokens if t.kind is TokenKind.CHANGE_VECTOR)
    return [change.value for change in vectors if change.id_code == code]


def lattice_spikes(design, raw, sample):
    return golden.trace(design, raw.frames(sample)).spike[:, : design.network.neurons]


@pytest.mark.slow
@pytest.mark.parametrize("simulator", [*PROGRAMS, "amaranth"])
def test_every_state_of_a_b_a_is_compared(simulator, tmp_path):
    design, raw = tiny()
    report = run(simulator, design, raw.take([0, 1, 0]), waveform=tmp_path / "waves.vcd")
    report.check()
    assert (report.simulator, report.samples, report.mismatches) == (simulator, 3, 0)
    assert report.states_compared == 3 * STEPS * (NEURONS + INPUTS)
    assert report.neuron_updates_per_sample == STEPS * (NEURONS + INPUTS)
    assert report.cycles_per_sample == cycles_per_sample(design, Capacity.of(design), 1)
    assert report.waveform is None and not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "timing",
    [Timing(steps_per_frame=8, looks=2), Timing(steps_per_frame=2, frames=3, max_frames=3, hop=1)],
    ids=["early decisions", "stream"],
)
def test_other_kinds_of_design_match(timing):
    report = run("amaranth", *tiny(samples=2, timing=timing))
    assert (report.samples, report.mismatches) == (2, 0)
    assert report.cycles_per_sample


@pytest.mark.slow
def test_a_flipped_weight_bit_is_caught_under_cocotb(monkeypatch):
    design, raw = tiny()
    counts = np.array([lattice_spikes(design, raw, sample).sum(axis=0) for sample in range(3)])
    neuron = counts.min(axis=0).argmax()
    faulty = flip_weight_bit(design, 1, neuron)
    build_with(monkeypatch, faulty)
    report = run("icarus", design, raw)
    found, right = (golden.decide(d, raw).scores[0][0, 1] for d in (faulty, design))
    assert report.mismatches == 3
    with pytest.raises(CheckFailed) as failure:
        report.check()
    assert f"sample 0: the score of 'class1' in 'task0' is {found}, not {right}" in str(
        failure.value
    )


@pytest.mark.slow
def test_an_altered_constant_is_caught_under_cocotb_at_the_first_spike(monkeypatch, tmp_path):
    design, raw = tiny(samples=2)
    step, neuron = np.argwhere(golden.trace(design, raw.frames(0)).spike)[0]
    rewrite(monkeypatch, Neuron, "_update_potential", "formats.RESET", "formats.RESET + 1")
    report = run("icarus", design, raw, waveform=tmp_path / "a folder" / "waves.vcd")
    assert report.fields()["first_mismatch"] == {
        "sample": 0,
        "step": step,
        "neuron": neuron,
        "signal": "potential",
        "detail": f"potential is {formats.RESET + 1}, not {formats.RESET}",
    }
    native = run("native", design, raw, waveform=tmp_path / "native.vcd")
    ours = values_in(native.waveform, "potential_7")
    theirs = values_in(report.waveform, "potential_7", whole=False)
    # Where Icarus has an X, the native simulator has some value.
    known, rest = [value for value, _ in groupby(v for v in theirs if v != "x")], iter(ours)
    assert len(known) > 2 * NEURONS and all(value in rest for value in known)


def test_slow_simulators_take_a_few_samples_from_all_over_the_data(monkeypatch):
    design, _ = tiny()
    scaler = replace(design.scaler, centre=design.scaler.centre * 0)
    build_with(monkeypatch, design.replace(scaler=replace(scaler, scale=scaler.scale * 0)))
    rows = np.zeros((9, design.channels), np.int16)
    rows[6] = 3000  # the only sample that the lost scales change
    report = run("amaranth", design.replace(scaler=scaler), rows + 0.25)
    assert (report.mismatches, report.first_mismatch.sample) == (1, 6)
    assert "on 3 of 9 samples" in report.text()


def test_samples_too_long_to_trace_still_have_their_results_checked(monkeypatch, caplog):
    design, raw = tiny(samples=1)
    monkeypatch.setattr(cosimulation, "_LONGEST_TRACE", 100)
    monkeypatch.setattr(cosimulation._log, "handlers", [caplog.handler])
    build_with(
        monkeypatch, flip_weight_bit(design, 0, lattice_spikes(design, raw, 0).sum(0).argmax())
    )
    report = run("amaranth", design, raw)
    assert (report.states_compared, report.mismatches) == (0, 1)
    assert "only results" in caplog.text and "neuron states" not in report.text()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_the_netlist_of_a_two_task_series_design_matches(monkeypatch):
    timing = Timing(steps_per_frame=4, frames=0, max_frames=3, bins=2)
    design, raw = tiny(samples=2, timing=timing, classes=(2, 3), max_lag=1)
    synthesise, netlists = Chip.simulation_netlist, []

    def keep(*arguments):
        netlists.append(synthesise(*arguments))
        return netlists[0]

    monkeypatch.setattr(Chip, "simulation_netlist", keep)
    report = run("icarus", design, raw, netlist=True, samples=2)
    assert (report.netlist, report.samples, report.mismatches) == (True, 2, 0)
    assert "SB_MAC16" in netlists[0] and "SB_RAM40_4K" in netlists[0]
    assert "_next " in netlists[0], "No LUT took over a flip-flop's enable or reset."

    # It would not if the DSPs lost their signs.
    unsigned = re.sub(r"(\.[AB]_SIGNED\()[^)]*", r"\g<1>0", netlists[0])
    monkeypatch.setattr(Chip, "simulation_netlist", lambda *arguments: unsigned)
    assert run("icarus", design, raw, netlist=True, samples=2).mismatches


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulator": "modelsim"}, "'modelsim' cannot simulate the core"),
        ({"simulator": "amaranth", "netlist": True}, "cannot simulate a netlist"),
        ({"board": "ulx3s-25f", "netlist": True}, "no open model"),
        ({"samples": 0}, "at least one sample"),
        ({"lanes": 5}, "lanes"),
        ({"data": np.zeros((2, 3))}, "3 features"),
        ({"data": Samples.of_rows(np.full((2, 2), np.nan))}, "NaN"),
    ],
)
def test_bad_requests_name_their_cause(options, cause):
    design, raw = tiny()
    with pytest.raises(InputError, match=cause):
        cosimulate(design, **{"data": raw} | options)
