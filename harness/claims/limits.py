"""Claims about when an ensemble is not worth having."""

import numpy as np
import pandas as pd
from pandas import DataFrame

from harness.analyse.comparisons import TIE, side_by_side, tally, usually
from harness.analyse.grid import CELL, Grid, geometric_mean
from harness.claims.claim import GRID, Finding, claim, finding

BUDGET_MS = 50
TIMING_MARGIN = 2  # Times within this ratio could change places on another machine.
READABLE_LEAVES = 16


@claim(20, "Five hundred trees are far too slow for a request with 50 ms to spare.", "latency")
def too_slow(table: DataFrame) -> Finding:
    one_row = table[
        (table.batch == 1) & (table.trees == 500) & (table.depth == table.depth.max())
    ].set_index("library")
    ours, theirs = one_row.loc["ensembles"], one_row.loc["scikit-learn"]
    is_over = one_row.p50_ms > TIMING_MARGIN * BUDGET_MS
    return finding(
        f"One row through 500 trees of depth {ours.depth:.0f} takes {ours.p50_ms:.3f} ms here "
        f"(p99 {ours.p99_ms:.3f} ms) and {theirs.p50_ms:.0f} ms in scikit-learn (p99 "
        f"{theirs.p99_ms:.0f} ms): {theirs.p50_ms / ours.p50_ms:,.0f} times as long for the same "
        "kind of model.",
        is_over.all(),
        {"scikit-learn serves them": is_over["scikit-learn"]},
    )


def two_classes(table: DataFrame) -> pd.Series:
    return table.groupby("dataset").classes.first() == 2


@claim("21a", "A tree small enough to read costs only a few points of accuracy.", "readability")
def readability(table: DataFrame) -> Finding:
    small = table[table.most_leaves <= READABLE_LEAVES].groupby("dataset").error.min()
    cost = 100 * (small - table[table.model == "random forest"].set_index("dataset").error)
    is_cheap = cost <= 5
    return finding(
        f"The best tree of at most {READABLE_LEAVES} leaves is within 5 points of a forest's "
        f"accuracy on {tally(is_cheap)} datasets, and costs from {cost.min():.1f} to "
        f"{cost.max():.1f} points.",
        usually(is_cheap),
        {"there are only two classes": usually(is_cheap[two_classes(table)])},
    )


@claim("21b", "No tree small enough to read can stand in for a forest.", "readability")
def imitation(table: DataFrame) -> Finding:
    fidelity = table[table.most_leaves <= READABLE_LEAVES].groupby("dataset").fidelity.max()
    return finding(
        f"Taught to imitate the forest, a tree of {READABLE_LEAVES} leaves agrees with it on "
        f"{fidelity.min():.0%} to {fidelity.max():.0%} of new rows. It reaches 95% on "
        f"{tally(fidelity >= 0.95)} datasets.",
        usually(fidelity < 0.95),
    )


@claim("22a", "On 200 rows, bootstrap trees hardly differ.", "tree_disagreement")
def alike_trees(table: DataFrame) -> Finding:
    disagreement = table.disagreement[table.n_train == 200].mean()
    return finding(
        f"At 200 rows two trees disagree on {disagreement:.0%} of new rows.", disagreement < 0.05
    )


@claim("22b", "An ensemble needs thousands of rows to be of use.", GRID)
def needs_rows(grid: Grid) -> Finding:
    losses = side_by_side(grid.shared.models.query("n_train == 100"), "model", *CELL)
    beats_tree = losses["random forest"] < losses["pruned tree"] / TIE
    helps, rows = grid.contests.verdict == "helps", grid.contests.n_train
    small, large = helps[rows == 100], helps[rows >= 3_000]
    return finding(
        f"At 100 rows a forest has less loss than a pruned tree on {tally(beats_tree)} tables, and "
        f"some ensemble clearly beats the best single model of any kind on {tally(small)}. From "
        f"3,000 rows on, one does on {tally(large)}.",
        usually(~beats_tree),
        {
            "the rival is the best single model of any kind, and not a tree": usually(~small)
            and large.mean() > 2 * small.mean()
        },
    )


@claim(23, "Cleaning the data gains more than moving to an ensemble.", "dirty_data")
def cleaning(table: DataFrame) -> Finding:
    best = table.groupby(["is_ensemble", "fault", "dataset"]).loss.min()
    ratios = (best.loc[False].loc["none"] / best.loc[True].drop("none")).groupby("fault")
    wins = {fault: each < 1 for fault, each in ratios}
    worth_it = [fault for fault, flags in wins.items() if usually(flags)]
    counts = ", ".join(f"{fault} {tally(flags)}" for fault, flags in wins.items())
    return finding(
        "The better single model on clean rows beats the better ensemble on dirty rows on this "
        f"many datasets: {counts}.",
        len(worth_it) == len(wins),
        {f"the fault is one of: {', '.join(worth_it)}": bool(worth_it)},
    )


def best_within_budgets(table: DataFrame) -> DataFrame:
    """The least loss that each kind buys on one dataset, at budgets that both kinds can use."""
    kinds = table.groupby("is_ensemble").cpu_seconds
    budgets = np.geomspace(kinds.min().max(), kinds.max().max(), 6) * 1.001
    return DataFrame(
        [table[table.cpu_seconds <= most].groupby("is_ensemble").loss.min() for most in budgets]
    )


@claim("24a", "An ensemble takes ten times as long to train as one model.", "compute")
def ten_times(table: DataFrame) -> Finding:
    seconds = side_by_side(table[table.members.isin([1, 100])], "model", *CELL, value="cpu_seconds")
    forest, boosting, pruned = (
        geometric_mean(seconds[name] / seconds["full tree"])
        for name in ("random forest", "gradient boosting", "pruned tree")
    )
    return finding(
        f"In units of one untuned tree's CPU time, 100 forest trees take {forest:.0f}, 100 rounds "
        f"of boosting {boosting:.0f} and a tuned tree {pruned:.0f}.",
        forest / pruned > 10 / TIMING_MARGIN,
        {"that model is one untuned tree": forest > 10 / TIMING_MARGIN},
    )


@claim("24b", "Training time is better spent on one model than on an ensemble.", "compute")
def fixed_compute(table: DataFrame) -> Finding:
    best = pd.concat(best_within_budgets(rows) for _, rows in table.groupby("dataset"))
    single_wins = best[False] < best[True] / TIE
    return finding(
        "Free to spend on rows, tuning or members, a single model wins at "
        f"{tally(single_wins)} budgets.",
        usually(single_wins),
    )


@claim(
    25, "On tables, tree ensembles do better than a tuned neural network.", "neural_network_duel"
)
def beats_networks(table: DataFrame) -> Finding:
    losses, seconds = (side_by_side(table, "model", value=name) for name in ("loss", "cpu_seconds"))
    ratios = losses.rdiv(losses["even blend"], axis=0)
    wins, defeats = ratios < 1 / TIE, ratios > TIE
    times = seconds.div(seconds["even blend"], axis=0).apply(geometric_mean)
    tuned, untuned = (
        f"{times[name]:.1f} times its CPU time, it wins on {tally(wins[name])} datasets and loses "
        f"on {defeats[name].sum()}"
        for name in ("tuned network", "untuned network")
    )
    return finding(
        f"An untuned blend of forest and boosting meets two networks. Against a tuned one with "
        f"{tuned}. Against an untuned one with {untuned}.",
        usually(wins["tuned network"]),
        {"there is no time to tune the network": usually(wins["untuned network"])},
    )
