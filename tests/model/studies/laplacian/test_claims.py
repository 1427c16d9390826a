"""Each rule, on made-up measurements that bear its claim out in full, in part and not at all."""

import itertools

import pandas as pd
import pytest

from eigenliquid.model.studies.laplacian import claims
from eigenliquid.model.studies.laplacian.experiment import WITH, WITHOUT
from eigenliquid.model.studies.report import Verdict

WIDTHS = [2, 3, 4, 5, "float"]


def table(row, **levels):
    keys = (
        dict(zip(levels, values, strict=True)) for values in itertools.product(*levels.values())
    )
    return pd.DataFrame(key | row(**key) for key in keys)


def conditions(data, holds):
    def row(reduction):
        if reduction == WITHOUT:
            return {"dimension": 64, "condition": 11_000 if holds else 500}
        stated = {"Iris": 53, "WDBC": 42}[data]
        return {"dimension": stated if holds else 60, "condition": 3200 if holds else 400}

    return table(row, reduction=[WITH, WITHOUT])


def percentiles(data, holds):
    def row(percentile):
        accuracy = 0.5 if percentile <= 20 else 0.95 - (not holds) * percentile / 1000
        return {"accuracy": accuracy, "dimension": 62 + holds, "largest_dimension": 63}

    return table(row, percentile=[10, 20, 35, 90])


def noise(data, holds):
    def row(reduction, seed, **_):
        # Without `holds` the mean gain is above zero too, but within its interval.
        gain = 0.1 + seed / 100 if holds else 0.1 * (seed - 0.9)
        return {"accuracy": 0.6 + gain * (reduction == WITH)}

    kinds = ["uniform", "normal"]
    return table(row, reduction=[WITH, WITHOUT], noise=kinds, phi=[0, 0.5], seed=range(3))


def bits(data, holds):
    def row(reduction, bits, seed):
        kept = bits == "float" or (holds and reduction == WITH)
        return {"accuracy": 0.95 if kept else 0.8 + seed / 100}

    return table(row, reduction=[WITH, WITHOUT], bits=WIDTHS, seed=range(3))


@pytest.mark.parametrize(
    ("iris", "wdbc", "verdict"),
    [(True, True, Verdict.REPRODUCED), (False, True, Verdict.PARTLY), (False, False, Verdict.NOT)],
)
@pytest.mark.parametrize(
    ("judge", "measure"),
    [
        (claims.mean_dimension, conditions),
        (claims.conditioning, conditions),
        (claims.full_dimension, percentiles),
        (claims.flat_accuracy, percentiles),
        (claims.noise_rejection, noise),
        (claims.little_loss, bits),
        (claims.fewer_bits, bits),
    ],
)
def test_the_verdict_follows_the_measurements(judge, measure, iris, wdbc, verdict):
    parts = [measure(*case).assign(data=case[0]) for case in (("Iris", iris), ("WDBC", wdbc))]
    claim = judge(pd.concat(parts, ignore_index=True))
    assert claim.verdict is verdict
    assert "Iris" in claim.result and "WDBC" in claim.result
