"""One tree: what it is, how depth overfits, and how much it changes with its rows."""

from typing import Any

import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.report.parts.markup import Figure, Panel
from harness.report.parts.palette import FAMILIES, NEUTRAL
from harness.site.drawings import leaf_value, tree_picture
from harness.site.evidence import Evidence
from harness.site.plots import Axis, lines

LOSSES = {"magic": "Brier score", "concrete": "RMSE (MPa)"}


def depth_panel(table: pd.DataFrame, dataset: str) -> Panel:
    rows = table[table.dataset == dataset].rename(
        columns={"loss": "held out", "training_loss": "training"}
    )
    rows = rows.melt("depth", ["held out", "training"], "rows", "loss")
    loss = Axis("loss", LOSSES[dataset], domain=(0, rows.loss.max()))
    colours = {"held out": FAMILIES["tree"], "training": NEUTRAL}
    return Panel(
        lines(rows, Axis("depth", "Greatest depth"), loss, "rows", colours=colours), dataset
    )


def depths(evidence: Evidence) -> Figure:
    table = evidence.experiment("tree_depth").query("dataset in @LOSSES")
    deepest = table[table.depth == table.depth.max()]
    return evidence.figure(
        "tree_depth",
        (deepest.training_loss < 0.05 * deepest.loss).all(),
        "Depth takes the training loss to zero, and the held-out loss does not follow",
        "Lower is better. Each line is the mean of ten splits, with up to 1,000 training rows.",
        [depth_panel(table, dataset) for dataset in LOSSES],
        table,
    )


def instability(evidence: Evidence) -> Figure:
    table = evidence.experiment("tree_disagreement")
    rows = Axis("n_train", "Training rows", log=True)
    share = Axis("disagreement", "Rows where two trees differ", style="%", domain=(0, 0.5))
    return evidence.figure(
        "tree_disagreement",
        table.disagreement.min() > 0.1,
        "Even with thousands of rows, two trees disagree on over a tenth of new cases",
        "Full-depth trees, fitted to different resamples of the same training rows.",
        [Panel(lines(table, rows, share, "dataset", points=True))],
    )


def values(evidence: Evidence) -> dict[str, Any]:
    nodes = evidence.experiment("houses_trees").query("method == 'bagging'")
    trees = [nodes[nodes.tree == number] for number in (2, 3)]
    losses = side_by_side(evidence.experiment("tree_depth"), "dataset", "depth")
    return {
        "pictures": [tree_picture(tree) for tree in trees],
        "answers": [leaf_value(tree, area=100, garden=1, garage=0, rooms=3) for tree in trees],
        "depths": depths(evidence),
        "instability": instability(evidence),
        "magic": losses.magic,
        "concrete": losses.concrete,
    }
