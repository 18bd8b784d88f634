"""Gradient boosting: residuals, losses, and how the rate, the rounds and the depth steer it."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from harness.analyse.comparisons import TIE
from harness.report.parts.markup import Figure, Panel, Slider, inline
from harness.report.parts.palette import FAMILIES, INK, NEUTRAL
from harness.site import plots
from harness.site.evidence import Evidence
from harness.site.plots import Axis
from harness.site.surfaces import CLASS_LEGEND, share_believed, surface, surface_sliders

BOOSTING = "gradient boosting"


def residual_figure(evidence: Evidence) -> Figure:
    table = evidence.experiment("houses_prices")
    rows = table[["trees", "area", "price", "prediction"]]
    miss = table.residual.abs().groupby(table.trees).mean()
    slider = Slider("trees", "Trees", miss.index.tolist(), 1)
    price = Axis("price", "Price", style="~s", domain=(0, 400_000)).channel(alt.Y, rows)
    base = alt.Chart(inline(rows), height=240).encode(
        Axis("area", "Area (m²)").channel(alt.X, rows), price
    )
    chart = alt.layer(
        base.mark_rule(color=NEUTRAL, strokeWidth=2).encode(y2="prediction:Q"),
        base.mark_point(color=INK, size=50, opacity=1),
        base.mark_square(color=FAMILIES["boosting"], size=70, opacity=1).encode(y="prediction:Q"),
    )
    return evidence.figure(
        "houses_prices",
        miss.is_monotonic_decreasing,
        f"Tree by tree, the mean miss falls from {miss.iloc[0]:,.0f} to {miss.iloc[-1]:,.0f}",
        "Rings are the prices of ten training houses, and squares the ensemble's "
        "predictions. The lines between them are the residuals, which the next tree is fitted to.",
        [Panel(plots.picked(chart, [slider]))],
        rows,
        sliders=[slider],
    )


def pull_figure() -> Figure:
    odds = np.linspace(-4, 4, 41)
    pulls = {"exponential": np.exp(odds / 2), "log loss": 2 / (1 + np.exp(-odds))}
    rows = pd.DataFrame({"odds": odds, **pulls}).melt("odds", None, "loss", "pull")
    chart = plots.lines(
        rows,
        Axis("odds", "Log-odds given to the wrong class"),
        Axis("pull", "Gradient, against an undecided row's"),
        "loss",
        colours={"exponential": FAMILIES["AdaBoost"], "log loss": FAMILIES["boosting"]},
    )
    return Figure(
        title="Log loss limits the pull of a badly missed row, and exponential loss does not",
        guide="Rows on the left are predicted well. On the right the model is sure, and wrong.",
        panels=[Panel(chart)],
        data=rows,
        source="The derivatives of the two losses, each divided by its value at even odds.",
    )


def surface_figure(evidence: Evidence) -> Figure:
    points, surfaces = evidence.experiment("surface_points"), evidence.experiment("surfaces")
    rates = surfaces.model.str.extract(r"rate (.*)")[0].astype(float)
    frames = surfaces.assign(model=BOOSTING, rate=rates).dropna(subset="rate")
    rounds, noise = surface_sliders(frames, "Rounds", trees=30, noise=points.noise.max())
    sliders = [rounds, Slider("rate", "Rate", sorted(set(frames.rate)), 0.1), noise]
    shown = frames[(frames.trees == rounds.start) & (frames.noise == noise.start)]
    pixels = shown.set_index("rate").pixels
    slow, fast = (share_believed(pixels[rate], points[points.is_flipped]) for rate in (0.1, 1))
    return evidence.figure(
        "surfaces",
        fast > slow + 0.25,
        "In 30 rounds, a rate of 1 learns wrong labels that a rate of 0.1 still ignores",
        "Each mark is a training row with two features, outlined if its label is wrong. The "
        "shading is the class that depth-2 trees predict, and is deeper where they are surer.",
        [Panel(surface(frames, points, BOOSTING, sliders))],
        frames[["noise", "rate", "trees", "pixels"]],
        legend=CLASS_LEGEND,
        sliders=sliders,
    )


def rate_figure(evidence: Evidence, table: pd.DataFrame, best: pd.DataFrame) -> Figure:
    rows = table[["dataset", "rate", "rounds", "loss"]].assign(name=table.rate.map("{:g}".format))
    panels = [
        Panel(
            plots.lines(
                rows[rows.dataset == dataset],
                Axis("rounds", "Rounds", log=True),
                Axis("loss", f"{loss} on new rows"),
                "name",
            ),
            f"{dataset}: {task}",
        )
        for dataset, loss, task in (
            ("friedman1", "RMSE", "a number"),
            ("magic", "Brier score", "two classes"),
        )
    ]
    return evidence.figure(
        "learning_rate",
        (best.loss[0.1] < best.loss[1]).all() and (best.rounds[0.1] > best.rounds[1]).all(),
        "A rate of 0.1 takes more rounds than a rate of 1, and reaches a lower loss",
        "Each line is named by its rate. Trees have a depth of 3.",
        panels,
        rows.drop(columns="name"),
    )


def depth_figure(evidence: Evidence) -> Figure:
    rows = evidence.experiment("interaction_depth")[["order", "depth", "loss"]]
    losses = rows.pivot_table("loss", "depth", "order")
    slider = Slider("order", "Columns that interact", losses.columns.tolist(), 3)
    chart = plots.lines(
        rows,
        Axis("depth", "Depth of each tree"),
        Axis("loss", "RMSE on new rows", domain=(0.5, 1)),
        sliders=[slider],
        colours={"": FAMILIES["boosting"]},
        points=True,
    )
    return evidence.figure(
        "interaction_depth",
        all(losses[order][order] < TIE * losses[order].min() for order in losses),
        "Trees need to be as deep as the number of columns that interact, and no deeper",
        "The target steps up only where that many columns are all high. Its noise makes 0.5 "
        "the least possible RMSE. Each model may take 1,000 rounds, and stops early.",
        [Panel(chart)],
        rows,
        sliders=[slider],
    )


def values(evidence: Evidence) -> dict[str, Any]:
    rates = evidence.experiment("learning_rate")
    lowest = rates.loc[rates.groupby(["dataset", "rate"]).loss.idxmin()]
    best = lowest.pivot_table(["loss", "rounds"], "dataset", "rate")
    return {
        "residuals": residual_figure(evidence),
        "pull": pull_figure(),
        "surface": surface_figure(evidence),
        "rate": rate_figure(evidence, rates, best),
        "depth": depth_figure(evidence),
        "best": best,
        "magic": rates.query("dataset == 'magic' and rate == 0.1").set_index("rounds"),
        "by_depth": evidence.experiment("interaction_depth").pivot_table("loss", "depth", "order"),
    }
