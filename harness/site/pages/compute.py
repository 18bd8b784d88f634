"""What an ensemble costs to train, and what else that time could buy."""

from typing import Any

import numpy as np
import pandas as pd

from harness.analyse.comparisons import TIE, side_by_side
from harness.analyse.grid import CELL, geometric_mean
from harness.claims.limits import best_within_budgets
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import ENSEMBLE, SINGLE
from harness.site import plots
from harness.site.evidence import Evidence

KINDS = {False: "single", True: "ensemble"}


def prices(evidence: Evidence, multiples: pd.Series) -> Figure:
    rows = multiples.sort_values().reset_index(name="multiple")
    axis = plots.Axis("multiple", "CPU time ÷ one full tree's")
    return evidence.figure(
        "compute",
        multiples["random forest"] < 2 * multiples["pruned tree"],
        "A forest of a hundred trees costs about as much as tuning one tree, or less.",
        "The ensembles have 100 members. The pruned tree, the linear model and splines include "
        "their tuning. Geometric means over three datasets at four sizes.",
        [Panel(plots.bars(rows, "model", axis, text=units.ratio))],
        rows,
    )


def frontier(rows: pd.DataFrame) -> Panel:
    """The least loss that each kind of model reaches within each of many budgets."""
    budgets = np.geomspace(rows.cpu_seconds.min(), rows.cpu_seconds.max(), 120) * 1.001
    least = pd.concat(
        rows[rows.cpu_seconds <= most]
        .groupby("is_ensemble", as_index=False)
        .loss.min()
        .assign(budget=most)
        for most in budgets
    )
    chart = plots.lines(
        least.assign(kind=least.is_ensemble.map(KINDS), loss=least.loss / rows.loss.min()),
        plots.Axis("budget", "Budget, CPU seconds", log=True),
        plots.Axis("loss", "Loss ÷ the least loss"),
        "kind",
        colours={"single": SINGLE, "ensemble": ENSEMBLE},
        height=150,
    )
    return Panel(chart, rows.dataset.iloc[0])


def budgets(evidence: Evidence, table: pd.DataFrame) -> Figure:
    datasets = [rows for _, rows in table.groupby("dataset")]
    best = pd.concat(map(best_within_budgets, datasets))
    return evidence.figure(
        "compute",
        (best[True] < best[False]).mean() >= 0.8,
        "Once the budget covers a small ensemble, the ensemble is the better buy.",
        "The least held-out loss that a budget buys, with any model of that kind and any number of "
        "rows. Lower is better.",
        [frontier(rows) for rows in datasets],
        table[[*CELL, "model", "members", "loss", "cpu_seconds"]],
    )


def duel(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("neural_network_duel")
    losses, seconds = (side_by_side(table, "model", value=name) for name in ("loss", "cpu_seconds"))
    ratios = (losses["even blend"] / losses["tuned network"]).sort_values()
    rows = (1 - ratios).reset_index(name="gain")
    colours = {name: ENSEMBLE if ratio < 1 else SINGLE for name, ratio in ratios.items()}
    axis = plots.Axis("gain", "Network's loss that the trees remove", style="%")
    figure = evidence.figure(
        "neural_network_duel",
        min((ratios < 1 / TIE).sum(), (ratios > TIE).sum()) >= 2,
        "The trees win on some tables, and the tuned network on others.",
        "To the right of zero the blend of forest and boosting is better, and to the left the "
        "network is. Each bar is the mean of two splits, so a few per cent may be chance.",
        [Panel(plots.bars(rows, "dataset", axis, colours=colours, text=units.percent))],
        table[["dataset", "model", "loss", "cpu_seconds"]],
    )
    columns = {"Dataset": ("dataset", str)} | {
        name.capitalize(): (name, units.seconds) for name in seconds
    }
    return {
        "duel": figure,
        "blend_over_network": ratios,
        "network_time": geometric_mean(seconds["tuned network"] / seconds["even blend"]),
        "duel_times": Table.of(seconds.reset_index(), columns, folded_under="CPU time of each fit"),
    }


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("compute")
    seconds = side_by_side(table[table.members != 10], "model", *CELL, value="cpu_seconds")
    multiples = seconds.div(seconds["full tree"], axis=0).apply(geometric_mean)
    steps = side_by_side(evidence.experiment("playbook"), "model", value="cpu_seconds")
    return duel(evidence) | {
        "multiples": multiples,
        "prices": prices(evidence, multiples),
        "budgets": budgets(evidence, table),
        "most_rows": table.n_train.max(),
        "slowest": table.cpu_seconds[table.is_ensemble].max(),
        "stack_time": geometric_mean(steps.stacking / steps["gradient boosting"]),
    }
