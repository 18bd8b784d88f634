"""Stacking: the leak, the choice of combiner, what its weights mean, and a worked stack."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from harness.analyse.comparisons import TIE, side_by_side
from harness.analyse.grid import CELL, geometric_mean
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import FAMILIES, NEUTRAL
from harness.site import drawings, plots
from harness.site.evidence import Evidence
from harness.site.plots import Axis

STACKS = {name: f"{name} stack" for name in ("linear", "non-negative", "boosted")}
MEMBERS = ["depth-5 tree", "support vectors", "15 neighbours"]


def leak_figure(evidence: Evidence, losses: pd.DataFrame) -> Figure:
    harm = losses["in-sample stack"] / losses["out-of-fold stack"] - 1
    rows = harm.rename("harm").reset_index()
    axis = Axis("harm", "Extra loss from the leak", style="%", domain=(0, 1.2 * harm.max()))
    colours = dict.fromkeys(rows.dataset, FAMILIES["stacking"])
    panels = [
        Panel(plots.bars(some, "dataset", axis, colours=colours, text=units.percent), heading)
        for (_, some), heading in zip(
            rows.groupby("has_memoriser"),
            ("A linear model and a depth-4 tree", "The same, and a fully grown tree"),
            strict=True,
        )
    ]
    return evidence.figure(
        "stacking_leak",
        harm.loc[False].max() < 0.1 and harm.loc[True].median() > 0.2,
        "The leak is mild until one member memorises its rows",
        "The loss on new rows of a stack trained on in-sample predictions, against that of "
        "the same stack trained out of fold.",
        panels,
        rows,
    )


def change_by_size(ratios: pd.DataFrame) -> pd.DataFrame:
    """Datasets that fall short of the largest size count towards it, with the rows they have."""
    sizes = ratios.index.get_level_values("n_train")
    return ratios.groupby(sizes.where(sizes <= 500, sizes.max())).agg(geometric_mean) - 1


def combiner_figure(evidence: Evidence, change: pd.DataFrame) -> Figure:
    rows = change.rename(columns=STACKS).stack().rename("change").reset_index()
    chart = plots.lines(
        rows,
        Axis("n_train", "Training rows", log=True),
        Axis("change", "Loss against the best member", style="+%"),
        "combiner",
        colours={"best member": NEUTRAL},
        points=True,
    )
    return evidence.figure(
        "combiners",
        (change.boosted > change[["linear", "non-negative"]].max(axis=1)).all(),
        "Simple combiners beat a boosted one at every size tried",
        "Lower is better. The geometric mean of six datasets, two of which have only about "
        "750 rows at the last point. The best member is the one that cross-validation picks.",
        [Panel(chart)],
        rows,
    )


def twin_figure(evidence: Evidence) -> Figure:
    table = evidence.experiment("combiner_weights")
    means = table.groupby(["has_twin", "model"], sort=False)[["weight", "loss_rise"]].mean()
    alone, twinned = (means.weight[has_twin, "gradient boosting"] for has_twin in (False, True))
    axis = Axis("weight", "Weight in the stack", domain=(0, 0.7))
    panels = [
        Panel(plots.bars(some.reset_index(), "model", axis, text="{:.2f}".format), heading)
        for (_, some), heading in zip(
            means.groupby("has_twin"), ("Three members", "With boosting twice"), strict=True
        )
    ]
    return evidence.figure(
        "combiner_weights",
        twinned < 0.7 * alone,
        "A near copy takes much of a member's weight",
        "Non-negative weights, averaged over six datasets. The twin is the same model with "
        "another random seed.",
        panels,
        means.reset_index(),
    )


def worked_table(cells: pd.DataFrame, heading: str, formatter: Callable[[float], str]) -> Table:
    columns = {heading: ("model", str)} | {name: (name, formatter) for name in cells}
    return Table.of(cells.reset_index(), columns)


def values(evidence: Evidence) -> dict[str, Any]:
    leak = side_by_side(evidence.experiment("stacking_leak"), "model", "has_memoriser", "dataset")
    losses = side_by_side(evidence.experiment("combiners"), "combiner", *CELL)
    ratios = losses.div(losses["best member"], axis=0)
    by_size = change_by_size(ratios)
    worked = evidence.experiment("worked_stack")
    errors, weights = (worked.pivot_table(name, "model", "dataset") for name in ("error", "weight"))
    seconds = side_by_side(evidence.experiment("playbook"), "model", value="cpu_seconds")
    return {
        "flow": drawings.diagram("stacking"),
        "leak": leak_figure(evidence, leak),
        "combiners": combiner_figure(evidence, by_size),
        "by_size": by_size,
        "twin": twin_figure(evidence),
        "error_table": worked_table(errors.loc[[*MEMBERS, "stack"]], "Error", "{:.1%}".format),
        "weight_table": worked_table(weights.loc[MEMBERS], "Coefficient", units.number),
        "memorised": leak.loc[True],
        "blend": ratios["even blend"],
        "ratio": ratios.agg(geometric_mean),
        "cost": seconds.div(seconds["gradient boosting"], axis=0).agg(geometric_mean),
        "errors": errors,
        "error_se": worked.pivot_table("error_se", "model", "dataset"),
        "weights": weights,
        "tie": TIE,
    }
