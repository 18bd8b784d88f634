"""Bias and variance: refits drawn over the truth, and every family's loss taken apart."""

from typing import Any

import altair as alt
import pandas as pd

from harness.report.charts.encodings import ROW_PIXELS
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table, inline
from harness.report.parts.palette import ENSEMBLE, INK, NEUTRAL, SINGLE
from harness.site.evidence import Evidence
from harness.site.plots import Axis, colours_of

# Each term's colour and opacity, as the legend's keys have them.
TERMS = {"noise": (NEUTRAL, 0.2), "bias_squared": (SINGLE, 0.6), "variance": (ENSEMBLE, 0.6)}


def terms_of(refits: pd.DataFrame, model: str) -> pd.Series:
    """The mean of a few refits still has some variance, which is taken out of the bias."""
    misses = refits[model] - refits.truth
    variance = misses.groupby(refits.x).var().mean()
    return pd.Series({"bias": (misses**2).mean() - variance, "variance": variance})


def refits_panel(refits: pd.DataFrame, model: str) -> Panel:
    x, y = Axis("x", "Input x"), Axis("y", "Prediction", domain=(-2, 2))
    rows = refits[["refit", "x"]].assign(y=refits[model])
    truth = refits[refits.refit == 0]
    place = x.channel(alt.X, rows), y.channel(alt.Y, rows)
    colour = colours_of([model])[model]
    fits = alt.Chart(inline(rows)).mark_line(color=colour, strokeWidth=1, opacity=0.5, clip=True)
    target = alt.Chart(inline(truth[["x"]].assign(y=truth.truth))).mark_line(color=INK)
    chart = alt.layer(fits.encode(*place, detail="refit:N"), target.encode(*place), height=190)
    terms = terms_of(refits, model)
    text = f"Squared bias {max(terms.bias, 0):.3f}, variance {terms.variance:.3f}"
    return Panel(chart, model.capitalize(), text)


def before_and_after(evidence: Evidence, models: list[str], term: str, title: str) -> Figure:
    refits = evidence.experiment("refits")
    before, after = (terms_of(refits, model) for model in models)
    return evidence.figure(
        "refits",
        before.idxmax() == term and after[term] < 0.6 * before[term],
        title,
        "Each thin line is a fit to 80 fresh noisy rows. The thick line is the truth.",
        [refits_panel(refits, model) for model in models],
        refits[["refit", "x", "truth", *models]],
    )


def stacked_terms(table: pd.DataFrame) -> alt.TopLevelMixin:
    rows = table.melt(["dataset", "model", "loss"], list(TERMS), "term", "part")
    rows = rows.assign(part=rows.part.clip(lower=0), order=rows.term.map(list(TERMS).index))
    colours, opacities = zip(*TERMS.values(), strict=True)
    base = (
        alt.Chart(inline(rows), height=ROW_PIXELS * table.model.nunique())
        .transform_filter("datum.dataset == choice")
        .encode(alt.Y("model:N", title=None).scale(domain=list(table.model.unique())))
    )
    parts = base.mark_bar(height=ROW_PIXELS - 8).encode(
        alt.X("part:Q", title="Mean squared error").axis(tickCount=4),
        alt.Color("term:N", legend=None).scale(domain=list(TERMS), range=colours),
        alt.Opacity("term:O", legend=None).scale(domain=list(TERMS), range=opacities),
        order="order:Q",
        tooltip=["term:N", "part:Q"],
    )
    totals = base.transform_filter("datum.order == 0").mark_text(align="left", dx=5, color=INK)
    chart = alt.layer(parts, totals.encode(alt.Text("loss:Q", format=".3r"), x="loss:Q"))
    return chart.add_params(alt.param(name="choice", value="friedman1"))


def families(evidence: Evidence) -> Figure:
    table = evidence.experiment("decomposition")
    excess = (table.variance - table.bias_squared).groupby(table.model)
    return evidence.figure(
        "decomposition",
        excess.min()["full tree"] > 0
        and (excess.max()[["shallow tree", "random forest"]] < 0).all(),
        "Variance limits a full tree, and bias limits a shallow tree and a forest",
        "Every model has 500 training rows. For noisy_xor, which has two classes, the error is "
        "that of the predicted probabilities, summed over both.",
        [Panel(stacked_terms(table))],
        legend={
            "fill neutral": "Noise",
            "fill single": "Squared bias",
            "fill ensemble": "Variance",
        },
        choices=list(table.dataset.unique()),
        chosen="friedman1",
    )


def diagnoses(evidence: Evidence) -> dict[str, Any]:
    rows = evidence.experiment("bagging_stability").query("dataset == 'concrete'")
    rows = rows.assign(removed=1 - (rows.bagged_loss / rows.loss) ** 2).sort_values("instability")
    columns = {
        "Model": ("model", str),
        "Share of squared error that is variance": ("instability", units.percent),
        "Share that bagging removed": ("removed", units.percent),
    }
    return {"concrete": rows, "diagnoses": Table.of(rows, columns)}


def values(evidence: Evidence) -> dict[str, Any]:
    parts = evidence.experiment("decomposition").set_index(["dataset", "model"]).sort_index()
    return diagnoses(evidence) | {
        "biased": before_and_after(
            evidence,
            ["stump", "boosted stumps"],
            "bias",
            "Stumps agree with each other and miss the truth; boosting removes that bias",
        ),
        "variable": before_and_after(
            evidence,
            ["full tree", "bagging"],
            "variance",
            "Full trees are right on average and scatter widely; bagging narrows the scatter",
        ),
        "families": families(evidence),
        "friedman": parts.loc["friedman1"],
        "straight": parts.loc["linear_truth"],
    }
