"""Which designs a bitstream's sizes hold."""

import pytest

from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.support.errors import InputError
from helpers.core_bench import KINDS, example


@pytest.mark.parametrize("kind", KINDS)
def test_only_series_need_more_than_one_frame(kind):
    design, _ = example(kind)
    assert (Capacity.of(design).frames > 1) == (design.timing.max_frames > 1)


def test_a_refusal_names_every_size_that_is_short():
    capacity = Capacity.of(example("table")[0], classes=7)
    with pytest.raises(InputError) as refusal:
        capacity.check_holds(example("tasks")[0])
    assert str(refusal.value).endswith(
        "needs 3 rows where it has 4, 5 columns where it has 4, 3 tasks where it has 1."
    )


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"lanes": 0}, "lanes for rows of 4 neurons must be from 1 to 4, not 0"),
        ({"lanes": 5}, "from 1 to 4, not 5"),
        ({"classes": 2}, "needs a capacity of 3 classes, not 2"),
        ({"tasks": 65}, "capacity in tasks must be from 1 to 64"),
        ({"neurons": 9}, "no capacity in 'neurons'"),
    ],
)
def test_impossible_sizes_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        Capacity.of(example("table")[0], **sizes)
