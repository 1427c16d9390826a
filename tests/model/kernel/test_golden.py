from dataclasses import replace

import numba
import numpy as np
import pytest

from eigenliquid.model.chip import formats as f
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden, integer_kernel, specification, streams
from eigenliquid.model.kernel.specification import neuron_states
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.stages.filter_bank import band_energies
from eigenliquid.model.stages.graded_inputs import GradedInputs
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.timing import Timing
from helpers.reservoirs import lively_reservoir


def signals(design, frames):
    return np.array(list(vars(golden.trace(design, frames)).values()))


def with_task(design, **changes):
    return design.replace(tasks=(replace(design.tasks[0], **changes),))


def test_input_neurons_follow_vectors_worked_by_hand():
    design = random_design(np.random.default_rng(0), channels=2, inputs=2)
    zero = np.zeros(2, int)
    scaler = Scaler(channel=np.arange(2), lag=zero, centre=zero, scale=zero + 1024)
    trace = golden.trace(design.replace(scaler=scaler), np.array([[-128, 127]], np.int16))

    # Code 0 adds 4 * 256 a step: 1024, then 1024^2 / 4096 + 1024, then 400 + 1024 + 1.
    assert trace.potential[:4, -2].tolist() == [1024, 1280, 1425, 1521]
    assert trace.recovery[:4, -2].tolist() == [0, -1, -2, -3]
    # Code 255 adds 4 * (256 + 2040), and spikes in its second step.
    assert trace.potential[:2, -1].tolist() == [9184, 2662]
    assert trace.recovery[:2, -1].tolist() == [0, 246 - 5]
    assert trace.spike[:2, -1].tolist() == [0, 1]


@pytest.mark.parametrize(("down", "delay"), [(1, 2), (-1, 3)])
def test_a_link_round_the_top_edge_takes_a_step_more(down, delay):
    design = random_design(np.random.default_rng(0), graded=True)
    links, sender = np.zeros((16, 12), int), down % 4 * 4
    links[0, f.NEIGHBOURS.index((down, 0))] = 3
    network = replace(
        design.network,
        input_weights=np.zeros((16, 3), int),
        lattice_weights=links,
        gain=np.full(16, 8),
        bias=np.where(np.arange(16) == sender, 1000, 0),
    )
    spike, _, _, synapse = neuron_states(design.replace(network=network), np.int16([[0, 0]]))
    assert spike[0, sender] == 1
    assert synapse[: delay + 1, 0].tolist() == [0] * delay + [3 * 8 // 4]


@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(3, 3), (4, 5), (6, 3)])
def test_every_state_follows_the_equations(rows, columns, graded):
    rng = np.random.default_rng(rows)
    timing = Timing(steps_per_frame=6, frames=9, max_frames=9)
    design = random_design(rng, rows=rows, columns=columns, max_lag=3, timing=timing, graded=graded)
    frames = random_samples(rng, design, 1).values
    expected = neuron_states(design, frames)

    assert expected[0, :, : rows * columns].sum() > 20
    np.testing.assert_array_equal(signals(design, frames), expected)
    altered = design.replace(network=replace(design.network, gain=design.network.gain + 1))
    assert (signals(altered, frames) != expected).any()


@pytest.mark.parametrize("inputs", [40, 520])
def test_extreme_parameters_saturate_and_never_wrap(inputs):
    rng, steps = np.random.default_rng(0), 900 if inputs == 40 else 12
    timing = Timing(steps_per_frame=steps)
    design = random_design(rng, rows=3, columns=3, channels=1, inputs=inputs, timing=timing)
    up = np.arange(9) % 2 == 0
    network = replace(
        design.network,
        input_weights=np.tile(np.where(up, 1, -2)[:, None], inputs),
        gain=np.full(9, 1023),
        bias=np.where(np.arange(9) < 5, 2047, -2048),
    )
    scaler = replace(design.scaler, scale=np.full(inputs, 32767), centre=np.full(inputs, -32768))
    design, frames = design.replace(network=network, scaler=scaler), np.int16([[32767]])
    expected = neuron_states(design, frames)

    assert (expected[3].min(), expected[3].max()) == (-32768, 32767)
    np.testing.assert_array_equal(signals(design, frames), expected)


@pytest.mark.parametrize("weight", [1, -2])
def test_sums_on_both_sides_of_the_kernel_s_narrow_types_are_exact(weight):
    """Every link delivers at once, where a kick nears 16 bits or a sum nears a byte."""
    timing = Timing(steps_per_frame=140)  # more than a tally counts
    design = random_design(np.random.default_rng(0), channels=1, inputs=130, timing=timing)
    sums = np.array([0, 0, 2, 2, 4, 6, 6, 8, 8, 8, 126, 127, 128, 129, 130, 130])
    network = replace(
        design.network,
        input_weights=weight * (np.arange(130) < sums[:, None] // abs(weight)),
        lattice_weights=np.full((16, 12), 7 if weight > 0 else -8),
        gain=np.array([511, 512, 511, 1023, 511, 454, 480, 372, 386, 511, 1, 31, 1, 31, 0, 33]),
        bias=np.full(16, 2047),
    )
    scaler = replace(design.scaler, scale=np.full(130, 32767), centre=np.full(130, -32768))
    design, frames = design.replace(network=network, scaler=scaler), np.int16([[32767]])
    expected = neuron_states(design, frames)

    np.testing.assert_array_equal(signals(design, frames), expected)
    totals = golden.totals_of(design, Samples.of_rows(frames))
    assert totals.ravel().tolist() == expected[0, :, :16].sum(axis=0).tolist()
    assert totals.max() > 127


def test_extreme_graded_inputs_saturate_and_never_wrap():
    timing = Timing(steps_per_frame=2, frames=6, max_frames=6)
    design = random_design(
        np.random.default_rng(0), channels=1, inputs=70, timing=timing, graded=True
    )
    up = np.arange(16) % 2 == 0
    network = replace(
        design.network,
        input_weights=np.tile(np.where(up, 7, -8)[:, None], 70),
        bias=np.where(np.arange(16) < 8, 1023, -1024),
        graded=GradedInputs(gain=np.tile([8191, 8191, 40, 40], 4), retention=np.full(16, 255)),
    )
    scaler = replace(design.scaler, scale=np.full(70, 32767))
    design = design.replace(network=network, scaler=scaler)
    frames = np.int16([[32767]] * 3 + [[-32768]] * 3)
    np.testing.assert_array_equal(signals(design, frames), neuron_states(design, frames))


BYPASS = {"classes": (3, 2), "prototypes": 2, "residuals": 3, "bypassed": 2}


def specified(design, readings):
    frames = band_energies(design.bank, readings) if design.bank else readings
    return specification.result_packet(design, frames, readings)


@pytest.mark.parametrize(
    "shape",
    [
        {"timing": Timing(steps_per_frame=12, looks=3), "classes": (3, 2)},
        {"timing": Timing(steps_per_frame=6, frames=0, max_frames=5, bins=3), "dimension": 4}
        | {"shared": True, "graded": True, "bands": 3, "max_lag": 2},
        {"timing": Timing(steps_per_frame=4, frames=0, max_frames=5), "bands": 2, **BYPASS},
    ],
)
def test_results_are_the_specification_s(shape):
    rng = np.random.default_rng(3)
    design = with_task(random_design(rng, **shape), early_margin=20, reject_margin=10)
    raw = random_samples(rng, design, 12)
    packets = [specified(design, raw.frames(index)) for index in range(12)]

    assert golden.decide(design, raw).words().tolist() == packets
    altered = with_task(design, weights=np.roll(design.tasks[0].weights, 1, axis=1))
    assert golden.decide(altered, raw).words().tolist() != packets


@pytest.mark.parametrize(("hop", "bands"), [(2, 0), (7, 0), (2, 3), (7, 3)])
def test_a_log_fed_in_pieces_gives_the_results_of_the_whole(hop, bands):
    rng, timing = (
        np.random.default_rng(4),
        Timing(steps_per_frame=4, frames=5, max_frames=5, hop=hop),
    )
    design = random_design(rng, timing=timing, bands=bands, max_lag=2, **BYPASS)
    raw, stream = random_samples(rng, design, 20), golden.Stream(design)
    stream.feed(raw.values[:9])
    stream.restart()
    pieces = np.split(raw.values, np.sort(rng.integers(len(raw.values), size=25)))
    fed = np.vstack([stream.feed(piece).words() for piece in pieces])
    np.testing.assert_array_equal(fed, golden.decide(design, raw).words())


@pytest.mark.parametrize(("bands", "block"), [(0, 1024), (3, 1024), (3, 2)])
def test_a_continuous_liquid_reads_the_last_bins_of_one_run(bands, block, monkeypatch):
    monkeypatch.setattr(streams, "_HOPS_AT_ONCE", block)
    rng = np.random.default_rng(5)
    timing = Timing(steps_per_frame=6, frames=6, max_frames=6, hop=2, bins=3, continuous=True)
    design = random_design(rng, timing=timing, bands=bands, max_lag=9, graded=bool(bands), **BYPASS)
    raw, stream = random_samples(rng, design, 9), golden.Stream(design)
    packets = [specified(design, raw.values[: (6 + 2 * at) * design.stride]) for at in range(9)]
    pieces = np.split(raw.values, np.sort(rng.integers(len(raw.values), size=12)))

    assert np.vstack([stream.feed(piece).words() for piece in pieces]).tolist() == packets
    broken = raw.take([0, 1, 2, 3, 4, 0, 1])
    assert golden.decide(design, broken).words().tolist() == packets[:5] + packets[:2]
    assert golden.decide(design, raw.take([4])).words().tolist() != packets[4:5]


def test_scores_are_weighted_counts_of_each_bin_whatever_the_batch():
    rng = np.random.default_rng(1)
    timing = Timing(steps_per_frame=4, frames=0, max_frames=7, bins=2)
    design = random_design(rng, timing=timing, dimension=5, max_lag=2)
    raw, task = random_samples(rng, design, 70), design.tasks[0]
    scores = golden.decide(design, raw).scores[0]

    for sample in (0, 31, 32, 69):
        spikes = neuron_states(design, raw.frames(sample))[0, :, :16]
        counts = spikes.reshape(2, -1, 16).sum(axis=1).ravel()
        wanted = task.weights @ design.basis @ counts + task.bias[0] * raw.lengths[sample]
        assert scores[sample].tolist() == wanted.tolist()


def test_threads_change_no_result(monkeypatch):
    rng = np.random.default_rng(2)
    design = random_design(rng, timing=Timing(steps_per_frame=4, frames=0, max_frames=9))
    raw, results = random_samples(rng, design, 500), []
    for threads in (1, 3):
        monkeypatch.setattr(numba, "get_num_threads", lambda count=threads: count)
        results.append(golden.decide(design, raw).words())
    np.testing.assert_array_equal(*results)


@pytest.mark.slow
def test_graded_spike_counts_stay_close_to_the_float_reference():
    rng, timing = np.random.default_rng(0), Timing(steps_per_frame=8, frames=40, max_frames=40)
    design = random_design(rng, timing=timing, graded=True, max_lag=2)
    reservoir, raw = Reservoir.of(design), random_samples(rng, design, 20)
    chip, exact = reservoir.totals(raw), reservoir.totals(raw, rounded=False)
    louder = replace(reservoir, liquid=reservoir.liquid.amplified(1.3)).totals(raw)

    assert exact.mean() > 10
    assert np.abs(chip - exact).mean() < 0.025 * exact.mean() < np.abs(louder - exact).mean()


def test_spike_counts_stay_close_to_the_float_reference():
    reservoir, raw = lively_reservoir(Timing(steps_per_frame=256), 40)
    chip, exact = reservoir.totals(raw), reservoir.totals(raw, rounded=False)
    louder = replace(reservoir, liquid=reservoir.liquid.amplified(1.1)).totals(raw)

    assert exact.mean() > 10
    assert np.abs(chip - exact).mean() < 0.025 * exact.mean() < np.abs(louder - exact).mean()


@pytest.mark.parametrize(
    ("bias", "reject", "winner", "margin"),
    [([3, 7, 7], 0, 1, 0), ([5, 1, 2], 3, 0, 3), ([5, 1, 2], 4, f.REJECTED, 3)],
)
def test_ties_go_to_the_lowest_class_and_small_margins_to_none(bias, reject, winner, margin):
    design = random_design(np.random.default_rng(0))
    silent = np.zeros((3, 16), int)
    design = with_task(design, weights=silent, bias=np.array([bias]), reject_margin=reject)
    result = golden.decide(design, Samples.of_rows(np.zeros((1, 2), np.int16)))
    assert (result.classes.item(), result.margins.item()) == (winner, margin)


@pytest.mark.parametrize(("early", "looks"), [(2, 1), (3, 2), (5, 2), (6, 4)])
def test_a_sample_ends_at_the_first_look_with_a_wide_margin(early, looks):
    timing = Timing(steps_per_frame=16, looks=4)
    design = random_design(np.random.default_rng(0), classes=[2], timing=timing)
    bias = np.array([[2, 0], [0, 5], [1, 0], [0, 1]])
    design = with_task(design, weights=np.zeros((2, 16), int), bias=bias, early_margin=early)
    result = golden.decide(design, Samples.of_rows(np.zeros((1, 2), np.int16)))
    assert result.looks.item() == looks
    assert result.scores[0][0].tolist() == bias[looks - 1].tolist()


@pytest.mark.parametrize(("inputs", "parts"), [(3, {"looks": 2}), (40, {"bins": 2})])
def test_many_rows_side_by_side_give_the_results_of_each_alone(inputs, parts, monkeypatch):
    rng, timing = np.random.default_rng(0), Timing(steps_per_frame=260, **parts)
    design = random_design(rng, rows=3, columns=5, inputs=inputs, timing=timing)
    raw = random_samples(rng, design, 600)
    alone = [golden.totals_of(design, raw.take(part)) for part in np.split(np.arange(600), 6)]

    monkeypatch.delattr(integer_kernel, "simulate")
    simulator = golden.StackSimulator(design.liquids, timing)
    np.testing.assert_array_equal(simulator.sums(raw).cumsum(axis=1), np.vstack(alone))


def test_a_front_end_that_runs_ahead_changes_no_result(monkeypatch):
    rng = np.random.default_rng(6)
    timing = Timing(steps_per_frame=2, frames=4, max_frames=4, hop=2, bins=2, continuous=True)
    design = random_design(rng, timing=timing, bands=3, max_lag=3, **BYPASS)
    raw = random_samples(rng, design, 60)
    whole = golden.decide(design, raw).words()

    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    monkeypatch.setattr(streams, "_READINGS_AT_ONCE", 13)
    np.testing.assert_array_equal(golden.Stream(design).feed(raw.values).words(), whole)
