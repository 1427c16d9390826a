import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.timing import Timing


def design(**sizes):
    return random_design(np.random.default_rng(0), **sizes)


def with_task(**changes):
    return design().replace(tasks=(replace(design().tasks[0], **changes),))


def test_rom_bits_count_the_shared_basis():
    assert design(classes=[3, 2], bits=3).rom_bits == 3 * 5 * 16
    assert design(classes=[3, 2], bits=3, dimension=4).rom_bits == 3 * (4 * 16 + 5 * 4)


def test_the_digest_follows_values_and_names_but_not_array_types():
    task = design().tasks[0]
    assert with_task(weights=task.weights.astype(np.int8)).digest() == design().digest()
    assert with_task(weights=task.weights ^ 1).digest() != design().digest()
    assert with_task(classes=task.classes[::-1]).digest() != design().digest()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_task(weights=np.full((3, 16), 8)), "Readout weights must be from -8 to 7"),
        (lambda: with_task(weights=np.zeros((3, 15), int)), r"shape \(3, 16\)"),
        (lambda: with_task(weights=np.zeros((3, 16))), "must be integers"),
        (lambda: with_task(bias=np.full((1, 3), 2**40)), "Readout biases"),
        (lambda: design(rows=2), "side of the lattice"),
        (lambda: design(bits=9), "bit width"),
        (lambda: design(timing=Timing(steps_per_frame=10, bins=4)), "cut into 4"),
        (lambda: Timing(steps_per_frame=64, frames=0, max_frames=20_000), "steps in a sample"),
        (lambda: Timing(steps_per_frame=8, bins=2, looks=2), "early decision"),
        (lambda: Encoder(origin=np.zeros(2), step=np.zeros(2)), "positive step"),
    ],
)
def test_what_the_chip_cannot_hold_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_encoding_rounds_and_saturates():
    encoder = Encoder(origin=np.array([1.0]), step=np.array([0.5]))
    values = np.array([[1.0], [2.2], [-0.3], [1.7e308], [-1e9]])
    assert encoder.encode(values).ravel().tolist() == [0, 2, -3, 32767, -32768]


def test_one_frame_is_encoded_and_a_wrong_width_refused():
    encoder = Encoder(origin=np.zeros(1000), step=np.ones(1000))
    assert encoder.encode(np.arange(1000.0)).tolist() == list(range(1000))
    with pytest.raises(InputError, match="1000 channels"):
        encoder.encode(np.zeros((1000, 1)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_encoding_refuses_a_gap_anywhere(bad):
    values = np.zeros((100_000, 2))
    values[-1, 1] = bad
    with pytest.raises(InputError, match="NaN or infinity"):
        design().encoder.encode(values)


def test_encoding_makes_no_second_copy_of_the_data():
    encoder, values = design().encoder, np.arange(2e6).reshape(-1, 2) % 30_000
    tracemalloc.start()
    words = encoder.encode(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (words == values).all()
    assert peak < values.nbytes / 2


def test_a_stack_counts_every_basis_and_widens_its_biases():
    stack = design(layers=3, inputs=(3, 5, 6), dimension=4)
    single = stack.replace(liquids=stack.liquids[:1])
    assert [(each.words, each.inputs) for each in stack.contexts] == [(2, 3), (4, 5), (4, 6)]
    assert stack.rom_bits - single.rom_bits == 2 * 4 * 16 * stack.bits
    assert stack.bias_bound == 3 * single.bias_bound


def test_a_stack_s_stream_may_fill_a_word_and_no_more():
    def filled(steps):
        stack = design(layers=2, timing=Timing(steps_per_frame=steps, frames=2, max_frames=2))
        basis = Basis(np.full((4, 16), -8))
        return stack.replace(liquids=tuple(replace(each, basis=basis) for each in stack.liquids))

    assert filled(128).stacked
    with pytest.raises(InputError, match="could pass 16 bits"):
        filled(129)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"graded": False}, "graded inputs"),
        ({"rows": 8, "columns": 3}, "same lattice"),
        ({"dimension": 5}, "all of one dimension"),
        ({"dimension": 0}, "shared basis"),
        ({"channels": 5, "inputs": 5}, "Input channels must be from 0 to 3"),
    ],
)
def test_liquids_that_cannot_be_stacked_are_refused(second, cause):
    stack, other = design(layers=2), design(**{"graded": True, "dimension": 4} | second)
    with pytest.raises(InputError, match=cause):
        stack.replace(liquids=(stack.liquids[0], *other.liquids))
