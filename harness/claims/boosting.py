"""Claims about AdaBoost, its variants and gradient boosting."""

import math

from pandas import DataFrame, Series

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.claims.claim import Finding, claim, finding

VARIANTS = ["LogitBoost", "BrownBoost", "RUSBoost"]
FLIPPED = 0.2


@claim("12a", "AdaBoost descends the exponential loss.", "exponential_loss")
def exponential_descent(table: DataFrame) -> Finding:
    miss = (table.exponential_loss / table.normaliser_product - 1).abs().max()
    rises = (table.groupby("dataset").exponential_loss.diff() > 0).sum()
    return finding(
        "The training loss matches the product of the rounds' normalisers to "
        f"{int(-math.log10(max(miss, 1e-7)))} digits, and rises at {rises} of the "
        f"{len(table)} recorded steps.",
        miss < 1e-5 and rises == 0,
    )


@claim("12b", "Gradient boosting on that loss predicts much as AdaBoost does.", "exponential_loss")
def like_gradient_boosting(table: DataFrame) -> Finding:
    agreement = table.groupby("dataset").agreement.last().min()
    return finding(
        f"After {table['round'].max()} stumps the two methods agree on at least {agreement:.0%} "
        "of new rows.",
        agreement >= 0.9,
    )


def errors_under_noise(table: DataFrame) -> tuple[Series, Series]:
    """Each model's percentage of errors with wrong labels, and how far those raised it."""
    by_model = 100 * side_by_side(table, "model", "flipped", value="error")
    return by_model.loc[FLIPPED], by_model.loc[FLIPPED] - by_model.loc[0]


@claim("13a", "Wrong labels harm AdaBoost more than they do gradient boosting.", "label_noise")
def brittle(table: DataFrame) -> Finding:
    _, rise = errors_under_noise(table)
    return finding(
        f"With {FLIPPED:.0%} of the labels flipped, AdaBoost's mean error rises by "
        f"{rise.AdaBoost:.1f} points, and gradient boosting's by {rise['gradient boosting']:.1f}.",
        rise.AdaBoost > rise["gradient boosting"] + 1,
    )


@claim("13b", "LogitBoost, BrownBoost and RUSBoost cure that weakness.", "label_noise")
def cures_for_noise(table: DataFrame) -> Finding:
    noisy, rise = errors_under_noise(table)
    is_cure = noisy < noisy.AdaBoost - rise.AdaBoost / 3
    cures = [name for name in VARIANTS if is_cure[name]]
    cures += ["simply a lower learning rate"] if is_cure["AdaBoost, rate 0.1"] else []
    errors = "; ".join(f"{error:.1f}% for {name}" for name, error in noisy.items())
    return finding(
        f"With {FLIPPED:.0%} of the labels flipped, the error is {errors}. A cure must undo a "
        "third of AdaBoost's rise.",
        is_cure[VARIANTS].all(),
        {f"the cure is {' or '.join(cures)}": bool(cures)},
    )


@claim("14a", "Boosting needs only shallow trees.", "interaction_depth")
def shallow_trees(table: DataFrame) -> Finding:
    by_depth = side_by_side(table, "depth", "order")
    regret = by_depth.div(by_depth.min(axis=1), axis=0)
    matches_order = all(regret.loc[order, order] <= TIE for order in regret.index)
    return finding(
        f"Against the best depth, depth 2 costs {regret.loc[2, 2] - 1:.1%} when two columns "
        f"interact and {regret.loc[4, 2] - 1:.1%} when four do.",
        (regret[[1, 2, 3]].min(axis=1) <= TIE).all(),
        {"the depth is at least the number of columns that interact": matches_order},
    )


@claim("14b", "A lower learning rate takes more rounds to a better result.", "learning_rate")
def lower_rate(table: DataFrame) -> Finding:
    cases = ["rate", "dataset"]
    best = table.loc[table.groupby(cases).loss.idxmin()].set_index(cases)
    slow, fast = best.loc[table.rate.min()], best.loc[table.rate.max()]
    slower_wins = (slow.loss < fast.loss / TIE) & (slow.rounds > fast.rounds)
    return finding(
        f"Rate {table.rate.min():g} takes more rounds than rate {table.rate.max():g} and does "
        f"better on {tally(slower_wins)} datasets, with a loss {change(slow.loss / fast.loss)}.",
        usually(slower_wins),
    )


@claim(
    15, "Each round of boosting brings every training row closer to its target.", "houses_prices"
)
def every_residual(table: DataFrame) -> Finding:
    misses = side_by_side(table, "trees", "house", value="residual").abs()
    worsened = (misses.diff(axis=1) > 0).sum().iloc[1:]
    return finding(
        f"Over {len(worsened)} rounds on ten houses the mean miss goes from "
        f"{misses[0].mean():,.0f} to {misses.iloc[:, -1].mean():,.0f}. The number of houses that "
        f"get worse, round by round, is {', '.join(map(str, worsened))}.",
        not worsened.any(),
    )
