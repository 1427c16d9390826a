"""The random cases reach the places that they are meant to."""

import numpy as np
import pytest

from eigenliquid.cosim.verify.cases import draw_case
from eigenliquid.cosim.verify.corners import CORNERS
from eigenliquid.model.chip import formats, limits
from eigenliquid.model.kernel import golden
from helpers.core_bench import example


@pytest.fixture(scope="module")
def cases():
    return [draw_case(seed, designs=3, updates=1000) for seed in range(40)]


@pytest.mark.slow
def test_a_seed_gives_the_same_case(cases):
    def digests(case):
        return [(run.design.digest(), run.raw.values.tobytes(), run.stalls) for run in case.runs]

    assert digests(draw_case(0, designs=3, updates=1000)) == digests(cases[0]) != digests(cases[1])


def test_every_design_fits_its_core_and_some_fill_it(cases):
    designs = [(case.subject.capacity, run.design) for case in cases for run in case.runs]
    for capacity, design in designs:
        capacity.check_holds(design)
    assert any(design.timing.max_steps == capacity.steps for capacity, design in designs)
    assert {design.bits for _, design in designs} == {*range(limits.MIN_BITS, limits.MAX_BITS + 1)}


def test_the_cores_have_awkward_sizes(cases):
    cores = [case.subject.capacity for case in cases]
    assert any(core.rows == core.columns == limits.MIN_SIDE for core in cores)
    assert any(core.rows != core.columns and core.columns % core.lanes for core in cores)
    assert any(core.lanes == core.columns for core in cores)


def test_every_trait_occurs(cases):
    assert {trait for case in cases for traits in case.traits for trait in traits} == {
        *CORNERS,
        *("table", "early", "series", "ragged", "stream", "folded", "factored", "shared"),
        *("filter bank", "graded inputs", "continuous", "number", "anomaly", "bypass"),
        *("stalled", "back to back", "uninterrupted", "restart", "reset"),
        *("class", "several tasks", "events", "event raised", "learning", "lesson learned"),
        *("stack", "spare layers", "sleeps"),
        *("multi-rate", "level control", "sleep"),
        *("several lanes", "over 4 lanes", "side over 9", "32x32"),
        *("single-port RAM", "RAM in turns", "flash boot", "memory in flip-flops", "twin counts"),
    }


def cornered(corner):
    design, raw = example("tasks")
    design = CORNERS[corner](np.random.default_rng(0), design)
    return design, raw, golden.trace(design, raw.frames(0))


@pytest.mark.parametrize(("corner", "spike"), [("silent", 0), ("fullest", 1)])
def test_no_neuron_or_every_neuron_fires(corner, spike):
    design, _, trace = cornered(corner)
    assert (trace.spike[:, : design.network.neurons] == spike).all()


def test_synapses_reach_both_rails():
    synapse = cornered("saturated")[2].synapse
    assert (synapse.min(), synapse.max()) == formats.signed_range(formats.SYNAPSE_BITS)


def test_scores_tie():
    design, raw, _ = cornered("tied")
    assert (golden.decide(design, raw).margins == 0).any()
