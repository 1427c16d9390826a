from itertools import product

import pandas as pd
import pytest

from eigenliquid.model.studies.plasticity import claims, hebbian
from eigenliquid.model.studies.plasticity.intrinsic import KL, MEMORY, NARMA
from eigenliquid.model.studies.report import Verdict

YES, PARTLY, NO = Verdict.REPRODUCED, Verdict.PARTLY, Verdict.NOT


def curves(validation, test, correlation=(0.7, 0.7, 0.7)):
    """The same three checkpoints for each rule and input size."""
    points = list(zip((0, 1, 2), validation, test, test, correlation, strict=True))
    runs = product(hebbian.RULES, hebbian.INPUT_SIZES, [0], points)
    columns = "rule input_size seed epoch validation_rmse test_rmse train_rmse correlation"
    return pd.DataFrame([(*run, *point) for *run, point in runs], columns=columns.split())


def test_table_one_stops_at_the_best_validation_error_and_not_the_best_test_error():
    table = hebbian.table_one(curves(validation=(1, 2, 3), test=(8, 4, 1)))
    assert list(table.factor) == [1, 2, 2, 1, 2, 2]
    assert list(table.slides_factor.round(2)) == [1, 3.43, 2.43, 1, 4.37, 5.31]


@pytest.mark.parametrize(("error", "verdict"), [(1, YES), (5, PARTLY), (6, NO)])
def test_table_one_is_reproduced_only_by_a_factor_like_the_slides(error, verdict):
    table = hebbian.table_one(curves(validation=(3, 1, 2), test=(6, error, 9)))
    assert [claim.verdict for claim in claims.table_claims(table)] == [verdict, verdict]


@pytest.mark.parametrize(
    ("tanh", "logistic", "verdicts"),
    [
        (0.4, 0.4, [YES, NO, YES, YES]),
        (2, 2, [NO, YES, NO, NO]),
        (0.4, 1, [PARTLY, NO, PARTLY, PARTLY]),
    ],
)
def test_more_memory_is_better_and_more_of_anything_else_is_worse(tanh, logistic, verdicts):
    factors = {"tanh": tanh, "logistic": logistic}
    grid = pd.DataFrame(
        {"measure": measure, "activation": name, "before": value, "after": value * factors[name]}
        for measure, name, value in product((KL, MEMORY, NARMA), factors, (1, 2))
    )
    judged = claims.intrinsic_claims(claims.summarise(grid))
    assert [claim.verdict for claim in judged] == verdicts


@pytest.mark.parametrize(("radius", "verdict"), [(1.2, YES), (0.95, NO)])
def test_the_radius_must_end_above_one(radius, verdict):
    radii = pd.DataFrame({"rule": "bcm", "epoch": [0, 1, 2], "radius": [0.9, 1.5, radius]})
    assert claims.radius_claim(radii).verdict == verdict


@pytest.mark.parametrize(
    ("errors", "correlation", "verdict"),
    [
        ((3, 2, 1), (0.7, 0.8, 0.9), YES),
        ((3, 2, 1), (0.7, 0.6, 0.5), NO),
        ((3, 4, 5), (0.7, 0.6, 0.5), PARTLY),
    ],
)
def test_the_slides_need_errors_that_fall_while_the_correlation_does_not(
    errors, correlation, verdict
):
    assert claims.decorrelation_claim(curves(errors, errors, correlation)).verdict == verdict
