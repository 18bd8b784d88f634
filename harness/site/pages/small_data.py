"""What an ensemble gains on few rows, and against which rival."""

from typing import Any

import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.analyse.grid import CELL, by_band
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.sentences.runs import CONCLUSIONS, band_name
from harness.site import plots
from harness.site.evidence import Evidence

ROWS = plots.Axis("n_train", "Training rows", log=True)
MOST_ROWS = 10_000


def disagreement(evidence: Evidence) -> Figure:
    table = evidence.experiment("tree_disagreement")
    shares = side_by_side(table, "n_train", value="disagreement")
    axis = plots.Axis("disagreement", "New rows on which two trees differ", False, "%", (0, 0.5))
    return evidence.figure(
        "tree_disagreement",
        (shares[25] > shares[200]).all() and (shares[200] > shares[3_000]).all(),
        "The fewer the rows, the more bootstrap trees disagree.",
        "Each line is a dataset. Every split sees all the columns, so the trees differ through "
        "their samples of rows.",
        [Panel(plots.lines(table, ROWS, axis, "dataset", points=True))],
        table[[*CELL, "disagreement"]],
    )


def rivals(evidence: Evidence, losses: pd.DataFrame) -> Figure:
    """Only datasets that reach the largest size, so that every point speaks of the same ones."""
    datasets = losses.xs(MOST_ROWS, level="n_train").index
    losses = losses.loc[datasets]
    ratios = losses[["pruned tree", "linear", "splines"]].rdiv(losses["random forest"], axis=0)
    gains = 1 - ratios.groupby("n_train").median()
    rows = gains.melt(value_name="gain", ignore_index=False).reset_index()
    axis = plots.Axis("gain", "Rival's loss that a forest removes", style="%")
    return Figure(
        evidence.check(
            gains["pruned tree"][100] > 0 and (gains.splines < 0.01).all(),
            "On 100 rows a forest already beats one tree, but it does not beat a smooth model.",
        ),
        f"Each line is a rival. Points are medians over the {len(datasets)} tables that were "
        f"measured at {MOST_ROWS:,} rows. Above zero, the forest is better.",
        [Panel(plots.lines(rows, ROWS, axis, "model", points=True))],
        rows,
        evidence.full.source,
    )


def verdicts(contests: pd.DataFrame) -> pd.DataFrame:
    widths = (contests.high - contests.low).groupby(contests.band).median()
    counts = pd.crosstab(contests.band, contests.conclusion)
    return counts.reindex(columns=[*CONCLUSIONS], fill_value=0).assign(width=100 * widths)


def values(evidence: Evidence) -> dict[str, Any]:
    grid = evidence.full.real
    losses = side_by_side(grid.shared.models, "model", *CELL)
    by_size = verdicts(by_band(grid.contests))
    columns = {
        "Rows": ("band", band_name),
        **{words.capitalize(): (name, str) for name, words in CONCLUSIONS.items()},
        "Interval, points": ("width", units.count),
    }
    tiny = losses.xs(100, level="n_train")
    return {
        "disagreement": disagreement(evidence),
        "rivals": rivals(evidence, losses),
        "by_size": by_size,
        "verdicts": Table.of(by_size.reset_index(), columns),
        "regrets": tiny.div(tiny.min(axis=1), axis=0).median() - 1,
        "forest_beats_tree": tiny["random forest"] < tiny["pruned tree"],
        "best_singles": grid.contests.single[grid.contests.n_train == 100],
    }
