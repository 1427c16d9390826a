"""A core that runs its layers in turn, with every neuron of each against the golden model."""

from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.cosim.bench.script import Run
from eigenliquid.cosim.bench.subject import Subject, simulate
from eigenliquid.cosim.verify.corners import CORNERS
from eigenliquid.hw import Capacity, cycles_per_sample, latency_cycles
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError

pytestmark = pytest.mark.slow

SIZES = {"rows": 3, "columns": 4, "dimension": 5, "max_lag": 2, "graded": True, "shared": True}
RAGGED = Timing(steps_per_frame=3, frames=0, max_frames=4, bins=4)
WINDOWS = Timing(steps_per_frame=6, frames=4, max_frames=4, hop=1, bins=2)
ENDLESS = Timing(steps_per_frame=5, frames=6, max_frames=6, hop=2, bins=3, continuous=True)


def drawn(layers, timing, **sizes):
    rng, inputs = np.random.default_rng(layers), (3, 7, 6)[:layers]
    return random_design(rng, layers=layers, inputs=inputs, timing=timing, **SIZES | sizes)


def run_of(design, raw=None, **options):
    raw = raw or random_samples(np.random.default_rng(0), design, 4)
    return Run(design=design, raw=raw, numbers=np.arange(len(raw)), **options)


@pytest.mark.parametrize("timings", [(RAGGED, WINDOWS, WINDOWS), (ENDLESS,) * 3])
def test_one_core_runs_three_layers_or_fewer_in_the_clocks_that_are_counted(timings):
    designs = [drawn(layers, timing) for layers, timing in zip((3, 2, 1), timings, strict=True)]
    capacity = replace(Capacity.of(designs[0], lanes=2, steps=30, history=64), trimmed=0)
    runs = [run_of(design, load=at > 0) for at, design in enumerate(designs)]
    if not timings[0].frames:  # the shorter series leave time bins empty
        series = [np.random.default_rng(0).integers(-3000, 3000, (2, n)) for n in (4, 1, 3, 4)]
        runs[0] = run_of(designs[0], Samples.of_series([each.astype(np.int16) for each in series]))

    outcome = simulate("native", Subject(capacity, designs[0], sleeps=True), runs)
    assert outcome.first is None
    assert outcome.updates >= sum(design.neuron_updates(12) for design in designs)
    for design, ends in zip(designs, outcome.packet_times, strict=True):
        assert cycles_per_sample(design, capacity, design.timing.max_frames) == ends[3] - ends[2]
    latency = latency_cycles(designs[0], capacity, timings[0].max_frames)
    assert latency == pytest.approx(outcome.packet_times[0][0], abs=20)


def test_a_wrong_weight_is_traced_to_its_layer():
    design = drawn(3, ENDLESS)
    first, second, third = design.liquids
    weights = second.basis.weights.copy()
    weights[0] = ~weights[0]
    faulty = design.replace(liquids=(first, replace(second, basis=Basis(weights)), third))
    capacity = Capacity.of(design, lanes=2)
    outcome = simulate("native", Subject(capacity, faulty), [run_of(design)])
    assert outcome.first.neuron // design.network.neurons == 2


def test_trimmed_results_hold_the_largest_scores_and_refuse_larger_ones():
    design = CORNERS["fullest"](np.random.default_rng(0), drawn(3, ENDLESS))
    (task,), signs = design.tasks, np.array([[1], [-1], [1]])

    def scoring(bias):
        weights = np.broadcast_to(-signs, task.weights.shape)
        return design.replace(tasks=(replace(task, weights=weights, bias=signs.T * bias),))

    fired = -design.basis[0].sum() * 3 * 5 * 5 * 6  # layers, rows, steps and frames
    fullest = scoring((2**16 - 1 - fired) // 6)
    capacity, run = Capacity.of(fullest), run_of(fullest)
    assert (capacity.result_bits, capacity.trimmed) == (18, 4)
    assert abs(run.expected[0].scores[0]).min() >= 2**16 - 6
    assert simulate("native", Subject(capacity, fullest), [run]).first is None
    with pytest.raises(InputError, match="results of 19 bits, where it has 18"):
        capacity.check_holds(scoring((2**16 - 1 - fired) // 6 + 1))


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        (drawn(1, replace(WINDOWS, bins=3)), "time bins of whole frames"),
        (drawn(1, replace(WINDOWS, steps_per_frame=200), bits=8), "within 16 bits"),
    ],
)
def test_a_lone_liquid_that_a_stacks_core_would_change_is_refused(design, cause):
    capacity = Capacity.of(drawn(3, RAGGED), steps=800, bits=8, history=64)
    with pytest.raises(InputError, match=cause):
        capacity.check_holds(design)
    with pytest.raises(InputError, match=cause):
        Capacity.of(design, layers=2)


def test_a_stack_needs_a_core_with_its_layers():
    with pytest.raises(InputError, match="3 layers where it has 2"):
        Capacity.of(drawn(2, ENDLESS), history=64).check_holds(drawn(3, ENDLESS))
