"""Claims about random forests."""

from pandas import DataFrame

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.claims.claim import Finding, claim, finding

WITH_NUMBERS = ("concrete", "diamonds", "friedman1")


@claim("8a", "One strong feature makes bagged trees alike.", "dominant_feature")
def dominant_feature(table: DataFrame) -> Finding:
    bagged, third = (table.set_index("max_features").loc[count] for count in (10, 3))
    return finding(
        f"When a split sees all 10 features, {bagged.root_share:.0%} of trees start with the "
        f"strong one, and their correlation ρ is {bagged.rho:.2f}. When it sees 3, those are "
        f"{third.root_share:.0%} and {third.rho:.2f}.",
        bagged.root_share > 0.9 and third.rho < bagged.rho,
    )


@claim("8b", "With one strong feature, sampling features lowers the loss.", "dominant_feature")
def sampling_cures(table: DataFrame) -> Finding:
    loss = table.set_index("max_features").loss
    return finding(
        f"Against all 10 features a split, the forest's loss is {change(loss[3] / loss[10])} with "
        f"3 and {change(loss[1] / loss[10])} with 1.",
        loss[3] < loss[10] / TIE,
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


@claim("9a", "For classes, a split should see √p of the p features.", "feature_sampling")
def features_for_classes(table: DataFrame) -> Finding:
    return customary_features(table[~table.dataset.isin(WITH_NUMBERS)])


@claim("9b", "For numbers, a split should see a third of the features.", "feature_sampling")
def features_for_numbers(table: DataFrame) -> Finding:
    return customary_features(table[table.dataset.isin(WITH_NUMBERS)])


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


@claim("11a", "Adding trees cannot overfit a forest.", "more_trees")
def never_overfits(table: DataFrame) -> Finding:
    curves = side_by_side(table, "trees", "model", "noise")
    rebound = (curves.iloc[:, -1] / curves.min(axis=1)).groupby("model").max()
    return finding(
        f"At {table.trees.max():,} trees a forest's loss is at most "
        f"{rebound['random forest'] - 1:.1%} above its lowest, and boosting's up to "
        f"{rebound['gradient boosting'] - 1:.1%}.",
        rebound["random forest"] <= TIE,
    )


@claim("11b", "A forest's trees are best grown to full depth.", "leaf_size")
def full_depth(table: DataFrame) -> Finding:
    by_leaf = side_by_side(table, "leaf_rows", "noise", value="truth_loss")
    regret = by_leaf[1] / by_leaf.min(axis=1)
    return finding(
        f"Full depth is {regret.iloc[0] - 1:.0%} further from the truth than the best leaf size "
        f"at the least noise, and {regret.iloc[-1] - 1:.0%} at the most.",
        (regret <= TIE).all(),
        {"the noise is low: noisy data wants larger leaves": regret.iloc[0] <= TIE},
    )
