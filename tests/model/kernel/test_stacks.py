from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenliquid.model import load_model, save_model
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden, specification
from eigenliquid.model.liquid.random_design import random_design, random_samples
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.stack import run_stack, summed_by_bin
from eigenliquid.model.stages.timing import Timing

CONTINUOUS = Timing(steps_per_frame=4, frames=6, max_frames=6, hop=2, bins=3, continuous=True)


@st.composite
def designs(draw):
    """Stacks of one to four, with lattices on both sides of a vector's width."""
    layers, bins, hop = (draw(st.integers(*bounds)) for bounds in [(1, 4), (1, 3), (2, 5)])
    steps = draw(st.integers(1, 3)) * (bins if layers == 1 else 1)
    kinds = [
        {"frames": 0, "max_frames": 6},
        {"frames": 4, "max_frames": 4, "hop": hop},
        {"frames": hop * bins, "max_frames": hop * bins, "hop": hop, "continuous": True},
    ]
    rows, columns = draw(st.sampled_from([(3, 3), (4, 8), (3, 11), (7, 5), (3, 35)]))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    design = random_design(
        rng,
        layers=layers,
        rows=rows,
        columns=columns,
        inputs=[draw(st.sampled_from([1, 5, 16, 37])) for _ in range(layers)],
        max_lag=draw(st.integers(0, 5)),
        bits=draw(st.sampled_from([2, 4, 8])),
        dimension=min(draw(st.sampled_from([1, 7, 33])), rows * columns),
        graded=draw(st.booleans()),
        shared=draw(st.booleans()),
        timing=Timing(steps_per_frame=steps, bins=bins, **draw(st.sampled_from(kinds))),
    )
    return design, random_samples(rng, design, 3), rng


def specified(design, raw):
    starts = raw.starts * (not design.timing.continuous)
    spans = zip(starts, raw.starts + raw.lengths, strict=True)
    return [specification.result_packet(design, raw.values[start:end]) for start, end in spans]


def in_pieces(rng, values):
    return np.split(values, np.sort(rng.integers(len(values), size=5)))


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(designs())
def test_any_stack_follows_the_specification(drawn):
    design, raw, rng = drawn
    packets, frames = specified(design, raw), raw.frames(0)

    assert golden.decide(design, raw).words().tolist() == packets
    states = list(vars(golden.trace(design, frames)).values())
    np.testing.assert_array_equal(states, specification.neuron_states(design, frames))
    if design.timing.hop:
        stream = golden.Stream(design)
        fed = [stream.feed(piece).words() for piece in in_pieces(rng, raw.values)]
        assert np.vstack(fed).tolist() == packets


@pytest.mark.parametrize("at", range(3))
def test_a_fault_in_any_liquid_of_a_stack_shows(at):
    rng = np.random.default_rng(0)
    design = random_design(rng, layers=3, max_lag=2, timing=CONTINUOUS)
    raw, liquids = random_samples(rng, design, 8), list(design.liquids)
    scaler = liquids[at].scaler
    liquids[at] = replace(liquids[at], scaler=replace(scaler, lag=scaler.lag + 1))
    faulty = design.replace(liquids=tuple(liquids))

    assert golden.decide(design, raw).words().tolist() == specified(design, raw)
    assert golden.decide(faulty, raw).words().tolist() != specified(design, raw)


def test_a_frame_counts_in_the_bin_in_which_it_ends():
    stream = np.array([[1], [10], [100], [1000], [10000]])
    assert summed_by_bin(stream, 2).tolist() == [11, 11100]
    assert summed_by_bin(stream[:2], 4).tolist() == [0, 1, 0, 10]


def test_the_stream_adds_up_the_projections_to_the_end_of_a_word():
    timing = Timing(steps_per_frame=128, frames=2, max_frames=2)
    design = random_design(np.random.default_rng(0), layers=2, timing=timing)

    def always_firing(layer):
        zero = np.zeros(16, int)
        graded = replace(layer.network.graded, gain=zero)
        network = replace(layer.network, bias=zero + 1023, gain=zero, graded=graded)
        return replace(layer, network=network, basis=Basis(np.full((4, 16), -8)))

    design = design.replace(liquids=tuple(map(always_firing, design.liquids)))
    frames = Samples.of_series([np.zeros((2, 2), np.int16)])
    streams = [golden.streams_of(design.liquids[:depth], timing, frames) for depth in (1, 2)]
    assert [each.values.tolist() for each in streams] == [[[-(2**n)] * 4] * 2 for n in (14, 15)]
    assert golden.weighed_states(design, frames).ravel().tolist() == [-(2**16)] * 4


def test_a_continuous_stack_s_states_are_those_of_each_sample_s_last_window():
    rng = np.random.default_rng(1)
    design = random_design(rng, layers=2, timing=CONTINUOUS)
    frames = Samples(random_samples(rng, design, 5).values, np.array([0, 1]), np.array([6, 12]))
    wanted = [specification.states_by_look(design, frames.frames(at)) for at in (0, 1)]
    np.testing.assert_array_equal(golden.weighed_states(design, frames), wanted)


def watched(stream, pieces):
    frames, spikes, embedding = zip(*map(stream.watch, pieces), strict=True)
    return np.vstack(frames), np.hstack(spikes), np.vstack(embedding)


def test_a_copy_of_a_stream_shows_the_spikes_from_there_on_and_leaves_it_alone():
    rng = np.random.default_rng(2)
    design = random_design(rng, layers=2, max_lag=3, bands=2, timing=CONTINUOUS)
    raw, stream = random_samples(rng, design, 8), golden.Stream(design)
    all_frames = golden.frames_of(design, raw).values
    runs = list(run_stack(design.liquids, all_frames, 4))
    first = stream.feed(raw.values[:33]).words()  # eight frames, and a reading

    frames, spikes, embedding = watched(stream.copy(), in_pieces(rng, raw.values[33:]))
    np.testing.assert_array_equal(frames, all_frames[8:])
    np.testing.assert_array_equal(spikes, [[each.spike for each in run.steps[32:]] for run in runs])
    np.testing.assert_array_equal(embedding, runs[-1].stream[8:])
    fed = np.vstack([first, stream.feed(raw.values[33:]).words()])
    np.testing.assert_array_equal(fed, golden.decide(design, raw).words())


@pytest.mark.parametrize("hop", [2, 5])
def test_windows_from_rest_show_a_row_of_spikes_for_each_step_of_time(hop):
    rng = np.random.default_rng(3)
    timing = Timing(steps_per_frame=2, frames=3, max_frames=3, hop=hop, bins=2)
    design = random_design(rng, timing=timing, dimension=3, shared=True)
    raw = random_samples(rng, design, 4)
    wanted = np.zeros((2 * len(raw.values), 16), int)
    for at in (3, 2, 1, 0):
        wanted[2 * at * hop :][:6] = specification.neuron_states(design, raw.frames(at))[0, :, :16]

    _, spikes, embedding = watched(golden.Stream(design), in_pieces(rng, raw.values))
    np.testing.assert_array_equal(spikes, [wanted])
    np.testing.assert_array_equal(embedding, (wanted[::2] + wanted[1::2]) @ design.basis.T)


def test_a_stack_comes_back_from_its_file(tmp_path):
    rng = np.random.default_rng(4)
    design = random_design(rng, layers=4, inputs=(3, 4, 5, 6), max_lag=2, timing=CONTINUOUS)
    save_model(design, tmp_path / "stack.npz")
    stored, raw = load_model(tmp_path / "stack.npz").design, random_samples(rng, design, 4)
    assert stored.digest() == design.digest()
    assert golden.decide(stored, raw).words().tolist() == specified(design, raw)
