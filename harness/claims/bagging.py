"""Claims about averaging and bagging."""

import math

from pandas import DataFrame

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.analyse.grid import CELL, Grid
from harness.claims.claim import GRID, Finding, claim, finding


@claim("1a", "The mean of M models has variance σ²(ρ + (1 − ρ)/M).", "variance_of_average")
def variance_formula(table: DataFrame) -> Finding:
    miss = (table.variance / table.formula - 1).abs().max()
    return finding(
        f"With ρ from {table.rho.min():.2f} to {table.rho.max():.2f}, the formula is within "
        f"{miss:.1%} of the measured variance.",
        miss < 0.1,
    )


@claim("1b", "The mean of many models has the same bias as one of them.", "variance_of_average")
def same_bias(table: DataFrame) -> Finding:
    bias = side_by_side(table, "members", "max_features", value="bias_squared")
    drift = (bias.iloc[:, -1] / bias[1] - 1).abs().max()
    return finding(
        f"Squared bias moves by at most {drift:.1%} between one tree and {table.members.max()}.",
        drift < 0.1,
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


def moved(table: DataFrame, before: list[str], after: str) -> tuple[float, float, str]:
    """The changes in squared bias and variance from the best of `before`, and those in words."""
    parts = table[table.dataset == "friedman1"].set_index("model")[["bias_squared", "variance"]]
    start = parts.loc[before].sum(axis=1).idxmin()
    bias, variance = parts.loc[after] - parts.loc[start]
    sentence = (
        f"On Friedman's function, going from {start} to {after} changes the squared bias by "
        f"{bias:+.2f} and the variance by {variance:+.2f}."
    )
    return bias, variance, sentence


@claim("3a", "Bagging mainly removes variance.", "decomposition")
def bagging_removes_variance(table: DataFrame) -> Finding:
    bias, variance, sentence = moved(table, ["full tree"], "bagging")
    return finding(sentence, variance < -abs(bias))


@claim("3b", "Boosting mainly removes bias.", "decomposition")
def boosting_removes_bias(table: DataFrame) -> Finding:
    bias, variance, sentence = moved(table, ["shallow tree"], "boosted shallow trees")
    return finding(sentence, bias < -abs(variance))


@claim("3c", "A stack has both less bias and less variance than its best member.", "decomposition")
def stacking_removes_both(table: DataFrame) -> Finding:
    members = ["linear", "random forest", "gradient boosting"]
    bias, variance, sentence = moved(table, members, "stacking")
    return finding(sentence, bias < 0 and variance < 0)


def right_choice(grid: Grid, chosen: str, other: str, *, overfits: bool) -> Finding:
    losses = side_by_side(grid.shared.models, "model", *CELL)
    losses = losses[(losses["full tree"] > losses["readable tree"]) == overfits]
    ratios = (losses[chosen] / losses[other]).dropna()
    return finding(
        f"Where a full tree does {'worse' if overfits else 'better'} than one of at most 16 "
        f"leaves, {chosen} matches or beats {other} in {tally(ratios <= TIE)} cases.",
        usually(ratios <= TIE),
    )


@claim("4a", "When a tree overfits, bagging is a better cure than boosting.", GRID)
def bag_what_overfits(grid: Grid) -> Finding:
    return right_choice(grid, "bagging", "gradient boosting", overfits=True)


@claim("4b", "When a small tree underfits, boosting is a better cure than bagging.", GRID)
def boost_what_underfits(grid: Grid) -> Finding:
    return right_choice(grid, "gradient boosting", "bagging", overfits=False)


@claim(5, "About 37% of the rows are missing from a bootstrap sample.", "bootstrap_omission")
def omitted_rows(table: DataFrame) -> Finding:
    omitted = table.set_index("rows").omitted
    is_near = (omitted - 1 / math.e).abs() < 0.025
    return finding(
        f"Samples omit {omitted[10]:.1%} of 10 rows, {omitted[100]:.1%} of 100 and "
        f"{omitted[10_000]:.1%} of 10,000.",
        is_near.loc[10:].all(),
    )


def bagged_ratios(table: DataFrame) -> DataFrame:
    most = table[table.n_train == table.n_train.max()]
    return side_by_side(most.assign(ratio=most.bagged_loss / most.loss), "model", value="ratio")


@claim("6a", "Bagging improves unstable learners.", "bagging_stability")
def unstable_learners(table: DataFrame) -> Finding:
    ratios = bagged_ratios(table)
    return finding(
        f"Bagged, the loss is {change(ratios['full tree'])} for a full tree and "
        f"{change(ratios['small network'])} for a small network.",
        usually(ratios[["full tree", "small network"]].stack() < 1 / TIE),
    )


@claim("6b", "Bagging does nothing for a linear model.", "bagging_stability")
def stable_lines(table: DataFrame) -> Finding:
    ratios = bagged_ratios(table)["least squares"]
    crowded = (table.bagged_loss / table.loss)[table.n_train < 2 * table["columns"]].min()
    is_unmoved = (ratios > 1 / TIE).all()
    return finding(
        f"Bagged, the loss of least squares is {change(ratios)}. With hardly more rows than "
        f"columns, it is {change(crowded)} at best.",
        is_unmoved and crowded > 1 / TIE,
        {"rows far outnumber columns": is_unmoved},
    )


@claim("6c", "Bagging does nothing for a stump, which is a tree of one split.", "bagging_stability")
def stable_stumps(table: DataFrame) -> Finding:
    ratios = bagged_ratios(table).stump
    return finding(f"Bagged, a stump's loss is {change(ratios)}.", (ratios > 1 / TIE).all())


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
