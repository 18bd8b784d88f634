"""Random forests: what sampling columns buys, which settings matter, and what misleads."""

from typing import Any

import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import FAMILIES, NEUTRAL
from harness.site.evidence import Evidence
from harness.site.pages.bagging import against_paper
from harness.site.plots import Axis, bars, lines
from harness.site.surfaces import CLASS_LEGEND, share_believed, surface, surface_sliders

FOREST = FAMILIES["forest"]
SAMPLINGS = {
    "neither": "Neither",
    "rows": "Rows only",
    "features": "Columns only",
    "extra trees": "Extra trees",
}


def playground(evidence: Evidence) -> Figure:
    frames = evidence.experiment("surfaces").query("model == 'random forest'")
    sliders = surface_sliders(frames, "Trees", 30, 0.0)
    shades = frames.pixels.map(lambda pixels: len(set(pixels))).groupby(frames.trees).mean()
    return evidence.figure(
        "surfaces",
        shades.iloc[-1] > 3 * shades.iloc[0],
        "One tree draws hard boxes, and many trees blend them into degrees of confidence",
        "Stronger shading is a surer prediction. Move Trees down to 1, then add wrong labels, "
        "which are outlined.",
        [Panel(surface(frames, evidence.experiment("surface_points"), "random forest", sliders))],
        frames,
        legend=CLASS_LEGEND,
        sliders=sliders,
    )


def islands(evidence: Evidence) -> float:
    """The share of wrong labels that the largest forest of the playground believes."""
    frames = evidence.experiment("surfaces").query("model == 'random forest' and noise > 0")
    wrong = evidence.experiment("surface_points").query("is_flipped")
    return share_believed(frames.set_index("trees").pixels[300], wrong)


def trade_off(evidence: Evidence) -> Figure:
    table = evidence.experiment("dominant_feature").sort_values("max_features")
    columns = Axis("max_features", "Columns offered to a split, of 10")
    rho = Axis("rho", "Correlation ρ", domain=(0, table.rho.max()))
    losses = table.rename(columns={"tree_loss": "one tree", "loss": "forest"}).melt(
        "max_features", ["one tree", "forest"], "model", "loss"
    )
    return evidence.figure(
        "dominant_feature",
        table.rho.is_monotonic_increasing and table.tree_loss.is_monotonic_decreasing,
        "Fewer columns a split make the trees less alike, and each of them worse",
        "Forests of 100 trees on 300 rows. Plain bagging is at the right of each chart.",
        [
            Panel(lines(table, columns, rho, colours={"": FOREST}, points=True), "Correlation"),
            Panel(lines(losses, columns, Axis("loss", "RMSE"), "model", points=True), "Error"),
        ],
        table,
    )


def signed(share: float) -> str:
    return f"{share:+z.0%}".replace("-", "−")


def ablation(losses: pd.DataFrame) -> Table:
    excess = (losses.div(losses.both, axis=0) - 1).reset_index()
    columns = {header: (name, signed) for name, header in SAMPLINGS.items()}
    return Table.of(excess, {"Dataset": ("dataset", str)} | columns)


def more_trees(evidence: Evidence) -> Figure:
    table = evidence.experiment("more_trees").query("noise == 5 and trees >= 6")
    curves = side_by_side(table, "model", "trees")
    rebound = curves.iloc[-1] / curves.min()
    chart = lines(table, Axis("trees", "Trees", log=True), Axis("loss", "Held-out RMSE"), "model")
    return evidence.figure(
        "more_trees",
        rebound["random forest"] < 1.01 and rebound["gradient boosting"] > 1.03,
        "More trees level a forest's error off, where they turn boosting's back up",
        "500 rows of Friedman's function, with noise about as large as the signal.",
        [Panel(chart)],
        table,
    )


def importances(evidence: Evidence) -> Figure:
    table = evidence.experiment("importance_bias")
    kinds = table.is_signal.map({True: "signal", False: "noise"})
    table = table.assign(column=kinds + table.distinct_values.map(", {:,} values".format))
    colours = dict(zip(table.column, kinds.map({"signal": FOREST, "noise": NEUTRAL}), strict=True))
    measures = {
        "By impurity": Axis("impurity", "Share of all gain"),
        "By permutation": Axis("permutation", "Fall in held-out R²"),
    }
    return evidence.figure(
        "importance_bias",
        not table.is_signal[table.impurity.idxmax()]
        and table.is_signal[table.permutation.idxmax()],
        "Impurity ranks pure noise above the only real column; permutation is not fooled",
        "A forest on 1,000 rows. Only the first column has any bearing on the target.",
        [
            Panel(bars(table, "column", axis, colours=colours, text="{:z.2f}".format), heading)
            for heading, axis in measures.items()
        ],
        table,
    )


def values(evidence: Evidence) -> dict[str, Any]:
    samplings = side_by_side(evidence.experiment("randomisation"), "sampling")
    rules = side_by_side(
        evidence.experiment("feature_sampling"), "rule", "noise_columns", "dataset"
    )
    leaves = side_by_side(
        evidence.experiment("leaf_size"), "noise", "leaf_rows", value="truth_loss"
    )
    return {
        "playground": playground(evidence),
        "islands": islands(evidence),
        "trade_off": trade_off(evidence),
        "dominant": evidence.experiment("dominant_feature").set_index("max_features"),
        "samplings": samplings,
        "ablation": ablation(samplings),
        "regret": rules.div(rules.min(axis=1), axis=0) - 1,
        "more_trees": more_trees(evidence),
        "leaves": leaves,
        "importances": importances(evidence),
        **against_paper(evidence.experiment("breiman_forests")),
    }
