import pytest

from eigenliquid.model.studies.sweep.plan import Plan
from eigenliquid.model.training.recipe import Recipe


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["8x8", "no links", "4x4", "16x16"]),
        ({"lattice": (4, 4)}, ["4x4", "no links", "8x8"]),
        ({"lattice": (16, 16)}, ["16x16", "no links", "8x8"]),
        ({"links": False}, ["8x8", "4x4", "16x16"]),
    ],
)
def test_sizes_on_either_side_are_tried_where_they_are_allowed_and_quick(options, names):
    assert list(Plan().by_liquid(Plan().usual(Recipe(**options)))) == names


def test_a_fixed_dimension_shrinks_to_fit_a_smaller_lattice():
    liquids = Plan().by_liquid(Recipe(dimension=20))
    assert [recipe.dimension for recipe in liquids.values()] == [20, 20, 16, 20]
