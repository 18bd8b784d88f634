"""Claims about AdaBoost, its variants and gradient boosting."""

import math

from pandas import DataFrame

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.claims.claim import Finding, claim, finding

VARIANTS = ["LogitBoost", "BrownBoost", "RUSBoost"]


@claim(
    12,
    "AdaBoost descends the exponential loss, much as gradient boosting on that loss does.",
    "exponential_loss",
)
def exponential_descent(table: DataFrame) -> Finding:
    miss = (table.exponential_loss / table.normaliser_product - 1).abs().max()
    by_dataset = table.groupby("dataset")
    rises = (by_dataset.exponential_loss.diff() > 0).sum()
    agreement = by_dataset.agreement.last().min()
    return finding(
        "The training loss matches the product of the rounds' normalisers to "
        f"{int(-math.log10(max(miss, 1e-7)))} digits, and rises at {rises} of the "
        f"{len(table)} recorded steps. After "
        f"{table['round'].max()} stumps the two methods agree on at least {agreement:.0%} of new "
        "rows.",
        miss < 1e-5 and rises == 0 and agreement >= 0.9,
    )


@claim(
    13,
    "Wrong labels derail AdaBoost, and LogitBoost, BrownBoost and RUSBoost are the cure.",
    "label_noise",
    "flipped_weight",
)
def label_noise(errors: DataFrame, weights: DataFrame) -> Finding:
    share = 0.2
    by_model = 100 * side_by_side(errors, "model", "flipped", value="error")
    noisy, rise = by_model.loc[share], by_model.loc[share] - by_model.loc[0]
    weight = side_by_side(weights, "round", "flipped", value="flipped_weight").loc[share].iloc[-1]
    is_brittle = rise.AdaBoost > rise["gradient boosting"] + 1
    is_cure = noisy < noisy.AdaBoost - rise.AdaBoost / 3
    cures = [name for name in VARIANTS if is_cure[name]]
    cures += ["simply a lower learning rate"] if is_cure["AdaBoost, rate 0.1"] else []
    others = "; ".join(f"{noisy[name]:.1f}% for {name}" for name in noisy.index.drop("AdaBoost"))
    return finding(
        f"With {share:.0%} of the labels flipped, those rows end with {weight:.0%} of AdaBoost's "
        f"weight, and its mean error goes from {by_model.AdaBoost[0]:.1f}% to "
        f"{noisy.AdaBoost:.1f}%. The others end at {others}. A cure must undo a third of the rise.",
        is_brittle and is_cure[VARIANTS].all(),
        {
            f"the cure is {' or '.join(cures)}": is_brittle and bool(cures),
            "it is said of AdaBoost's weakness only": is_brittle,
        },
    )


@claim(
    14,
    "Boosting needs only shallow trees, and a lower rate takes more rounds to a better result.",
    "interaction_depth",
    "learning_rate",
)
def depth_and_rate(depths: DataFrame, rates: DataFrame) -> Finding:
    by_depth = side_by_side(depths, "depth", "order")
    regret = by_depth.div(by_depth.min(axis=1), axis=0)
    matches_order = all(regret.loc[order, order] <= TIE for order in regret.index)
    best = rates.loc[rates.groupby(["rate", "dataset"]).loss.idxmin()].set_index(
        ["rate", "dataset"]
    )
    slow, fast = best.loc[rates.rate.min()], best.loc[rates.rate.max()]
    slower_wins = (slow.loss < fast.loss / TIE) & (slow.rounds > fast.rounds)
    return finding(
        f"Against the best depth, depth 2 costs {regret.loc[2, 2] - 1:.1%} when two columns "
        f"interact and {regret.loc[4, 2] - 1:.1%} when four do. Rate {rates.rate.min():g} takes "
        f"more rounds than rate {rates.rate.max():g} and does better on {tally(slower_wins)} "
        f"datasets, with a loss {change(slow.loss / fast.loss)}.",
        usually(slower_wins) and (regret[[1, 2, 3]].min(axis=1) <= TIE).all(),
        {
            "the depth is at least the number of columns that interact": usually(slower_wins)
            and matches_order
        },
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
