"""What it costs to use a model that a person can read."""

from typing import Any

import pandas as pd

from harness.analyse.comparisons import TIE, side_by_side
from harness.claims.limits import READABLE_LEAVES
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import NEUTRAL
from harness.site import plots
from harness.site.evidence import Evidence


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Each dataset's forest beside its best trees, from the cheapest to the dearest to read."""
    forests = table[table.model == "random forest"].set_index("dataset")
    trees = table[table.model == "tree"].groupby("dataset")
    small = table[table.most_leaves <= READABLE_LEAVES].groupby("dataset")
    return (
        forests[["classes", "leaves", "error"]]
        .assign(
            cost=100 * (small.error.min() - forests.error),
            least_cost=100 * (trees.error.min() - forests.error),
            fidelity=small.fidelity.max(),
            most_fidelity=trees.fidelity.max(),
        )
        .sort_values("cost")
    )


def panel(trees: pd.DataFrame, forest: Any) -> Panel:
    rows = pd.concat([trees, trees.assign(model="forest", error=forest.error)])
    chart = plots.lines(
        rows,
        plots.Axis("leaves", "Leaves in the tree", log=True),
        plots.Axis("error", "Error rate", style="%", domain=(0, rows.error.max())),
        "model",
        height=130,
    )
    return Panel(chart, f"{forest.Index}, {forest.classes:.0f} classes")


def attribution(evidence: Evidence, parts: pd.DataFrame) -> Figure:
    rows = parts.sort_values("part", ascending=False)
    rows["label"] = [f"{row.column} = {row.value:g}" for row in rows.itertuples()]
    missed = parts.part.sum() + parts.base[0] - parts.prediction[0]
    axis = plots.Axis("part", "MPa added to the prediction")
    return evidence.figure(
        "attribution",
        abs(missed) < 1e-3,
        "The parts add up to the prediction.",
        "Each column's SHAP value for one row, beside the value that the row has there.",
        [Panel(plots.bars(rows, "label", axis))],
        parts[["column", "value", "part"]],
    )


def rankings(evidence: Evidence) -> Figure:
    table = evidence.experiment("importances")
    shares = table.pivot_table("share", "column", "measure")
    noise, flag = shares.loc["noise, all different"], shares.loc["weak flag"]
    axis = plots.Axis("share", "Share of the total", style="%", domain=(-0.05, 1))
    colours = {name: NEUTRAL for name in shares.index if name.startswith("noise")}
    return evidence.figure(
        "importances",
        noise.Impurity > flag.Impurity and abs(noise["Out-of-bag permutation"]) < 0.03,
        "Impurity ranks pure noise above a real signal. Out-of-bag permutation does not.",
        "Three measures of one forest of 100 trees on 4,000 rows. The grey columns are noise.",
        [
            Panel(plots.bars(rows, "column", axis, colours=colours, text=units.percent), str(name))
            for name, rows in table.groupby("measure", sort=False)
        ],
    )


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("readability")
    trees = table[table.model == "tree"]
    datasets = summary(table)
    errors = evidence.figure(
        "readability",
        (datasets.least_cost > 0).all(),
        "No tree of any size catches up with the forest.",
        "Error on held-out rows as one tree is allowed more leaves. The flat line is a forest of "
        "100 trees. Each panel has its own scales.",
        [panel(trees[trees.dataset == each.Index], each) for each in datasets.itertuples()],
        table[["dataset", "model", "leaves", "error", "fidelity"]],
    )
    columns = {
        "Dataset": ("dataset", str),
        "Forest's leaves": ("leaves", units.count),
        f"Up to {READABLE_LEAVES} leaves": ("fidelity", units.percent),
        "Any size": ("most_fidelity", units.percent),
    }
    losses = side_by_side(evidence.full.real.at_largest.shared.models, "model")
    parts = evidence.experiment("attribution")
    return {
        "attribution": attribution(evidence, parts),
        "base": parts.base[0],
        "prediction": parts.prediction[0],
        "rankings": rankings(evidence),
        "datasets": datasets,
        "binary": datasets[datasets.classes == 2],
        "errors": errors,
        "imitation": Table.of(datasets.reset_index(), columns),
        "readable": READABLE_LEAVES,
        "splines_beat_tree": losses.splines < losses["readable tree"] / TIE,
        "splines_match_forest": losses.splines < losses["random forest"] * TIE,
    }
