"""The paper's claims, each with the rule that turns measurements into a verdict."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from eigenliquid.model.studies.intervals import gain, in_points
from eigenliquid.model.studies.laplacian.experiment import (
    HIGH_PERCENTILE,
    PAPER,
    WITH,
    WITHOUT,
    Runs,
)
from eigenliquid.model.studies.report import Claim, Verdict
from eigenliquid.model.studies.trial import FLOAT

_DIMENSIONS = {"Iris": 52, "WDBC": 45}
_CONDITIONS = {WITHOUT: 1.2e4, WITH: 3e3}
_LEAST_PERCENTILE = 20
_LITTLE = 0.02  # of accuracy


def judge(runs: Runs) -> list[Claim]:
    percentiles = runs.percentiles[runs.percentiles.similarity == PAPER.similarity]
    noise, bits = (table[table.part == "test"] for table in (runs.noise, runs.bits))
    return [
        mean_dimension(runs.conditions),
        full_dimension(percentiles),
        conditioning(runs.conditions),
        flat_accuracy(percentiles),
        noise_rejection(noise),
        little_loss(bits),
        fewer_bits(bits),
    ]


def mean_dimension(conditions: pd.DataFrame) -> Claim:
    found = conditions[conditions.reduction == WITH].groupby("data").dimension.mean()
    return Claim(
        claim="At the 35th percentile the mean reduced dimension is 52 on Iris and 45 on WDBC.",
        result=_listed(f"{data} {found[data]:.1f}" for data in _DIMENSIONS),
        rule="Within 10% of the paper's, on each data set.",
        verdict=Verdict.of((found / pd.Series(_DIMENSIONS) - 1).abs() <= 0.1),
    )


def full_dimension(percentiles: pd.DataFrame) -> Claim:
    high = percentiles[percentiles.percentile == HIGH_PERCENTILE]
    share = (high.dimension == high.largest_dimension).groupby(high.data).mean()
    means = high.groupby("data")[["dimension", "largest_dimension"]].mean()
    return Claim(
        claim="At a high percentile the Hannan-Quinn minimum is at the full dimension, q - n_zero.",
        result=_listed(
            f"{data} in {share[data]:.0%} of simulations, with a mean of {row.dimension:.1f} "
            f"out of {row.largest_dimension:.1f}"
            for data, row in means.iterrows()
        ),
        rule=f"In at least half of the simulations at the {HIGH_PERCENTILE}th, on each data set.",
        verdict=Verdict.of(share >= 0.5),
    )


def conditioning(conditions: pd.DataFrame) -> Claim:
    medians = conditions.groupby(["data", "reduction"]).condition.median()
    checks, results = [], []
    for data in conditions.data.unique():
        found = medians[data]
        checks.append(found[WITH] <= found[WITHOUT] / 2)
        checks.append(all(0.5 <= found[key] / size <= 2 for key, size in _CONDITIONS.items()))
        results.append(f"{data} {found[WITHOUT]:,.0f} without and {found[WITH]:,.0f} with")
    return Claim(
        claim="Reduction lowers the states' condition number from about 1.2e4 to about 3e3.",
        result="Medians: " + _listed(results),
        rule="On each data set the median at least halves, and both medians are within a factor "
        "of 2 of the paper's.",
        verdict=Verdict.of(checks),
    )


def flat_accuracy(percentiles: pd.DataFrame) -> Claim:
    above = percentiles[percentiles.percentile > _LEAST_PERCENTILE]
    means = above.groupby(["data", "percentile"]).accuracy.mean()
    ranges = means.groupby("data").agg(["min", "max"])
    return Claim(
        claim="Accuracy is flat above the 20th percentile.",
        result=_listed(
            f"{data} from {low:.1%} to {high:.1%}" for data, low, high in ranges.itertuples()
        ),
        rule="Mean test accuracy spans at most 2 points over those percentiles, on each data set.",
        verdict=Verdict.of(ranges["max"] - ranges["min"] <= _LITTLE),
    )


def noise_rejection(noise: pd.DataFrame) -> Claim:
    gains = _gain_of_reduction(noise[noise.phi > 0], ["data", "noise"])
    return Claim(
        claim="Noise on the weights is rejected better with reduction.",
        result="Points gained by reduction: "
        + _listed(f"{row.data}, {row.noise} {_signed(row)}" for row in gains.itertuples()),
        rule="The gain in test accuracy, averaged over phi from 0.1 to 1, has its 95% interval "
        "above zero, for each data set and noise.",
        verdict=Verdict.of(gains.gain > gains.interval),
    )


def little_loss(bits: pd.DataFrame) -> Claim:
    reduced = bits[bits.reduction == WITH]
    means = reduced.groupby(["data", "bits"], sort=False).accuracy.mean().unstack()
    return Claim(
        claim="With reduction, weights of 3 or 4 bits lose little accuracy.",
        result=_listed(
            f"{data} {row[FLOAT]:.1%} in float, {row[4]:.1%} at 4 bits and {row[3]:.1%} at 3"
            for data, row in means.iterrows()
        ),
        rule="Mean test accuracy is within 2 points of float, at each width on each data set.",
        verdict=Verdict.of(pd.concat(means[FLOAT] - means[width] <= _LITTLE for width in (3, 4))),
    )


def fewer_bits(bits: pd.DataFrame) -> Claim:
    gains = _gain_of_reduction(bits[bits.bits.isin([2, 3, 4, 5])], ["data"])
    return Claim(
        claim="Reduction needs fewer bits for the same accuracy.",
        result="Points gained by reduction: "
        + _listed(f"{row.data} {_signed(row)}" for row in gains.itertuples()),
        rule="The gain in test accuracy, averaged over 2 to 5 bits, has its 95% interval above "
        "zero, on each data set.",
        verdict=Verdict.of(gains.gain > gains.interval),
    )


def _gain_of_reduction(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return gain(runs[runs.reduction == WITH], runs[runs.reduction == WITHOUT], by)


def _signed(row: Any) -> str:
    return in_points(row.gain, row.interval, "+")


def _listed(parts: Iterable[str]) -> str:
    return "; ".join(parts) + "."
