"""AdaBoost: its weights, its loss, and what wrong labels and rare classes do to it."""

from typing import Any

import altair as alt
import pandas as pd

from harness.report.charts.encodings import ROW_PIXELS, colour_by
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Slider, inline
from harness.report.parts.palette import FAMILIES, INK, NEUTRAL, SINGLE
from harness.site import drawings, plots
from harness.site.evidence import Evidence
from harness.site.plots import Axis
from harness.site.surfaces import CLASS_LEGEND, surface, surface_sliders


def weights_figure(evidence: Evidence) -> Figure:
    surfaces, points = evidence.experiment("surfaces"), evidence.experiment("surface_points")
    sliders = surface_sliders(surfaces, "Round", trees=5, noise=0)
    clean = points.weight_30[points.noise == 0]
    share = clean.nlargest(len(clean) // 10).sum()
    return evidence.figure(
        "surface_points",
        share > 0.5,
        f"By round 30, a tenth of the rows hold {share:.0%} of the weight",
        "Each mark is a training row with two features, and grows with its weight in that "
        "round. The shading is the vote of the depth-2 trees so far. Wrong labels are outlined.",
        [Panel(surface(surfaces, points, "AdaBoost", sliders, weighted=True))],
        points.loc[:, "noise":"weight_300"],
        legend=CLASS_LEGEND,
        sliders=sliders,
    )


def bound_figure(evidence: Evidence) -> Figure:
    names = {
        "exponential_loss": "exponential loss",
        "training_error": "training error",
        "test_error": "test error",
    }
    table = evidence.experiment("exponential_loss").query("dataset == 'spambase'")
    rows = table.rename(columns=names).melt("round", list(names.values()), "measure")
    chart = plots.lines(
        rows,
        Axis("round", "Stumps", log=True),
        Axis("value", "Mean loss, or share of rows missed", domain=(0, 0.85)),
        "measure",
        colours=dict(zip(names.values(), (FAMILIES["AdaBoost"], NEUTRAL, SINGLE), strict=True)),
    )
    return evidence.figure(
        "exponential_loss",
        table.exponential_loss.is_monotonic_decreasing
        and (table.training_error <= table.exponential_loss).all(),
        "The exponential loss only falls, and the training error stays beneath it",
        f"AdaBoost on {table.n_train.max():,} emails from spambase.",
        [Panel(chart)],
        rows,
    )


def flipped_weight_figure(evidence: Evidence) -> Figure:
    table = evidence.experiment("flipped_weight")
    rows = table.groupby(["flipped", "round"], as_index=False).flipped_weight.mean()
    early = rows.set_index(["flipped", "round"]).flipped_weight[0.1, 5]
    chart = plots.lines(
        rows.assign(labels=rows.flipped.map("{:.0%} wrong".format)),
        Axis("round", "Round", log=True),
        Axis("flipped_weight", "Weight on the wrong labels", style="%", domain=(0, 0.5)),
        "labels",
    )
    return evidence.figure(
        "flipped_weight",
        early > 0.2,
        f"If 10% of the labels are wrong, they hold {early:.0%} of the weight by round 5",
        "AdaBoost with depth-3 trees. The mean of three datasets.",
        [Panel(chart)],
        rows,
    )


def noise_figure(evidence: Evidence, errors: pd.DataFrame) -> Figure:
    """Each model keeps its place while the slider moves, so that its bar can be followed."""
    worst = errors.columns.max()
    ranked = errors.sort_values(worst)
    rows = ranked.stack().rename("error").reset_index()
    rows = rows.assign(clean=rows.model.map(errors[0]), text=rows.error.map("{:.1%}".format))
    slider = Slider("flipped", "Wrong labels", errors.columns.tolist(), 0.2, "{:.0%}".format)
    error = Axis("error", "Error on new, correctly labelled rows", style="%", domain=(0, 0.39))
    base = alt.Chart(inline(rows), height=ROW_PIXELS * len(ranked)).encode(
        error.channel(alt.X, rows), alt.Y("model:N", title=None, sort=list(ranked.index))
    )
    chart = alt.layer(
        base.mark_bar(height=16).encode(colour_by("model", plots.colours_of(ranked.index))),
        base.mark_tick(color=INK, size=16).encode(x="clean:Q"),
        base.mark_text(align="left", dx=6).encode(text="text:N"),
    )
    return evidence.figure(
        "label_noise",
        errors[worst]["AdaBoost, rate 0.1"] < errors[worst][["LogitBoost", "BrownBoost"]].min(),
        "Smaller steps protect AdaBoost better than LogitBoost or BrownBoost do",
        "The mean of three two-class datasets. The tick is the error with no wrong labels. "
        "AdaBoost and its variants have up to 100 trees of depth 3.",
        [Panel(plots.picked(chart, [slider]))],
        rows.drop(columns="text"),
        sliders=[slider],
    )


def rare_figure(evidence: Evidence, rare: pd.DataFrame) -> Figure:
    rows = rare.sort_values("balanced_error").reset_index()
    panels = [
        Panel(plots.bars(rows, "model", Axis(field, title, style=style), text=text), heading)
        for field, title, style, text, heading in (
            ("balanced_error", "Mean of the classes' errors", "%", units.percent, "Deciding"),
            ("auc", "AUC (higher is better)", "~r", units.number, "Ranking"),
        )
    ]
    return evidence.figure(
        "rare_class",
        rows.model[0] == "RUSBoost" and rare.auc.idxmax() != "RUSBoost",
        "RUSBoost treats a rare class most evenly, but ranks rows no better",
        "One training row in thirty is of the rare class. The mean of two datasets.",
        panels,
        rows,
    )


def values(evidence: Evidence) -> dict[str, Any]:
    errors = evidence.experiment("label_noise").pivot_table("error", "model", "flipped")
    rare = evidence.experiment("rare_class").groupby("model")[["balanced_error", "auc"]].mean()
    return {
        "flow": drawings.diagram("boosting"),
        "weights": weights_figure(evidence),
        "bound": bound_figure(evidence),
        "flipped_weight": flipped_weight_figure(evidence),
        "noise": noise_figure(evidence, errors),
        "rare_class": rare_figure(evidence, rare),
        "spam": evidence.experiment("exponential_loss").query("dataset == 'spambase'"),
        "clean": errors[0],
        "noisy": errors[0.2],
        "rare": rare.balanced_error,
    }
