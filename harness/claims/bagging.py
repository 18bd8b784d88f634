"""Claims about averaging, bagging and random forests."""

import math

from pandas import DataFrame

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.analyse.grid import CELL, Grid
from harness.claims.claim import GRID, Finding, claim, finding


@claim(
    1,
    "The mean of M models has variance σ²(ρ + (1 − ρ)/M), and one member's bias.",
    "variance_of_average",
)
def variance_formula(table: DataFrame) -> Finding:
    miss = (table.variance / table.formula - 1).abs().max()
    bias = side_by_side(table, "members", "max_features", value="bias_squared")
    drift = (bias.iloc[:, -1] / bias[1] - 1).abs().max()
    return finding(
        f"With ρ from {table.rho.min():.2f} to {table.rho.max():.2f}, the formula is within "
        f"{miss:.1%} of the measured variance. Squared bias moves by at most {drift:.1%} between "
        f"one tree and {table.members.max()}.",
        miss < 0.1 and drift < 0.1,
    )


@claim(2, "An average of models does better than every one of them.", "committee")
def committee(table: DataFrame) -> Finding:
    members = side_by_side(table, "model", "committee", "dataset")
    average = members.pop("average")
    beats_best = average < members.min(axis=1)
    return finding(
        f"The average beats its members' mean loss in {tally(average < members.mean(axis=1))} "
        f"cases. It beats the best member on {tally(beats_best['alike'])} datasets when the "
        f"members are alike, and on {tally(beats_best['mixed'])} when they are of mixed quality.",
        usually(beats_best["mixed"]) and usually(beats_best["alike"]),
        {"the members are about equally good": usually(beats_best["alike"])},
    )


@claim(
    3,
    "Bagging removes variance, boosting removes bias, and stacking removes some of each.",
    "decomposition",
)
def decomposition(table: DataFrame) -> Finding:
    parts = table[table.dataset == "friedman1"].set_index("model")[["bias_squared", "variance"]]
    bagging = parts.loc["bagging"] - parts.loc["full tree"]
    boosting = parts.loc["boosted shallow trees"] - parts.loc["shallow tree"]
    members = parts.loc[["linear", "random forest", "gradient boosting"]]
    stacking = parts.loc["stacking"] - members.loc[members.sum(axis=1).idxmin()]
    first_two = bagging.variance < -abs(bagging.bias_squared) and boosting.bias_squared < -abs(
        boosting.variance
    )
    moves = [
        f"{each.bias_squared:+.2f} and {each.variance:+.2f}"
        for each in (bagging, boosting, stacking)
    ]
    return finding(
        f"On Friedman's function, squared bias and variance change by {moves[0]} on bagging a full "
        f"tree, by {moves[1]} on boosting a shallow one, and by {moves[2]} from a stack's best "
        "member to the stack.",
        first_two and (stacking < 0).all(),
        {"it is said of bagging and boosting only": first_two},
    )


@claim(4, "Choose bagging when a tree overfits, and boosting when it underfits.", GRID)
def bag_or_boost(grid: Grid) -> Finding:
    losses = side_by_side(grid.models, "model", *CELL)
    losses = losses[["full tree", "readable tree", "bagging", "gradient boosting"]].dropna()
    overfits = losses["full tree"] > losses["readable tree"]
    chosen = losses.bagging.where(overfits, losses["gradient boosting"])
    regret = chosen / losses[["bagging", "gradient boosting"]].min(axis=1)
    is_right = regret <= TIE
    return finding(
        "Where a full tree does worse than one of at most 16 leaves, bagging matches or beats "
        f"boosting in {tally(is_right[overfits])} cases. Elsewhere boosting matches or beats "
        f"bagging in {tally(is_right[~overfits])}. The rule's loss is {change(regret)} than the "
        "better choice's.",
        usually(is_right[overfits]) and usually(is_right[~overfits]),
        {
            "the tree underfits": usually(is_right[~overfits]),
            "the tree overfits": usually(is_right[overfits]),
        },
    )


@claim(5, "About 37% of the rows are missing from a bootstrap sample.", "bootstrap_omission")
def omitted_rows(table: DataFrame) -> Finding:
    omitted = table.set_index("rows").omitted
    is_near = (omitted - 1 / math.e).abs() < 0.025
    return finding(
        f"Samples omit {omitted[10]:.1%} of 10 rows, {omitted[100]:.1%} of 100 and "
        f"{omitted[10_000]:.1%} of 10,000.",
        is_near.loc[10:].all(),
    )


@claim(
    6,
    "Bagging improves unstable learners, and does nothing for linear models or stumps.",
    "bagging_stability",
)
def stability(table: DataFrame) -> Finding:
    table = table.assign(ratio=table.bagged_loss / table.loss)
    is_crowded = table.n_train < 2 * table["columns"]
    ratios = side_by_side(table[table.n_train == table.n_train.max()], "model", value="ratio")
    unstable_gain = usually(ratios[["full tree", "small network"]].stack() < 1 / TIE)
    is_unmoved = (ratios[["least squares", "stump"]] > 1 / TIE).all()
    crowded = table.ratio[is_crowded].min()
    return finding(
        f"Bagged, the loss is {change(ratios['full tree'])} for a full tree, "
        f"{change(ratios['small network'])} for a small network, {change(ratios.stump)} for a "
        f"stump and {change(ratios['least squares'])} for least squares. With hardly more rows "
        f"than columns, least squares' loss is {change(crowded)} at best.",
        unstable_gain and is_unmoved.all() and crowded > 1 / TIE,
        {
            "rows far outnumber columns": unstable_gain and is_unmoved.all(),
            "stumps count as unstable, and rows far outnumber columns": unstable_gain
            and is_unmoved["least squares"],
        },
    )


@claim(7, "Out-of-bag error is a fair estimate of the error on new rows.", "out_of_bag")
def out_of_bag(table: DataFrame) -> Finding:
    excess = 100 * (table.oob_error - table.test_error)
    is_fair = excess.abs() <= (3 * 100 * table.oob_error_se).clip(lower=1)
    is_tiny = (table.n_train <= 20) & (table.dataset == "balanced_coin_flips")
    is_plain = (table.n_train >= 200) & (table.trees >= 100) & (table.copies == 1)
    return finding(
        "With 200 or more distinct rows and 100 trees it is within "
        f"{excess[is_plain].abs().max():.1f} points of the test error. It is off by "
        f"{excess[is_tiny].mean():+.1f} points on 10 or 20 rows split evenly between two classes, "
        f"by up to {excess[table.trees == 10].max():+.1f} with 10 trees, and by "
        f"{excess[table.copies == 2].mean():+.1f} when each row appears twice.",
        is_fair.all(),
        {"there are hundreds of independent rows, and enough trees": usually(is_fair[is_plain])},
    )


@claim(
    8,
    "One strong feature makes bagged trees alike, and sampling features puts that right.",
    "dominant_feature",
)
def dominant_feature(table: DataFrame) -> Finding:
    rows = table.set_index("max_features")
    bagged, third, fewest = rows.loc[10], rows.loc[3], rows.loc[1]
    decorrelates = bagged.root_share > 0.9 and third.rho < bagged.rho
    return finding(
        "From all 10 features a split to 3, the strong one's share of the roots goes from "
        f"{bagged.root_share:.0%} to {third.root_share:.0%}, ρ from {bagged.rho:.2f} to "
        f"{third.rho:.2f}, and the forest's loss is {change(third.loss / bagged.loss)}. With 1 it "
        f"is {change(fewest.loss / bagged.loss)}.",
        decorrelates and third.loss < bagged.loss / TIE,
        {"the aim is a lower correlation, which need not lower the loss": decorrelates},
    )


@claim(
    9, "A split should see √p of p features for classes, and p/3 for numbers.", "feature_sampling"
)
def customary_features(table: DataFrame) -> Finding:
    cases = ["noise_columns", "dataset"]
    regret = table[table.is_customary].set_index(cases).loss / table.groupby(cases).loss.min()
    is_right, noisy = regret <= TIE, table.noise_columns.max()
    return finding(
        f"The custom ties with the best of five settings on {tally(is_right[0])} datasets, and on "
        f"{tally(is_right[noisy])} once {noisy} columns of noise are added. At worst its loss is "
        f"{change(regret.max())}.",
        usually(is_right[0]) and usually(is_right[noisy]),
        {"few columns are noise": usually(is_right[0])},
    )


@claim(10, "A forest has to sample both its rows and its features.", "randomisation")
def both_samplings(table: DataFrame) -> Finding:
    losses = side_by_side(table, "sampling")
    ratios = losses.div(losses.both, axis=0)
    is_needed = ratios[["rows", "features"]].min(axis=1) > TIE
    return finding(
        f"Both together beat each alone on {tally(is_needed)} datasets. Against both, the loss is "
        f"{change(ratios.features)} with features alone, {change(ratios.rows)} with rows alone, "
        f"{change(ratios.neither)} with neither and {change(ratios['extra trees'])} for extra "
        "trees.",
        usually(is_needed),
    )


@claim(
    11,
    "Adding trees cannot overfit a forest, and its trees are best grown to full depth.",
    "more_trees",
    "leaf_size",
)
def never_overfits(trees: DataFrame, leaves: DataFrame) -> Finding:
    curves = side_by_side(trees, "trees", "model", "noise")
    rebound = (curves.iloc[:, -1] / curves.min(axis=1)).groupby("model").max()
    by_leaf = side_by_side(leaves, "leaf_rows", "noise", value="truth_loss")
    regret = by_leaf[1] / by_leaf.min(axis=1)
    is_safe = rebound["random forest"] <= TIE
    return finding(
        f"At {trees.trees.max():,} trees a forest's loss is at most "
        f"{rebound['random forest'] - 1:.1%} above its lowest, and boosting's up to "
        f"{rebound['gradient boosting'] - 1:.1%}. Full depth is {regret.iloc[0] - 1:.0%} further "
        "from the truth than the best leaf size at the least noise, and "
        f"{regret.iloc[-1] - 1:.0%} at the most.",
        is_safe and (regret <= TIE).all(),
        {"the noise is low: noisy data wants larger leaves": is_safe and regret.iloc[0] <= TIE},
    )
