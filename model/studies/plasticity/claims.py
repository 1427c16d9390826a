"""The slides' claims, each judged from the measurements by a stated rule."""

import pandas as pd

from eigenliquid.model.studies.plasticity.hebbian import RADIUS
from eigenliquid.model.studies.plasticity.intrinsic import KL, MEMORY
from eigenliquid.model.studies.report import Claim, Verdict


def summarise(grid: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean and standard deviation over the grid, before and after the rule."""
    groups = grid.groupby(["measure", "activation"], sort=False)
    columns = {
        f"{name}_{when}": (when, statistic)
        for name, statistic in (("mean", "mean"), ("spread", "std"))
        for when in ("before", "after")
    }
    return groups.agg(**columns).reset_index()


def intrinsic_claims(summary: pd.DataFrame) -> list[Claim]:
    """The distributions, each task's mean, and the spread."""
    divergence, scores = summary[summary.measure == KL], summary[summary.measure != KL]
    claims = [
        Claim(
            claim="The intrinsic rules approximate their target distributions (Figure 1).",
            result=f"Mean KL divergence in nats: {_changes(divergence, 'mean')}.",
            rule="For each activation, the divergence falls to under half.",
            verdict=Verdict.of(divergence.mean_after < divergence.mean_before / 2),
        )
    ]
    for measure, rows in scores.groupby("measure", sort=False):
        change = rows.mean_after / rows.mean_before - 1
        claims.append(
            Claim(
                claim=f"Intrinsic plasticity improves the mean {measure} (Figure 4).",
                result=f"Mean over the grid: {_changes(rows, 'mean')}.",
                rule="For each activation, the mean is at least 5% better.",
                verdict=Verdict.of((change if measure == MEMORY else -change) >= 0.05),
            )
        )
    by_task = scores.groupby("measure", sort=False)
    spreads = "; ".join(f"{measure}: {_changes(rows, 'spread')}" for measure, rows in by_task)
    claims.append(
        Claim(
            claim="Intrinsic plasticity narrows the spread over initial settings (Figure 4).",
            result=f"Standard deviation of {spreads}.",
            rule="For each task and activation, the standard deviation falls by at least 5%.",
            verdict=Verdict.of(scores.spread_after <= 0.95 * scores.spread_before),
        )
    )
    return claims


def table_claims(table: pd.DataFrame) -> list[Claim]:
    """Each rule's row of Table 1."""
    return [
        Claim(
            claim=f"The {rule} rule divides the Mackey-Glass test error by "
            f"{_both(rows.slides_factor)} at input sizes 2 and 5 (Table 1).",
            result=f"It divides it by {_both(rows.factor)}, to {_both(rows.test_rmse, '.1e')}. "
            f"The slides reach {_both(rows.slides_test_rmse, '.1e')}.",
            rule="At each input size, the factor reaches 1.05 and 3/4 of the slides'.",
            verdict=Verdict.of(
                [*(rows.factor >= 1.05), *(rows.factor >= 0.75 * rows.slides_factor)]
            ),
        )
        for rule, rows in table[table.rule != "none"].groupby("rule")
    ]


def radius_claim(radii: pd.DataFrame) -> Claim:
    """BCM's growing spectral radius."""
    last = radii[(radii.rule == "bcm") & (radii.epoch == radii.epoch.max())].radius
    return Claim(
        claim="BCM increases the spectral radius if it is applied for too long (Figure 3).",
        result=f"From {RADIUS} to between {last.min():.2f} and {last.max():.2f} "
        f"in {radii.epoch.max()} epochs.",
        rule="For each seed, the radius ends above 1.",
        verdict=Verdict.of(last > 1),
    )


def decorrelation_claim(convergence: pd.DataFrame) -> Claim:
    """Whether the error follows the correlation between units under anti-Oja."""
    runs = convergence[convergence.rule == "anti-oja"].set_index(["input_size", "seed", "epoch"])
    values = runs[["correlation", "test_rmse"]]
    ratios = (values / values.groupby(["input_size", "seed"]).transform("first")).drop(0, level=2)
    rank = ratios.correlation.corr(ratios.test_rmse, method="spearman")
    factor = 1 / ratios.test_rmse.groupby("epoch").mean().min()
    return Claim(
        claim="The improvements do not come from anti-Hebbian decorrelation (Figure 3).",
        result=f"Under anti-Oja, the units' mean correlation is {ratios.correlation.min():.2f} to "
        f"{ratios.correlation.max():.2f} of its first value. Its rank correlation with the change "
        f"in test error is {rank:+.2f}. At the best epoch, the error is divided by {factor:.2f}.",
        rule="Errors do not fall with the correlation: the rank correlation is under 0.3. "
        "Only partly if there is no improvement to explain: a factor under 1.05.",
        verdict=Verdict.of([rank < 0.3, rank < 0.3 and factor >= 1.05]),
    )


def _changes(rows: pd.DataFrame, statistic: str) -> str:
    values = zip(
        rows.activation, rows[f"{statistic}_before"], rows[f"{statistic}_after"], strict=True
    )
    return ", ".join(
        f"{activation} {before:.3g} to {after:.3g}"
        + (f" ({after / before - 1:+.0%})" if before else "")
        for activation, before, after in values
    )


def _both(values: pd.Series, form: str = ".2f") -> str:
    return " and ".join(format(value, form) for value in values)
